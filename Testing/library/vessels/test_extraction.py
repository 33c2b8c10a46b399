from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from LiverFuzzySegLib.anatomy.parenchyma import model_parenchyma
from LiverFuzzySegLib.anatomy.survey import Anatomy
from LiverFuzzySegLib.core.threads import set_thread_count, thread_count
from LiverFuzzySegLib.core.volume import union_on
from LiverFuzzySegLib.imaging.filters import gaussian
from LiverFuzzySegLib.phantom.abdomen import make_phantom
from LiverFuzzySegLib.phantom.shapes import Tube, ellipsoid, paint_tubes
from LiverFuzzySegLib.result.findings import VESSEL_ROLES, Role
from LiverFuzzySegLib.settings import Settings
from LiverFuzzySegLib.vessels import lumen
from LiverFuzzySegLib.vessels.extraction import extract_vessels

COARSE = (2.5, 1.5, 1.5)
RIGHT_PORTAL_TRUNK = np.array([56.0, 4.5, -8.2])
HEPATIC_MOUTH = (28, -28, 54)


class Result:
    def __init__(self, phantom, ct=None, liver=None, cava_off_mm=0, **settings):
        ct, liver = ct or phantom.ct, (liver or phantom.liver).trimmed()
        self.phantom, self.inside = phantom, phantom.liver.voxels
        anatomy = Anatomy.around(ct, liver)
        anatomy.cava[:] += cava_off_mm
        self.segments, notices = extract_vessels(
            ct,
            model_parenchyma(ct, liver),
            anatomy,
            phantom.findings().lesions,
            Settings(**settings),
        )
        self.codes = [notice.code for notice in notices]
        self.portal, self.hepatic, self.unclear = (
            union_on(phantom.ct.grid, (each.mask for each in self.segments if each.role is role))
            for role in VESSEL_ROLES
        )
        self.veins = self.portal | self.hepatic | self.unclear
        self.truth = (phantom.portal.voxels | phantom.hepatic.voxels) & self.inside

    @property
    def dice(self):
        return 2 * (self.veins & self.truth).sum() / ((self.veins & self.inside).sum() + self.truth.sum())

    @property
    def agreement(self):
        right = (self.portal & self.phantom.portal.voxels) | (self.hepatic & self.phantom.hepatic.voxels)
        return right[self.veins & self.truth].mean()


def ball(phantom, center, radius_mm):
    return ellipsoid(phantom.ct.grid, center, [radius_mm] * 3) <= 1


def changed(phantom, *changes):
    voxels = phantom.ct.voxels.copy()
    for where, hu in changes:
        voxels[where] = hu + np.random.default_rng(0).normal(0, 12, where.sum())
    return phantom.ct.like(voxels)


def pieces(mask):
    return ndimage.label(mask, np.ones((3, 3, 3)))[0]


@pytest.fixture(scope="module")
def result(phantom):
    return Result(phantom)


def test_both_trees_are_found_apart_and_connected(result):
    assert result.dice > 0.9 and result.agreement > 0.97
    assert result.codes == []
    assert not (result.portal & result.hepatic).any()
    assert not (result.veins & (result.phantom.lesions.voxels > 0)).any()
    for tree in (result.portal, result.hepatic):
        assert np.bincount(pieces(tree)[tree]).max() > 0.98 * tree.sum()


def test_trunks_have_their_calibre(phantom, result):
    for point in (RIGHT_PORTAL_TRUNK, (80, -22, 36)):
        near = ball(phantom, point, 10)
        assert result.veins[near].sum() == pytest.approx(result.truth[near].sum(), rel=0.15)


def test_trunks_run_on_a_little_beyond_the_liver(phantom, result):
    away = ndimage.distance_transform_cdt(~result.inside, "chessboard") * min(COARSE)
    for found in (result.portal, result.hepatic):
        outside = found & ~result.inside
        assert outside.sum() * phantom.ct.grid.voxel_ml > 1
        assert (phantom.ct.voxels[outside] > 100).mean() > 0.9
        assert away[found].max() < 30


