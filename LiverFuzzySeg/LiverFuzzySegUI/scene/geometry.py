"""VTK images and transforms as the library's volumes and matrices, and back."""

import itertools
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util import numpy_support

from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.errors import InputError

from ..steps import Steps

_WARP_SLAB_VOXELS = 500_000  # some 50 ms of reslicing
_COPY_SLAB_BYTES = 16_000_000  # some 10 ms of copying
_WARP_STRIDE = 4  # pixels between the points at which a transform is inverted; it is smooth in between
_BOUNDS_SAMPLES = 9  # along each axis, to find where a warped image lies


def matrixOf(getter: Any) -> np.ndarray:
    """Return the matrix that a VTK method writes into its argument."""
    matrix = vtk.vtkMatrix4x4()
    getter(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def linearToWorld(node: Any) -> np.ndarray | None:
    """Return the matrix of a node's parent transforms, or None if they are not linear."""
    parent = node.GetParentTransformNode()
    if parent is None:
        return np.eye(4)
    return matrixOf(parent.GetMatrixTransformToWorld) if parent.IsTransformToWorldLinear() else None


def isRigid(matrix: np.ndarray) -> bool:
    """Tell whether a matrix only turns and shifts."""
    linear = matrix[:3, :3]
    return bool(abs(linear @ linear.T - np.eye(3)).max() <= 1e-4 and np.linalg.det(linear) > 0)


def volumeOf(image: Any, ijkToRas: np.ndarray) -> Volume:
    """Return a view of an image's voxels, whose extent need not start at zero."""
    scalars = image.GetPointData().GetScalars()
    if scalars is None or image.GetNumberOfPoints() == 0:
        return Volume(np.zeros((1, 1, 1), np.uint8), ijkToRas)
    channels = numpy_support.vtk_to_numpy(scalars).reshape(*image.GetDimensions()[::-1], -1)
    if channels.shape[3] > 1 and np.ptp(channels[..., :3], axis=3).any():
        raise InputError(_("This is a colour image, not a CT."))
    shift = np.eye(4)
    shift[:3, 3] = image.GetExtent()[::2]
    return Volume(channels[..., 0], ijkToRas @ shift)


def labelmapOf(mask: Volume, grid: Grid, toNode: np.ndarray) -> Any:
    """Return a mask as a part of `grid`, which is the form that Segment Editor need not resample."""
    box, voxels = mask.overlap(grid)
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(toNode @ grid.ijk_to_ras))
    image.SetExtent([end for part in box[::-1] for end in (part.start, part.stop - 1)])
    image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    if voxels.size:
        numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(voxels.shape)[:] = voxels
    return image


def imagesOf(volumes: list[Volume]) -> Steps:
    """Return a VTK image of each volume. The list is emptied, so that each array can go once it is copied."""
    images = []
    while volumes:
        images.append((yield from _imageOf(volumes.pop(0).voxels)))
    return images


def _imageOf(voxels: np.ndarray) -> Steps:
    """Return a copy of an array as a VTK image, which is made a slab a step."""
    image = vtk.vtkImageData()
    image.SetDimensions(voxels.shape[::-1])
    image.AllocateScalars(numpy_support.get_vtk_array_type(voxels.dtype), 1)
    copy = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(voxels.shape)
    step = max(1, _COPY_SLAB_BYTES // voxels[0].nbytes)
    for first in range(0, len(voxels), step):
        yield _("Showing the result"), 1.0
        copy[first : first + step] = voxels[first : first + step]
    return image


def warped(volume: Volume, transformNode: Any, *, outside: float, interpolate: bool) -> Steps:
    """Return a volume that is under a non-linear transform as the views show it, on its own lattice."""
    toWorld, fromWorld = vtk.vtkGeneralTransform(), vtk.vtkGeneralTransform()
    transformNode.GetTransformToWorld(toWorld)
    transformNode.GetTransformFromWorld(fromWorld)
    own = volume.grid
    samples = own.to_ras(
        list(itertools.product(*(np.linspace(0, n - 1, _BOUNDS_SAMPLES) for n in own.shape)))
    )
    reached = own.to_index([toWorld.TransformPoint(point) for point in samples.tolist()])
    start, stop = np.rint(reached.min(0)).astype(int), np.rint(reached.max(0)).astype(int) + 1
    grid = own.cropped(tuple(map(slice, start, stop)))
    indexToIndex = vtk.vtkGeneralTransform()
    indexToIndex.PostMultiply()
    indexToIndex.Concatenate(slicer.util.vtkMatrixFromArray(grid.ijk_to_ras))
    indexToIndex.Concatenate(fromWorld)
    indexToIndex.Concatenate(slicer.util.vtkMatrixFromArray(np.linalg.inv(own.ijk_to_ras)))
    image = vtk.vtkImageData()
    image.SetDimensions(own.shape[::-1])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(volume.voxels.ravel()))
    voxels = np.empty(grid.shape, volume.voxels.dtype)
    step = max(1, _WARP_SLAB_VOXELS // voxels[0].size)
    for first in range(0, len(voxels), step):
        yield _("Applying the transform"), first / len(voxels)
        slab = voxels[first : first + step]
        slab[:] = _resliced(image, indexToIndex, first, slab.shape, outside, interpolate)
    return Volume(voxels, grid.ijk_to_ras)


def _resliced(
    image: Any, transform: Any, first: int, shape: tuple[int, ...], outside: float, interpolate: bool
) -> np.ndarray:
    slices, rows, columns = shape
    sampler = vtk.vtkTransformToGrid()
    sampler.SetInput(transform)
    sampler.SetGridOrigin(0, 0, first)
    sampler.SetGridSpacing(_WARP_STRIDE, _WARP_STRIDE, 1)
    sampler.SetGridExtent(0, columns // _WARP_STRIDE + 1, 0, rows // _WARP_STRIDE + 1, 0, slices - 1)
    sampler.Update()
    sampled = vtk.vtkGridTransform()
    sampled.SetDisplacementGridData(sampler.GetOutput())
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(image)
    reslice.SetResliceTransform(sampled)
    reslice.SetInterpolate(interpolate)
    reslice.SetBackgroundLevel(outside)
    reslice.SetOutputOrigin(0, 0, first)
    reslice.SetOutputSpacing(1, 1, 1)
    reslice.SetOutputExtent(0, columns - 1, 0, rows - 1, 0, slices - 1)
    reslice.Update()
    return numpy_support.vtk_to_numpy(reslice.GetOutput().GetPointData().GetScalars()).reshape(shape)
