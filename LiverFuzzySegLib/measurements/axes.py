"""The long axis of RECIST 1.1 and its perpendicular, in the patient's axial plane.

Eisenhauer et al. 2009 ask for the longest diameter in a slice, not in 3D. Here it is the longest
line between two points of the outline of one connected piece, on any axial slice. The outline runs
between the pixels inside and outside, slightly rounded: the corners of pixels would add most of a
pixel to every diameter.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..core.volume import Volume
from ..result.findings import Point, Segment
from . import cache, planes
from .pieces import label_pieces

MEASURABLE_MM = 10.0
MOST_TARGETS = 2  # RECIST 1.1, for one organ
_ROUNDING = 1 / 6  # a neighbour's weight: less leaves balls too large, more cuts the corners off boxes
_CLEARANCE = 0.1  # keeps a lone pixel a little width
_DIRECTIONS = np.radians(np.arange(0, 180, 3))  # the widest of these is within 0.04% of the diameter
_CHORD_STEP_PIXELS = 0.25


@dataclass(frozen=True)
class Axes:
    """The ends of the long axis and then of the short axis, in RAS millimetres."""

    points: tuple[Point, ...]

    @property
    def long_mm(self) -> float:
        """The length of the long axis, to the tenth that is reported."""
        return round(math.dist(*self.points[:2]), 1)

    @property
    def short_mm(self) -> float:
        """The length of the short axis, to the tenth that is reported."""
        return round(math.dist(*self.points[2:]), 1)


def slice_mm(ct: Volume) -> float:
    """Return the spacing of the slices as they were acquired; of uneven ones, the widest."""
    return max(float(ct.spacing.max()), ct.source.widest_step_mm)


def measurable_from_mm(ct: Volume) -> float:
    """Return the least long axis of a measurable lesion: 10 mm, or two slices where those are thicker."""
    return round(max(MEASURABLE_MM, 2 * slice_mm(ct)), 1)


def axes_of(lesion: Segment) -> Axes:
    """Return the calipers that the user set, or else those of the outline, which must not be empty."""
    if not lesion.calipers:
        return cache.remembered(("axes", lesion.place), lambda: find_axes(lesion.mask))
    moved = Axes(lesion.calipers)
    return moved if moved.long_mm >= moved.short_mm else Axes(moved.points[2:] + moved.points[:2])


def find_axes(mask: Volume) -> Axes:
    """Return the axes of a mask in canonical axis order."""
    stack = _axial_slices(mask)
    field = _rounded(stack, stack.spacing[1:].max())
    steps = field.grid.steps[1:]
    # Millimetres along two perpendicular directions of the slice, for a step along j and along i.
    flat = np.linalg.cholesky(steps @ steps.T)
    k, piece, ends = _longest_piece(field.voxels, flat)
    index = np.vstack([ends, _widest_chord(piece, ends, flat)])
    points = field.grid.to_ras(np.column_stack([np.full(4, k), index]))
    return Axes(tuple((r, a, s) for r, a, s in points.tolist()))


def _axial_slices(mask: Volume) -> Volume:
    """Return the mask on axial slices: its own, or else interpolated ones with values from 0 to 1."""
    if planes.has_axial_slices(mask.grid):
        return mask
    # Graded values let the outline move from one thick slice to the next, instead of jumping.
    framed = planes.framed(_rounded(mask, mask.spacing.max()))
    inside = np.argwhere(mask.voxels)
    anchor = mask.grid.to_ras(inside[np.square(inside - inside.mean(0)).sum(1).argmin()])
    pixel = float(mask.spacing.min())
    # A large lesion changes little from one plane to the next.
    gap = max(pixel, float(np.ptp(mask.grid.corners()[:, 2])) / 80)
    grid = planes.axial_grid(framed.grid.corners(), anchor, (gap, pixel, pixel))
    indices = (planes.slice_indices(grid, k, framed.grid) for k in range(grid.shape[0]))
    return Volume(np.array([planes.interpolate(framed.voxels, index) for index in indices]), grid.ijk_to_ras)


def _rounded(slices: Volume, step_mm: float) -> Volume:
    """Return values that cross one half at the outline, with steps of `step_mm` in it rounded off.

    No pixel changes sides, and the border is outside.
    """
    variances = _ROUNDING * np.square(step_mm / slices.spacing[1:])
    passes = np.ceil(variances / 0.25 - 1e-3).astype(int)
    framed = planes.framed(slices, (0, *(2 + 3 * np.sqrt(variances)).astype(int)))
    values = framed.voxels.astype(np.float32)
    for axis, count, weight in zip((1, 2), passes, (variances / passes).tolist(), strict=True):
        for _ in range(count):
            values += weight * (np.roll(values, 1, axis) + np.roll(values, -1, axis) - 2 * values)
    inside, outside = np.maximum(values, 0.5 + _CLEARANCE), np.minimum(values, 0.5 - _CLEARANCE)
    return framed.like(np.where(framed.voxels > 0.5, inside, outside))


def _longest_piece(field: np.ndarray, flat: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """Return the slice, the field of the piece in it, and the [j, i] ends of the longest diameter."""
    outline = _outline(field)
    outline = outline[np.argsort(outline[:, 0], kind="stable")]
    slices, starts = np.unique(outline[:, 0].astype(int), return_index=True)
    bounds = np.array([_diameter(points[:, 1:], flat)[0] for points in np.split(outline, starts[1:])])
    longest, found = 0.0, []
    # Of slices that are equally long, the one nearest the middle of the lesion is shown.
    for each in np.lexsort((abs(slices - slices.mean()), -bounds)):
        if bounds[each] <= longest:
            break
        plane = field[slices[each]]
        labels, extents = label_pieces(plane > 0.5)
        diagonals = np.linalg.norm((extents + 1) @ abs(flat), axis=1)
        for label in np.argsort(-diagonals.round(3), kind="stable"):
            if diagonals[label] <= longest:
                break
            piece = np.where((labels < 0) | (labels == label), plane, 0)
            length, ends = _diameter(_outline(piece[None])[:, 1:], flat)
            if length > longest:
                longest = length
                found.append((int(slices[each]), piece, ends))
    return found[-1]


def _outline(field: np.ndarray) -> np.ndarray:
    """Return the fractional [k, j, i] indices at which the slices cross one half."""
    inside, crossings = field > 0.5, []
    for axis, step in ((1, (0, 1, 0)), (2, (0, 0, 1))):
        before = np.argwhere(np.diff(inside, axis=axis))
        first, second = field[tuple(before.T)], field[tuple((before + step).T)]
        crossings.append(before + ((first - 0.5) / (first - second))[:, None] * step)
    return np.vstack(crossings)


def _diameter(index: np.ndarray, flat: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the greatest distance between [j, i] points, and the two points."""
    along = index @ (flat @ np.array([np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)]))
    pairs = index[np.array([along.argmin(0), along.argmax(0)])]
    # Rounded, so that the last bits of a file's geometry never decide between equal lines.
    lengths = np.linalg.norm((pairs[1] - pairs[0]) @ flat, axis=1).round(3)
    return float(lengths.max()), pairs[:, lengths.argmax()]


