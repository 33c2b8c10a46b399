"""A random walk over the regions (Grady, 2006), whose chances come from named evidence.

A walker leaves a region through its borders, the more readily the more they conduct. In each region it may
also stop, as liver or as one of the liver's neighbours. A region's share of walkers that stop as liver
weighs all the paths from it at once, so one gap in a fat plane causes no leak.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import expit

from ..core.jit import kernel
from .block import CoarseBlock

Evidence = Mapping[str, np.ndarray]
Weights = Mapping[str, float]

STOP_RATE = 0.3  # the most for each voxel, where a voxel face conducts at most 1
FLOOR = 0.003  # keeps the log odds of a share finite
_LEAK = 1e-5  # for each voxel, so that walkers stop in an island too
_TOLERANCE, _MOST_STEPS = 1e-7, 300
_OUTSIDE = -20.0  # the log odds of fat and gas


@dataclass(frozen=True)
class Walk:
    """The weights of one walk. Each table gives log odds, and its entry ``bias`` needs no evidence.

    Attributes
    ----------
    liver, neighbours
        The ways in which a walker stops.
    borders
        The ways in which a border conducts.
    verdict
        The log odds of liver, where ``walk`` stands for those of the walkers' share.
    """

    liver: Mapping[str, Weights]
    neighbours: Mapping[str, Weights]
    borders: Mapping[str, Weights]
    verdict: Weights

    def log_odds(self, block: CoarseBlock, regions: Evidence, borders: Evidence) -> np.ndarray:
        """Return the log odds that each region is liver."""
        as_liver, as_other = (
            STOP_RATE * block.sizes * _chance(ways, regions) for ways in (self.liver, self.neighbours)
        )
        conductance = block.inner_faces * _chance(self.borders, borders)
        share = settle(block.regions.pairs, conductance, as_liver + as_other, as_liver, block.sizes).clip(
            0, 1
        )
        odds = weighed(self.verdict, {**regions, "walk": np.log((share + FLOOR) / (1 - share + FLOOR))})
        odds[0] = _OUTSIDE
        return odds


def weighed(weights: Weights, evidence: Evidence) -> np.ndarray:
    """Return the log odds that some evidence adds up to."""
    terms = (np.float32(weight) * evidence[name] for name, weight in weights.items() if name != "bias")
    return reduce(np.add, terms) + np.float32(weights["bias"])


def settle(
    pairs: np.ndarray, conductance: np.ndarray, stopping: np.ndarray, source: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Solve (Laplacian + diag(stopping)) x = source. For the rates of stopping as liver, x is its share."""
    open_ = np.flatnonzero(conductance > _LEAK)
    first, second = pairs[:, open_].astype(np.uint32)
    rates = (each.astype(np.float32) for each in (conductance[open_], stopping + _LEAK * (sizes + 1), source))
    return _conjugate_gradients(first, second, *rates)


def _chance(ways: Mapping[str, Weights], evidence: Evidence) -> np.ndarray:
    return np.sum([expit(weighed(weights, evidence)) for weights in ways.values()], axis=0)


@kernel
def _conjugate_gradients(
    first: np.ndarray, second: np.ndarray, conductance: np.ndarray, stopping: np.ndarray, source: np.ndarray
) -> np.ndarray:
    """Work on the list of borders, since SciPy's solver would need a matrix to be assembled first."""
    count, diagonal, rest = len(source), stopping.copy(), source.copy()
    for n in range(len(first)):
        diagonal[first[n]] += conductance[n]
        diagonal[second[n]] += conductance[n]
    solution, direction, image = np.zeros_like(rest), np.zeros_like(rest), np.zeros_like(rest)
    earlier, start = np.inf, 0.0
    for _ in range(_MOST_STEPS):
        error = 0.0
        for n in range(count):
            error += rest[n] * rest[n] / diagonal[n]
        start = max(start, error)
        if error <= _TOLERANCE * start:
            break
        kept, earlier, curvature = np.float32(error / earlier), error, 0.0
        for n in range(count):
            direction[n] = rest[n] / diagonal[n] + kept * direction[n]
            image[n] = diagonal[n] * direction[n]
        for n in range(len(first)):
            image[first[n]] -= conductance[n] * direction[second[n]]
            image[second[n]] -= conductance[n] * direction[first[n]]
        for n in range(count):
            curvature += direction[n] * image[n]
        step = np.float32(error / curvature)
        for n in range(count):
            solution[n] += step * direction[n]
            rest[n] -= step * image[n]
    return solution
