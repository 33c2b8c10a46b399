"""The DICOM series of a cohort. Headers are held one folder at a time, since there may be millions."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..io.dicom.headers import Listing, damaged, list_frames
from ..io.dicom.series import Series, candidates, check_whole, list_series
from ..io.dicom.volumes import open_series
from .case import Case
from .studies import join_series


class _Scan(NamedTuple):
    """A series as a case, the study that it belongs to, and whether it can be one of its phases."""

    case: Case
    study: tuple[str, ...] | None = None
    is_phase: bool = False


def find_series(root: Path, folders: list[list[Path]]) -> tuple[list[Case], list[Path]]:
    """Return a case for each CT study, and what else holds DICOM images.

    Parameters
    ----------
    folders
        For each folder, its files that are of no other known format.
    """
    cases: dict[str, list[_Scan]] = defaultdict(list)
    homes: dict[str, list[list[Path]]] = defaultdict(list)
    others: dict[str, list[Path]] = defaultdict(list)
    for paths in folders:
        listing = list_frames(paths)
        found = list_series(listing.frames)
        scans = [series for series in candidates(found) if series.is_volume]
        for series_uid in dict.fromkeys(frame.series_uid for frame in listing.frames):
            homes[series_uid].append(paths)
        for series in found:
            first = series.frames[0]
            if series in scans:
                cases[first.series_uid].append(_scan(root, series, listing))
            elif series.modality == "SEG" or not scans:
                others[first.series_uid].append(first.path)
        others[""] += listing.structure_sets
        if listing.broken and not scans:
            path = next(iter(listing.broken))
            cases[""].append(
                _Scan(Case(place=path.relative_to(root), files=(str(path),), refusal=str(damaged(path))))
            )
    for series_uid, spread in homes.items():
        if len(spread) > 1 and (joined := _joined(root, series_uid, spread)):
            cases[series_uid], others[series_uid] = [joined], []
    studies, unused = _studies(scan for some in cases.values() for scan in some)
    return studies, [*(path for some in others.values() for path in some), *unused]


def _studies(scans: Iterable[_Scan]) -> tuple[list[Case], list[Path]]:
    """Join the axial series of each study, and pass over the others that it has beside them."""
    by_study = defaultdict(list)
    for scan in scans:
        by_study[scan.study].append(scan)
    cases: list[Case] = []
    unused = []
    for study in by_study.values():
        if phases := [scan.case for scan in study if scan.is_phase]:
            cases += join_series(phases)
            unused += [Path(scan.case.files[0]) for scan in study if not scan.is_phase]
        else:
            cases += [scan.case for scan in study]
    return cases, unused


def _joined(root: Path, series_uid: str, spread: list[list[Path]]) -> _Scan | None:
    """Return one case for a series that is spread over folders, unless they hold copies of it."""
    listing = list_frames(path for paths in spread for path in paths)
    frames = [frame for frame in listing.frames if frame.series_uid == series_uid and not frame.is_scout]
    stacks = [series for series in list_series(frames) if series.is_volume]
    is_one = len(stacks) == 1 and len({frame.key for frame in frames}) == len(frames)
    return _scan(root, stacks[0], listing) if is_one else None


def _scan(root: Path, series: Series, listing: Listing) -> _Scan:
    case = _case(root, series, listing)
    return _Scan(case, series.study, series.may_be_phase) if series.study else _Scan(case)


def _case(root: Path, series: Series, listing: Listing) -> Case:
    paths = sorted({frame.path for frame in series.frames})
    place = Path(os.path.commonpath(paths)).relative_to(root)
    case = Case(
        place=place, files=tuple(map(str, paths)), series=series.label, frame_index=series.frames[0].index
    )
    try:
        check_whole(series, listing)
        stored = open_series(series)
    except InputError as error:
        return replace(case, refusal=str(error))
    return replace(case, size_bytes=math.prod(stored.shape) * stored.itemsize)
