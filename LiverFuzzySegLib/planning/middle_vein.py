"""A cut that passes beside the middle hepatic vein, to keep it or to take it."""

import numpy as np
from scipy.spatial import KDTree

from ..core.volume import Volume, indices
from ..imaging import morphology
from ..result.findings import Findings, Role
from ..vessels.courses import Course, holds
from ..vessels.names import courses
from .choices import Cut
from .margins import beside

CUFF_MM = 4.0  # of liver on the vein's wall
_DETOUR_MM = 20.0  # where the vein strays further from the cut, it is a tributary or the cut is another
_STEP_MM = 1.0
_TRUNK_MM = 30.0  # from the cava: a vein that is divided within this is lost
_DRAINED = frozenset({4, 5, 8})  # the segments on its two sides


def around_middle_vein(organ: Volume, removed: np.ndarray, vein: Course, *, take: bool) -> np.ndarray:
    """Return `removed` after giving one part the vein, a cuff, and the liver between them and that part."""
    cuff_mm = float(np.median(vein.radii)) + CUFF_MM
    box = organ.grid.box_around(vein.points, _DETOUR_MM + cuff_mm)
    grid, part = organ.grid.cropped(box), organ.voxels[box] & (removed[box] == take)
    rim = grid.to_ras(indices(part & beside(~part)))
    if not len(rim):
        return removed
    points = vein.evenly(_STEP_MM).points
    outside = ~holds(organ, points)  # at the cava, where nothing is cut
    distance, nearest = KDTree(rim).query(points)
    within = holds(Volume(part, grid.ijk_to_ras), points)
    reached = np.logical_and.accumulate(within | outside | (distance < _DETOUR_MM)) & ~outside
    ends = np.where(within[:, None], points, rim[nearest])
    bridges = np.linspace(points[reached], ends[reached], int(_DETOUR_MM / _STEP_MM)).reshape(-1, 3)
    core = np.zeros(grid.shape, bool)
    core[tuple(np.rint(grid.to_index(bridges)).astype(int).T)] = True
    changed = removed.copy()
    changed[box][morphology.dilate(core, grid.spacing, cuff_mm)] = take
    return changed


def unmet_choice(findings: Findings, cut: Cut) -> str:
    """Return why the cut does not keep or take the vein as it was asked to, or nothing if it does."""
    if not cut.middle_vein:
        return ""
    if not (vein := courses(findings).get("middle-hepatic")):
        return "no vein has that name. Name it first"
    if cut.middle_vein == "keep" and _DRAINED.issubset(cut.removed_segments):
        return "the segments on both sides of the vein are removed"
    points = vein.evenly(_STEP_MM).points
    trunk = points[holds(findings.organ, points)][: int(_TRUNK_MM / _STEP_MM)]
    is_taken = any(holds(each.mask, trunk).any() for each in findings.with_role(Role.RESECTED))
    is_met = is_taken == (cut.middle_vein == "take")
    return "" if is_met else "it does not run along the vein, or a wedge holds the vein"
