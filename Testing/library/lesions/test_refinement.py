import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from LiverFuzzySegLib.findings import Role, Segment
from LiverFuzzySegLib.lesions.marching import arrival_times
from LiverFuzzySegLib.lesions.refinement import refine_mask

SPACING = np.array([2.5, 0.8, 1.0])


@pytest.mark.parametrize("seed", range(3))
def test_arrival_times_are_those_of_itk(seed):
    speed = np.random.default_rng(seed).uniform(0.2, 1, (9, 14, 12)).astype(np.float32)
    core = np.zeros(speed.shape, bool)
    core[4, 6, 5] = True
    image = sitk.GetImageFromArray(speed)
    image.SetSpacing(SPACING[::-1].tolist())
    expected = sitk.GetArrayFromImage(sitk.FastMarching(image, [(5, 6, 4)]))
    inner = (slice(1, -1),) * 3  # ITK does not march on from the border
    assert arrival_times(core, speed, SPACING, 1e3)[inner] == pytest.approx(expected[inner], rel=0.02)


def test_the_front_stops_at_a_wall_and_at_the_limit():
    speed, core = np.ones((1, 1, 12), np.float32), np.arange(12).reshape(1, 1, 12) == 5
    speed[..., 3] = 0
    times = arrival_times(core, speed, SPACING, 3)[0, 0]
    assert times.tolist() == [np.inf] * 4 + [1, 0, 1, 2, 3] + [np.inf] * 3


@pytest.mark.parametrize("spoil", [ndimage.binary_erosion, ndimage.binary_dilation])
def test_refinement_brings_a_wrong_outline_back_to_the_edge(scan, spoil):
    truth = scan.paint(scan.ball((15, 0, 0), 24) | scan.ball((-20, 0, 0), 16), 70)
    rough = scan.volume(spoil(truth))
    refined = refine_mask(scan.ct, rough, scan.findings().liver.mask)
    before, after = (scan.dice(truth, Segment(Role.LESION, each)) for each in (rough, refined))
    assert before < 0.88
    assert after > 0.93


def test_an_empty_mask_stays_empty(scan):
    empty = scan.volume(np.zeros(scan.grid.shape, bool))
    assert not refine_mask(scan.ct, empty, scan.findings().liver.mask).voxels.any()
