"""The table of lesions, which sorts and grows."""

import functools
from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.result.findings import Segment

from ..controls import fillCells, heightFor, quietly, table
from . import review_text

_ROWS_IN_VIEW = 8  # at least, if there are as many; more where the panel has room
_PADDING_PX = 9  # what Qt leaves around the text of a heading
_ANY_HEIGHT = 16_777_215  # Qt's QWIDGETSIZE_MAX


class LesionTable:
    """A click on a heading sorts by it, and another reverses that.

    Parameters
    ----------
    onChosen
        Called with the number of the lesion that the user picks, or None.
    onSorted
        Called when the table must be shown again in another order.

    Attributes
    ----------
    numbers
        Of the lesions, from top to bottom.
    """

    def __init__(self, onChosen: Callable[[int | None], object], onSorted: Callable[[], object]) -> None:
        self._onChosen, self._onSorted = onChosen, onSorted
        self._columns = review_text.columns()
        self.numbers: list[int] = []
        self._sortedBy, self._descending = 0, False
        self._widths: dict[str, int] = {}
        self._fitted: dict[str, int] = {}
        self._font = ""
        self.widget = table([each.heading for each in self._columns.values()])
        for index, column in enumerate(self._columns.values()):
            self.widget.horizontalHeaderItem(index).setToolTip(column.tip + " " + _("Click to sort."))
        self.widget.horizontalHeader().connect("sectionClicked(int)", self._sort)
        self.widget.horizontalHeader().connect("geometriesChanged()", self._fitColumns)
        self.widget.connect("itemSelectionChanged()", self._onSelection)
        self.widget.connect("cellClicked(int,int)", lambda index, _column: onChosen(self.numbers[index]))

    @property
    def grows(self) -> bool:
        """Whether it has use for more height."""
        return len(self.numbers) > _ROWS_IN_VIEW

    def show(self, lesions: dict[int, Segment], rows: dict[int, dict[str, Any]], *, current: bool) -> None:
        """List the lesions with their measured `rows`. Unless all is `current`, some are still to come."""
        cells = {
            number: review_text.cells(each, rows.get(number), current=current)
            for number, each in lesions.items()
        }
        if current or set(self.numbers) != set(cells):  # no row jumps while its figures are awaited
            self.numbers = self._sorted(cells)
        fillCells(
            self.widget, [[cells[number][key].text for key in self._columns] for number in self.numbers]
        )
        if current or not self._widths:
            self._measureColumns(list(cells.values()))
        height = heightFor(self.widget, min(len(cells), _ROWS_IN_VIEW))
        self.widget.minimumHeight, self.widget.maximumHeight = height, _ANY_HEIGHT if self.grows else height

    def select(self, number: int | None) -> None:
        """Highlight a lesion's row and scroll to it, without a call back."""
        with quietly(self.widget):
            if number not in self.numbers:
                self.widget.clearSelection()
            elif number != self._selected():
                self.widget.setCurrentCell(self.numbers.index(number), 0)
                # The reader sees the rows that come next.
                self.widget.scrollToItem(self.widget.currentItem(), qt.QAbstractItemView.PositionAtCenter)

    def _sorted(self, cells: dict[int, dict[str, review_text.Cell]]) -> list[int]:
        """Return the numbers in the chosen order. Lesions without that figure come last."""
        key = list(self._columns)[self._sortedBy]
        ranks = {number: cells[number][key].rank for number in sorted(cells)}
        ranked = {number: rank for number, rank in ranks.items() if rank is not None}
        order = sorted(ranked, key=ranked.__getitem__, reverse=self._descending)
        return order + [number for number in ranks if number not in ranked]

    def _measureColumns(self, cells: list[dict[str, review_text.Cell]]) -> None:
        font, self._widths = self.widget.font.key(), {}
        if font != self._font:
            self._font, self._widthOf = font, functools.cache(self.widget.fontMetrics().horizontalAdvance)
        for index, key in enumerate(self._columns):
            if texts := {each[key].text for each in cells} - {""}:
                texts.update(self.widget.horizontalHeaderItem(index).text().splitlines())
                self._widths[key] = max(map(self._widthOf, texts)) + _PADDING_PX
        self._fitColumns()

    def _fitColumns(self) -> None:
        """Show the columns that hold anything, and of those as many as have room."""
        widths = dict(self._widths)
        for key in review_text.DISPENSABLE:
            if sum(widths.values()) > self.widget.viewport().width:
                widths.pop(key, None)
        if widths != self._fitted:
            self._fitted = widths
            for index, key in enumerate(self._columns):
                self.widget.setColumnHidden(index, key not in widths)
                self.widget.setColumnWidth(index, widths.get(key, 0))

    def _sort(self, index: int) -> None:
        columns = list(self._columns.values())
        self._descending = not self._descending if index == self._sortedBy else columns[index].largestFirst
        self._sortedBy = index
        # Qt's own indicator would widen every column by an arrow.
        arrow = "\N{DOWNWARDS ARROW}" if self._descending else "\N{UPWARDS ARROW}"
        for other, column in enumerate(columns):
            self.widget.horizontalHeaderItem(other).setText(column.heading + arrow * (other == index))
        self._onSorted()

    def _selected(self) -> int | None:
        items = self.widget.selectedItems()
        return self.numbers[items[0].row()] if items else None

    def _onSelection(self) -> None:
        self._onChosen(self._selected())
