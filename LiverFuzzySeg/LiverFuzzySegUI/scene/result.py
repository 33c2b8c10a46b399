"""A segmentation node that holds findings, with what is derived from it: numbers, calipers and a table."""

import itertools
import re
from collections.abc import Callable, Hashable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.io.dicom.stack import ROUNDING_MM
from LiverFuzzySegLib.result import codec
from LiverFuzzySegLib.result.findings import Findings, Point, Role, Segment, State, scan_digest
from LiverFuzzySegLib.worker import messages

from ..steps import Steps
from . import display, lesion_table
from .calipers import Calipers
from .history import History
from .inputs import LABELMAP, FindingsIn, Records, describe, recordsWithoutVoxels
from .nodes import Input, isNode
from .phases import AlignedPhases
from .scan import Scan

FORMAT = 2
FORMAT_ATTRIBUTE = "LiverFuzzySeg.Format"
_SCAN_ROLE, _VOXELS_ATTRIBUTE = "LiverFuzzySegScan", "LiverFuzzySeg.ScanVoxels"
_WARPS_ATTRIBUTE = "LiverFuzzySeg.Warps"  # see `Scan`
_NOTHING = Findings(Volume(np.zeros((1, 1, 1), np.int16), np.eye(4)), ())
SEGMENT_EVENTS = ("SegmentAdded", "SegmentRemoved", "SegmentModified", "SourceRepresentationModified")
_LABEL_EVENTS = ("SegmentAdded", "SegmentRemoved", "SegmentModified", "SegmentsOrderModified")


def scanNodeOf(node: Any) -> Any:
    """Return the CT that a segmentation node is a result of, or None."""
    return node.GetNodeReference(_SCAN_ROLE)


def resultsOf(volumeNode: Any) -> list[Any]:
    """Return the segmentation nodes that are results of a CT, the oldest first."""
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if volumeNode is not None and scanNodeOf(node) is volumeNode]


def checkFormat(node: Any) -> None:
    """Refuse a node that a later version wrote."""
    if int(node.GetAttribute(FORMAT_ATTRIBUTE) or FORMAT) > FORMAT:
        raise InputError(
            _("This scene was saved by a newer LiverFuzzySeg. Update the extension to work on it.")
        )


def checkOutput(node: Any, volumeNode: Any) -> None:
    """Refuse a node that cannot hold the findings of this CT."""
    if not isNode(node, "vtkMRMLSegmentationNode"):
        raise InputError(_("The output must be a segmentation node of the scene."))
    checkFormat(node)
    if scanNodeOf(node) not in (None, volumeNode):
        raise InputError(_("This segmentation is the result of another CT. Choose a new one."))
    _checkVoxels(node, volumeNode)


def _checkVoxels(node: Any, volumeNode: Any) -> None:
    """Refuse a result whose volume node holds other voxels now, as after a step through a sequence."""
    recorded = node.GetAttribute(_VOXELS_ATTRIBUTE)
    if recorded and scanNodeOf(node) is volumeNode and recorded != _voxelsOf(volumeNode):
        raise InputError(
            _(
                "The CT now holds other images than this result was made on. If it is a sequence, step back "
                "to that phase. Or start a new result, with Apply or with Measure only."
            )
        )


def _voxelsOf(volumeNode: Any) -> str:
    """Return a fingerprint that no transform changes."""
    return scan_digest(Volume(Scan(volumeNode).stored.voxels, np.eye(4)))


def _migrate(node: Any) -> None:
    """Record what 0.1.0 did not: the voxels of a result's CT, and that a DICOM series was warped."""
    if node.GetAttribute(_VOXELS_ATTRIBUTE) is None:
        shifts = Scan(scanNodeOf(node)).shifts
        attach(node, scanNodeOf(node), warps=shifts is not None and abs(shifts).max() > ROUNDING_MM)


