"""The number beside each lesion in the slice and 3D views, and the lengths of the calipers."""

from typing import Any, NamedTuple

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LiverFuzzySegLib.result.findings import Point, Segment, State

from .hierarchy import addTransient, removeTransient
from .result import Result

_REVIEWED, _UNREVIEWED = (1.0, 1.0, 1.0), (1.0, 0.8, 0.3)
_TEXT_SCALE = 2.6
_IN_PLANE_MM = 0.5


class _Label(NamedTuple):
    point: Point
    text: str
    reviewed: bool


class LesionLabels(VTKObservationMixin):
    """Two locked point lists, which are not saved. A lesion that waits for the reader has a question mark.

    Slicer draws a point only in the slice that holds it, so the points of the slices move with the views.

    Attributes
    ----------
    nodes
        That of the slice views and that of the 3D views, while there is a label.
    """

    def __init__(self) -> None:
        super().__init__()
        self.nodes: list[Any] = []
        self._result: Result | None = None
        self._lesions: list[tuple[Segment, np.ndarray]] = []
        self._written: dict[Any, list[_Label]] = {}
        self._watched: list[tuple[Any, int]] = []

    def follow(self, result: Result | None) -> None:
        """Label the lesions of a result until the next call, wherever the views are moved."""
        self._result, boxes = result, result.boxes() if result else {}
        lesions = result.lesions().values() if result else ()
        self._lesions = [(each, boxes[each.number]) for each in lesions if each.number in boxes]
        if not self._lesions or not all(node.GetScene() for node in self.nodes):
            removeTransient(*self.nodes)
            self.nodes, self._written = [], {}
        if self._lesions and not self.nodes:
            self.nodes = [_newNode(inSlices=True), _newNode(inSlices=False)]
        self._watch()
        self._draw()

    def _watch(self) -> None:
        watched = []
        if self._result and self._lesions:
            subjects = [self._result.node.GetDisplayNode(), *slicer.util.getNodesByClass("vtkMRMLSliceNode")]
            watched = [(each, vtk.vtkCommand.ModifiedEvent) for each in subjects]
            watched += [(each, each.PointModifiedEvent) for each in self._result.calipers.lines]
        if watched != self._watched:
            self._watched = watched
            self.removeObservers()
            for subject, event in watched:
                self.addObserver(subject, event, self._draw)

    def _draw(self, *_event: object) -> None:
        result = self._result
        if not (result and self.nodes and result.inScene) or slicer.mrmlScene.IsBatchProcessing():
            return
        display = result.node.GetDisplayNode()
        shown = [each for each in self._lesions if each[0].counted or each[0].number == result.selected]
        shown = shown if display and display.GetVisibility() else []
        views = slicer.util.getNodesByClass("vtkMRMLSliceNode") if shown and display.GetVisibility2D() else []
        planes = [slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS()) for view in views]
        beside = (self._inPlane(plane, *each) for plane in planes for each in shown)
        self._write(self.nodes[0], list(dict.fromkeys(filter(None, beside))))
        self._write(self.nodes[1], [_label(lesion, corners.mean(axis=0)) for lesion, corners in shown])
        for node in self.nodes if display else ():
            if node.GetDisplayNode().GetViewNodeIDs() != display.GetViewNodeIDs():
                node.GetDisplayNode().SetViewNodeIDs(display.GetViewNodeIDs())

    def _inPlane(self, sliceToRas: np.ndarray, lesion: Segment, corners: np.ndarray) -> _Label | None:
        """Return the label at the upper right of where a plane cuts the ellipsoid in a lesion's box."""
        assert self._result is not None
        axes, origin, calipers = sliceToRas[:3, :3], sliceToRas[:3, 3], self._result.calipers
        local = (corners - origin) @ axes
        centre, radii = local.mean(axis=0), np.ptp(local, axis=0) / 2
        if abs(centre[2]) >= radii[2]:
            return None
        reach = np.sqrt((1 - (centre[2] / radii[2]) ** 2) / 2)
        point, lengths = origin + axes[:, :2] @ (centre[:2] + reach * radii[:2]), ""
        ends = calipers.ends() if calipers.drawnFor == lesion.number else None
        if ends is not None and abs((ends - origin) @ axes[:, 2]).max() < _IN_PLANE_MM:
            longMm, shortMm = np.linalg.norm(ends[::2] - ends[1::2], axis=1)
            lengths = f"  {longMm:.1f} \N{MULTIPLICATION SIGN} {shortMm:.1f} mm"
        return _label(lesion, point, lengths)

    def _write(self, node: Any, labels: list[_Label]) -> None:
        if labels == self._written.get(node):
            return
        self._written[node] = labels
        with slicer.util.NodeModify(node):
            node.RemoveAllControlPoints()
            for index, label in enumerate(labels):
                node.AddControlPoint(list(label.point), label.text)
                node.SetNthControlPointSelected(index, label.reviewed)


def _label(lesion: Segment, point: np.ndarray, lengths: str = "") -> _Label:
    reviewed = lesion.state in (State.ACCEPTED, State.REJECTED)
    right, anterior, superior = point.round(3).tolist()
    return _Label((right, anterior, superior), f"{lesion.number}{'' if reviewed else '?'}{lengths}", reviewed)


def _newNode(*, inSlices: bool) -> Any:
    node = addTransient("vtkMRMLMarkupsFiducialNode", _("Lesion numbers"), listed=False)
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.SetSelectedColor(*_REVIEWED)
    display.SetColor(*_UNREVIEWED)
    display.SetGlyphType(display.Vertex2D)
    display.SetGlyphScale(0.1)
    display.SetTextScale(_TEXT_SCALE)
    display.SetPointLabelsVisibility(True)
    display.SetOccludedVisibility(True)
    display.SetOccludedOpacity(1)
    display.SetVisibility2D(inSlices)
    display.SetVisibility3D(not inSlices)
    return node
