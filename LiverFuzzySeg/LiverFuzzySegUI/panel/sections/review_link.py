"""Which lesion of the prior the selected lesion is."""

from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from LiverFuzzySegLib.followup.history import History, Status
from LiverFuzzySegLib.result.findings import Findings

from ..controls import button, comboBox, require, row, showEntries
from ..section import Section


class LinkChooser:
    """Adds its row to a section. The selection stays with a lesion whose number changes."""

    def __init__(self, section: Section, select: Callable[[int], object]) -> None:
        self._section, self._state, self._logic, self._select = section, section.state, section.logic, select
        self.box = comboBox(
            _("Choose the lesion of the prior that this is. Choose another if two have merged.")
        )
        self.box.connect("activated(int)", self._onLink)
        self.unlinkButton = button(
            _("Unlink"),
            _("This lesion is new, and the prior's is not seen."),
            lambda: self._change(self._logic.unlink),
        )
        self._row = row(self.box, self.unlinkButton)
        self._row.layout().setStretch(0, 1)
        section.layout.addRow(_("Link:"), self._row)
        self._priors: dict[int | None, str] = {}
        self._findings: Findings | None = None

    def refresh(self, measured: dict[str, Any] | None, missing: str) -> None:
        """In a follow-up, show the link of a measured lesion above the choices."""
        findings = self._state.result.findings if self._state.result else None
        if findings is not self._findings:
            self._findings, self._priors = findings, _priorsOf(findings)
        self._section.layout.showRow(self._row, bool(self._priors))
        status = measured and measured["status"]
        if not missing and status in (None, Status.NOT_SEEN):
            missing = _("Select a lesion that counts, and that is seen on this scan.")
        showEntries(self.box, [_linkOf(measured) if measured and status else "", *self._priors.values()], 0)
        require(self.box, missing)
        require(self.unlinkButton, missing or (_("It is new already.") if status == Status.NEW else ""))

    def _onLink(self, index: int) -> None:
        if index:
            self._change(self._logic.link, list(self._priors)[index - 1])

    def _change(self, operation: Any, *args: Any) -> None:
        result, lesion = self._state.result, self._state.lesion
        if result is None or lesion is None:
            return
        before = set(result.lesions())

        def follow(_node: object) -> None:
            """Linking may give it the prior's number, and unlinking gives it a new one."""
            now = set(result.lesions())
            kept = lesion.number if lesion.number in now or not args else args[0]
            self._select(max(now - before, default=kept))

        self._section.edit(operation, lesion.number, *args, then=follow)


def _priorsOf(findings: Findings | None) -> dict[int | None, str]:
    history = History.of(findings) if findings else None
    if history is None:
        return {}
    text = _("It is {name} ({mm:.1f} mm)")
    listed = (each for each in history.priors.values() if not each.dropped)
    choices: dict[int | None, str] = {
        each.number: text.format(name=each.name, mm=each.long_mm or 0) for each in listed
    }
    return choices | {None: _("It was there, but not listed")}


def _linkOf(measured: dict[str, Any]) -> str:
    if measured["prior_numbers"]:
        return _("To lesion {numbers} of the prior").format(
            numbers=" + ".join(map(str, measured["prior_numbers"]))
        )
    return (
        _("None: it is new") if measured["status"] == Status.NEW else _("None: it was there, but not listed")
    )
