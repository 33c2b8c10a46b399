"""The reader's decisions, the measurements and the exports."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.followup.views import prior_view
from LiverFuzzySegLib.result.findings import Findings

from ..jobs.queue import Dropped
from ..jobs.tasks import tasks
from ..scene import display, lesion_table
from ..scene.history import History
from ..scene.inputs import FindingsIn, Prior, Records
from ..scene.nodes import isNode
from ..scene.prior import priorOf
from ..scene.result import Result, scanNodeOf
from ..scene.scan import Scan
from ..steps import Steps
from .base import LogicBase, operation

_CUT_STEP = 0.1
_LOOSEST, _TIGHTEST = 0.1, 0.9


class ReviewLogic(LogicBase):
    """Lesions are named by their numbers. Every edit is one undo step and returns the node."""

    @operation
    def accept(self, node: Any, number: int) -> Steps:
        """Confirm a lesion. A suggested or rejected one counts from now on."""
        return (yield from self.edit(node, tasks.accept, number))

    @operation
    def acceptAll(self, node: Any) -> Steps:
        """Confirm every lesion that counts."""
        return (yield from self.edit(node, tasks.accept_all))

    @operation
    def promote(self, node: Any, number: int) -> Steps:
        """Make a suggestion a lesion."""
        return (yield from self.edit(node, tasks.promote, number))

    @operation
    def reject(self, node: Any, number: int) -> Steps:
        """Hide a lesion and take it out of every figure."""
        return (yield from self.edit(node, tasks.reject, number))

    @operation
    def mark(self, node: Any, number: int, kind: str) -> Steps:
        """Mark a lesion as a "target" or a "cyst", or clear its mark with "none"."""
        return (yield from self.edit(node, tasks.mark, number, kind))

    @operation
    def setType(self, node: Any, number: int, kind: str) -> Steps:
        """Say what a lesion is, such as "metastasis" or "haemangioma", which accepts it; or "none"."""
        return (yield from self.edit(node, tasks.set_type, number, kind))

    @operation
    def setNote(self, node: Any, number: int, text: str) -> Steps:
        """Give a lesion a line that the report prints."""
        return (yield from self.edit(node, tasks.set_note, number, text))

    @operation
    def setImpression(self, node: Any, text: str) -> Steps:
        """Record the reader's conclusion."""
        return (yield from self.edit(node, tasks.set_impression, text))

    @operation
    def sign(self, node: Any, reader: str, impression: str | None = None, date: str | None = None) -> Steps:
        """Sign the report, by default today. Any later change withdraws the signature."""
        return (
            yield from self.edit(
                node, tasks.sign, self._priorForPictures(node), reader, impression=impression, date=date
            )
        )

    @operation
    def confirmLiver(self, node: Any) -> Steps:
        """Record that the outline of the liver has been checked."""
        return (yield from self.edit(node, tasks.confirm_liver))

    @operation
    def tighten(self, node: Any, number: int) -> Steps:
        """Draw a lesion's outline at a higher membership."""
        return (yield from self._recut(node, number, _CUT_STEP))

    @operation
    def loosen(self, node: Any, number: int) -> Steps:
        """Draw a lesion's outline at a lower membership."""
        return (yield from self._recut(node, number, -_CUT_STEP))

    @operation
    def setCalipers(self, node: Any, number: int, points: list[ArrayLike]) -> Steps:
        """Set the ends of the long axis and then of the short one; no points make them automatic."""
        ends = [self.result(node).scan.toScan(point) for point in points]
        return (yield from self.edit(node, tasks.move_calipers, number, ends))

    @operation
    def undo(self, node: Any) -> Steps:
        """Take back the last edit, the module's or Segment Editor's."""
        return (yield from self._travel(node, History.undo))

    @operation
    def redo(self, node: Any) -> Steps:
        """Take back an undo."""
        return (yield from self._travel(node, History.redo))

    @operation
    def measure(self, node: Any) -> Steps:
        """Return the content of `report.json`, with the lesions' points as the views show them."""
        report = copy.deepcopy((yield from self.numbers(node)).report)
        report["lesions"] = [_inWorld(row, self.result(node)) for row in report["lesions"]]
        return report

    @operation
    def lesions(self, node: Any) -> Steps:
        """Return the rows of the panel's table, suggested and rejected lesions too."""
        return [
            _inWorld(row, self.result(node)) for row in copy.deepcopy((yield from self.numbers(node)).rows)
        ]

    @operation
    def select(self, node: Any, number: int) -> Steps:
        """Centre the views on a lesion, and return its calipers: two line markups that can be moved."""
        yield from self.numbers(node)
        result = self.result(node)
        if number not in result.rows():
            raise InputError(_("The result has no lesion {number}.").format(number=number))
        result.select(number)
        return tuple(result.calipers.lines)

    def openInSegmentEditor(self, node: Any, number: int | None = None) -> None:
        """Open a lesion, or else the liver, in Segment Editor, set so that painting erases nothing else."""
        result = self.result(node)
        result.history.save()
        segmentId = result.segmentId(number)
        display.keepScanInView(result.volumeNode)
        if slicer.util.mainWindow() is not None:
            slicer.util.selectModule("SegmentEditor")
        widget = slicer.util.getModuleWidget("SegmentEditor")
        widget.selectParameterNode()
        widget.editor.setSegmentationNode(node)
        widget.editor.setSourceVolumeNode(result.volumeNode)
        widget.editor.setCurrentSegmentID(segmentId)
        widget.editor.mrmlSegmentEditorNode().SetOverwriteMode(slicer.vtkMRMLSegmentEditorNode.OverwriteNone)

    @operation
    def table(self, node: Any) -> Steps:
        """Return a table node of the lesions. An edit empties it until the result is measured again."""
        yield from self.numbers(node)
        result = self.result(node)
        if not isNode(result.tableNode, "vtkMRMLTableNode"):
            result.tableNode = lesion_table.newTable(_("{name} lesions").format(name=node.GetName()))
        result.showNumbers()
        return result.tableNode

    @operation
    def reportText(self, node: Any, *, identified: bool = True) -> Steps:
        """Return the report as plain text."""
        return (yield from self.ask(node, tasks.plain_text, identified=identified))

    @operation
    def export(
        self,
        node: Any,
        folder: str | Path,
        *,
        overwrite: bool = False,
        identified: bool = True,
        stl: bool = False,
        dicomSeg: bool = False,
        dicomSr: bool = False,
    ) -> Steps:
        """Write the files of `liverfuzzyseg segment` into a folder, and return the folder.

        Parameters
        ----------
        overwrite
            Replace a result that is already there.
        identified
            Name the patient and the study in the reports, so that they cannot be misfiled.
        stl
            Also write surfaces.
        dicomSeg, dicomSr
            For a CT from Slicer's DICOM database: also write a SEG, or that and a structured report.
        """
        yield from self.numbers(node)
        result, folder = self.result(node), Path(folder).expanduser().absolute()
        scan = Scan(result.volumeNode, verify=False, withFiles=dicomSeg or dicomSr, warps=result.scan.warps)
        findings = FindingsIn(Records(node, scan, result.aliases), result.aligned)
        try:
            yield from self.call(
                tasks.save,
                findings.sent,
                self._priorForPictures(node),
                folder,
                overwrite=overwrite,
                identified=identified,
                stl=stl,
                dicom_seg=dicomSeg,
                dicom_sr=dicomSr,
                inputs=_filesInUse(node),
            )
        except Dropped as error:
            raise Dropped(
                _("The result changed while it was being saved. Save it again, over any files.")
            ) from error
        return folder

    def _priorForPictures(self, node: Any) -> Findings | None:
        """Return the prior as an argument, if it is at hand and a lesion has no picture of it yet."""
        prior, lesions = priorOf(node), self.result(node).lesions().values()
        if (
            prior is None
            or scanNodeOf(prior) is None
            or all(map(prior_view, filter(lambda each: each.counted, lesions)))
        ):
            return None
        return Prior(FindingsIn(self.result(prior).records(), self.result(prior).aligned)).sent

    def _travel(self, node: Any, step: Callable[[History], None]) -> Steps:
        yield from self.keepCalipers(node)
        result = self.result(node)
        with display.pausedViews():
            step(result.history)
            result.dress()
        self.renewSurfaces(result)
        return node

    def _recut(self, node: Any, number: int, step: float) -> Steps:
        result = self.result(node)
        cut = round(result.segments()[result.segmentId(number)].cut + step, 2)
        if not _LOOSEST <= cut <= _TIGHTEST:
            raise InputError(_("The outline goes no further that way. Change it in Segment Editor."))
        return (yield from self.edit(node, tasks.recut, number, cut))


def _inWorld(row: dict[str, Any], result: Result) -> dict[str, Any]:
    row["center_ras"] = list(result.scan.toWorld(row["center_ras"]))
    row["calipers_ras"] = [list(result.scan.toWorld(point)) for point in row["calipers_ras"]]
    return row


def _filesInUse(exported: Any) -> list[Path]:
    """Return the files from which the scene's scans and other masks were read, which must stay."""
    nodes = (slicer.util.getNodesByClass(kind) for kind in ("vtkMRMLVolumeNode", "vtkMRMLSegmentationNode"))
    storages = (node.GetStorageNode() for each in nodes for node in each if node is not exported)
    paths = (Path(storage.GetFileName()) for storage in storages if storage and storage.GetFileName())
    return [path for path in paths if path.exists()]
