"""The patient's axial planes, whichever way a scan is stored."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.grid import Grid
from ..core.volume import Volume

_MOST_TILT = np.sin(np.radians(1.0))  # lengths on such a slice are off by 0.02%


def has_axial_slices(grid: Grid) -> bool:
    """Tell whether the slices of a grid in canonical axis order are axial."""
    return bool(np.hypot(*(grid.steps[1:, 2] / grid.spacing[1:])) < _MOST_TILT)


def axial_grid(points_ras: np.ndarray, through_ras: np.ndarray, spacing_mm: ArrayLike) -> Grid:
    """Return an axial grid in canonical order that covers some points and has a voxel at another."""
    steps = np.array([[0, 0, 1], [0, -1, 0], [-1, 0, 0]]) * np.broadcast_to(spacing_mm, 3)[:, None]
    lattice = Grid.from_steps((1, 1, 1), steps, through_ras)
    index = lattice.to_index(points_ras)
    start, stop = np.floor(index.min(0)).astype(int), np.ceil(index.max(0)).astype(int) + 1
    return lattice.cropped(tuple(slice(*bounds) for bounds in zip(start, stop, strict=True)))


def framed(volume: Volume, widths: Sequence[int] = (1, 1, 1)) -> Volume:
    """Return a copy with a frame of zeros, so that interpolation fades out at its edge."""
    box = tuple(
        slice(-width, length + width) for width, length in zip(widths, volume.voxels.shape, strict=True)
    )
    return Volume(
        np.pad(volume.voxels, [(width, width) for width in widths]), volume.grid.cropped(box).ijk_to_ras
    )


def interpolate(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Return the linear interpolation at fractional indices (..., values.ndim). The border repeats."""
    last = np.array(values.shape) - 1
    position = np.clip(index, 0, last).astype(np.float32)
    below = position.astype(np.intp)
    share = position - below
    sides = [
        ((below[..., axis], 1 - share[..., axis]), (np.minimum(below[..., axis] + 1, end), share[..., axis]))
        for axis, end in enumerate(last)
    ]
    total = np.zeros(index.shape[:-1], np.float32)
    for corner in itertools.product(*sides):
        where, weights = zip(*corner, strict=True)
        total += values[where] * np.prod(weights, axis=0)
    return total


def slice_indices(grid: Grid, k: int, source: Grid) -> np.ndarray:
    """Return the fractional indices in `source` of the pixels of slice `k` of `grid`."""
    rows, columns = np.indices(grid.shape[1:])
    return source.to_index(grid.to_ras(np.stack([np.full_like(rows, k), rows, columns], axis=-1)))
