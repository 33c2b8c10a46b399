"""The 3D surfaces of a result, which follow its outlines a moment later.

A segment whose voxels have changed keeps its last surface, marked as outdated, until the worker has built
the new one. Left without, it would be converted by Slicer on the main thread.
"""

import re
from typing import Any

import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from LiverFuzzySegLib.worker.messages import Mesh

from .inputs import segmentsOf

SURFACE = "Closed surface"
_OUTDATED = "LiverFuzzySeg.Outdated"
_USUAL_SMOOTHING = 0.5  # a scene without the Segmentations module has no such parameter


def areShown(node: Any) -> bool:
    """Tell whether a segmentation node has surfaces, which the user can switch off."""
    return bool(node.GetSegmentation().ContainsRepresentation(SURFACE))


def switchOn(node: Any) -> None:
    """Give the segments that have no surface an outdated one."""
    if without := [each for each in segmentsOf(node).values() if each.GetRepresentation(SURFACE) is None]:
        for segment in without:
            outdate(segment)
        node.GetSegmentation().InvokeEvent(slicer.vtkSegmentation.ContainedRepresentationNamesModified)


def outdate(segment: Any) -> None:
    """Mark the surface of a `vtkSegment` as one to be built."""
    surface, mark = vtk.vtkPolyData(), vtk.vtkBitArray()
    if (last := segment.GetRepresentation(SURFACE)) is not None:
        surface.ShallowCopy(last)
    mark.SetName(_OUTDATED)
    surface.GetFieldData().AddArray(mark)
    segment.AddRepresentation(SURFACE, surface)


def outdated(node: Any) -> list[str]:
    """Return the IDs of the segments whose surfaces are to be built."""
    surfaces = {key: segment.GetRepresentation(SURFACE) for key, segment in segmentsOf(node).items()}
    return [key for key, each in surfaces.items() if each and each.GetFieldData().HasArray(_OUTDATED)]


def smoothingOf(node: Any) -> float:
    """Return the smoothing factor that is set under Show 3D. Slicer negates it to switch smoothing off."""
    found = re.search(r"Smoothing factor\|([^|]+)", node.GetSegmentation().SerializeAllConversionParameters())
    return max(0.0, float(found[1])) if found else _USUAL_SMOOTHING


def write(node: Any, meshes: dict[str, Mesh]) -> None:
    """Give the segments that still wait for a surface theirs."""
    with slicer.util.NodeModify(node):
        for key in meshes.keys() & outdated(node):
            node.GetSegmentation().GetSegment(key).AddRepresentation(SURFACE, _polyDataOf(meshes[key]))


def convert(node: Any) -> None:
    """Have Slicer build the outdated surfaces at once, when the worker cannot."""
    if keys := outdated(node):
        with slicer.util.NodeModify(node):
            for key in keys:
                node.GetSegmentation().GetSegment(key).RemoveRepresentation(SURFACE)
            node.CreateClosedSurfaceRepresentation()


def _polyDataOf(mesh: Mesh) -> Any:
    surface, points, triangles = vtk.vtkPolyData(), vtk.vtkPoints(), vtk.vtkCellArray()
    points.SetData(numpy_to_vtk(mesh.points, deep=True))
    triangles.SetData(3, numpy_to_vtk(mesh.triangles.ravel(), deep=True, array_type=vtk.VTK_ID_TYPE))
    normals = numpy_to_vtk(mesh.normals, deep=True)
    normals.SetName("Normals")
    surface.SetPoints(points)
    surface.SetPolys(triangles)
    surface.GetPointData().SetNormals(normals)
    return surface
