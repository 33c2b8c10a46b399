"""The few kinds of widget that the panel is made of. None of them renders a user's text as rich text."""

import functools
import html
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import qt
import slicer

_MOST_ROWS, _LEAST_ROWS = 8, 1  # in view at once
_COMBO_CHARACTERS = 10
_AMBER = (255, 190, 0, 60)  # mostly clear, to suit both themes


def button(text: str, tip: str, handler: Callable[[], object]) -> Any:
    """Return a push button that calls `handler` without arguments."""
    return _wired(qt.QPushButton(), text, tip, handler)


def toolButton(text: str, tip: str, handler: Callable[[], object]) -> Any:
    """Return a small button that shows only its icon, once it has one."""
    widget = _wired(qt.QToolButton(), text, tip, handler)
    widget.autoRaise = True
    return widget


def prominent(widget: Any) -> Any:
    """Make a button stand out as one of the few that a reading needs, and return it."""
    widget.minimumHeight = 2 * widget.fontMetrics().height() + 4
    return widget


def comboBox(tip: str, entries: Sequence[str] = ()) -> Any:
    """Return a list to choose from, which a long entry does not widen and the mouse wheel does not turn."""
    widget = qt.QComboBox()
    widget.installEventFilter(_wheelGuard())
    widget.toolTip = tip
    widget.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
    widget.minimumContentsLength = _COMBO_CHARACTERS
    widget.addItems(list(entries))
    return widget


class _WheelGuard(qt.QObject):
    """Leaves the wheel to the panel, or scrolling past a list would change a lesion's type or its link."""

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        if isWheel := event.type() == qt.QEvent.Wheel:
            event.ignore()
        return isWheel


@functools.cache
def _wheelGuard() -> _WheelGuard:
    return _WheelGuard()


def showEntries(widget: Any, entries: Sequence[str], current: int) -> None:
    """Make a combo box offer these entries and show one, without a signal."""
    with quietly(widget):
        if list(entries) != [widget.itemText(index) for index in range(widget.count)]:
            widget.clear()
            widget.addItems(list(entries))
        widget.currentIndex = current


def _wired(widget: Any, text: str, tip: str, handler: Callable[[], object]) -> Any:
    widget.text = text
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


def warningLabel() -> Any:
    """Return a plain label on amber. A style sheet would keep its letters from following the theme."""
    label = plainLabel()
    label.setBackgroundRole(qt.QPalette.Window)
    palette = label.palette
    palette.setColor(qt.QPalette.Window, qt.QColor(*_AMBER))
    label.palette, label.autoFillBackground, label.margin = palette, True, 4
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


def nodesIn(selector: Any) -> list[Any]:
    """Return the nodes that a list offers."""
    return list(filter(None, (selector.nodeFromIndex(index) for index in range(selector.nodeCount()))))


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
    """Show rows of cells, and fit the table's height to them."""
    fillCells(widget, rows)
    for column in range(widget.columnCount - 1):
        widget.resizeColumnToContents(column)
    widget.setFixedHeight(heightFor(widget, min(len(rows), mostRows)))


def heightFor(widget: Any, rows: int) -> int:
    """Return the height at which a table shows its headings and some rows."""
    body = max(rows, _LEAST_ROWS) * widget.verticalHeader().defaultSectionSize
    return body + widget.horizontalHeader().sizeHint.height() + 2 * widget.frameWidth


def fillCells(widget: Any, rows: Sequence[Sequence[object]]) -> None:
    """Show rows of cells, touching only the rows that differ."""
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
                    item.setToolTip(plainTip(cell))  # in case the column has no room for it
                    widget.setItem(index, column, item)
