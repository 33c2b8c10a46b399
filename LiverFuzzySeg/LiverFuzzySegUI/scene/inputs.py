"""Nodes as arguments for the worker.

The library works in the scan's frame. Under a rigid transform that is the scanner's own, so that
registering a CT changes none of its measurements. Any other transform changes sizes, so the frame
is then the world, as the views show it.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Set
from typing import Any, Generic, TypeVar, cast

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.core.volume import AIR_HU, Volume
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.result import codec
from LiverFuzzySegLib.result.findings import Findings, Point, Role, Segment
from LiverFuzzySegLib.worker import messages

from ..steps import Steps
from . import geometry
from .identity import sourceOf

LABELMAP = "Binary labelmap"
_TAGS = (codec.SEGMENT_TAG, codec.FINDINGS_TAG, codec.TERMINOLOGY_TAG)
_NO_VOXELS = Segment(Role.LIVER, Volume(np.zeros((1, 1, 1), bool), np.eye(4))).mask
_T = TypeVar("_T", covariant=True)


class Input(ABC, Generic[_T]):
    """Something in the scene that a job reads, and that arrives in the worker as a `_T`."""

    @property
    def sent(self) -> _T:
        """This input as the argument of a task, with the type that it has there."""
        return cast(_T, self)

    @abstractmethod
    def stamp(self) -> Hashable:
        """Return a value that changes whenever the content does, and is None once it is deleted."""

    @abstractmethod
    def argument(self, held: Set[messages.Key]) -> Steps:
        """Return the message for the worker, without the voxels that it holds."""


def isNode(node: Any, className: str) -> bool:
    """Tell whether this is a node of the scene, of that class."""
    return isinstance(node, slicer.vtkMRMLNode) and bool(node.IsA(className)) and node.GetScene() is not None


class Scan(Input[Volume]):
    """A volume node. It arrives as a `Volume`.

    Parameters
    ----------
    resend
        Send the voxels although the worker has them: a script may change an array without telling Slicer.
    withFiles
        Look up its DICOM files.
    """

    def __init__(self, node: Any, *, resend: bool = True, withFiles: bool = False) -> None:
        if not isNode(node, "vtkMRMLVolumeNode"):
            raise InputError(_("Choose a CT: a volume node of the scene."))
        if node.GetImageData() is None or node.GetImageData().GetNumberOfPoints() == 0:
            raise InputError(_("The chosen volume is empty."))
        self.node, self._resend, self._withFiles = node, resend, withFiles

    @property
    def worldMatrix(self) -> np.ndarray:
        """From the scan's frame to the world."""
        matrix = geometry.linearToWorld(self.node)
        return matrix if matrix is not None and geometry.isRigid(matrix) else np.eye(4)

    @property
    def sharedTransformId(self) -> str | None:
        """The transform under which results are put."""
        return None if geometry.linearToWorld(self.node) is None else self.node.GetTransformNodeID()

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
        return node.GetID(), node.GetImageData().GetMTime(), ijkToRas.tobytes(), self.placeOf(node)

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

    def addVolume(self, grid: Grid, name: str, className: str = "vtkMRMLScalarVolumeNode") -> Any:
        """Add a volume node, as yet without voxels, that lies on a grid of the scan's frame."""
        node = slicer.mrmlScene.AddNewNodeByClass(className, name)
        node.CreateDefaultDisplayNodes()
        node.SetAndObserveTransformNodeID(self.sharedTransformId)
        node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(self.matrixTo(node) @ grid.ijk_to_ras))
        return node

    def stamp(self) -> Hashable:
        return self.stampOf(self.node)

    def argument(self, held: Set[messages.Key]) -> Steps:
        key, volume = self.stamp(), None
        if self._resend or key not in held:
            volume = yield from self.read(self.node, self.node.GetImageData(), isMask=False)
        return messages.ScanArgument(key, volume, sourceOf(self.node, withFiles=self._withFiles))


class Records(Input[list[codec.Record]]):
    """A segmentation node, or a label map numbered like `labels.nii.gz`. It arrives as `codec.Record`s.

    Parameters
    ----------
    aliases
        The keys under which the worker knows the masks that it made itself, by their stamps.
    """

    def __init__(self, node: Any, scan: Scan, aliases: dict[Hashable, messages.Key] | None = None) -> None:
        if not (isNode(node, "vtkMRMLSegmentationNode") or isNode(node, "vtkMRMLScalarVolumeNode")):
            raise InputError(_("Choose a segmentation or a label map of the scene."))
        self.node, self.scan, self._aliases = node, scan, aliases or {}
        if node.IsA("vtkMRMLSegmentationNode") and segmentsOf(node):
            node.CreateBinaryLabelmapRepresentation()

    def maskStamps(self) -> dict[str, Hashable]:
        """Return a stamp of the voxels of each segment."""
        place = self.scan.stamp(), self.scan.placeOf(self.node)
        return {key: (_voxelStamp(segment), place) for key, segment in segmentsOf(self.node).items()}

    def stamp(self) -> Hashable:
        if self.node.GetScene() is None or self.scan.stamp() is None:
            return None
        if not self.node.IsA("vtkMRMLSegmentationNode"):
            return self.scan.stamp(), self.scan.stampOf(self.node)
        return self.scan.stamp(), tuple(self.maskStamps().items()), labelsOf(self.node)

    def argument(self, held: Set[messages.Key]) -> Steps:
        scan = yield from self.scan.argument(held)
        if not self.node.IsA("vtkMRMLSegmentationNode"):
            labels = yield from self.scan.read(self.node, self.node.GetImageData())
            return messages.LabelsArgument(scan, labels)
        segments = segmentsOf(self.node)
        keys = {name: self._aliases.get(stamp, stamp) for name, stamp in self.maskStamps().items()}
        missing = [name for name in segments if keys[name] not in held]
        read = yield from _layers(self.scan, self.node, [segments[name] for name in missing])
        layers = dict(zip(missing, read, strict=True))
        listed = [
            messages.SegmentArgument(
                name, each.GetName() or "", _tagsOf(each), keys[name], layers.get(name), each.GetLabelValue()
            )
            for name, each in segments.items()
        ]
        return messages.RecordsArgument(scan, listed)


