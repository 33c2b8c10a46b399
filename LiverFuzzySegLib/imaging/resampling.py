"""Moving images and masks from one grid to another."""

import math
from collections.abc import Callable

import numpy as np

from ..core.grid import Grid
from ..core.volume import AIR_HU, Volume, hounsfield
from .separable import Taps, apply_taps, as_float32

_PARALLEL_VOXELS = 0.01  # axes that drift apart by less than this over a grid are parallel
# A mask is moved by this much, so that a voxel exactly on its edge is in on one side and out on the other.
_TIE_BREAK_VOXELS = np.array([0.0100, 0.0057, 0.0031])


def resample(
    volume: Volume,
    grid: Grid,
    *,
    outside: float = 0,
    convert: Callable[[np.ndarray], np.ndarray] = as_float32,
) -> np.ndarray:
    """Return float32 values on `grid`: interpolated linearly, and averaged where it is coarser.

    Between grids whose axes are parallel the border repeats. Between others nothing is averaged,
    and what lies beyond the volume is `outside`.
    """
    volume = volume.oriented_like(grid)
    first = volume.grid.to_index(grid.to_ras(np.zeros(3)))
    steps = grid.steps @ volume.grid.inverse_steps
    if abs((steps - np.diag(np.diag(steps))) * np.array(grid.shape)[:, None]).max() > _PARALLEL_VOXELS:
        return _resample_oblique(convert(volume.voxels), first, steps, grid.shape, outside)
    taps = [
        _window(*axis) for axis in zip(first, np.diag(steps), grid.shape, volume.voxels.shape, strict=True)
    ]
    return apply_taps(volume.voxels, taps, convert)


def resample_ct(ct: Volume, grid: Grid) -> np.ndarray:
    """Return clean HU on `grid`, whatever type and padding the scan is stored with."""
    return resample(ct, grid, outside=AIR_HU, convert=hounsfield)


def resample_mask(mask: Volume, grid: Grid) -> np.ndarray:
    """Return a boolean array of the voxels of `grid` that are at least half inside `mask`."""
    inside = mask.like(mask.voxels.astype(bool, copy=False))
    if inside.shares_voxels_with(grid):
        return inside.on(grid)
    inside = inside.trimmed()
    framed = inside.grid.cropped(tuple(slice(-1, length + 1) for length in inside.voxels.shape))
    placed, box = np.zeros(grid.shape, bool), grid.box_around(framed.corners())
    if placed[box].size:
        nudge = _TIE_BREAK_VOXELS @ inside.canonical().grid.steps
        nudged = Grid.from_steps(framed.shape, framed.steps, framed.to_ras(np.zeros(3)) + nudge)
        placed[box] = resample(Volume(inside.on(framed), nudged.ijk_to_ras), grid.cropped(box)) > 0.5
    return placed


def _window(first: float, step: float, outputs: int, inputs: int) -> Taps:
    """Weigh each input voxel by its overlap with a window one voxel wide, of whichever is coarser."""
    width = max(step, 1.0)
    start = (first - width / 2 + 0.5) + step * np.arange(outputs)[:, None]
    index = np.floor(start).astype(np.int64) + np.arange(math.ceil(width - 1e-6) + 1)
    overlap = np.maximum(np.minimum(index + 1, start + width) - np.maximum(index, start), 0)
    return Taps(np.minimum(np.maximum(index, 0), inputs - 1), as_float32(overlap / width))


def _resample_oblique(
    voxels: np.ndarray, first: np.ndarray, steps: np.ndarray, shape: tuple[int, ...], outside: float
) -> np.ndarray:
    import SimpleITK as sitk  # slow to import, and most scans never come here

    transform = sitk.AffineTransform(steps.T[::-1, ::-1].ravel().tolist(), first[::-1].tolist())
    size = [int(length) for length in shape[::-1]]
    image = sitk.GetImageFromArray(voxels)
    return sitk.GetArrayFromImage(sitk.Resample(image, size, transform, defaultPixelValue=float(outside)))
