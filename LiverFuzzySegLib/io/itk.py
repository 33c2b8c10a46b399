"""NRRD, `.seg.nrrd` and MetaImage, decoded by SimpleITK."""

import itertools
import math
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import SimpleITK as sitk

from ..core.source import Source
from ..core.volume import Volume, bounding_box
from ..errors import InputError
from ..result.codec import Record
from .inflating import inflated
from .stored import LPS_TO_RAS, STDERR_LOCK, Stored, damaged, frames_4d, grey

_STDERR = 2
_CHUNK_BYTES = 1 << 16
_COLOUR_CHANNELS = (3, 4)
_OPENS_ONLY_ASCII = sys.platform == "win32"  # there ITK hands UTF-8 names to calls that expect the code page


def open_nrrd(path: Path) -> Stored:
    """Read the header of a `.nrrd`, `.seg.nrrd` or `.nhdr` file."""
    return _open(path, "NrrdImageIO")


def open_metaimage(path: Path) -> Stored:
    """Read the header of a `.mha` or `.mhd` file."""
    return _open(path, "MetaImageIO")


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn ITK's errors into one refusal, and silence what it prints, which names the whole path."""
    if sys.stderr:
        sys.stderr.flush()
    with STDERR_LOCK, Path(os.devnull).open("wb") as nowhere:
        kept = os.dup(_STDERR)
        try:
            os.dup2(nowhere.fileno(), _STDERR)
            yield
        except (RuntimeError, zlib.error, OSError, EOFError) as error:
            if "Failed to allocate" in str(error):
                raise MemoryError from None
            raise damaged(path) from None
        finally:
            os.dup2(kept, _STDERR)
            os.close(kept)


@contextmanager
def _pointed_at(reader: sitk.ImageFileReader, path: Path) -> Iterator[None]:
    """Give the reader a name that it can open: if need be a relative one, of a link or a copy."""
    with ExitStack() as undo:
        name = str(path)
        if _OPENS_ONLY_ASCII and not name.isascii():
            folder, name = path.parent, path.name
            if not name.isascii():
                if path.suffix.lower() in (".nhdr", ".mhd"):
                    raise InputError(
                        "On Windows, a header and its data file need names in plain Latin letters."
                    )
                folder, name = Path(undo.enter_context(tempfile.TemporaryDirectory())), f"image{path.suffix}"
                try:
                    (folder / name).hardlink_to(path)
                except OSError:  # on another disk
                    shutil.copyfile(path, folder / name)
            undo.enter_context(chdir(folder))
        reader.SetFileName(name)
        yield


def _open(path: Path, decoder: str) -> Stored:
    if re.search("[\ud800-\udfff]", str(path)):  # SimpleITK would abort the interpreter
        raise InputError("The path of the file is not valid Unicode. Rename the file and its folders.")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(decoder)
    with decoding(path), _pointed_at(reader, path):
        reader.ReadImageInformation()
        itemsize = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    size, channels = reader.GetSize(), reader.GetNumberOfComponents()
    is_colour = channels in _COLOUR_CHANNELS and itemsize == 1
    frames = math.prod(size[3:]) * (1 if is_colour or _segment_keys(reader) else channels)
    shape = (*size, 1, 1)[2::-1]
    if frames > 1:
        return frames_4d(shape, itemsize, frames, partial(_read_frames, path, reader, shape))
    return Stored(shape, itemsize * channels, partial(_read, path, reader, shape))


def _decoded(path: Path, reader: sitk.ImageFileReader) -> tuple[sitk.Image, Source]:
    with decoding(path), _pointed_at(reader, path):
        files = _checked_metaimage(path) if reader.GetImageIO() == "MetaImageIO" else (path,)
        return reader.Execute(), Source(files=files)


def _read_frames(path: Path, reader: sitk.ImageFileReader, shape: tuple[int, ...]) -> list[Volume]:
    """Return the frames along a fourth axis, or in the components of each voxel, as in Slicer's sequences."""
    image, source = _decoded(path, reader)
    voxels = np.asarray(_Buffer(image)).reshape(-1, *shape, image.GetNumberOfComponentsPerPixel())
    frames = (frame for block in voxels for frame in np.moveaxis(block, -1, 0))
    return [Volume(np.ascontiguousarray(frame), _matrix(image), source) for frame in frames]


def _read(path: Path, reader: sitk.ImageFileReader, shape: tuple[int, ...]) -> Volume | list[Record]:
    if keys := _segment_keys(reader):
        layers, matrix = _occupied(*_layers(path, reader, shape))
        try:
            return [_record(reader, key, layers, matrix) for key in keys]
        except (KeyError, IndexError, ValueError) as error:
            raise damaged(path) from error
    image, source = _decoded(path, reader)
    layers = np.asarray(_Buffer(image)).reshape(*shape, -1)
    return Volume(layers[..., 0] if layers.shape[-1] == 1 else grey(layers), _matrix(image), source)


