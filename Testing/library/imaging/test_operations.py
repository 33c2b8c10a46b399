import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from LiverFuzzySegLib import Grid, Volume
from LiverFuzzySegLib.imaging import filters, morphology
from LiverFuzzySegLib.imaging.paths import best_upright_path
from LiverFuzzySegLib.imaging.resampling import resample, resample_ct, resample_mask

quick = settings(derandomize=True, max_examples=25, deadline=None)
shapes = st.tuples(*[st.integers(1, 14)] * 3)
spacings = st.tuples(*[st.floats(0.5, 4)] * 3)


def noise(shape):
    return np.random.default_rng(0).random(shape, np.float32)


@quick
@given(shapes, spacings, st.floats(0, 4))
def test_gaussian_matches_scipy(shape, spacing, sigma):
    expected = ndimage.gaussian_filter(noise(shape), np.divide(sigma, spacing), mode="nearest", truncate=3)
    np.testing.assert_allclose(filters.gaussian(noise(shape), spacing, sigma), expected, atol=3e-3)


@quick
@given(shapes, spacings, st.floats(0.5, 12))
def test_distances_match_scipy_up_to_the_limit(shape, spacing, limit):
    mask = noise(shape) >= np.quantile(noise(shape), 0.97)
    expected = np.minimum(ndimage.distance_transform_edt(~mask, spacing), limit)
    np.testing.assert_allclose(morphology.distance_to(mask, spacing, limit), expected, rtol=1e-5)


@quick
@given(shapes, st.floats(0, 1), st.booleans())
def test_pieces_and_holes_match_scipy(shape, share, corners):
    mask, joined = noise(shape) < share, np.ones((3, 3, 3)) if corners else None
    expected, count = ndimage.label(mask, joined)
    np.testing.assert_equal(morphology.components(mask, corners=corners), (expected, count))
    np.testing.assert_array_equal(morphology.fill_holes(mask), ndimage.binary_fill_holes(mask))
    seeds = noise(shape)[::-1, ::-1, ::-1] < 0.05
    np.testing.assert_array_equal(
        morphology.connected_to(mask, seeds, corners=corners), mask & np.isin(expected, expected[seeds])
    )


def test_box_filters_and_gradient_match_scipy_and_numpy():
    voxels, spacing = noise((7, 9, 11)), (2, 1, 1)
    expected = 75 * ndimage.uniform_filter(voxels, (3, 5, 5), mode="nearest")
    np.testing.assert_allclose(filters.box_sum(voxels, spacing, 5), expected, rtol=1e-5)
    np.testing.assert_array_equal(
        filters.minimum(voxels, spacing, 5), ndimage.minimum_filter(voxels, (3, 5, 5))
    )
    slope, inner = np.linalg.norm(np.gradient(voxels, *spacing), axis=0), (slice(1, -1),) * 3
    np.testing.assert_allclose(filters.gradient_magnitude(voxels, spacing)[inner], slope[inner], atol=1e-6)


def test_masked_smoothing_lets_nothing_leak_in():
    mask = noise((8, 8, 8)) > 0.5
    np.testing.assert_allclose(
        filters.masked_gaussian(np.where(mask, 7, -999), mask, 1, 2)[mask], 7, rtol=1e-5
    )


def test_opening_cuts_a_thin_bridge_and_holes_are_filled():
    mask = np.zeros((13, 13, 30), bool)
    mask[1:12, 1:12, 1:12] = mask[3:10, 3:10, 20:27] = mask[6, 6, 1:27] = True
    opened = morphology.opening(mask, 1, 2)
    assert morphology.components(opened)[1] == 2
    assert morphology.largest_component(opened)[6, 6, [6, 23]].tolist() == [True, False]
    holed = mask.copy()
    holed[5:8, 5:8, 5:8] = False
    np.testing.assert_array_equal(morphology.fill_holes(holed), mask)


@pytest.mark.parametrize("degrees", [0, 90, 25])
@pytest.mark.parametrize("spacing", [0.7, 3])
def test_resampling_keeps_a_ramp_in_its_place(degrees, spacing):
    def ramp(grid):
        return grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1)) @ [1, -2, 0.5]

    source = Grid.from_steps((40, 50, 60), np.diag([1.5, -1, 1]), (-30, 25, -30))
    steps = Rotation.from_euler("z", degrees, degrees=True).as_matrix() * spacing
    target = Grid.from_steps((5, 6, 7), steps, (-5.2, -6.1, -7.3))
    np.testing.assert_allclose(
        resample(Volume(ramp(source), source.ijk_to_ras), target), ramp(target), atol=0.05
    )


def test_a_coarser_grid_averages_and_padding_reads_as_air():
    stripes = np.tile([np.nan, -3024, 1024, 1024], (4, 4, 3))
    ct = Volume(stripes, np.eye(4))
    np.testing.assert_allclose(resample_ct(ct, ct.grid.with_spacing(4)), 0, atol=1e-3)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.int32, float])
def test_a_window_clips_before_averaging_however_the_scan_is_stored(dtype):
    voxels, scan = (250 * noise((6, 12, 18))).astype(int), Grid((6, 12, 18), np.eye(4))
    expected = voxels.clip(50, 200).reshape(2, 3, 4, 3, 6, 3).mean(axis=(1, 3, 5))[:, 1:3, 2:]
    grid = scan.with_spacing(3).cropped((slice(0, 2), slice(1, 3), slice(2, 6)))
    for order in "CF":
        ct = Volume(voxels.astype(dtype, order), np.eye(4))
        np.testing.assert_allclose(resample_ct(ct, grid, (50, 200)), expected, rtol=1e-6)


def test_a_resampled_mask_keeps_its_volume(phantom):
    grid = phantom.ct.grid.with_spacing((1.9, 2.2, 1.1))
    assert resample_mask(phantom.liver, grid).sum() * grid.voxel_ml == pytest.approx(
        phantom.liver.volume_ml, 0.005
    )


def test_an_upright_path_follows_a_slanting_ridge_across_a_gap_and_past_a_decoy():
    merit = np.zeros((6, 9, 9))
    merit[range(6), range(6), 2] = 1
    merit[3, 3, 2], merit[3, 8, 8] = 0, 2
    assert best_upright_path(merit, 0.1, 0.2).tolist() == [[k, 2] for k in range(6)]


@pytest.mark.parametrize("radius", [2, 5.5])
def test_a_large_mask_is_dilated_only_where_it_lies_with_the_same_result(radius):
    mask = np.zeros((60, 100, 100), bool)
    assert not morphology.dilate(mask, (2, 1, 1), radius).any()
    mask[0, 50, 97] = mask[9, 60, 80] = True
    expected = ndimage.distance_transform_edt(~mask, (2, 1, 1)) <= radius
    np.testing.assert_array_equal(morphology.dilate(mask, (2, 1, 1), radius), expected)