def _widest_chord(piece: np.ndarray, ends: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Return the [j, i] ends of the longest line across a piece at right angles to its long axis."""
    first, last = ends @ flat
    length, pixel = float(np.linalg.norm(last - first)), np.linalg.norm(flat, axis=1).min()
    along = (last - first) / length
    stations = np.linspace(0, length, 2 * math.ceil(min(length / pixel, 50)) + 1)
    stations = stations[np.argsort(abs(stations - length / 2).round(3), kind="stable")]
    across = np.array([-along[1], along[0]])
    reach = (_outline(piece[None])[:, 1:] @ flat - first) @ across
    offsets = np.arange(reach.min() - pixel, reach.max() + pixel, _CHORD_STEP_PIXELS * pixel)
    index = (first + stations[:, None, None] * along + offsets[:, None] * across) @ np.linalg.inv(flat)
    crossings = _outline(planes.interpolate(piece, index)[:, None])
    if not len(crossings):
        return np.array([ends.mean(0)] * 2)
    least, most = np.full(len(stations), np.inf), np.full(len(stations), -np.inf)
    np.minimum.at(least, crossings[:, 0].astype(int), crossings[:, 2])
    np.maximum.at(most, crossings[:, 0].astype(int), crossings[:, 2])
    best = (most - least).round(2).argmax()
    return index[best, 0] + np.array([[least[best]], [most[best]]]) * (index[0, 1] - index[0, 0])
