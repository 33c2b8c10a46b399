"""DICOM SEG on the source images themselves, also where the scan had to be resampled for the work."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.coding import Code

from .. import __version__
from ..core.grid import Grid
from ..core.volume import Volume
from ..errors import InputError
from ..io.dicom.headers import read_dataset
from ..io.reading import extension
from ..measurements import planes
from ..result import appearance, codec
from ..result.findings import Findings, Segment
from .pictures import to_rgb

_PROGRAM = "LiverFuzzySeg"
_SERIES_NUMBER = 900  # listed after the scanner's own series
_SERIES = "Liver segmentation (research only)"
_AS_PUBLISHED = "Liver, published recipe (for comparison only)"
_LABEL_BYTES = 64
_LPS_TO_RAS = np.array([-1, -1, 1])
_FUZZY_CLUSTERING = Code("123107", "DCM", "Cluster Analysis")
# DICOM wants these present, if need be empty, but anonymisers remove them.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID",
    "StudyDate", "StudyTime",
)  # fmt: skip
_NEEDED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "FrameOfReferenceUID")


@contextmanager
def _discreet() -> Iterator[None]:
    """Silence the libraries' warnings about odd values, since they quote the patient's name."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


@_discreet()
def source_images(ct: Volume) -> Sequence[pydicom.Dataset]:
    """Return the headers of the images that a SEG of this scan refers to, or refuse the scan."""
    files = dict.fromkeys(ct.source.files)
    if not all(file.is_file() for file in files):
        raise InputError(
            "A DICOM SEG refers to the images of the scan, and those have been moved or deleted."
        )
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
    places = [tuple(frame.to_ras((0, 0, 0)).round(2)) for image in images for frame in _frame_grids(image)]
    if len(set(places)) < len(places) or 1 < len(images) < len(places):
        raise InputError(
            "A DICOM SEG can refer to a multi-frame file only if that holds the whole scan, and nothing else."
        )
    return images


@_discreet()
def write_dicom_seg(path: Path, findings: Findings, segments: Sequence[Segment]) -> None:
    """Write binary segments, which may overlap, with a frame for each source image that they touch."""
    images = source_images(findings.ct)
    frames = [grid for image in images for grid in _frame_grids(image)]
    # The system hands out zeroed memory only where it is written to, so each segment costs its own box.
    stack = np.zeros((len(segments), len(frames), *frames[0].shape[1:]), np.uint8)
    for layer, segment in zip(stack, segments, strict=True):
        _paint(layer, frames, segment.mask)
    used = np.flatnonzero(stack.any(axis=(0, 2, 3)))
    if len(images) == len(frames):
        images, stack = images[used[0] : used[-1] + 1], stack[:, used[0] : used[-1] + 1]
    hd.seg.Segmentation(
        source_images=images,
        pixel_array=np.moveaxis(stack, 0, -1),
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_described(number, each) for number, each in enumerate(segments, 1)],
        series_instance_uid=hd.UID(),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=_PROGRAM,
        manufacturer_model_name=_PROGRAM,
        software_versions=__version__,
        device_serial_number="none",
        series_description=_AS_PUBLISHED if findings.settings.as_published else _SERIES,
        content_label="LIVER",
        specific_character_set="ISO_IR 192",
    ).save_as(path)


def _frame_grids(image: pydicom.Dataset) -> list[Grid]:
    """Return a grid of one slice for each frame."""
    grids = []
    for frame in range(1, int(image.get("NumberOfFrames", 1)) + 1):
        number = frame if "PerFrameFunctionalGroupsSequence" in image else None
        matrix = hd.spatial.PixelToReferenceTransformer.for_image(image, frame_number=number).affine
        grids.append(Grid((1, image.Rows, image.Columns), matrix * np.append(_LPS_TO_RAS, 1)[:, None]))
    return grids


def _paint(layer: np.ndarray, frames: Sequence[Grid], mask: Volume) -> None:
    """Set the pixels that are more than half inside. On the CT's own lattice that is an exact copy."""
    mask = planes.framed(mask)
    corners = mask.grid.corners()
    for pixels, frame in zip(layer, frames, strict=True):
        heights, box = frame.to_index(corners)[:, 0], frame.box_around(corners)[1:]
        if heights.min() < 0 < heights.max() and pixels[box].size:
            index = planes.slice_indices(frame.cropped((slice(0, 1), *box)), 0, mask.grid)
            pixels[box] = planes.interpolate(mask.voxels, index) > 0.5


def _described(number: int, segment: Segment) -> hd.seg.SegmentDescription:
    category, kind, *regions = (Code(code[0], "SCT", code[1]) for code in appearance.codes(segment) if code)
    name = " ".join(segment.name.replace("\\", "/").split())
    described = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=name.encode()[:_LABEL_BYTES].decode(errors="ignore") or segment.default_name,
        segmented_property_category=category,
        segmented_property_type=kind,
        anatomic_regions=regions or None,
        algorithm_type="SEMIAUTOMATIC" if segment.edited else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(_PROGRAM, _FUZZY_CLUSTERING, __version__),
        display_color=hd.color.CIELabColor.from_rgb(*to_rgb(appearance.color(segment))),
    )
    if description := codec.description(segment):
        described.SegmentDescription = description
    return described
