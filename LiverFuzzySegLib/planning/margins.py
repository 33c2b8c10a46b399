"""The distance from a lesion to the cut surface."""

import numpy as np

from ..core.volume import Volume
from ..measurements import cache
from ..measurements.distances import Surface
from ..result.findings import Segment


def beside(mask: np.ndarray) -> np.ndarray:
    """Return the mask with the voxels that touch it by a face, an edge or a corner."""
    grown = mask.copy()
    for axis in range(3):
        source, target = np.moveaxis(grown.copy(), axis, 0), np.moveaxis(grown, axis, 0)
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return grown


def margin_mm(lesion: Segment, remnant: Segment, resected: Segment) -> float | None:
    """Return the gap between a resected lesion and the cut surface, or None if the parts do not touch.

    Where the two parts face each other across a fissure nothing is cut, so that gap is no margin.
    """
    key = "cut surface", remnant.place, resected.place
    return Surface.of(lesion.mask).distance_mm(
        cache.remembered(key, lambda: _cut_surface(remnant.mask, resected.mask))
    )


def _cut_surface(remnant: Volume, resected: Volume) -> Surface:
    grid = resected.grid.cropped(tuple(slice(-1, length + 1) for length in resected.voxels.shape))
    return Surface.of(Volume(beside(resected.on(grid)) & remnant.on(grid), grid.ijk_to_ras).trimmed())
