"""The frame around the organs: the body wall and the spine."""

import numpy as np
from scipy import ndimage

from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.grading import ramp
from .coarse import GRID_MM

_BONE_HU = (120, 200)  # the thin cortex of a frail vertebra reaches the first
_BONE_SLOPE = (6, 15)  # HU/mm: bone is rugged, and an enhanced organ is not
_MUSCLE_HU, _MUSCLE_SIGMAS_MM = -10, (6, 3, 3)  # blurred so, the skin falls below it
_DIRECTIONS = 24
_VERTEBRA_MM = 10.0
_PRESENT_PERCENTILE = 25  # the spine is in every slice; ribs and kidneys come and go
_LEAST_BONE_SHARE, _PEAK = 0.03, 0.7
_SPINE_REACH_MM = 40  # of slices above and below the liver


def bone(hu: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Return from 0 to 1 how much each voxel looks like the cortex of a bone."""
    return ramp(hu, *_BONE_HU) * ramp(slope, *_BONE_SLOPE)


def depth_under_wall_mm(hu: np.ndarray, spacing_mm: float) -> np.ndarray:
    """Return how far each voxel lies within the convex outline of the trunk's muscles in its slice.

    Fat under the skin does not count, nor do arms and the table.
    """
    trunk = morphology.largest_component(filters.gaussian(hu, spacing_mm, _MUSCLE_SIGMAS_MM) > _MUSCLE_HU)
    rows, columns = np.indices(hu.shape[1:], np.float32) * np.float32(spacing_mm)
    depth = np.full(hu.shape, np.inf, np.float32)
    for angle in np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS:
        along = rows * np.float32(np.sin(angle)) + columns * np.float32(np.cos(angle))
        outermost = np.where(trunk, along, along.min()).max(axis=(1, 2))
        np.minimum(depth, ndimage.gaussian_filter1d(outermost, 1.5)[:, None, None] - along, out=depth)
    return depth


def find_spine(scan: Volume, liver: np.ndarray) -> np.ndarray | None:
    """Return a RAS point in the column of bone beside the liver, or None if the coarse scan shows none."""
    slices, reach = np.flatnonzero(liver.any(axis=(1, 2))), int(_SPINE_REACH_MM / GRID_MM)
    part = slice(max(slices[0] - reach, 0), slices[-1] + reach, 3)
    hu = filters.gaussian(scan.voxels[part], GRID_MM, (0, 1.5, 1.5))
    cortex = np.sqrt(bone(hu, filters.gradient_magnitude(hu, (np.inf, GRID_MM, GRID_MM)))) * ~liver[part]
    shares = filters.gaussian(cortex, GRID_MM, (0, _VERTEBRA_MM, _VERTEBRA_MM))
    present = np.percentile(shares, _PRESENT_PERCENTILE, axis=0)
    if present.max() < _LEAST_BONE_SHARE:
        return None
    return scan.grid.to_ras([slices.mean(), *morphology.peak_center(present[None], _PEAK)[1:]])
