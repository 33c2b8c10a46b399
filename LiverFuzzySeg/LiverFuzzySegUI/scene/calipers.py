"""The long and short axis of one lesion at a time, as line markups that the user can drag."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.result.findings import Point

from .hierarchy import addTransient, removeTransient

_COLORS = ((1.0, 0.9, 0.1), (0.2, 0.9, 0.9))
_MOVED_MM = 1e-3


class Calipers:
    """Two lines. The segment's tag is the record, so they are not saved with the scene.

    Attributes
    ----------
    drawnFor
        The number of the lesion that they were last drawn for.
    """

    def __init__(self, onMoved: Callable[[], None]) -> None:
        self.drawnFor = 0
        self.lines: list[Any] = []
        self._onMoved = onMoved
        self._drawn: np.ndarray | None = None
        self._dragging = False

    def draw(self, number: int, points: list[Point], viewIds: Sequence[str]) -> None:
        """Show the ends of the long axis and then of the short one, in some views or with none in all."""
        if self._dragging or self.moved() is not None:
            return
        if not self._inScene:
            self.remove()
            self.lines = [self._newLine(*look) for look in zip((_("Long"), _("Short")), _COLORS, strict=True)]
        drawn, self._drawn = self._drawn, None
        for line, ends in zip(self.lines, np.reshape(points, (2, 2, 3)), strict=True):
            if drawn is None or not np.array_equal(drawn, points) or line.GetNumberOfControlPoints() != 2:
                slicer.util.updateMarkupsControlPointsFromArray(line, ends)
            line.GetDisplayNode().SetViewNodeIDs(viewIds)
            line.GetDisplayNode().SetVisibility(True)
        self._drawn, self.drawnFor = np.array(points), number

    def hide(self) -> None:
        """Hide the lines, whose lengths are not current."""
        self._drawn, self._dragging = None, False
        for line in self.lines if self._inScene else ():
            line.GetDisplayNode().SetVisibility(False)

    def ends(self) -> np.ndarray | None:
        """Return the four ends as the views show them, if they do."""
        if self._drawn is None or not self._inScene:
            return None
        ends = np.vstack([slicer.util.arrayFromMarkupsControlPoints(line, world=True) for line in self.lines])
        return ends if ends.shape == (4, 3) else None

    def moved(self) -> np.ndarray | None:
        """Return the four ends if the user has moved any since they were drawn."""
        if self._dragging or (ends := self.ends()) is None:
            return None
        return ends if abs(ends - self._drawn).max() > _MOVED_MM else None

    def remove(self) -> None:
        """Take the lines out of the scene."""
        lines, self.lines, self._drawn = self.lines, [], None
        removeTransient(*lines)

    @property
    def _inScene(self) -> bool:
        return bool(self.lines) and all(line.GetScene() is not None for line in self.lines)

    def _newLine(self, name: str, color: tuple[float, float, float]) -> Any:
        line = addTransient("vtkMRMLMarkupsLineNode", name)
        display = line.GetDisplayNode()
        display.SetSelectedColor(*color)
        display.SetGlyphType(display.Cross2D)
        display.SetGlyphScale(1.6)
        display.SetLineThickness(0.3)
        display.SetPropertiesLabelVisibility(False)  # it would cover the lesion, whose label has the lengths
        display.SetVisibility3D(False)
        line.AddObserver(line.PointStartInteractionEvent, lambda *_event: self._setDragging(True))
        line.AddObserver(line.PointEndInteractionEvent, lambda *_event: self._setDragging(False))
        line.AddObserver(line.PointModifiedEvent, lambda *_event: self._setDragging(self._dragging))
        return line

    def _setDragging(self, dragging: bool) -> None:
        self._dragging = dragging
        if self.moved() is not None:
            self._onMoved()
