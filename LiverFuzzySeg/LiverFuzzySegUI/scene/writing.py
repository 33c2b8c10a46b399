"""Changes from the worker, written into a segmentation node.

Label maps are built aside, one a step. Only then is the node touched, all at once, so
that a cancel or a failure leaves the scene as it was.
"""

from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.worker.messages import Change, Changes

from ..steps import Steps
from . import geometry, surfaces
from .inputs import LABELMAP

_REFERENCE_GEOMETRY = "Reference image geometry"


def prepare(changes: Changes, toNode: np.ndarray) -> Steps:
    """Return a label map for each change that has new voxels, by its ID."""
    labelmaps = {}
    for record in (change.record for change in changes.written if change.key is not None):
        yield _("Showing the result"), 1.0
        labelmaps[record.id] = geometry.labelmapOf(record.mask, changes.grid, toNode)
    return labelmaps


def commit(changes: Changes, labelmaps: dict[str, Any], node: Any, toNode: np.ndarray) -> None:
    """Write changes and their prepared label maps into a node. The surfaces are left outdated."""
    segmentation = node.GetSegmentation()
    withSurfaces = surfaces.areShown(node) or not segmentation.GetNumberOfSegments()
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
        existing = segmentation.GetSegment(segmentId)
        segment = existing or slicer.vtkSegment()
        _label(segment, change)
        if segmentId in labelmaps:
            if existing is not None:  # saving a scene puts segments on shared layers
                segmentation.SeparateSegmentLabelmap(segmentId)
            segment.SetLabelValue(1)
            segment.AddRepresentation(LABELMAP, labelmaps[segmentId])
            if withSurfaces:
                surfaces.outdate(segment)
        if existing is None:
            later = changes.order[changes.order.index(segmentId) + 1 :]
            segmentation.AddSegment(segment, segmentId, next(filter(segmentation.GetSegment, later), ""))


def _label(segment: Any, change: Change) -> None:
    segment.SetName(change.record.name)
    if change.recolor:
        segment.SetColor(*change.record.color)
    for tag, text in change.record.tags.items():
        segment.SetTag(tag, text)
