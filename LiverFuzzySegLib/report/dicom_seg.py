"""DICOM SEG on the source images themselves, also where the scan had to be resampled for the work."""

from collections.abc import Sequence
from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom.sr.coding import Code

from .. import __version__
from ..core.grid import Grid
from ..core.volume import Volume
from ..measurements import planes
from ..result import appearance, codec
from ..result.findings import Findings, Segment
from .dicom_source import PROGRAM, discreet, frames_of, one_line, series_of, snomed, source_images, tracking
from .pictures import to_rgb

_SERIES_NUMBER = 900  # listed after the scanner's own series
_FUZZY_CLUSTERING = Code("123107", "DCM", "Cluster Analysis")


@discreet()
def write_dicom_seg(path: Path, findings: Findings, segments: Sequence[Segment]) -> None:
    """Write binary segments, which may overlap, with a frame for each source image that they touch."""
    images = source_images(findings.ct)
    frames = frames_of(images)
    # The system hands out zeroed memory only where it is written to, so each segment costs its own box.
    stack = np.zeros((len(segments), len(frames), *frames[0].shape[1:]), np.uint8)
    used = sorted(
        index
        for layer, segment in zip(stack, segments, strict=True)
        for index in _paint(layer, frames, segment.mask)
    )
    if len(images) == len(frames):
        images, stack = images[used[0] : used[-1] + 1], stack[:, used[0] : used[-1] + 1]
    hd.seg.Segmentation(
        source_images=images,
        pixel_array=np.moveaxis(stack, 0, -1),
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_described(findings, number, each) for number, each in enumerate(segments, 1)],
        content_label="LIVER",
        **series_of(findings, "segmentation", _SERIES_NUMBER),
    ).save_as(path)


def _paint(layer: np.ndarray, frames: Sequence[Grid], mask: Volume) -> list[int]:
    """Set the pixels that are more than half inside, and return the frames that have any.

    A frame that is a slice of the mask's lattice gets a plain copy.
    """
    mask, painted = planes.framed(mask), []
    corners, step_ras = mask.grid.corners(), mask.oriented_like(frames[0]).grid.steps[0]
    for number, (pixels, frame) in enumerate(zip(layer, frames, strict=True)):
        heights, box = frame.to_index(corners)[:, 0], frame.box_around(corners)[1:]
        if heights.min() < 0 < heights.max() and pixels[box].size:
            part = frame.cropped((slice(0, 1), *box))
            as_slice = Grid.from_steps(
                part.shape, np.array([step_ras, *part.steps[1:]]), part.to_ras((0, 0, 0))
            )
            if mask.shares_voxels_with(as_slice):
                pixels[box] = mask.on(as_slice)[0]
            else:
                pixels[box] = planes.interpolate(mask.voxels, planes.slice_indices(part, 0, mask.grid)) > 0.5
            painted += [number] * bool(pixels[box].any())
    return painted


def _described(findings: Findings, number: int, segment: Segment) -> hd.seg.SegmentDescription:
    category, kind, *regions = (snomed(code) for code in appearance.codes(segment) if code)
    identifier, uid = tracking(findings, segment)
    described = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=one_line(segment.name) or segment.default_name,
        tracking_id=identifier,
        tracking_uid=uid,
        segmented_property_category=category,
        segmented_property_type=kind,
        anatomic_regions=regions or None,
        algorithm_type="SEMIAUTOMATIC" if segment.edited else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(PROGRAM, _FUZZY_CLUSTERING, __version__),
        display_color=hd.color.CIELabColor.from_rgb(*to_rgb(appearance.color(segment))),
    )
    if description := codec.description(segment):
        described.SegmentDescription = description
    return described
