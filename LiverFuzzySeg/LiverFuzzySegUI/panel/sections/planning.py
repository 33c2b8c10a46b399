"""The Planning section: Couinaud segments, the cut, and what it leaves."""

import html
from typing import Any

import numpy as np
import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.planning.choices import SHOWN_SEGMENTS, revision
from LiverFuzzySegLib.planning.terms import HEIGHTS_CM, LANDMARKS, WEIGHTS_KG
from LiverFuzzySegLib.result.findings import COUINAUD_NAMES

from ...library_texts import translated
from ...scene import display
from ...scene.planning_markups import TAGS, LandmarkHandle
from ..controls import (
    button,
    checkBox,
    comboBox,
    fillTable,
    plainLabel,
    quietly,
    require,
    row,
    showText,
    table,
)
from ..section import Section
from ..state import PanelState
from .planning_cut import CutControls, spinBox
from .planning_veins import VeinControls
from .planning_views import ViewChooser

_HEADLINE = ("Left in the remnant", "Cut through", "FLR", "sFLR")


class PlanningSection(Section):
    """Numbers come from the panel's current report, and choices from the plan in the scene."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Planning"))
        self.veins = VeinControls(self)
        self._buildSegments()
        self.cut = CutControls(self)
        self._buildRemnant()
        self.box.connect("contentsCollapsed(bool)", lambda _collapsed: state.refresh())

    def _buildSegments(self) -> None:
        self.landmarks = LandmarkHandle(self._onLandmarksMoved)
        self.divideButton = button(
            _("Find the segments"),
            _("Find Couinaud segments I to VIII from the veins and the liver's shape."),
            lambda: self.edit(self.logic.divide, then=self._onDivided),
        )
        self.resetButton = button(
            _("Reset"),
            _("Discard the landmarks that you moved and the segments that you painted."),
            lambda: self.edit(self.logic.resetSegments),
        )
        self.landmarkBox = comboBox(
            _("Centre the views on a landmark. Drag it there, and the segments follow."),
            [
                _("Go to a landmark..."),
                *(f"{translated(label)} ({TAGS[name]})" for name, label in LANDMARKS.items()),
            ],
        )
        self.landmarkBox.connect("activated(int)", self._onGoTo)
        self.views = ViewChooser()
        self.segmentTable = table([_("Segment"), _("Total ml"), _("Functional"), _("Share"), _("Lesions")])
        self.segmentTable.toolTip = _(
            "The functional volume, in ml, and the share leave out lesions and vessels."
        )
        self.basisLabel = plainLabel()
        self.updateButton = button(
            _("Update the segments in the views"),
            _("The numbers already follow your edits. This redraws the segments and the two parts."),
            lambda: self.edit(self.logic.updatePlan),
        )
        self.layout.addRow(self.divideButton)
        self.layout.addRow(_("Landmarks:"), row(self.landmarkBox, self.resetButton))
        self.layout.addRow(_("Show:"), self.views.widget)
        for widget in (self.updateButton, self.segmentTable, self.basisLabel):
            self.layout.addRow(widget)

    def _buildRemnant(self) -> None:
        tip = _("Of an adult. With both, the sFLR is given: the remnant over a standard liver volume.")
        self.heightBox, self.weightBox = (
            spinBox((limits[0] - 1, limits[1]), unit, tip, self._onBody)
            for limits, unit in ((HEIGHTS_CM, _("cm")), (WEIGHTS_KG, _("kg")))
        )
        self.heightBox.specialValueText, self.weightBox.specialValueText = _("Height"), _("Weight")
        self._body: object = None
        self.outlineBox = checkBox(
            _("the outline"), _("You have checked the liver's outline in every slice.")
        )
        self.cutBox = checkBox(_("the cut"), _("You have checked what is removed and what stays."))
        self.outlineBox.connect("clicked(bool)", lambda checked: self._confirm(outline=checked))
        self.cutBox.connect("clicked(bool)", lambda checked: self._confirm(cut=checked))
        self.remnantLabel, self.detailsLabel = plainLabel(), plainLabel()
        self.detailsLabel.setTextFormat(qt.Qt.RichText)
        font = self.remnantLabel.font
        font.setBold(True)
        self.remnantLabel.font = font
        self.layout.addRow(_("Patient:"), row(self.heightBox, self.weightBox))
        self.layout.addRow(_("I confirm:"), row(self.outlineBox, self.cutBox))
        for label in (self.remnantLabel, self.detailsLabel):
            self.layout.addRow(label)

    def refresh(self) -> None:
        result, missing = self.state.result, self.state.missingResult()
        plan = result.plan if result else {}
        # While a change is on its way, the report is of the state before it.
        summary = {} if self.working else (self.state.report or {}).get("planning", {})
        outdated = bool(summary) and summary["revision"] != revision(plan)
        self.updateButton.setVisible(outdated)
        self.views.refresh(result)
        self.cut.refresh(plan.get("resection", {}))
        self._drawLandmarks()
        if not self.box.collapsed:  # these lists would slow every decision of a reading
            self.veins.refresh()
            self._showSegments(summary, missing)
        self._showRemnant(
            summary, missing or (_("Update the segments in the views first.") if outdated else "")
        )
        self._showBody(plan.get("body", {}), missing)

    def cleanup(self) -> None:
        super().cleanup()
        self.landmarks.remove()
        self.cut.plane.remove()

    def _drawLandmarks(self) -> None:
        if not self.working:
            wanted = "segments" in self.views.available and not self.box.collapsed
            wanted = wanted and self.cut.plane.node is None and self.state.resultNode.GetDisplayVisibility()
            points = self.logic.landmarks(self.state.resultNode) if wanted else {}
            self.landmarks.draw(np.array([points[name] for name in LANDMARKS]) if points else None)

    def _showSegments(self, summary: dict[str, Any], missing: str) -> None:
        divided = "segments" in self.views.available
        undivided = missing or ("" if divided else _("Find the segments first."))
        self.layout.showRow(self.divideButton, not divided)
        require(self.divideButton, missing)
        require(self.resetButton, undivided)
        require(
            self.landmarkBox,
            undivided or (_("They are hidden while a plane is used.") if self.cut.plane.node else ""),
        )
        text = summary.get("text", {})
        blank = [[COUINAUD_NAMES[number - 1], "", "", "", ""] for number in SHOWN_SEGMENTS]
        fillTable(self.segmentTable, text.get("segments") or blank, len(blank))
        self.segmentTable.setVisible(divided)
        showText(self.basisLabel, text.get("basis", ""))

    def _showRemnant(self, summary: dict[str, Any], missing: str) -> None:
        resection = summary.get("resection") or {}
        rows = summary["text"]["resection"] if resection else []
        headline = [f"{heading}: {words}" for heading, words in rows if heading in _HEADLINE]
        details = [
            f"<b>{heading}:</b> {html.escape(words)}" for heading, words in rows if heading not in _HEADLINE
        ]
        showText(self.remnantLabel, "\n".join(headline))
        showText(self.detailsLabel, "<br>".join(details))
        for subject, box in (("outline", self.outlineBox), ("cut", self.cutBox)):
            box.checked = bool(resection) and resection["confirmed"][subject]
            require(box, missing or ("" if resection else _("Choose a resection first.")))

    def _showBody(self, body: dict[str, float], missing: str) -> None:
        """Follow the plan only when it changes, so that a height stays while the weight is being typed."""
        shown, self._body = self._body, (self.state.resultNode, body)
        for name, box in (("height_cm", self.heightBox), ("weight_kg", self.weightBox)):
            require(box, missing)
            if shown != self._body:
                with quietly(box):
                    box.value = round(body.get(name, box.minimum))

    def _onLandmarksMoved(self, points: np.ndarray, changed: np.ndarray) -> None:
        moves = {name: point for name, point, moved in zip(LANDMARKS, points, changed, strict=True) if moved}
        self.edit(self.logic.divide, moves)

    def _onDivided(self, _node: Any) -> None:
        self.views.refresh(self.state.result)
        self.views.showSegments()

    def _onGoTo(self, index: int) -> None:
        points = self.logic.landmarks(self.state.resultNode)
        if index and points:
            self.views.showSegments()
            display.centreOn(points[list(LANDMARKS)[index - 1]])

    def _onBody(self) -> None:
        boxes = self.heightBox, self.weightBox
        complete = all(box.value > box.minimum for box in boxes)
        self.run(
            self.logic.setBody.start(
                self.state.resultNode, *(box.value if complete else None for box in boxes)
            )
        )

    def _confirm(self, **checked: bool) -> None:
        self.run(self.logic.confirmResection.start(self.state.resultNode, **checked))
