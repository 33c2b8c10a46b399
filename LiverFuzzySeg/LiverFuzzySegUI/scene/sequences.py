"""The frames of a sequence as volumes of their own, since its proxy changes at every step."""

from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.phases.names import MOST_SCANS

from .hierarchy import putBeside
from .nodes import isNode


def isSequence(node: Any) -> bool:
    """Tell whether this is a sequence node of the scene."""
    return isNode(node, "vtkMRMLSequenceNode")


def sequenceOf(volumeNode: Any) -> Any:
    """Return the sequence of which a volume shows one frame, or None."""
    return next(filter(None, (each.GetSequenceNode(volumeNode) for each in _browsers())), None)


def unpack(sequence: Any, *, without: Any = None) -> list[Any]:
    """Add a volume for each frame, but for one with the voxels of the volume node `without`."""
    frames = [sequence.GetNthDataNode(index) for index in range(sequence.GetNumberOfDataNodes())]
    if not 0 < len(frames) <= MOST_SCANS or not all(_isVolume(each) for each in frames):
        raise InputError(_("A sequence of phases holds 1 to {most} volumes.").format(most=MOST_SCANS))
    proxy, nodes = next(filter(None, (each.GetProxyNode(sequence) for each in _browsers())), None), []
    for index, frame in enumerate(frames):
        if without is None or not np.array_equal(*map(slicer.util.arrayFromVolume, (frame, without))):
            name = _("{name} frame {number}").format(name=sequence.GetName(), number=index + 1)
            node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
            node.CopyContent(frame)
            node.SetName(name)
            node.SetAndObserveTransformNodeID(proxy and proxy.GetTransformNodeID())
            putBeside(node, proxy or sequence)
            nodes.append(node)
    return nodes


def _isVolume(frame: Any) -> bool:
    return bool(frame and frame.IsA("vtkMRMLScalarVolumeNode") and frame.GetImageData())


def _browsers() -> list[Any]:
    return slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")
