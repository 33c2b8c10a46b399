"""The liver that a wedge around one lesion takes."""

import numpy as np
from scipy.spatial import KDTree

from ..imaging import morphology
from ..volume import Volume
from .margins import beside, rim


def wedges(organ: Volume, lesions: list[Volume], margin_mm: float) -> list[Volume]:
    """Return each lesion with its margin, and all that lies between them and the nearest capsule.

    A ball around a deep lesion would overstate the remnant, because the surgeon has to reach it.
    """
    capsule = KDTree(organ.grid.to_ras(np.argwhere(rim(organ.voxels))), balanced_tree=False)
    return [_wedge(organ, lesion, capsule, margin_mm) for lesion in lesions]


def _wedge(organ: Volume, lesion: Volume, capsule: KDTree, margin_mm: float) -> Volume:
    points = lesion.grid.to_ras(np.argwhere(lesion.voxels))
    center, spacing = points.mean(0), organ.spacing
    # The mean of a patch of capsule gives a direction that the steps of thick slices do not tilt.
    depth = capsule.query(center)[0]
    patch = capsule.data[capsule.query_ball_point(center, depth + spacing.max())]
    nearest = patch[np.linalg.norm(patch - center, axis=1).round(3).argmin()]
    way = patch[(patch - center) @ (nearest - center) >= depth**2 / 2].mean(0) - center
    corners = lesion.grid.corners()
    grid = organ.grid.cropped(organ.grid.box_around([corners, corners + way], margin_mm + 2 * spacing.max()))
    core = lesion.on(grid)
    track = _swept(core, way @ np.linalg.inv(grid.steps))
    # Margins run from voxel face to voxel face, which is from centre to centre after this step.
    taken = morphology.dilate(beside(track, corners=True), spacing, margin_mm) & organ.on(grid)
    return Volume(morphology.connected_to(taken, core), grid.ijk_to_ras)


def _swept(mask: np.ndarray, way: np.ndarray) -> np.ndarray:
    """Return all voxels that the mask passes on a straight way, given in voxels."""
    start, swept = np.argwhere(rim(mask)), mask.copy()
    for shift in np.rint(np.linspace(0, way, int(abs(way).max()) + 2)).astype(int):
        swept[tuple(np.clip(start + shift, 0, np.array(mask.shape) - 1).T)] = True
    return swept
