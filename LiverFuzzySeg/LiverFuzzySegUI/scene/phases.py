"""The other contrast phases of a result: the volumes that were given, and their aligned copies.

The copies are saved with the scene. They are what the views show, and what every later job works on.
"""

import json
from collections.abc import Hashable, Sequence, Set
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.phases.scans import ScanRecord, used_records
from LiverFuzzySegLib.result.findings import Findings
from LiverFuzzySegLib.worker import messages

from ..steps import Steps
from . import display, geometry
from .hierarchy import removeTransient
from .nodes import Input, referenced, setReferenced
from .scan import Scan

STATED = "LiverFuzzySeg.Phase"
"""The attribute of a volume node that holds the user's name for its phase."""
_GIVEN_ROLE, _ALIGNED_ROLE = "LiverFuzzySegPhase", "LiverFuzzySegAlignedPhase"
_RECORD, _TO_CT = "LiverFuzzySeg.PhaseRecord", "LiverFuzzySeg.IndicesToCt"
_USUAL_LIVER_HU = 110  # in the portal phase, for which the liver window is made


def givenPhasesOf(node: Any) -> list[Any]:
    """Return the volume nodes that were given as a result's other phases, and are still in the scene."""
    return referenced(node, _GIVEN_ROLE)


def setGivenPhases(node: Any, volumeNodes: Sequence[Any]) -> None:
    """Record which volumes were given as a result's other phases."""
    setReferenced(node, _GIVEN_ROLE, volumeNodes)


def removeWithCopies(node: Any) -> None:
    """Take a node out of the scene, and if it is a result, the aligned copies of its phases too."""
    removeTransient(*referenced(node, _ALIGNED_ROLE), node)


def isAligned(volumeNode: Any) -> bool:
    """Tell whether a volume is the aligned copy of a phase."""
    return volumeNode.GetAttribute(_RECORD) is not None


class Phases(Input[list[Volume]]):
    """Volume nodes. They arrive in the frame of a CT, placed as the views show them."""

    def __init__(self, volumeNodes: Sequence[Any], ct: Scan) -> None:
        self._scans, self._ct = [Scan(node, verify=False) for node in volumeNodes], ct

    def stamp(self) -> Hashable:
        return tuple((each.stamp(), self._toCt(each).tobytes()) for each in self._scans)

    def argument(self, held: Set[messages.Key]) -> Steps:
        volumes = []
        for scan in self._scans:
            sent = yield from scan.argument(frozenset())
            volumes.append(replace(sent.volume.moved(self._toCt(scan)), source=sent.source))
        return volumes

    def _toCt(self, scan: Scan) -> np.ndarray:
        return np.linalg.inv(self._ct.worldMatrix) @ scan.worldMatrix


class AlignedPhases(Input[dict[str, Volume]]):
    """The aligned copies of a result. Each is placed by the CT's voxels, so no transform can part them.

    Parameters
    ----------
    findings
        Says which scans the result uses. After an undo, a copy may be of another.
    """

    def __init__(self, node: Any, scan: Scan, findings: Findings) -> None:
        self._node, self._scan, self._records = node, scan, used_records(findings)

    @property
    def nodes(self) -> dict[str, Any]:
        """The volume node of each phase that has one, by its name and in the order of time."""
        byRecord = {each.GetAttribute(_RECORD): each for each in referenced(self._node, _ALIGNED_ROLE)}
        found = {name: byRecord.get(_text(record)) for name, record in self._records.items()}
        return {name: node for name, node in found.items() if node is not None and node.GetImageData()}

    def stamp(self) -> Hashable:
        return tuple(map(self._keyOf, self.nodes.values()))

    def argument(self, held: Set[messages.Key]) -> Steps:
        yield from ()
        return messages.AlignedArgument(
            {
                name: (self._keyOf(node), None if self._keyOf(node) in held else self._volumeOf(node))
                for name, node in self.nodes.items()
            }
        )

    def write(self, images: dict[str, tuple[np.ndarray, Any]]) -> None:
        """Replace the copies by VTK images, each with its matrix from indices to the scan's frame."""
        earlier, nodes = referenced(self._node, _ALIGNED_ROLE), []
        for name, (ijkToRas, image) in images.items():
            title = _("{name} {phase} (aligned)").format(name=self._scan.node.GetName(), phase=name)
            nodes.append(node := self._scan.addVolume(np.eye(4), title))
            node.SetAttribute(_RECORD, _text(self._records[name]))
            node.SetAttribute(_TO_CT, json.dumps((np.linalg.inv(self._scan.ijkToScan) @ ijkToRas).tolist()))
            darker = _USUAL_LIVER_HU - (self._records[name].liver_hu or _USUAL_LIVER_HU)
            display.setLiverWindow(node, display.LIVER_LEVEL_HU - darker)
            node.SetAndObserveImageData(image)
        setReferenced(self._node, _ALIGNED_ROLE, nodes)
        self.place()
        for node in earlier:
            slicer.mrmlScene.RemoveNode(node)

    def place(self) -> None:
        """Put the copies where the views show the CT."""
        for node in self.nodes.values():
            self._scan.placeVolume(node, self._matrixOf(node))

    def _keyOf(self, node: Any) -> Hashable:
        return node.GetID(), node.GetImageData().GetMTime(), self._scan.stamp()

    def _matrixOf(self, node: Any) -> np.ndarray:
        return self._scan.ijkToScan @ np.array(json.loads(node.GetAttribute(_TO_CT)))

    def _volumeOf(self, node: Any) -> Volume:
        return geometry.volumeOf(node.GetImageData(), self._matrixOf(node))


def _text(record: ScanRecord) -> str:
    return json.dumps(asdict(record), sort_keys=True)
