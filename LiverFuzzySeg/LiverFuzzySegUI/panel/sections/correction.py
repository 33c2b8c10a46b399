"""Corrections of the liver and the veins, a click each."""

from typing import Any

from slicer.i18n import tr as _

from LiverFuzzySegLib.result.findings import Point, Role, State

from .. import icons
from ..controls import button, require, row
from ..section import Section
from ..state import PanelState


class CorrectionSection(Section):
    """Each correction is one undo step."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Correct liver and veins"))
        self.isLiverButton = self.placeButton(
            _("Add a part"),
            _("Click in a part that was missed, to add it."),
            lambda points: self._correct(points[0], True),
        )
        self.notLiverButton = self.placeButton(
            _("Remove a part"),
            _("Click in a leak, to take it out."),
            lambda points: self._correct(points[0], False),
        )
        self.editButton = button(
            _("Edit..."), _("Open the liver in Segment Editor."), self.openInSegmentEditor
        )
        icons.withIcon(self.editButton, icons.EDIT)
        self.updateButton = button(
            _("Update lesions and veins"),
            _("Find them again in the corrected liver. Your decisions stay."),
            self._update,
        )
        self.confirmButton = button(
            _("Confirm"),
            _("Record that you have checked the liver's outline."),
            lambda: self.edit(self.logic.confirmLiver),
        )
        self.portalButton = self._branchButton(
            _("To portal"), _("Click a branch to move it to the portal vein."), Role.PORTAL
        )
        self.hepaticButton = self._branchButton(
            _("To hepatic"), _("Click a branch to move it to the hepatic veins."), Role.HEPATIC
        )
        self.removeButton = self._branchButton(
            _("Remove"), _("Click a branch to remove it, with all that is downstream."), None
        )
        self._rows = (
            (_("Liver:"), (self.isLiverButton, self.notLiverButton, self.editButton)),
            ("", (self.updateButton, self.confirmButton)),
            (_("Vein:"), (self.portalButton, self.hepaticButton, self.removeButton)),
        )
        for label, buttons in self._rows:
            self.layout.addRow(label, row(*buttons))

    def refresh(self) -> None:
        missing, report = self.state.missingResult(), self.state.report
        for _label, buttons in self._rows:
            for each in buttons:
                require(each, missing)
        if not missing and report is not None and report["liver"]["state"] == State.ACCEPTED:
            require(self.confirmButton, _("The outline is confirmed."))

    def _branchButton(self, text: str, tip: str, to: Role | None) -> Any:
        return self.placeButton(
            text,
            tip,
            lambda points: self.edit(self.logic.moveBranch, points[0], to),
        )

    def _correct(self, point: Point, include: bool) -> None:
        job = self.logic.correctLiver.start(self.state.resultNode, point, include=include)
        self.run(job, lambda _node: self.say(_("When the outline is right, update the lesions and veins.")))

    def _update(self) -> None:
        self.run(self.logic.update.start(self.state.resultNode), exclusive=True)
