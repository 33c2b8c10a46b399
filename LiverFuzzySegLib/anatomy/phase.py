"""The contrast phase, from the blood in the aorta and in the brighter part of the cava."""

from enum import StrEnum

import numpy as np

from ..core.volume import Volume
from ..imaging import filters
from ..imaging.paths import best_upright_path
from .coarse import GRID_MM

_AORTA_MM = np.array([(-90, -15), (-5, 40)])  # the corners of its place, from the spine: back and left
_LUMEN_MM = 10  # the width of a square that fits into either vessel
_SWERVE_HU = 20  # for each voxel sideways from slice to slice
_UNENHANCED_HU = (200, 72)  # the aorta, for which marrow may be taken, and the cava are under these
_ARTERIAL_HU = 120  # by which the aorta outshines the cava before the contrast has passed the liver


class Phase(StrEnum):
    """When the scan was taken. A delayed scan counts as portal."""

    UNENHANCED = "unenhanced"
    ARTERIAL = "arterial"
    PORTAL = "portal"


def _blood_hu(scan: Volume, spine: np.ndarray, cava: np.ndarray) -> tuple[float, float] | None:
    """Return the HU of the aorta and of the cava, given a RAS point in the spine and those along the cava."""
    course = np.clip(np.rint(scan.grid.to_index(cava)).astype(int), 0, np.array(scan.grid.shape) - 1)
    across = scan.grid.to_index(spine)[1:] + _AORTA_MM / GRID_MM
    box = scan.grid.box_around(scan.grid.to_ras(np.column_stack([course[[0, -1], 0], across])))
    if min(scan.voxels[box].shape) < 2:
        return None
    # Marrow is as dense as enhanced blood, but its cortex makes it uneven.
    hu = filters.gaussian(scan.voxels[box], GRID_MM, 1.5)
    least, most = (
        extreme(hu, GRID_MM, (0, _LUMEN_MM, _LUMEN_MM)) for extreme in (filters.minimum, filters.maximum)
    )
    path = best_upright_path(2 * least - most, _SWERVE_HU, 1.5 * _SWERVE_HU)
    return float(np.median(hu[np.arange(len(path)), *path.T])), float(
        np.percentile(scan.voxels[*course.T], 80)
    )


def find_phase(scan: Volume, spine: np.ndarray | None, cava: np.ndarray) -> Phase | None:
    """Return the phase of a coarse scan, or None if it does not show the aorta's place."""
    if spine is None or (blood := _blood_hu(scan, spine, cava)) is None:
        return None
    if np.less(blood, _UNENHANCED_HU).all():
        return Phase.UNENHANCED
    return Phase.ARTERIAL if blood[0] - blood[1] > _ARTERIAL_HU else Phase.PORTAL