def scanUnder(node: Any, volumeNode: Any) -> Steps:
    """Return a CT on the grid on which the findings in a node were made, if it holds any."""
    scan = Scan(volumeNode)
    if scan.shifts is None or not isNode(node, "vtkMRMLSegmentationNode"):
        return scan
    if scanNodeOf(node) is volumeNode:
        _migrate(node)
        return Scan(volumeNode, warps=bool(node.GetAttribute(_WARPS_ATTRIBUTE)))
    records = recordsWithoutVoxels(node, withTag=codec.FINDINGS_TAG)
    if not codec.is_of_another_scan(scan.stored, records):
        return scan
    warped = Scan(volumeNode, warps=True)
    volume = yield from warped.read(volumeNode, volumeNode.GetImageData(), isMask=False)
    liver = node.GetSegmentation().GetSegment(records[0].id).GetRepresentation(LABELMAP)
    isUneven = abs(scan.shifts @ volume.grid.steps[0]).max() > ROUNDING_MM * volume.spacing[0]
    # Slicer interpolates a reopened transform otherwise, so that only the grid is still the same.
    if isUneven and liver and (yield from warped.read(node, liver)).shares_voxels_with(volume.grid):
        return warped
    return scan if codec.is_of_another_scan(volume, records) else warped


def attach(node: Any, volumeNode: Any, *, warps: bool = False) -> None:
    """Record that a segmentation node holds the findings of a CT."""
    node.SetAttribute(_WARPS_ATTRIBUTE, "1" if warps else None)
    node.SetAttribute(FORMAT_ATTRIBUTE, str(FORMAT))
    node.SetAttribute(_VOXELS_ATTRIBUTE, _voxelsOf(volumeNode))
    node.SetNodeReferenceID(_SCAN_ROLE, volumeNode.GetID())
    node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), volumeNode.GetID())


@dataclass(frozen=True)
class Numbers:
    """The measurements of one state of a result, with points in the scan's frame.

    Attributes
    ----------
    report
        The content of `report.json`.
    rows
        Of all lesions, suggested and rejected ones too.
    columns, table
        The headings and the rows of `lesions.csv`.
    boxes
        The lowest and the highest RAS of each lesion, by its number.
    """

    report: dict[str, Any]
    rows: list[dict[str, Any]]
    columns: dict[str, str]
    table: list[dict[str, Any]]
    boxes: dict[int, np.ndarray]


