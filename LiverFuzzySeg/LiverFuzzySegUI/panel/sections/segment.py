"""The first section: choose a CT and a method, and apply."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.result.findings import Role
from LiverFuzzySegLib.settings import METHODS

from ...jobs.queue import JobQueue
from ...scene import display
from ...scene.inputs import describe
from ...scene.result import FORMAT_ATTRIBUTE, resultsOf, scanNodeOf
from ...setup import sample
from ..controls import (
    button,
    comboBox,
    nodeSelector,
    nodesIn,
    prominent,
    quietly,
    require,
    row,
    showEntries,
    showNode,
)
from ..section import Section
from ..state import PanelState
from .segment_phases import PhaseChoices, namedRow
from .segment_prior import PriorChoices


class SegmentSection(Section):
    """The inputs, the Apply button, and two CTs to try it on."""

    def __init__(self, state: PanelState, onSegmented: Callable[[], None]) -> None:
        super().__init__(state, _("Segment"), collapsed=False)
        self._afterSegmenting = onSegmented
        self.volumeSelector = nodeSelector(
            ["vtkMRMLScalarVolumeNode"], _("An abdominal CT, best in the portal phase.")
        )
        self.liverSelector = nodeSelector(
            ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"],
            _("A liver that you have already: drawn by hand, say, or from TotalSegmentator."),
            _("Find it automatically"),
        )
        self.segmentSelector = comboBox(_("The segment that is the liver."))
        self.methodSelector = qt.QComboBox()
        self.methodSelector.addItems([method.upper() for method in METHODS])
        self.methodSelector.toolTip = _(
            "FCM is plain fuzzy c-means. AFCM resists outliers. GA-FCM is FCM from a start that a genetic "
            "search finds, so the two often give the same result."
        )
        self.resultSelector = nodeSelector(
            ["vtkMRMLSegmentationNode"],
            _("The segmentation to review. Apply updates it, and keeps what you decided, edited or added."),
            _("A new segmentation"),
        )
        self.resultSelector.addAttribute("vtkMRMLSegmentationNode", FORMAT_ATTRIBUTE)
        self.measureButton = button(
            _("Measure only"),
            _("Review the outlines chosen as Liver, lesions and vessels too, without segmenting."),
            self._measureGiven,
        )
        self.applyButton = button(
            _("Apply"), _("Segment the liver, its lesions and its vessels."), self._apply
        )
        self.phantomButton = button(_("Load phantom"), _("Generate a CT to try this on."), self._loadPhantom)
        self.sampleButton = button(
            _("Download CTLiver"), _("Get Slicer's sample CT of a liver with tumours."), self._loadSample
        )
        self._downloads = JobQueue()  # not the session's, whose jobs would wait for the download
        self.phases, self.prior = PhaseChoices(self), PriorChoices(self)
        self._arrange()
        self._segmentIds: list[str] = []
        for role, selector in self._selectors().items():
            for signal in ("currentNodeChanged(vtkMRMLNode*)", "nodeActivated(vtkMRMLNode*)"):
                selector.connect(signal, lambda node, *, role=role: self._onChosen(role, node))
        self.segmentSelector.connect("activated(int)", self._onSegment)
        self.methodSelector.connect(
            "currentIndexChanged(int)", lambda index: state.setSettings(method=METHODS[index])
        )

    def _arrange(self) -> None:
        self._samples = row(self.phantomButton, self.sampleButton)
        self._givenRow = row(self.segmentSelector, self.measureButton)
        self.layout.addRow(_("CT:"), namedRow(self.volumeSelector, self.phases.nameBoxes[0]))
        self.layout.addRow("", self._samples)
        self.phases.addRows()
        self.prior.addRows()
        self.layout.addRow(_("Liver:"), self.liverSelector)
        self.layout.addRow("", self._givenRow)
        self.layout.addRow(_("Method:"), self.methodSelector)
        self.layout.addRow(_("Result:"), self.resultSelector)
        self.layout.addRow(prominent(self.applyButton))

    def refresh(self) -> None:
        state = self.state
        if state.volumeNode is None and (volumeNode := display.likelyScan()) is not None:
            state.chooseVolume(volumeNode)
        for selector, node in zip(self._selectors().values(), self._chosen().values(), strict=True):
            showNode(selector, node)
            selector.enabled = not state.busy
        self._showSegments(*state.liver or (None, None))
        with quietly(self.methodSelector):
            self.methodSelector.currentIndex = METHODS.index(state.settings()["method"])
        require(self.applyButton, state.missingWorker() or self._missingInput())
        self._showRows()
        self.phases.refresh()
        self.prior.refresh()
        require(
            self.measureButton, state.missingWorker() or ("" if state.volumeNode else _("Load a CT first."))
        )
        require(self.phantomButton, state.missingWorker())
        require(
            self.sampleButton,
            _("Wait for the run to finish, or cancel it.") if state.busy or self.working else "",
        )

    def _showRows(self) -> None:
        """Offer only the choices that the scene leaves."""
        hasOutlines = any(scanNodeOf(node) is None for node in nodesIn(self.liverSelector))
        hasOutlines |= any(node is not self.state.resultNode for node in resultsOf(self.state.volumeNode))
        self.layout.showRow(self._samples, not self.resultSelector.nodeCount())
        self.layout.showRow(self.liverSelector, hasOutlines or self.state.liver is not None)
        self.layout.showRow(self._givenRow, self.state.liver is not None)
        self.layout.showRow(self.resultSelector, bool(self.resultSelector.nodeCount()))

    def _selectors(self) -> dict[str, Any]:
        return {"CT": self.volumeSelector, "Liver": self.liverSelector, "Result": self.resultSelector}

    def _onChosen(self, role: str, node: Any) -> None:
        # A list also signals by itself, as nodes come, go or are renamed. `refresh` puts it back.
        if self.state.settled and node is not self._chosen()[role]:
            {"CT": self._onVolume, "Liver": self._onLiver, "Result": self._onResult}[role](node)

    def _chosen(self) -> dict[str, Any]:
        state = self.state
        return {"CT": state.volumeNode, "Liver": state.liver and state.liver[0], "Result": state.resultNode}

    def _missingInput(self) -> str:
        if self.state.volumeNode is None:
            return _("Load a CT first.")
        if not self.segmentSelector.isHidden() and self.segmentSelector.currentIndex < 0:
            return _("Choose the segment that is the liver.")
        return ""

    def _showSegments(self, node: Any, segmentId: str | None) -> None:
        isSegmentation = node is not None and bool(node.IsA("vtkMRMLSegmentationNode"))
        self.segmentSelector.setVisible(isSegmentation)
        self._segmentIds = list(node.GetSegmentation().GetSegmentIDs()) if isSegmentation else []
        names = [node.GetSegmentation().GetSegment(key).GetName() or "" for key in self._segmentIds]
        current = self._segmentIds.index(segmentId) if segmentId in self._segmentIds else -1
        showEntries(self.segmentSelector, names, current)

    def _onVolume(self, node: Any) -> None:
        self.state.chooseVolume(node)
        if node is not None:
            display.showScan(node)

    def _onLiver(self, node: Any) -> None:
        likely = []
        if node is not None and node.IsA("vtkMRMLSegmentationNode"):
            segmentIds = node.GetSegmentation().GetSegmentIDs()
            likely = [key for key, each in describe(node).items() if each.role is Role.LIVER]
            likely += segmentIds if len(segmentIds) == 1 else []
        self.state.chooseLiver(node, next(iter(likely), ""))

    def _onSegment(self, index: int) -> None:
        self.state.chooseLiver(self.liverSelector.currentNode(), self._segmentIds[index])

    def _onResult(self, node: Any) -> None:
        if node is None:
            self.state.chooseResult(None, self.state.volumeNode)
        elif scanNodeOf(node) is None:
            self.say(_("Its CT has gone. Load that, choose this as Liver, and click Measure only."))
            self.state.refreshSoon()
        else:
            self._show(node)

    def _measureGiven(self) -> None:
        scan, study = self.phases.arguments()
        job = self.logic.adopt.start(self.liverSelector.currentNode(), scan, **study)
        self.run(job, self._onSegmented, exclusive=True)

    def _apply(self) -> None:
        state = self.state
        scan, study = self.phases.arguments()
        inputs, options = (scan, state.liver, state.resultNode), study | state.settings()
        if state.priorNode is None:
            job = self.logic.segment.start(*inputs, **options)
        else:
            job = self.logic.followUp.start(state.priorNode, *inputs, **options, **self.prior.arguments())
        self.run(job, self._onSegmented, exclusive=True)

    def _onSegmented(self, node: Any) -> None:
        self._show(node)
        self._afterSegmenting()

    def _show(self, node: Any) -> None:
        self.state.chooseResult(node, scanNodeOf(node))
        display.showScan(scanNodeOf(node))

    def _loadPhantom(self) -> None:
        self.run(self.logic.loadPhantom.start(), self._onVolume, exclusive=True)

    def _loadSample(self) -> None:
        self.run(self._downloads.start(sample.fetch(Path(slicer.app.cachePath))), self._onDownloaded)

    def _onDownloaded(self, path: Path) -> None:
        self._onVolume(slicer.util.loadVolume(str(path), {"name": sample.NAME}))
