"""What the DICOM SEG and the structured report share: their source images, series and identifiers."""

import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import highdicom as hd
import pydicom
from pydicom.sr.coding import Code

from .. import __version__
from ..core.grid import Grid
from ..core.volume import Volume
from ..errors import InputError
from ..io.dicom.headers import read_dataset
from ..io.reading import extension
from ..io.stored import LPS_TO_RAS
from ..result import appearance
from ..result.findings import Findings, Segment, scan_digest

PROGRAM = "LiverFuzzySeg"
_NAME_BYTES = 64
_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, PROGRAM)
# DICOM wants these present, if need be empty, but anonymisers remove them.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID",
    "StudyDate", "StudyTime",
)  # fmt: skip
_NEEDED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "FrameOfReferenceUID")
# One export asks for a scan's headers four times. Each entry starts with the times of its files.
_read: WeakKeyDictionary[Volume, tuple[list[int], list[pydicom.Dataset]]] = WeakKeyDictionary()


@contextmanager
def discreet() -> Iterator[None]:
    """Silence the libraries' warnings about odd values, since they quote the patient's name."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


@discreet()
def source_images(ct: Volume) -> Sequence[pydicom.Dataset]:
    """Return the headers of the images that a SEG of this scan refers to, or refuse the scan."""
    files = dict.fromkeys(ct.source.files)
    if not all(file.is_file() for file in files):
        raise InputError(
            "A DICOM SEG refers to the images of the scan, and those have been moved or deleted."
        )
    changed = [file.stat().st_mtime_ns for file in files]
    if ct not in _read or _read[ct][0] != changed:
        _read[ct] = changed, _checked_images(ct, list(files))
    return _read[ct][1]


def _checked_images(ct: Volume, files: Sequence[Path]) -> list[pydicom.Dataset]:
    images = [read_dataset(file, pixels=False) for file in files if not extension(file)]
    if not images or len(images) < len(files):
        raise InputError("A DICOM SEG can be written only for a scan that was read from DICOM files.")
    for image in images:
        if lacking := [name for name in _NEEDED if not image.get(name)]:
            raise InputError(f"A DICOM SEG cannot refer to these images: they lack their {lacking[0]}.")
        image.decode()  # with its own character set, since the SEG is in UTF-8
        for name in _MAY_BE_EMPTY:
            image.setdefault(name, None)
        if "PerFrameFunctionalGroupsSequence" not in image and not image.get("SliceThickness"):
            image.SliceThickness = f"{ct.spacing[0]:.4f}"  # a SEG must state one
    if len({image.SeriesInstanceUID for image in images}) > 1:
        raise InputError("A DICOM SEG cannot refer to these images: each has a series UID of its own.")
    places = [tuple(grid.to_ras((0, 0, 0)).round(2)) for grid in frames_of(images)]
    if len(set(places)) < len(places) or 1 < len(images) < len(places):
        raise InputError(
            "A DICOM SEG can refer to a multi-frame file only if that holds the whole scan, and nothing else."
        )
    return images


def frames_of(images: Sequence[pydicom.Dataset]) -> list[Grid]:
    """Return a grid of one slice for each frame of some images."""
    frames = []
    for image in images:
        for frame in range(1, int(image.get("NumberOfFrames", 1)) + 1):
            number = frame if "PerFrameFunctionalGroupsSequence" in image else None
            matrix = hd.spatial.PixelToReferenceTransformer.for_image(image, frame_number=number).affine
            frames.append(Grid((1, image.Rows, image.Columns), LPS_TO_RAS @ matrix))
    return frames


def series_of(findings: Findings, content: str, number: int) -> dict[str, Any]:
    """Return the keywords with which highdicom starts a new series of one object."""
    purpose = "published method, for comparison only" if findings.settings.as_published else "research only"
    return {
        "series_instance_uid": hd.UID(),
        "series_number": number,
        "series_description": f"Liver {content} ({purpose})",
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": PROGRAM,
        "manufacturer_model_name": PROGRAM,
        "software_versions": __version__,
        "device_serial_number": "none",
        "specific_character_set": "ISO_IR 192",
    }


def tracking(findings: Findings, segment: Segment) -> tuple[str, str]:
    """Return the name and the UID by which a PACS knows a segment on every date."""
    baseline = findings.history.get("baseline") or scan_digest(findings.ct)
    return segment.default_name, uid_of(f"{baseline}/{segment.id}")


def uid_of(name: str) -> str:
    """Return a UID that is always the same for one name."""
    return hd.UID.from_uuid(str(uuid.uuid5(_NAMESPACE, name)))


def snomed(code: appearance.Code) -> Code:
    """Return a code of `appearance` as pydicom has it."""
    return Code(code[0], "SCT", code[1])


def one_line(name: str) -> str:
    """Return as much of a name as a DICOM string holds."""
    return " ".join(name.replace("\\", "/").split()).encode()[:_NAME_BYTES].decode(errors="ignore")
