"""The controls that choose what is removed. They mirror the stored cut, and every change applies at once."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.planning.choices import SHOWN_SEGMENTS, Cut, as_chosen
from LiverFuzzySegLib.planning.terms import MIDDLE_VEIN, OPERATIONS, WEDGE_MARGINS_MM
from LiverFuzzySegLib.result.findings import COUINAUD_NAMES, Role

from ...library_texts import translated
from ...scene.planning_markups import PlaneHandle
from ..controls import button, checkBox, comboBox, quietly, require, row
from ..section import Section

_MOST_LESIONS_IN_VIEW = 4


def spinBox(limits: tuple[float, float], unit: str, tip: str, handler: Callable[[], object]) -> Any:
    """Return a box for whole numbers that calls `handler` once a value is complete."""
    box = qt.QSpinBox()
    box.setRange(int(limits[0]), int(limits[1]))
    box.suffix, box.toolTip, box.keyboardTracking = f" {unit}", tip, False
    box.connect("valueChanged(int)", lambda _value: handler())
    return box


class CutControls:
    """Adds its rows to a section."""

    def __init__(self, section: Section) -> None:
        self._section, self._state, self._logic = section, section.state, section.logic
        self._cut = Cut()  # with its plane as the views show it
        self._painted = False
        self._lesions: dict[int, str] = {}
        self.plane = PlaneHandle(lambda rows, _changed: self._change(plane=rows))
        self.operationBox = comboBox(
            _("A standard operation. Segment I is a separate choice."),
            [_("None"), *(translated(label) for label, _segments in OPERATIONS.values())],
        )
        self.middleVeinBox = comboBox(
            _("Cut beside the middle hepatic vein, on the one side or the other."),
            [_("As the cut falls"), *map(translated, MIDDLE_VEIN.values())],
        )
        self.middleVeinBox.connect(
            "activated(int)", lambda index: self._change(middle_vein=[None, *MIDDLE_VEIN][index])
        )
        self.operationBox.connect("activated(int)", self._onOperation)
        self.segmentBoxes = [
            checkBox(COUINAUD_NAMES[number - 1], _("Remove this segment.")) for number in SHOWN_SEGMENTS
        ]
        for box in self.segmentBoxes:
            box.connect("clicked()", self._onSegments)
        self.planeBox = checkBox(
            _("Use"), _("Remove the side that the plane's arrow points to. Drag its handles.")
        )
        self.planeBox.connect("clicked()", self._onPlane)
        self.swapButton = button(_("Swap sides"), _("Remove the other side of the plane."), self._onSwap)
        self.wedgeList = qt.QListWidget()
        self.wedgeList.toolTip = _("Cut these lesions out, each with the margin and the way to the capsule.")
        self.wedgeList.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.wedgeList.connect("itemChanged(QListWidgetItem*)", lambda _item: self._onWedges())
        self.marginBox = spinBox(WEDGE_MARGINS_MM, _("mm"), _("The margin of each wedge."), self._onWedges)
        section.layout.addRow(_("Operation:"), self.operationBox)
        section.layout.addRow(_("Remove:"), row(*self.segmentBoxes[:5]))
        section.layout.addRow("", row(*self.segmentBoxes[5:]))
        section.layout.addRow(_("Plane:"), row(self.planeBox, self.swapButton))
        section.layout.addRow(_("Middle vein:"), self.middleVeinBox)
        section.layout.addRow(_("Wedges:"), row(self.wedgeList, self.marginBox))

    def refresh(self, resection: dict[str, Any]) -> None:
        """Show the stored resection, unless a change of it is still on its way."""
        missing, result = self._state.missingResult(), self._state.result
        if not self._section.working:
            plane = self._logic.cuttingPlane(result.node) if result and resection else None
            self._cut, self._painted = (
                Cut(**{**resection.get("cut", {}), "plane": plane}),
                bool(resection.get("painted")),
            )
            self.plane.draw(plane if result and result.node.GetDisplayVisibility() else None)
        segments = result.segments().values() if result else ()
        self._listLesions(
            {each.number: each.name for each in segments if each.role is Role.LESION and each.counted}
        )
        self._show(self._cut)
        for widget in (self.operationBox, *self.segmentBoxes, self.planeBox):
            require(widget, missing)
        require(
            self.middleVeinBox,
            missing
            or (
                ""
                if self._cut.removed_segments or self._cut.plane
                else _("Choose an operation, segments or a plane first.")
            ),
        )
        require(self.swapButton, missing or ("" if self._cut.plane else _("Use a plane first.")))
        require(self.wedgeList, missing or ("" if self._lesions else _("There is no lesion to cut out.")))
        require(
            self.marginBox, missing or ("" if self._cut.wedges else _("Choose a lesion for a wedge first."))
        )

    def _show(self, cut: Cut) -> None:
        self.operationBox.currentIndex = [None, *OPERATIONS].index(cut.operation)
        for number, box in zip(SHOWN_SEGMENTS, self.segmentBoxes, strict=True):
            box.checked = number in cut.removed_segments
        self.middleVeinBox.currentIndex = [None, *MIDDLE_VEIN].index(cut.middle_vein)
        self.planeBox.checked = cut.plane is not None
        with quietly(self.wedgeList), quietly(self.marginBox):
            for index, number in enumerate(() if self._section.box.collapsed else self._lesions):
                self.wedgeList.item(index).setCheckState(
                    qt.Qt.Checked if number in cut.wedges else qt.Qt.Unchecked
                )
            if self.marginBox.value != round(cut.wedge_margin_mm):
                self.marginBox.value = round(cut.wedge_margin_mm)

    def _listLesions(self, lesions: dict[int, str]) -> None:
        if lesions != self._lesions:
            self._lesions = lesions
            with quietly(self.wedgeList):
                self.wedgeList.clear()
                self.wedgeList.addItems(list(lesions.values()))
        rows = min(max(len(lesions), 1), _MOST_LESIONS_IN_VIEW)
        self.wedgeList.setFixedHeight(rows * (self.wedgeList.fontMetrics().height() + 4) + 4)

    def _onOperation(self, index: int) -> None:
        caudate = [number for number in self._cut.segments if number == 1 and index]
        self._change(operation=[None, *OPERATIONS][index], segments=caudate, middle_vein=None)

    def _onSegments(self) -> None:
        chosen = set(
            as_chosen(
                number for number, box in zip(SHOWN_SEGMENTS, self.segmentBoxes, strict=True) if box.checked
            )
        )
        operation = next(
            (name for name, (_label, taken) in OPERATIONS.items() if chosen - {1} == set(taken)), None
        )
        self._change(operation=operation, segments=chosen & {1} if operation else chosen, middle_vein=None)

    def _onWedges(self) -> None:
        items = (self.wedgeList.item(index) for index in range(len(self._lesions)))
        chosen = [
            number
            for number, item in zip(self._lesions, items, strict=True)
            if item.checkState() == qt.Qt.Checked
        ]
        self._change(wedges=chosen, wedge_margin_mm=self.marginBox.value)

    def _onPlane(self) -> None:
        if self.planeBox.checked:
            self._change(plane=self._firstPlane(), operation=None, segments=(), middle_vein=None)
        else:
            self._change(plane=None, middle_vein=None)

    def _onSwap(self) -> None:
        self._change(plane=np.multiply(self._cut.plane or 0, [[1], [-1]]))

    def _firstPlane(self) -> np.ndarray:
        """Return the plane of the middle hepatic vein, or without landmarks a sagittal one."""
        node = self._state.resultNode
        if landmarks := self._logic.landmarks(node):
            root, tip = np.array(landmarks["middle-root"]), np.array(landmarks["middle-tip"])
            return np.array([(root + tip) / 2, np.cross(tip - root, (0, 0, 1))])
        bounds = np.zeros(6)
        node.GetRASBounds(bounds)
        return np.array([(bounds[::2] + bounds[1::2]) / 2, (1, 0, 0)])

    def _change(self, **choices: Any) -> None:
        node = self._state.resultNode
        question = _("Another cut replaces what you painted in the remnant and the resected part.")
        if node is None or (self._painted and not slicer.util.confirmOkCancelDisplay(question)):
            self._state.refresh()
            return
        counted = [number for number in self._cut.wedges if number in self._lesions]
        self._cut, self._painted = replace(self._cut, **{"wedges": counted, **choices}), False
        if self._cut.is_empty:
            self._section.run(self._logic.clearResection.start(node))
        else:
            self._section.run(self._logic.planResection.start(node, **asdict(self._cut)))
