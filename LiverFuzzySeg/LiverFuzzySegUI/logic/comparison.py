"""Results measured against a reference segmentation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.evaluation.figures import FIGURES
from LiverFuzzySegLib.phases.names import Stated
from LiverFuzzySegLib.settings import METHODS, Settings

from ..jobs.tasks import tasks
from ..library_texts import translated
from ..scene import display, lesion_table
from ..scene.hierarchy import putBeside
from ..scene.inputs import Mask, Records
from ..scene.nodes import Input, isNode
from ..scene.phases import Phases, removeWithCopies
from ..scene.scan import Scan
from ..steps import Steps
from .base import operation, watching
from .segment import SegmentLogic
from .session import session


class Comparison(NamedTuple):
    """The result of `compareMethods`. The first three are keyed by the method.

    Attributes
    ----------
    nodes
        The segmentation nodes.
    figures
        What `evaluate` returns for each; empty without a reference.
    seconds
        Of the computation alone, without the start of the worker and the 3D surfaces.
    table
        A table node with a row for each method and structure.
    """

    nodes: dict[str, Any]
    figures: dict[str, dict[str, dict[str, Any]]]
    seconds: dict[str, float]
    table: Any


def referenceOf(node: Any, scan: Scan) -> Mask | Records:
    """Return a reference as an argument for the worker. A label map stays on its own grid."""
    return Mask(node, scan) if isNode(node, "vtkMRMLScalarVolumeNode") else Records(node, scan)


class ComparisonLogic(SegmentLogic):
    """A reference is a segmentation node with names such as "Liver", or a label map numbered as in LiTS."""

    @operation
    def evaluate(self, node: Any, referenceNode: Any, *, structure: str | None = None) -> Steps:
        """Return the figures of `liverfuzzyseg evaluate` for each structure that the reference shows.

        Parameters
        ----------
        structure
            Compare only "liver", "lesions", "vessels", "portal" or "hepatic". A plain mask then shows it;
            otherwise it shows what the name of its node says, or else the liver.
        """
        reference = referenceOf(referenceNode, self.result(node).scan)
        name = referenceNode.GetName() or ""
        return (yield from self.ask(node, tasks.figures, reference.sent, name, structure))

    @operation
    def compareMethods(
        self,
        volumeNode: Any,
        referenceNode: Any = None,
        liver: Any = None,
        *,
        phases: Sequence[Any] = (),
        phase: Stated = None,
        **settings: Any,
    ) -> Steps:
        """Segment a CT with FCM, AFCM and GA-FCM, and return the `Comparison`.

        Each result is evaluated against any reference. The other arguments are those of `segment`, but the
        CT and its `phases` must be volumes. If one method fails, no node is left.
        """
        Settings.of(**settings, method="ga-fcm")  # on which most settings act: refuse before the first run
        scan = Scan(volumeNode, verify=False)
        inputs: list[Input[Any]] = (
            [scan] if referenceNode is None else [scan, referenceOf(referenceNode, scan)]
        )
        inputs.append(Phases(phases, scan))
        nodes, figures, seconds = {}, {}, {}

        def steps() -> Steps:
            yield from self.call(tasks.warm_up)  # or the first time would include loading the kernels
            for method in METHODS:
                node = nodes[method] = yield from self._segment(
                    volumeNode,
                    liver,
                    None,
                    {"afresh": True},
                    method=method,
                    phases=phases,
                    phase=phase,
                    **settings,
                )
                seconds[method] = session().worker.seconds
                node.SetName(slicer.mrmlScene.GenerateUniqueName(f"{volumeNode.GetName()} {method.upper()}"))
                figures[method] = (
                    {} if referenceNode is None else (yield from self.evaluate.steps(node, referenceNode))
                )

        try:
            yield from watching(inputs, steps())
        except BaseException:  # a cancel too
            for node in nodes.values():
                removeWithCopies(node)
            raise
        display.showOnly(nodes[Settings().method], list(nodes.values()))
        return Comparison(nodes, figures, seconds, _addTable(volumeNode, figures, seconds))


def _addTable(volumeNode: Any, figures: dict[str, Any], seconds: dict[str, float]) -> Any:
    columns = {"method": _("Method"), "structure": _("Structure"), "seconds": _("Time (s)")}
    if any(figures.values()):
        columns |= {key: translated(heading) for key, (heading, _digits) in FIGURES.items()}
    rows = [
        {"method": method.upper(), "structure": structure, "seconds": round(seconds[method], 2)}
        | {
            key: round(found[key], digits)
            for key, (_heading, digits) in FIGURES.items()
            if found.get(key) is not None
        }
        for method, structures in figures.items()
        for structure, found in (structures or {"": {}}).items()
    ]
    table = lesion_table.newTable(_("{name} methods").format(name=volumeNode.GetName()), saved=True)
    putBeside(table, volumeNode)
    lesion_table.fillTable(table, columns, rows)
    return table
