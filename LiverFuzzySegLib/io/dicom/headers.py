"""What the files under a folder say about their images. No pixels are read here."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset

from ...core.source import Source
from ...errors import InputError
from ..stored import LPS_TO_RAS
from .stack import Slice

PREAMBLE_BYTES = 132
_BARE_STARTS = (b"\x08\x00\x00\x00", b"\x08\x00\x05\x00", b"\x08\x00\x08\x00", b"\x08\x00\x16\x00")
_CT_CLASSES = (uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage)
_DEFLATED = uid.DeflatedExplicitVRLittleEndian  # read to its end even for the header
_COUNTER_NAME = r"(i|im|img|image|ct|slice)?[-_.]?0*\d{1,4}([-_.]0*\d{1,4})?(\.dcm)?"
_TO_RAS = LPS_TO_RAS[:3, :3]


@dataclass(frozen=True, eq=False)
class Frame(Slice):
    """One image: a file, or one frame of a multi-frame file.

    Attributes
    ----------
    phase_keys
        Values that may tell contrast phases apart, the most telling first.
    segment
        In a DICOM SEG, the number of the segment.
    """

    path: Path = field(repr=False)
    index: int
    image_uid: str = field(repr=False)
    series_uid: str = field(repr=False)
    slope: float
    intercept: float
    is_scout: bool
    time: str
    phase_keys: tuple[str, ...]
    segment: int
    source: Source

    @property
    def key(self) -> tuple[object, ...]:
        """What two copies of the same image share."""
        return self.series_uid, self.image_uid, self.index, self.number, *self.phase_keys, *self.position


@dataclass
class Listing:
    """The frames in some files, the DICOM files that are broken (with their series UID), and the rest."""

    frames: list[Frame] = field(default_factory=list)
    broken: dict[Path, str] = field(default_factory=dict)
    others: list[Path] = field(default_factory=list)


def list_frames(paths: Iterable[Path]) -> Listing:
    """Read the headers of files. Reports, directories and other DICOM without images are passed over."""
    listing = Listing()
    for path in paths:
        series_uid = ""
        try:
            with parsing(path):
                if not _is_dicom(path):
                    listing.others.append(path)
                    continue
                with path.open("rb") as stream:
                    header = read_dataset(stream, pixels=False)
                    has_pixels = bool(stream.read(1)) or header.file_meta.TransferSyntaxUID == _DEFLATED
                series_uid = str(header.get("SeriesInstanceUID", ""))
                if has_pixels:
                    listing.frames += _frames(path, header)
                elif _should_have_pixels(header):
                    raise damaged(path)
        except InputError:
            listing.broken[path] = series_uid
    return listing


def damaged(path: Path) -> InputError:
    """Return the refusal of a broken DICOM file. A name that is more than a counter may name the patient."""
    which = "One DICOM file"
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        which = f"DICOM image {int(read_dataset(path, pixels=False).InstanceNumber)}"
    if re.fullmatch(_COUNTER_NAME, path.name, re.IGNORECASE):
        which += f" ({path.name!r})"
    return InputError(f"{which} is truncated or damaged. Copy or export the series again.")


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Refuse a file on which pydicom fails, and silence its warnings, which quote patients' data."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception:  # pydicom has no error class of its own for a broken file
        raise damaged(path) from None


def read_dataset(file: Path | BinaryIO, *, pixels: bool) -> Dataset:
    """Read a file, also one that was stored without the preamble and the file meta information."""
    dataset = pydicom.dcmread(file, stop_before_pixels=not pixels, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        )
    return dataset


def _is_dicom(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(PREAMBLE_BYTES)
    return start[128:] == b"DICM" or start.startswith(_BARE_STARTS)


def _should_have_pixels(header: Dataset) -> bool:
    kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
    return not len(header) or kind in (None, uid.SegmentationStorage, *_CT_CLASSES)


def _frames(path: Path, header: Dataset) -> list[Frame]:
    if "Rows" not in header:
        return []
    source = Source(
        modality=_text(header, "Modality"),
        patient_name=_text(header, "PatientName"),
        patient_id=_text(header, "PatientID"),
        study_date=_text(header, "StudyDate"),
        study_description=_text(header, "StudyDescription"),
        series_number=_text(header, "SeriesNumber"),
        series_description=_text(header, "SeriesDescription"),
    )
    groups = header.get("PerFrameFunctionalGroupsSequence")
    if not groups:
        first, count = _frame(path, 0, [header], source), int(header.get("NumberOfFrames") or 1)
        # Frames without positions of their own are a film. Two of them are enough to refuse it.
        return [first] if count == 1 else [replace(first, index=index, is_scout=True) for index in (0, 1)]
    shared = _items(header.get("SharedFunctionalGroupsSequence") or [])
    return [
        _frame(path, index, [*_items([own]), *shared, header], source) for index, own in enumerate(groups)
    ]


def _items(groups: Iterable[Dataset]) -> list[Dataset]:
    return [each.value[0] for group in groups for each in group if each.VR == "SQ" and each.value]


def _text(dataset: Dataset, keyword: str) -> str:
    value = dataset.get(keyword)
    return "" if value is None else str(value)


def _frame(path: Path, index: int, places: list[Dataset], source: Source) -> Frame:
    """Take each attribute from the first place that has it: the frame, all frames, or the file."""

    def find(keyword: str, default: Any = "") -> Any:
        return next((value for place in places if (value := place.get(keyword)) not in (None, "")), default)

    header = places[-1]
    position, cosines = find("ImagePositionPatient", None), find("ImageOrientationPatient", None)
    spacing = find("PixelSpacing", None)
    is_placed = position is not None and cosines is not None and spacing is not None
    is_scout = "LOCALIZER" in find("ImageType", ())
    if (
        not is_placed
        and not is_scout
        and "AXIAL" in find("ImageType", ())
        and find("SOPClassUID") in _CT_CLASSES
    ):
        raise damaged(path)
    along_row, along_column = np.array(cosines or (1, 0, 0, 0, 1, 0), float).reshape(2, 3) @ _TO_RAS
    steps = np.array([along_column, along_row]) * np.array(spacing or (1, 1), float)[:, None]
    origin = np.array(position or (0, 0, 0), float) @ _TO_RAS
    if not np.isfinite([origin, *steps]).all() or not np.cross(*steps).any():
        raise damaged(path)
    time = str(find("FrameAcquisitionDateTime"))[8:] or str(find("AcquisitionTime") or find("ContentTime"))
    keys = (
        "AcquisitionNumber",
        "FrameAcquisitionNumber",
        "TemporalPositionIdentifier",
        "TemporalPositionIndex",
    )
    return Frame(
        path=path,
        index=index,
        image_uid=str(find("SOPInstanceUID")),
        series_uid=str(find("SeriesInstanceUID")),
        number=index + 1 if len(places) > 1 else int(find("InstanceNumber", 0)),
        shape=(int(header.Rows), int(header.Columns)),
        position=origin,
        steps=steps,
        thickness_mm=abs(float(find("SpacingBetweenSlices", 0) or find("SliceThickness", 0))) or 1.0,
        slope=float(find("RescaleSlope", 1)),
        intercept=float(find("RescaleIntercept", 0)),
        is_scout=is_scout or not is_placed,
        time=time,
        phase_keys=(*(str(find(key)) for key in keys), time),
        segment=int(find("ReferencedSegmentNumber", 0)),
        source=source,
    )
