"""Result folders that are whole or absent.

Files are written to a hidden folder first. A new result folder then appears by one rename. In a
folder that exists, which may hold the user's other files, they are exchanged by renames:
`report.json` leaves first and arrives last, and a failure puts everything back.
"""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import InputError

PathLike = str | os.PathLike[str]

REPORT = "report.json"
RESULT_FILES = (
    "segmentation.seg.nrrd", "labels.nii.gz", "lesions.csv", "report.html", "report.txt",
    "centrelines.json", REPORT,
)  # fmt: skip
CLASS_FILES = ("classes.nii.gz", "classes.png", "histogram.png", "classes.json")
# The file that marks each kind of output, and keys by which it differs from a user's file of that name.
_RECORDS = {
    REPORT: {"format", "version", "lesions"},
    "classes.json": {"format", "version", "centers"},
    "evaluation.json": {"cases", "summary"},
    "batch.json": {"version", "settings", "exports"},
}
_OPTIONAL = (".stl", ".dcm")  # a result has only those that its record lists as exports
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class WriteError(OSError):
    """A result could not be written, and nothing was changed. The message is meant for the user."""


class ExportError(OSError):
    """The result was saved, but without an export that was asked for."""


def check_free(
    folder: PathLike, overwrite: bool, inputs: Iterable[PathLike] = (), names: Iterable[str] = RESULT_FILES
) -> None:
    """Refuse a folder into which the files `names` cannot or must not be written.

    Only the files of an earlier result are replaced: with `overwrite`, and unless they are inputs.
    """
    folder, names = Path(folder).absolute(), list(names)
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise InputError("The output must be a folder, but a file is in its place. Choose another name.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError("You have no permission to write to the output folder. Choose another one.")
    taken = [name for name in names if os.path.lexists(folder / name)]
    protected = [Path(each) for each in inputs if Path(each).exists()] if taken else []
    for name in taken:
        path = folder / name
        if path.is_dir():
            raise InputError(f"A folder called {name} is in the way of the result. Choose another output.")
        if path.exists() and any(path.samefile(each) for each in protected):
            raise InputError(f"The result would replace {name}, which is an input. Choose another folder.")
    record = _earlier_record(folder, names) if taken else {}
    exports = record.get("exports", ())
    if others := [name for name in taken if not record or (name.endswith(_OPTIONAL) and name not in exports)]:
        raise InputError(
            f"The output folder already holds {_listed(others)}, which no earlier result there accounts for. "
            "Such files are never replaced. Move them away, or choose another folder."
        )
    if taken and not overwrite:
        raise InputError(
            f"The output folder already holds {_listed(taken)}. "
            "Choose another folder, or replace the result with --overwrite (overwrite=True in Python)."
        )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + " and more" * (len(names) > 3)


def _earlier_record(folder: Path, names: list[str]) -> dict[str, Any]:
    """Return the record of the result in a folder, also where a killed run has not moved it in yet."""
    killed = [each / "new" for each in folder.glob(".*.unfinished.*") if _is_half_exchanged(each)]
    for path in (home / name for home in (*killed, folder) for name in _RECORDS if name in names):
        with suppress(OSError, ValueError):
            record = json.loads(path.read_bytes())
            if isinstance(record, dict) and _RECORDS[path.name] <= record.keys():
                return record
    return {}


@contextmanager
def result_folder(
    folder: PathLike, overwrite: bool, inputs: Iterable[PathLike] = (), outdated: Iterable[str] = ()
) -> Iterator[Path]:
    """Yield an empty folder whose files become the result in `folder` if the block ends well.

    Parameters
    ----------
    outdated
        Files of the earlier result that go with it, even if the new one has none of their name.
    """
    folder = Path(folder).resolve()
    check_free(folder, overwrite, names=())
    try:
        with _scratch(folder) as scratch:
            staging = scratch / "new"
            yield staging
            written = _files_in(staging)
            staging.stat()  # another run may have taken it away, and then that list is short
            for name in written:
                with (staging / name).open("r+b") as file:
                    os.fsync(file.fileno())
            replaced = list(dict.fromkeys([*outdated, *written])) if overwrite else written
            check_free(folder, overwrite, inputs, replaced)
            if folder.exists():
                _exchange(folder, scratch, replaced, written)
            else:
                staging.rename(folder)
    except WriteError:
        raise
    except OSError as error:
        cause = "The disk is full" if error.errno in _NO_ROOM else error.strerror or str(error)
        raise WriteError(
            f"{cause}, so the result was not saved. Any earlier result is unchanged. "
            + ("Free some space" if error.errno in _NO_ROOM else "Close any program that has its files open")
            + ", or choose another folder."
        ) from error


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder on the disk of `folder`, and clear away those that killed runs left."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{hashlib.sha256(os.fsencode(folder.name)).hexdigest()[:12]}.unfinished."
    homes = [home for home in (folder, folder.parent) if home.exists()]
    leftovers = [each for home in homes for each in home.glob(f"{prefix}*")]
    scratch = homes[0] / f"{prefix}{uuid.uuid4().hex[:8]}"
    # Not mkdtemp: on Windows, what is made in its folder stays its owner's alone.
    (scratch / "new").mkdir(parents=True)
    try:
        for leftover in leftovers:
            if _is_half_exchanged(leftover):  # its files were complete by then
                for name in _files_in(leftover / "new"):
                    _move(leftover / "new" / name, folder / name)
            with suppress(OSError):  # taken away at once, so that a run that still lives fails cleanly
                leftover.rename(scratch / leftover.name)
        yield scratch
    except Exception as error:
        if not (scratch / "new").exists() or getattr(error, "errno", None) == errno.ENOTEMPTY:
            raise WriteError(
                "Another run is writing to the same output folder, so this result was not saved. "
                "Let that run finish, or give each run a folder of its own."
            ) from error
        raise
    finally:
        if not _is_half_exchanged(scratch):
            shutil.rmtree(scratch, ignore_errors=True)


def _is_half_exchanged(scratch: Path) -> bool:
    return bool(_files_in(scratch / "earlier") and _files_in(scratch / "new"))


def _files_in(folder: Path) -> list[str]:
    """Return the relative names of the files, with the one that marks a whole result last."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(names, key=lambda name: (name == REPORT, name))


def _exchange(folder: Path, scratch: Path, replaced: list[str], written: list[str]) -> None:
    leaving = sorted((name for name in replaced if os.path.lexists(folder / name)), key=REPORT.__ne__)
    moves = [(folder / name, scratch / "earlier" / name) for name in leaving]
    moves += [(scratch / "new" / name, folder / name) for name in written]
    begun = 0
    try:
        for source, target in moves:
            begun += 1
            _move(source, target)
    except BaseException:
        for source, target in reversed(moves[:begun]):
            if not os.path.lexists(source):
                _move(target, source)
        raise
    for emptied in {(folder / name).parent for name in leaving} - {folder}:
        with suppress(OSError):  # it still holds files
            emptied.rmdir()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
