"""The steps from which every operation of the logic is built."""

import functools
import logging
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any, Concatenate, ParamSpec

import numpy as np
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.result.findings import Findings
from LiverFuzzySegLib.worker.messages import Changes, Request

from ..jobs.queue import Dropped, Job, JobError
from ..jobs.tasks import tasks
from ..scene import display, geometry, surfaces, writing
from ..scene.nodes import Input
from ..scene.result import Numbers, Result
from ..setup.dependencies import SetupError
from ..steps import Steps
from .session import session

_P = ParamSpec("_P")


class operation:
    """Makes a generator method a job: call it to block, `start` it for the panel, or use its `steps`."""

    def __init__(self, steps: Callable[..., Steps]) -> None:
        self.steps = steps
        functools.update_wrapper(self, steps)

    def __get__(self, logic: object, owner: type | None = None) -> "operation":
        return self if logic is None else operation(self.steps.__get__(logic))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return session().queue.run(self.steps(*args, **kwargs))

    def start(self, *args: Any, **kwargs: Any) -> Job:
        """Return at once; the job goes on whenever Slicer is idle."""
        return session().queue.start(self.steps(*args, **kwargs))


def watching(inputs: Iterable[Input[Any]], steps: Steps) -> Steps:
    """Take `steps`, but drop them if any of the inputs is changed or deleted meanwhile."""
    stamps = [(each, each.stamp()) for each in inputs]

    def check() -> None:
        if any(each.stamp() != stamp for each, stamp in stamps):
            raise Dropped(_("The CT or the segmentation was changed or deleted, so the run was dropped."))

    with closing(steps):
        while True:
            try:
                status = next(steps)
            except StopIteration as end:
                check()
                return end.value
            tick = session().queue.ticks
            yield status
            # While the worker computes, the processor is better left to it.
            if status is not None and tick != session().queue.ticks:
                check()


class LogicBase:
    """Runs `tasks` in the worker."""

    def result(self, node: Any) -> Result:
        """Return the result that a segmentation node holds."""
        return session().result(node)

    def call(self, task: Callable[_P, Any], /, *args: _P.args, **kwargs: _P.kwargs) -> Steps:
        """Return the value of a task. Arguments that are the `sent` of an `Input` are read from the scene."""
        return (yield from watching(_inputsAmong(args, kwargs), self._request(task, args, kwargs)))

    def ask(
        self,
        node: Any,
        task: Callable[Concatenate[Findings, _P], Any],
        /,
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> Steps:
        """Return the value of a task on a result's findings."""
        yield from self.keepCalipers(node)
        return (yield from self.call(task, self.result(node).sent, *args, **kwargs))

    def edit(
        self,
        node: Any,
        task: Callable[Concatenate[Findings, _P], Findings],
        /,
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> Steps:
        """Apply a task from findings to findings as one undo step, and return the node."""
        yield from self.keepCalipers(node)
        result = self.result(node)
        toNode, segmentation = result.scan.matrixTo(node), node.GetSegmentation()
        changes, labelmaps, _phases = yield from self.compute(
            segmentation, toNode, task, result.sent, *args, **kwargs
        )
        self.apply(result, changes, labelmaps)
        self.renewSurfaces(result)
        return node

    def compute(
        self,
        segmentation: Any,
        toNode: np.ndarray,
        task: Callable[_P, Findings],
        /,
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> Steps:
        """Return the changes that make a segmentation hold a task's findings, their label maps and images."""

        def steps() -> Steps:
            isBlank = not segmentation.GetNumberOfSegments()
            changes = yield from self._request(task, args, kwargs, as_changes=True, into_blank=isBlank)
            labelmaps, phases = (yield from writing.prepare(changes, toNode)), {}
            for name, volume in changes.phases.items():
                phases[name] = volume.ijk_to_ras, *(yield from geometry.imagesOf([volume]))
            return changes, labelmaps, phases

        return (yield from watching(_inputsAmong(args, kwargs), steps()))

    def apply(self, result: Result, changes: Changes, labelmaps: dict[str, Any]) -> None:
        """Write what `compute` returned, as one undo step."""
        if not (changes.written or changes.removed):
            return
        with display.pausedViews(), result.history.edit():
            writing.commit(changes, labelmaps, result.node, result.scan.matrixTo(result.node))
            result.dress()
        stamps = result.records().maskStamps()
        aliases = {stamp: result.aliases[stamp] for stamp in stamps.values() if stamp in result.aliases}
        result.aliases = aliases | {stamps[each.record.id]: each.key for each in changes.written if each.key}

    def renewSurfaces(self, result: Result) -> None:
        """Have the outdated 3D surfaces built once the present job is over."""
        if surfaces.outdated(result.node):
            session().queue.follow(self._buildSurfaces(result))

    def _buildSurfaces(self, result: Result) -> Steps:
        node = result.node
        if node.GetScene() is None or not (wanted := surfaces.outdated(node)):
            return
        if not result.inScene:  # its CT has gone
            surfaces.convert(node)
            return
        try:
            how = result.scan.matrixTo(node), surfaces.smoothingOf(node)
            meshes = yield from self.call(tasks.surfaces, result.records().sent, wanted, *how)
        except Dropped:
            self.renewSurfaces(result)
        except (InputError, JobError, SetupError) as error:
            logging.warning("LiverFuzzySeg leaves the 3D surfaces to Slicer: %s", error)
            surfaces.convert(node)
        else:
            with display.pausedViews():
                surfaces.write(node, meshes)

    def keepCalipers(self, node: Any) -> Steps:
        """Store the calipers, if the user has moved them."""
        result = self.result(node)
        if (ends := result.calipers.moved()) is not None:
            number = result.calipers.drawnFor
            result.calipers.hide()
            try:
                points = [result.scan.toScan(end) for end in ends]
                yield from self.edit(node, tasks.move_calipers, number, points)
            finally:
                result.showNumbers()  # puts them back if they were refused

    def numbers(self, node: Any) -> Steps:
        """Return the `Numbers` of a result, measuring it unless nothing has changed."""
        yield from self.keepCalipers(node)
        result = self.result(node)
        if result.numbers is None:
            result.history.save()
            result.dress()
            result.setNumbers(Numbers(**(yield from self.call(tasks.numbers, result.sent))))
            self.renewSurfaces(result)  # Segment Editor's undo may bring outdated ones back
        return result.numbers

    def _request(self, task: object, args: tuple[Any, ...], kwargs: dict[str, Any], **form: bool) -> Steps:
        worker = session().worker
        yield from worker.ready()
        yield _("Working"), 0.0
        read = {}
        for each in _inputsAmong(args, kwargs):
            read[id(each)] = yield from each.argument(worker.held)
        request = Request(
            str(task),
            tuple(read.get(id(value), value) for value in args),
            {name: read.get(id(value), value) for name, value in kwargs.items()},
            **form,
        )
        return (yield from worker.send(request, _("Working")))


def _inputsAmong(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Input[Any]]:
    return [value for value in (*args, *kwargs.values()) if isinstance(value, Input)]
