"""Finding the landmarks."""

import numpy as np

from ..findings import Findings, Point
from ..imaging.resampling import resample_mask

_USUAL = {
    "cava": (0.47, 0.40, 0.7),
    "right-vein": (0.8, 0.40, 0.7),
    "middle-root": (0.47, 0.5, 0.7),
    "middle-tip": (0.75, 0.78, 0.6),
    "umbilical": (0.55, 0.9, 0.6),
    "left-portal": (0.5, 0.7, 0.62),
    "right-portal": (0.65, 0.5, 0.5),
    "caudate": (0.42, 0.48, 0.62),
}


def find_landmarks(findings: Findings) -> tuple[dict[str, Point], tuple[str, ...]]:
    """Return the landmarks, and the names of those for which no vein was clear enough."""
    grid = findings.organ.grid.with_spacing(4)
    points = grid.to_ras(np.argwhere(resample_mask(findings.organ, grid)))
    low, high = points.min(0), points.max(0)
    return {name: tuple((low + (high - low) * share).tolist()) for name, share in _USUAL.items()}, tuple(
        _USUAL
    )