class Result(Input[Findings], VTKObservationMixin):
    """As an argument for the worker it arrives as `Findings`.

    Parameters
    ----------
    onChanged
        Called whenever the node, its CT or its calipers may have changed.
    """

    def __init__(self, node: Any, onChanged: Callable[[], None]) -> None:
        VTKObservationMixin.__init__(self)
        self.node, self.volumeNode, self._onChanged = node, scanNodeOf(node), onChanged
        _migrate(node)
        self.scan = Scan(self.volumeNode, verify=False, warps=bool(node.GetAttribute(_WARPS_ATTRIBUTE)))
        self._segmentation = node.GetSegmentation()  # a script or a sequence may give the node another
        self.aliases: dict[Hashable, messages.Key] = {}
        self.history, self.calipers = History(node), Calipers(self._onCalipersMoved)
        self.selected: int | None = None  # the number of the lesion whose calipers are shown
        self.tableNode: Any = None
        self._numbers: Numbers | None = None
        self._measured: Hashable = None
        self._latest: tuple[Numbers, dict[int, object]] | None = None  # with the lesions' stamps then
        self._described: dict[str, Segment] | None = None
        self._shared: tuple[object, Findings] = None, _NOTHING
        self._looks = {key: True for key, segment in self.segments().items() if segment.counted}
        self.dress()
        for name in SEGMENT_EVENTS:
            self.addObserver(node, getattr(slicer.vtkSegmentation, name), self._onEvent)
        for name in _LABEL_EVENTS:  # the node holds its own back while it is being modified
            event = getattr(slicer.vtkSegmentation, name)
            self.addObserver(node.GetSegmentation(), event, self._onLabels, priority=1)
        voxelEvent = slicer.vtkSegmentation.SourceRepresentationModified
        self.addObserver(node.GetSegmentation(), voxelEvent, self._onVoxels, priority=1)
        self.addObserver(self.volumeNode, self.volumeNode.ImageDataModifiedEvent, self._onEvent)
        self.addObserver(self.volumeNode, vtk.vtkCommand.ModifiedEvent, self._onEvent)
        for each in (node, self.volumeNode):
            self.addObserver(each, each.TransformModifiedEvent, self._onMoved)

    def close(self) -> None:
        """Let go of the node, and remove what was derived from it."""
        self.removeObservers()
        self.history.close()
        self.calipers.remove()
        self._forgetNumbers()

    @property
    def inScene(self) -> bool:
        """Whether the node, its segmentation and its CT are still there, and still belong together."""
        present = self.node.GetScene() is not None and self.volumeNode.GetScene() is not None
        isSame = self.node.GetSegmentation() is self._segmentation
        return present and isSame and scanNodeOf(self.node) is self.volumeNode

    def records(self) -> Records:
        """Return the segments as an argument for the worker."""
        return Records(self.node, self.scan, self.aliases)

    @property
    def aligned(self) -> AlignedPhases:
        """The other contrast phases."""
        return AlignedPhases(self.node, self.scan, self.findings)

    def stamp(self) -> Hashable:
        return FindingsIn(self.records(), self.aligned).stamp() if self.inScene else None

    def argument(self, held: Set[messages.Key]) -> Steps:
        _checkVoxels(self.node, self.volumeNode)
        return FindingsIn(self.records(), self.aligned).argument(held)

    def segments(self) -> dict[str, Segment]:
        """Return the role, number and state of the module's segments, without voxels, by their IDs."""
        if self._described is None:
            self._described = describe(self.node)
        return self._described

    def lesions(self) -> dict[int, Segment]:
        """Return the lesions in every state, without voxels, by their numbers."""
        return {each.number: each for each in self.segments().values() if each.role is Role.LESION}

    def segmentId(self, number: int | None) -> str:
        """Return the ID in the node of the lesion with this number, or else of the liver."""
        wanted = str(Role.LIVER) if number is None else f"{Role.LESION}-{number}"
        for key, segment in self.segments().items():
            if segment.id == wanted:
                return key
        raise InputError(_("The result has no segment {name}.").format(name=wanted))

    def unnamedSegments(self) -> list[str]:
        """Return the names of segments that the user added and has not named, which nothing measures."""
        ours = self.segments()
        names = (each.name for each in recordsWithoutVoxels(self.node) if each.id not in ours)
        return [name for name in names if re.fullmatch(r"Segment_\d+", name)]

    def lesionStamps(self) -> dict[int, object]:
        """Return for each lesion a value that changes whenever its measurements may have."""
        masks, segments = self.records().maskStamps(), self.segments()
        around = tuple(masks[key] for key, each in segments.items() if each.role is not Role.LESION)
        moved = None if self.calipers.moved() is None else self.calipers.drawnFor
        return {
            each.number: (masks[key], each.name, each.calipers, each.attributes, each.number == moved, around)
            for key, each in segments.items()
            if each.role is Role.LESION
        }

    def showOutlines(self, shown: bool) -> None:
        """Show or hide all that is drawn over the slices."""
        self.node.GetDisplayNode().SetVisibility2D(shown)
        self._drawCalipers()

    def rows(self) -> dict[int, dict[str, Any]]:
        """Return the lesions' measured rows; after an edit, those whose figures it cannot have changed."""
        if self._latest is None or not self.inScene:
            return {}
        (numbers, then), now = self._latest, self.lesionStamps()
        return {row["number"]: row for row in numbers.rows if now.get(row["number"]) == then[row["number"]]}

    def lastRows(self) -> list[dict[str, Any]]:
        """Return the lesions' rows as they were last measured, whatever has changed since."""
        return self._latest[0].rows if self._latest else []

    def boxes(self) -> dict[int, np.ndarray]:
        """Return the corners of the box in which each lesion was last measured, as the views show them."""
        boxes, toWorld = self._latest[0].boxes if self._latest else {}, self.scan.worldMatrix
        return {
            number: np.array(list(itertools.product(*box.T))) @ toWorld[:3, :3].T + toWorld[:3, 3]
            for number, box in boxes.items()
        }

    def placeOf(self, number: int | None) -> Point | None:
        """Return the middle of a lesion's long axis as it was last measured, as the views show it."""
        for row in self.lastRows():
            if row["number"] == number:
                return self.scan.toWorld(np.mean(row["calipers_ras"][:2], axis=0))
        return None

    def select(self, number: int | None, *, centre: bool = True) -> None:
        """Show a lesion, even a hidden one, with its calipers, where it was last measured."""
        previous, self.selected = self.selected, number
        for key, segment in self.segments().items():
            if segment.role is Role.LESION and not segment.counted and segment.number in (previous, number):
                self.node.GetDisplayNode().SetSegmentVisibility(key, segment.number == number)
        self._drawCalipers()
        if (place := self.placeOf(number)) is not None and centre:
            display.keepScanInView(self.volumeNode)
            display.centreOn(place)
        self._onChanged()

    @property
    def findings(self) -> Findings:
        """What the liver's tag says of the whole result, without the CT and the other segments."""
        records = recordsWithoutVoxels(self.node, withTag=codec.FINDINGS_TAG)[:1]
        if (tags := [each.tags for each in records]) != self._shared[0]:
            self._shared = tags, codec.decode(records[0].mask, records) if records else _NOTHING
        return self._shared[1]

    @property
    def plan(self) -> dict[str, Any]:
        """The landmarks and the resection, as `planning` stored them."""
        return dict(self.findings.plan)

    @property
    def numbers(self) -> Numbers | None:
        """The measurements, or None if anything has changed since they were made."""
        if self._numbers is not None and self.stamp() != self._measured:
            self._forgetNumbers()
        return self._numbers if self.calipers.moved() is None else None

    def setNumbers(self, numbers: Numbers) -> None:
        """Take the measurements of the present state, and show them."""
        self._numbers, self._measured = numbers, self.stamp()
        self._latest = numbers, self.lesionStamps()
        self.showNumbers()
        self._onChanged()

    def showNumbers(self) -> None:
        """Bring the calipers and the table up to date."""
        if (numbers := self.numbers) is not None and isNode(self.tableNode, "vtkMRMLTableNode"):
            lesion_table.fillTable(self.tableNode, numbers.columns, numbers.table)
        self._drawCalipers()

    def dress(self) -> None:
        """Style the segments that are new or have changed their state. The user's choices stay for others."""
        if self.node.GetDisplayNode() is None:
            display.prepareDisplay(self.node)
        segments = self.segments()
        with slicer.util.NodeModify(self.node.GetDisplayNode()):
            for key, segment in segments.items():
                if self._looks.get(key) != segment.counted:
                    inView = segment.state is State.SUGGESTED and segment.number == self.selected
                    isShown = inView or (segment.counted and segment.role is not Role.COUINAUD)
                    display.dress(self.node.GetDisplayNode(), key, segment, shown=isShown)
        self._looks = {key: segment.counted for key, segment in segments.items()}

    def _drawCalipers(self) -> None:
        shown, row = self.node.GetDisplayNode(), self.rows().get(self.selected) if self.selected else None
        if row is not None and not row["marker"] and shown.GetVisibility() and shown.GetVisibility2D():
            ends = [self.scan.toWorld(point) for point in row["calipers_ras"]]
            self.calipers.draw(row["number"], ends, shown.GetViewNodeIDs())
        elif self.calipers.moved() is None:
            self.calipers.hide()

    def _forgetNumbers(self) -> None:
        self._numbers = None
        self._emptyTable()

    def _hideOutdatedCalipers(self) -> None:
        isAsDrawn = self.calipers.ends() is not None and self.calipers.moved() is None
        if isAsDrawn and self.calipers.drawnFor not in self.rows():
            self.calipers.hide()

    def _emptyTable(self) -> None:
        if isNode(self.tableNode, "vtkMRMLTableNode"):
            self.tableNode.RemoveAllColumns()

    def _onCalipersMoved(self) -> None:
        self._emptyTable()
        self._onChanged()

    def _onLabels(self, *_event: object) -> None:
        self._described = None

    def _onVoxels(self, *_event: object) -> None:
        self.history.voxelsChanged()

    def _onEvent(self, *_event: object) -> None:
        if self.numbers is None:
            self._hideOutdatedCalipers()
            self._onChanged()

    def _onMoved(self, *_event: object) -> None:
        self.showNumbers()
        self._onEvent()
