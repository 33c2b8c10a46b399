"""How a lesion lies against a named vein."""

from typing import Any

import numpy as np

from ..core.volume import Volume
from ..measurements.distances import face_centres
from .courses import Course, holds

_STEP_MM = 1.0
_RAYS = 36
_TOUCH_MM = 2.0  # a thinner layer of liver between the two cannot be seen
_MOST_SURFACE_POINTS = 4000  # under 3 mm apart on a tumour of 10 cm


def contacts(lesion: Volume, veins: dict[str, Course]) -> dict[str, dict[str, Any]]:
    """Return for each vein the gap to a lesion, or the length and greatest angle of their contact."""
    surface = np.vstack(face_centres(lesion))
    surface = surface[:: 1 + len(surface) // _MOST_SURFACE_POINTS]
    found = {}
    for name, vein in veins.items():
        gap = float(vein.beyond_wall_mm(surface).min())
        within_reach = gap < 2 * _TOUCH_MM or holds(lesion, vein.points).any()
        touched = _touched(lesion, vein.evenly(_STEP_MM)) if within_reach else np.zeros((1, _RAYS), bool)
        found[name] = {
            "distance_mm": 0.0 if touched.any() else round(max(gap, 0), 1),
            "contact_mm": float(touched.any(axis=1).sum() * _STEP_MM),
            "degrees": int(touched.sum(axis=1).max() * 360 // _RAYS),
        }
    return found


def _touched(lesion: Volume, vein: Course) -> np.ndarray:
    """Return (points, rays): where the lesion lies against the wall, in each cross-section."""
    along = np.gradient(vein.points, axis=0)
    along[~along.any(axis=1)] = 1  # a vein of one point has any direction
    across = np.linalg.svd(along[:, None])[2][:, 1:]
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)]) @ across
    return holds(lesion, vein.points[:, None] + (vein.radii + _TOUCH_MM)[:, None, None] * rays)
