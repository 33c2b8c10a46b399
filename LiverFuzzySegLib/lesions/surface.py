"""A smooth, closed surface around a centre that follows the memberships.

Where a ray meets no clear tissue, at the capsule or a fissure, its neighbours decide its length.
So the surface cannot run off along a dark rind, as a threshold does.
"""

import math

import numpy as np

from ..core.jit import kernel
from .membership import Membership, shell_mm
from .patches import Patch

_RAYS, _SAMPLES, _STEPS = 160, 36, 10
_NEIGHBOUR_RADIANS, _BETWEEN_RADIANS = 0.4, 0.2
_STIFFNESS = 3.0  # a ray of pure lesion outruns its neighbours by a sixth of the radius
_ROUNDNESS = 0.3  # a far weaker pull towards a ball
_EDGE_MM = 1.0
_UNCLEAR_WEIGHT = 0.2
_DECISIVENESS = 30.0  # of the soft choice among a ray's samples, which gives lengths between them
_NEGLIGIBLE = 16.0  # a choice that is this many e-folds worse than the best has no say
_MAP_ROWS, _MAP_COLUMNS = 32, 64


def _directions(height: np.ndarray, turn: np.ndarray) -> np.ndarray:
    across = np.sqrt(1 - height**2)
    return np.column_stack([height, across * np.cos(turn), across * np.sin(turn)])


def _averaging(directions: np.ndarray, radians: float) -> np.ndarray:
    """Return the weights that give the mean of the rays around each of these directions."""
    weights = np.exp((directions @ _DIRECTIONS.T - 1) / radians**2)
    return weights / weights.sum(axis=1, keepdims=True)


_DIRECTIONS = _directions(1 - (2 * np.arange(_RAYS) + 1) / _RAYS, np.pi * (3 - 5**0.5) * np.arange(_RAYS))
_NEIGHBOURS = _averaging(_DIRECTIONS, _NEIGHBOUR_RADIANS)
_ROW, _COLUMN = np.indices((_MAP_ROWS, _MAP_COLUMNS)).reshape(2, -1) + 0.5
_MAP = _averaging(
    _directions(2 * _ROW / _MAP_ROWS - 1, np.pi * (2 * _COLUMN / _MAP_COLUMNS - 1)), _BETWEEN_RADIANS
)


def fit_surface(patch: Patch, guess: np.ndarray, membership: Membership) -> np.ndarray:
    """Return the region within the best surface around the centre of `guess`, as far as its shell."""
    center, radius = np.argwhere(guess).mean(axis=0), patch.radius_mm(guess)
    along = np.linspace(0, radius + shell_mm(radius), _SAMPLES)
    weight = np.maximum(patch.clear, np.float32(_UNCLEAR_WEIGHT) * patch.tissue)
    images = np.stack([weight, membership.values, membership.height], dtype=np.float32)
    weight, share, height = _along_rays(images, center, _DIRECTIONS / patch.spacing, along)
    vote = weight * (2 * share - 1)
    fall = -weight * np.gradient(np.clip(height, 0, 1.5), along[1], axis=1)
    gain = (vote.cumsum(axis=1) - vote / 2) * along[1] / radius + _EDGE_MM * fall
    lengths, region = np.ones(_RAYS), patch.inside.copy()
    for step in range(_STEPS):
        stiffness = _STIFFNESS * min(1, (step + 1) / 3)  # loose at first, to get away from the guess
        middle = sum(sorted(lengths.tolist())[_RAYS // 2 - 1 : _RAYS // 2 + 1]) / 2
        lengths = _choose_lengths(gain, along / radius, _means(_NEIGHBOURS, lengths), stiffness, middle)
    _keep_within(region, center, patch.spacing, _means(_MAP, radius * lengths))
    return region


@kernel
def _along_rays(images: np.ndarray, center: np.ndarray, steps: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Interpolate (images, rays, samples) linearly. Beyond the images they are 0."""
    count, depth, height, width = images.shape
    values = np.empty((count, len(steps), len(along)))
    for ray in range(len(steps)):
        for sample in range(len(along)):
            z = center[0] + steps[ray, 0] * along[sample]
            y = center[1] + steps[ray, 1] * along[sample]
            x = center[2] + steps[ray, 2] * along[sample]
            within = 0 <= z <= depth - 1 and 0 <= y <= height - 1 and 0 <= x <= width - 1
            for image in range(count):
                total = 0.0
                for corner in range(8 if within else 0):
                    k, j, i = int(z) + corner // 4, int(y) + corner // 2 % 2, int(x) + corner % 2
                    share = (1 - abs(z - k)) * (1 - abs(y - j)) * (1 - abs(x - i))
                    total += share * images[image, min(k, depth - 1), min(j, height - 1), min(i, width - 1)]
                values[image, ray, sample] = total
    return values


@kernel
def _means(weights: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Multiply a matrix and a vector without waking the threads of BLAS, which would take our cores."""
    means = np.empty(len(weights))
    for row in range(len(weights)):
        total = 0.0
        for ray in range(len(lengths)):
            total += weights[row, ray] * lengths[ray]
        means[row] = total
    return means


@kernel
def _choose_lengths(
    gain: np.ndarray, along: np.ndarray, around: np.ndarray, stiffness: float, middle: float
) -> np.ndarray:
    """Let each ray choose where to end, given the mean `around` it. Lengths are in radii."""
    lengths, cost = np.empty(len(gain)), np.empty(len(along))
    for ray in range(len(gain)):
        least, total, moment = np.inf, 0.0, 0.0
        for n in range(len(along)):
            cost[n] = stiffness * (along[n] - around[ray]) ** 2 + _ROUNDNESS * (along[n] - middle) ** 2
            cost[n] = _DECISIVENESS * (cost[n] - gain[ray, n])
            least = min(least, cost[n])
        for n in range(len(along)):
            if cost[n] - least < _NEGLIGIBLE:
                liking = math.exp(least - cost[n])
                total, moment = total + liking, moment + liking * along[n]
        lengths[ray] = moment / total
    return lengths


@kernel
def _keep_within(region: np.ndarray, center: np.ndarray, spacing: np.ndarray, map_mm: np.ndarray) -> None:
    """Clear the voxels beyond a surface whose radius is given on a map of heights and turns."""
    for j in range(region.shape[1]):
        for i in range(region.shape[2]):
            back, left = (j - center[1]) * spacing[1], (i - center[2]) * spacing[2]
            column = int((math.atan2(left, back) / math.pi + 1) * (_MAP_COLUMNS / 2)) % _MAP_COLUMNS
            for k in range(region.shape[0]):
                up = (k - center[0]) * spacing[0]
                distance = math.sqrt(up * up + back * back + left * left) + 1e-3
                if distance > map_mm[int((up / distance + 1) * (_MAP_ROWS / 2)) * _MAP_COLUMNS + column]:
                    region[k, j, i] = False
