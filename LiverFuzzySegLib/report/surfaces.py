"""Closed surfaces: for the 3D views, and as STL files for printing and other planning software."""

import errno
import os
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkWindowedSincPolyDataFilter
from vtkmodules.vtkIOGeometry import vtkSTLWriter

from ..core.volume import Volume
from ..io.stored import LPS_TO_RAS

_PASS_BAND = 0.03  # removes the steps between slices and keeps thin veins
_SMOOTHING_STEPS = 30
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def write_stl(path: Path, mask: Volume) -> None:
    """Write the surface of a segment's mask in LPS millimetres, which the header tells Slicer."""
    surface = surface_of(mask.moved(np.linalg.inv(LPS_TO_RAS)), _PASS_BAND, _SMOOTHING_STEPS)
    writer = vtkSTLWriter()
    writer.SetInputData(surface)
    writer.SetFileName(str(path))
    writer.SetFileTypeToBinary()
    writer.SetHeader("LiverFuzzySeg output. SPACE=LPS")
    writer.AddObserver("ErrorEvent", lambda *_: None)  # in place of VTK's own message
    path.touch()
    writer.Write()
    # VTK raises nothing when it runs out of room. It leaves a short file, or none.
    size = _STL_HEADER_BYTES + _STL_TRIANGLE_BYTES * surface.GetNumberOfPolys()
    if not path.exists() or path.stat().st_size != size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def surface_of(mask: Volume, pass_band: float, steps: int) -> vtkPolyData:
    """Return the surface of a mask after some steps of a windowed sinc filter, which does not shrink it."""
    mask = mask.canonical()  # on left-handed axes, the triangles would face inwards
    voxels = np.pad(mask.voxels, 1).astype(np.uint8)
    image = vtkImageData()
    image.SetDimensions(voxels.shape[::-1])
    image.SetOrigin(mask.grid.to_ras((-1, -1, -1)))
    image.SetSpacing(mask.spacing[::-1])
    image.SetDirectionMatrix((mask.ijk_to_ras[:3, :3] / mask.spacing[::-1]).ravel())
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel()))
    contour = vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 0.5)
    contour.ComputeNormalsOff()
    contour.ComputeScalarsOff()
    if not steps:
        contour.Update()
        return contour.GetOutput()
    smoother = vtkWindowedSincPolyDataFilter()
    smoother.SetInputConnection(contour.GetOutputPort())
    smoother.SetPassBand(pass_band)
    smoother.SetNumberOfIterations(steps)
    smoother.NormalizeCoordinatesOn()
    smoother.Update()
    return smoother.GetOutput()
