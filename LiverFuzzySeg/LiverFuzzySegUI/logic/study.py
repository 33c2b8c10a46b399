"""The CT and the other contrast phases, out of the volumes and sequences that the user gives."""

from collections.abc import Callable
from typing import Any

from LiverFuzzySegLib.phases.names import Phase, Stated, stated_names

from ..jobs.tasks import tasks
from ..scene import sequences
from ..scene.hierarchy import removeTransient
from ..scene.phases import STATED, Phases, setGivenPhases
from ..scene.result import scanUnder
from ..scene.scan import Scan
from ..steps import Steps
from .base import LogicBase


def inStudy(
    logic: LogicBase,
    volumeNode: Any,
    phases: Any,
    phase: Stated,
    outlines: Any,
    produce: Callable[[Scan, dict[str, Any]], Steps],
) -> Steps:
    """Return the result that `produce` makes of the CT and of the keywords `phases` and `phase`.

    The frames of a sequence stay in the scene only if that succeeds. `outlines` is any node it starts from.
    """
    frames: list[Any] = []

    def volumesOf(node: Any, without: Any = None) -> list[Any]:
        if not sequences.isSequence(node):
            return [Scan(node).node]
        frames.extend(unpacked := sequences.unpack(node, without=without))
        return unpacked

    try:
        volumes = volumesOf(volumeNode)
        for each in phases if isinstance(phases, list | tuple) else filter(None, [phases]):
            volumes += volumesOf(each, without=volumes[0])
        names = stated_names(phase, len(volumes))
        if sequences.isSequence(volumeNode):
            first = yield from _portalAmong(logic, volumes, names)
            volumes.insert(0, volumes.pop(first))
            names.insert(0, names.pop(first))
        scan, keeps = (yield from scanUnder(outlines, volumes[0])), phases is None and len(volumes) == 1
        node = yield from produce(
            scan, {"phases": None if keeps else Phases(volumes[1:], scan), "phase": names}
        )
    except BaseException:  # a cancel too
        removeTransient(*frames)
        raise
    if not keeps:
        setGivenPhases(node, volumes[1:])
    for each, name in zip(volumes, names, strict=True):
        if name is not None:
            each.SetAttribute(STATED, str(name))
    return node


def _portalAmong(logic: LogicBase, volumes: list[Any], names: list[str | None]) -> Steps:
    if Phase.PORTAL in names:
        return names.index(Phase.PORTAL)
    scans = Phases(volumes, Scan(volumes[0]))
    return (yield from logic.call(tasks.portal_first, scans.sent, must_choose=True))[0]
