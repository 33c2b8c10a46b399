import itertools

import numpy as np
import pytest

from LiverFuzzySegLib import Grid, InputError, Volume

GRID = Grid.from_steps((3, 4, 5), [[0, 0, 2], [0, -1, 0], [-0.5, 0, 0]], (10, 20, 30))
VOLUME = Volume(np.arange(1, 61).reshape(GRID.shape), GRID.ijk_to_ras)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_every_axis_order_and_flip_has_the_same_canonical_form(order):
    for signs in itertools.product((1, -1), repeat=3):
        stored = VOLUME.oriented_like(
            Grid.from_steps((1, 1, 1), GRID.steps[list(order)] * np.c_[list(signs)], 0)
        )
        assert stored.voxels.shape == tuple(GRID.shape[axis] for axis in order)
        assert stored.voxels[stored.grid.voxel_at(GRID.to_ras((1, 2, 3)))] == VOLUME.voxels[1, 2, 3]
        assert stored.canonical().grid.matches(GRID)
        np.testing.assert_array_equal(stored.on(GRID), VOLUME.voxels)


def test_a_crop_returns_to_its_place_and_is_absent_elsewhere():
    box = slice(1, 3), slice(0, 2), slice(2, 4)
    crop = VOLUME.cropped(box)
    np.testing.assert_array_equal(crop.on(GRID)[box], VOLUME.voxels[box])
    assert VOLUME.like(crop.on(GRID)).trimmed().grid.matches(crop.grid)
    for start in (-9, 9):
        assert not crop.on(GRID.cropped((slice(start, start + 3),) * 3)).any()


def test_another_lattice_is_never_placed_without_resampling():
    with pytest.raises(ValueError, match="lattice"):
        VOLUME.on(GRID.with_spacing(0.9))


@pytest.mark.parametrize("point", [(0, 0, 0), (10, 20), "abc", (np.nan, 20, 30)])
def test_a_bad_point_is_refused(point):
    with pytest.raises(InputError, match="point"):
        GRID.checked_point(point)


@pytest.mark.parametrize(("voxels", "matrix"), [(np.ones(3), np.eye(4)), (np.ones((2, 2)), np.zeros((4, 4)))])
def test_bad_voxels_or_geometry_are_refused(voxels, matrix):
    with pytest.raises(InputError):
        Volume(voxels, matrix)
