"""The nodes that hold tissue classes. The label map refers to the others, also in a saved scene."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.result.appearance import class_colors

from .charts import Colour, addChart
from .nodes import referenced
from .scan import Scan

_KINDS = ("Membership", "LesionMembership", "Histogram", "Convergence", "Generations", "Colours", "Part")
_ROLES = [f"LiverFuzzySeg{kind}" for kind in _KINDS]
_MEMBERSHIP, _LESION, _HISTOGRAM, _CONVERGENCE, _GENERATIONS, _COLOURS, _PART = _ROLES
_OVERLAY_OPACITY = 0.5
_FAINTEST_MEMBERSHIP = 0.01  # below it the map is clear, which shows the CT outside the mask
_GREY = (0.4, 0.4, 0.4)


@dataclass(frozen=True)
class ClassNodes:
    """The nodes of one clustering.

    Attributes
    ----------
    labels
        A label map on the image's grid: 1 for the darkest class and so on, and 0 outside the mask.
    """

    labels: Any

    @property
    def memberships(self) -> list[Any]:
        """A scalar volume for each class."""
        return self._referenced(_MEMBERSHIP)

    @property
    def lesionMembership(self) -> Any:
        """Of a lesion's classes: the scalar volume of the membership in the lesion as a whole. Else None."""
        return self.labels.GetNodeReference(_LESION)

    @property
    def maps(self) -> list[Any]:
        """All that can be laid over the slices."""
        return [self.labels, *self._referenced(_LESION), *self.memberships]

    @property
    def histogram(self) -> Any:
        """The chart of the histogram and the membership of each intensity."""
        return self.labels.GetNodeReference(_HISTOGRAM)

    @property
    def convergence(self) -> Any:
        """The chart of the objective at each step."""
        return self.labels.GetNodeReference(_CONVERGENCE)

    @property
    def generations(self) -> Any:
        """The chart of the best objective in each generation of GA-FCM, or None."""
        return self.labels.GetNodeReference(_GENERATIONS)

    @property
    def legend(self) -> list[tuple[str, Colour]]:
        """The name, which gives the centre, and the colour of each class."""
        table = self.labels.GetNodeReference(_COLOURS)
        numbers = range(1, table.GetNumberOfColors() if table else 0)
        return [
            (table.GetColorName(each), table.GetLookupTable().GetTableValue(each)[:3]) for each in numbers
        ]

    @property
    def overlaid(self) -> Any:
        """The label map or the membership map that lies over the slices, or None."""
        views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
        shown = {key for view in views for key in (view.GetLabelVolumeID(), view.GetForegroundVolumeID())}
        return next((node for node in self.maps if node.GetID() in shown), None)

    def overlay(self, node: Any) -> None:
        """Lay the label map, a membership map or nothing over the slice views."""
        for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            if view.GetLabelVolumeID() == self.labels.GetID():
                view.SetLabelVolumeID(None)
            if view.GetForegroundVolumeID() in [each.GetID() for each in self.maps]:
                view.SetForegroundVolumeID(None)
        if node is self.labels:
            slicer.util.setSliceViewerLayers(label=node, labelOpacity=_OVERLAY_OPACITY)
        elif node is not None:
            slicer.util.setSliceViewerLayers(foreground=node, foregroundOpacity=_OVERLAY_OPACITY)

    def remove(self) -> None:
        """Take them all out of the scene."""
        others = dict.fromkeys(node for role in _ROLES for node in self._referenced(role))
        for node in [self.labels, *others]:
            slicer.mrmlScene.RemoveNode(node)

    def _referenced(self, role: str) -> list[Any]:
        return referenced(self.labels, role)


