"""The prior of a follow-up, shown beside it."""

from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LiverFuzzySegLib.followup.history import deformation_of
from LiverFuzzySegLib.followup.links import REACH_MM
from LiverFuzzySegLib.result.findings import Role

from ..steps import finish
from . import display, geometry
from .hierarchy import addTransient, removeTransient
from .result import Result

_PRIOR_ROLE = "LiverFuzzySegPrior"


def priorOf(node: Any) -> Any:
    """Return the result that a follow-up was made from, if that is still in the scene."""
    return node.GetNodeReference(_PRIOR_ROLE)


def setPrior(node: Any, priorNode: Any) -> None:
    """Record the result that a follow-up was made from."""
    node.SetNodeReferenceID(_PRIOR_ROLE, priorNode.GetID())


class PriorCopy:
    """A copy of the prior's CT and lesions that slides under a view. It is not saved with the scene.

    It is only ever shifted, so that its slices and its sizes stay its own: by as much as the registration
    says for the centre of the view.
    """

    def __init__(self, result: Result, prior: Result) -> None:
        self._result, self._deformation = result, deformation_of(result.findings)
        self._toPrior = np.linalg.inv(prior.scan.matrixTo(prior.node))
        self._correction = np.zeros(3)
        self._view: Any = None
        self._observers = VTKObservationMixin()
        volume = finish(prior.scan.argument(frozenset())).volume
        self._transform = addTransient("vtkMRMLLinearTransformNode", _("Prior"), listed=False)
        self.volumeNode = addTransient("vtkMRMLScalarVolumeNode", _("Prior"), listed=False)
        self.volumeNode.SetIJKToRASMatrix(
            slicer.util.vtkMatrixFromArray(np.linalg.inv(self._toPrior) @ volume.ijk_to_ras)
        )
        result.volumeNode.CreateDefaultDisplayNodes()
        self._scanDisplay = result.volumeNode.GetDisplayNode()
        self._shareWindow()
        self._observers.addObserver(self._scanDisplay, vtk.vtkCommand.ModifiedEvent, self._shareWindow)
        self.volumeNode.SetAndObserveImageData(finish(geometry.imagesOf([volume]))[0])
        self.outlines = _lesionsOf(prior)
        for node in (self.volumeNode, self.outlines):
            node.SetAndObserveTransformNodeID(self._transform.GetID())

    @property
    def inScene(self) -> bool:
        """Whether all its nodes are still there."""
        return all(each.GetScene() for each in (self._transform, self.volumeNode, self.outlines))

    def follow(self, sliceNode: Any) -> None:
        """Keep the prior's corresponding place at the centre of a view."""
        self._view = sliceNode
        self._observers.addObserver(sliceNode, vtk.vtkCommand.ModifiedEvent, self._slide)
        self._slide()

    def match(self, row: dict[str, Any] | None) -> None:
        """Make up for what the registration misses at one lesion of the follow-up's summary."""
        self._correction = np.zeros(3)
        if row is not None and self._deformation is not None:
            missed = row["prior_center_ras"] - self._deformation.to_fixed(row["center_ras"])
            if np.linalg.norm(missed) <= REACH_MM:  # or else it has grown or shrunk to one side
                self._correction = missed
        self._slide()

    def remove(self) -> None:
        """Take it out of the scene."""
        self._observers.removeObservers()
        removeTransient(self.volumeNode, self.outlines, self._transform)

    def _shareWindow(self, *_event: object) -> None:
        if (shown := self.volumeNode.GetDisplayNode()) is not None:
            shown.AutoWindowLevelOff()
            shown.SetWindowLevel(self._scanDisplay.GetWindow(), self._scanDisplay.GetLevel())

    def _slide(self, *_event: object) -> None:
        if self._view is None or self._deformation is None or not (self.inScene and self._result.inScene):
            return
        scan, shift = self._result.scan, np.eye(4)
        centre = scan.toScan(slicer.util.arrayFromVTKMatrix(self._view.GetSliceToRAS())[:3, 3])
        shift[:3, 3] = centre - self._deformation.to_fixed(centre) - self._correction
        matrix = scan.worldMatrix @ shift @ self._toPrior
        if not np.allclose(matrix, slicer.util.arrayFromTransformMatrix(self._transform)):
            slicer.util.updateTransformMatrixFromArray(self._transform, matrix)


def _lesionsOf(prior: Result) -> Any:
    node = addTransient("vtkMRMLSegmentationNode", _("Prior"), listed=False)
    display.prepareDisplay(node)
    node.GetDisplayNode().SetVisibility3D(False)
    for key, segment in prior.segments().items():
        if segment.role is Role.LESION and segment.counted:
            node.GetSegmentation().CopySegmentFromSegmentation(prior.node.GetSegmentation(), key)
            display.dress(node.GetDisplayNode(), key, segment, shown=True)
    return node
