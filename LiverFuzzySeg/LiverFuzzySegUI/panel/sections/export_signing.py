"""The reader's impression and signature."""

from typing import Any

import qt
from slicer.i18n import tr as _

from ..controls import button, plainLabel, require, row, showText
from ..section import Section
from ..text_field import TextField

_IMPRESSION_LINES = 3


class Signing:
    """Adds its rows to a section."""

    def __init__(self, section: Section) -> None:
        self._section, self._state, self._logic = section, section.state, section.logic
        self.impression = TextField(_("Your impression"), self._onImpression, _IMPRESSION_LINES)
        self._state.textFields.append(self.impression)
        self.readerField = qt.QLineEdit()
        self.readerField.placeholderText = _("Your name")
        self.readerField.connect("textChanged(QString)", lambda: self.refresh())
        self.signButton = button(
            _("Sign"),
            _("Put your name and today's date under the report. Any change withdraws that."),
            self._sign,
        )
        self.signatureLabel = plainLabel()
        for widget in (self.impression.widget, row(self.readerField, self.signButton), self.signatureLabel):
            section.layout.addRow(widget)

    def refresh(self) -> None:
        """Show what is stored. Nothing is called signed while a change is being measured."""
        missing, report = self._state.missingResult(), self._state.report
        require(self.impression.widget, missing)
        if self._state.result is None:
            self.impression.show(None, "")
        else:
            self.impression.show(self._state.result.node, self._state.result.findings.reading.impression)
        if not missing and report is not None and report["review"]["unreviewed"]:
            missing = _("Accept or reject every lesion first.")
        require(
            self.signButton, missing or ("" if self.readerField.text.strip() else _("Type your name first."))
        )
        showText(self.signatureLabel, _signature(report["reading"]) if report else "")

    def _onImpression(self, node: Any, text: str) -> None:
        if node.GetScene() is not None:
            self._section.run(self._logic.setImpression.start(node, text))

    def _sign(self) -> None:
        self._state.storeTyping()
        self._section.edit(self._logic.sign, self.readerField.text, self.impression.widget.plainText)


def _signature(reading: dict[str, str]) -> str:
    if reading["signature"] == "signed":
        return _("Signed by {reader} on {date}.").format(**reading)
    if reading["signature"] == "withdrawn":
        return _("The result has changed since it was signed. Sign it again.")
    return ""
