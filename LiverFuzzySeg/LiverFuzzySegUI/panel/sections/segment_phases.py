"""The choice of a study's other contrast phases, and of each scan's name."""

from typing import Any

import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.phases.names import AUTO, MOST_SCANS, Phase
from LiverFuzzySegLib.phases.scans import records_of
from LiverFuzzySegLib.result.findings import scan_digest

from ...scene import sequences
from ...scene.phases import STATED, givenPhasesOf, isAligned
from ...scene.scan import Scan
from ..controls import checkBox, comboBox, nodeSelector, nodesIn, row, showNode
from ..section import Section
from .phase_names import phaseNames

_NAMES = (AUTO, *Phase)
_NAME_CHARACTERS = 12  # of Qt's wide ones, which hold "Unenhanced (auto)"


def namedRow(selector: Any, nameBox: Any) -> Any:
    """Return a row in which the list of volumes gives way to the name of the phase."""
    selector.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
    nameBox.setSizePolicy(qt.QSizePolicy.Fixed, qt.QSizePolicy.Fixed)
    return row(selector, nameBox)


class PhaseChoices:
    """Adds its rows to a section: one for each chosen volume, and an empty one while the scene has more.

    Attributes
    ----------
    nameBoxes
        That of the CT, and then that beside each of the `selectors`.
    """

    def __init__(self, section: Section) -> None:
        self._state, self._form = section.state, section.layout
        tip = _("Another phase of this study. Apply aligns it with the CT, and reads them together.")
        self.selectors = [
            nodeSelector(["vtkMRMLScalarVolumeNode"], tip, _("None")) for _n in range(MOST_SCANS - 1)
        ]
        self.nameBoxes = [self._nameBox(index) for index in range(MOST_SCANS)]
        self.sequenceBox = checkBox(
            _("Read its frames as phases"), _("Make a volume of each frame, and work on the portal phase.")
        )
        self.sequenceBox.checked = True
        self._rows = [namedRow(*pair) for pair in zip(self.selectors, self.nameBoxes[1:], strict=True)]
        for index, selector in enumerate(self.selectors):
            for signal in ("currentNodeChanged(vtkMRMLNode*)", "nodeActivated(vtkMRMLNode*)"):
                selector.connect(signal, lambda node, *, index=index: self._onChosen(index, node))

    def addRows(self) -> None:
        """Add all but the CT's name box, which belongs beside the CT."""
        self._form.addRow(_("Sequence:"), self.sequenceBox)
        for index, widget in enumerate(self._rows):
            self._form.addRow("" if index else _("Other phases:"), widget)

    def refresh(self) -> None:
        """Show the choices, as far as the scene leaves any."""
        state, chosen, volumes = self._state, self._state.phaseNodes, nodesIn(self.selectors[0])
        hasMore = any(each not in (state.volumeNode, *chosen) and not isAligned(each) for each in volumes)
        self._form.showRow(self.sequenceBox, self._sequence() is not None)
        self._showName(0, state.volumeNode, bool(chosen or state.result))
        for index, (selector, widget) in enumerate(zip(self.selectors, self._rows, strict=True)):
            node = chosen[index] if index < len(chosen) else None
            self._form.showRow(widget, index < len(chosen) + hasMore)
            showNode(selector, node)
            self._showName(index + 1, node, node is not None)
            widget.enabled = not state.busy

    def arguments(self) -> tuple[Any, dict[str, Any]]:
        """Return what to segment, and the keywords of `segment` for the phases."""
        state, chosen = self._state, self._state.phaseNodes
        if (sequence := self._sequence()) is not None and self.sequenceBox.checked:
            return sequence, {"phases": chosen}
        # Volumes that were deleted are not thereby taken out of the result, which has its aligned copies.
        keeps = not chosen and not (state.resultNode and givenPhasesOf(state.resultNode))
        return state.volumeNode, {"phases": None if keeps else chosen, "phase": state.statedPhases}

    def _sequence(self) -> Any:
        """Return the sequence behind the CT, if that may be a study and has not been worked on as it is."""
        state = self._state
        sequence = state.volumeNode and not state.resultNode and sequences.sequenceOf(state.volumeNode)
        return sequence if sequence and 1 < sequence.GetNumberOfDataNodes() <= MOST_SCANS else None

    def _nameBox(self, index: int) -> Any:
        tip = _("The phase is read from the images. To overrule that, choose it here and click Apply.")
        box = comboBox(tip, [_("Phase: auto"), *phaseNames().values()])
        box.minimumContentsLength = _NAME_CHARACTERS
        box.connect("activated(int)", lambda choice: self._onNamed(index, _NAMES[choice]))
        return box

    def _showName(self, index: int, volumeNode: Any, shown: bool) -> None:
        box = self.nameBoxes[index]
        box.setVisible(shown and volumeNode is not None)
        if shown and volumeNode is not None:
            box.currentIndex = _NAMES.index(volumeNode.GetAttribute(STATED) or AUTO)
            read = self._readOf(volumeNode)
            box.setItemText(
                0, _("{phase} (auto)").format(phase=phaseNames()[read]) if read else _("Phase: auto")
            )

    def _readOf(self, volumeNode: Any) -> str | None:
        """Return the phase that the last run read from the images of a volume, if it did."""
        result = self._state.result
        read = [each for each in records_of(result.findings) if not each.stated] if result else []
        if volumeNode is self._state.volumeNode:
            return next((each.phase for each in read if each.is_ct), None)
        try:
            digest = read and scan_digest(Scan(volumeNode).stored)
        except InputError:  # it is empty or in colour, as Apply will say
            return None
        return next((each.phase for each in read if each.digest == digest), None)

    def _onNamed(self, index: int, name: str) -> None:
        [self._state.volumeNode, *self._state.phaseNodes][index].SetAttribute(STATED, name)

    def _onChosen(self, index: int, node: Any) -> None:
        # A list also signals by itself, as nodes come, go or are renamed. `refresh` puts it back.
        chosen = self._state.phaseNodes
        if (
            self._state.settled
            and not self._rows[index].isHidden()
            and node not in (self._state.volumeNode, *chosen)
        ):
            self._state.choosePhases([*chosen[:index], *filter(None, [node]), *chosen[index + 1 :]])
        self._state.refreshSoon()
