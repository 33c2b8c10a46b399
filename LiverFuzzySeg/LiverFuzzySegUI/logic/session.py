"""What every logic object of one Slicer shares: the worker, the queue of jobs and the open results."""

import functools
from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LiverFuzzySegLib.errors import InputError

from ..jobs.client import WorkerClient
from ..jobs.queue import Dropped, JobQueue
from ..scene import side_by_side
from ..scene.editor_guard import EditorGuard
from ..scene.nodes import isNode
from ..scene.result import Result, checkFormat, scanNodeOf


class Session(VTKObservationMixin):
    """Holds nothing that the scene could not give again, besides the undo steps.

    Attributes
    ----------
    listeners
        Called whenever a result may have changed.
    """

    def __init__(self) -> None:
        super().__init__()
        self.worker, self.queue = WorkerClient(), JobQueue()
        self.listeners: list[Callable[[], None]] = []
        self._results: dict[str, Result] = {}
        self._guard = EditorGuard()
        side_by_side.register()
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing)
        self.addObserver(scene, scene.NodeRemovedEvent, self._dropGone)

    def result(self, node: Any) -> Result:
        """Return the result that a segmentation node holds."""
        if not isNode(node, "vtkMRMLSegmentationNode"):
            raise InputError(_("Choose a result: a segmentation node of the scene."))
        checkFormat(node)
        if scanNodeOf(node) is None:
            raise InputError(
                _("This segmentation is not the result of a CT in the scene. Make one from it with adopt().")
            )
        self._dropGone()
        if node.GetID() not in self._results:
            self._results[node.GetID()] = Result(node, self._notify)
        return self._results[node.GetID()]

    def stop(self) -> None:
        """End every job and the worker. The next job starts another."""
        self.queue.cancelAll()
        self.worker.stop()

    def _notify(self) -> None:
        self._guard.check()  # a node may have become a result while an editor had it
        for listener in self.listeners:
            listener()

    def _onSceneClosing(self, *_event: object) -> None:
        self.queue.cancelAll(Dropped(_("The scene was closed, so the run was dropped.")))

    def _dropGone(self, *_event: object) -> None:
        gone = [key for key, each in self._results.items() if not each.inScene]
        for result in [self._results.pop(key) for key in gone]:
            result.close()
        if gone:
            self._notify()


@functools.cache
def session() -> Session:
    """Return the session."""
    return Session()
