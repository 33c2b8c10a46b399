"""Linear and rank filters. Arrays are [k, j, i], results are float32, and borders repeat."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..core.threads import voxelwise
from .separable import as_float32, slide

_REACH_SIGMAS = 3.0
_EACH_AXIS = np.ones(3)


def gaussian(voxels: np.ndarray, spacing: ArrayLike, sigma_mm: ArrayLike) -> np.ndarray:
    """Smooth with one sigma, or one for each axis."""
    return slide(voxels, _bells(spacing, sigma_mm))


def masked_gaussian(
    voxels: np.ndarray, mask: np.ndarray, spacing: ArrayLike, sigma_mm: ArrayLike
) -> np.ndarray:
    """Smooth an image, or a stack, with `mask` as weight, so that nothing outside leaks in.

    Far from the mask it gives 0.
    """
    windows = _bells(spacing, sigma_mm)
    weight = slide(mask, windows, finish=lambda each, out: np.maximum(each, 1e-12, out=out))
    totals = [
        slide(voxelwise(np.multiply, np.float32, each, mask), windows)
        for each in voxels.reshape(-1, *mask.shape)
    ]
    for total in totals:
        total /= weight
    return totals[0] if voxels.ndim == mask.ndim else np.array(totals)


def derivative(voxels: np.ndarray, spacing: ArrayLike, axis: int) -> np.ndarray:
    """Return the central difference along an axis, for each millimetre."""
    window = as_float32(np.array([-0.5, 0, 0.5]) / np.asarray(spacing)[axis])
    return slide(voxels, [window if each == axis else _bell(0) for each in range(3)])


def gradient_magnitude(voxels: np.ndarray, spacing: ArrayLike) -> np.ndarray:
    """Return the length of the gradient, for each millimetre."""
    slopes = (derivative(voxels, spacing, axis) for axis in range(3))
    return voxelwise(lambda k, j, i: np.sqrt(k * k + j * j + i * i), np.float32, *slopes)


def box_sum(voxels: np.ndarray, spacing: ArrayLike, width_mm: ArrayLike) -> np.ndarray:
    """Sum over the voxels whose centres lie in a box around each voxel."""
    return slide(voxels, _box(spacing, width_mm, 1))


def minimum(voxels: np.ndarray, spacing: ArrayLike, width_mm: ArrayLike) -> np.ndarray:
    """Take the least value in a box around each voxel."""
    return slide(voxels, _box(spacing, width_mm, 0), 1)


def maximum(voxels: np.ndarray, spacing: ArrayLike, width_mm: ArrayLike) -> np.ndarray:
    """Take the greatest value in a box around each voxel."""
    return slide(voxels, _box(spacing, width_mm, 0), -1)


def box_reach(spacing: ArrayLike, width_mm: ArrayLike) -> np.ndarray:
    """Return how many voxels a box reaches to either side, along each axis."""
    return (np.divide(width_mm, spacing) * _EACH_AXIS / 2 + 1e-6).astype(int)


def opened(voxels: np.ndarray, spacing: ArrayLike, width_mm: ArrayLike) -> np.ndarray:
    """Take out the peaks and ridges that a box does not fit into."""
    return maximum(minimum(voxels, spacing, width_mm), spacing, width_mm)


def closed(voxels: np.ndarray, spacing: ArrayLike, width_mm: ArrayLike) -> np.ndarray:
    """Fill the pits and valleys that a box does not fit into."""
    return minimum(maximum(voxels, spacing, width_mm), spacing, width_mm)


def _bells(spacing: ArrayLike, sigma_mm: ArrayLike) -> list[np.ndarray]:
    return [_bell(sigma) for sigma in (np.divide(sigma_mm, spacing) * _EACH_AXIS).tolist()]


def _box(spacing: ArrayLike, width_mm: ArrayLike, weight: float) -> list[np.ndarray]:
    return [np.full(2 * reach + 1, weight, np.float32) for reach in box_reach(spacing, width_mm).tolist()]


@lru_cache(256)
def _bell(sigma: float) -> np.ndarray:
    reach = int(_REACH_SIGMAS * sigma + 0.499)
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 1e-6)) ** 2)
    return as_float32(window / window.sum())
