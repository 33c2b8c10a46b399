"""The selected lesion: what was measured, and what the reader says about it."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.result.findings import LesionType, Mark, Segment
from LiverFuzzySegLib.review import LONGEST_NOTE

from ..controls import checkBox, comboBox, plainLabel, require, row
from ..section import Section
from ..text_field import TextField
from . import review_text
from .review_link import LinkChooser

_DETAIL_LINES = 3  # kept free, so that the table's height does not follow the text


class SelectedLesion:
    """Adds its rows to a section."""

    def __init__(self, section: Section, select: Callable[[int], object]) -> None:
        self._section, self._state, self._logic = section, section.state, section.logic
        self._shown: object = None
        self._types = review_text.typeNames()
        self.typeBox = comboBox(
            _("What you take it for. A cyst or a haemangioma leaves the tumour burden."),
            list(self._types.values()),
        )
        self.typeBox.connect("activated(int)", self._onType)
        self.targetBox = checkBox(
            _("RECIST target"), _("Count it in the sum of diameters: two lesions at most.")
        )
        self.targetBox.connect("clicked(bool)", self._onTarget)
        self.note = TextField(_("Printed in the report"), self._onNote)
        self.note.widget.maxLength = LONGEST_NOTE
        self._state.textFields.append(self.note)
        self.detailLabel = plainLabel()
        self.detailLabel.minimumHeight = _DETAIL_LINES * self.detailLabel.fontMetrics().lineSpacing()
        self.detailLabel.setAlignment(qt.Qt.AlignLeft | qt.Qt.AlignTop)
        self._fields = row(self.typeBox, self.targetBox), self.note.widget, self.detailLabel
        self.link = LinkChooser(section, select)
        section.layout.addRow(_("Type:"), self._fields[0])
        section.layout.addRow(_("Note:"), self.note.widget)
        section.layout.addRow(self.detailLabel)

    def refresh(self, lesion: Segment | None, measured: dict[str, Any] | None, *, among: bool) -> None:
        """Show a lesion or none. Unless there are lesions to choose `among`, the rows are hidden."""
        missing = self._state.missingResult() or ("" if lesion else _("Select a lesion first."))
        for field in self._fields:
            self._section.layout.showRow(field, among)
        for widget in (self.typeBox, self.note.widget):
            require(widget, missing)
        isMarked = lesion is not None and lesion.target
        isInherited = measured is not None and measured["is_target"] and not isMarked
        require(self.targetBox, missing or isInherited * _("It counts as a target since the baseline."))
        shown, self._shown = self._shown, lesion and (self._state.resultNode, lesion.number)
        if shown != self._shown or not self._section.working:  # else a change of them may be on its way
            self.typeBox.currentIndex = list(self._types).index(lesion.type if lesion else LesionType.NONE)
            self.targetBox.checked = isMarked or isInherited
        self.note.show(self._shown, lesion.note if lesion else "")
        self.link.refresh(measured, missing)
        self.detailLabel.text = review_text.details(measured) if measured else ""

    def _onType(self, index: int) -> None:
        self._change(self._logic.setType, list(self._types)[index])

    def _onTarget(self, checked: bool) -> None:
        self._change(self._logic.mark, Mark.TARGET if checked else Mark.NONE)

    def _change(self, operation: Any, value: str) -> None:
        if (lesion := self._state.lesion) is not None:
            self._section.edit(operation, lesion.number, value)

    def _onNote(self, subject: tuple[Any, int], text: str) -> None:
        if subject[0].GetScene() is not None:
            self._section.run(self._logic.setNote.start(*subject, text))
