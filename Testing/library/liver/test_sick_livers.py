from dataclasses import replace

import numpy as np
import pytest

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.imaging import filters
from LiverFuzzySegLib.liver.extraction import find_liver
from LiverFuzzySegLib.phantom.abdomen import make_phantom
from LiverFuzzySegLib.phantom.shapes import coordinates, ellipsoid

SPACING_MM = (3, 2.5, 2.5)


@pytest.fixture(scope="module")
def healthy():
    return make_phantom(SPACING_MM, lesions=[])


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def outline(ct):
    return find_liver(ct).mask.on(ct.grid)


def solid(phantom, center, *radii):
    return ellipsoid(phantom.ct.grid, center, np.resize(radii, 3)) < 1


def painted(phantom, *parts):
    """Return the phantom with some masks at other HU, under fresh noise."""
    voxels, noise = (
        phantom.ct.voxels.astype(np.float32),
        np.random.default_rng(1).normal(0, 12, phantom.ct.voxels.shape),
    )
    for mask, hu in parts:
        voxels += filters.gaussian(mask, SPACING_MM, 1) * (hu + noise - voxels)
    return replace(phantom, ct=phantom.ct.like(np.rint(voxels).astype(np.int16)))


def test_a_liver_with_a_12_cm_tumour_is_the_same_in_every_phase(healthy):
    volumes = []
    for options, viable in (({}, 80), ({"liver_hu": 65}, 105), ({"enhanced": False}, 45)):
        phase = make_phantom(SPACING_MM, lesions=[], **options)
        tumour = phase.liver.voxels & solid(phase, (85, -5, 15), 60)
        found = outline(painted(phase, (tumour, viable), (solid(phase, (90, -10, 20), 28), 30)).ct)
        assert found[tumour].mean() > 0.96
        assert dice(found, phase.liver.voxels) > 0.95
        volumes.append(found.sum())
    assert min(volumes) > 0.94 * max(volumes)


@pytest.mark.parametrize(
    ("center", "radii", "hu"),
    [((62, 50, -46), (15, 22, 24), 12), ((62, 50, -46), (15, 22, 24), 38), ((58, 48, -66), (30, 34, 48), 10)],
    ids=["usual", "sludge", "200 ml"],
)
def test_a_gallbladder_is_neither_liver_nor_lesion(healthy, center, radii, hu):
    bile = solid(healthy, center, *radii)
    findings = lfs.segment(painted(healthy, (bile, hu)).ct)
    assert findings.organ.on(healthy.ct.grid)[bile].mean() < 0.05
    assert not findings.lesions


@pytest.mark.parametrize(
    ("center", "radii", "hu"),
    [((42, -52, -22), (13, 15, 17), 55), ((10, 20, -38), (26, 15, 15), 60)],
    ids=["adrenal mass", "duodenum"],
)
def test_a_neighbour_against_the_liver_is_no_lesion(healthy, center, radii, hu):
    neighbour = solid(healthy, center, *radii) & ~healthy.liver.voxels
    assert not lfs.segment(painted(healthy, (neighbour, hu)).ct).lesions


def test_a_tumour_that_replaces_the_left_lobe_is_inside(healthy):
    tumour = healthy.liver.voxels & solid(healthy, (-45, 44, 26), 62)
    found = outline(painted(healthy, (tumour, 80), (tumour & solid(healthy, (-25, 48, 26), 22), 30)).ct)
    assert found[tumour].mean() > 0.9
    assert dice(found, healthy.liver.voxels) > 0.95


def test_the_left_lobe_is_kept_beyond_a_tumour_that_severs_it(healthy):
    liver, right = healthy.liver.voxels, coordinates(healthy.ct.grid)[0]
    tumour = liver & (abs(right - 5) < 24)
    found = outline(painted(healthy, (tumour, 75), (liver & (abs(right - 5) < 14), 28)).ct)
    assert found[tumour].mean() > 0.9
    assert found[liver & (right < -19)].mean() > 0.8


def test_a_calcified_tumour_at_the_dome_is_inside(healthy):
    tumour = healthy.liver.voxels & solid(healthy, (70, 0, 58), 34)
    specks = filters.gaussian(np.random.default_rng(0).normal(size=tumour.shape), SPACING_MM, 3)
    found = outline(painted(healthy, (tumour, 70), (tumour & (specks > 1.3 * specks.std()), 400)).ct)
    assert found[tumour].mean() > 0.95


def test_uneven_fat_loses_no_lobe(healthy):
    liver, right = healthy.liver.voxels, coordinates(healthy.ct.grid)[0]
    parenchyma = liver & ~healthy.portal.voxels & ~healthy.hepatic.voxels
    found = outline(painted(healthy, (parenchyma, 42 - 16 * np.tanh((right - 30) / 12))).ct)
    assert found[liver & (right < 0)].mean() > 0.9
    assert dice(found, liver) > 0.95


@pytest.mark.parametrize("seed", range(2))
def test_hundreds_of_metastases_leave_the_liver_whole(healthy, seed):
    rng, liver = np.random.default_rng(seed), healthy.liver.voxels
    centers = healthy.ct.grid.to_ras(rng.choice(np.argwhere(liver), 300))
    nodules = np.any([solid(healthy, center, rng.uniform(4, 9)) for center in centers], axis=0) & liver
    found = outline(painted(healthy, (nodules, 60)).ct)
    assert found[nodules].mean() > 0.9
    assert dice(found, liver) > 0.95


@pytest.mark.parametrize(
    "box", [np.s_[:, :, 1:], np.s_[:, 1:], np.s_[:, :-1, :-1]], ids=["right", "front", "back"]
)
def test_cropping_air_changes_nothing(healthy, box):
    voxels = np.pad(
        painted(healthy, (healthy.liver.voxels & solid(healthy, (125, 0, 5), 23), 55)).ct.voxels,
        ((0, 0), (6, 6), (6, 6)),
        constant_values=-1024,
    )
    whole, cropped = (outline(healthy.ct.like(each)) for each in (voxels, voxels[box]))
    assert np.array_equal(whole[box], cropped)


def test_the_liver_of_a_child_is_found(healthy):
    child = lfs.Volume(healthy.ct.voxels, np.diag([0.55, 0.55, 0.55, 1]) @ healthy.ct.ijk_to_ras)
    assert dice(outline(child), healthy.liver.voxels) > 0.95


def test_a_mass_in_doubt_is_offered_until_it_is_accepted_into_the_liver(healthy):
    mass = solid(healthy, (30, 55, -35), 25) & ~healthy.liver.voxels
    findings = lfs.update(lfs.segment(painted(healthy, (mass, 62)).ct))
    (offered,) = (each for each in findings.with_role(lfs.Role.LESION) if each.mask.holds((30, 55, -40)))
    assert offered.state is lfs.State.SUGGESTED
    assert findings.organ.on(healthy.ct.grid)[mass].mean() < 0.5
    assert lfs.review.accept(findings, offered.number).liver.mask.on(healthy.ct.grid)[mass].mean() > 0.75
