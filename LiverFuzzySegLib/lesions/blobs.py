"""Where to look: spots that differ from their surroundings, at several scales."""

from dataclasses import dataclass

import numpy as np

from ..imaging import filters
from ..threads import map_threads
from .patches import Patch

SEARCH_MM = 2.5  # two voxels across the smallest lesion
DARK, BRIGHT = -1, 1
_SIGMAS_MM = 1.5 * 1.5 ** np.arange(8)
_RADIUS_SIGMAS = 2.1  # the ball to which a difference of Gaussians answers most
_OPPOSITE_HU = 12.0  # a vein beside a spot must not make that spot look dark
_STRONGEST_HU = 60.0
_LEAST_SPREAD_HU = 0.3


@dataclass(frozen=True, eq=False)
class Blob:
    """A ball that is darker or brighter than its surroundings, by `strength` of the liver's own spreads."""

    center: np.ndarray
    radius_mm: float
    sign: int
    strength: float


def find_blobs(patch: Patch, least_strength: float) -> list[Blob]:
    """Return the extremes of a difference of Gaussians over the clear tissue, strongest first."""
    if not patch.clear.any():
        return []
    weights = map_threads(lambda sigma: filters.gaussian(patch.clear, patch.spacing, sigma), _SIGMAS_MM)
    found = map_threads(lambda sign: _blobs_of_sign(patch, weights, sign, least_strength), (DARK, BRIGHT))
    return sorted(found[0] + found[1], key=lambda blob: -blob.strength)


def _blobs_of_sign(patch: Patch, weights: list[np.ndarray], sign: int, least_strength: float) -> list[Blob]:
    values = np.clip(sign * patch.excess_hu, -_OPPOSITE_HU, _STRONGEST_HU) * patch.clear
    levels = [
        filters.gaussian(values, patch.spacing, sigma) / (weight + 1e-3)
        for sigma, weight in zip(_SIGMAS_MM, weights, strict=True)
    ]
    blobs = []
    for sigma, weight, inner, outer in zip(_SIGMAS_MM, weights, levels, levels[1:], strict=False):
        response = (inner - outer) * np.sqrt(weight) * patch.clear
        normal = response[patch.clear & (inner < _OPPOSITE_HU)]
        spread = max(
            1.48 * np.median(abs(normal[:: 1 + normal.size // 20000])) if normal.size else 0, _LEAST_SPREAD_HU
        )
        peaks = (response > least_strength * spread) & (inner > 0)
        peaks &= -response <= filters.minimum(-response, 1, 2)
        index = np.argwhere(peaks)
        blobs += [
            Blob(center, _RADIUS_SIGMAS * sigma, sign, float(strength))
            for center, strength in zip(patch.grid.to_ras(index), response[peaks] / spread, strict=True)
        ]
    return blobs
