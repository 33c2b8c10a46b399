"""What the sections of the panel share. It lives in the scene's parameter node."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LiverFuzzySegLib.errors import Cancelled, InputError
from LiverFuzzySegLib.result.findings import Segment
from LiverFuzzySegLib.settings import Settings

from ..jobs.queue import Dropped, Job
from ..logic.session import session
from ..scene import display, side_by_side
from ..scene.nodes import referenced, setReferenced
from ..scene.phases import STATED, givenPhasesOf
from ..scene.prior import priorOf
from ..scene.result import Numbers, Result, resultsOf, scanNodeOf
from ..setup import dependencies
from .messages import explain
from .text_field import TextField

FORMAT = 2
_BEFORE_THE_LISTS = 100.0  # a priority above that of Slicer's node lists
_DEFAULTS = asdict(Settings())


class PanelState(VTKObservationMixin):
    """The chosen nodes and settings, with the numbers of the result kept current.

    Parameters
    ----------
    show
        Called at each `refresh`, once the state follows the scene.
    onOtherResult
        Called before that, if another result or none has been chosen since.
    onCalipersRefused
        Called with the reason why moved calipers were put back.

    Attributes
    ----------
    result
        The chosen result, or None.
    numbers
        Its measurements, or None while they are not current.
    problem
        Why it cannot be measured, if it cannot.
    settled
        False while nodes are being added or removed.
    """

    def __init__(
        self,
        logic: Any,
        *,
        show: Callable[[], None],
        onOtherResult: Callable[[], None],
        onCalipersRefused: Callable[[str], None],
    ) -> None:
        super().__init__()
        self.logic, self._show, self._onOtherResult = logic, show, onOtherResult
        self._onCalipersRefused = onCalipersRefused
        self.parameterNode: Any = None
        self.result: Result | None = None
        self.numbers: Numbers | None = None
        self.problem, self._problemStamp = "", None
        self.settled = True
        self.exclusiveJob: Job | None = None
        self._measuring: Job | None = None
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self.refresh)
        self._closed = False
        self.textFields: list[TextField] = []
        scene = slicer.mrmlScene
        for event in (
            scene.NodeAboutToBeAddedEvent,
            scene.NodeAboutToBeRemovedEvent,
            scene.StartBatchProcessEvent,
        ):
            self.addObserver(scene, event, self._onSceneChanging, priority=_BEFORE_THE_LISTS)
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            self.addObserver(scene, event, self._onSceneChanged, priority=-_BEFORE_THE_LISTS)
        session().listeners.append(self._onResultChanged)
        if (layouts := slicer.app.layoutManager()) is not None:
            layouts.connect("layoutChanged(int)", self.refreshSoon)

    def close(self) -> None:
        """Let go of the scene."""
        self._closed, self.settled = True, False  # lists that outlive a reload must choose nothing
        self.removeObservers()
        session().listeners.remove(self._onResultChanged)
        if (layouts := slicer.app.layoutManager()) is not None:
            layouts.disconnect("layoutChanged(int)", self.refreshSoon)
        self._timer.stop()
        for field in self.textFields:
            field.close()

    def storeTyping(self) -> None:
        """Store what the reader has typed, ahead of a job that must include it."""
        for field in self.textFields:
            field.commit()

    @property
    def volumeNode(self) -> Any:
        """The chosen CT, or None."""
        return self._reference("CT")

    @property
    def resultNode(self) -> Any:
        """The segmentation node that is reviewed and that Apply updates, or None."""
        node = self._reference("Result")
        return node if node is not None and self.volumeNode and scanNodeOf(node) is self.volumeNode else None

    @property
    def liver(self) -> tuple[Any, str | None] | None:
        """The node and the segment of the liver that the user gave, or None to find it."""
        node = self._reference("Liver")
        return None if node is None else (node, self.parameterNode.GetParameter("LiverSegment") or None)

    @property
    def phaseNodes(self) -> list[Any]:
        """The volumes that are chosen as the CT's other phases."""
        return referenced(self.parameterNode, "Phase")

    @property
    def statedPhases(self) -> list[str | None]:
        """The names that the user has given the CT and each of the `phaseNodes`, if any."""
        return [each.GetAttribute(STATED) for each in (self.volumeNode, *self.phaseNodes)]

    @property
    def priorNode(self) -> Any:
        """The result of an earlier CT that Apply follows, or None."""
        node = self._reference("Prior")
        return node if node is not None and scanNodeOf(node) not in (None, self.volumeNode) else None

    @property
    def referenceNode(self) -> Any:
        """The segmentation or label map that results are compared with, or None."""
        return self._reference("Reference")

    @property
    def report(self) -> dict[str, Any] | None:
        """The content of `report.json`, or None while it is not current."""
        return None if self.numbers is None else self.numbers.report

    @property
    def lesion(self) -> Segment | None:
        """The selected lesion, without its voxels, or None."""
        return self.result.lesions().get(self.result.selected or 0) if self.result else None

    @property
    def busy(self) -> bool:
        """Whether a job is running during which nothing else can be asked for."""
        return self.exclusiveJob is not None and not self.exclusiveJob.finished

    def chooseVolume(self, volumeNode: Any) -> None:
        """Work on another CT, with its latest result."""
        if volumeNode is not self.volumeNode:
            self.chooseResult(next(reversed(resultsOf(volumeNode)), None), volumeNode)

    def chooseResult(self, node: Any, volumeNode: Any) -> None:
        """Review this result, and hide the others so that no outline lies over another patient's CT."""
        if self.volumeNode not in (None, volumeNode):
            self.chooseLiver(None, "")  # both belonged to the last CT
            self.chooseReference(None)
        if self.volumeNode is not volumeNode or node is not None:
            self.choosePhases(givenPhasesOf(node) if node else [])
            self.choosePrior(node and priorOf(node))
        self._setReference("CT", volumeNode)
        self._setReference("Result", node)
        self.showOnly(node)
        self.refreshSoon()

    def showOnly(self, node: Any) -> None:
        """Show one result in every view, or none, and hide the others."""
        side_by_side.release()
        display.showOnly(node, _results())

    def chooseLiver(self, node: Any, segmentId: str) -> None:
        """Use this segment as the liver; with no node, find the liver."""
        self._setReference("Liver", node)
        self.parameterNode.SetParameter("LiverSegment", segmentId)

    def choosePhases(self, volumeNodes: list[Any]) -> None:
        """Read these volumes with the CT."""
        setReferenced(self.parameterNode, "Phase", volumeNodes)
        self.refreshSoon()

    def choosePrior(self, node: Any) -> None:
        """Follow this result's lesions, or none."""
        self._setReference("Prior", node)

    def chooseReference(self, node: Any) -> None:
        """Compare results with this node."""
        self._setReference("Reference", node)

    def settings(self) -> dict[str, Any]:
        """Return the chosen settings as keywords."""
        readable = int(self.parameterNode.GetParameter("Format") or FORMAT) <= FORMAT
        stored = json.loads((readable and self.parameterNode.GetParameter("Settings")) or "{}")
        return {name: stored.get(name, default) for name, default in _DEFAULTS.items()}

    def setSettings(self, **settings: Any) -> None:
        """Store some settings in the scene."""
        self.parameterNode.SetParameter("Settings", json.dumps(self.settings() | settings))
        self.parameterNode.SetParameter("Format", str(FORMAT))

    def missingWorker(self) -> str:
        """Return why no job can be started, or nothing."""
        if not dependencies.is_installed():
            return _("Set up the extension first, at the top of the panel.")
        return _("Wait for the run to finish, or cancel it.") if self.busy else ""

    def missingResult(self) -> str:
        """Return why there is no result to act on, or nothing."""
        return self.missingWorker() or ("" if self.result else self.problem or _("Segment a CT first."))

    def refreshSoon(self, *_event: object) -> None:
        """Refresh once the present event is over, however often this is called within it."""
        if not self._closed:
            self._timer.start(0)

    def refresh(self) -> None:
        """Show the state of the scene, and have the result measured if it has changed."""
        if self._closed or slicer.mrmlScene.IsBatchProcessing():
            return
        self.settled = True
        self._followParameterNode()
        self._followResult()
        self._followViews()
        self._show()

    def _followParameterNode(self) -> None:
        node = self.logic.getParameterNode()
        if node is not self.parameterNode:
            if self.parameterNode is not None:
                self.removeObserver(self.parameterNode, vtk.vtkCommand.ModifiedEvent, self.refreshSoon)
            self.parameterNode = node
            self.addObserver(node, vtk.vtkCommand.ModifiedEvent, self.refreshSoon)

    def _followViews(self) -> None:
        for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            if not self.hasObserver(view, vtk.vtkCommand.ModifiedEvent, self.refreshSoon):
                self.addObserver(view, vtk.vtkCommand.ModifiedEvent, self.refreshSoon)
        for node in _results():
            if display.followScan(node, scanNodeOf(node)) and self.result and node is self.result.node:
                self.result.showNumbers()

    def _followResult(self) -> None:
        previous, self.result, self.numbers = self.result, None, None
        try:
            self.result = self.resultNode and self.logic.result(self.resultNode)
            stamp = self.result and self.result.stamp()
        except InputError as error:
            self.problem = str(error)
            return
        if previous is not self.result:
            self._onOtherResult()
            if previous is not None:
                previous.calipers.remove()
        if stamp != self._problemStamp or self.result is None:
            self.problem = ""
        self.numbers = self.result and self.result.numbers
        if self.result and not (self.numbers or self.problem or self._measuring or self.missingWorker()):
            self._measuring = session().queue.start(self.logic.numbers(self.result.node))
            self._measuring.whenFinished(lambda job: self._onMeasured(job, stamp))
            session().queue.hurry(self._measuring)

    def _onResultChanged(self) -> None:
        if self.numbers is not None and self.result is not None and self.result.numbers is None:
            self.numbers = None
        self.refreshSoon()

    def _onMeasured(self, job: Job, stamp: Any) -> None:
        self._measuring = None
        self.refreshSoon()
        if job.error is None or isinstance(job.error, Dropped | Cancelled):
            return
        if self.result is not None and self.result.numbers is not None:
            self._onCalipersRefused(explain(job.error))  # they have gone back
        elif isinstance(job.error, InputError) or stamp == self._problemStamp:
            self.problem, self._problemStamp = explain(job.error), stamp
        else:
            self._problemStamp = stamp  # the worker may just have been killed, so it gets a second try

    def _onSceneChanging(self, *_event: object) -> None:
        self.settled = False

    def _onSceneChanged(self, *_event: object) -> None:
        self.settled = not slicer.mrmlScene.IsBatchProcessing()
        self.refreshSoon()

    def _reference(self, role: str) -> Any:
        return self.parameterNode.GetNodeReference(role)

    def _setReference(self, role: str, node: Any) -> None:
        self.parameterNode.SetNodeReferenceID(role, node.GetID() if node is not None else None)


def _results() -> list[Any]:
    return [each for each in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if scanNodeOf(each)]
