"""The table of lesions, and what the reader can decide about each."""

from typing import Any

import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.result.findings import Point, Segment, State
from LiverFuzzySegLib.review import next_unreviewed

from ...logic.session import session
from ...scene.lesion_labels import LesionLabels
from .. import icons
from ..controls import button, plainLabel, prominent, require, row, showText, toolButton, warningLabel
from ..keys import Keys
from ..section import Section
from ..state import PanelState
from . import review_text
from .review_lesion import SelectedLesion
from .review_table import LesionTable
from .review_views import LesionViews


class ReviewSection(Section):
    """A decision moves on to the next unreviewed lesion at once. Numbers show only while they are current."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Review"), collapsed=False)
        self.summaryLabel, self.warningLabel = plainLabel(), warningLabel()
        self.lesions, self.labels = LesionTable(self._select, state.refresh), LesionLabels()
        self.table = self.lesions.widget
        # The labels that come and go are below the buttons, which so stay under the mouse.
        for widget in (self._decisions(), self._tools(), self.summaryLabel, self.warningLabel, self.table):
            self.layout.addRow(widget)
        self.layout.letGrow(self.table)
        self.summaryLabel.minimumHeight = 2 * self.summaryLabel.fontMetrics().lineSpacing()
        self.summaryLabel.setAlignment(qt.Qt.AlignLeft | qt.Qt.AlignTop)
        self.selected = SelectedLesion(self, self._select)
        self.views = LesionViews(self)
        self.keys = Keys.pressing(
            {
                "A": self.acceptButton,
                "X": self.rejectButton,
                "N": self.pointButton,
                "D": self.diameterButton,
                "J": self.nextButton,
                "K": self.previousButton,
                "H": self.hideButton,
                "Z": self.undoButton,
                "Y": self.redoButton,
            }
        )
        self._deciding: list[int] = []  # lesions whose decision is on its way
        self._uncentred = False

    def _decisions(self) -> Any:
        self.acceptButton = button(
            _("Accept"),
            _("Count this as a lesion, and go to the next."),
            lambda: self._decide(self.logic.accept),
        )
        self.rejectButton = button(
            _("Reject"),
            _("Take this out of every figure and report, and go to the next."),
            lambda: self._decide(self.logic.reject),
        )
        self.pointButton = self.placeButton(
            _("Add"), _("Click in each lesion that was missed. Escape ends that."), self._add, repeats=True
        )
        looks = {
            self.acceptButton: icons.ACCEPT,
            self.rejectButton: icons.REJECT,
            self.pointButton: icons.ADD,
        }
        return row(*(prominent(icons.withIcon(*look)) for look in looks.items()))

    def _tools(self) -> Any:
        logic = self.logic
        self.previousButton = toolButton(_("Previous"), _("Go to the previous row."), lambda: self._step(-1))
        self.nextButton = toolButton(_("Next"), _("Go to the next row."), lambda: self._step(1))
        self.undoButton = toolButton(_("Undo"), _("Undo the last change."), lambda: self._travel(logic.undo))
        self.redoButton = toolButton(_("Redo"), _("Redo what was undone."), lambda: self._travel(logic.redo))
        self.hideButton = toolButton(_("Hide"), _("Hide the outlines in the slices."), self._toggleOutlines)
        self.hideButton.checkable = True
        self.acceptAllButton = toolButton(
            _("Accept all"), _("Accept every lesion, but no suggestion."), lambda: self.edit(logic.acceptAll)
        )
        self.diameterButton = self.placeButton(
            _("By diameter"),
            _("Add a faint lesion: click both ends of its diameter. Escape ends that."),
            self._add,
            points=2,
            repeats=True,
        )
        looks = {
            self.previousButton: icons.PREVIOUS,
            self.nextButton: icons.NEXT,
            self.undoButton: icons.UNDO,
            self.redoButton: icons.REDO,
            self.hideButton: icons.HIDE,
        }
        tools = row(*(icons.withIcon(*look) for look in looks.items()), self.acceptAllButton)
        tools.layout().setSpacing(0)
        tools.layout().addStretch(1)
        tools.layout().addWidget(icons.withIcon(self.diameterButton, icons.DIAMETER))
        return tools

    def cleanup(self) -> None:
        super().cleanup()
        self.keys.enable(False)
        self.labels.follow(None)
        self.views.close()

    def begin(self) -> None:
        """Open the section, and go to the first lesion that waits for the reader."""
        self.box.collapsed = False
        self.state.refresh()
        self.table.setFocus()  # a field for text would swallow the keys
        if (number := self._nextUnreviewed(None)) is not None:
            self._select(number)

    def refresh(self) -> None:
        result, report, lesion = self.state.result, self.state.report, self.state.lesion
        lesions, rows = (result.lesions(), result.rows()) if result else ({}, {})
        self.lesions.show(lesions, rows, current=report is not None)
        self.lesions.select(None if lesion is None else lesion.number)
        self.table.setVisible(bool(lesions))
        self.selected.refresh(lesion, rows.get(lesion.number) if lesion else None, among=bool(lesions))
        if report is not None:
            self.summaryLabel.text = review_text.summary(report)
        else:
            self.summaryLabel.text = self.state.problem or self.state.missingResult() or _("Measuring...")
        if report is not None or result is None or self.state.problem:
            warnings = review_text.warnings(report, result) if report and result else ""
            showText(self.warningLabel, warnings)
        self._enableButtons(lesion, lesions)
        if self._uncentred and result and report is not None:
            self._select(result.selected)
        self.views.refresh()
        self.labels.follow(None if self.state.problem else result)

    def _enableButtons(self, lesion: Segment | None, lesions: dict[int, Segment]) -> None:
        result, missing = self.state.result, self.state.missingResult()
        noLesions = missing or ("" if lesions else _("There are no lesions."))
        for each in (self.pointButton, self.diameterButton):
            require(each, missing)
        for each in (self.previousButton, self.nextButton, self.acceptAllButton):
            require(each, noLesions)
        for each in (self.acceptButton, self.rejectButton):
            require(each, noLesions or ("" if lesion else _("Select a lesion first.")))
        for each in (self.acceptButton, self.rejectButton, self.previousButton, self.nextButton):
            each.setVisible(bool(lesions))
        self.acceptAllButton.setVisible(any(each.state is State.UNREVIEWED for each in lesions.values()))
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

    def _select(self, number: int | None) -> None:
        if (result := self.state.result) is not None:
            result.select(number)
            self._uncentred = number is not None and result.numbers is None and number not in result.rows()
            if number is not None:
                self.views.open()

    def _step(self, direction: int) -> None:
        numbers, lesion = self.lesions.numbers, self.state.lesion
        start = numbers.index(lesion.number) if lesion else -1 if direction > 0 else 0
        self._select(numbers[(start + direction) % len(numbers)])
        self.state.refresh()

    def _nextUnreviewed(self, after: int | None) -> int | None:
        lesions = self.state.result.lesions() if self.state.result else {}
        listed = [each for each in self.lesions.numbers if each == after or each not in self._deciding]
        number = next_unreviewed((lesions[each] for each in listed if each in lesions), after)
        return None if number == after else number

    def _decide(self, operation: Any) -> None:
        if (lesion := self.state.lesion) is None:
            return
        self.state.storeTyping()
        job = operation.start(self.state.resultNode, lesion.number)
        self._deciding.append(lesion.number)
        job.whenFinished(lambda _job: self._deciding.remove(lesion.number))
        self.run(job)
        session().queue.hurry(job)
        if (number := self._nextUnreviewed(lesion.number)) is not None:
            self._select(number)

    def _travel(self, operation: Any) -> None:
        """Undo or redo, and go back to the lesion whose decision that changes."""
        before = self._states()

        def goBack(_node: Any) -> None:
            changed = [
                number for number, state in self._states().items() if before.get(number, state) != state
            ]
            if len(changed) == 1:
                self._select(changed[0])

        self.edit(operation, then=goBack)

    def _states(self) -> dict[int, State]:
        lesions = self.state.result.lesions() if self.state.result else {}
        return {number: each.state for number, each in lesions.items()}

    def _add(self, points: list[Point]) -> None:
        """The views stay where they are, for the next click."""
        result = self.state.result
        assert result is not None
        self.edit(self.logic.addLesion, *points, then=lambda number: result.select(number, centre=False))

    def _toggleOutlines(self) -> None:
        assert self.state.result is not None
        self.state.result.showOutlines(not self.hideButton.checked)
