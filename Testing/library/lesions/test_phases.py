"""Lesions in the vectors of several phases."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.anatomy.parenchyma import model_parenchyma
from LiverFuzzySegLib.lesions.clicks import NothingStandsOut
from LiverFuzzySegLib.lesions.masses import abnormal_tissue, propose_masses
from LiverFuzzySegLib.lesions.nodules import SEARCH_MM
from LiverFuzzySegLib.lesions.patches import PatchSource
from LiverFuzzySegLib.phantom.abdomen import ARTERIAL_LESION
from LiverFuzzySegLib.settings import METHODS

CENTER = (0, 0, 0)


@pytest.fixture
def arterial(make_scan):
    return make_scan(liver_hu=70, seed=1)


@pytest.mark.parametrize(("method", "diameter"), list(zip(METHODS, (14, 50, 26), strict=True)))
def test_a_tumour_that_shows_only_in_the_arterial_phase_is_found(scan, arterial, method, diameter):
    truth = arterial.paint(scan.ball((8, 0, 0), diameter), 105)
    assert (
        scan.dice(truth, *scan.detect(phases=(arterial.as_phase("arterial"),), method=method).lesions) > 0.85
    )


def test_a_tumour_of_bright_threads_is_found_on_an_arterial_scan_alone(arterial):
    truth = arterial.ball((8, 0, 0), 56)
    threads = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=truth.shape), 1)
    arterial.paint(truth & (threads > 0.3 * threads.std()), 135)
    assert arterial.dice(truth, *arterial.detect(phase="arterial").lesions) > 0.8


@pytest.mark.parametrize(("phase", "masses"), [("arterial", True), ("portal", False)])
def test_thin_bright_threads_are_a_mass_only_in_the_arterial_phase(arterial, phase, masses):
    threads = (arterial.ras[..., :2] % 8 < 2.6).all(axis=-1)
    arterial.paint(arterial.ball(CENTER, 56) & threads, 190)
    bare = arterial.findings()
    source = PatchSource.of(bare.ct, model_parenchyma(bare.ct, bare.liver.mask), phase=phase)
    assert bool(propose_masses(abnormal_tissue(source.whole_liver(SEARCH_MM), bare.settings))) is masses


def test_washout_is_found_in_a_delayed_phase(scan, make_scan):
    delayed = make_scan(liver_hu=90, seed=1)
    truth = delayed.paint(scan.ball(CENTER, 16), 60)
    assert scan.dice(truth, *scan.detect(phases=(delayed.as_phase("delayed"),)).lesions) > 0.85


def test_parts_that_show_in_different_phases_are_one_lesion(scan, arterial):
    truth, right = scan.ball(CENTER, 36), scan.ras[..., 0] > 0
    scan.paint(truth & right, 75)
    arterial.paint(truth & ~right, 110)
    (lesion,) = scan.detect(phases=(arterial.as_phase("arterial"),)).lesions
    assert scan.dice(truth, lesion) > 0.88


def test_a_click_uses_every_phase(scan, arterial):
    truth = arterial.paint(scan.ball(CENTER, 20), 105)
    with pytest.raises(NothingStandsOut):
        lfs.outline_at(scan.findings(), (2, 0, 0))
    clicked = lfs.outline_at(scan.findings((arterial.as_phase("arterial"),)), (2, 0, 0))
    assert scan.dice(truth, *clicked.lesions) > 0.85


@pytest.mark.parametrize(("name", "seed"), [("arterial", 0), ("delayed", 1), ("unenhanced", 2)])
def test_a_phase_that_slipped_makes_no_lesion_at_the_capsule_or_at_a_vein(scan, make_scan, name, seed):
    other = make_scan(liver_hu=80, seed=1)
    for each, vein_hu in ((scan, 180), (other, 150)):
        each.paint(each.tube(CENTER, (1, 1, 0.4), 10), vein_hu)
        each.paint(each.ball((0, -70, 0), 44) & ~each.liver, 200)  # a kidney
    slip = np.random.default_rng(seed).normal(size=3)
    moved = np.eye(4)
    moved[:3, 3] = 4 * slip / np.linalg.norm(slip)
    phase = other.as_phase(name)
    assert scan.detect(phases=(replace(phase, hu=phase.hu.moved(moved)),)).lesions == ()


def test_the_end_of_a_short_phase_is_no_lesion(scan, arterial):
    phase, covered = arterial.as_phase("arterial"), scan.ras[..., 2] < 10
    short = replace(
        phase, hu=scan.volume(np.where(covered, phase.hu.voxels, 70)), covered=scan.volume(covered)
    )
    assert scan.detect(phases=(short,)).lesions == ()


def test_the_phantom_shows_its_arterial_lesion_through_a_breath(study_findings):
    assert sum(each.mask.holds(ARTERIAL_LESION.center_ras) for each in study_findings.lesions) == 1
