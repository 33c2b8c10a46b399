"""Reshaping the selected lesion by clicks, and looking at the classes behind its outline."""

from typing import Any

import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.result.findings import Point

from ...jobs.queue import Dropped, Job
from ...scene.classes_nodes import ClassNodes
from .. import icons
from ..controls import button, legendLabel, require, row, showLegend
from ..section import Section
from ..state import PanelState

_LABELS = "LesionClasses"
_FIXED_ENTRIES = 3  # of the list; one for each class follows


class LesionSection(Section):
    """Each change is one undo step. The classes that are shown follow the selection and the outline."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Correct the lesion"))
        self.tightenButton = button(
            _("Tighten"), _("Draw the outline closer to the core."), lambda: self._reshape(self.logic.tighten)
        )
        self.loosenButton = button(
            _("Loosen"), _("Draw the outline further out."), lambda: self._reshape(self.logic.loosen)
        )
        self.editButton = button(
            _("Edit..."),
            _("Open the lesion in Segment Editor."),
            lambda: self.openInSegmentEditor(self._selected),
        )
        icons.withIcon(self.editButton, icons.EDIT)
        self.calipersButton = button(
            _("Reset the calipers"),
            _("Measure automatically again."),
            lambda: self._reshape(self.logic.setCalipers, []),
        )
        self.extendButton = self.placeButton(
            _("Add a part"),
            _("Click beside the lesion, in a part that it should hold."),
            lambda points: self._reshape(self.logic.extendLesion, *points),
        )
        self.trimButton = self.placeButton(
            _("Remove a part"),
            _("Click in a part of the lesion that does not belong to it."),
            lambda points: self._reshape(self.logic.trimLesion, *points),
        )
        self.splitButton = self.placeButton(
            _("Split"),
            _("Click once in each part. The second becomes a new lesion."),
            lambda points: self._reshape(self.logic.splitLesion, *points),
            points=2,
        )
        self.mergeButton = self.placeButton(
            _("Merge"), _("Click in the lesion to join with this one."), self._findOther
        )
        self.goneButton = button(
            _("Reduce to a marker"),
            _("The lesion has vanished: keep its place and number, without a size."),
            lambda: self.edit(self.logic.placeMarker, None, self._selected),
        )
        self.markerButton = self.placeButton(
            _("Add a marker"),
            _("Click where a lesion has vanished. The place is followed, and counts in a resection."),
            lambda points: self.edit(self.logic.placeMarker, points[0], then=self._onMarker),
        )
        icons.withIcon(self.markerButton, icons.MARKER)
        self._buttons = (
            (self.tightenButton, self.loosenButton, self.editButton),
            (self.extendButton, self.trimButton, self.splitButton, self.mergeButton),
        )
        self.overlaySelector, self.legendLabel = qt.QComboBox(), legendLabel()
        self.overlaySelector.addItems(
            [_("Only the outline"), _("Its classes"), _("Membership in the lesion")]
        )
        self.overlaySelector.toolTip = _(
            "What to lay over the lesion. A membership runs from red (0) to yellow (1)."
        )
        self.overlaySelector.connect("activated(int)", lambda: state.refresh())
        for buttons in self._buttons:
            self.layout.addRow(row(*buttons))
        self.layout.addRow(row(self.goneButton, self.markerButton))
        self.layout.addRow(self.calipersButton)
        self.layout.addRow(_("Show:"), self.overlaySelector)
        self.layout.addRow(self.legendLabel)
        self._askedFor: object = None
        self._laid: Any = None

    @property
    def nodes(self) -> ClassNodes | None:
        """The nodes of the classes that are shown."""
        labels = self.state.parameterNode.GetNodeReference(_LABELS)
        return None if labels is None else ClassNodes(labels)

    @property
    def _selected(self) -> int | None:
        lesion = self.state.lesion
        return None if lesion is None else lesion.number

    def refresh(self) -> None:
        missing = self.state.missingResult() or ("" if self._selected else _("Select a lesion first."))
        for widget in (
            *self._buttons[0],
            *self._buttons[1],
            self.goneButton,
            self.calipersButton,
            self.overlaySelector,
        ):
            require(widget, missing)
        lesion = self.state.lesion
        self.calipersButton.setVisible(lesion is not None and bool(lesion.calipers))
        require(self.markerButton, self.state.missingResult())
        if missing and not (self.markerButton.enabled and self.markerButton.checked):
            self.stopPlacing()
        self._followSelection()

    def _followSelection(self) -> None:
        result, number, wanted = self.state.result, self._selected, None
        if result and number and self.overlaySelector.currentIndex and result.node.GetDisplayVisibility():
            wanted = result.node.GetID(), number, result.lesionStamps()[number]
        if (nodes := self.nodes) is not None and (wanted is None or wanted != self._askedFor):
            nodes.overlay(None)
            nodes.remove()
            showLegend(self.legendLabel, [])
        if wanted is None:
            self._askedFor = None
        elif wanted != self._askedFor and not (self.working or self.state.missingResult()):
            self._askedFor = wanted
            job = self.logic.lesionClasses.start(self.state.resultNode, number)
            self.run(job, lambda found: self._onClasses(found.nodes))
            job.whenFinished(self._retryIfDropped)
        elif (nodes := self.nodes) is not None:
            chosen = nodes.maps[min(self.overlaySelector.currentIndex, len(nodes.maps)) - 1]
            if chosen is not self._laid:
                self._laid = chosen
                nodes.overlay(chosen)

    def _retryIfDropped(self, job: Job) -> None:
        if isinstance(job.error, Dropped):
            self._askedFor = None
            self.say("")

    def _onClasses(self, nodes: ClassNodes) -> None:
        self.state.parameterNode.SetNodeReferenceID(_LABELS, nodes.labels.GetID())
        showLegend(self.legendLabel, nodes.legend)
        selector, count = self.overlaySelector, len(nodes.memberships)
        while selector.count > _FIXED_ENTRIES + count:
            selector.removeItem(selector.count - 1)
        for number in range(selector.count - _FIXED_ENTRIES + 1, count + 1):
            selector.addItem(_("Membership in class {number}").format(number=number))

    def _reshape(self, operation: Any, *args: Any) -> None:
        self.edit(operation, self._selected, *args)

    def _onMarker(self, number: int) -> None:
        if self.state.result is not None:
            self.state.result.select(number, centre=False)

    def _findOther(self, points: list[Point]) -> None:
        node, number = self.state.resultNode, self._selected
        self.run(self.logic.lesionAt.start(node, points[0]), lambda other: self._merge(node, number, other))

    def _merge(self, node: Any, number: int | None, other: int | None) -> None:
        if other in (None, number):
            self.say(_("Click within the outline of the other lesion."))
        else:
            self.run(self.logic.mergeLesions.start(node, [number, other]), self.logic.result(node).select)
