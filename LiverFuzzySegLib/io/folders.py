"""Walking a folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path


def files_under(folder: Path, skipped: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield the files at any depth in a fixed order, a folder at a time, except hidden ones.

    Links to folders are followed, unless they lead back to a folder above them.
    """
    yield from _walk(folder, {path.resolve() for path in skipped} - {folder.resolve()})


def _walk(folder: Path, closed: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in closed or not os.access(folder, os.R_OK | os.X_OK):
        return
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    yield from (path for path in paths if path.is_file())
    for path in paths:
        if path.is_dir():
            yield from _walk(path, closed | {real})
