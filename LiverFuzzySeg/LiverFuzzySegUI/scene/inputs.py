"""Segmentations and masks as arguments for the worker."""

from collections.abc import Hashable, Set
from typing import Any

import numpy as np
import vtk
from slicer.i18n import tr as _

from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.result import codec
from LiverFuzzySegLib.result.findings import Findings, Role, Segment
from LiverFuzzySegLib.worker import messages

from ..steps import Steps
from .nodes import Input, isNode
from .phases import AlignedPhases
from .scan import Scan

LABELMAP = "Binary labelmap"
_TAGS = (codec.SEGMENT_TAG, codec.FINDINGS_TAG, codec.TERMINOLOGY_TAG, messages.PLACES_TAG)
_NO_VOXELS = Segment(Role.LIVER, Volume(np.zeros((1, 1, 1), bool), np.eye(4))).mask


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
    """The records of a segmentation node, and its aligned phases. They arrive as `Findings`."""

    def __init__(self, records: Records, aligned: AlignedPhases) -> None:
        self._records, self._aligned = records, aligned

    def stamp(self) -> Hashable:
        return (stamp := self._records.stamp()) and (stamp, self._aligned.stamp())

    def argument(self, held: Set[messages.Key]) -> Steps:
        records = yield from self._records.argument(held)
        return messages.FindingsArgument(records, (yield from self._aligned.argument(held)))


class Prior(Input[Findings]):
    """The findings of another scan than the one that a job is about. The worker keeps nothing of them."""

    def __init__(self, findings: Input[Findings]) -> None:
        self._findings = findings

    def stamp(self) -> Hashable:
        return self._findings.stamp()

    def argument(self, held: Set[messages.Key]) -> Steps:
        return messages.PriorArgument((yield from self._findings.argument(frozenset())))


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


def recordsWithoutVoxels(node: Any, *, withTag: str = "") -> list[codec.Record]:
    """Return the names and tags of a segmentation node's segments, or of those that have a tag."""
    segments = [(key, each) for key, each in segmentsOf(node).items() if not withTag or each.HasTag(withTag)]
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
