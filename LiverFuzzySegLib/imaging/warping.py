"""Carrying volumes through a deformation."""

import numpy as np

from ..core.grid import Grid
from ..core.threads import map_threads, slabs
from ..core.volume import Volume
from .deformation import Deformation
from .interpolation import sampled
from .resampling import resample

_FIELD_MM = 10.0  # the spline is as good as linear over this
_COARSER = 1.5  # a grid this much coarser takes averages, or it would keep all the noise


def pull(moving: Volume, deformation: Deformation, grid: Grid, *, outside: float = np.nan) -> np.ndarray:
    """Return a volume of the moving scan on a grid of the fixed one: float32, and `outside` beyond it."""
    nodes = _nodes(grid)
    return _warped(moving, nodes, deformation.to_moving(voxel_centres(nodes)), grid, outside)


def push(fixed: Volume, deformation: Deformation, grid: Grid, *, outside: float = np.nan) -> np.ndarray:
    """Return a volume of the fixed scan on a grid of the moving one: the reverse of `pull`."""
    nodes = _nodes(grid)
    return _warped(fixed, nodes, deformation.to_fixed(voxel_centres(nodes)), grid, outside)


def _nodes(grid: Grid) -> Grid:
    """Return a coarse grid that reaches past the given one, to interpolate the spline from."""
    coarse = grid.with_spacing(_FIELD_MM)
    return coarse.cropped(tuple(slice(-1, length + 1) for length in coarse.shape))


def voxel_centres(grid: Grid) -> np.ndarray:
    """Return the RAS position of every voxel, of shape (*grid.shape, 3)."""
    return grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1))


def _warped(source: Volume, nodes: Grid, places: np.ndarray, grid: Grid, outside: float) -> np.ndarray:
    source = source.oriented_like(grid)
    part = source.grid.cropped(source.grid.box_around(places, grid.spacing.max()))
    if not min(part.shape):
        return np.full(grid.shape, outside, np.float32)
    if (grid.spacing > _COARSER * part.spacing).any():
        part = part.with_spacing(np.maximum(part.spacing, grid.spacing))
    voxels = resample(source, part)
    fields = [Volume(each, nodes.ijk_to_ras) for each in np.moveaxis(part.to_index(places), -1, 0)]

    def slab(slices: slice) -> np.ndarray:
        piece = grid.cropped((slices, *(slice(0, length) for length in grid.shape[1:])))
        values, covered = sampled(voxels, np.array([resample(field, piece) for field in fields]))
        return np.where(covered, values, np.float32(outside))

    return np.concatenate(map_threads(slab, slabs(grid.shape)))
