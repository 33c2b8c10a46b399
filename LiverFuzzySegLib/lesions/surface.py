"""A smooth, closed surface around a centre that follows the memberships.

Where a ray meets no clear tissue, at the capsule or a fissure, its neighbours decide its length.
So the surface cannot run off along a dark rind, as a threshold does.
"""

import math

import numpy as np

from ..core.jit import kernel
from ..core.ranks import rank
from ..imaging.interpolation import interpolate
from ..imaging.separable import as_float32
from .membership import Membership, shell_mm
from .patches import Patch

_RAYS, _SAMPLES, _STEPS = 160, 36, 10
_NEIGHBOUR_RADIANS, _BETWEEN_RADIANS = 0.4, 0.2
_STIFFNESS = 3.0  # a ray of pure lesion outruns its neighbours by a sixth of the radius
_ROUNDNESS = 0.3  # a far weaker pull towards a ball
_EDGE_MM, _HIGHEST = 1.0, 1.5  # the worth of a whole fall; and the height above which a fall is no edge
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
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_DIRECTIONS = _directions(1 - (2 * np.arange(_RAYS) + 1) / _RAYS, np.pi * (3 - 5**0.5) * np.arange(_RAYS))
_NEIGHBOURS = _averaging(_DIRECTIONS, _NEIGHBOUR_RADIANS)
_ROW, _COLUMN = np.indices((_MAP_ROWS, _MAP_COLUMNS)).reshape(2, -1) + 0.5
_MAP = _averaging(
    _directions(2 * _ROW / _MAP_ROWS - 1, np.pi * (2 * _COLUMN / _MAP_COLUMNS - 1)), _BETWEEN_RADIANS
)


def fit_surface(patch: Patch, guess: np.ndarray, membership: Membership) -> np.ndarray:
    """Return the region within the best surface around the centre of `guess`, as far as its shell."""
    radius, region = patch.radius_mm(guess), patch.inside.copy()
    weight = np.maximum(patch.clear, np.float32(_UNCLEAR_WEIGHT) * patch.tissue)
    images = weight, as_float32(membership.values), membership.height
    step_mm = (radius + shell_mm(radius)) / (_SAMPLES - 1)
    _fit(images, guess, patch.spacing, radius, step_mm, _NEIGHBOURS, _MAP, region)
    return region


@kernel
def _fit(
    images: tuple[np.ndarray, ...],
    guess: np.ndarray,
    spacing: np.ndarray,
    radius_mm: float,
    step_mm: float,
    to_neighbours: np.ndarray,
    to_map: np.ndarray,
    region: np.ndarray,
) -> None:
    """Let each ray choose where to end, given the mean around it. Lengths are in radii."""
    center, count = np.zeros(3), 0
    for (k, j, i), held in np.ndenumerate(guess):
        if held:
            center[0], center[1], center[2], count = center[0] + k, center[1] + j, center[2] + i, count + 1
    center[0], center[1], center[2] = center[0] / count, center[1] / count, center[2] / count
    gain, along = _gains(images, center, spacing, radius_mm, step_mm), step_mm / radius_mm
    lengths, order, cost = np.ones(_RAYS), np.empty(_RAYS, np.int64), np.empty(_SAMPLES)
    for step in range(_STEPS):
        stiffness = _STIFFNESS * min(1, (step + 1) / 3)  # loose at first, to get away from the guess
        rank(lengths, order)
        middle = (lengths[order[_RAYS // 2 - 1]] + lengths[order[_RAYS // 2]]) / 2
        around = _means(to_neighbours, lengths)
        for ray in range(_RAYS):
            least, total, moment = np.inf, 0.0, 0.0
            for n in range(_SAMPLES):
                strain = stiffness * (n * along - around[ray]) ** 2 + _ROUNDNESS * (n * along - middle) ** 2
                cost[n] = _DECISIVENESS * (strain - gain[ray, n])
                least = min(least, cost[n])
            for n in range(_SAMPLES):
                if cost[n] - least < _NEGLIGIBLE:
                    liking = math.exp(least - cost[n])
                    total, moment = total + liking, moment + liking * n * along
            lengths[ray] = moment / total
    _keep_within(region, center, spacing, radius_mm, _means(to_map, lengths))


@kernel
def _gains(
    images: tuple[np.ndarray, ...], center: np.ndarray, spacing: np.ndarray, radius_mm: float, step_mm: float
) -> np.ndarray:
    """Return what each ray gains by ending at each sample: the votes so far, and the fall of the height.

    The images of weight, membership and height are 0 past their outermost voxels.
    """
    index, covered = np.empty((3, _SAMPLES), np.float32), np.empty(_SAMPLES, np.bool_)
    gain, seen = np.empty((_RAYS, _SAMPLES)), np.empty((len(images), _SAMPLES), np.float32)
    for ray in range(_RAYS):
        for axis in range(3):
            for n in range(_SAMPLES):
                index[axis, n] = center[axis] + _DIRECTIONS[ray, axis] / spacing[axis] * step_mm * n
        for n in range(len(images)):
            interpolate(images[n], index, seen[n], covered)
        for n in range(_SAMPLES):
            for axis in range(3):
                covered[n] &= 0 <= index[axis, n] <= images[0].shape[axis] - 1
            seen[0, n], seen[2, n] = seen[0, n] * covered[n], min(max(seen[2, n], 0.0), _HIGHEST) * covered[n]
        votes = 0.0
        for n in range(_SAMPLES):
            vote, before, after = seen[0, n] * (2 * seen[1, n] - 1), max(n - 1, 0), min(n + 1, _SAMPLES - 1)
            fall = seen[0, n] * (seen[2, before] - seen[2, after]) / ((after - before) * step_mm)
            gain[ray, n], votes = (votes + vote / 2) * step_mm / radius_mm + _EDGE_MM * fall, votes + vote
    return gain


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
def _keep_within(
    region: np.ndarray, center: np.ndarray, spacing: np.ndarray, radius_mm: float, radii: np.ndarray
) -> None:
    """Clear the voxels beyond a surface whose distance is given in `radii` on a map of heights and turns."""
    for j in range(region.shape[1]):
        for i in range(region.shape[2]):
            back, left = (j - center[1]) * spacing[1], (i - center[2]) * spacing[2]
            column = int((math.atan2(left, back) / math.pi + 1) * (_MAP_COLUMNS / 2)) % _MAP_COLUMNS
            for k in range(region.shape[0]):
                up = (k - center[0]) * spacing[0]
                distance = math.sqrt(up * up + back * back + left * left) + 1e-3
                row = int((up / distance + 1) * (_MAP_ROWS / 2))
                if distance > radius_mm * radii[row * _MAP_COLUMNS + column]:
                    region[k, j, i] = False
