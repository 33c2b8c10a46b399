"""The published clustering by itself, with its classes, membership maps and plots."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ...logic.classes import Classes
from ...scene import display
from ...scene.classes_nodes import ClassNodes
from ..controls import button, legendLabel, require, row, showLegend
from ..section import Section
from ..state import PanelState

_LABELS, _OF, _COUNT, _WHOLE = "TissueClasses", "LiverFuzzySegClassesOf", "ClassCount", "ClassesInWholeImage"
_FEWEST, _USUAL, _MOST = 2, 3, 10


class ClassesSection(Section):
    """Uses the method and the settings of the sections above. A new run replaces the last one's nodes."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Tissue classes"))
        self.regionSelector = qt.QComboBox()
        self.regionSelector.addItems([_("The liver"), _("The whole image")])
        self.regionSelector.toolTip = _("The liver is that of the result, or else the one that you gave.")
        self.countBox = qt.QSpinBox()
        self.countBox.setRange(_FEWEST, _MOST)
        self.countBox.value = _USUAL
        self.countBox.suffix = " " + _("classes")
        self.countBox.toolTip = _("The papers use three, meant for lesions, parenchyma and vessels.")
        self.clusterButton = button(
            _("Cluster"), _("Cluster the intensities with the method and settings above."), self._cluster
        )
        self.overlaySelector = qt.QComboBox()
        self.overlaySelector.toolTip = _(
            "What to lay over the slices. A membership runs from red (0) to yellow (1)."
        )
        self.histogramButton = button(
            _("Histogram"),
            _("Plot the intensities with the membership of each in each class."),
            lambda: self._plot("histogram"),
        )
        self.convergenceButton = button(
            _("Convergence"), _("Plot the objective at each step."), lambda: self._plot("convergence")
        )
        self.generationsButton = button(
            _("Generations"),
            _("Plot the best objective in each generation."),
            lambda: self._plot("generations"),
        )
        self.legendLabel = legendLabel()
        self.layout.addRow(_("Region:"), row(self.regionSelector, self.countBox))
        self.layout.addRow(self.clusterButton)
        self.layout.addRow(self.legendLabel)
        self.layout.addRow(_("Show:"), self.overlaySelector)
        self.layout.addRow(
            _("Plot:"), row(self.histogramButton, self.generationsButton, self.convergenceButton)
        )
        self.regionSelector.connect("activated(int)", lambda index: self._store(_WHOLE, index))
        self.countBox.connect("valueChanged(int)", lambda count: self._store(_COUNT, count))
        self.overlaySelector.connect("activated(int)", self._overlay)
        self._overlays: list[Any] = []

    @property
    def nodes(self) -> ClassNodes | None:
        """The nodes of the last run, if that was on the chosen image."""
        labels = self.state.parameterNode.GetNodeReference(_LABELS)
        isCurrent = labels is not None and labels.GetNodeReference(_OF) is self.state.volumeNode
        return ClassNodes(labels) if isCurrent else None

    def refresh(self) -> None:
        stored, nodes = self.state.parameterNode.GetParameter, self.nodes
        self.regionSelector.currentIndex = int(stored(_WHOLE) or 0)
        if self.countBox.value != (count := int(stored(_COUNT) or _USUAL)):
            self.countBox.value = count
        require(self.clusterButton, self.state.missingWorker() or self._missingInput())
        missing = "" if nodes else _("Cluster first.")
        require(self.overlaySelector, missing)
        require(self.histogramButton, "" if nodes and nodes.histogram else _("Cluster first."))
        require(self.convergenceButton, "" if nodes and nodes.convergence else _("Cluster first."))
        require(
            self.generationsButton, "" if nodes and nodes.generations else _("Cluster with GA-FCM first.")
        )
        self._showNodes(nodes)

    def _missingInput(self) -> str:
        if self.state.volumeNode is None:
            return _("Load a CT first.")
        if self.regionSelector.currentIndex == 0 and self._mask() is None:
            return _("Segment the CT or give a liver first, or choose the whole image.")
        return ""

    def _mask(self) -> Any:
        return None if self.regionSelector.currentIndex else self.state.resultNode or self.state.liver

    def _store(self, name: str, value: int) -> None:
        self.state.parameterNode.SetParameter(name, str(value))

    def _showNodes(self, nodes: ClassNodes | None) -> None:
        overlays = [None, nodes.labels, *nodes.memberships] if nodes else [None]
        if overlays != self._overlays:
            if len(self._overlays) > 1 and self._overlays[1].GetScene() is not None:
                ClassNodes(self._overlays[1]).overlay(None)  # or it would lie over another CT
            self._overlays = overlays
            maps = [
                _("Membership in class {number}").format(number=each) for each in range(1, len(overlays) - 1)
            ]
            self.overlaySelector.clear()
            self.overlaySelector.addItems([_("Nothing"), _("The classes"), *maps][: len(overlays)])
            showLegend(self.legendLabel, nodes.legend if nodes else [])
        self.overlaySelector.currentIndex = overlays.index(nodes.overlaid if nodes else None)

    def _cluster(self) -> None:
        state, volumeNode = self.state, self.state.volumeNode
        job = self.logic.cluster.start(
            volumeNode, self._mask(), classes=self.countBox.value, **state.settings()
        )
        self.run(job, lambda found: self._onClustered(found, volumeNode), exclusive=True)

    def _onClustered(self, found: Classes, volumeNode: Any) -> None:
        if (earlier := self.nodes) is not None:
            earlier.remove()
        found.nodes.labels.SetNodeReferenceID(_OF, volumeNode.GetID())
        self.state.parameterNode.SetNodeReferenceID(_LABELS, found.nodes.labels.GetID())
        display.showScan(volumeNode)
        found.nodes.overlay(found.nodes.labels)
        for view in slicer.util.getNodesByClass("vtkMRMLPlotViewNode"):
            if view.GetPlotChartNode() is None:
                view.SetPlotChartNodeID(found.nodes.histogram.GetID())
        self.say(
            _("{steps} steps in {seconds:.2f} s.").format(steps=len(found.history), seconds=found.seconds)
        )

    def _overlay(self, index: int) -> None:
        if (nodes := self.nodes) is not None:
            nodes.overlay(self._overlays[index])

    def _plot(self, chart: str) -> None:
        slicer.modules.plots.logic().ShowChartInLayout(getattr(self.nodes, chart))
