"""The true places of a series' slices, which Slicer's DICOM module keeps in a grid transform.

That module stacks the slices evenly, whatever is missing or uneven, and adds a transform that shifts
each one back. Reading the places from it lets the library treat the series just as it treats the files.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.io.dicom.stack import Slice, Stack, heights

from ..steps import Steps

_MOST_BEND_MM = 0.25  # the corners of a slice that was only shifted differ by rounding alone


def shiftsOf(transformNode: Any, volume: Volume) -> np.ndarray | None:
    """Return how far a transform shifts each slice of a volume, or None if it is of another kind."""
    if transformNode is None or not transformNode.IsA("vtkMRMLGridTransformNode"):
        return None
    count, rows, columns = volume.voxels.shape
    toParent = transformNode.GetTransformToParent()
    field = toParent.GetDisplacementGrid() if toParent.IsA("vtkGridTransform") else None
    if field is None or field.GetDimensions() != (2, 2, count):
        return None
    corners = volume.grid.to_ras([(k, j, i) for k in range(count) for j in (0, rows) for i in (0, columns)])
    shifts = ([toParent.TransformPoint(each) for each in corners.tolist()] - corners).reshape(count, 4, 3)
    return shifts[:, 0] if np.ptp(shifts, axis=1).max() <= _MOST_BEND_MM else None


def slicesOf(volume: Volume, shifts: np.ndarray, numbers: Sequence[int]) -> tuple[list[Slice], np.ndarray]:
    """Return the shifted slices of a volume and a view of its voxels, both in the order of their heights."""
    grid, (count, rows, columns) = volume.grid, volume.voxels.shape
    positions = grid.to_ras([(k, 0, 0) for k in range(count)]) + shifts
    slices = [
        Slice(number, (rows, columns), position, grid.steps[1:], grid.spacing[0])
        for number, position in zip(numbers or [0] * count, positions, strict=True)
    ]
    levels = heights(slices)
    order = slice(None, None, 1 if levels[0] <= levels[-1] else -1)
    return slices[order], volume.voxels[order]


def stacked(stack: Stack, voxels: np.ndarray) -> Steps:
    """Return the slices on the even grid of their stack, which is filled a slice a step."""
    if not stack.is_even:
        given, voxels = voxels, np.empty(stack.grid.shape, voxels.dtype)
        for index in range(len(voxels)):
            yield _("Placing the slices"), index / len(voxels)
            voxels[index] = stack.slice_among(given, index)
    return Volume(voxels, stack.grid.ijk_to_ras)
