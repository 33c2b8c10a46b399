"""Sorting frames into series that can each be one volume, and choosing among them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...anatomy.scan import LEAST_SLICES
from ...errors import InputError
from ...phases.names import MOST_SCANS
from .headers import PREAMBLE_BYTES, Frame, Listing, damaged
from .pixels import are_alike
from .stack import SAME_PLANE_MM, heights

_Item = TypeVar("_Item")

_SUPERIOR = 2  # of the RAS axes
_TRACKING_MM = 10.0  # the usual slab in which a scanner watches the contrast arrive
_SAME_STEP = 0.01  # the share of a pixel by which the axes of one stack's slices may differ
_MOST_OVERLAP = 0.5  # of the shorter acquisition; those that continue each other share less


@dataclass(frozen=True, eq=False)
class Series:
    """The frames of one DICOM series, or of one phase or orientation within it.

    Attributes
    ----------
    label
        What `--series` takes: the series number, with ``.1``, ``.2`` where several share it.
    """

    label: str
    frames: list[Frame]

    @property
    def modality(self) -> str:
        """The DICOM modality, such as ``CT``."""
        return self.frames[0].source.modality

    @property
    def is_volume(self) -> bool:
        """Whether it is a stack of slices, and no scout, screen capture or segmentation."""
        return len(self.frames) >= LEAST_SLICES and not self.frames[0].is_scout and self.modality != "SEG"

    @property
    def study(self) -> tuple[str, ...] | None:
        """What the series of one study share, if the files name a study."""
        first = self.frames[0]
        return (
            (first.study_uid, first.source.patient_id, first.source.patient_name) if first.study_uid else None
        )

    @property
    def may_be_phase(self) -> bool:
        """Whether it is a stack of axial CT slices, and neither a reformat nor bolus tracking."""
        is_axial = abs(np.cross(*self.frames[0].steps)).argmax() == _SUPERIOR
        is_long = np.ptp(heights(self.frames)) > _TRACKING_MM
        return bool(self.is_volume and self.modality == "CT" and is_axial and is_long)

    def __str__(self) -> str:
        time = ":".join(re.findall(r"\d\d", min(frame.time for frame in self.frames))[:3]) or "no time"
        description = self.frames[0].source.series_description
        return f"{self.label}: {description!r}, {self.modality}, {len(self.frames)} slices, {time}"


def list_series(frames: Iterable[Frame]) -> list[Series]:
    """Sort frames into series, in the order of their numbers and times."""
    unique = {frame.key: frame for frame in frames}
    stacks = [
        phase
        for series in _grouped(unique.values(), lambda frame: (frame.series_uid, frame.is_scout, frame.shape))
        for stack in ([series] if series[0].source.modality == "SEG" else _parallel(series))
        for phase in ([stack] if stack[0].source.modality == "SEG" or stack[0].is_scout else _phases(stack))
    ]
    found = [Series(stack[0].source.series_number or "0", stack) for stack in stacks]
    found.sort(key=lambda each: (each.label.zfill(12), not each.is_volume, *min(map(_order, each.frames))))
    labelled = []
    for same in _grouped(found, lambda series: series.label):
        plain = sum(series.is_volume for series in same) == 1 or len(same) == 1
        for number, series in enumerate(same, 1):
            labelled.append(
                series if plain and number == 1 else replace(series, label=f"{series.label}.{number}")
            )
    return labelled


def candidates(found: list[Series]) -> list[Series]:
    """Return the CT volumes; failing that other volumes, and failing that single images."""
    volumes = [series for series in found if series.is_volume]
    return [series for series in volumes if series.modality == "CT"] or volumes or found


def choose(found: list[Series], wanted: str | None) -> list[Series]:
    """Return the series with a label, number, UID or description, or else the phases of one study."""
    options = candidates(found)
    if wanted is not None:
        named = [series for series in found if series.label == wanted]
        named = named or candidates([series for series in found if wanted.casefold() in _names(series)])
        if not named:
            raise InputError(f"There is no series {wanted!r}. Choose one with --series:{_table(options)}")
        options = named
    if len(options) == 1:
        return options
    axial = [series for series in options if series.may_be_phase]
    if len({series.study for series in options}) > 1 or not 0 < len(axial) <= MOST_SCANS:
        raise InputError(choice_among(options))
    return axial


def choice_among(options: list[Series]) -> str:
    """Return the request to choose one of several series."""
    return f"There are several series or contrast phases. Choose one with --series:{_table(options)}"


def check_whole(series: Series, listing: Listing) -> None:
    """Refuse a series if a broken file may be one of its slices: a lost end slice leaves no gap."""
    own = series.frames[0].series_uid
    foreign = {frame.series_uid for frame in listing.frames} - {own}
    folders = {frame.path.parent for frame in series.frames}
    for path, series_uid in listing.broken.items():
        if series_uid == own or (path.parent in folders and series_uid not in foreign):
            raise damaged(path)
    patterns = {_pattern(frame.path) for frame in series.frames}
    for path in listing.others:
        if _pattern(path) in patterns and path.stat().st_size < PREAMBLE_BYTES:
            raise damaged(path)


def _pattern(path: Path) -> Path:
    return path.with_name(re.sub(r"\d+", "0", path.name))


def _names(series: Series) -> set[str]:
    first = series.frames[0]
    return {first.series_uid, first.source.series_number, first.source.series_description.casefold()}


def _table(options: list[Series]) -> str:
    return "".join(f"\n  {series}" for series in options)


def _order(frame: Frame) -> tuple[str, int, tuple[str, ...], str]:
    return frame.time, frame.number, frame.phase_keys, frame.series_uid


def _grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _parallel(frames: list[Frame]) -> list[list[Frame]]:
    """Split by orientation and pixel size, since a series may hold a reference image or reformats."""
    stacks: list[list[Frame]] = []
    for frame in frames:
        tolerance = _SAME_STEP * abs(frame.steps).max()
        for stack in stacks:
            if abs(stack[0].steps - frame.steps).max() <= tolerance:
                stack.append(frame)
                break
        else:
            stacks.append([frame])
    return stacks


def _phases(frames: list[Frame]) -> list[list[Frame]]:
    """Split frames that cover the same anatomy more than once, and drop those that were only sent again."""
    phases = _split(frames)
    if len(phases) == 1 and _repeats(frames):
        phases = _split(_without_copies(frames))
    kept: list[list[Frame]] = []
    for phase in sorted(phases, key=lambda each: (-len(each), *min(map(_order, each)))):
        if not any(all(_has_copy(other, frame) for frame in phase) for other in kept):
            kept.append(phase)
    return kept


def _has_copy(frames: list[Frame], frame: Frame) -> bool:
    same_place = (each for each in frames if abs(each.position - frame.position).max() < SAME_PLANE_MM)
    return any(are_alike(each, frame) for each in same_place)


def _without_copies(frames: list[Frame]) -> list[Frame]:
    kept: list[Frame] = []
    for plane in _planes(frames):
        kept += [frame for index, frame in enumerate(plane) if not _has_copy(plane[:index], frame)]
    return kept


def _planes(frames: list[Frame]) -> list[list[Frame]]:
    level = dict(zip(frames, np.rint(heights(frames) / SAME_PLANE_MM), strict=True))
    return _grouped(sorted(frames, key=_order), level.get)


def _split(frames: list[Frame]) -> list[list[Frame]]:
    """Return the phases, or all frames as one, which is refused later if positions repeat in it."""
    splits = [
        _grouped(frames, lambda frame, key=key: frame.phase_keys[key])  # type: ignore[misc]
        for key in range(len(frames[0].phase_keys))
    ]
    for groups in (*splits, _sweeps(frames), _turns(frames)):
        if all(len(group) >= LEAST_SLICES and not _repeats(group) for group in groups) and _overlap(groups):
            return groups
    return [frames]


def _repeats(frames: list[Frame]) -> bool:
    return bool((np.diff(np.sort(heights(frames))) < SAME_PLANE_MM).any())


def _overlap(groups: list[list[Frame]]) -> bool:
    spans = [(levels.min(), levels.max()) for levels in map(heights, groups)]
    return any(
        min(high, top) - max(low, bottom) > _MOST_OVERLAP * min(high - low, top - bottom)
        for (low, high), (bottom, top) in itertools.combinations(spans, 2)
    )


def _sweeps(frames: list[Frame]) -> list[list[Frame]]:
    """Split, in the order of the image numbers, wherever the table stops or turns back."""
    ordered = sorted(frames, key=lambda frame: frame.number)
    if len({frame.number for frame in frames}) < len(frames):
        return [frames]
    steps, sweeps = np.diff(heights(ordered)), [[ordered[0]]]
    for index, frame in enumerate(ordered[1:]):
        if len(sweeps[-1]) > 1 and steps[index] * np.sign(steps[index - 1]) < SAME_PLANE_MM:
            sweeps.append([])
        sweeps[-1].append(frame)
    return sweeps


def _turns(frames: list[Frame]) -> list[list[Frame]]:
    """Split phases whose images alternate: every position has a first image, a second, and so on."""
    planes = _planes(frames)
    if any(not len(plane) == len(set(map(_order, plane))) == len(planes[0]) for plane in planes):
        return [frames]
    return [list(turn) for turn in zip(*planes, strict=True)]
