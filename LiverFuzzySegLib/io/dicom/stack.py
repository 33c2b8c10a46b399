"""From the true positions of parallel slices to an evenly spaced grid. Slicer's process uses this too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.grid import Grid
from ...core.source import Notice, Source
from ...errors import InputError

SAME_PLANE_MM = 0.02
ROUNDING_MM = 0.25  # positions that stray less than this from an even stack were only rounded
_SIDEWAYS_MM = 1.0
_GAP_RATIO = 1.75  # one lost slice doubles a step
_CERTAIN_GAP_RATIO = 2.5
_WHOLE_MULTIPLE = 0.1
_MOST_GAP_SHARE = 0.2  # long steps that are commoner than this are the scan's own pattern
_NEIGHBOURS = 3
_LONGEST_STEP_MM = 15.0  # no CT is reconstructed more coarsely
_MOST_REFINEMENT = 5  # one odd, short step must not multiply the size of the scan


@dataclass(frozen=True, eq=False)
class Slice:
    """Where an image lies.

    Attributes
    ----------
    position, steps
        The first pixel in RAS, and the steps to the next row and the next column.
    """

    number: int
    shape: tuple[int, int]
    position: np.ndarray
    steps: np.ndarray
    thickness_mm: float


@dataclass(frozen=True, eq=False)
class Stack:
    """An even grid through some slices.

    Attributes
    ----------
    places
        For each slice of the grid, its fractional index among the given slices.
    is_even
        Whether the grid's slices are the given ones.
    """

    grid: Grid
    places: np.ndarray
    is_even: bool

    def resampled(self, slices: np.ndarray) -> np.ndarray:
        """Return the slices on the grid, interpolated linearly and in their own type."""
        if self.is_even:
            return slices
        voxels = np.empty(self.grid.shape, slices.dtype)
        for index in range(len(voxels)):
            voxels[index] = self.slice_among(slices, index)
        return voxels

    def slice_among(self, slices: np.ndarray, index: int) -> np.ndarray:
        """Return one slice of the grid, rounded if the given ones hold whole numbers."""
        below = min(int(self.places[index]), len(slices) - 2)
        share = np.float32(self.places[index] - below)
        blend = (1 - share) * slices[below] + share * slices[below + 1]
        return blend if slices.dtype.kind == "f" else np.rint(blend)

    def described(self, source: Source, frames: Sequence[Slice]) -> Source:
        """Return a source with the image numbers of the grid's slices, and what resampling has done."""
        numbers = tuple(frames[round(place)].number for place in self.places)
        source = replace(source, image_numbers=numbers if any(numbers) else ())
        if self.is_even:
            return source
        steps = np.diff(heights(frames))
        text = (
            f"The slices are {steps.min():.3g} to {steps.max():.3g} mm apart. They were resampled from their "
            f"true positions to an even {self.grid.spacing[0]:.3g} mm, the grid of the results."
        )
        return replace(
            source, widest_step_mm=float(steps.max()), notices=(Notice("scan-uneven-slices", text),)
        )


def normal(frame: Slice) -> np.ndarray:
    """Return the unit vector across a slice that makes i, j, k right-handed."""
    across = np.cross(frame.steps[1], frame.steps[0])
    return across / np.linalg.norm(across)


def heights(frames: Sequence[Slice]) -> np.ndarray:
    """Return the position of each of some parallel frames along their normal, in millimetres."""
    return np.array([frame.position for frame in frames]) @ normal(frames[0])


def stack_of(frames: Sequence[Slice]) -> Stack:
    """Fit a grid to sorted frames, unless a position repeats or slices are missing."""
    _check_complete(frames)
    return stack_at(np.array([frame.position for frame in frames]), frames[0])


