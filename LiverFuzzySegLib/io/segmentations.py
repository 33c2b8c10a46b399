"""Every form in which outlines come, as a label map or as named segments."""

import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..core.volume import Volume
from ..errors import InputError
from ..result import codec
from ..result.codec import Record
from .archives import Unpacked
from .folders import files_under
from .reading import ARCHIVE, PICTURES, AnyPath, extension, open_image, read_stored

_RESULT_FILES = ("segmentation.seg.nrrd", "labels.nii.gz")


class Outlines(NamedTuple):
    """What a file or a folder holds, the number of voxels in its image or else 0, and the files read."""

    content: Volume | list[Record]
    image_voxels: int
    files: tuple[Path, ...]


def read_outlines(path: AnyPath, also: Collection[str] = ()) -> Outlines:
    """Read a mask, a label map, a segmentation, a result's folder, a folder of masks, or a ZIP of one.

    Of a folder with a mask for each organ, only those are read whose names are known here or in `also`.
    """
    path = Path(path).absolute()
    if extension(path) == ARCHIVE and path.is_file():
        unpacked = Unpacked(path)
        files = list(files_under(unpacked.folder))
        homes = {file.parent for file in files}
        inner = files[0] if len(files) == 1 else homes.pop() if len(homes) == 1 else unpacked.folder
        if extension(inner) == ARCHIVE:
            raise InputError("The archive holds another archive. Unpack it first.")
        return read_outlines(inner, also)._replace(files=(path,))
    masks = [each for each in sorted(path.iterdir()) if _is_mask_file(each)] if path.is_dir() else []
    if results := [path / name for name in _RESULT_FILES if path / name in masks]:
        path = results[0]
    elif masks:
        return _of_folder(masks, also)
    stored = open_image(path)
    content = read_stored(replace(stored, read=stored.read_as_mask or stored.read))
    files = list(content.source.files) if isinstance(content, Volume) else []
    files = files or (sorted(path.iterdir()) if path.is_dir() else [path])
    return Outlines(content, 0 if stored.is_drawn else math.prod(stored.shape), tuple(files))


def stem(path: Path) -> str:
    """Return a name without the ending of its format."""
    return path.name[: len(path.name) - len(extension(path))]


def _is_mask_file(path: Path) -> bool:
    return extension(path) not in ("", ARCHIVE, *PICTURES) and not path.name.startswith(".")


def _of_folder(paths: list[Path], also: Collection[str]) -> Outlines:
    wanted, records, image_voxels = {name.casefold() for name in also}, [], 0
    for path in paths:
        if codec.roles_named(stem(path)) or stem(path).casefold() in wanted:
            image = read_stored(open_image(path))
            if not isinstance(image, Volume):
                records += [replace(each, id=f"{stem(path)}/{each.id}") for each in image]
                continue
            mask, image_voxels = image.like(image.voxels >= 0.5).trimmed(), image.voxels.size
            records.append(Record(stem(path), stem(path), mask.like(mask.voxels.copy())))
    if not records:
        raise InputError(
            f"None of the {len(paths)} masks in the folder is called after a structure, as liver.nii.gz is. "
            "Give the file itself."
        )
    return Outlines(records, image_voxels, tuple(paths))
