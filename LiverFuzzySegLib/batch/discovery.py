"""The search for the scans and the liver masks under a folder."""

import hashlib
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io.folders import files_under
from ..io.reading import PICTURES, extension, open_image, read_volume
from ..report.folder import REPORT, RESULT_FILES
from .case import Case
from .overview import OVERVIEW_FILES
from .studies import join_files

_SCAN_WORDS = {"ct", "dicom", "image", "images", "imaging", "img", "scan", "volume"}
_OUTLINE_WORDS = {"gt", "label", "labels", "liver", "mask", "masks", "seg", "segmentation", "segmentations"}
_MASK_NAME = re.compile(r"liver|lesion|tumou?r|vessel|vein|portal|hepatic|couinaud|seg|mask|label|\bgt\b")
_MOST_MASK_VALUES = 32  # in one slice
_LONGEST_NAME = 60  # characters; 255 bytes must hold it in any script


@dataclass
class Cohort:
    """The cases under a folder, and the image files that were passed over as masks or single images."""

    cases: list[Case] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)


def find_cohort(folder: Path, *, output: Path, masks: Path | None, use_masks: bool) -> Cohort:
    """Find the cases in a fixed order, each with a name and, if there is one, its liver mask."""
    cohort = _search(folder, skipped=[output, masks or output])
    if masks:
        given = {path for path in files_under(masks, [output]) if extension(path) or path.suffix == ".dcm"}
        given = given.intersection(cohort.passed_over) if masks == folder else given
    else:
        # Only the name tells a liver from another organ, and a broken mask must not be ignored.
        broken = [folder / case.place for case in cohort.cases if case.refusal and case.series is None]
        given = {path for path in (*cohort.passed_over, *broken) if "liver" in _words(path.name)}
    cases = _with_masks(cohort.cases, folder, given, masks) if use_masks else cohort.cases
    used = {case.liver for case in cases}
    cases = [case for case in cases if folder / case.place not in used]
    return Cohort(_named(cases, folder), [path for path in cohort.passed_over if path not in used])


def _search(folder: Path, skipped: list[Path]) -> Cohort:
    cohort, unknown = Cohort(), []
    for parent, group in itertools.groupby(files_under(folder, skipped), lambda path: path.parent):
        paths = [path for path in group if not (path.name in RESULT_FILES and (parent / REPORT).exists())]
        unknown.append([path for path in paths if not extension(path)])
        for path in paths:
            if extension(path) in ("", *PICTURES):
                continue
            case = Case(place=path.relative_to(folder), files=(str(path),))
            try:
                stored = open_image(path)
                if _is_mask(path, case.place, stored.itemsize):
                    cohort.passed_over.append(path)
                else:
                    cohort.cases.append(replace(case, size_bytes=math.prod(stored.shape) * stored.itemsize))
            except InputError as error:
                cohort.cases.append(replace(case, refusal=str(error)))
    cohort.cases = list(join_files(cohort.cases))
    if any(unknown):
        from .series import find_series

        cases, others = find_series(folder, unknown)
        cohort.cases += cases
        cohort.passed_over += others
    cohort.cases.sort(key=lambda case: _natural(f"{case.place.as_posix()} {case.series}"))
    return cohort


def _is_mask(path: Path, place: Path, itemsize: int) -> bool:
    """Take a file for a mask only if both name and content say so: `liver_3.nii.gz` is often a CT."""
    if extension(path) == ".seg.nrrd":
        return True
    if not _MASK_NAME.search(" ".join(_words(place.as_posix()))):
        return False
    if itemsize == 1:
        return True
    if extension(path).startswith(".nii"):
        from ..io.nifti import first_slice

        values = first_slice(path)
    else:
        values = read_volume(path).voxels[0]
    return bool(not (values < 0).any() and len(np.unique(values)) <= _MOST_MASK_VALUES)


def _with_masks(cases: list[Case], folder: Path, given: set[Path], masks: Path | None) -> list[Case]:
    by_key = defaultdict(list)
    for path in sorted(given):
        by_key[_key(path.relative_to(masks or folder))].append(path)
    scans = [case for case in cases if folder / case.place not in given]
    claims = Counter(key for case in scans for key in set(_keys(case)))
    paired = []
    for case in cases:
        key = next((key for key in _keys(case) if key in by_key), None)
        found = [] if key is None or folder / case.place in given else by_key[key]
        found = [path for path in found if "liver" in _words(path.name)] or found
        if not found:
            note = "No mask was given for this scan, so the liver was found automatically." if masks else ""
            paired.append(replace(case, note=note))
        elif key is not None and claims[key] > 1:
            note = f"The mask {found[0].name!r} could belong to several scans, so it was not used."
            paired.append(replace(case, note=note))
        elif len(found) > 1:
            names = ", ".join(repr(path.name) for path in found)
            paired.append(replace(case, refusal=f"There are several liver masks: {names}. Keep one."))
        else:
            paired.append(replace(case, liver=found[0]))
    return paired


def _keys(case: Case) -> list[tuple[str, ...]]:
    """Return the keys of the masks that may be this scan's: of its own name, or else of its folder.

    The result of a study lies on its portal phase, so the mask of no other phase can be its own.
    """
    portal = [_key(scan.place) for scan in case.scans if {"portal", "venous"} & {*_words(scan.place.name)}]
    return [*portal, _key(case.place), _key(case.place.parent)]


def _key(place: Path) -> tuple[str, ...]:
    """Return what is left of a path without the words that only say what kind of file it is."""
    plain = _without_extension(place).removesuffix(".dcm")
    return tuple(word for word in _words(plain) if word not in _SCAN_WORDS | _OUTLINE_WORDS)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _without_extension(place: Path) -> str:
    text = place.as_posix()
    return text[: len(text) - len(extension(place))]


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), text.casefold())


def _named(cases: list[Case], folder: Path) -> list[Case]:
    """Name each case after its path. Names that clash, also by letter case, get a code of that path."""
    shared = Counter(case.place for case in cases)
    names = [_name(case, folder, with_series=shared[case.place] > 1) for case in cases]
    counts = Counter(name.casefold() for name in (*names, *OVERVIEW_FILES))
    named = []
    for case, name in zip(cases, names, strict=True):
        if counts[name.casefold()] > 1 or len(name) > _LONGEST_NAME:
            origin = (case.place.as_posix(), case.series, Path(case.files[0]).name)
            name = f"{name[: _LONGEST_NAME - 9]}-{hashlib.sha256(ascii(origin).encode()).hexdigest()[:8]}"
        named.append(replace(case, name=name))
    return named


def _name(case: Case, folder: Path, *, with_series: bool) -> str:
    parts: Iterable[str] = Path(_without_extension(case.place)).parts or (folder.name or "scan",)
    *folders, last = parts
    kept = folders if folders and last.casefold() in _SCAN_WORDS else [*folders, last]
    name = "_".join([*kept, f"series-{case.series}"] if with_series else kept)
    return re.sub(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]|^\.|[. ]$', "_", name)