def stack_at(positions: np.ndarray, like: Slice) -> Stack:
    """Fit a grid to slices at sorted positions. Its third axis follows them, so a tilt becomes a shear."""
    levels, count = positions @ normal(like), len(positions)
    if count == 1:
        steps = [normal(like) * like.thickness_mm, *like.steps]
        return Stack(Grid.from_steps((1, *like.shape), steps, positions[0]), np.zeros(1), True)
    span, shares = positions[-1] - positions[0], (levels - levels[0]) / (levels[-1] - levels[0])
    if abs(positions[0] + shares[:, None] * span - positions).max() > _SIDEWAYS_MM:
        raise InputError(
            "The slices of this series are shifted sideways against each other. Export it again."
        )
    is_even = bool(abs(np.linspace(levels[0], levels[-1], count) - levels).max() <= ROUNDING_MM)
    places = np.arange(count, dtype=float)
    if not is_even:
        finest = max(np.diff(shares).min(), np.median(np.diff(shares)) / _MOST_REFINEMENT)
        places = np.interp(np.linspace(0, 1, round(1 / finest) + 1), shares, places)
    grid = Grid.from_steps((len(places), *like.shape), [span / (len(places) - 1), *like.steps], positions[0])
    return Stack(grid, places, is_even)


def gaps(levels: np.ndarray, skipped: np.ndarray) -> dict[int, float]:
    """Return the steps in which slices are lost, each with the usual step around it.

    A gap is a long step between shorter ones, whereas a change of spacing goes on. `skipped` tells
    for each step whether the image numbers jump there.
    """
    steps = np.diff(levels)
    long_steps = {}
    for index, step in enumerate(steps):
        sides = steps[max(0, index - _NEIGHBOURS) : index], steps[index + 1 : index + 1 + _NEIGHBOURS]
        usual = max((np.sort(side)[(len(side) - 1) // 2] for side in sides if len(side)), default=step)
        if step > _LONGEST_STEP_MM:
            usual = steps.min()
        if step >= _GAP_RATIO * usual:
            long_steps[index] = float(usual)
    is_rare = len(long_steps) <= max(1, _MOST_GAP_SHARE * len(steps))
    return {
        index: usual
        for index, usual in long_steps.items()
        if skipped[index]
        or (ratio := steps[index] / usual) >= _CERTAIN_GAP_RATIO
        or (is_rare and abs(ratio - round(ratio)) <= _WHOLE_MULTIPLE)
    }


def _counted_gaps(levels: np.ndarray, jumps: np.ndarray) -> dict[int, float]:
    """Return the steps that are long by just as much as their image numbers jump, however many they are.

    One end of a series may have been thinned evenly: that is a change of spacing, and no loss.
    """
    if not jumps.size or not jumps.min() or np.count_nonzero(np.diff(jumps)) == 1:
        return {}
    images = jumps / jumps.min()
    each = np.diff(levels) / images
    return {
        int(index): float(each[index])
        for index in np.flatnonzero(images >= _GAP_RATIO)
        if np.isclose(each[images == 1], each[index], rtol=_WHOLE_MULTIPLE).any()
    }


def _check_complete(frames: Sequence[Slice]) -> None:
    levels = heights(frames)
    if (repeats := np.flatnonzero(np.diff(levels) < SAME_PLANE_MM)).size:
        first, second = frames[repeats[0]], frames[repeats[0] + 1]
        raise InputError(
            f"Slice positions repeat in this series, first in images {first.number} and {second.number}, "
            "and nothing tells the phases apart. Export one phase on its own."
        )
    jumps = abs(np.diff([frame.number for frame in frames]))
    if found := gaps(levels, jumps > jumps.min(initial=np.iinfo(int).max)) | _counted_gaps(levels, jumps):
        index, usual = min(found.items())
        more = f" There are {len(found)} such gaps." if len(found) > 1 else ""
        low, high = levels[index : index + 2]
        raise InputError(
            f"Slices are missing: there is a gap of {high - low:.3g} mm between images "
            f"{frames[index].number} and {frames[index + 1].number} (at {low:.1f} and {high:.1f} mm), "
            f"where the step is {usual:.3g} mm.{more} Export the whole series again."
        )