class FindingsIn(Input[Findings]):
    """The records of a segmentation node. They arrive as `Findings`."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def stamp(self) -> Hashable:
        return self._records.stamp()

    def argument(self, held: Set[messages.Key]) -> Steps:
        return messages.FindingsArgument((yield from self._records.argument(held)))


class Mask(Input[Volume]):
    """A liver, or another region. It arrives as a `Volume` on its own grid that is zero outside.

    Parameters
    ----------
    spec
        A volume node, a segmentation node with a segment that is named or coded liver, or a pair of
        a node and a label, a segment's ID or its name. Lesion segments that touch it are taken in.
    """

    def __init__(self, spec: Any, scan: Scan) -> None:
        self.node, self._label = spec if isinstance(spec, tuple | list) else (spec, None)
        self._records, self._scan = Records(self.node, scan), scan
        self._segmentIds: list[str] = []
        if self.node.IsA("vtkMRMLSegmentationNode"):
            described = describe(self.node).items()
            lesions = [key for key, each in described if each.role is Role.LESION and each.counted]
            chosen = _segmentId(self.node, self._label)
            self._segmentIds = [chosen, *([] if chosen in lesions else lesions)]

    def stamp(self) -> Hashable:
        if not self._segmentIds or self.node.GetScene() is None:
            return self._records.stamp()
        return tuple(map(self._records.maskStamps().get, self._segmentIds))

    def argument(self, held: Set[messages.Key]) -> Steps:
        if not self._segmentIds:
            volume = yield from self._scan.read(self.node, self.node.GetImageData())
            return volume if self._label is None else messages.MaskArgument([(volume, int(self._label))])
        segments = [self.node.GetSegmentation().GetSegment(key) for key in self._segmentIds]
        layers = yield from _layers(self._scan, self.node, segments)
        return messages.MaskArgument(
            list(zip(layers, (each.GetLabelValue() for each in segments), strict=True))
        )


def _layers(scan: Scan, node: Any, segments: list[Any]) -> Steps:
    """Return the layer of each segment. Segments that share one get the same object, which is sent once."""
    images, layers = [segment.GetRepresentation(LABELMAP) for segment in segments], {}
    for image in images:
        if id(image) not in layers:
            layers[id(image)] = yield from scan.read(node, image)
    return [layers[id(image)] for image in images]


def segmentsOf(node: Any) -> dict[str, Any]:
    """Return the `vtkSegment`s of a segmentation node by their IDs."""
    segmentation = node.GetSegmentation()
    return {segmentId: segmentation.GetSegment(segmentId) for segmentId in segmentation.GetSegmentIDs()}


def labelsOf(node: Any) -> tuple[Hashable, ...]:
    """Return all that a segmentation node says about its segments besides their voxels."""
    return tuple((key, labelOf(each)) for key, each in segmentsOf(node).items())


def labelOf(segment: Any) -> Hashable:
    """Return the name and the tags of a `vtkSegment`."""
    return segment.GetName(), *_tagsOf(segment).items()


def recordsWithoutVoxels(node: Any) -> list[codec.Record]:
    """Return the names and tags of a segmentation node's segments."""
    segments = segmentsOf(node).items()
    return [codec.Record(key, each.GetName() or "", _NO_VOXELS, _tagsOf(each)) for key, each in segments]


def describe(node: Any) -> dict[str, Segment]:
    """Return the role, number and state of the segments that are the module's, without their voxels."""
    return codec.decode_segments(recordsWithoutVoxels(node), check_voxels=False)


def _tagsOf(segment: Any) -> dict[str, str]:
    text = vtk.reference("")
    return {tag: str(text) for tag in _TAGS if segment.GetTag(tag, text)}


def _voxelStamp(segment: Any) -> Hashable:
    image = segment.GetRepresentation(LABELMAP)
    return image.GetMTime() if image else None, segment.GetLabelValue()


def _segmentId(node: Any, wanted: str | None) -> str:
    segments = segmentsOf(node)
    if wanted is not None:
        found = [key for key, segment in segments.items() if wanted in (key, segment.GetName())]
    else:
        found = [key for key, segment in describe(node).items() if segment.role is Role.LIVER]
        found = found or (list(segments) if len(segments) == 1 else [])
    if not found:
        names = ", ".join(repr(segment.GetName()) for segment in segments.values()) or _("none")
        raise InputError(_("Say which segment is the liver. The segments are: {names}.").format(names=names))
    return found[0]


def _moved(matrix: np.ndarray, point: ArrayLike) -> Point:
    try:
        right, anterior, superior = (matrix[:3, :3] @ np.asarray(point, float) + matrix[:3, 3]).tolist()
    except (TypeError, ValueError) as error:
        raise InputError(_("A point is three numbers: R, A and S in millimetres.")) from error
    return right, anterior, superior
