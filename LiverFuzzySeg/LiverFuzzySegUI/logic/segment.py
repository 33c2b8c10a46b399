"""The main job and the corrections of its outlines. Points are RAS millimetres, as the views show them."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

import numpy as np
import slicer
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.phases.names import Stated
from LiverFuzzySegLib.result.findings import Findings
from LiverFuzzySegLib.settings import Settings

from ..jobs.tasks import tasks
from ..scene import display, surfaces
from ..scene.hierarchy import putBeside
from ..scene.inputs import Mask, Records
from ..scene.result import attach, checkOutput, scanNodeOf
from ..scene.scan import Scan
from ..steps import Steps
from .base import LogicBase, operation
from .study import inStudy

_P = ParamSpec("_P")


class SegmentLogic(LogicBase):
    """Every edit is one undo step and returns the node."""

    def installPackages(self, wheels: str | Path | None = None) -> None:
        """Install the worker's packages into a private folder, from the internet or a folder of wheels."""
        from ..setup.installing import install

        install(wheels)

    @operation
    def warmUp(self) -> Steps:
        """Start the worker and load its kernels, so that the first run need not."""
        yield from self.call(tasks.warm_up)

    @operation
    def sendAhead(self, volumeNode: Any) -> Steps:
        """Hand a CT to the worker, so that the first run on it need not."""
        yield from self.call(tasks.hold, Scan(volumeNode).sent)

    @operation
    def loadPhantom(self, **options: Any) -> Steps:
        """Add a generated CT of an abdomen to the scene. `options` go to `make_phantom`.

        With `later=True` it shows the same patient on a second date.
        """
        ct = (yield from self.call(tasks.phantom, **options))["ct"]
        name = slicer.mrmlScene.GenerateUniqueName(_("Phantom"))
        node = slicer.util.addVolumeFromArray(ct.voxels, ct.ijk_to_ras, name)
        display.showInLiverWindow(node)
        return node

    @operation
    def segment(
        self, volumeNode: Any, liver: Any = None, output: Any = None, method: str = "afcm", **options: Any
    ) -> Steps:
        """Segment the liver, its lesions and its vessels, and return the segmentation node.

        Parameters
        ----------
        volumeNode
            A CT, or a sequence of phases. Its frames are added as volumes, and the portal one is the CT.
        liver
            A label map, a segmentation with a segment named liver, or a pair of a node and a label, a
            segment's ID or its name. Without one, the liver is found.
        output
            A segmentation node to update. What the user decided, edited or added in it is kept.
        **options
            Fields of `Settings`, and these two. `phases` lists the study's other phases, as volumes or
            sequences; without it `output` keeps those that it has. `phase` overrules what is read from
            the images: a name for the CT, or a list with one for each scan, the CT's first.
        """
        return (yield from self._segment(volumeNode, liver, output, {}, method=method, **options))

    @operation
    def adopt(self, source: Any, volumeNode: Any, *, phases: Any = (), phase: Stated = None) -> Steps:
        """Return a new result with the outlines of a segmentation or a label map, which is left as it is."""

        def steps(scan: Scan, study: dict[str, Any]) -> Steps:
            return (yield from self._produce(scan, None, tasks.adopt, Records(source, scan).sent, **study))

        return (yield from inStudy(self, volumeNode, phases, phase, source, steps))

    @operation
    def correctLiver(self, node: Any, point: ArrayLike, *, include: bool = True) -> Steps:
        """Add the region around a point to the liver, or take it out. Call `update` after the last one."""
        point = self.result(node).scan.toScan(point)
        return (yield from self.edit(node, tasks.correct_liver, point, include=include))

    @operation
    def update(self, node: Any) -> Steps:
        """Find lesions and vessels again within the present liver, keeping the user's work."""
        return (yield from self.edit(node, tasks.update))

    @operation
    def addLesion(self, node: Any, point: ArrayLike, across: ArrayLike | None = None) -> Steps:
        """Accept the lesion at a point, or between it and a point `across`, and return its number."""
        points = [self.result(node).scan.toScan(each) for each in (point, across) if each is not None]
        yield from self.edit(node, tasks.add_lesion, points)
        return (yield from self.ask(node, tasks.lesion_near, np.mean(points, axis=0)))

    @operation
    def moveBranch(self, node: Any, point: ArrayLike, to: str | None) -> Steps:
        """Move the branch at a point and all downstream to "portal" or "hepatic"; None removes it."""
        point = self.result(node).scan.toScan(point)
        return (yield from self.edit(node, tasks.move_branch, point, to))

    def _segment(
        self,
        volumeNode: Any,
        liver: Any,
        output: Any,
        forTask: dict[str, Any],
        *,
        phases: Any = None,
        phase: Stated = None,
        **settings: Any,
    ) -> Steps:
        options = asdict(Settings.of(**settings)) | forTask

        def steps(scan: Scan, study: dict[str, Any]) -> Steps:
            options["liver"] = None if liver is None else Mask(liver, scan).sent
            if output is not None:
                checkOutput(output, scan.node)
                if scanNodeOf(output) is not None:
                    yield from self.keepCalipers(output)
                    options["aligned"] = self.result(output).aligned
            records = [] if output is None else Records(output, scan).sent
            return (yield from self._produce(scan, output, tasks.segment, records, **study, **options))

        return (yield from inStudy(self, volumeNode, phases, phase, output, steps))

    def _produce(
        self,
        scan: Scan,
        output: Any,
        task: Callable[Concatenate[Volume, _P], Findings],
        /,
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> Steps:
        isBlank = output is None or not output.GetSegmentation().GetNumberOfSegments()
        if isBlank:
            segmentation = slicer.vtkSegmentation()
            toNode = scan.matrixToShared
        else:
            segmentation, toNode = output.GetSegmentation(), scan.matrixTo(output)
        changes, labelmaps, phases = yield from self.compute(
            segmentation, toNode, task, scan.sent, *args, **kwargs
        )
        with display.pausedViews():
            node = output or _newResultNode(scan.node)
            if isBlank:
                node.SetAndObserveTransformNodeID(scan.sharedTransformId)
            attach(node, scan.node, warps=scan.warps)
            self.apply(self.result(node), changes, labelmaps)
            self.result(node).aligned.write(phases)
            surfaces.switchOn(node)
            if isBlank:
                display.showFirstResult(node, scan.node)
        self.renewSurfaces(self.result(node))
        return node


def _newResultNode(volumeNode: Any) -> Any:
    name = slicer.mrmlScene.GenerateUniqueName(_("Liver of {name}").format(name=volumeNode.GetName()))
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    putBeside(node, volumeNode)
    return node
