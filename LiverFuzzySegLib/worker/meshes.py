"""The surfaces for Slicer's 3D views, which would hold up its main thread for a second."""

import numpy as np

from ..core.progress import Progress, silent
from ..core.volume import Volume
from ..result import codec
from ..result.findings import Role
from .messages import Mesh

# These follow every move of a landmark, and their boundaries are known to a centimetre.
_COARSE_STEP_MM = {Role.COUINAUD: 2.5, Role.REMNANT: 1.5, Role.RESECTED: 1.5}


def meshes(
    records: list[codec.Record],
    wanted: list[str],
    to_node: np.ndarray,
    smoothing: float,
    checkpoint: Progress = silent,
) -> dict[str, Mesh]:
    """Return the surfaces of the records with the `wanted` IDs, in a node's coordinates.

    Parameters
    ----------
    smoothing
        The "Smoothing factor" of a segmentation, from 0 to 1.
    """
    roles = {key: each.role for key, each in codec.decode_segments(records, check_voxels=False).items()}
    built: dict[str, Mesh] = {}
    for record in (each for each in records if each.id in wanted):
        checkpoint("Building the 3D surfaces", len(built) / len(wanted))
        step_mm = _COARSE_STEP_MM.get(roles.get(record.id, Role.LIVER), 0)
        built[record.id] = mesh_of(_coarse(record.mask, step_mm).moved(to_node), smoothing)
    return built


def mesh_of(mask: Volume, smoothing: float) -> Mesh:
    """Return the surface of a mask, as smooth as Slicer would make it."""
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersCore import vtkTriangleMeshPointNormals

    from ..report.surfaces import surface_of

    if not mask.voxels.any():
        return Mesh(np.empty((0, 3), np.float32), np.empty((0, 3), np.float32), np.empty((0, 3), np.int32))
    steps = int(20 + 40 * smoothing) if smoothing > 0 else 0
    shading = vtkTriangleMeshPointNormals()
    shading.SetInputData(surface_of(mask, 10 ** (-4 * smoothing), steps))
    shading.Update()
    surface = shading.GetOutput()
    return Mesh(
        vtk_to_numpy(surface.GetPoints().GetData()),
        vtk_to_numpy(surface.GetPointData().GetNormals()),
        vtk_to_numpy(surface.GetPolys().GetConnectivityArray()).astype(np.int32).reshape(-1, 3),
    )


def _coarse(mask: Volume, step_mm: float) -> Volume:
    """Return every few voxels of a mask, no further apart than `step_mm` unless they all are."""
    return mask.thinned(np.maximum(1, step_mm // mask.spacing).astype(int))
