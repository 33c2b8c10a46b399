"""The choice of a prior, which makes Apply a follow-up."""

from typing import Any

import qt
from slicer.i18n import tr as _

from ...scene.identity import dateOf
from ...scene.result import FORMAT_ATTRIBUTE, scanNodeOf
from ..controls import checkBox, nodeSelector, nodesIn, row, showNode
from ..section import Section


class PriorChoices:
    """Adds its rows to a section. They show once the scene holds a result of another CT."""

    def __init__(self, section: Section) -> None:
        self._section, self._state, self._form = section, section.state, section.layout
        self.selector = nodeSelector(
            ["vtkMRMLSegmentationNode"],
            _("The reviewed result of an earlier CT. Apply then follows its lesions."),
            _("None: this is a first scan"),
        )
        self.selector.addAttribute("vtkMRMLSegmentationNode", FORMAT_ATTRIBUTE)
        for signal in ("currentNodeChanged(vtkMRMLNode*)", "nodeActivated(vtkMRMLNode*)"):
            self.selector.connect(signal, self._onChosen)
        self.priorDateField, self.dateField = qt.QLineEdit(), qt.QLineEdit()
        for field, tip in (
            (self.priorDateField, _("The prior's date.")),
            (self.dateField, _("This CT's date.")),
        ):
            field.placeholderText, field.toolTip = _("YYYY-MM-DD"), tip
        self._dates = row(self.priorDateField, qt.QLabel(_("to")), self.dateField)
        self.samePatientBox = checkBox(
            _("Same patient"), _("Go on although the names or IDs differ, or the livers do not match.")
        )
        self._pair: object = None

    def addRows(self) -> None:
        """Add the rows."""
        self._form.addRow(_("Prior:"), self.selector)
        self._form.addRow(_("Dates:"), self._dates)
        self._form.addRow("", self.samePatientBox)

    def refresh(self) -> None:
        """Show the choices. What was typed and ticked goes when either scan is another."""
        state, prior = self._state, self._state.priorNode
        self._form.showRow(self.selector, any(map(self._mayBePrior, nodesIn(self.selector))))
        showNode(self.selector, prior)
        self.selector.enabled = not state.busy
        for widget in (self._dates, self.samePatientBox):
            self._form.showRow(widget, prior is not None)
        pair, self._pair = self._pair, (prior, state.volumeNode)
        if prior is not None and pair != self._pair:
            self.priorDateField.text, self.dateField.text = (
                dateOf(scanNodeOf(prior)),
                dateOf(state.volumeNode),
            )
            self.samePatientBox.checked = False

    def arguments(self) -> dict[str, Any]:
        """Return the keywords of `followUp`."""
        return {
            "date": self.dateField.text.strip() or None,
            "priorDate": self.priorDateField.text.strip() or None,
            "samePatient": self.samePatientBox.checked,
        }

    def _mayBePrior(self, node: Any) -> bool:
        return scanNodeOf(node) not in (None, self._state.volumeNode)

    def _onChosen(self, node: Any) -> None:
        if not self._state.settled or node is self._state.priorNode:
            return
        isRefused = node is not None and not self._mayBePrior(node)
        self._section.say(_("The prior is the result of an earlier CT in the scene.") if isRefused else "")
        self._state.choosePrior(None if isRefused else node)
        self._state.refreshSoon()
