"""How a result looks in the slice and 3D views. All of it works without a main window."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import slicer

from LiverFuzzySegLib.result.findings import Point, Role, Segment

from .hierarchy import studyOf


class Style(NamedTuple):
    """Opacities, from 0 to 1. The outline in slices is always solid."""

    surface: float = 1.0
    fill: float = 0.0


STYLES = {
    Role.LIVER: Style(surface=0.25),
    Role.COUINAUD: Style(surface=0.35, fill=0.15),
    Role.REMNANT: Style(surface=0.35, fill=0.15),
    Role.RESECTED: Style(surface=0.35, fill=0.15),
}
LIVER_WINDOW_HU, LIVER_LEVEL_HU = 250, 90  # holds an enhanced liver, its lesions and its veins
_AWAY = "LiverFuzzySeg.HiddenWithScan"
_OUTLINE_PIXELS = 2
_FRAME_MARGIN = 1.25
_NEAR, _FAR = 0.5, 2.0  # the depths that a 3D view draws, over its distance from the liver


def pausedViews() -> Any:
    """Return a context in which the views, if there are any, are not drawn."""
    return slicer.util.RenderBlocker() if _hasViews() else nullcontext()


def _hasViews() -> bool:
    inScene = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLAbstractViewNode") is not None
    return inScene and slicer.app.layoutManager() is not None


def prepareDisplay(node: Any) -> None:
    """Give a new result its display node."""
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetSliceIntersectionThickness(_OUTLINE_PIXELS)
    node.GetDisplayNode().SetOpacity2DFill(1)  # each segment has its own


def dress(displayNode: Any, segmentId: str, segment: Segment, *, shown: bool) -> None:
    """Style a segment that is new or has changed its state."""
    style = STYLES.get(segment.role, Style())
    displayNode.SetSegmentOpacity3D(segmentId, style.surface)
    displayNode.SetSegmentOpacity2DFill(segmentId, style.fill)
    displayNode.SetSegmentVisibility(segmentId, shown)


def showScan(volumeNode: Any) -> None:
    """Put a CT into the slice views, unless it is there already."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    if any(view.GetBackgroundVolumeID() != volumeNode.GetID() for view in views):
        volumeNode.CreateDefaultDisplayNodes()
        slicer.util.setSliceViewerLayers(background=volumeNode, fit=True)


