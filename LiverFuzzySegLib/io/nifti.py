"""NIfTI-1 and NIfTI-2, decoded by nibabel."""

import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError
from numpy.lib.recfunctions import structured_to_unstructured

from ..anatomy.scan import shear
from ..core.grid import Grid
from ..core.labels import VESSEL
from ..core.source import Notice, Source
from ..core.threads import slabs
from ..core.volume import Volume
from ..errors import InputError
from ..result.codec import Record
from .inflating import inflated
from .stored import LPS_TO_RAS, Stored, damaged, frames_4d, grey, labelled_records, stacked

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # by NIfTI's codes for metres and micrometres
_SCANNER_CODE = 1
_SAME_PLACE_MM = 1.0  # at the corners; a quaternion in float32 rounds a half turn by a good part of this
_LEAST_SHEAR = 1e-4
_MOST_HEADER_BYTES = 1 << 20
_LABEL = r'<Label [^>]*?Key="(\d{1,5})"[^>]*>\s*(?:<!\[CDATA\[)?([^\]<]*)'
_FAULTS = (OSError, EOFError, zlib.error, HeaderDataError, WrapStructError, ValueError, KeyError)


def open_nifti(path: Path) -> Stored:
    """Read the header of a `.nii` or `.nii.gz` file."""
    with _opened(path) as (header, _):
        size, stored_type = header.get_data_shape(), header.get_data_dtype()
    if stored_type.kind == "c":
        raise InputError("This image holds complex numbers, as raw MR data does. It is not a CT.")
    shape, itemsize = (*size, 1, 1)[2::-1], min(stored_type.itemsize, 4)
    if (count := math.prod(size[3:])) > 1:
        return frames_4d(shape, itemsize, count, partial(_read, path, shape))
    return Stored(shape, itemsize, lambda: _read(path, shape)[0], partial(_read_named, path, shape))


def _read_named(path: Path, shape: tuple[int, ...]) -> Volume | list[Record]:
    """Return a label map as segments if its header names the labels, as TotalSegmentator's does."""
    with _opened(path) as (header, stream):
        table = stream.read(min(header.get_data_offset(), _MOST_HEADER_BYTES) - stream.tell()).decode(
            errors="ignore"
        )
    names = {int(key): name.strip() for key, name in re.findall(_LABEL, table) if int(key)}
    image = _read(path, shape)[0]
    has_liver = "liver" in map(str.casefold, names.values())
    return labelled_records(image, names) if has_liver or len(names) > VESSEL else image


def first_slice(path: Path) -> np.ndarray:
    """Return the voxels at k = 0, for a quick look at what a file holds."""
    shape = open_nifti(path).shape
    with _opened(path) as (header, stream):
        return ArrayProxy(stream, header, mmap=False).reshape((*shape[:0:-1], -1))[:, :, 0]


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """Yield the header and the stream. nibabel would look for another file if the letter case is mixed."""
    try:
        with path.open("rb") as file:
            stream = inflated(file) if path.suffix.lower() == ".gz" else file
            is_second = nibabel.Nifti2Header.may_contain_header(stream.read(nibabel.Nifti2Header.sizeof_hdr))
            stream.seek(0)
            kind = nibabel.Nifti2Header if is_second else nibabel.Nifti1Header
            header = kind(stream.read(kind.sizeof_hdr), check=False)
            if header["magic"] != kind.single_magic:
                raise damaged(path)
            header.set_data_offset(max(header.get_data_offset(), kind.single_vox_offset))  # some write 0
            yield header, stream
    except InputError:
        raise
    except _FAULTS as error:
        raise damaged(path) from error


def _read(path: Path, frame_shape: tuple[int, ...]) -> list[Volume]:
    """Return the frames, which the file holds as one long stack of slices."""
    with _opened(path) as (header, stream):
        proxy = ArrayProxy(stream, header, mmap=False).reshape((*frame_shape[:0:-1], -1))
        shape = proxy.shape[::-1]
        # A slab at a time, because nibabel scales in float64 and gzip copies what it is asked for.
        parts = ((slab, proxy[:, :, slab].T) for slab in slabs(shape))
        if proxy.dtype.names:
            voxels = np.concatenate([grey(structured_to_unstructured(part)) for _, part in parts])
        elif (proxy.slope, proxy.inter) != (1, 0) or proxy.dtype.itemsize > 4:
            voxels = stacked(shape, parts)
        else:
            voxels = np.empty(shape, proxy.dtype.newbyteorder("="))
            for slab, part in parts:
                voxels[slab] = part
        stream.read(1)  # gzip compares its checksum only at the end
        matrix, notices = _geometry(header, frame_shape)
    source = Source(files=(path,), notices=notices)
    return [Volume(frame, matrix, source) for frame in voxels.reshape(-1, *frame_shape)]


def _geometry(header: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, tuple[Notice, ...]]:
    """Choose between sform and qform as Slicer does, so that results lie on the scan that it shows."""
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1  # many writers leave this sign at 0
    header["pixdim"][1:4] = np.where(header["pixdim"][1:4] == 0, 1, abs(header["pixdim"][1:4]))
    scale = np.diag([*[_MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)] * 3, 1])
    sform = scale @ header.get_sform() if header["sform_code"] > 0 else None
    qform = scale @ header.get_qform() if header["qform_code"] > 0 else None
    if sform is None and qform is None:
        text = "The file does not say how the patient lies. Check left and right, and head and feet."
        matrix = scale @ LPS_TO_RAS @ np.diag([*header["pixdim"][1:4], 1])
        return matrix, (Notice("scan-no-orientation", text),)
    if sform is None or qform is None:
        return (qform if sform is None else sform), ()  # type: ignore[return-value]
    by_sform = Grid(shape, sform)
    # A qform cannot hold a shear, so beside a sheared sform it is only an approximation.
    if shear(by_sform) > _LEAST_SHEAR:
        return sform, ()
    if abs(by_sform.corners() - Grid(shape, qform).corners()).max() < _SAME_PLACE_MM:
        return sform, ()
    name, matrix = ("sform", sform) if header["sform_code"] == _SCANNER_CODE else ("qform", qform)
    text = (
        f"The file gives two different positions for the patient (qform and sform). The {name} was used, "
        "as in Slicer. Check left and right."
    )
    return matrix, (Notice("scan-two-orientations", text),)
