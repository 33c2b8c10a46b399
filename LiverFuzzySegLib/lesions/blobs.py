"""Where to look: spots that differ from their surroundings, at several scales."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.grid import Grid
from ..core.threads import map_threads
from ..core.volume import bounding_box
from ..imaging import filters, morphology
from ..imaging.resampling import resample
from .patches import Patch

SEARCH_MM = 2.5  # two voxels across the smallest lesion
DARK, BRIGHT = -1, 1
_FINE_SIGMAS_MM = 1.5 * 1.5 ** np.arange(5)
_COARSE_SIGMAS_MM = _FINE_SIGMAS_MM[-1] * 1.5 ** np.arange(4)  # on a grid half as fine
_RADIUS_SIGMAS = 2.1  # the ball to which a difference of Gaussians answers most
_OPPOSITE_HU = 12.0  # a vein beside a spot must not make that spot look dark
_STRONGEST_HU = 60.0
_LEAST_SPREAD_HU = 0.3
_SPREAD_SAMPLES = 20_000
_BULK_SIGMA_MM, _BULK_HU, _BULK_RADII_MM, _MOST_BULKS = 3.0, 15.0, (9.0, 30.0), 8
_MOST_BLOBS = {DARK: 400, BRIGHT: 5}  # nearly all bright ones are veins


@dataclass(frozen=True, eq=False)
class Blob:
    """A ball that is darker or brighter than its surroundings.

    Attributes
    ----------
    strength
        By how much, in units of the liver's own unevenness at this scale.
    support
        The share of it that is clear tissue.
    """

    center: np.ndarray
    radius_mm: float
    sign: int
    strength: float
    support: float


def find_blobs(patch: Patch, least_strength: float) -> list[Blob]:
    """Return the extremes of differences of Gaussians over the clear tissue."""
    if not patch.clear.any():
        return []
    signed = (np.clip(sign * patch.excess_hu, -_OPPOSITE_HU, _STRONGEST_HU) for sign in (DARK, BRIGHT))
    fine = [patch.clear, *(values * patch.clear for values in signed)]
    grid = patch.grid.with_spacing(2 * patch.spacing)
    coarse = [resample(patch.volume(each), grid) for each in fine]
    return [
        *_octave(patch.grid, fine, _FINE_SIGMAS_MM, least_strength),
        *_octave(grid, coarse, _COARSE_SIGMAS_MM, least_strength),
    ]


def _octave(
    grid: Grid, images: list[np.ndarray], sigmas: np.ndarray, least_strength: float
) -> Iterator[Blob]:
    """Search some scales. The images are the clear tissue, and its dark and its bright values."""
    clear, spacing = images[0] > 0.5, grid.spacing

    def smoothed(sigma: float) -> list[np.ndarray]:
        weight, *totals = (filters.gaussian(each, spacing, sigma) for each in images)
        return [weight, *(total / (weight + 1e-3) for total in totals)]

    levels = map_threads(smoothed, sigmas)
    for sigma, (weight, *inner), (_, *outer) in zip(sigmas, levels, levels[1:], strict=False):
        trust = np.sqrt(weight) * clear
        for sign, center, surround in zip((DARK, BRIGHT), inner, outer, strict=True):
            response = (center - surround) * trust
            response /= _spread(response[clear & (center < _OPPOSITE_HU)])
            peaks = (
                (response > least_strength) & (center > 0) & (-response <= filters.minimum(-response, 1, 2))
            )
            at = np.unravel_index(np.flatnonzero(peaks), grid.shape)
            for ras, strength, support in zip(
                grid.to_ras(np.transpose(at)), response[at], weight[at], strict=True
            ):
                yield Blob(ras, float(_RADIUS_SIGMAS * sigma), sign, float(strength), float(support))


def _spread(normal: np.ndarray) -> float:
    """Return the robust standard deviation of responses that are centred on zero."""
    sample = normal[:: 1 + normal.size // _SPREAD_SAMPLES]
    return max(1.48 * float(np.median(abs(sample))) if sample.size else 0, _LEAST_SPREAD_HU)


def shortlist(blobs: list[Blob]) -> list[Blob]:
    """Return the blobs worth outlining, the best first, without those that a better one stands for."""
    kept: list[Blob] = []
    for sign, most in _MOST_BLOBS.items():
        own = sorted((blob for blob in blobs if blob.sign == sign), key=lambda blob: -blob.strength)
        centers, radii = np.array([blob.center for blob in own]), np.array([blob.radius_mm for blob in own])
        left = np.arange(len(own))
        for _ in range(most):
            if not left.size:
                break
            best = own[left[0]]
            kept.append(best)
            apart = np.linalg.norm(centers[left] - best.center, axis=1) / np.maximum(
                radii[left], best.radius_mm
            )
            left = left[(apart > 0.9) | (radii[left] > 2 * best.radius_mm)]
    return sorted(kept, key=lambda blob: -blob.strength * blob.support)


def dark_bulks(patch: Patch) -> list[Blob]:
    """Return the largest ball in each thick, dark region, the largest first.

    A tumour that fills much of the liver has no surroundings to stand out from.
    """
    dark = (patch.smoothed(DARK, _BULK_SIGMA_MM) > _BULK_HU) & patch.tissue
    thick = morphology.erode(dark, patch.spacing, _BULK_RADII_MM[0])
    if (box := bounding_box(thick)) is None:
        return []
    grid = patch.grid.cropped(box)
    depth = morphology.distance_to(~np.pad(thick[box], 1), patch.spacing, np.ptp(_BULK_RADII_MM))[
        1:-1, 1:-1, 1:-1
    ]
    labels, count = morphology.components(thick[box])
    deepest = ndimage.maximum_position(depth, labels, range(1, count + 1))
    bulks = [Blob(grid.to_ras(at), _BULK_RADII_MM[0] + float(depth[at]), DARK, 0, 1) for at in deepest]
    return sorted(bulks, key=lambda blob: -blob.radius_mm)[:_MOST_BULKS]