def keepScanInView(volumeNode: Any) -> None:
    """Put a CT into the slice views if none shows it. Another phase may be beside it on purpose."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    if not any(view.GetBackgroundVolumeID() == volumeNode.GetID() for view in views):
        showScan(volumeNode)


def showInLiverWindow(volumeNode: Any) -> None:
    """Put a CT into the slice views with the window of a liver."""
    showScan(volumeNode)
    setLiverWindow(volumeNode)


def setLiverWindow(volumeNode: Any, levelHu: float = LIVER_LEVEL_HU) -> None:
    """Give a CT the window of a liver."""
    volumeNode.CreateDefaultDisplayNodes()
    volumeNode.GetDisplayNode().AutoWindowLevelOff()
    volumeNode.GetDisplayNode().SetWindowLevel(LIVER_WINDOW_HU, levelHu)


def showFirstResult(node: Any, volumeNode: Any) -> None:
    """Show the CT in a liver window, and centre the slice and 3D views on the result."""
    showInLiverWindow(volumeNode)
    for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        frameInSlice(sliceNode, node)
    if _hasViews():
        slicer.util.resetThreeDViews()
    for viewNode in slicer.util.getNodesByClass("vtkMRMLViewNode"):
        _clear(viewNode)
    for cameraNode in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        _frame(cameraNode, _boundsOf(node))


def frameInSlice(sliceNode: Any, node: Any) -> None:
    """Centre a slice view on a node, and zoom until that fills it."""
    low, high = _boundsOf(node)
    sliceNode.JumpSliceByCentering(*(low + high) / 2)
    width, height, depth = sliceNode.GetFieldOfView()
    zoom = _FRAME_MARGIN * max(high - low) / min(width, height)
    sliceNode.SetFieldOfView(zoom * width, zoom * height, depth)


def _boundsOf(node: Any) -> np.ndarray:
    """Return the lowest and the highest RAS of a node."""
    bounds = np.zeros(6)
    node.GetRASBounds(bounds)
    return bounds.reshape(3, 2).T


def centreOn(point: Point) -> None:
    """Centre every slice view on a point. The 3D views keep the whole liver."""
    for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        sliceNode.JumpSliceByCentering(*point)


def _clear(viewNode: Any) -> None:
    """Trade the box and its letters, which would cross the liver, for a marker in the corner."""
    with slicer.util.NodeModify(viewNode):
        viewNode.SetBoxVisible(False)
        viewNode.SetAxisLabelsVisible(False)
        if viewNode.GetOrientationMarkerType() == viewNode.OrientationMarkerTypeNone:
            viewNode.SetOrientationMarkerType(viewNode.OrientationMarkerTypeCube)
            viewNode.SetOrientationMarkerSize(viewNode.OrientationMarkerSizeSmall)


def _frame(cameraNode: Any, bounds: np.ndarray) -> None:
    """Move a camera back until its view holds a box, however that is turned about the body's axis."""
    camera, centre = cameraNode.GetCamera(), bounds.mean(axis=0)
    halfHeightMm = _FRAME_MARGIN * np.ptp(bounds, axis=0).max() / 2 / min(1, _aspectOf(cameraNode))
    distance = halfHeightMm / np.tan(np.radians(camera.GetViewAngle() / 2))
    position = centre - distance * np.array(camera.GetDirectionOfProjection())
    with slicer.util.NodeModify(cameraNode):
        cameraNode.SetFocalPoint(*centre)
        cameraNode.SetPosition(*position)
        cameraNode.SetParallelScale(halfHeightMm)
        # Slicer would fit the range to what is drawn now, and the surfaces are yet to come.
        camera.SetClippingRange(_NEAR * distance, _FAR * distance)


def _aspectOf(cameraNode: Any) -> float:
    """Return the width of a camera's view over its height."""
    for index in range(slicer.app.layoutManager().threeDViewCount if _hasViews() else 0):
        view = slicer.app.layoutManager().threeDWidget(index).threeDView()
        if view.mrmlViewNode().GetLayoutName() == cameraNode.GetLayoutName():
            return view.width / max(view.height, 1) or 1.0
    return 1.0


def showOnly(shown: Any, nodes: list[Any]) -> None:
    """Show one of these nodes, or none, and hide the others."""
    for node in nodes:
        node.SetDisplayVisibility(node is shown)
        node.RemoveAttribute(_AWAY)


def followScan(node: Any, volumeNode: Any) -> bool:
    """Hide a result while the views show only other studies, or show it again. Tell whether that changed."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    scans = [slicer.mrmlScene.GetNodeByID(key) for view in views if (key := view.GetBackgroundVolumeID())]
    study, isBlended = (
        studyOf(volumeNode),
        volumeNode.GetID() in [view.GetForegroundVolumeID() for view in views],
    )
    isOwn = (each is volumeNode or (study and studyOf(each) == study) for each in scans)
    isAway = bool(scans) and not (isBlended or any(isOwn))
    if isAway == bool(node.GetAttribute(_AWAY)) or (isAway and not node.GetDisplayVisibility()):
        return False
    node.SetAttribute(_AWAY, "1" if isAway else None)
    node.SetDisplayVisibility(not isAway)
    return True


def likelyScan() -> Any:
    """Return the volume that the user is looking at, or else the latest, or None."""
    nodes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    scans = [
        node
        for node in nodes
        if node.GetClassName() == "vtkMRMLScalarVolumeNode" and not node.GetHideFromEditors()
    ]
    shown = {
        view.GetBackgroundVolumeID() for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    }
    return max(reversed(scans), key=lambda node: node.GetID() in shown, default=None)
