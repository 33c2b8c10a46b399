"""Joining the cases that are the contrast phases of one study."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..io.reading import extension
from ..phases.names import MOST_SCANS
from .case import Case

_PHASE_WORD = re.compile(
    r"(?:^|[\W_]+)(?:unenhanced|native|(?:non|pre)[\W_]?contrast|arterial|portal(?:[\W_]?venous)?|venous|delayed)"
    r"(?:[\W_]?phase)?(?![^\W_])",
    re.IGNORECASE,
)
_PLAIN_NAME = "ct"


def join_series(cases: list[Case]) -> Iterator[Case]:
    """Join the series of one DICOM study. Where a number repeats, its folders hold copies and stay apart."""
    place = Path(os.path.commonpath([case.place for case in cases]))
    if len({case.series for case in cases}) == len(cases):
        yield from _joined(cases, place)
        return
    branches = defaultdict(list)
    for case in cases:
        branches[case.place.relative_to(place).parts[:1]].append(case)
    if len(branches) == 1:
        yield from cases
    else:
        for branch in branches.values():
            yield from join_series(branch)


def join_files(cases: list[Case]) -> Iterator[Case]:
    """Join the files of one folder whose names differ only in a phase: ``p1_arterial`` and ``p1_portal``."""
    studies = defaultdict(list)
    for case in cases:
        ending = extension(case.place)
        stem = _PHASE_WORD.sub("", case.place.name[: -len(ending)]).strip("-_. ")
        studies[case.place.with_name(stem or _PLAIN_NAME), ending].append(case)
    for (place, ending), study in studies.items():
        yield from _joined(study, place.with_name(place.name + ending))


def _joined(cases: list[Case], place: Path) -> list[Case]:
    """Return one case for the scans that can be read, and each refusal as it is."""
    whole = [case for case in cases if not case.refusal]
    if not 1 < len(whole) <= MOST_SCANS:
        return cases
    study = Case(
        place=place,
        files=tuple(dict.fromkeys(file for case in whole for file in case.files)),
        series="+".join(case.series for case in whole if case.series) or None,
        scans=tuple(whole),
        size_bytes=sum(case.size_bytes for case in whole),
    )
    return [study, *(case for case in cases if case.refusal)]
