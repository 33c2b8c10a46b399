import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from LiverFuzzySegLib.anatomy.parenchyma import model_parenchyma
from LiverFuzzySegLib.core.threads import set_thread_count, thread_count
from LiverFuzzySegLib.core.volume import Volume, union_on
from LiverFuzzySegLib.lesions import classes
from LiverFuzzySegLib.lesions.detection import detect_lesions
from LiverFuzzySegLib.measurements.axes import axes_of
from LiverFuzzySegLib.pipeline import segment
from LiverFuzzySegLib.result.findings import VESSEL_ROLES, Role, Segment, State
from LiverFuzzySegLib.settings import METHODS, Settings

CENTER = (0, 0, 0)


@pytest.mark.parametrize("spatial", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_lesions_and_numbers_them_by_size(scan, method, spatial):
    small, large = (scan.paint(scan.ball(*each), 60) for each in [((-22, 5, 0), 12), ((15, 0, 3), 26)])
    first, second = scan.detect(method=method, spatial=spatial).lesions
    assert (first.number, second.number) == (1, 2)
    assert scan.dice(large, first) > 0.93
    assert scan.dice(small, second) > 0.85


@pytest.mark.parametrize("refine", [False, True])
def test_the_outline_follows_the_fitted_centres_of_the_chosen_method(scan, monkeypatch, refine):
    truth = scan.paint(scan.ball(CENTER, 24), 70)
    methods, fit = set(), classes.fit

    def dice_with(stretch):
        def stretched(*arguments):
            methods.add(arguments[3].method)
            partition = fit(*arguments)
            return replace(partition, centers=stretch * partition.centers)

        monkeypatch.setattr(classes, "fit", stretched)
        return scan.dice(truth, *scan.detect(method="fcm", refine=refine).lesions)

    assert dice_with(1) > 0.9 > 0.7 > dice_with(0.1)
    assert methods == {"fcm"}


def test_a_large_calcified_and_necrotic_mass_is_one_whole_lesion(scan):
    mass = scan.paint(scan.ball((8, 0, 0), 66), 88)
    scan.paint(scan.ball((14, 6, 0), 30), 25)
    for center in np.random.default_rng(0).uniform(-16, 16, (12, 3)):
        scan.paint(scan.ball(center + np.array([4, 0, 0]), 7), 400)
    (lesion,) = scan.detect().lesions
    assert scan.dice(mass, lesion) > 0.93


def test_many_bright_lesions_are_found_and_are_no_veins(phantom):
    parenchyma = phantom.liver.voxels & (phantom.ct.voxels <= 140) & (phantom.lesions.voxels == 0)
    depth, balls = ndimage.distance_transform_edt(parenchyma, phantom.ct.spacing), []
    ras = phantom.ct.grid.to_ras(np.moveaxis(np.indices(depth.shape), 0, -1))
    for _ in range(7):
        away = np.linalg.norm(ras - ras[np.unravel_index(depth.argmax(), depth.shape)], axis=-1)
        balls.append(away < 9)
        depth[away < 30] = 0
    findings = segment(
        phantom.ct.like(phantom.ct.voxels + np.int16(45) * np.any(balls, axis=0)), phantom.liver
    )
    lesions, veins = (
        union_on(phantom.ct.grid, (one.mask for one in each))
        for each in (findings.lesions, findings.with_role(*VESSEL_ROLES))
    )
    assert min(lesions[ball].mean() for ball in balls) > 0.85
    assert max(veins[ball].mean() for ball in balls) < 0.05


def test_a_tumour_with_a_dark_core_measures_alike_whatever_the_smoothing(scan):
    scan.paint(scan.ball((30, 0, 0), 32), 92)
    scan.paint(scan.ball((32, 0, 0), 16), 60)
    axes = [axes_of(scan.detect(smoothing_mm=each).lesions[0]).long_mm for each in (1.2, 1.4, 1.5, 1.8)]
    assert axes == pytest.approx([33] * 4, abs=2)


@pytest.mark.parametrize("diameter", [12, 20, 36])
def test_a_sharp_cyst_is_not_drawn_too_wide(scan, diameter):
    truth = Segment(Role.LESION, scan.volume(scan.paint(scan.ball(CENTER, diameter), 5)))
    assert axes_of(*scan.detect().lesions).long_mm == pytest.approx(axes_of(truth).long_mm, rel=0.05)


def test_a_lesion_does_not_run_on_into_a_fissure_or_a_duct(scan):
    scan.paint((abs(scan.ras[..., 1] + 14) < 1.5) & scan.liver, -60)
    scan.paint(scan.tube(CENTER, (1, 0, 0), 5), 30)
    truth = scan.paint(scan.ball(CENTER, 26), 55)
    (lesion,) = scan.detect().lesions
    assert scan.dice(truth, lesion) > 0.88
    assert axes_of(lesion).long_mm < 32


def test_a_tumour_is_told_from_the_starved_lobe_around_it(scan):
    scan.hu -= 14 * (scan.ras[..., 0] > 0) * scan.liver
    truth = scan.paint(scan.ball((22, 0, 0), 36), 55)
    assert scan.dice(truth, *scan.detect().lesions) > 0.9


def test_a_satellite_on_a_narrow_neck_is_a_lesion_of_its_own(scan):
    parts = [scan.paint(scan.ball(*each), 60) for each in [((-14, 0, 0), 60), ((26, 0, 0), 24)]]
    lesions = scan.detect().lesions
    assert min(scan.dice(part, lesion) for part, lesion in zip(parts, lesions, strict=True)) > 0.85


@pytest.mark.parametrize("veined", [False, True], ids=["tumour", "fat"])
@pytest.mark.parametrize(("x", "radius", "edge_mm"), [(52, 45, 0.1), (10, 28, 8)], ids=["lobe", "patch"])
def test_veins_run_on_through_fat_but_not_through_a_faint_tumour(scan, veined, x, radius, edge_mm):
    depth = radius - np.linalg.norm(scan.ras - (x, 0, 0), axis=-1)
    scan.hu -= 10 * (1 + np.tanh(depth / edge_mm)) * scan.liver
    for back, up in itertools.product(range(-28, 29, 14), repeat=2):  # as dense as in a real liver
        scan.paint(scan.tube((0, back, up), (1, 0, 0), 4) & (veined | (depth < 0)), 170)
    assert len(scan.detect().lesions) == (0 if veined else 1)


def test_a_fatty_lobe_is_no_mass(scan):
    scan.hu -= 14 * (1 + np.tanh((scan.ras[..., 0] - 10) / 12)) * scan.liver
    assert scan.detect().lesions == ()


def test_a_liver_with_veins_a_duct_a_fissure_and_fat_has_no_lesion(scan):
    scan.paint(scan.tube(CENTER, (1, 1, 0.4), 9), 180)
    scan.paint(scan.tube((0, 0, 20), (1, 0, 0), 7), 20)
    scan.paint((abs(scan.ras[..., 1] + 25) < 1.5) & scan.liver, -60)
    scan.paint(scan.ball((-25, 20, -10), 12), -90)
    assert scan.detect().lesions == ()


@pytest.mark.parametrize(("pocket_hu", "lesions"), [(10, 1), (-100, 0)])
def test_a_round_spot_is_a_fissure_if_it_holds_fat_and_a_lesion_if_it_holds_fluid(scan, pocket_hu, lesions):
    scan.paint(scan.ball(CENTER, 14), 60)
    scan.paint(scan.ball(CENTER, 7), pocket_hu)
    assert len(scan.detect().lesions) == lesions


def test_unenhanced_veins_are_no_lesions(make_scan):
    scan = make_scan(liver_hu=60)
    scan.paint(scan.tube(CENTER, (1, 1, 0.4), 12) | scan.tube(CENTER, (0, -1, 1), 8), 38)
    assert scan.detect().lesions == ()


def test_a_slice_of_gallbladder_in_the_mask_is_no_lesion(scan):
    gallbladder = scan.paint(scan.ball((58, 0, 0), 34), 15)
    scan.liver &= ~gallbladder | (scan.ras[..., 0] < 47)
    assert scan.detect().lesions == ()


@pytest.mark.parametrize(
    "layers",
    [
        pytest.param([(CENTER, 14, 160)], id="bright"),
        pytest.param([(CENTER, 22, 92)], id="faint"),
        pytest.param([(CENTER, 32, 150), (CENTER, 24, 50)], id="rim"),
        pytest.param([(CENTER, 40, 80), ((4, 0, 0), 16, 20)], id="necrotic"),
        pytest.param([(CENTER, 26, 60), ((9, 0, 0), 8, 600), ((-3, 2, 0), 6, 600)], id="calcified"),
        pytest.param([((46, 0, 0), 24, 55)], id="capsule"),
        pytest.param([(CENTER, 70, 60)], id="third"),
    ],
)
def test_each_kind_of_lesion_is_one_lesion(scan, layers):
    whole, *_ = [scan.paint(scan.ball(center, size) & scan.liver, hu) for center, size, hu in layers]
    (lesion,) = scan.detect().lesions
    assert scan.dice(whole, lesion) > 0.9


def test_confluent_disease_is_found_whole(scan):
    masses = scan.ball((22, 0, 0), 52) | scan.ball((-8, 22, 5), 44) | scan.ball((0, -18, -15), 46)
    tumour = scan.paint(masses & scan.liver, 60)
    assert scan.dice(tumour, *scan.detect().lesions) > 0.93


def test_a_liver_full_of_metastases_has_each_as_a_lesion(scan):
    rng = np.random.default_rng(0)
    places = [each for each in itertools.product(range(-36, 37, 18), repeat=3) if np.linalg.norm(each) < 42]
    balls = [scan.paint(scan.ball(each + rng.uniform(-2, 2, 3), rng.uniform(9, 14)), 80) for each in places]
    lesions = scan.detect().lesions
    assert len(lesions) == len(balls)
    assert scan.dice(np.any(balls, axis=0), *lesions) > 0.9


def test_touching_lesions_are_told_apart_and_share_no_voxel(scan):
    balls = [scan.paint(scan.ball(*each), 52) for each in [((-10, 0, 0), 22), ((10, 0, 0), 20)]]
    lesions = scan.detect().lesions
    assert [scan.dice(ball, lesion) > 0.85 for ball, lesion in zip(balls, lesions, strict=True)] == [True] * 2
    assert not (lesions[0].mask.on(scan.grid) & lesions[1].mask.on(scan.grid)).any()


def test_the_smallest_lesion_is_a_setting(make_scan):
    scan = make_scan((1.25, 1.0, 1.0))
    scan.paint(scan.ball(CENTER, 5.5), 30)
    assert scan.detect().lesions[0].mask.holds(CENTER)
    assert scan.detect(min_lesion_mm=9).with_role(Role.LESION) == ()


def test_sensitivity_moves_the_cut_and_keeps_a_suggestion_just_under_it(scan):
    scan.paint(scan.ball(CENTER, 8), 86)
    (found,) = scan.detect(sensitivity=0.95).lesions
    assert 0.1 < found.confidence < 0.97
    assert found.features["contrast_hu"] < 0
    (doubted,) = scan.detect(sensitivity=1 - found.confidence - 0.01).with_role(Role.LESION)
    assert (doubted.state, doubted.confidence) == (State.SUGGESTED, found.confidence)


def test_the_prefilter_and_the_refinement_each_smooth_a_noisy_outline(make_scan):
    scan = make_scan(noise_hu=30)
    truth = scan.paint(scan.ball(CENTER, 30) | scan.ball((13, 0, 0), 14), 70)
    default = scan.dice(truth, *scan.detect().lesions)
    assert default > scan.dice(truth, *scan.detect(refine=False).lesions)
    assert default > scan.dice(truth, *scan.detect(smoothing_mm=0).lesions)


def test_the_result_ignores_axis_order_storage_and_threads(scan):
    scan.paint(scan.ball((12, -7, 4), 20), 65)
    plain = scan.detect()
    turn = np.array([[0, 0, -1, scan.grid.shape[2] - 1], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    stored = Volume(plain.ct.voxels.transpose(2, 0, 1)[::-1].astype(float), plain.ct.ijk_to_ras @ turn)
    before = thread_count()
    set_thread_count(before + 2)
    try:
        (lesion,) = detect_lesions(stored, model_parenchyma(stored, plain.liver.mask), Settings())
    finally:
        set_thread_count(before)
    assert np.array_equal(lesion.mask.on(scan.grid), plain.lesions[0].mask.on(scan.grid))


@pytest.mark.parametrize("seed", range(4))
def test_random_lesions_are_found_in_random_livers(make_scan, seed):
    rng = np.random.default_rng(seed)
    level = rng.uniform(50, 130)
    scan = make_scan((rng.uniform(1.5, 5), 1.25, 1.25), level, rng.uniform(5, 18), seed)
    truth = scan.paint(scan.ball(rng.uniform(-15, 15, 3), rng.uniform(14, 40)), level - rng.uniform(25, 45))
    assert scan.dice(truth, *scan.detect().lesions) > 0.85


def test_a_constant_image_and_a_tiny_mask_give_nothing(scan):
    bare = scan.findings()
    flat = replace(bare.ct, voxels=np.full(scan.grid.shape, 80, np.int16))
    for ct, liver in [(flat, bare.liver.mask), (bare.ct, scan.volume(scan.ball(CENTER, 5)).trimmed())]:
        assert detect_lesions(ct, model_parenchyma(ct, liver), Settings()) == []