def _layers(
    path: Path, reader: sitk.ImageFileReader, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the layers of a segmentation, [k, j, i, layer], and their matrix.

    Of a file as Slicer writes it, empty slices at either end are left out. ITK would hold them all twice,
    which is two gigabytes for a whole body.
    """
    count, matrix = reader.GetNumberOfComponents(), _matrix(reader)
    sizes = " ".join(map(str, [count] * (count > 1) + [*shape[::-1]]))
    usual = {"type": "unsigned char", "encoding": "gzip", "sizes": sizes}
    with decoding(path), path.open("rb") as file:
        lines = itertools.takewhile(bytes.strip, iter(file.readline, b""))
        fields = dict(line.decode("latin-1").strip().partition(": ")[::2] for line in lines)
        is_whole = not any(re.fullmatch(r"data ?file|(line|byte) ?skip", name) for name in fields)
        is_listed_first = count == 1 or fields.get("kinds", "").startswith(("list", "vector"))
        if is_whole and is_listed_first and usual.items() <= fields.items():
            first, slices = _occupied_slices(inflated(file), shape[0], (*shape[1:], count))
            matrix[:, 3] += first * matrix[:, 2]
            return slices, matrix
    return np.asarray(_Buffer(_decoded(path, reader)[0])).reshape(*shape, -1), matrix


def _occupied_slices(stream: BinaryIO, count: int, shape: tuple[int, ...]) -> tuple[int, np.ndarray]:
    """Return the index of the first slice that is not empty, and the slices from that to the last such."""
    empty, kept = bytes(math.prod(shape)), {}
    for index in range(count):
        if (data := stream.read(len(empty))) != empty:
            if len(data) < len(empty):
                raise EOFError
            kept[index] = data
    stream.read(1)  # gzip compares its checksum only at the end
    first, last = min(kept, default=0), max(kept, default=0)
    slices = np.zeros((last + 1 - first, *shape), np.uint8)
    while kept:
        index, data = kept.popitem()
        slices[index - first] = np.frombuffer(data, np.uint8).reshape(shape)
    return first, slices


class _Buffer:
    """Lends an image's voxels to numpy and keeps the image alive, which saves a copy of the scan."""

    def __init__(self, image: sitk.Image) -> None:
        self._image = image
        view = sitk.GetArrayViewFromImage(image).__array_interface__
        self.__array_interface__ = {**view, "data": (view["data"][0], False)}


def _matrix(image: sitk.Image | sitk.ImageFileReader) -> np.ndarray:
    axes = image.GetDimension()
    used, matrix = min(axes, 3), np.eye(4)
    matrix[:used, :used] = (np.reshape(image.GetDirection(), (axes, axes)) * image.GetSpacing())[:used, :used]
    matrix[:used, 3] = image.GetOrigin()[:used]
    return LPS_TO_RAS @ matrix


def _checked_metaimage(path: Path) -> tuple[Path, ...]:
    """Return the header and the data file, after the checksum test that ITK leaves out."""
    fields = {}
    with path.open("rb") as stream:
        while "ElementDataFile" not in fields and (line := stream.readline()):
            key, _, value = os.fsdecode(line).partition("=")
            fields[key.strip()] = value.strip()
        name = fields.get("ElementDataFile", "LOCAL")
        data, start = (path, stream.tell()) if name.upper() == "LOCAL" else (path.parent / name, 0)
    if fields.get("CompressedData", "").lower() == "true":
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        with data.open("rb") as stream:
            stream.seek(start)
            while not inflater.eof and (chunk := stream.read(_CHUNK_BYTES)):
                inflater.decompress(chunk)
        if not inflater.eof:
            raise damaged(path)
    return tuple(dict.fromkeys((path, data)))


def _segment_keys(reader: sitk.ImageFileReader) -> list[int]:
    found = (re.fullmatch(r"Segment(\d+)_(ID|Name)", key) for key in reader.GetMetaDataKeys())
    return sorted({int(match[1]) for match in found if match})


def _occupied(layers: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Crop to the slices and rows that hold a segment, since each segment costs a pass over them."""
    rows = Volume(layers.reshape(*layers.shape[:2], -1), matrix)
    k, j, _ = bounding_box(rows.voxels) or (slice(0, 1),) * 3
    return layers[k, j], rows.grid.cropped((k, j, slice(0, 1))).ijk_to_ras


def _record(reader: sitk.ImageFileReader, key: int, layers: np.ndarray, matrix: np.ndarray) -> Record:
    def field(name: str, default: object = "") -> str:
        full = f"Segment{key}_{name}"
        return reader.GetMetaData(full) if reader.HasMetaDataKey(full) else str(default)

    # Without these two fields, each segment has a layer of its own or all share the only one.
    shared = layers.shape[-1] == 1
    layer, value = (
        int(field("Layer", 0 if shared else key)),
        int(field("LabelValue", key + 1 if shared else 1)),
    )
    mask = Volume(layers[..., layer] == value, matrix).trimmed()
    tags = {name: text for name, _, text in (tag.partition(":") for tag in field("Tags").split("|")) if name}
    red, green, blue = (float(part) for part in field("Color", "0.5 0.5 0.5").split())
    segment_id = field("ID", f"Segment_{key + 1}")
    return Record(
        segment_id, field("Name", segment_id), mask.like(mask.voxels.copy()), tags, (red, green, blue)
    )