def addClassNodes(scan: Scan, found: dict[str, Any], images: list[Any], method: str) -> ClassNodes:
    """Put what `worker.classes.tissue_classes` returned into the scene.

    Parameters
    ----------
    images
        The labels and then the memberships, as VTK images.
    """
    stem = f"{scan.node.GetName()} {method.upper()}"
    names = [
        _("Class {number} (centre {centre})").format(number=number, centre=f"{centre:.4g}")
        for number, centre in enumerate(found["centers"], 1)
    ]
    colours, labels = class_colors(len(names)), _addMaps(scan, found["labels"].grid, stem, names, images)

    columns = [_("Intensity"), _("Voxels"), *names]
    chart = _chart(labels, _named(stem, _("histogram")), found["histogram"], columns, [_GREY, *colours])
    chart.SetYAxisTitle(_("Membership; voxels (peak = 1)"))
    labels.SetNodeReferenceID(_HISTOGRAM, chart.GetID())

    for role, name, axis, course in (
        (_CONVERGENCE, _("convergence"), _("Step"), found["convergence"]),
        (_GENERATIONS, _("generations"), _("Generation"), found["generations"]),
    ):
        if course is not None:
            values = np.column_stack([np.arange(len(course)), course])
            chart = _chart(labels, _named(stem, name), values, [axis, _("Objective")], colours[:1])
            chart.SetYAxisTitle(_("Objective above its last value (%)"))
            labels.SetNodeReferenceID(role, chart.GetID())
    return ClassNodes(labels)


def addLesionClassNodes(scan: Scan, found: dict[str, Any], images: list[Any], lesionName: str) -> ClassNodes:
    """Put what `worker.classes.classes_of_lesion` returned into the scene.

    Parameters
    ----------
    images
        The membership in the lesion, the labels and then the classes' memberships, as VTK images.
    """
    text = _("Class {number} ({centre:.0f} HU, {share:.0%} lesion)")
    classes = enumerate(zip(found["centers_hu"], found["lesion_shares"], strict=True), 1)
    names = [text.format(number=number, centre=centre, share=share) for number, (centre, share) in classes]
    grid = found["labels"].grid
    labels = _addMaps(scan, grid, lesionName, names, images[1:])
    whole = _addMembership(scan, grid, _named(lesionName, _("membership")), images[0])
    labels.SetNodeReferenceID(_LESION, whole.GetID())
    return ClassNodes(labels)


def _addMaps(scan: Scan, grid: Grid, stem: str, names: list[str], images: list[Any]) -> Any:
    """Add the label map and the memberships, and return the label map."""
    labels = scan.addVolume(grid.ijk_to_ras, _named(stem, _("classes")), "vtkMRMLLabelMapVolumeNode")
    labels.GetDisplayNode().SetAndObserveColorNodeID(
        _colourTable(labels, names, class_colors(len(names))).GetID()
    )
    labels.SetAndObserveImageData(images[0])
    for number, image in enumerate(images[1:], 1):
        name = _named(stem, _("membership {number}").format(number=number))
        labels.AddNodeReferenceID(_MEMBERSHIP, _addMembership(scan, grid, name, image).GetID())
    return labels


def _addMembership(scan: Scan, grid: Grid, name: str, image: Any) -> Any:
    node = scan.addVolume(grid.ijk_to_ras, name)
    _dressMembership(node.GetDisplayNode())  # first, or Slicer would read every voxel for a window
    node.SetAndObserveImageData(image)
    return node


def _named(stem: str, what: str) -> str:
    return slicer.mrmlScene.GenerateUniqueName(f"{stem} {what}")


def _addPart(labels: Any, className: str, name: str) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass(className, name)
    labels.AddNodeReferenceID(_PART, node.GetID())
    return node


def _colourTable(labels: Any, names: list[str], colours: Sequence[Colour]) -> Any:
    table = slicer.mrmlScene.AddNewNodeByClass(
        "vtkMRMLColorTableNode", _named(labels.GetName(), _("colours"))
    )
    labels.SetNodeReferenceID(_COLOURS, table.GetID())
    table.SetTypeToUser()
    table.SetHideFromEditors(False)  # or its file is not saved with the scene
    table.SetNumberOfColors(len(names) + 1)
    table.SetColor(0, _("Outside"), 0, 0, 0, 0)
    for number, (name, colour) in enumerate(zip(names, colours, strict=True), 1):
        table.SetColor(number, name, *colour, 1)
    return table


def _dressMembership(display: Any) -> None:
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(0, 1)
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
    display.SetThreshold(_FAINTEST_MEMBERSHIP, 2)
    display.ApplyThresholdOn()
    display.InterpolateOff()  # or the map would bleed beyond the mask


def _chart(labels: Any, name: str, values: np.ndarray, columns: list[str], colours: Sequence[Colour]) -> Any:
    return addChart(functools.partial(_addPart, labels), name, values, columns, colours)
