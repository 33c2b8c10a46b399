"""A smooth, closed surface around a centre that follows the memberships.

Where a ray meets no clear tissue, at the capsule or a fissure, its neighbours decide its length.
So the surface cannot run off along a dark rind, as a threshold does.
"""

import numpy as np
from scipy import ndimage

from .membership import Membership
from .patches import Patch, offsets_from

_RAYS, _SAMPLES, _STEPS = 160, 36, 10
_NEIGHBOUR_RADIANS, _BETWEEN_RADIANS = 0.4, 0.2
_STIFFNESS = 3.0  # a ray of pure lesion outruns its neighbours by a sixth of the radius
_ROUNDNESS = 0.3  # a far weaker pull towards a ball
_EDGE_MM = 0.3
_UNCLEAR_WEIGHT = 0.1
_DECISIVENESS = 30.0  # of the soft choice among a ray's samples, which gives lengths between them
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


def fit_surface(patch: Patch, guess: np.ndarray, membership: Membership, reach_mm: float) -> np.ndarray:
    """Return the region within the best surface around the centre of `guess`, up to `reach_mm` beyond it."""
    center, radius = np.argwhere(guess).mean(axis=0), patch.radius_mm(guess)
    along = np.linspace(0, radius + reach_mm, _SAMPLES)
    points = center[:, None, None] + (_DIRECTIONS / patch.spacing).T[:, :, None] * along
    weight, share, height = (
        ndimage.map_coordinates(each, points, np.float32, order=1)
        for each in (
            np.maximum(patch.clear, np.float32(_UNCLEAR_WEIGHT) * patch.tissue),
            membership.values,
            membership.height,
        )
    )
    vote = weight * (2 * share - 1)
    fall = -weight * np.gradient(np.clip(height, 0, 1.5), along[1], axis=1)
    gain = (vote.cumsum(axis=1) - vote / 2) * along[1] / radius + _EDGE_MM * fall
    return _within(patch, center, radius * _lengths(gain, along / radius)) & patch.inside


def _lengths(gain: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Let each ray choose where to end, given its neighbours. Lengths are in radii."""
    lengths = np.ones(_RAYS)
    for step in range(_STEPS):
        stiffness = _STIFFNESS * min(1, (step + 1) / 3)  # loose at first, to get away from the guess
        cost = stiffness * (along - (_NEIGHBOURS @ lengths)[:, None]) ** 2 - gain
        cost += _ROUNDNESS * (along - np.median(lengths)) ** 2
        liking = np.exp(-_DECISIVENESS * (cost - cost.min(axis=1, keepdims=True)))
        lengths = liking @ along / liking.sum(axis=1)
    return lengths


def _within(patch: Patch, center: np.ndarray, lengths_mm: np.ndarray) -> np.ndarray:
    up, back, left = offsets_from(patch.grid, center)
    distance = np.sqrt(up * up + back * back + left * left) + np.float32(1e-3)
    row = ((up / distance + 1) * (_MAP_ROWS / 2)).astype(np.intp)
    column = ((np.arctan2(left, back) / np.pi + 1) * (_MAP_COLUMNS / 2)).astype(np.intp) % _MAP_COLUMNS
    return distance <= (_MAP @ lengths_mm).take(row * _MAP_COLUMNS + column, mode="clip")
