"""The result against a reference segmentation."""

from collections.abc import Hashable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LiverFuzzySegLib.evaluation.figures import FIGURES

from ...library_texts import translated
from ...logic.comparison import referenceOf
from ...scene.result import SEGMENT_EVENTS
from ..controls import button, fillTable, nodeSelector, require, showNode, table
from ..section import Section
from ..state import PanelState
from .structures import structureTitles


class ComparisonSection(Section):
    """The figures go as soon as the result or the reference changes."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Compare with a reference"))
        self._titles = structureTitles()
        self.referenceSelector = nodeSelector(
            ["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"],
            _("Segments named Liver, Lesion 1 and so on, or a label map of 1 liver, 2 lesion and 3 vessel."),
            _("None"),
        )
        self.structureSelector = qt.QComboBox()
        self.structureSelector.addItems([_("All that it shows"), *self._titles.values()])
        self.structureSelector.toolTip = _("Say what a plain mask shows, unless its name does.")
        self.compareButton = button(
            _("Compare"), _("Measure how far the result agrees with it."), self._compare
        )
        self.tabs = qt.QTabWidget()
        self.tabs.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Fixed)
        self.tables = {name: table([_("Figure"), _("Value")]) for name in self._titles}
        self.layout.addRow(_("Reference:"), self.referenceSelector)
        self.layout.addRow(_("Structure:"), self.structureSelector)
        self.layout.addRow(self.compareButton)
        self.layout.addRow(self.tabs)
        self.referenceSelector.connect("nodeActivated(vtkMRMLNode*)", state.chooseReference)
        self.structureSelector.connect("activated(int)", lambda: self.refresh())
        self._observers = VTKObservationMixin()
        self._compared: Hashable = None

    def cleanup(self) -> None:
        super().cleanup()
        self._observers.removeObservers()

    def refresh(self) -> None:
        reference, missing = self.state.referenceNode, self.state.missingResult()
        showNode(self.referenceSelector, reference)
        if not missing and (reference is None or reference is self.state.resultNode):
            missing = _("Choose a reference other than the result.")
        require(self.compareButton, missing or (_("Wait for the comparison.") if self.working else ""))
        if self._compared is not None and self._compared != self._stamp():
            self._compared = None
            self._observers.removeObservers()
        self.tabs.setVisible(self._compared is not None)

    @property
    def _structure(self) -> str | None:
        return [None, *self._titles][self.structureSelector.currentIndex]

    def _stamp(self) -> Hashable:
        result, reference = self.state.result, self.state.referenceNode
        if result is None or reference is None:
            return None
        return result.stamp(), referenceOf(reference, result.scan).stamp(), self._structure

    def _compare(self) -> None:
        stamp = self._stamp()
        job = self.logic.evaluate.start(
            self.state.resultNode, self.state.referenceNode, structure=self._structure
        )
        self.run(job, lambda figures: self._show(figures, stamp))

    def _show(self, figures: dict[str, dict[str, Any]], stamp: Hashable) -> None:
        if stamp is None or stamp != self._stamp():
            return
        self.tabs.clear()
        for name, found in figures.items():
            known = [(key, *how) for key, how in FIGURES.items() if found.get(key) is not None]
            fillTable(
                self.tables[name],
                [(translated(heading), f"{found[key]:.{digits}f}") for key, heading, digits in known],
            )
            self.tabs.addTab(self.tables[name], self._titles[name])
        self._compared, reference = stamp, self.state.referenceNode
        self._observers.removeObservers()
        edits = [getattr(slicer.vtkSegmentation, name) for name in SEGMENT_EVENTS]
        for event in (
            *edits,
            reference.TransformModifiedEvent,
            slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
        ):
            self._observers.addObserver(reference, event, self.state.refreshSoon)
