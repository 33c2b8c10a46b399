"""The report as files, as text and as a Slicer table."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ...scene.identity import isFromDicom
from .. import icons
from ..controls import button, checkBox, require, row
from ..section import Section
from ..state import PanelState
from .export_signing import Signing


class ExportSection(Section):
    """Every output is made from the scene as it is at that moment."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Report"))
        self.signing = Signing(self)
        self.anonymousBox = checkBox(_("Anonymous"), _("Leave the patient and the study out of the reports."))
        self.stlBox = checkBox(_("STL"), _("Also save a surface of each segment."))
        self.dicomBox = checkBox(_("DICOM SEG"), _("Also save a DICOM SEG, which always names the patient."))
        self.structuredBox = checkBox(
            _("DICOM SR"), _("Also save the measurements and the SEG for the PACS. Both name the patient.")
        )
        self.saveButton = button(
            _("Save..."), _("Save the report and the segmentation in a folder."), self._save
        )
        self.openButton = button(_("Open"), _("Show the saved report in the browser."), self._open)
        self.copyButton = button(_("Copy text"), _("Put the report on the clipboard."), self._copy)
        self.tableButton = button(_("Table"), _("Show the lesions as a Slicer table."), self._table)
        icons.withIcon(self.saveButton, icons.SAVE)
        icons.withIcon(self.copyButton, icons.COPY)
        self.layout.addRow(row(*self._boxes().values()))
        self.layout.addRow(row(self.saveButton, self.openButton, self.copyButton, self.tableButton))
        for name, box in self._boxes().items():
            box.connect(
                "clicked(bool)", lambda on, *, name=name: state.parameterNode.SetParameter(name, str(on))
            )
        self._folder: Path | None = None
        self._savedReport: Any = None

    def refresh(self) -> None:
        self.signing.refresh()
        missing, volumeNode = self.state.missingResult(), self.state.volumeNode
        for each in (self.saveButton, self.copyButton, self.tableButton):
            require(each, missing)
        for name, box in self._boxes().items():
            stays = box is self.anonymousBox and box.checked  # only the user takes it away, not a scene
            box.checked = stays or self.state.parameterNode.GetParameter(name) == str(True)
        isDicom = volumeNode is not None and isFromDicom(volumeNode)
        for box in (self.dicomBox, self.structuredBox):
            require(box, "" if isDicom else _("This needs a CT from Slicer's DICOM database."))
        isCurrent = self.state.report is not None and self.state.report == self._savedReport
        require(self.openButton, "" if isCurrent else _("Save the report of the present result first."))

    def cancel(self) -> None:
        """Stop, unless the files are being moved into their folder, which cannot be taken back."""
        if not any(job.done == 1 for job in self._jobs):
            super().cancel()

    def _boxes(self) -> dict[str, Any]:
        return {
            "Anonymous": self.anonymousBox,
            "Stl": self.stlBox,
            "DicomSeg": self.dicomBox,
            "DicomSr": self.structuredBox,
        }

    def _save(self) -> None:
        start = str(self._folder.parent) if self._folder else ""
        chosen = qt.QFileDialog.getExistingDirectory(self.box, _("Save the report in"), start)
        if not chosen:
            return
        overwrite = (Path(chosen) / "report.json").exists()
        if overwrite and not slicer.util.confirmOkCancelDisplay(_("This folder holds a result. Replace it?")):
            return
        self.state.storeTyping()
        job = self.logic.export.start(
            self.state.resultNode,
            chosen,
            overwrite=overwrite,
            identified=not self.anonymousBox.checked,
            stl=self.stlBox.checked,
            dicomSeg=self.dicomBox.checked and self.dicomBox.enabled,
            dicomSr=self.structuredBox.checked and self.structuredBox.enabled,
        )
        result = self.state.result
        self.run(job, lambda folder: self._onSaved(result, folder), exclusive=True)

    def _onSaved(self, result: Any, folder: Path) -> None:
        if result.numbers is None:
            self.say(_("The calipers were moved while the report was being saved. Save it again."))
            return
        self._folder, self._savedReport = folder, result.numbers.report
        self.say(_("Saved in {folder}").format(folder=folder))

    def _open(self) -> None:
        assert self._folder is not None
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._folder / "report.html")))

    def _copy(self) -> None:
        self.state.storeTyping()
        job = self.logic.reportText.start(self.state.resultNode, identified=not self.anonymousBox.checked)
        self.run(job, self._onText)

    def _onText(self, text: str) -> None:
        qt.QApplication.clipboard().setText(text)
        self.say(_("The report is on the clipboard."))

    def _table(self) -> None:
        self.run(self.logic.table.start(self.state.resultNode), _showTable)


def _showTable(tableNode: Any) -> None:
    layouts = slicer.app.layoutManager()
    if layouts is not None:
        layouts.setLayout(slicer.modules.tables.logic().GetLayoutWithTable(layouts.layout))
    slicer.app.applicationLogic().GetSelectionNode().SetActiveTableID(tableNode.GetID())
    slicer.app.applicationLogic().PropagateTableSelection()
