"""What the files under a folder say about their images. No pixels are read here."""

import io
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
import pydicom.misc
from pydicom import uid
from pydicom.dataset import Dataset

from ...core.source import Source
from ...errors import InputError
from ..stored import LPS_TO_RAS
from .stack import Slice

PREAMBLE_BYTES = 132
_START_BYTES = 512  # the class is among the first attributes
_CT_CLASSES = (uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage)
_DEFLATED = uid.DeflatedExplicitVRLittleEndian  # read to its end even for the header
_READABLE = (
    *uid.UncompressedTransferSyntaxes, *uid.RLETransferSyntaxes, *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes,
)  # fmt: skip
_COUNTER_NAME = r"(i|im|img|image|ct|slice)?[-_.]?0*\d{1,4}([-_.]0*\d{1,4})?(\.dcm)?"
_DECIMALS = (
    "ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness",
    "SpacingBetweenSlices", "RescaleSlope", "RescaleIntercept",
)  # fmt: skip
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
    study_uid: str = field(repr=False)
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
    structure_sets: list[Path] = field(default_factory=list)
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
                elif header.get("Modality") == "RTSTRUCT":
                    listing.structure_sets.append(path)
                elif _should_have_pixels(header):
                    raise damaged(path)
        except InputError:
            listing.broken[path] = series_uid
    listing.frames = _with_shared_uids(listing.frames)
    return listing


def _with_shared_uids(frames: list[Frame]) -> list[Frame]:
    """Join the slices of one folder and series number, to which an anonymiser gave a series UID each."""
    sizes = Counter(frame.series_uid for frame in frames)
    firsts: dict[tuple[Path, Source], str] = {}
    return [
        replace(frame, series_uid=firsts.setdefault((frame.path.parent, frame.source), frame.series_uid))
        if sizes[frame.series_uid] == 1 and frame.source.modality != "SEG"
        else frame
        for frame in frames
    ]


def damaged(path: Path) -> InputError:
    """Return the refusal of a file that failed. A name that is more than a counter may be the patient's."""
    which, fault = "One DICOM file", "is truncated or damaged. Copy or export the series again."
    if not os.access(path, os.R_OK):
        fault = "cannot be read. Check that you may open it."
    with suppress(Exception), warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
        header = read_dataset(stream, pixels=False)
        syntax = header.file_meta.TransferSyntaxUID
        has_pixels = bool(stream.read(1))
        if has_pixels and syntax not in _READABLE:
            fault = f"is compressed as {syntax.name!r}, which cannot be read. Export the series uncompressed."
        elif (
            has_pixels
            and "PerFrameFunctionalGroupsSequence" not in header
            and not all(map(header.get, _DECIMALS[:3]))
        ):
            fault = "does not say where it lies in the patient. Export the series again, with its geometry."
        which = f"DICOM image {int(header.InstanceNumber)}"
    if re.fullmatch(_COUNTER_NAME, path.name, re.IGNORECASE):
        which += f" ({path.name!r})"
    return InputError(f"{which} {fault}")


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
    for keyword in _DECIMALS:  # some programs write the decimal comma of their country
        if keyword in dataset and isinstance(text := dataset.get_item(keyword).value, bytes) and b"," in text:
            dataset.add_new(keyword, "DS", text.decode().strip(" \0").replace(",", ".").split("\\"))
    return dataset


def _is_dicom(path: Path) -> bool:
    """A file without the preamble is DICOM if pydicom finds in it what kind of object it holds."""
    if pydicom.misc.is_dicom(path):
        return True
    with suppress(Exception), path.open("rb") as stream:
        start = pydicom.dcmread(io.BytesIO(stream.read(_START_BYTES)), force=True)
        return "SOPClassUID" in start or "MediaStorageSOPClassUID" in start.file_meta
    return False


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
    with suppress(ValueError, NotImplementedError, pydicom.errors.BytesLengthException):
        return "" if (value := dataset.get(keyword)) is None else str(value)
    return ""


def _frame(path: Path, index: int, places: list[Dataset], source: Source) -> Frame:
    """Take each attribute from the first place that has it: the frame, all frames, or the file."""

    def find(keyword: str, default: Any = "") -> Any:
        return next((value for place in places if (value := place.get(keyword)) not in (None, "")), default)

    def optional(keyword: str) -> float:
        """Return a number that the geometry does not need, or 0 if it is absent or no number."""
        with suppress(ValueError):
            return float(np.nan_to_num(float(text(keyword).replace(",", ".")), posinf=0, neginf=0))
        return 0.0

    def text(keyword: str) -> str:
        return next(filter(None, (_text(place, keyword) for place in places)), "")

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
    time = text("FrameAcquisitionDateTime")[8:] or text("AcquisitionTime") or text("ContentTime")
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
        study_uid=text("StudyInstanceUID"),
        number=index + 1 if len(places) > 1 else int(optional("InstanceNumber")),
        shape=(int(header.Rows), int(header.Columns)),
        position=origin,
        steps=steps,
        thickness_mm=abs(optional("SpacingBetweenSlices") or optional("SliceThickness")) or 1.0,
        slope=float(find("RescaleSlope", 1)),
        intercept=float(find("RescaleIntercept", 0)),
        is_scout=is_scout or not is_placed,
        time=time,
        phase_keys=(*map(text, keys), time),
        segment=int(find("ReferencedSegmentNumber", 0)),
        source=source,
    )
