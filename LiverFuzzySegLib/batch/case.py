"""One case of a cohort: the work on it, and the stamp by which a later run knows that it is done."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.volume import Volume
from ..errors import InputError
from ..report.folder import REPORT, RESULT_FILES, ExportError, WriteError, result_folder

STAMP = "batch-case.json"
_THUMBNAIL_PIXELS = 240


class Status(StrEnum):
    """How a case ended. A refusal is a fault of the input, and a failure is not."""

    DONE = "done"
    REFUSED = "refused"
    FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    """The status of a case and, unless it is done, the cause."""

    status: Status
    message: str = ""


@dataclass(frozen=True, kw_only=True)
class Case:
    """One scan of a cohort, or the contrast phases of one study.

    Attributes
    ----------
    name
        Of its result folder.
    place
        Where it lies within the cohort's folder.
    files
        The image file, or the files of the DICOM series.
    series, frame_index
        For DICOM, the label of the series, and one of its frames if a file holds several phases.
    scans
        Of a study, a case for each of its scans. `files` and `series` then hold those of all.
    size_bytes
        Of its voxels in memory.
    refusal, note
        What the search itself found: why it cannot be run, or what the reader should know.
    """

    name: str = field(default="", repr=False)
    place: Path = field(repr=False)
    files: tuple[str, ...] = field(repr=False)
    series: str | None = None
    frame_index: int = 0
    scans: tuple["Case", ...] = ()
    liver: Path | None = field(default=None, repr=False)
    size_bytes: int = 0
    refusal: str = ""
    note: str = ""

    @property
    def inputs(self) -> tuple[str, ...]:
        """Every file on which the result depends."""
        return (*self.files, str(self.liver)) if self.liver else self.files


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What is done with every case. `exports` holds keywords of `Findings.save`."""

    settings: Mapping[str, Any]
    exports: Mapping[str, bool]
    liver_label: str | None
    version: str = __version__


def run_case(case: Case, recipe: Recipe, folder: Path, overwrite: bool) -> Outcome:
    """Segment one case into `folder`. No error escapes, since the others must go on."""
    try:
        _segment(case, recipe, folder, overwrite)
    except InputError as error:
        # On a cluster, a task of a run that was killed may have finished this case meanwhile.
        if overwrite or not is_done(case, recipe, folder):
            return Outcome(Status.REFUSED, str(error))
    except WriteError as error:
        return Outcome(Status.FAILED, str(error))
    except Exception as error:  # its text may hold paths, and so a patient's name
        text = f"An unexpected {type(error).__name__}. Run 'segment' on this scan alone to see the cause."
        return Outcome(Status.FAILED, text)
    return Outcome(Status.DONE)


def read_stamp(folder: Path) -> dict[str, Any]:
    """Return the stamp in a result folder; nothing, unless the result is whole."""
    try:
        stamp = dict(json.loads((folder / STAMP).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    return stamp if all((folder / name).is_file() for name in RESULT_FILES) else {}


def is_done(case: Case, recipe: Recipe, folder: Path) -> bool:
    """Tell whether `folder` holds the result of this recipe on these very inputs."""
    stamp = read_stamp(folder)
    if stamp.get("recipe") != {**vars(recipe), "series": case.series}:
        return False
    if stamp.get("report") != _digest([folder / REPORT]):  # another command has saved over it
        return False
    # The dates spare reading every scan again, and the content decides after a cohort was copied.
    return stamp["dates"] == _dates(case) or stamp["content"] == _digest(case.inputs)


def is_identified(folder: Path) -> bool:
    """Tell whether `folder` holds a result whose reports name the patient."""
    return bool(read_stamp(folder).get("recipe", {}).get("exports", {}).get("identified"))


def remove_result(folder: Path) -> None:
    """Remove the files of a result, but none of the user's."""
    from ..report.saving import earlier_exports

    for name in (*earlier_exports(folder), *RESULT_FILES, STAMP):
        (folder / name).unlink(missing_ok=True)
    for emptied in (folder / "surfaces", folder):
        with suppress(OSError):
            emptied.rmdir()


def _segment(case: Case, recipe: Recipe, folder: Path, overwrite: bool) -> None:
    from ..io.masks import read_liver
    from ..pipeline import segment
    from ..report.pictures import data_uri, thumbnail
    from ..report.saving import check_exports, earlier_exports

    if recipe.version != __version__:
        raise InputError(f"The worker has LiverFuzzySeg {__version__}. Install {recipe.version} there too.")
    ct, *phases = _read_study(case)
    check_exports(ct, stl=recipe.exports["stl"], dicom_seg=recipe.exports["dicom_seg"])
    liver = read_liver(case.liver, label=recipe.liver_label, scan=ct) if case.liver else None
    stamp = {
        "recipe": {**vars(recipe), "series": case.series},
        "dates": _dates(case),
        "content": _digest(case.inputs),
    }
    findings = segment(ct, liver, phases=phases, **recipe.settings)
    stamp["thumbnail"] = data_uri(thumbnail(findings, _THUMBNAIL_PIXELS))
    with result_folder(folder, overwrite, case.inputs, earlier_exports(folder)) as staging:
        with suppress(ExportError):  # the report has it among its warnings
            findings.save(staging, **recipe.exports)
        stamp["report"] = _digest([staging / REPORT])
        (staging / STAMP).write_text(json.dumps(stamp), encoding="utf-8")


def _read_study(case: Case) -> list[Volume]:
    """Return the scans of a case, with the portal phase first."""
    from ..io.reading import read_scans, read_study

    if case.scans:
        from ..phases.choice import portal_first

        scans = [scan for each in case.scans for scan in _read_study(each)]
        return [scans[index] for index in portal_first(scans, must_choose=True)]
    if case.series is None:
        return read_study(case.files[0])
    from ..io.dicom.volumes import open_files

    return read_scans(open_files(map(Path, case.files), case.frame_index))


def _dates(case: Case) -> str:
    """Return a fingerprint of the very files. Two scans out of one archive may share a size and a date."""
    states = [
        (name, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
        for name, state in zip(case.inputs, map(os.stat, case.inputs), strict=True)
    ]
    return hashlib.sha256(ascii(states).encode()).hexdigest()


def _digest(files: Iterable[str | Path]) -> str:
    digest = hashlib.sha256()
    for name in files:
        with Path(name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
