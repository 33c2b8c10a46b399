"""Moving images and masks from one grid to another."""

from collections.abc import Iterable

import numpy as np

from ..core.grid import Box, Grid
from ..core.volume import AIR_HU, DENSEST_HU, Volume
from .separable import FAR, as_float32, stretch

_PARALLEL_VOXELS = 0.01  # axes that drift apart by less than this over a grid are parallel
_ACROSS = 1 - np.eye(3)
# A mask is moved by this much, so that a voxel exactly on its edge is in on one side and out on the other.
_TIE_BREAK_VOXELS = np.array([0.0100, 0.0057, 0.0031])


def resample(volume: Volume, grid: Grid, *, outside: float = 0) -> np.ndarray:
    """Return float32 values on `grid`: interpolated linearly, and averaged where it is coarser.

    Between grids whose axes are parallel the border repeats. Between others nothing is averaged,
    and what lies beyond the volume is `outside`.
    """
    return _resampled(volume, grid, outside, (-FAR, FAR))


def exceeds(volume: Volume, grid: Grid, level: float) -> np.ndarray:
    """Return where `resample` gives more than a level, without ever holding all its values."""
    return _resampled(volume, grid, 0, (-FAR, FAR), level)


def resample_ct(
    ct: Volume, grid: Grid, window_hu: tuple[float, float] = (AIR_HU, DENSEST_HU), outside_hu: float = AIR_HU
) -> np.ndarray:
    """Return clean HU within a window on `grid`, whatever type and padding the scan is stored with."""
    return _resampled(ct, grid, max(outside_hu, window_hu[0]), window_hu)


def resample_mask(mask: Volume, grid: Grid) -> np.ndarray:
    """Return a boolean array of the voxels of `grid` that are at least half inside `mask`."""
    return union_resampled(grid, [mask])


def union_resampled(grid: Grid, masks: Iterable[Volume]) -> np.ndarray:
    """Return the voxels of `grid` that are at least half inside one of some masks, on whatever grids."""
    union = np.zeros(grid.shape, bool)
    for mask in masks:
        inside = mask if mask.voxels.dtype == bool else mask.like(mask.voxels.astype(bool))
        box, voxels = (
            inside.overlap(grid) if inside.shares_voxels_with(grid) else _placed(inside.trimmed(), grid)
        )
        union[box] |= voxels
    return union


def _placed(mask: Volume, grid: Grid) -> tuple[Box, np.ndarray | bool]:
    framed = mask.grid.cropped(tuple(slice(-1, length + 1) for length in mask.voxels.shape))
    box = grid.box_around(framed.corners())
    if any(part.start == part.stop for part in box):
        return box, False
    nudge, voxels = _TIE_BREAK_VOXELS @ mask.canonical().grid.steps, np.zeros(framed.shape, bool)
    voxels[1:-1, 1:-1, 1:-1] = mask.voxels
    nudged = Grid.from_steps(framed.shape, framed.steps, framed.ijk_to_ras[:3, 3] + nudge)
    return box, exceeds(Volume(voxels, nudged.ijk_to_ras), grid.cropped(box), 0.5)


def _resampled(
    volume: Volume, grid: Grid, outside: float, limits: tuple[float, float], level: float | None = None
) -> np.ndarray:
    volume = volume.oriented_like(grid)
    first, steps = volume.grid.to_index(grid.ijk_to_ras[:3, 3]), grid.steps @ volume.grid.inverse_steps
    if abs(steps.T * _ACROSS * grid.shape).max() > _PARALLEL_VOXELS:
        voxels = np.nan_to_num(as_float32(volume.voxels), nan=limits[0], posinf=limits[0])
        values = _resample_oblique(voxels.clip(*limits, out=voxels), first, steps, grid.shape, outside)
        return values if level is None else values > level
    return stretch(volume.voxels, first, steps.diagonal(), grid.shape, limits, level)


def _resample_oblique(
    voxels: np.ndarray, first: np.ndarray, steps: np.ndarray, shape: tuple[int, ...], outside: float
) -> np.ndarray:
    import SimpleITK as sitk  # slow to import, and most scans never come here

    transform = sitk.AffineTransform(steps.T[::-1, ::-1].ravel().tolist(), first[::-1].tolist())
    size = [int(length) for length in shape[::-1]]
    image = sitk.GetImageFromArray(voxels)
    return sitk.GetArrayFromImage(sitk.Resample(image, size, transform, defaultPixelValue=float(outside)))
