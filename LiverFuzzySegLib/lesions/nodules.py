"""Where to look for nodules: spots that differ from their surroundings on every side, at several scales."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.grid import Grid
from ..core.ranks import quantile
from ..core.threads import map_threads
from ..core.volume import indices
from ..imaging import filters
from ..imaging.interpolation import sampled
from ..imaging.resampling import resample
from .patches import Patch

SEARCH_MM = 2.5  # two voxels across the smallest lesion
_FINE_SIGMAS_MM = 1.5 * 1.5 ** np.arange(5)
_COARSE_SIGMAS_MM = _FINE_SIGMAS_MM[-1] * 1.5 ** np.arange(4)  # on a grid half as fine
_RADIUS_SIGMAS = 2.1  # the ball to which a difference of Gaussians answers most
_OPPOSITE_HU = 12.0  # a vein beside a spot must not make that spot look dark
_STRONGEST_HU = 60.0
# Normal livers vary by 1 HU at this scale, and less by its square root above it, whatever the scanner.
# A scan's own figure would not do: many metastases double it, and so hide each other.
_UNIT_SIGMA_MM = 3.0
_MEDIAN_SAMPLES = 20_000
_LEAST_STRENGTH = 4.0  # noise gives hundreds of weaker peaks
_SIDES = np.array([each for each in itertools.product((-1, 0, 1), repeat=3) if any(each)], float)
_SIDES /= np.linalg.norm(_SIDES, axis=1, keepdims=True)
_RING_RADII = 1.5
_OPEN_SIDES = 4  # of the 26: about as many as the two ends of a tube cover
_BRIGHT_MERIT = 0.5  # most bright spots of the CT are forks of thick veins


@dataclass(frozen=True, eq=False)
class Spot:
    """A ball that is darker or brighter than its surroundings.

    Attributes
    ----------
    merit
        How much it is worth outlining. This is its contrast in units of a normal liver's unevenness at its
        scale, more for a large spot, and less for one that lies at the capsule or runs on to some side.
    """

    center: np.ndarray
    radius_mm: float
    merit: float


def find_spots(patch: Patch) -> list[Spot]:
    """Return the extremes of differences of Gaussians over the clear tissue, the most promising first."""
    if not patch.clear.any():
        return []
    bright = [each - _median(each[patch.clear]) for each in patch.veinless.excess_hu]
    dark = -patch.excess_hu
    others = [bright[n] if sign > 0 else dark[n] for n, sign in enumerate(patch.signs) if n and sign]
    signed = (dark[0], bright[0], *others)
    fine = [patch.clear, *(np.clip(each, -_OPPOSITE_HU, _STRONGEST_HU) * patch.clear for each in signed)]
    grid = patch.grid.with_spacing(2 * patch.spacing)
    coarse = [resample(patch.volume(each), grid) for each in fine]
    spots = [*_octave(patch.grid, fine, _FINE_SIGMAS_MM), *_octave(grid, coarse, _COARSE_SIGMAS_MM)]
    return sorted(spots, key=lambda spot: -spot.merit)


def distinct(spots: list[Spot], most: int) -> list[Spot]:
    """Return the first spots, without those that an earlier one of about their size stands for."""
    centers, radii = np.array([spot.center for spot in spots]), np.array([spot.radius_mm for spot in spots])
    kept: list[Spot] = []
    left = np.arange(len(spots))
    while left.size and len(kept) < most:
        kept.append(best := spots[left[0]])
        apart = np.linalg.norm(centers[left] - best.center, axis=1) / np.maximum(radii[left], best.radius_mm)
        left = left[(apart > 0.9) | (abs(np.log2(radii[left] / best.radius_mm)) > 1)]
    return kept


def _octave(grid: Grid, images: list[np.ndarray], sigmas: np.ndarray) -> Iterator[Spot]:
    """Search some scales. The images are the clear tissue, its dark and bright values, and other phases."""
    clear, spacing = images[0] > 0.5, grid.spacing

    def smoothed(sigma: float) -> list[np.ndarray]:
        weight, *totals = (filters.gaussian(each, spacing, sigma) for each in images)
        return [weight, *(total / (weight + 1e-3) for total in totals)]

    def spots_of(task: tuple[int, int]) -> list[Spot]:
        n, image = task
        support, radius = levels[n][0], float(_RADIUS_SIGMAS * sigmas[n])
        worth = _BRIGHT_MERIT if image == 2 else 1
        finer, center, surround = (levels[each][image] for each in (max(n - 1, 0), n, n + 1))
        strength = (center - surround) * np.sqrt(support * np.float32(sigmas[n] / _UNIT_SIGMA_MM)) * clear
        peaks = (strength > _LEAST_STRENGTH) & (center > 0) & (strength >= filters.maximum(strength, 1, 2))
        index = indices(peaks)
        at, ring = tuple(index.T), (index[:, None] + _RING_RADII * radius * _SIDES / spacing).T
        around = sampled(finer, ring)[0] * ndimage.map_coordinates(clear, ring, order=0)
        isolation = np.clip(1 - np.sort(around, axis=0)[-_OPEN_SIDES:].mean(axis=0) / center[at], 0.05, 1)
        merits = worth * radius**0.5 * strength[at] * support[at] ** 2 * isolation
        return [
            Spot(ras, radius, merit) for ras, merit in zip(grid.to_ras(index), merits.tolist(), strict=True)
        ]

    levels = map_threads(smoothed, sigmas)
    return itertools.chain(
        *map_threads(spots_of, itertools.product(range(len(sigmas) - 1), range(1, len(images))))
    )


def _median(values: np.ndarray) -> float:
    """Return the median of a thin sample."""
    return float(quantile(values[:: 1 + values.size // _MEDIAN_SAMPLES], 0.5))
