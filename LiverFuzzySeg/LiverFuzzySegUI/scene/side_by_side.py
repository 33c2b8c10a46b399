"""Layouts of linked axial views: one for each method, for each contrast phase, or for each of two dates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import slicer
import vtk

from LiverFuzzySegLib.phases.names import Phase
from LiverFuzzySegLib.result.findings import Point
from LiverFuzzySegLib.settings import METHODS

from . import display

# Any numbers that neither Slicer nor another module uses. Saved scenes hold them.
METHODS_LAYOUT, DATES_LAYOUT = 7351, 7352
PHASE_LAYOUTS = {count: DATES_LAYOUT + count - 1 for count in range(2, len(Phase) + 1)}
_LAYOUTS = (METHODS_LAYOUT, DATES_LAYOUT, *PHASE_LAYOUTS.values())
_BEFORE = "LiverFuzzySeg.LayoutBefore"
_CHART_NAME = "LiverFuzzySeg-chart"
_CHART = f"""<item><view class="vtkMRMLPlotViewNode" singletontag="{_CHART_NAME}">
<property name="viewlabel" action="default">HU</property>
</view></item>"""
_VIEW = """<item><view class="vtkMRMLSliceNode" singletontag="{tag}">
<property name="orientation" action="default">Axial</property>
<property name="viewcolor" action="default">#b0b0b0</property>
<property name="viewgroup" action="default">{group}</property>
</view></item>"""


class Pane(NamedTuple):
    """What one view shows.

    Attributes
    ----------
    outlines
        A segmentation node that appears in this view alone, or None.
    """

    label: str
    volumeNode: Any
    outlines: Any = None


def viewName(index: int) -> str:
    """Return the name of a slice view, counted from the left and from 0."""
    return f"LiverFuzzySeg-{index}"


def sliceNodeOf(index: int) -> Any:
    """Return the node of a slice view, or None if it was never shown."""
    return slicer.mrmlScene.GetSingletonNode(viewName(index), "vtkMRMLSliceNode")


def register() -> None:
    """Make the layouts known, which they must be before a scene is opened that was saved in one."""
    layoutNode = _layoutNode()
    if layoutNode is None or layoutNode.IsLayoutDescription(DATES_LAYOUT):
        return
    views = [_VIEW.format(tag=viewName(index), group=METHODS_LAYOUT) for index in range(len(Phase))]
    layoutNode.AddLayoutDescription(METHODS_LAYOUT, _row(views[: len(METHODS)]))
    layoutNode.AddLayoutDescription(DATES_LAYOUT, _row(views[:2]))
    for count, layout in PHASE_LAYOUTS.items():
        items, above = [*views[:count], _CHART], count // 2 + 1
        rows = (f"<item>{_row(each)}</item>" for each in (items[:above], items[above:]))
        layoutNode.AddLayoutDescription(layout, f'<layout type="vertical">{"".join(rows)}</layout>')
    layoutNode.AddObserver(vtk.vtkCommand.ModifiedEvent, _releaseOutlines)


def shownLayout() -> int | None:
    """Return the layout of the main window, if it is one of these."""
    layout = _layoutNode() and _layoutNode().GetViewArrangement()
    return layout if layout in _LAYOUTS else None


def show(layout: int, panes: Sequence[Pane], framed: Any, through: Point | None) -> None:
    """Switch to a layout and fill its views, which frame a node and are centred on any point."""
    register()
    layouts = slicer.app.layoutManager()
    if shownLayout() is None:
        _layoutNode().SetAttribute(_BEFORE, str(layouts.layout))
    with display.pausedViews():
        layouts.setLayout(layout)
        release()
        for index, pane in enumerate(panes):
            view = layouts.sliceWidget(viewName(index))
            composite, sliceNode = view.mrmlSliceCompositeNode(), view.mrmlSliceNode()
            composite.SetBackgroundVolumeID(pane.volumeNode.GetID())
            composite.SetLinkedControl(True)
            composite.SetHotLinkedControl(True)
            sliceNode.SetLayoutLabel(pane.label)
            display.frameInSlice(sliceNode, framed)
            if through is not None:
                sliceNode.JumpSliceByCentering(*through)
            if pane.outlines is not None:
                pane.outlines.GetDisplayNode().SetViewNodeIDs([sliceNode.GetID()])
                pane.outlines.SetDisplayVisibility(True)


def holds(panes: Sequence[Pane]) -> bool:
    """Tell whether the views still show what `show` put there. Loading a scan, for one, replaces it."""
    for index, pane in enumerate(panes):
        composite = slicer.mrmlScene.GetSingletonNode(viewName(index), "vtkMRMLSliceCompositeNode")
        if composite is None or composite.GetBackgroundVolumeID() != pane.volumeNode.GetID():
            return False
        if pane.outlines is not None and not pane.outlines.GetDisplayNode().GetNumberOfViewNodeIDs():
            return False
    return True


def showChart(chart: Any) -> None:
    """Put a chart, or none, beside the phases."""
    if (view := slicer.mrmlScene.GetSingletonNode(_CHART_NAME, "vtkMRMLPlotViewNode")) is not None:
        view.SetPlotChartNodeID(chart and chart.GetID())


def leave() -> None:
    """Go back to the layout before, and let these views show the scan of the others while they are away."""
    if shownLayout() is not None:
        before = _layoutNode().GetAttribute(_BEFORE) or slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
        slicer.app.layoutManager().setLayout(int(before))
    names = [viewName(index) for index in range(len(Phase))]
    views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    usual = next((each.GetBackgroundVolumeID() for each in views if each.GetLayoutName() not in names), None)
    for view in (each for each in views if each.GetLayoutName() in names):
        view.SetBackgroundVolumeID(usual)


def release() -> None:
    """Let the segmentations that `show` has confined to one view appear in all of them again."""
    views = [each for each in map(sliceNodeOf, range(len(Phase))) if each is not None]
    for shown in slicer.util.getNodesByClass("vtkMRMLSegmentationDisplayNode"):
        for view in (each for each in views if shown.IsViewNodeIDPresent(each.GetID())):
            shown.RemoveViewNodeID(view.GetID())


def _releaseOutlines(*_event: object) -> None:
    if shownLayout() is None:
        release()


def _layoutNode() -> Any:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def _row(items: Sequence[str]) -> str:
    return f'<layout type="horizontal">{"".join(items)}</layout>'
