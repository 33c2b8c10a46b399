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
_SATURATED, _HALVINGS = 35.0, 8  # from here on 1 - exp(-x) is all but 1; halved so often, its series is short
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
        steps = iterate(self.samples, self.weights, self.fuzziness, self.beta, tolerance, centers, history)
        return centers[0], history[0, : steps + 1]

    def improve(self, population: np.ndarray, steps: int) -> np.ndarray:
        """Take some steps from each set of centres, in place, and return the objective of each."""
        history = np.zeros((len(population), steps + 1))
        iterate(self.samples, self.weights, self.fuzziness, self.beta, -1.0, population, history)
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
        centers, count = np.array(centers, float, order="C"), self.samples.shape[1]
        (share, distance), (nearest, total) = np.empty((2, len(centers), count)), np.empty((2, count))
        _terms(self.samples, 0, count, centers, self.fuzziness, self.beta, share, distance, nearest, total)
        return share / total, distance

    def moved(self, centers: np.ndarray, pull: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the next centres and the objective, given each sample's summed membership ** m."""
        sums = np.zeros((len(centers), len(self.samples) + 1))
        ones = np.ones(self.samples.shape[1])
        objective = _accumulate(self.samples, 0, len(ones), self.beta, np.sqrt(pull), ones, distance, sums)
        centers = centers.copy()
        _move(centers, sums)
        return centers, objective


@kernel
def iterate(
    samples: np.ndarray,
    weights: np.ndarray,
    fuzziness: float,
    beta: float,
    tolerance: float,
    population: np.ndarray,
    history: np.ndarray,
) -> int:
    """Step each set of centres in place, until it rests or its row of `history` is full. Count the steps."""
    dimensions, count = samples.shape
    classes, block = population.shape[1], min(count, _BLOCK)
    share, distance = np.empty((classes, block)), np.empty((classes, block))
    factor, total, sums = np.empty(block), np.empty(block), np.empty((classes, dimensions + 1))
    step = 0
    for member in range(len(population)):
        centers, shift = population[member], np.inf
        for step in range(history.shape[1]):
            sums.fill(0.0)
            objective = 0.0
            for first in range(0, count, block):
                size = min(block, count - first)
                _terms(samples, first, size, centers, fuzziness, beta, share, distance, factor, total)
                if fuzziness != 2:  # so that the square of a share is its power
                    for n in range(size):
                        total[n] **= fuzziness / 2
                        for c in range(classes):
                            share[c, n] **= fuzziness / 2
                for n in range(np.uint64(size)):
                    factor[n] = weights[np.uint64(first) + n] / (total[n] * total[n])
                objective += _accumulate(samples, first, size, beta, share, factor, distance, sums)
            history[member, step] = objective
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
    share: np.ndarray,
    distance: np.ndarray,
    nearest: np.ndarray,
    total: np.ndarray,
) -> None:
    """Fill in `size` samples from the `first` on. A membership is a share over the total.

    A histogram is so short that each loop and each slice counts. Unsigned indices vectorise.
    """
    at, count, last = np.uint64(first), np.uint64(size), len(samples) - 1
    for n in range(count):
        nearest[n], total[n] = np.inf, 0.0
    for c in range(len(centers)):
        for axis in range(len(samples)):
            center, pending = centers[c, axis], np.inf if axis < last or beta else 0.0
            for n in range(count):
                away = (samples[axis, at + n] - center) ** 2 + (distance[c, n] if axis else _ON_CENTRE)
                distance[c, n], nearest[n] = (
                    away,
                    away + pending if away + pending < nearest[n] else nearest[n],
                )
        for n in range(np.uint64(size if beta else 0)):
            away = _saturated(beta * distance[c, n])
            distance[c, n], nearest[n] = away, away if away < nearest[n] else nearest[n]
    for c in range(len(centers)):
        for n in range(count):
            ratio = nearest[n] / distance[c, n]  # at most 1, so that no power of it overflows
            share[c, n] = ratio = ratio if fuzziness == 2 else ratio ** (1 / (fuzziness - 1))
            total[n] += ratio


@kernel
def _saturated(x: float) -> float:
    """Return 1 - exp(-x) to the last digits or so. Unlike `expm1`, this vectorises."""
    part, y = (x if x < _SATURATED else 0.0) / 2**_HALVINGS, 1.0
    for power in range(10, 1, -1):
        y = 1 - y * part * (1 / power)
    y *= part
    for _ in range(_HALVINGS):
        y *= 2 - y
    return 1.0 if x >= _SATURATED else y if y > _ON_CENTRE else _ON_CENTRE


@kernel
def _accumulate(
    samples: np.ndarray,
    first: int,
    size: int,
    beta: float,
    share: np.ndarray,
    factor: np.ndarray,
    distance: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Add to each class's weighted sum of samples and, last in its row, the sum of the weights.

    A sample pulls with the square of its share times its factor. The objective is returned.
    """
    objective, at, fading = 0.0, np.uint64(first), 1.0 if beta else 0.0
    for c in range(len(share)):
        for axis in range(len(samples)):
            cost = total = moment = 0.0
            for n in range(np.uint64(size)):
                pull = share[c, n] * share[c, n] * factor[n]
                weight = pull * (1 - fading * distance[c, n])
                cost += pull * distance[c, n]
                total += weight
                moment += weight * samples[axis, at + n]
            sums[c, axis] += moment
        sums[c, -1] += total
        objective += cost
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
