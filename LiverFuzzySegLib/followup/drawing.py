"""Drawing one outline from several that have weights, so that its long axis is their weighted mean too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.resampling import resample
from ..lesions.patches import Patch, PatchSource
from ..measurements import planes
from ..measurements.axes import axes_of
from ..result.findings import Role, Segment

_BAND_MM = 6.0  # outlines that are further apart are averaged as if they were this far
_PULL_MM = 4.0  # for a whole contrast; it mainly settles the slices that only one sketch has
_EDGE = 0.3  # of the contrast: readers draw outside the middle of an edge
_CORE_HU = (10.0, 25.0)  # from a contrast whose edge is noise to one whose edge is plain
_SMOOTHING_MM = (0, 1.0, 1.0)  # against noise, within each slice
_NUDGES, _CLOSE_MM = 5, 0.2  # of the level, towards the long axis that is wanted
_INWARD_MM, _OUTWARD_MM = 0.5, 1.0  # at most: an axis that is too long is mostly a spur


@dataclass(frozen=True, eq=False)
class Sketch:
    """An outline on any grid, a margin to widen it by, the long axis that it stands for, and a weight."""

    mask: Volume
    margin_mm: float
    long_mm: float
    weight: float


def drawn(sketches: Sequence[Sketch], source: PatchSource, freedom: float) -> Volume:
    """Return the level set of the mean signed distance, on the scan's lattice. It may be empty.

    Interpolating between thick slices shortens an outline, so the level is set by the long axis.
    With a `freedom` over 0 it keeps to the liver, and up to 1 it leans towards the edge in the scan.
    """
    scan, sketches = source.ct.grid, [each for each in sketches if each.weight]
    shares = np.array([each.weight for each in sketches]) / sum(each.weight for each in sketches)
    reach = _OUTWARD_MM + max(0, *(each.margin_mm for each in sketches))
    grid = scan.cropped(scan.box_around([each.mask.grid.corners() for each in sketches], reach))
    if not min(grid.shape):
        return Volume(np.zeros((1, 1, 1), bool), scan.ijk_to_ras)
    fields = [_distance(each.mask, grid) - each.margin_mm for each in sketches]
    field = np.tensordot(shares.astype(np.float32), fields, 1)
    if freedom:
        patch = source.around(grid.corners(), 0)
        field = np.where(patch.inside, field + freedom * _pull(patch, field <= 0), np.inf)
    wanted_mm, level, tried = shares @ [each.long_mm for each in sketches], max(field.min(), 0), []
    low, high = max(field.min(), -_INWARD_MM), max(field.min(), _OUTWARD_MM)
    for _ in range(_NUDGES):
        mask = Volume((field <= level) & np.isfinite(field), grid.ijk_to_ras).trimmed()
        if not mask.voxels.any():
            return mask
        missing_mm = wanted_mm - long_axis_mm(mask)
        tried.append((abs(missing_mm), mask))
        if abs(missing_mm) < _CLOSE_MM:
            break
        low, high = (level, high) if missing_mm > 0 else (low, level)
        level += missing_mm / 2
        level = level if low < level < high else (low + high) / 2
    return min(tried, key=lambda each: each[0])[1]


def long_axis_mm(mask: Volume) -> float:
    """Return the long axis of an outline, from the cache that the report uses too."""
    return axes_of(Segment(Role.LESION, mask)).long_mm


def _pull(patch: Patch, region: np.ndarray) -> np.ndarray:
    """Return millimetres: negative in an evenly dark or bright lesion, and positive beside it."""
    if not (region := region & patch.tissue).any():
        return np.zeros(region.shape)
    excess = filters.masked_gaussian(patch.excess_hu[0], patch.tissue, patch.spacing, _SMOOTHING_MM)
    excess *= np.sign(np.median(excess[region]))
    median, core = np.quantile(excess[region], (0.5, 0.75))
    if core <= _CORE_HU[0] or median < core / 2:
        return np.zeros(region.shape)
    return np.interp(core, _CORE_HU, (0, _PULL_MM)) * np.clip(_EDGE - excess / core, -0.5, 0.5) * patch.tissue


def _distance(mask: Volume, grid: Grid) -> np.ndarray:
    """Return the distance outside a mask, on a grid."""
    framed = planes.framed(mask, np.ceil(_BAND_MM / mask.spacing).astype(int).tolist())
    inner, outer = (
        morphology.distance_to(each, mask.spacing, _BAND_MM) - mask.spacing.min() / 2
        for each in (~framed.voxels, framed.voxels)
    )
    return resample(framed.like(np.where(framed.voxels, -inner, outer)), grid, outside=_BAND_MM)
