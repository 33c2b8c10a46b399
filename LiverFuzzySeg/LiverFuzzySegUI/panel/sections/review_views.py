"""The selected lesion in every contrast phase, or beside its prior."""

from collections.abc import Hashable
from typing import Any

import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.phases.scans import used_records

from ...scene import side_by_side
from ...scene.charts import EnhancementChart
from ...scene.identity import dateOf
from ...scene.prior import PriorCopy, priorOf
from ...scene.result import Result, scanNodeOf
from ...scene.side_by_side import DATES_LAYOUT, METHODS_LAYOUT, PHASE_LAYOUTS, Pane
from ..controls import comboBox, showEntries
from ..section import Section
from . import review_text
from .phase_names import phaseNames

_DATES, _PHASES, _USUAL = "dates", "phases", "usual"


class LesionViews:
    """Adds its row to a section. Selecting a lesion opens the views, until the user chooses others."""

    def __init__(self, section: Section) -> None:
        self._section, self._state = section, section.state
        self._titles = {
            _DATES: _("Prior and current"),
            _PHASES: _("Phases side by side"),
            _USUAL: _("The usual layout"),
        }
        self.box = comboBox(_("How the selected lesion is shown."))
        self.box.connect("activated(int)", self._onChosen)
        section.layout.addRow(_("Views:"), self.box)
        self.chart = EnhancementChart()
        self.prior: PriorCopy | None = None
        self._offered, self._wanted = [_USUAL], _USUAL
        self._result: Result | None = None
        self._selected: object = None
        self._shown: tuple[int, list[Pane], Hashable] | None = None  # the layout, its panes and their stamp

    def refresh(self) -> None:
        """Follow the result and the selection, and give way when the views are used for something else."""
        result, offered = self._state.result, self._offers()
        if (result, offered) != (self._result, self._offered):
            self.close()
            self._result, self._offered, self._wanted = result, offered, offered[0]
        layout = side_by_side.shownLayout()
        if self._shown is None:
            if layout not in (None, METHODS_LAYOUT):  # from a saved scene
                side_by_side.leave()
        elif layout != self._shown[0]:
            self._wanted = _USUAL if layout is None else self._wanted
            self.close()
        elif self._shown[2] != self._stamp() or not side_by_side.holds(self._shown[1]):
            self.close()
        else:
            self._followSelection()
        selected, self._selected = self._selected, self._state.lesion and self._state.lesion.number
        if self._selected not in (None, selected):  # also by the console
            self.open()
        showEntries(self.box, [self._titles[each] for each in offered], offered.index(self._wanted))
        self._section.layout.showRow(self.box, len(offered) > 1)

    def open(self) -> None:
        """Switch to the chosen views, unless they are there."""
        self.refresh()
        result = self._state.result
        if result is None or self._shown is not None or self._wanted == _USUAL:
            return
        try:
            layout, panes = self._dates(result) if self._wanted == _DATES else self._phases(result)
        except InputError as error:
            self._section.say(str(error))
            return
        self._state.showOnly(result.node)
        side_by_side.show(layout, panes, result.node, result.placeOf(result.selected))
        if self.prior is not None:
            self.prior.follow(side_by_side.sliceNodeOf(0))
        self._shown = layout, panes, self._stamp()
        result.showNumbers()
        self._followSelection()

    def close(self) -> None:
        """Go back to the layout before."""
        shown, self._shown = self._shown, None
        if self.prior is not None:
            self.prior.remove()
            self.prior = None
        self.chart.draw("", [])
        if shown is not None and side_by_side.shownLayout() != METHODS_LAYOUT:
            side_by_side.leave()
            if self._result is not None and self._result.inScene:
                self._result.showNumbers()  # the calipers were confined to one view too

    def _offers(self) -> list[str]:
        result = self._state.result
        if result is None or slicer.app.layoutManager() is None or self._state.problem:
            return [_USUAL]
        hasPrior = bool(result.findings.history) and self._priorResult() is not None
        return [_DATES] * hasPrior + [_PHASES] * bool(result.aligned.nodes) + [_USUAL]

    def _priorResult(self) -> Result | None:
        node = self._state.resultNode and priorOf(self._state.resultNode)
        return self._state.logic.result(node) if node and scanNodeOf(node) else None

    def _stamp(self) -> Hashable:
        """Return a value that changes when the copies in the views are no longer true."""
        result, prior = self._state.result, self._priorResult() if self.prior else None
        if prior is not None and self.prior is not None:
            return prior.stamp(), self.prior.inScene
        return result and (result.aligned.stamp(), result.scan.worldMatrix.tobytes())

    def _dates(self, result: Result) -> tuple[int, list[Pane]]:
        prior = self._priorResult()
        assert prior is not None
        self.prior = PriorCopy(result, prior)
        return DATES_LAYOUT, [
            Pane(
                _("Prior {date}").format(date=dateOf(prior.volumeNode)),
                self.prior.volumeNode,
                self.prior.outlines,
            ),
            Pane(_("Current {date}").format(date=dateOf(result.volumeNode)), result.volumeNode, result.node),
        ]

    def _phases(self, result: Result) -> tuple[int, list[Pane]]:
        result.aligned.place()
        records, copies = used_records(result.findings), result.aligned.nodes
        volumes = {
            name: result.volumeNode if each.is_ct else copies.get(name) for name, each in records.items()
        }
        panes = [Pane(phaseNames()[name], node) for name, node in volumes.items() if node is not None]
        return PHASE_LAYOUTS[len(panes)], panes

    def _followSelection(self) -> None:
        result, report = self._state.result, self._state.report
        assert result is not None
        if self.prior is None:
            row: Any = result.rows().get(result.selected or 0)
            self.chart.draw(row["name"] if row else "", review_text.curve(row) if row else [])
            side_by_side.showChart(self.chart.node)
            return
        self.prior.outlines.GetDisplayNode().SetVisibility2D(result.node.GetDisplayNode().GetVisibility2D())
        if report is not None and report["follow_up"]:
            self.prior.match(
                {each["number"]: each for each in report["follow_up"]["lesions"]}.get(result.selected)
            )

    def _onChosen(self, index: int) -> None:
        self.close()
        self._wanted = self._offered[index]
        self.open()
        self._state.refreshSoon()
