import numpy as np
import pytest
from scipy import ndimage

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.clustering import spatial
from LiverFuzzySegLib.settings import METHODS


def bands(noise, shape=(6, 30, 36)):
    truth = np.broadcast_to(np.arange(shape[-1]) * 3 // shape[-1], shape)
    voxels = np.rint(truth * 60 - 40 + np.random.default_rng(0).normal(0, noise, shape)).astype(np.int16)
    return lfs.Volume(voxels, np.eye(4)), truth + 1


@pytest.mark.parametrize("method", METHODS)
def test_a_histogram_gives_the_centres_of_the_voxels(method):
    image, _ = bands(10)
    mask = np.random.default_rng(1).random(image.voxels.shape) < 0.5
    result = lfs.cluster(image, image.like(mask), method, smoothing_mm=0, tolerance=1e-9)
    table = lfs.fuzzy_cmeans(image.voxels[mask], 3, method, tolerance=1e-9, start=result.centers + 3)
    np.testing.assert_allclose(result.centers, table.centers[:, 0], atol=1e-6)
    np.testing.assert_array_equal(result.labels.voxels[mask], table.labels + 1)
    assert not result.labels.voxels[~mask].any()
    np.testing.assert_allclose(result.membership(2).on(image.grid)[mask], table.memberships[:, 2], atol=1e-6)


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32, np.float64, ">i2"])
def test_the_storage_type_changes_nothing(dtype):
    image, _ = bands(10)
    plain = lfs.cluster(image.like(image.voxels + 200), smoothing_mm=0)
    other = lfs.cluster(image.like((image.voxels + 200).astype(dtype)), smoothing_mm=0)
    np.testing.assert_array_equal(other.centers, plain.centers)
    np.testing.assert_array_equal(other.labels.voxels, plain.labels.voxels)


def test_fractional_values_are_binned_finely_and_nan_is_left_out():
    image, _ = bands(10)
    voxels = image.voxels / 997
    voxels[0] = np.nan
    result = lfs.cluster(image.like(voxels), method="fcm", smoothing_mm=0, tolerance=1e-9)
    exact = lfs.fuzzy_cmeans(voxels[1:].ravel(), 3, "fcm", tolerance=1e-9)
    np.testing.assert_allclose(result.centers, exact.centers[:, 0], atol=1e-5)
    assert not result.labels.voxels[0].any()


@pytest.mark.parametrize("shape", [(1, 60, 72), (6, 30, 36)])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "remedy", [{"spatial": True, "smoothing_mm": 0, "window_mm": 5}, {"smoothing_mm": 0.7}]
)
def test_neighbours_and_the_prefilter_each_reduce_errors_from_noise(shape, method, remedy):
    image, truth = bands(17, shape)
    plain = lfs.cluster(image, method=method, smoothing_mm=0).labels.voxels
    better = lfs.cluster(image, method=method, **remedy).labels.voxels
    assert np.mean(better != truth) < 0.6 * np.mean(plain != truth)


@pytest.mark.parametrize(("p", "q", "margin"), [(1, 1, 1), (0.5, 2, 1), (1, 1, 0)])
def test_the_spatial_term_reaches_the_fixed_point_of_its_equations(monkeypatch, p, q, margin):
    monkeypatch.setattr(spatial, "_TILE", (1, 1))  # several tiles, so that their seams count
    image, _ = bands(17, (14, 20, 24))
    mask = np.pad(np.ones(np.subtract(image.voxels.shape, 2 * margin), bool), margin)
    result = lfs.cluster(
        image, image.like(mask), "fcm", smoothing_mm=0, spatial=True, own_power=p, neighbour_power=q
    )
    u = 1 / (image.voxels - result.centers[:, None, None, None]) ** 2
    u = u / u.sum(axis=0) * mask
    u = (u**p * ndimage.correlate(u, np.ones((1, 3, 3, 3)), mode="constant") ** q)[:, mask]
    u /= u.sum(axis=0)
    np.testing.assert_allclose(result.centers, u**2 @ image.voxels[mask] / (u**2).sum(axis=1), atol=1e-3)
    np.testing.assert_allclose(result.membership(0).on(image.grid)[mask], u[0], atol=1e-4)


@pytest.mark.parametrize("use_neighbours", [False, True])
def test_afcm_puts_what_is_far_from_every_centre_in_the_nearest_class(use_neighbours):
    image, _ = bands(5, (30, 60, 72))
    image.voxels[2:7, 2:7, 60:65] = 900
    assert lfs.cluster(image, smoothing_mm=0, spatial=use_neighbours).labels.voxels[4, 4, 62] == 3


def test_a_mask_on_another_grid_is_placed_by_geometry():
    image, _ = bands(5)
    mask = lfs.Volume(
        np.full((3, 5, 18), 255.0), [[2, 0, 0, 0.5], [0, 2, 0, 0.5], [0, 0, 2, 0.5], [0, 0, 0, 1]]
    )
    labels = lfs.cluster(image, mask).labels.voxels
    assert labels[1:-1, 1:9, 1:-1].all()
    assert not labels[:, 10:].any()


@pytest.mark.parametrize("smoothing_mm", [0, 1.5])
def test_a_constant_image_and_an_empty_mask_are_refused(smoothing_mm):
    image, _ = bands(5)
    with pytest.raises(lfs.InputError, match="value"):
        lfs.cluster(image.like(image.voxels * 0 + 7), smoothing_mm=smoothing_mm)
    with pytest.raises(lfs.InputError, match="empty"):
        lfs.cluster(image, image.like(image.voxels > 999), smoothing_mm=smoothing_mm)


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
@pytest.mark.parametrize("settings", [{}, {"smoothing_mm": 0}, {"smoothing_mm": 0, "spatial": True}])
def test_the_padding_of_a_ct_counts_as_air(dtype, settings):
    image, _ = bands(10)
    air, padded = (image.voxels.astype(dtype) for _ in range(2))
    air[:, :9], padded[:, :9], padded[:, :6] = -1024, -1024, -3024
    expected, result = (lfs.cluster(image.like(each), method="fcm", **settings) for each in (air, padded))
    np.testing.assert_allclose(result.centers, expected.centers)
    np.testing.assert_array_equal(result.labels.voxels, expected.labels.voxels)


def test_a_signed_image_that_is_no_ct_is_not_clipped():
    image, _ = bands(10)
    result = lfs.cluster(image.like(image.voxels * 60), method="fcm", smoothing_mm=0)
    assert result.centers == pytest.approx([-2400, 1200, 4800], abs=100)


@pytest.mark.parametrize("outside", [np.nan, 0.2])
def test_a_mask_of_floats_is_read_like_a_liver_mask(outside):
    image, truth = bands(10)
    result = lfs.cluster(image, image.like(np.where(truth > 1, 0.9, outside)))
    np.testing.assert_array_equal(result.labels.voxels > 0, truth > 1)


def test_a_path_an_array_and_powers_of_zero_are_refused():
    image, truth = bands(10)
    with pytest.raises(lfs.InputError, match="image must be a Volume, not str"):
        lfs.cluster("ct.nii.gz")
    with pytest.raises(lfs.InputError, match="mask must be a Volume, not ndarray"):
        lfs.cluster(image, truth)
    with pytest.raises(lfs.InputError, match="both 0"):
        lfs.cluster(image, spatial=True, own_power=0, neighbour_power=0)
