import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from library.shapes import AXIAL, CORONAL, SAGITTAL, block, ellipsoid, make_grid, turned
from scipy import ndimage

from LiverFuzzySegLib import Role, Segment, Volume
from LiverFuzzySegLib.measurements.axes import axes_of, measurable_from_mm
from LiverFuzzySegLib.measurements.pieces import label_pieces

GRIDS = {
    "isotropic": ((0.8, 0.8, 0.8), AXIAL),
    "thick slices": ((3, 0.7, 0.7), AXIAL),
    "oblong pixels": ((2, 0.6, 0.9), AXIAL),
    "turned in the plane": ((2, 0.7, 0.7), turned(AXIAL, 0, 0, 25)),
    "oblique": ((1.5, 0.8, 0.8), turned(AXIAL, 20, 10, 5)),
    "tilted thick slices": ((3, 0.7, 0.7), turned(AXIAL, 15, 0, 0)),
    "steeply oblique": ((1, 0.8, 0.8), turned(AXIAL, 40, 30, 20)),
    "sagittal": ((1.5, 0.7, 0.7), SAGITTAL),
    "coronal": ((1.5, 0.7, 0.7), CORONAL),
}


def axes(mask):
    return axes_of(Segment(Role.LESION, mask, 1))


@pytest.mark.parametrize("name", GRIDS)
def test_diameters_are_right_to_one_pixel_and_volumes_to_two_percent(name):
    spacing, directions = GRIDS[name]
    grid, rng = make_grid(spacing, directions), np.random.default_rng(1)
    for _ in range(4):
        long = rng.uniform(24, 36)
        diameters = (long, long * rng.uniform(0.55, 0.9), long * rng.uniform(1.2, 1.5))  # longest in S
        mask = ellipsoid(grid, rng.uniform(-5, 5, 3), diameters, rng.uniform(0, 180))
        found = axes(mask)
        assert (found.long_mm, found.short_mm) == pytest.approx(diameters[:2], abs=max(spacing[1:]))
        assert mask.volume_ml == pytest.approx(np.pi / 6000 * np.prod(diameters), rel=0.02)
        ends = np.array(found.points)
        assert np.ptp(ends[:, 2]) < 1e-6
        assert (ends[1] - ends[0]) @ (ends[3] - ends[2]) == pytest.approx(0, abs=1e-3)


def test_the_long_axis_of_a_box_is_its_diagonal():
    assert axes(block(make_grid((2, 1, 1)), (0, 0, 0), (40, 30, 6))).long_mm == pytest.approx(50, abs=1)


def test_a_diameter_does_not_span_the_liver_between_two_horns():
    grid = make_grid((2, 1, 1))
    horns = ellipsoid(grid, (-20, 0, 1), 14).on(grid) | ellipsoid(grid, (20, 0, 1), 20).on(grid)
    assert axes(Volume(horns, grid.ijk_to_ras)).long_mm == pytest.approx(20, abs=1)


def test_a_ring_is_measured_from_outside_to_outside():
    grid = make_grid((2, 1, 1))
    ring = ellipsoid(grid, (0, 0, 1), 30).on(grid) & ~ellipsoid(grid, (0, 0, 1), 22).on(grid)
    found = axes(Volume(ring, grid.ijk_to_ras))
    assert (found.long_mm, found.short_mm) == pytest.approx((30, 30), abs=1)


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 9), (9, 1, 1)])
def test_specks_and_lines_have_axes(name, shape):
    found = axes(Volume(np.ones(shape, bool), make_grid(*GRIDS[name]).ijk_to_ras))
    assert 0 < found.short_mm <= found.long_mm < 15


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 99),
    order=st.sampled_from(list(itertools.permutations(range(3)))),
    signs=st.tuples(*[st.sampled_from([1, -1])] * 3),
)
def test_calipers_do_not_depend_on_how_the_scan_is_stored(seed, order, signs):
    ragged = Volume(
        np.random.default_rng(seed).random((4, 9, 11)) < 0.45, make_grid((3, 0.7, 0.8)).ijk_to_ras
    )
    stored = ragged.oriented_like(make_grid(axes=AXIAL[list(order)] * np.array(signs)[:, None]))
    np.testing.assert_allclose(axes(stored).points, axes(ragged).points, atol=1e-4)
    assert axes(ragged).short_mm <= axes(ragged).long_mm


@pytest.mark.parametrize("density", [0.1, 0.4, 0.6])
def test_the_pieces_of_a_speckled_slice_are_scipys(density):
    inside = np.pad(np.random.default_rng(0).random((60, 70)) < density, 1)
    labels, extents = label_pieces(inside)
    expected = ndimage.label(inside, np.ones((3, 3)))[0]
    assert np.array_equal(labels + 1, expected)
    assert [*map(tuple, extents)] == [inside[box].shape for box in ndimage.find_objects(expected)]


@pytest.mark.parametrize(("slice_mm", "least_mm"), [(1, 10), (5, 10), (7.5, 15)])
def test_thick_slices_raise_the_least_measurable_size(slice_mm, least_mm):
    assert measurable_from_mm(Volume(np.zeros((3, 3, 3)), make_grid((slice_mm, 1, 1)).ijk_to_ras)) == least_mm
