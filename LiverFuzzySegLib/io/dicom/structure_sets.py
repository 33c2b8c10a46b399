"""The regions of a DICOM RTSTRUCT, whose contours are filled on a fine grid of their own."""

from functools import partial
from pathlib import Path

import numpy as np

from ...core.grid import Grid
from ...core.volume import Volume
from ...errors import InputError
from ...result.codec import Record
from ..stored import LPS_TO_RAS, Stored
from .headers import parsing, read_dataset
from .segments import INSIDE, with_empty_planes
from .stack import Slice, Stack, stack_at

_PIXEL_MM = 0.5  # finer than any abdominal CT
_SAME_PLANE_MM = 0.15  # contours are often rounded to a tenth of a millimetre
_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")

_Regions = dict[int, tuple[str, list[np.ndarray]]]  # by number: the name, and the RAS points of each contour


def open_structure_set(path: Path) -> Stored:
    """Read the contours. Regions without closed ones, such as points of reference, are left out."""
    regions = _regions(path)
    contours = [contour for _, some in regions.values() for contour in some]
    if not contours:
        raise InputError("The RTSTRUCT holds no closed contours.")
    axes = _axes(max(contours, key=lambda contour: np.ptp(contour, axis=0).sum()))
    if max(np.ptp(contour @ axes[0]) for contour in contours) > 2 * _SAME_PLANE_MM:
        raise InputError(
            "The contours of the RTSTRUCT do not lie in parallel planes. Export it as a DICOM SEG."
        )
    levels = np.sort([np.mean(contour @ axes[0]) for contour in contours])
    levels = levels[np.diff(levels, prepend=-np.inf) > _SAME_PLANE_MM]
    if len(levels) < 2:
        raise InputError("The contours of the RTSTRUCT lie in one slice, so they enclose no volume.")
    across = np.concatenate(contours) @ axes[1:].T
    rows, columns = np.ceil(np.ptp(across, axis=0) / _PIXEL_MM).astype(int) + 1
    planes = np.outer(levels, axes[0]) + (across.min(axis=0) + _PIXEL_MM / 2) @ axes[1:]
    like = Slice(0, (rows, columns), planes[0], _PIXEL_MM * axes[1:], float(np.diff(levels).min()))
    planes = with_empty_planes(planes, like)
    stack = stack_at(planes, like)
    return Stored(
        stack.grid.shape, 1, partial(_read, regions, planes @ axes[0], axes[0], stack), is_drawn=True
    )


def _regions(path: Path) -> _Regions:
    with parsing(path):
        content = read_dataset(path, pixels=False)
        names = {
            int(each.ROINumber): str(each.get("ROIName") or "") for each in content.StructureSetROISequence
        }
        regions = {
            int(region.ReferencedROINumber): [
                np.asarray_chkfinite(each.ContourData, float).reshape(-1, 3) @ LPS_TO_RAS[:3, :3]
                for each in region.get("ContourSequence") or ()
                if each.ContourGeometricType in _CLOSED and len(each.ContourData) >= 3 * 3
            ]
            for region in content.ROIContourSequence
        }
        return {number: (names[number], contours) for number, contours in regions.items() if contours}


def _axes(contour: np.ndarray) -> np.ndarray:
    """Return the unit vectors k, j and i of a right-handed grid with slices parallel to a contour."""
    normal = np.linalg.svd(contour - contour.mean(axis=0), full_matrices=False)[2][-1]
    normal *= np.sign(normal[abs(normal).argmax()])
    rows = np.cross(normal, np.eye(3)[int(abs(normal).argmax() == 0)])
    rows /= np.linalg.norm(rows)
    return np.array([normal, rows, np.cross(rows, normal)])


def _read(regions: _Regions, levels: np.ndarray, normal: np.ndarray, stack: Stack) -> list[Record]:
    records = []
    for number, (name, contours) in regions.items():
        grid = stack.grid.cropped(
            (slice(0, len(stack.places)), *stack.grid.box_around(np.vstack(contours))[1:])
        )
        crossings = np.zeros((len(levels), grid.shape[1], grid.shape[2] + 1), np.uint8)
        for contour in contours:
            _cross(crossings[abs(levels - np.mean(contour @ normal)).argmin()], grid, contour)
        # A pixel behind an odd number of edges is inside, which also cuts out a contour within another.
        filled = np.bitwise_xor.accumulate(crossings, axis=2)[..., :-1] * np.uint8(INSIDE)
        mask = Volume(Stack(grid, stack.places, stack.is_even).resampled(filled), grid.ijk_to_ras).trimmed()
        records.append(Record(f"Segment_{number}", name, mask.like(mask.voxels > INSIDE // 2)))
    return records


def _cross(crossings: np.ndarray, grid: Grid, contour: np.ndarray) -> None:
    """Toggle, in each row, the first pixel behind each edge of a contour."""
    starts = grid.to_index(contour)[:, 1:]
    ends, rows = np.roll(starts, -1, axis=0), np.arange(len(crossings))
    edge, row = np.nonzero((starts[:, :1] <= rows) != (ends[:, :1] <= rows))
    down, along = (ends - starts)[edge].T
    column = np.ceil(starts[edge, 1] + (row - starts[edge, 0]) / down * along).astype(int)
    np.bitwise_xor.at(crossings, (row, column.clip(0, crossings.shape[1] - 1)), 1)
