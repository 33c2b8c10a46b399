"""The distance from a lesion to the cut surface."""

import numpy as np
from scipy.spatial import KDTree

from ..grid import Grid
from ..volume import Volume

_PROBES = 200  # a first look at this many points bounds the search from all the others


def beside(mask: np.ndarray, *, corners: bool = False) -> np.ndarray:
    """Return the mask with the voxels that touch it by a face, or by an edge or a corner too."""
    grown = mask.copy()
    for axis in range(3):
        source, target = np.moveaxis(grown.copy() if corners else mask, axis, 0), np.moveaxis(grown, axis, 0)
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return grown


def rim(mask: np.ndarray) -> np.ndarray:
    """Return the outermost voxels of the mask, those on the border of the array among them."""
    return mask & beside(np.pad(~mask, 1, constant_values=True))[1:-1, 1:-1, 1:-1]


class CutSurface:
    """The voxels of the remnant that touch the resected part.

    Where the two parts face each other across a fissure nothing is cut, so there is no margin.
    """

    def __init__(self, remnant: Volume, resected: Volume) -> None:
        grid = _framed(resected.grid)
        surface = beside(resected.on(grid)) & remnant.on(grid)
        index = np.column_stack(np.unravel_index(np.flatnonzero(surface), grid.shape))
        self._points = KDTree(grid.to_ras(index), balanced_tree=False)

    def margin_mm(self, lesion: Volume) -> float | None:
        """Return the least distance between the faces of their voxels, or None if nothing is cut."""
        if not self._points.n:
            return None
        grid = _framed(lesion.grid)
        points = grid.to_ras(np.argwhere(rim(beside(lesion.on(grid), corners=True))))
        bound = self._points.query(points[:: 1 + len(points) // _PROBES])[0].min()
        return float(min(bound, self._points.query(points, distance_upper_bound=bound)[0].min()))


def _framed(grid: Grid) -> Grid:
    return grid.cropped(tuple(slice(-1, length + 1) for length in grid.shape))
