"""The controls that show which vein has which name, and rename one."""

from typing import Any

from slicer.i18n import tr as _

from LiverFuzzySegLib.vessels.terms import GIVEN_NAMES, VEINS

from ...library_texts import translated
from ...scene import display
from ..controls import comboBox, require, row, showEntries
from ..section import Section

_OFFERED = [*GIVEN_NAMES, None]


class VeinControls:
    """Adds its rows to a section."""

    def __init__(self, section: Section) -> None:
        self._state = section.state
        self._named: list[dict[str, Any]] = []
        self.veinBox = comboBox(
            _("Centre the views on a named vein, to check it. An unclear vein has no name.")
        )
        self.veinBox.connect("activated(int)", self._onGoTo)
        self.nameBox = comboBox(
            _("The name to give. The vein that had it loses it."),
            [translated(VEINS[name]) if name else _("No name") for name in _OFFERED],
        )
        self.renameButton = section.placeButton(
            _("Click it"),
            _("Click on a vein to give it this name. The segments follow, unless you moved a landmark."),
            lambda points: section.edit(
                section.logic.renameVein, points[0], _OFFERED[self.nameBox.currentIndex]
            ),
        )
        section.layout.addRow(_("Veins:"), self.veinBox)
        section.layout.addRow(_("Rename:"), row(self.nameBox, self.renameButton))

    def refresh(self) -> None:
        """List the veins that the current report names."""
        if self._state.report or not self._state.result:
            self._named = (self._state.report or {}).get("vessels", {}).get("named", [])
        showEntries(
            self.veinBox, [_("Go to a vein..."), *(translated(each["name"]) for each in self._named)], 0
        )
        for widget in (self.veinBox, self.nameBox, self.renameButton):
            require(widget, self._state.missingResult() or ("" if self._named else _("No vein was found.")))

    def _onGoTo(self, index: int) -> None:
        if index and self._state.result:
            display.centreOn(self._state.result.scan.toWorld(self._named[index - 1]["middle_ras"]))
