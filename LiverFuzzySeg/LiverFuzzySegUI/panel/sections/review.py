"""The table of lesions, and what the reader can decide about each."""

from collections.abc import Hashable
from typing import Any

import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.result.findings import Mark, Point, Segment, State

from ..controls import button, fillTable, plainLabel, quietly, require, row, showText, table
from ..keys import Keys
from ..section import Section
from ..state import PanelState
from . import review_text

_COUINAUD_COLUMN = 6
_WARNING_STYLE = "background: rgba(255, 190, 0, 60); border-radius: 3px; padding: 4px"  # suits both themes


class ReviewSection(Section):
    """Numbers are shown only while they are current."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Review"), collapsed=False)
        self.summaryLabel, self.warningLabel, self.detailLabel = plainLabel(), plainLabel(), plainLabel()
        self.warningLabel.styleSheet = _WARNING_STYLE
        for label in (self.summaryLabel, self.detailLabel):  # so that the buttons stay under the mouse
            label.minimumHeight = 2 * label.fontMetrics().lineSpacing()
            label.setAlignment(qt.Qt.AlignLeft | qt.Qt.AlignTop)
        self.table = table(review_text.headings())
        self.table.connect("itemSelectionChanged()", self._onRowChosen)
        self.table.connect("cellClicked(int,int)", lambda index, _column: self._select(self._numbers[index]))
        for widget in (self.summaryLabel, self.warningLabel, self.table):
            self.layout.addRow(widget)
        self._addDecisions()
        self._addOutlineTools()
        self.layout.addRow(self.detailLabel)
        self.keys = Keys(
            {
                "J": self.nextButton,
                "K": self.previousButton,
                "A": self.acceptButton,
                "X": self.rejectButton,
                "H": self.hideButton,
                "Z": self.undoButton,
                "Y": self.redoButton,
            }
        )
        self._numbers: list[int] = []
        self._known: dict[Hashable, dict[str, Any]] = {}
        self._uncentred = False

    def _addDecisions(self) -> None:
        logic = self.logic
        self.previousButton = button(_("Previous"), _("Go to the previous lesion."), lambda: self._step(-1))
        self.nextButton = button(_("Next"), _("Go to the next lesion."), lambda: self._step(1))
        self.hideButton = button(
            _("Hide outlines"), _("Show the slices without outlines."), self._toggleOutlines
        )
        self.hideButton.checkable = True
        self.acceptAllButton = button(
            _("Accept all"),
            _("Confirm every lesion, but no suggestion."),
            lambda: self._start(logic.acceptAll),
        )
        self.acceptButton = button(
            _("Accept"),
            _("Confirm this lesion, or promote this suggestion."),
            lambda: self._decide(logic.accept),
        )
        self.rejectButton = button(
            _("Reject"),
            _("Take this lesion out of every figure and report."),
            lambda: self._decide(logic.reject),
        )
        self.targetButton = button(
            _("Target"),
            _("Count it in the RECIST 1.1 sum: two lesions at most."),
            lambda: self._mark(Mark.TARGET),
        )
        self.cystButton = button(
            _("Cyst"), _("Take it out of the tumour burden."), lambda: self._mark(Mark.CYST)
        )
        self.targetButton.checkable = self.cystButton.checkable = True
        self.layout.addRow(row(self.previousButton, self.nextButton, self.acceptAllButton, self.hideButton))
        self.layout.addRow(row(self.acceptButton, self.rejectButton, self.targetButton, self.cystButton))

    def _addOutlineTools(self) -> None:
        logic = self.logic
        self.tightenButton = button(
            _("Tighten"), _("Draw this outline closer to the core."), lambda: self._decide(logic.tighten)
        )
        self.loosenButton = button(
            _("Loosen"), _("Draw this outline further out."), lambda: self._decide(logic.loosen)
        )
        self.editButton = button(_("Edit..."), _("Open this lesion in Segment Editor."), self._edit)
        self.calipersButton = button(
            _("Auto calipers"),
            _("Put back the calipers that you moved."),
            lambda: self._decide(logic.setCalipers, []),
        )
        self.pointButton = self.placeButton(
            _("Add by click"), _("Click in a lesion to outline it."), self._addLesion
        )
        self.diameterButton = self.placeButton(
            _("Add across"), _("Click both ends of a diameter of a faint lesion."), self._addLesion, points=2
        )
        self.undoButton = button(_("Undo"), _("Take back the last change."), lambda: self._start(logic.undo))
        self.redoButton = button(_("Redo"), _("Take back an undo."), lambda: self._start(logic.redo))
        self.layout.addRow(row(self.tightenButton, self.loosenButton, self.editButton, self.calipersButton))
        self.layout.addRow(row(self.pointButton, self.diameterButton, self.undoButton, self.redoButton))

    def cleanup(self) -> None:
        super().cleanup()
        self.keys.enable(False)

    def refresh(self) -> None:
        result, report = self.state.result, self.state.report
        lesions = dict(sorted(result.lesions().items())) if result else {}
        rows = self._currentRows()
        self._numbers = list(lesions)
        fillTable(
            self.table,
            [
                review_text.cells(each, rows.get(number), current=report is not None)
                for number, each in lesions.items()
            ],
        )
        self.table.setColumnHidden(_COUINAUD_COLUMN, not any(each["couinaud"] for each in rows.values()))
        lesion = lesions.get(result.selected) if result and result.selected else None
        self._showSelection(lesion)
        self.detailLabel.text = (
            review_text.details(rows[lesion.number]) if lesion and lesion.number in rows else ""
        )
        if report is not None:
            self.summaryLabel.text = review_text.summary(report)
        else:
            self.summaryLabel.text = self.state.problem or self.state.missingResult() or _("Measuring...")
        if report is not None or result is None or self.state.problem:
            warnings = review_text.warnings(report, result.unnamedSegments()) if report and result else ""
            showText(self.warningLabel, warnings)
        self._enableButtons(lesion, lesions)
        if self._uncentred and result and report is not None:
            self._select(result.selected)

    def _currentRows(self) -> dict[int, dict[str, Any]]:
        """Return the measured rows; while the result is measured again, those that nothing has touched."""
        result, numbers = self.state.result, self.state.numbers
        stamps = result.lesionStamps() if result else {}
        if numbers is not None:
            self._known = {stamps[each["number"]]: each for each in numbers.rows}
        return {number: self._known[stamp] for number, stamp in stamps.items() if stamp in self._known}

    def _showSelection(self, lesion: Segment | None) -> None:
        with quietly(self.table):
            if lesion is None:
                self.table.clearSelection()
            elif self._chosenRow() != (index := self._numbers.index(lesion.number)):
                self.table.setCurrentCell(index, 0)
        self.targetButton.checked = lesion is not None and lesion.mark is Mark.TARGET
        self.cystButton.checked = lesion is not None and lesion.mark is Mark.CYST
        self.acceptButton.text = _("Promote") if lesion and lesion.state is State.SUGGESTED else _("Accept")

    def _enableButtons(self, lesion: Segment | None, lesions: dict[int, Segment]) -> None:
        result, missing = self.state.result, self.state.missingResult()
        noLesions = missing or ("" if lesions else _("There are no lesions."))
        noLesion = noLesions or ("" if lesion else _("Select a lesion first."))
        for each in (self.pointButton, self.diameterButton):
            require(each, missing)
        for each in (self.previousButton, self.nextButton, self.acceptAllButton):
            require(each, noLesions)
        for each in (self.acceptButton, self.rejectButton, self.targetButton, self.cystButton):
            require(each, noLesion)
        for each in (self.tightenButton, self.loosenButton, self.editButton):
            require(each, noLesion)
        require(
            self.calipersButton,
            noLesion or ("" if lesion and lesion.calipers else _("The calipers have not been moved.")),
        )
        require(
            self.undoButton,
            missing or ("" if result and result.history.canUndo else _("There is nothing to undo.")),
        )
        require(
            self.redoButton,
            missing or ("" if result and result.history.canRedo else _("There is nothing to redo.")),
        )
        require(self.hideButton, "" if result else missing)
        self.hideButton.checked = result is not None and not result.node.GetDisplayNode().GetVisibility2D()

    def _chosenRow(self) -> int | None:
        items = self.table.selectedItems()
        return items[0].row() if items else None

    def _onRowChosen(self) -> None:
        index = self._chosenRow()
        self._select(None if index is None else self._numbers[index])

    def _select(self, number: int | None) -> None:
        if (result := self.state.result) is not None:
            self._uncentred = number is not None and result.numbers is None
            result.select(number)

    def _step(self, direction: int) -> None:
        assert self.state.result is not None
        selected = self.state.result.selected
        start = self._numbers.index(selected) if selected in self._numbers else -1 if direction > 0 else 0
        self._select(self._numbers[(start + direction) % len(self._numbers)])
        self.state.refresh()

    def _start(self, operation: Any, *args: Any) -> None:
        self.run(operation.start(self.state.resultNode, *args))

    def _decide(self, operation: Any, *args: Any) -> None:
        assert self.state.result is not None
        self._start(operation, self.state.result.selected, *args)

    def _mark(self, kind: Mark) -> None:
        wanted = (self.targetButton if kind is Mark.TARGET else self.cystButton).checked
        self._decide(self.logic.mark, kind if wanted else Mark.NONE)

    def _addLesion(self, points: list[Point]) -> None:
        self.run(self.logic.addLesion.start(self.state.resultNode, *points), self._select)

    def _edit(self) -> None:
        assert self.state.result is not None
        try:
            self.logic.openInSegmentEditor(self.state.resultNode, self.state.result.selected)
        except InputError as error:
            self.say(str(error))

    def _toggleOutlines(self) -> None:
        assert self.state.result is not None
        self.state.result.showOutlines(not self.hideButton.checked)
