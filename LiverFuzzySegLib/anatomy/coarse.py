"""The scan as the anatomy is read from it: on a coarse grid, within a soft-tissue window."""

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume
from ..imaging import filters
from ..imaging.resampling import resample_ct

GRID_MM = 2.5  # the fat planes between organs still show as dark lines
FACE_MM2, VOXEL_MM3 = GRID_MM**2, GRID_MM**3
WINDOW_HU = (-150, 250)  # what a reader sees; lung and bone would otherwise drag edges towards them
FAT_HU = -25  # anything darker is fat or gas
_VALLEY_MM = 6  # the widest dark line that parts two organs


def coarse_scan(ct: Volume, region: Grid, anchor: np.ndarray) -> Volume:
    """Return a region of a canonical CT, windowed, on a coarse grid that has a voxel at the RAS `anchor`.

    An anchor that belongs to the anatomy keeps the field of view from moving the grid.
    """
    lattice = Grid.from_steps((1, 1, 1), region.steps * (GRID_MM / region.spacing)[:, None], anchor)
    corners = lattice.to_index(region.corners())
    first, last = np.rint([corners.min(axis=0), corners.max(axis=0)])
    grid = Grid.from_steps(last - first + 1, lattice.steps, lattice.to_ras(first))
    return Volume(resample_ct(ct, grid, WINDOW_HU), grid.ijk_to_ras)


def halved(voxels: np.ndarray) -> np.ndarray:
    """Return the means of blocks of eight voxels, for fields that vary slowly."""
    means = np.pad(voxels.astype(np.float32, copy=False), [(0, n % 2) for n in voxels.shape], mode="edge")
    means = means[::2] + means[1::2]
    means = means[:, ::2] + means[:, 1::2]
    return (means[:, :, ::2] + means[:, :, 1::2]) / np.float32(8)


def valleys(hu: np.ndarray) -> np.ndarray:
    """Return how much darker each voxel of the coarse grid is than the two sides of a thin line."""
    return filters.closed(hu, GRID_MM, _VALLEY_MM) - hu
