"""Work that is done in small steps, by a timer for the panel and by a loop for the console."""

import time
from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import Cancelled

from ..steps import Steps

_TICK_MS = 5
_BUDGET_SECONDS = 0.05  # how long a tick goes on taking steps


class JobError(RuntimeError):
    """The job failed or was dropped, and the scene is as it was. The message is for the user."""


class Dropped(JobError):
    """An input changed or went away during the job."""


class Job:
    """One piece of work in the queue.

    Attributes
    ----------
    stage, done
        What it is doing, and the share of it that is done.
    value, error
        Once `finished`: its result, or else the exception that ended it.
    follows
        Whether it only completes another job, and so lets new ones go first until it has `begun`.
    """

    def __init__(self, queue: "JobQueue", steps: Steps, *, follows: bool = False) -> None:
        self._queue, self._steps = queue, steps
        self.follows, self.begun = follows, False
        self._callbacks: list[Callable[[Job], None]] = []
        self.stage, self.done, self.finished = "", 0.0, False
        self.value: Any = None
        self.error: Exception | None = None

    def whenFinished(self, callback: Callable[["Job"], None]) -> None:
        """Have `callback` called with this job when it has ended, in whatever way."""
        self._callbacks.append(callback)

    def cancel(self, error: Exception | None = None) -> None:
        """End the job now and leave the scene as it was."""
        if not self.finished:
            self._steps.close()
            self._finish(error or Cancelled())

    def wait(self) -> Any:
        """Block until the job and any that follow have ended, and return its result or raise its error."""
        try:
            while not self.finished:
                self._queue.tick()
                time.sleep(0.001)
        finally:
            self.cancel()
        if self.error is not None:
            raise self.error
        while not self._queue.stepping and (followers := [job for job in self._queue.jobs if job.follows]):
            followers[0].wait()
        return self.value

    def advance(self) -> None:
        """Take steps until the job has to wait, or the tick's time is used."""
        self.begun, deadline = True, time.perf_counter() + _BUDGET_SECONDS
        try:
            while (status := next(self._steps)) is not None:
                self.stage, self.done = status
                if time.perf_counter() > deadline:
                    break
            return
        except StopIteration as end:
            self.value, error = end.value, None
        except Exception as failure:
            error = failure
        self._finish(error)

    def _finish(self, error: Exception | None) -> None:
        self.finished, self.error = True, error
        self._queue.jobs.remove(self)
        for callback in self._callbacks:
            callback(self)

    @property
    def stepping(self) -> bool:
        """Whether one of its steps is on the call stack."""
        return bool(self._steps.gi_running)  # type: ignore[attr-defined]


class JobQueue:
    """Runs jobs one at a time, in order, so that each sees the scene as the one before left it."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.ticks = 0  # the user can change the scene only between two
        self._timer: Any = None  # made when first needed, since blocking calls need no event loop

    @property
    def stepping(self) -> bool:
        """Whether a step of a job is on the call stack."""
        return bool(self.jobs) and self.jobs[0].stepping

    def start(self, steps: Steps) -> Job:
        """Add a job, which goes on whenever Slicer is idle."""
        if self._timer is None:
            self._timer = qt.QTimer()
            self._timer.connect("timeout()", self.tick)
            slicer.app.connect("aboutToQuit()", lambda: self.cancelAll())
        self._timer.start(_TICK_MS)
        return self._add(steps)

    def follow(self, steps: Steps) -> None:
        """From within a job, add one that completes it. Only `wait` waits for that too."""
        self.jobs.append(Job(self, steps, follows=True))
        if self._timer is not None:
            self._timer.start(_TICK_MS)

    def _add(self, steps: Steps) -> Job:
        job = Job(self, steps)
        self.jobs.insert(sum(each.begun or not each.follows for each in self.jobs), job)
        return job

    def run(self, steps: Steps) -> Any:
        """Add a job and wait for it."""
        if self.stepping:
            raise JobError(
                _("LiverFuzzySeg is changing the scene. Call it after this event, not from within it.")
            )
        return self._add(steps).wait()

    def tick(self) -> None:
        """Advance the first job."""
        if not self.jobs:
            self._timer.stop()
        elif not self.stepping:
            self.ticks += 1
            self.jobs[0].advance()

    def hurry(self, job: Job) -> None:
        """Advance a job now if it is next, so that the worker computes while the caller goes on."""
        if self.jobs[:1] == [job]:
            self.tick()

    def cancelAll(self, error: Exception | None = None) -> None:
        """End every job."""
        for job in reversed(self.jobs.copy()):
            job.cancel(error)
