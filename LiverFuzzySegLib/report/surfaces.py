"""Closed surfaces as STL files, for printing and for other planning software."""

import errno
import os
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkWindowedSincPolyDataFilter
from vtkmodules.vtkIOGeometry import vtkSTLWriter

from ..core.volume import Volume

_PASS_BAND = 0.03  # removes the steps between slices and keeps thin veins
_SMOOTHING_STEPS = 30
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def write_stl(path: Path, mask: Volume) -> None:
    """Write the surface of a segment's mask in LPS millimetres, which the header tells Slicer."""
    surface = _surface(mask)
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


def _surface(mask: Volume) -> vtkPolyData:
    voxels = np.pad(mask.voxels, 1).astype(np.uint8)
    ras_to_lps = np.array([-1, -1, 1])
    image = vtkImageData()
    image.SetDimensions(voxels.shape[::-1])
    image.SetOrigin(mask.grid.to_ras((-1, -1, -1)) * ras_to_lps)
    image.SetSpacing(mask.spacing[::-1])
    image.SetDirectionMatrix((mask.ijk_to_ras[:3, :3] / mask.spacing[::-1] * ras_to_lps[:, None]).ravel())
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel()))
    contour = vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 0.5)
    contour.ComputeNormalsOff()
    contour.ComputeScalarsOff()
    smoother = vtkWindowedSincPolyDataFilter()
    smoother.SetInputConnection(contour.GetOutputPort())
    smoother.SetPassBand(_PASS_BAND)
    smoother.SetNumberOfIterations(_SMOOTHING_STEPS)
    smoother.NormalizeCoordinatesOn()
    smoother.Update()
    return smoother.GetOutput()
