"""The number beside each lesion in the slice and 3D views, and the lengths of the calipers."""

from typing import Any, NamedTuple

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LiverFuzzySegLib.result.appearance import numbered_in_3d
from LiverFuzzySegLib.result.findings import Point, Segment, State

from .hierarchy import addTransient, removeTransient
from .result import Result

_REVIEWED, _UNREVIEWED = (1.0, 1.0, 1.0), (1.0, 0.8, 0.3)
_TEXT_SCALE = 2.6
_BACKING_OPACITY = 0.35  # of the black behind a label, which else is lost over a vein or a rib
_IN_PLANE_MM = 0.5  # calipers further from a slice are not drawn in it
_CLEARANCE_MM = 1.5  # so that the label covers none of the outline


class _Label(NamedTuple):
    point: Point
    text: str
    reviewed: bool


class LesionLabels(VTKObservationMixin):
    """A locked point list for each view, which is not saved. An unreviewed lesion has a question mark.

    Slicer draws a point only in the slice that holds it, so the points move with the slices.

    Attributes
    ----------
    nodes
        The list of each view node, while there are lesions.
    """

    def __init__(self) -> None:
        super().__init__()
        self.nodes: dict[Any, Any] = {}
        self._result: Result | None = None
        self._lesions: list[tuple[Segment, np.ndarray]] = []
        self._numberedIn3D: list[int] = []
        self._written: dict[Any, list[_Label]] = {}
        self._watched: list[tuple[Any, int]] = []

    def follow(self, result: Result | None) -> None:
        """Label the lesions of a result until the next call, wherever the views are moved."""
        self._result, boxes = result, result.boxes() if result else {}
        lesions = result.lesions().values() if result else ()
        self._lesions = [(each, boxes[each.number]) for each in lesions if each.number in boxes]
        counted = {each.number for each in lesions if each.counted}
        self._numberedIn3D = (
            numbered_in_3d(row for row in result.lastRows() if row["number"] in counted) if result else []
        )
        kinds = ("vtkMRMLSliceNode", "vtkMRMLViewNode") if self._lesions else ()
        views = [view for kind in kinds for view in slicer.util.getNodesByClass(kind)]
        for view in [view for view, node in self.nodes.items() if view not in views or not node.GetScene()]:
            self._written.pop(self.nodes[view], None)
            removeTransient(self.nodes.pop(view))
        self.nodes |= {view: _newNode(view) for view in views if view not in self.nodes}
        self._watch()
        self._draw()

    def _watch(self) -> None:
        watched = []
        if self._result and self._lesions:
            subjects = [self._result.node.GetDisplayNode(), *self.nodes]
            watched = [(each, vtk.vtkCommand.ModifiedEvent) for each in subjects]
            watched += [(each, each.PointModifiedEvent) for each in self._result.calipers.lines]
        if watched != self._watched:
            self._watched = watched
            self.removeObservers()
            for subject, event in watched:
                self.addObserver(subject, event, self._draw)

    def _draw(self, changed: Any = None, _event: object = None) -> None:
        if self._result and self._result.inScene and not slicer.mrmlScene.IsBatchProcessing():
            for view in [changed] if changed in self.nodes else self.nodes:
                self._write(self.nodes[view], self._labelsIn(view, self._result))

    def _labelsIn(self, view: Any, result: Result) -> list[_Label]:
        """A view that shows the prior in place of the result gets the selected lesion's place alone."""
        display, isSlice = result.node.GetDisplayNode(), view.IsA("vtkMRMLSliceNode")
        if not (display and display.GetVisibility() and (display.GetVisibility2D() or not isSlice)):
            return []
        isOwn = display.GetVisibility(view.GetID())
        shown = [
            each for each in self._lesions if (isOwn and each[0].counted) or each[0].number == result.selected
        ]
        if not isSlice:
            shown = [each for each in shown if each[0].number in (result.selected, *self._numberedIn3D)]
        lesions, corners = [each[0] for each in shown], np.reshape([each[1] for each in shown], (-1, 8, 3))
        if not isSlice:
            return list(map(_label, lesions, corners.mean(axis=1)))
        plane, ends = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS()), result.calipers.ends()
        measured = {result.calipers.drawnFor: ends} if isOwn else {}
        local = (corners - plane[:3, 3]) @ plane[:3, :3]
        centres, radii = local.mean(axis=1), np.ptp(local, axis=1) / 2
        cut = np.flatnonzero(abs(centres[:, 2]) < radii[:, 2])
        return [
            _inPlane(plane, lesions[each], centres[each], radii[each], measured.get(lesions[each].number))
            for each in cut
        ]

    def _write(self, node: Any, labels: list[_Label]) -> None:
        if labels == self._written.get(node):
            return
        self._written[node] = labels
        with slicer.util.NodeModify(node):
            node.RemoveAllControlPoints()
            for index, label in enumerate(labels):
                node.AddControlPoint(list(label.point), label.text)
                node.SetNthControlPointSelected(index, label.reviewed)


def _inPlane(
    sliceToRas: np.ndarray, lesion: Segment, centre: np.ndarray, radii: np.ndarray, ends: np.ndarray | None
) -> _Label:
    """Return the label at the upper right of where a plane cuts an ellipsoid, given in the plane's axes."""
    axes, origin = sliceToRas[:3, :3], sliceToRas[:3, 3]
    reach = np.sqrt((1 - (centre[2] / radii[2]) ** 2) / 2)
    point, lengths = origin + axes[:, :2] @ (centre[:2] + reach * radii[:2] + _CLEARANCE_MM), ""
    if ends is not None and abs((ends - origin) @ axes[:, 2]).max() < _IN_PLANE_MM:
        longMm, shortMm = np.linalg.norm(ends[::2] - ends[1::2], axis=1)
        lengths = f"  {longMm:.1f} \N{MULTIPLICATION SIGN} {shortMm:.1f} mm"
    return _label(lesion, point, lengths)


def _label(lesion: Segment, point: np.ndarray, lengths: str = "") -> _Label:
    reviewed = lesion.state in (State.ACCEPTED, State.REJECTED)
    right, anterior, superior = point.round(3).tolist()
    return _Label((right, anterior, superior), f"{lesion.number}{'' if reviewed else '?'}{lengths}", reviewed)


def _newNode(view: Any) -> Any:
    node = addTransient("vtkMRMLMarkupsFiducialNode", _("Lesion numbers"), listed=False)
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.SetSelectedColor(*_REVIEWED)
    display.SetColor(*_UNREVIEWED)
    display.SetGlyphType(display.Vertex2D)
    display.SetGlyphScale(0.1)
    display.SetTextScale(_TEXT_SCALE)
    display.GetTextProperty().SetBackgroundOpacity(_BACKING_OPACITY)
    display.SetPointLabelsVisibility(True)
    display.SetOccludedVisibility(True)
    display.SetOccludedOpacity(1)
    display.SetViewNodeIDs([view.GetID()])
    return node
