"""Distances, and the shape operations that follow from them. Balls are measured in millimetres.

What lies beyond the array is unknown: it neither erodes nor grows a mask.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..core.volume import Volume, bounding_box, centroid
from .runs import Runs
from .separable import FAR, as_float32, slide

_WORTH_CROPPING = 500_000  # voxels
_SLACK = 1 + 1e-5  # a voxel at exactly the radius is inside the ball, however its spacing was rounded


def distance_to(mask: np.ndarray, spacing: ArrayLike, limit_mm: float) -> np.ndarray:
    """Return the exact distance to the nearest voxel of `mask`, capped at `limit_mm`.

    The time grows with the limit, so ask for no more than is needed.
    """
    most = np.float32(limit_mm**2)

    def root(squared: np.ndarray, out: np.ndarray) -> None:
        np.sqrt(np.minimum(squared, most, out=out), out=out)

    return slide(np.logical_not(mask), _parabolas(mask.shape, spacing, limit_mm), FAR, root)


def dilate(mask: np.ndarray, spacing: ArrayLike, radius_mm: float) -> np.ndarray:
    """Grow by a ball."""
    return ~erode(np.logical_not(mask), spacing, radius_mm)


def erode(mask: np.ndarray, spacing: ArrayLike, radius_mm: float) -> np.ndarray:
    """Shrink by a ball."""
    if mask.all():
        return np.ones(mask.shape, bool)
    if mask.size < _WORTH_CROPPING or (box := bounding_box(~mask)) is None:
        return _eroded(mask, spacing, radius_mm)
    shrunk, reach = np.ones(mask.shape, bool), (np.divide(radius_mm, spacing) + np.ones(3)).astype(int)
    box = tuple(slice(max(part.start - r, 0), part.stop + r) for part, r in zip(box, reach, strict=True))
    shrunk[box] = _eroded(mask[box], spacing, radius_mm)
    return shrunk


def opening(mask: np.ndarray, spacing: ArrayLike, radius_mm: float) -> np.ndarray:
    """Remove what a ball does not fit into."""
    return dilate(erode(mask, spacing, radius_mm), spacing, radius_mm)


def closing(mask: np.ndarray, spacing: ArrayLike, radius_mm: float) -> np.ndarray:
    """Fill the gaps that a ball does not fit into."""
    return erode(dilate(mask, spacing, radius_mm), spacing, radius_mm)


def components(mask: np.ndarray, *, corners: bool = False) -> tuple[np.ndarray, int]:
    """Label the pieces that are joined by faces, or by edges and corners too, and count them."""
    runs = Runs.of(mask, corners=corners)
    return runs.paint(np.arange(1, runs.count + 1, dtype=np.int32)), runs.count


def pieces_of(mask: Volume) -> list[Volume]:
    """Return the pieces that are joined by faces, edges or corners, each cropped, the largest first."""
    labels, _ = components(mask.voxels, corners=True)
    pieces = (
        mask.cropped(box).like(labels[box] == n) for n, box in enumerate(ndimage.find_objects(labels), 1)
    )
    return sorted(pieces, key=lambda piece: -np.count_nonzero(piece.voxels))


def connected_to(mask: np.ndarray, seeds: np.ndarray, *, corners: bool = False) -> np.ndarray:
    """Keep the pieces of `mask` that hold a seed."""
    runs = Runs.of(mask, corners=corners)
    return runs.paint(runs.meeting(mask & seeds))


def largest_component(mask: np.ndarray) -> np.ndarray:
    """Keep the largest piece."""
    runs = Runs.of(mask)
    return runs.paint(np.arange(runs.count) == runs.sizes.argmax()) if runs.count > 1 else mask


def peak_center(values: np.ndarray, share: float) -> np.ndarray:
    """Return the mean index of the highest peak above a share of its height. Its top is less steady."""
    above = values - share * values.max()
    return centroid(above * connected_to(above > 0, values == values.max()))


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """Fill what cannot be reached from the border of the array."""
    runs = Runs.of(np.pad(~mask, 1, constant_values=True))
    return ~runs.paint(np.arange(runs.count) == 0)[1:-1, 1:-1, 1:-1]


def _eroded(mask: np.ndarray, spacing: ArrayLike, radius_mm: float) -> np.ndarray:
    most, windows = np.float32(radius_mm**2 * _SLACK), _parabolas(mask.shape, spacing, radius_mm)
    return slide(mask, windows, FAR, lambda squared, out: np.greater(squared, most, out), bool)


def _parabolas(shape: tuple[int, ...], spacing: ArrayLike, limit_mm: float) -> list[np.ndarray]:
    """Return the squared distances along each axis. The least of their sums is that in space."""
    axes = zip(shape, np.full(3, spacing, float).tolist(), strict=True)
    return [_parabola(min(int(limit_mm * _SLACK / step), length - 1), step) for length, step in axes]


@lru_cache(256)
def _parabola(reach: int, step: float) -> np.ndarray:
    return as_float32((np.arange(-reach, reach + 1) * step) ** 2)
