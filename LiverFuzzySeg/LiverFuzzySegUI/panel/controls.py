"""The few kinds of widget that the panel is made of. None of them renders a user's text as rich text."""

import html
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import qt
import slicer

from LiverFuzzySegLib.result.findings import Point

from ..scene.hierarchy import addTransient

_MOST_ROWS, _LEAST_ROWS = 8, 1  # in view at once


def button(text: str, tip: str, handler: Callable[[], object]) -> Any:
    """Return a push button that calls `handler` without arguments."""
    widget = qt.QPushButton(text)
    widget.toolTip = widget.whatsThis = tip
    widget.connect("clicked()", lambda: handler())
    return widget


def checkBox(text: str, tip: str) -> Any:
    """Return a check box."""
    widget = qt.QCheckBox(text)
    widget.toolTip = widget.whatsThis = tip
    return widget


def require(widget: Any, missing: str) -> None:
    """Disable a widget and say in its tool tip what is missing; with nothing missing, enable it."""
    if widget.property("missing") != missing:
        widget.setProperty("missing", missing)
        widget.whatsThis = widget.whatsThis or widget.toolTip
        widget.enabled = not missing
        widget.toolTip = plainTip(missing) if missing else widget.whatsThis


def plainTip(text: str) -> str:
    """Return a tool tip that shows any text as it is."""
    return text if "<" not in text and "&" not in text else f"<p>{html.escape(text)}</p>"


def plainLabel(text: str = "") -> Any:
    """Return a label that wraps, and whose text can be copied."""
    label = qt.QLabel()
    label.setTextFormat(qt.Qt.PlainText)
    label.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    label.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)  # a long path must not widen it
    label.wordWrap = True
    label.text = text
    return label


def showText(label: Any, text: str) -> None:
    """Set a label's text, and hide it while it has none."""
    label.text = text
    label.setVisible(bool(text))


def legendLabel() -> Any:
    """Return a label for `showLegend`."""
    label = qt.QLabel()
    label.setTextFormat(qt.Qt.RichText)
    label.hide()
    return label


def showLegend(label: Any, entries: Sequence[tuple[str, Sequence[float]]]) -> None:
    """Show a line for each name, behind a swatch of its colour."""
    lines = (
        f'<font color="{qt.QColor.fromRgbF(*colour).name()}">&#9632;</font> {html.escape(name)}'
        for name, colour in entries
    )
    showText(label, "<br>".join(lines))


def row(*widgets: Any) -> Any:
    """Return a widget that holds these side by side."""
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def nodeSelector(nodeTypes: Sequence[str], tip: str, none: str | None = None) -> Any:
    """Return a list of the scene's nodes of some classes. `none` names an entry for choosing none."""
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = list(nodeTypes)
    selector.showChildNodeTypes = False
    selector.addEnabled = selector.removeEnabled = False
    selector.noneEnabled = none is not None
    if none is not None:
        selector.noneDisplay = none
    selector.toolTip = tip
    selector.setMRMLScene(slicer.mrmlScene)
    return selector


@contextmanager
def quietly(widget: Any) -> Iterator[None]:
    """Keep a widget from signalling while it is set to the state of the scene."""
    wasBlocked = widget.blockSignals(True)
    try:
        yield
    finally:
        widget.blockSignals(wasBlocked)


def showNode(selector: Any, node: Any) -> None:
    """Make a list of nodes show this one, or none, without a signal."""
    wanted = "" if node is None else node.GetID()
    if selector.currentNodeID != wanted:
        with quietly(selector):
            selector.setCurrentNodeID("")  # or the list ignores an entry that the mouse was last over
            selector.setCurrentNodeID(wanted)


def table(headings: Sequence[str]) -> Any:
    """Return a read-only table whose rows are selected one at a time."""
    widget = qt.QTableWidget()
    widget.setColumnCount(len(headings))
    widget.setHorizontalHeaderLabels(list(headings))
    widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    widget.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
    widget.setSelectionMode(qt.QAbstractItemView.SingleSelection)
    widget.alternatingRowColors, widget.wordWrap, widget.showGrid = True, False, False
    widget.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOff)
    widget.verticalHeader().hide()
    widget.verticalHeader().setDefaultSectionSize(widget.fontMetrics().height() + 6)
    widget.horizontalHeader().setDefaultSectionSize(widget.horizontalHeader().minimumSectionSize)
    widget.horizontalHeader().setStretchLastSection(True)
    widget.horizontalHeader().setHighlightSections(False)
    return widget


def fillTable(widget: Any, rows: Sequence[Sequence[object]], mostRows: int = _MOST_ROWS) -> None:
    """Show rows of cells, touching only the rows that differ, and fit the table's height to them."""
    content, before = [[str(cell) for cell in cells] for cells in rows], widget.property("content")
    if before == json.dumps(content):
        return
    widget.setProperty("content", json.dumps(content))
    earlier = json.loads(before or "[]")
    with quietly(widget):
        widget.setRowCount(len(rows))
        for index, cells in enumerate(content):
            if earlier[index : index + 1] != [cells]:
                for column, cell in enumerate(cells):
                    item = qt.QTableWidgetItem(cell)
                    item.setTextAlignment(qt.Qt.AlignCenter)
                    widget.setItem(index, column, item)
    for column in range(widget.columnCount - 1):
        widget.resizeColumnToContents(column)
    shown = min(max(len(rows), _LEAST_ROWS), mostRows) * widget.verticalHeader().defaultSectionSize
    widget.setFixedHeight(shown + widget.horizontalHeader().sizeHint.height() + 2 * widget.frameWidth)


class PlaceButton:
    """A button after which the user clicks one point, or the two ends of a line, in a view.

    Parameters
    ----------
    onPlaced
        Called with the points, as the views show them.
    """

    def __init__(
        self, text: str, tip: str, onPlaced: Callable[[list[Point]], object], points: int = 1
    ) -> None:
        self._onPlaced, self._count = onPlaced, points
        self._node: Any = None
        self._watched: list[tuple[Any, int]] = []
        self.widget = button(text, tip, self._onClicked)
        self.widget.checkable = True

    def stop(self) -> None:
        """Stop waiting for points."""
        node, self._node = self._node, None
        self.widget.checked = False
        for subject, tag in self._watched:
            subject.RemoveObserver(tag)
        self._watched = []
        if node is not None and node.GetScene() is not None:
            if self._isPlacing(node):
                slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
            slicer.mrmlScene.RemoveNode(node)

    def _onClicked(self) -> None:
        if not self.widget.checked:
            self.stop()
            return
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
