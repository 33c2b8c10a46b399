"""Buttons after which the user clicks in a view."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from LiverFuzzySegLib.result.findings import Point

from ..scene.hierarchy import addTransient
from .controls import button
from .keys import Keys


class PlaceButton:
    """A button after which the user clicks one point, or the two ends of a line. Escape releases it.

    Parameters
    ----------
    onPlaced
        Called with the points, as the views show them.
    repeats
        Stay down for more.
    """

    def __init__(
        self,
        text: str,
        tip: str,
        onPlaced: Callable[[list[Point]], object],
        points: int = 1,
        *,
        repeats: bool = False,
    ) -> None:
        self._onPlaced, self._count, self._repeats = onPlaced, points, repeats
        self._node: Any = None
        self._watched: list[tuple[Any, int]] = []
        self.widget = button(text, tip, lambda: self._start() if self.widget.checked else self.stop())
        self.widget.checkable = True
        self._escape = Keys({"Esc": self.stop})

    def stop(self) -> None:
        """Stop waiting for points."""
        node, self._node = self._node, None
        self.widget.checked = False
        self._escape.enable(False)
        for subject, tag in self._watched:
            subject.RemoveObserver(tag)
        self._watched = []
        if node is not None and node.GetScene() is not None:
            if self._isPlacing(node):
                slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
            slicer.mrmlScene.RemoveNode(node)

    def _start(self) -> None:
        self.widget.checked = True
        self._escape.enable(True)
        className = "vtkMRMLMarkupsFiducialNode" if self._count == 1 else "vtkMRMLMarkupsLineNode"
        node = self._node = addTransient(className, self.widget.text)
        node.GetDisplayNode().SetPointLabelsVisibility(False)
        logic = slicer.app.applicationLogic()
        selection, interaction = logic.GetSelectionNode(), logic.GetInteractionNode()
        selection.SetReferenceActivePlaceNodeClassName(className)
        selection.SetActivePlaceNodeID(node.GetID())
        interaction.SwitchToSinglePlaceMode()
        events = [
            (node, node.PointPositionDefinedEvent),
            (interaction, interaction.InteractionModeChangedEvent),
            (selection, selection.ActivePlaceNodeIDChangedEvent),
        ]
        self._watched = [(subject, subject.AddObserver(event, self._onEvent)) for subject, event in events]

    def _onEvent(self, *_event: object) -> None:
        qt.QTimer.singleShot(0, self._check)  # the view is still using the node

    def _check(self) -> None:
        node = self._node
        if node is None:
            return
        if node.GetScene() is not None and node.GetNumberOfDefinedControlPoints() >= self._count:
            points = slicer.util.arrayFromMarkupsControlPoints(node, world=True)[: self._count].tolist()
            self.stop()
            if self._repeats:
                self._start()
            self._onPlaced([tuple(point) for point in points])
        elif not self._isPlacing(node):
            self.stop()

    @staticmethod
    def _isPlacing(node: Any) -> bool:
        logic = slicer.app.applicationLogic()
        interaction = logic.GetInteractionNode()
        isActive = (
            node.GetScene() is not None and logic.GetSelectionNode().GetActivePlaceNodeID() == node.GetID()
        )
        return isActive and interaction.GetCurrentInteractionMode() == interaction.Place