@pytest.mark.parametrize(("spacing", "seed", "dice"), [(COARSE, 1, 0.9), ((5, 1.2, 1.2), 2, 0.85)])
def test_trees_that_touch_are_told_apart(spacing, seed, dice):
    touching = Result(make_phantom(spacing, seed=seed, touching_trees=True))
    assert (
        ndimage.binary_dilation(touching.portal, np.ones((3, 3, 3))) & touching.hepatic & touching.inside
    ).any()
    assert touching.dice > dice and touching.agreement > 0.92


@pytest.mark.parametrize(
    "settings", [{"method": "fcm"}, {"method": "ga-fcm"}, {"spatial": True}, {"smoothing_mm": 1}], ids=str
)
def test_every_method_is_fit_for_use_and_draws_its_own_walls(phantom, result, settings):
    other = Result(phantom, **settings)
    assert other.dice > 0.9 and other.agreement > 0.97
    assert (other.veins != result.veins).any()


def test_walls_follow_the_memberships(phantom, result, monkeypatch):
    classify = lumen.classify

    def with_brighter_classes(*arguments):
        classes = classify(*arguments)
        centers = (classes.partition.centers + classes.partition.centers[-1]) / 2
        return replace(classes, partition=replace(classes.partition, centers=centers))

    monkeypatch.setattr(lumen, "classify", with_brighter_classes)
    assert 0.4 < Result(phantom).veins[result.inside].sum() / result.veins[result.inside].sum() < 0.85


@pytest.mark.parametrize("options", [{}, {"liver_hu": 5}], ids=["normal", "fatty"])
def test_a_scan_without_contrast_has_no_vessels_and_says_so(options):
    plain = Result(make_phantom(COARSE, enhanced=False, **options))
    assert plain.segments == [] and plain.codes == ["vessels-not-enhanced"]


def test_coarse_noise_and_an_artery_make_no_veins_in_the_arterial_phase():
    plain = make_phantom(COARSE, enhanced=False, liver_hu=72)
    grain = gaussian(np.random.default_rng(0).normal(size=plain.ct.voxels.shape), COARSE, (1, 3, 1.2))
    artery = paint_tubes(plain.ct.grid, [Tube(np.array([30.0, 22, -10]), np.array([100.0, 5, 0]), 1.8)])
    arterial = Result(plain, plain.ct.like(plain.ct.voxels + 12 * grain / grain.std() + 180 * artery))
    assert arterial.segments == [] and arterial.codes == ["vessels-not-enhanced"]


def test_veins_stand_out_in_a_fatty_liver_too():
    fatty = Result(make_phantom(COARSE, liver_hu=35))
    assert fatty.dice > 0.88 and fatty.agreement > 0.95


def test_a_fainter_tree_gets_classes_of_its_own():
    radius = np.hypot(*np.indices((40, 40)) - 19.5) * np.ones((60, 1, 1))
    tube = np.clip(4.5 - radius / 1.5, 0, 1) * np.linspace(0.97, 1, 60)[:, None, None]
    levels = np.dstack([240 * tube, 140 * tube]).astype(np.int16)
    left = np.arange(80) < 40
    found = lumen.lumen_membership(
        levels, (levels > 108) & left, (levels > 108) & ~left, np.full(3, 1.25), Settings()
    )
    assert (found[..., 40:] > 0.5).sum() == pytest.approx((found[..., :40] > 0.5).sum(), rel=0.05)
    assert (levels[..., 40:] > 120).sum() < 0.85 * (levels[..., :40] > 120).sum()


def test_the_trees_stay_apart_when_the_cava_is_misplaced():
    touching = make_phantom(COARSE, seed=1, touching_trees=True)
    assert Result(touching, cava_off_mm=(3, -3, 0)).agreement > 0.92


def test_hepatic_veins_that_are_not_yet_enhanced_are_not_invented(phantom):
    early = Result(phantom, changed(phantom, (phantom.hepatic.voxels, 70)))
    assert early.codes == ["vessels-no-hepatic"]
    assert early.portal[phantom.portal.voxels & early.inside].mean() > 0.85
    assert early.veins[phantom.hepatic.voxels & ~ball(phantom, HEPATIC_MOUTH, 18)].mean() < 0.01


