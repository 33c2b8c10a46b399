"""The one solver: FCM or AFCM over weighted samples of any dimension.

With distances D, a sample's membership is proportional to D ** (-1 / (m - 1)). FCM takes the
squared distance d for D, and AFCM takes 1 - exp(-beta d) (Wu and Yang, 2002). Here beta = 0 means FCM.
Samples are (dimensions, n), so that the inner loops run along memory; centres are (classes, dimensions).
"""

from dataclasses import dataclass, replace

import numpy as np

from ..core.jit import kernel

_BLOCK = 512  # samples at a time, so that the scratch arrays stay in the first-level cache
_SKETCH_LEVELS, _SKETCH_SAMPLES = 128, 2048  # enough to tell one basin of the objective from another
_ON_CENTRE = 1e-300  # the distance that stands for zero: such a sample belongs to that centre alone


@dataclass(frozen=True, eq=False)
class Problem:
    """Weighted samples and the distance under which they are clustered."""

    samples: np.ndarray
    weights: np.ndarray
    fuzziness: float
    beta: float

    def solve(self, start: np.ndarray, tolerance: float, most_steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Iterate from `start`; return the centres, and the objective before each step and at the end."""
        centers, history = np.array(start, float, order="C")[None], np.zeros((1, most_steps + 1))
        steps = _iterate(self.samples, self.weights, self.fuzziness, self.beta, tolerance, centers, history)
        return centers[0], history[0, : steps + 1]

    def improve(self, population: np.ndarray, steps: int) -> np.ndarray:
        """Take some steps from each set of centres, in place, and return the objective of each."""
        history = np.zeros((len(population), steps + 1))
        _iterate(self.samples, self.weights, self.fuzziness, self.beta, -1.0, population, history)
        return history[:, -1]

    def sketch(self, rng: np.random.Generator) -> "Problem":
        """Return nearly the same problem with few samples: merged levels, or a draw from a table."""
        samples, weights = self.samples, self.weights
        if len(samples) == 1 and len(weights) > _SKETCH_LEVELS:
            # Half by value and half by rank, so that neither an outlier nor a crowd takes all levels.
            place = (samples[0] - samples.min()) / np.ptp(samples) + samples[0].argsort().argsort() / len(
                weights
            )
            level = (place * (_SKETCH_LEVELS - 1) / 2).astype(int)
            totals, moments = np.bincount(level, weights), np.bincount(level, weights * samples[0])
            used = totals > 0
            return replace(self, samples=(moments[used] / totals[used])[None], weights=totals[used])
        if len(weights) > _SKETCH_SAMPLES:
            drawn = rng.choice(len(weights), _SKETCH_SAMPLES, p=weights / weights.sum())
            return replace(self, samples=samples.take(drawn, axis=1), weights=np.ones(_SKETCH_SAMPLES))
        return self

    def terms(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the membership in each class and the distance to it, both (classes, n)."""
        membership, distance = np.empty((2, len(centers), self.samples.shape[1]))
        centers, count = np.array(centers, float, order="C"), self.samples.shape[1]
        _terms(self.samples, 0, count, centers, self.fuzziness, self.beta, membership, distance)
        return membership, distance

    def moved(self, centers: np.ndarray, pull: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the next centres and the objective, given each sample's summed membership ** m."""
        sums = np.zeros((len(centers), len(self.samples) + 1))
        objective = _accumulate(self.samples, 0, self.samples.shape[1], self.beta, pull, distance, sums)
        centers = centers.copy()
        _move(centers, sums)
        return centers, objective


@kernel
def _iterate(
    samples: np.ndarray,
    weights: np.ndarray,
    fuzziness: float,
    beta: float,
    tolerance: float,
    population: np.ndarray,
    history: np.ndarray,
) -> int:
    dimensions, count = samples.shape
    classes = population.shape[1]
    pull, distance = np.empty((classes, _BLOCK)), np.empty((classes, _BLOCK))
    sums = np.empty((classes, dimensions + 1))
    step = 0
    for member in range(len(population)):
        centers, shift = population[member], np.inf
        for step in range(history.shape[1]):
            sums.fill(0.0)
            for first in range(0, count, _BLOCK):
                size = min(_BLOCK, count - first)
                _terms(samples, first, size, centers, fuzziness, beta, pull, distance)
                for row in pull:
                    _weigh(row, weights[first : first + size], fuzziness)
                history[member, step] += _accumulate(samples, first, size, beta, pull, distance, sums)
            if shift < tolerance or step == history.shape[1] - 1:
                break
            shift = _move(centers, sums)
    return step


@kernel
def _terms(
    samples: np.ndarray,
    first: int,
    size: int,
    centers: np.ndarray,
    fuzziness: float,
    beta: float,
    membership: np.ndarray,
    distance: np.ndarray,
) -> None:
    nearest, total = np.full(size, np.inf), np.zeros(size)
    for c in range(len(centers)):
        away = distance[c]
        away[:size].fill(_ON_CENTRE)
        for axis in range(len(samples)):
            values, center = samples[axis][first : first + size], centers[c, axis]
            for n in range(size):
                away[n] += (values[n] - center) ** 2
        if beta:
            for n in range(size):
                away[n] = max(-np.expm1(-beta * away[n]), _ON_CENTRE)
        for n in range(size):
            nearest[n] = min(nearest[n], away[n])
    for c in range(len(centers)):
        share, away = membership[c], distance[c]
        for n in range(size):
            share[n] = nearest[n] / away[n]  # at most 1, so that no power of it overflows
        if fuzziness != 2:
            for n in range(size):
                share[n] **= 1 / (fuzziness - 1)
        for n in range(size):
            total[n] += share[n]
    for share in membership:
        for n in range(size):
            share[n] /= total[n]


@kernel
def _weigh(membership: np.ndarray, weights: np.ndarray, fuzziness: float) -> None:
    if fuzziness == 2:
        for n in range(len(weights)):
            membership[n] *= membership[n] * weights[n]
    else:
        for n in range(len(weights)):
            membership[n] = membership[n] ** fuzziness * weights[n]


@kernel
def _accumulate(
    samples: np.ndarray,
    first: int,
    size: int,
    beta: float,
    pull: np.ndarray,
    distance: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Add to each class's weighted sum of samples and, last in its row, the sum of the weights."""
    objective = 0.0
    for c in range(len(pull)):
        weight, away, total = pull[c], distance[c], 0.0
        for n in range(size):
            objective += weight[n] * away[n]
            if beta:
                weight[n] *= 1 - away[n]
            total += weight[n]
        sums[c, -1] += total
        for axis in range(len(samples)):
            values, total = samples[axis][first : first + size], 0.0
            for n in range(size):
                total += weight[n] * values[n]
            sums[c, axis] += total
    return objective


@kernel
def _move(centers: np.ndarray, sums: np.ndarray) -> float:
    """Move the centres to their weighted means and return the longest move."""
    shift = 0.0
    for c in range(len(centers)):
        if sums[c, -1] > 0:  # an AFCM centre far from every sample feels no pull
            for axis in range(centers.shape[1]):
                mean = sums[c, axis] / sums[c, -1]
                shift = max(shift, abs(mean - centers[c, axis]))
                centers[c, axis] = mean
    return shift
