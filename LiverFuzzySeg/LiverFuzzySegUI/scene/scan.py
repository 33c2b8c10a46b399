"""A volume node as an argument for the worker, and the frame in which that works.

The library works in the scan's frame. Under a rigid transform that is the scanner's own, so that
registering a CT changes none of its measurements. Any other transform changes sizes, so the frame
is then the world, as the views show it. The transform that only puts DICOM slices in their places
belongs to the scan.
"""

from collections.abc import Hashable, Set
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from LiverFuzzySegLib.core.threads import slabs
from LiverFuzzySegLib.core.volume import AIR_HU, Volume
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.io.dicom.stack import stack_of
from LiverFuzzySegLib.measurements import cache
from LiverFuzzySegLib.result.findings import Point
from LiverFuzzySegLib.worker import messages

from ..steps import Steps
from . import acquisition, geometry
from .hierarchy import putBeside
from .identity import sourceOf
from .nodes import Input, isNode

_CHECKSUM_SLAB_VOXELS = 16_000_000  # some 10 ms


class Scan(Input[Volume]):
    """A volume node. It arrives as a `Volume`.

    Parameters
    ----------
    verify
        Check that the worker's voxels are the node's: a script may change an array without telling Slicer.
    withFiles
        Look up its DICOM files.
    warps
        Take the DICOM module's transform for a warp like any other. Results of 0.1.0 lie on that grid.
    """

    def __init__(
        self, node: Any, *, verify: bool = True, withFiles: bool = False, warps: bool = False
    ) -> None:
        if not isNode(node, "vtkMRMLVolumeNode"):
            raise InputError(_("Choose a CT: a volume node of the scene."))
        if node.GetImageData() is None or node.GetImageData().GetNumberOfPoints() == 0:
            raise InputError(_("The chosen volume is empty."))
        self.node, self.warps, self._verify, self._withFiles = node, warps, verify, withFiles
        self._knownShifts: tuple[Hashable, np.ndarray | None] = None, None

    @property
    def stored(self) -> Volume:
        """A view of the node's voxels, before any transform."""
        return geometry.volumeOf(self.node.GetImageData(), geometry.matrixOf(self.node.GetIJKToRASMatrix))

    @property
    def shifts(self) -> np.ndarray | None:
        """How far each slice lies from its place in the node, if the DICOM module has said so."""
        parent, image = self.node.GetParentTransformNode(), self.node.GetImageData()
        if self.warps or parent is None or image is None or parent.IsLinear():
            return None
        place = geometry.matrixOf(self.node.GetIJKToRASMatrix).tobytes(), image.GetExtent()
        key = parent.GetID(), parent.GetTransformToWorldMTime(), place
        if key != self._knownShifts[0]:
            self._knownShifts = key, acquisition.shiftsOf(parent, self.stored)
        return self._knownShifts[1]

    @property
    def _carrier(self) -> Any:
        """The node whose parent transforms move the scan as a whole."""
        return self.node if self.shifts is None else self.node.GetParentTransformNode()

    @property
    def worldMatrix(self) -> np.ndarray:
        """From the scan's frame to the world."""
        if self.node.GetParentTransformNode() is None:  # as it mostly is, and every stamp asks
            return np.eye(4)
        matrix = geometry.linearToWorld(self._carrier)
        return matrix if matrix is not None and geometry.isRigid(matrix) else np.eye(4)

    @property
    def ijkToScan(self) -> np.ndarray:
        """From the node's indices to the scan's frame, but for any warp."""
        matrix, own = self.matrixFrom(self._carrier), geometry.matrixOf(self.node.GetIJKToRASMatrix)
        return own if matrix is None else matrix @ own

    @property
    def sharedTransformId(self) -> str | None:
        """The transform under which results are put."""
        return None if geometry.linearToWorld(self._carrier) is None else self._carrier.GetTransformNodeID()

    @property
    def matrixToShared(self) -> np.ndarray:
        """From the scan's frame to the coordinates of a node under the shared transform."""
        return self.matrixTo(self._carrier) if self.sharedTransformId else np.eye(4)

    def toScan(self, point: ArrayLike) -> Point:
        """Return a point of the views in the scan's frame."""
        return _moved(np.linalg.inv(self.worldMatrix), point)

    def toWorld(self, point: ArrayLike) -> Point:
        """Return a point of the scan's frame as the views show it."""
        return _moved(self.worldMatrix, point)

    def matrixFrom(self, node: Any) -> np.ndarray | None:
        """Return the matrix from a node's coordinates to the scan's frame, or None if there is none."""
        toWorld = geometry.linearToWorld(node)
        return None if toWorld is None else (np.linalg.inv(self.worldMatrix) @ toWorld).round(9) + 0.0

    def matrixTo(self, node: Any) -> np.ndarray:
        """Return the matrix from the scan's frame to the coordinates of a node that is to be written."""
        matrix = self.matrixFrom(node)
        if matrix is None:
            raise InputError(
                _("The segmentation is under a non-linear transform. Harden it in the Data module.")
            )
        return np.linalg.inv(matrix)

    def placeOf(self, node: Any) -> Hashable:
        """Return a value that changes whenever a node moves in the scan's frame."""
        matrix = self.matrixFrom(node)
        if matrix is not None:
            return matrix.tobytes()
        return node.GetParentTransformNode().GetTransformToWorldMTime(), self.worldMatrix.tobytes()

    def stampOf(self, node: Any) -> Hashable:
        """Return the stamp of a volume node."""
        if node.GetScene() is None or node.GetImageData() is None:
            return None
        ijkToRas = geometry.matrixOf(node.GetIJKToRASMatrix)
        return (
            node.GetID(),
            node.GetImageData().GetMTime(),
            ijkToRas.tobytes(),
            self.placeOf(node),
            self.warps,
        )

    def read(self, node: Any, image: Any, *, isMask: bool = True) -> Steps:
        """Return the image of a volume node, or a layer of a segmentation node, in the scan's frame."""
        getter = node.GetIJKToRASMatrix if node.IsA("vtkMRMLVolumeNode") else image.GetImageToWorldMatrix
        volume, matrix = geometry.volumeOf(image, geometry.matrixOf(getter)), self.matrixFrom(node)
        if matrix is None:
            source, outside = (volume.trimmed(), 0) if isMask else (volume, AIR_HU)
            transform = node.GetParentTransformNode()
            volume = yield from geometry.warped(source, transform, outside=outside, interpolate=not isMask)
            matrix = np.linalg.inv(self.worldMatrix)
        return Volume(volume.voxels, matrix @ volume.ijk_to_ras)

    def addVolume(self, ijkToRas: np.ndarray, name: str, className: str = "vtkMRMLScalarVolumeNode") -> Any:
        """Add a volume node, as yet without voxels, whose indices a matrix places in the scan's frame."""
        node = slicer.mrmlScene.AddNewNodeByClass(className, name)
        putBeside(node, self.node)
        node.CreateDefaultDisplayNodes()
        self.placeVolume(node, ijkToRas)
        return node

    def placeVolume(self, node: Any, ijkToRas: np.ndarray) -> None:
        """Put a volume node where a matrix places its indices in the scan's frame."""
        node.SetAndObserveTransformNodeID(self.sharedTransformId)
        node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(self.matrixTo(node) @ ijkToRas))

    def stamp(self) -> Hashable:
        return self.stampOf(self.node)

    def argument(self, held: Set[messages.Key]) -> Steps:
        key, volume, stack = self.stamp(), None, None
        source, matrix = sourceOf(self.node, withFiles=self._withFiles), self.matrixFrom(self._carrier)
        if (shifts := self.shifts) is not None:
            slices, voxels = acquisition.slicesOf(self.stored, shifts, source.image_numbers)
            stack = stack_of(slices)
            source = stack.described(source, slices)
        if matrix is None:  # a warp moves the slices
            source = replace(source, image_numbers=())
        checksum = (yield from _checksumOf(self.stored.voxels)) if self._verify else None
        if ((key, checksum) if self._verify else key) not in held:
            if stack is None or matrix is None:
                volume = yield from self.read(self.node, self.node.GetImageData(), isMask=False)
            else:
                even = yield from acquisition.stacked(stack, voxels)
                volume = Volume(even.voxels, matrix @ even.ijk_to_ras)
        return messages.ScanArgument(key, volume, source, checksum)


def _checksumOf(voxels: np.ndarray) -> Steps:
    parts = []
    for slab in slabs(voxels.shape, _CHECKSUM_SLAB_VOXELS):
        yield _("Working"), 0.0
        parts.append(cache.content(voxels[slab]))
    return tuple(parts)


def _moved(matrix: np.ndarray, point: ArrayLike) -> Point:
    try:
        right, anterior, superior = (matrix[:3, :3] @ np.asarray(point, float) + matrix[:3, 3]).tolist()
    except (TypeError, ValueError) as error:
        raise InputError(_("A point is three numbers: R, A and S in millimetres.")) from error
    return right, anterior, superior
