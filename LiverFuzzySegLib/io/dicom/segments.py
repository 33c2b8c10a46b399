"""The segments of a DICOM SEG: binary, fractional or label map."""

from functools import partial

import numpy as np
from pydicom.dataset import Dataset

from ...core.volume import Volume
from ...errors import InputError
from ...result.codec import MARK_TAG, TERMINOLOGY_TAG, Record
from ..stored import Stored
from .headers import Frame, parsing, read_dataset
from .pixels import stored_pixels
from .stack import SAME_PLANE_MM, Slice, Stack, gaps, heights, normal, stack_at

INSIDE = 255  # so that interpolation between uneven slices keeps its fractions in uint8


def open_segments(frames: list[Frame]) -> Stored:
    """Place the sorted frames of a DICOM SEG, which may leave out the slices that are empty."""
    if len({frame.path for frame in frames}) > 1:
        raise InputError("There are several DICOM SEG files here. Give the one to use.")
    levels = heights(frames)
    planes = np.array([frame.position for frame in frames])[np.diff(levels, prepend=-np.inf) >= SAME_PLANE_MM]
    positions = with_empty_planes(planes, frames[0])
    slices = abs(levels[:, None] - positions @ normal(frames[0])).argmin(axis=1)
    stack = stack_at(positions, frames[0])
    return Stored(stack.grid.shape, 1, partial(_read, frames, slices, len(positions), stack))


def with_empty_planes(planes: np.ndarray, like: Slice) -> np.ndarray:
    """Return the positions of sorted planes, with those between them that were left out as empty."""
    levels = planes @ normal(like)
    steps = np.diff(levels)
    if len(steps) and steps.min() > 1.5 * like.thickness_mm:  # no two of the stored planes are neighbours
        empty = dict.fromkeys(range(len(steps)), like.thickness_mm)
    else:
        empty = gaps(levels, np.ones(len(steps), bool))
    counts = [round(step / empty.get(index, step)) for index, step in enumerate(steps)]
    runs = [
        np.linspace(planes[index], planes[index + 1], count, endpoint=False)
        for index, count in enumerate(counts)
    ]
    return np.concatenate([*runs, planes[-1:]])


def _read(frames: list[Frame], slices: np.ndarray, count: int, stack: Stack) -> list[Record]:
    with parsing(frames[0].path):
        header = read_dataset(frames[0].path, pixels=False)
        is_label_map = header.SegmentationType == "LABELMAP"
        half = header.get("MaximumFractionalValue", 1) / 2
        described = {
            int(item.SegmentNumber): (str(item.get("SegmentLabel", "")), _tags(item))
            for item in header.SegmentSequence
            if item.SegmentNumber
        }
    packed: dict[int, dict[int, np.ndarray]] = {number: {} for number in described}
    for place, pixels in stored_pixels(frames):
        for number in described if is_label_map else described.keys() & {frames[place].segment}:
            packed[number][slices[place]] = np.packbits(
                pixels == number if is_label_map else pixels > half, -1
            )
    records = []
    for number, (name, tags) in described.items():
        voxels = np.zeros((count, *frames[0].shape), np.uint8)
        for index, bits in packed[number].items():
            voxels[index] = INSIDE * np.unpackbits(bits, -1, count=voxels.shape[2])
        mask = Volume(stack.resampled(voxels), stack.grid.ijk_to_ras).trimmed()
        inside = mask.like(mask.voxels > INSIDE // 2)
        records.append(Record(f"Segment_{number}", name, inside, tags))
    return records


def _tags(item: Dataset) -> dict[str, str]:
    return {TERMINOLOGY_TAG: _terminology(item), MARK_TAG: str(item.get("SegmentDescription", ""))}


def _terminology(item: Dataset) -> str:
    """Return a segment's codes as Slicer's `TerminologyEntry` tag holds them, old SRT codes as SCT."""
    from pydicom.sr.coding import snomed_mapping

    def code(keyword: str) -> str:
        if not item.get(keyword):
            return "^^"
        entry = item[keyword][0]
        scheme, value = entry.get("CodingSchemeDesignator", ""), entry.get("CodeValue", "")
        if scheme == "SRT" and value in snomed_mapping["SRT"]:
            scheme, value = "SCT", snomed_mapping["SRT"][value]
        return f"{scheme}^{value}^{entry.get('CodeMeaning', '')}"

    category, kind = code("SegmentedPropertyCategoryCodeSequence"), code("SegmentedPropertyTypeCodeSequence")
    return "~".join(["", category, kind, "^^", "", code("AnatomicRegionSequence"), "^^"])
