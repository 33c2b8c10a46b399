"""The landmarks and the cutting plane as markups that the user drags.

The plan in the liver's tag is the record, so that undo restores it. These are not saved with the scene.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.planning.terms import LANDMARKS

from .hierarchy import addTransient

_MOVED = 1e-3  # millimetres, or of a unit normal
_SETTLE_MS = 50  # one move by a script or by the Markups module is several events
_PLANE_SIZE_MM = 180.0

TAGS = dict(zip(LANDMARKS, ("IVC", "RHV", "MHV 1", "MHV 2", "GB", "UF", "LPV", "RPV", "CL"), strict=True))
"""Labels that are short enough not to cover each other in the views."""


def planeOf(planeNode: Any) -> np.ndarray:
    """Return the origin and the normal of a plane markup, as the views show them."""
    plane = np.zeros((2, 3))
    planeNode.GetOriginWorld(plane[0])
    planeNode.GetNormalWorld(plane[1])
    return plane


class Handle(ABC):
    """A markup that shows rows of three numbers, and reports when the user has changed them.

    Parameters
    ----------
    onMoved
        Called with all rows and with which of them changed, once the mouse button is up.
    """

    def __init__(self, onMoved: Callable[[np.ndarray, np.ndarray], None]) -> None:
        self.node: Any = None
        self._onMoved = onMoved
        self._drawn: np.ndarray | None = None
        self._dragging = False
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.setInterval(_SETTLE_MS)
        self._timer.connect("timeout()", self._report)

    @property
    def inHand(self) -> bool:
        """Whether the user is moving it, or has just done so and that is not yet reported."""
        return self._inScene and (self._dragging or self._timer.active)

    def draw(self, rows: np.ndarray | None) -> None:
        """Show these rows, or for None nothing, unless that would undo what the user is doing."""
        if rows is None:
            self.remove()
        elif not self.inHand and (not self._inScene or self._changes(rows).any()):
            self._drawn = None
            if not self._inScene:
                self._create()
            self._write(rows)
            self._drawn = self._read()

    def remove(self) -> None:
        """Take it out of the scene."""
        node, self.node, self._drawn, self._dragging = self.node, None, None, False
        self._timer.stop()
        if node is not None and node.GetScene() is not None and not slicer.mrmlScene.IsClosing():
            slicer.mrmlScene.RemoveNode(node)

    @abstractmethod
    def _newNode(self) -> Any: ...

    @abstractmethod
    def _read(self) -> np.ndarray: ...

    @abstractmethod
    def _write(self, rows: np.ndarray) -> None: ...

    @property
    def _inScene(self) -> bool:
        return self.node is not None and self.node.GetScene() is not None

    def _changes(self, rows: np.ndarray) -> np.ndarray:
        return abs(self._read() - rows).max(axis=1) > _MOVED

    def _create(self) -> None:
        node = self.node = self._newNode()
        self._dragging = False
        node.AddObserver(node.PointStartInteractionEvent, lambda *_event: self._onEvent(True))
        node.AddObserver(node.PointEndInteractionEvent, lambda *_event: self._onEvent(False))
        for event in (node.PointModifiedEvent, "ModifiedEvent"):
            node.AddObserver(event, lambda *_event: self._onEvent(self._dragging))

    def _onEvent(self, dragging: bool) -> None:
        self._dragging = dragging
        if self._drawn is not None and not dragging and self._changes(self._drawn).any():
            self._timer.start()

    def _report(self) -> None:
        if self._inScene and self._drawn is not None and not self._dragging:
            changed, self._drawn = self._changes(self._drawn), self._read()
            if changed.any():
                self._onMoved(self._drawn, changed)


class LandmarkHandle(Handle):
    """A point for each of `LANDMARKS`, in that order."""

    def _newNode(self) -> Any:
        node = addTransient("vtkMRMLMarkupsFiducialNode", _("Couinaud landmarks"))
        for tag in TAGS.values():
            node.AddControlPoint([0.0, 0.0, 0.0], tag)
        node.SetFixedNumberOfControlPoints(True)
        display = node.GetDisplayNode()
        display.SetSelectedColor(1.0, 1.0, 0.6)
        display.SetGlyphScale(2.5)
        display.SetTextScale(2.2)
        display.SetOccludedVisibility(True)
        display.SetSnapMode(display.SnapModeUnconstrained)  # they lie deep, and must not jump to the capsule
        return node

    def _read(self) -> np.ndarray:
        return slicer.util.arrayFromMarkupsControlPoints(self.node, world=True)

    def _write(self, rows: np.ndarray) -> None:
        with slicer.util.NodeModify(self.node):
            for index, row in enumerate(rows):
                self.node.SetNthControlPointPositionWorld(index, *row)


class PlaneHandle(Handle):
    """A point on the plane, and its unit normal."""

    def _newNode(self) -> Any:
        node = addTransient("vtkMRMLMarkupsPlaneNode", _("Cut"))
        node.SetPlaneType(node.PlaneTypePointNormal)
        node.AddControlPoint([0.0, 0.0, 0.0])
        node.SetFixedNumberOfControlPoints(True)
        node.SetSizeMode(node.SizeModeAbsolute)
        node.SetSize(_PLANE_SIZE_MM, _PLANE_SIZE_MM)
        display = node.GetDisplayNode()
        display.SetSelectedColor(0.9, 0.9, 0.9)
        display.SetFillVisibility(False)  # its projection would cover the slices
        display.SetPropertiesLabelVisibility(False)
        display.SetSnapMode(display.SnapModeUnconstrained)
        display.SetHandlesInteractive(True)
        display.SetTranslationHandleVisibility(True)
        display.SetRotationHandleVisibility(True)
        display.SetScaleHandleVisibility(False)  # the cut has no edge, whatever size is drawn
        return node

    def _read(self) -> np.ndarray:
        return planeOf(self.node)

    def _write(self, rows: np.ndarray) -> None:
        origin, normal = rows
        across = np.cross((0, 0, 1) if abs(normal[2]) < 0.9 else (0, 1, 0), normal)  # to draw it upright
        across = across / np.linalg.norm(across)
        self.node.SetOriginWorld(origin)
        self.node.SetAxesWorld(across, np.cross(normal, across), normal)
