"""The liver that a wedge around one lesion takes."""

import numpy as np

from ..core.volume import Volume
from ..imaging import morphology
from ..measurements.distances import face_centres
from .margins import beside


def wedges(organ: Volume, lesions: list[Volume], margin_mm: float) -> list[Volume]:
    """Return each lesion with its margin, and all that lies between them and the nearest capsule.

    A ball around a deep lesion would overstate the remnant, because the surgeon has to reach it.
    """
    capsule = np.vstack(face_centres(organ))
    return [_wedge(organ, lesion, capsule, margin_mm) for lesion in lesions if lesion.voxels.any()]


def _wedge(organ: Volume, lesion: Volume, capsule: np.ndarray, margin_mm: float) -> Volume:
    center, coarsest = lesion.grid.to_ras(np.argwhere(lesion.voxels).mean(0)), organ.spacing.max()
    way, corners = _way_out(capsule - center, coarsest), lesion.grid.corners()
    grid = organ.grid.cropped(organ.grid.box_around([corners, corners + way], margin_mm + 2 * coarsest))
    core = lesion.on(grid)
    track = _swept(core, way @ np.linalg.inv(grid.steps))
    # A margin runs from voxel edge to voxel edge, which is one voxel less than from centre to centre.
    taken = morphology.dilate(beside(track), grid.spacing, margin_mm) & organ.on(grid)
    return Volume(morphology.connected_to(taken, core), grid.ijk_to_ras)


def _way_out(capsule: np.ndarray, step_mm: float) -> np.ndarray:
    """Return the middle of the patch of capsule nearest to the origin, which no step of a slice tilts."""
    distance = np.linalg.norm(capsule, axis=1).round(3)
    nearest = capsule[distance.argmin()]
    patch = capsule[distance <= distance.min() + step_mm]
    return patch[patch @ nearest >= 0.8 * nearest @ nearest].mean(0)


def _swept(mask: np.ndarray, way: np.ndarray) -> np.ndarray:
    """Return all voxels that the mask passes on a straight way, given in voxels."""
    rim, swept = np.argwhere(mask & beside(~mask)), mask.copy()
    for shift in np.rint(np.linspace(0, way, int(abs(way).max()) + 2)).astype(int):
        swept[tuple(np.clip(rim + shift, 0, np.array(mask.shape) - 1).T)] = True
    return swept