@pytest.mark.parametrize(("length_mm", "hu"), [(5, 50), (6, 110), (16, 60)])
def test_a_thrombus_is_not_bridged_and_the_vein_beyond_it_is_still_portal(phantom, length_mm, hu):
    grid, along = phantom.ct.grid, np.array([32, -12, 6]) / np.linalg.norm([32, -12, 6])
    place = (grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1)) - RIGHT_PORTAL_TRUNK) @ along
    near = ball(phantom, RIGHT_PORTAL_TRUNK, 16)
    vein = ndimage.binary_dilation(phantom.portal.voxels) & near
    blocked = Result(phantom, changed(phantom, (vein & (abs(place) < length_mm / 2), hu)))
    parts = pieces(blocked.veins & vein)
    before, beyond = (set(parts[side * place > length_mm / 2]) - {0} for side in (-1, 1))
    assert before and beyond and not before & beyond
    assert blocked.agreement > 0.95


def test_calcifications_nodules_and_rims_are_not_veins(phantom, result):
    veins = phantom.portal.voxels | phantom.hepatic.voxels
    away = ndimage.distance_transform_edt(~veins, COARSE)
    roomy = ndimage.distance_transform_cdt(result.inside & ~phantom.lesions.voxels.astype(bool)) > 9

    def beside_a_vein(distance_mm, radius_mm, share):
        places = np.argwhere(roomy & (abs(away - distance_mm) < 0.4))
        return ball(phantom, phantom.ct.grid.to_ras(places[int(share * len(places))]), radius_mm) & ~veins

    calcium, nodule, free = beside_a_vein(3, 3, 0.2), beside_a_vein(8, 8, 0.5), beside_a_vein(12, 4, 0.8)
    lesion = phantom.lesions.voxels == 1
    rim = (ndimage.distance_transform_edt(~lesion, COARSE) < 3) & ~lesion & ~veins & result.inside
    found = Result(phantom, changed(phantom, (calcium, 700), (nodule | free, 185), (rim, 165)))
    assert [found.veins[each].mean() < 0.1 for each in (calcium, nodule, free, rim)] == [True] * 4
    assert found.dice > 0.88


def test_lipiodol_is_no_vein_even_where_it_is_as_faint_as_blood(phantom):
    treated = (
        ball(phantom, (100, -50, -25), 20)
        & phantom.liver.voxels
        & ~(phantom.portal.voxels | phantom.hepatic.voxels)
    )
    grain = gaussian(np.random.default_rng(0).normal(size=treated.shape), COARSE, 2)
    specks = treated & (grain > 0.5 * grain.std())
    found = Result(phantom, changed(phantom, (specks, 190), (specks & (grain > 1.3 * grain.std()), 500)))
    assert found.veins[specks].mean() < 0.02
    assert found.dice > 0.88


def test_axis_order_storage_and_threads_change_nothing(phantom, result):
    steps = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1.0]])
    turned = phantom.ct.oriented_like(phantom.ct.grid.from_steps((1, 1, 1), steps, (0, 0, 0)))
    threads = thread_count()
    set_thread_count(3 if threads == 1 else 1)
    try:
        other = Result(phantom, turned.like(turned.voxels.astype(float)))
    finally:
        set_thread_count(threads)
    assert [each.digest for each in other.segments] == [each.digest for each in result.segments]


@pytest.mark.parametrize("radius_mm", [2, 12])
def test_a_scrap_of_liver_has_no_vessels(phantom, radius_mm):
    scrap = Result(phantom, liver=phantom.ct.like(ball(phantom, (72, -54, 12), radius_mm)))
    assert scrap.segments == [] and scrap.codes == ["vessels-not-enhanced"]


def test_a_scan_that_ends_above_the_hilum_keeps_the_hepatic_veins_hepatic(phantom):
    grid = phantom.ct.grid
    box = grid.box_around([(-500, -500, 22), (500, 500, 500)])
    dome = Result(phantom, phantom.ct.cropped(box), phantom.liver.cropped(box))
    seen = (phantom.hepatic.voxels & dome.inside)[box]
    assert dome.hepatic[box][seen].mean() > 0.75
    assert dome.portal[box][seen].mean() < 0.05


def test_the_pipeline_returns_the_trees(findings, phantom):
    for role, truth in ((Role.PORTAL, phantom.portal), (Role.HEPATIC, phantom.hepatic)):
        assert findings[role].mask.on(truth.grid)[truth.voxels & phantom.liver.voxels].mean() > 0.8
