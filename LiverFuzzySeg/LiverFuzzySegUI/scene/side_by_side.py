"""A layout of linked axial views, each with the result of one method."""

from typing import Any

import slicer

from LiverFuzzySegLib.result.findings import Point
from LiverFuzzySegLib.settings import METHODS

from . import display

LAYOUT = 7351  # any number that neither Slicer nor another module uses
_VIEW = """<item><view class="vtkMRMLSliceNode" singletontag="{tag}">
<property name="orientation" action="default">Axial</property>
<property name="viewlabel" action="default">{label}</property>
<property name="viewcolor" action="default">#b0b0b0</property>
<property name="viewgroup" action="default">{group}</property>
</view></item>"""


def viewName(method: str) -> str:
    """Return the name of the slice view of a method."""
    return f"LiverFuzzySeg-{method}"


def isShown() -> bool:
    """Tell whether the main window has this layout."""
    layouts = slicer.app.layoutManager()
    return layouts is not None and layouts.layout == LAYOUT


def show(nodes: dict[str, Any], volumeNode: Any, through: Point | None) -> None:
    """Switch to the layout, and show each method's node in its own view only, sliced `through` a point."""
    layouts = slicer.app.layoutManager()
    layoutNode = layouts.layoutLogic().GetLayoutNode()
    if not layoutNode.IsLayoutDescription(LAYOUT):
        views = (_VIEW.format(tag=viewName(each), label=each.upper(), group=LAYOUT) for each in METHODS)
        layoutNode.AddLayoutDescription(LAYOUT, f'<layout type="horizontal">{"".join(views)}</layout>')
    layouts.setLayout(LAYOUT)
    for method, node in nodes.items():
        view = layouts.sliceWidget(viewName(method))
        composite = view.mrmlSliceCompositeNode()
        composite.SetBackgroundVolumeID(volumeNode.GetID())
        composite.SetLinkedControl(True)
        composite.SetHotLinkedControl(True)
        view.fitSliceToBackground()
        display.frameInSlice(view.mrmlSliceNode(), node)
        if through is not None:
            view.mrmlSliceNode().JumpSliceByOffsetting(*through)
        node.GetDisplayNode().SetViewNodeIDs([view.mrmlSliceNode().GetID()])
        node.SetDisplayVisibility(True)


def release(node: Any) -> None:
    """Let a node that `show` has confined to one view appear in all of them again."""
    shown = node.GetDisplayNode()
    for method in METHODS:
        view = slicer.mrmlScene.GetSingletonNode(viewName(method), "vtkMRMLSliceNode")
        if shown is not None and view is not None and shown.IsViewNodeIDPresent(view.GetID()):
            shown.RemoveViewNodeID(view.GetID())
