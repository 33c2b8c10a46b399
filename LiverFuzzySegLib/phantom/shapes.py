"""Solids on an axis-aligned grid, in RAS millimetres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core.grid import Grid


@dataclass(frozen=True, eq=False)
class Tube:
    """A straight piece of vessel with round ends."""

    start: np.ndarray
    end: np.ndarray
    radius_mm: float

    def points(self) -> np.ndarray:
        """Return points about 2 mm apart along the axis."""
        return np.linspace(self.start, self.end, int(np.linalg.norm(self.end - self.start) / 2) + 2)


def coordinates(grid: Grid) -> tuple[np.ndarray, ...]:
    """Return the right, anterior and superior coordinates, shaped to broadcast over the grid."""
    k, j, i = np.ogrid[tuple(slice(0, length) for length in grid.shape)]
    matrix = grid.ijk_to_ras
    return tuple(
        (index * matrix[n, n] + matrix[n, 3]).astype(np.float32) for n, index in enumerate((i, j, k))
    )


def ellipsoid(grid: Grid, center: ArrayLike, radii: ArrayLike) -> np.ndarray:
    """Return a field that is 1 on the surface, less inside and more outside. A radius may be infinite."""
    offsets = zip(
        coordinates(grid), np.asarray(center, np.float32), np.asarray(radii, np.float32), strict=True
    )
    right, anterior, superior = (((axis - middle) / radius) ** 2 for axis, middle, radius in offsets)
    return np.sqrt(right + anterior + superior)


def paint_tubes(grid: Grid, tubes: list[Tube]) -> np.ndarray:
    """Return the voxels inside any of the tubes."""
    mask = np.zeros(grid.shape, bool)
    for tube in tubes:
        box = grid.box_around([tube.start, tube.end], tube.radius_mm)
        offset = np.stack(np.broadcast_arrays(*coordinates(grid.cropped(box))), axis=-1) - tube.start
        axis = tube.end - tube.start
        along = np.clip(offset @ axis / (axis @ axis), 0, 1)
        mask[box] |= np.linalg.norm(offset - along[..., None] * axis, axis=-1) <= tube.radius_mm
    return mask
