"""Changes from the worker, written into a segmentation node.

Label maps and surfaces are built aside, one a step. Only then is the node touched, all at once, so
that a cancel or a failure leaves the scene as it was.
"""

from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.result.findings import Role
from LiverFuzzySegLib.worker.messages import Change, Changes

from ..steps import Steps
from . import geometry
from .inputs import LABELMAP

SURFACE = "Closed surface"
_REFERENCE_GEOMETRY = "Reference image geometry"
# These follow every move of a landmark, so they take the method that is eight times faster and less smooth.
_REDRAWN_OFTEN = (Role.COUINAUD, Role.REMNANT, Role.RESECTED)
_SURFACE_NETS = ("Conversion method", "SurfaceNets smoothing")
_COUINAUD_STEP_MM = 2.5  # their boundaries are known to a centimetre, and most readings never show them


def prepare(changes: Changes, segmentation: Any, toNode: np.ndarray) -> Steps:
    """Return a `vtkSegment` for each change that has new voxels, by its ID."""
    withSurfaces = not segmentation.GetNumberOfSegments() or segmentation.ContainsRepresentation(SURFACE)
    changed = [change for change in changes.written if change.key is not None]
    segments = {}
    for index, change in enumerate(changed):
        record = change.record
        status = _("Building the 3D surfaces"), index / len(changed)
        yield status
        segment = segments[record.id] = slicer.vtkSegment()
        labelmap = geometry.labelmapOf(record.mask, changes.grid, toNode)
        segment.AddRepresentation(LABELMAP, labelmap)
        if withSurfaces:
            yield status
            quickly = change.role in _REDRAWN_OFTEN
            drawn = _coarse(record.mask) if change.role is Role.COUINAUD else record.mask
            image = labelmap if drawn is record.mask else geometry.labelmapOf(drawn, drawn.grid, toNode)
            segment.AddRepresentation(SURFACE, _surfaceOf(image, segmentation, quickly=quickly))
    yield _("Showing the result"), 1.0
    return segments


def commit(changes: Changes, segments: dict[str, Any], node: Any, toNode: np.ndarray) -> None:
    """Write changes and their prepared segments into a node."""
    segmentation = node.GetSegmentation()
    if segmentation.GetSourceRepresentationName() != LABELMAP:
        node.SetSourceRepresentationToBinaryLabelmap()
    extent = [end for length in changes.grid.shape[::-1] for end in (0, length - 1)]
    matrix = slicer.util.vtkMatrixFromArray(toNode @ changes.grid.ijk_to_ras)
    reference = slicer.vtkSegmentationConverter.SerializeImageGeometry(matrix, extent)
    segmentation.SetConversionParameter(_REFERENCE_GEOMETRY, reference)
    for segmentId in changes.removed:
        segmentation.RemoveSegment(segmentId)
    for change in changes.written:
        segmentId = change.record.id
        existing, prepared = segmentation.GetSegment(segmentId), segments.get(segmentId)
        _label(existing or prepared, change)
        if existing is None:
            later = changes.order[changes.order.index(segmentId) + 1 :]
            segmentation.AddSegment(prepared, segmentId, next(filter(segmentation.GetSegment, later), ""))
        elif prepared is not None:
            _replaceVoxels(segmentation, segmentId, prepared)


def _coarse(mask: Volume) -> Volume:
    """Return every few voxels of a mask."""
    strides = np.maximum(1, _COUINAUD_STEP_MM // mask.spacing).astype(int)
    voxels = mask.voxels[tuple(slice(None, None, stride) for stride in strides)]
    return Volume(voxels, mask.ijk_to_ras @ np.diag([*strides[::-1], 1]))


def _surfaceOf(labelmap: Any, like: Any, *, quickly: bool) -> Any:
    aside, segment = slicer.vtkSegmentation(), slicer.vtkSegment()
    aside.CopyConversionParameters(like)
    for name in _SURFACE_NETS if quickly else ():
        aside.SetConversionParameter(name, "1")
    segment.AddRepresentation(LABELMAP, labelmap)
    aside.AddSegment(segment, "aside")
    aside.CreateRepresentation(SURFACE)
    aside.RemoveSegment("aside")
    if not quickly:
        return segment.GetRepresentation(SURFACE)
    normals = vtk.vtkTriangleMeshPointNormals()  # surface nets come without, and would look faceted
    normals.SetInputData(segment.GetRepresentation(SURFACE))
    normals.Update()
    return normals.GetOutput()


def _label(segment: Any, change: Change) -> None:
    segment.SetName(change.record.name)
    if change.recolor:
        segment.SetColor(*change.record.color)
    for tag, text in change.record.tags.items():
        segment.SetTag(tag, text)


def _replaceVoxels(segmentation: Any, segmentId: str, prepared: Any) -> None:
    segmentation.SeparateSegmentLabelmap(segmentId)  # saving a scene puts segments on shared layers
    segment = segmentation.GetSegment(segmentId)
    segment.SetLabelValue(prepared.GetLabelValue())
    for name in (LABELMAP, SURFACE):
        if prepared.GetRepresentation(name) is not None:
            segment.AddRepresentation(name, prepared.GetRepresentation(name))
