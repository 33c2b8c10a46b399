"""FCM, AFCM and GA-FCM on one CT, side by side."""

from collections.abc import Hashable
from typing import Any

import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.settings import METHODS

from ...logic.comparison import Comparison
from ...logic.session import session
from ...scene import side_by_side
from ...scene.phases import removeWithCopies
from ...scene.result import scanNodeOf
from ...scene.side_by_side import METHODS_LAYOUT
from ...steps import Steps
from ..controls import button, fillTable, require, row, table
from ..section import Section
from ..state import PanelState
from .structures import structureTitles


class MethodsSection(Section):
    """The table records one run, and goes once the CT is another or one of its results has changed."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Compare the methods"))
        self.runButton = button(
            _("Run all three"),
            _("Segment with FCM, AFCM and GA-FCM, with the phases, liver, settings and reference above."),
            self._compare,
        )
        self.viewsButton = button(
            _("Side by side"), _("Show each method's outlines in a view of its own."), self._toggleViews
        )
        self.viewsButton.checkable = True
        self.table = table(["", *(method.upper() for method in METHODS)])
        self.layout.addRow(row(self.runButton, self.viewsButton))
        self.layout.addRow(self.table)
        self._comparison: Comparison | None = None
        self._stamps: dict[str, Hashable] = {}
        self._volumeNode: Any = None
        self._reference: Any = None
        self._centre: Any = None
        self._inViews = False

    def refresh(self) -> None:
        state = self.state
        require(self.runButton, state.missingWorker() or ("" if state.volumeNode else _("Load a CT first.")))
        untouched = self._untouched()
        isCurrent = len(untouched) == len(METHODS) and state.volumeNode is self._volumeNode
        isConfined = all(node.GetDisplayNode().GetNumberOfViewNodeIDs() for node in untouched)
        if self._inViews and not (isCurrent and isConfined and side_by_side.shownLayout() == METHODS_LAYOUT):
            self._leaveViews()
        self.table.setVisible(isCurrent and state.referenceNode is self._reference)
        hasViews = slicer.app.layoutManager() is not None
        require(self.viewsButton, "" if isCurrent and hasViews else _("Run all three first."))
        self.viewsButton.checked = self._inViews

    def _untouched(self) -> list[Any]:
        """Return the nodes of the last run that are still as it left them."""
        nodes = self._comparison.nodes if self._comparison else {}
        return [node for method, node in nodes.items() if self._stamp(node) == self._stamps[method]]

    def _stamp(self, node: Any) -> Hashable:
        return self.logic.result(node).stamp() if node.GetScene() is not None and scanNodeOf(node) else None

    def _compare(self) -> None:
        state = self.state
        settings = {name: value for name, value in state.settings().items() if name != "method"}
        settings |= {"phases": state.phaseNodes, "phase": state.statedPhases}
        volumeNode, reference, liver = state.volumeNode, state.referenceNode, state.liver

        def steps() -> Steps:
            found = yield from self.logic.compareMethods.steps(volumeNode, reference, liver, **settings)
            reports = []
            for node in found.nodes.values():
                reports.append((yield from self.logic.measure.steps(node)))
            return found, reports, volumeNode, reference

        job = session().queue.start(steps())
        job.whenFinished(lambda _job: state.showOnly(state.resultNode))
        self.run(job, lambda value: self._onCompared(*value), exclusive=True)

    def _onCompared(self, found: Comparison, reports: list[Any], volumeNode: Any, reference: Any) -> None:
        if self._comparison is not None and volumeNode is self._volumeNode:
            chosen = (self.state.resultNode, reference, self.state.liver and self.state.liver[0])
            for node in [*self._untouched(), self._comparison.table]:
                if node not in chosen:
                    removeWithCopies(node)
        self._comparison, self._volumeNode, self._reference = found, volumeNode, reference
        self._stamps = {method: self._stamp(node) for method, node in found.nodes.items()}
        self._centre = next((each["center_ras"] for report in reports for each in report["lesions"]), None)
        rows = _rows(found, reports)
        fillTable(self.table, rows, mostRows=len(rows))
        if slicer.app.layoutManager() is not None:
            self._enterViews()

    def _toggleViews(self) -> None:
        if self.viewsButton.checked:
            self._enterViews()
        else:
            self._leaveViews()

    def _enterViews(self) -> None:
        assert self._comparison is not None
        nodes, self._inViews = self._comparison.nodes, True
        panes = [side_by_side.Pane(method.upper(), self._volumeNode, node) for method, node in nodes.items()]
        self.state.showOnly(None)
        side_by_side.show(METHODS_LAYOUT, panes, panes[0].outlines, self._centre)

    def _leaveViews(self) -> None:
        self._inViews = False
        if side_by_side.shownLayout() in (None, METHODS_LAYOUT):  # or else the review has taken them over
            side_by_side.leave()
            self.state.showOnly(self.state.resultNode)


def _rows(found: Comparison, reports: list[dict[str, Any]]) -> list[list[str]]:
    rows = [
        [_("Time (s)"), *(f"{seconds:.2f}" for seconds in found.seconds.values())],
        [_("Lesions"), *(str(len(each["lesions"])) for each in reports)],
        [_("Tumour (ml)"), *(f"{each['tumour']['volume_ml']:.1f}" for each in reports)],
        [_("Veins in the liver (ml)"), *(f"{each['vessels']['in_liver_ml']:.1f}" for each in reports)],
    ]
    for structure, title in structureTitles().items():
        dice = [each.get(structure, {}).get("dice") for each in found.figures.values()]
        if any(each is not None for each in dice):
            cells = ("" if each is None else f"{each:.3f}" for each in dice)
            rows.append([_("Dice: {structure}").format(structure=title), *cells])
    return rows
