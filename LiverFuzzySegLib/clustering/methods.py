"""FCM, AFCM and GA-FCM on weighted samples."""

from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.jit import kernel
from ..errors import InputError
from ..settings import Settings
from . import genetic
from .solver import Problem

MOST_CLASSES = 32
_TRIAL_STEPS = 8  # from each random start: enough to see that two centres are stuck in one class
_ABSURD = 1e100  # under it, a weight times a squared distance cannot overflow
_COLLAPSED_SPREADS = 1e-3


@dataclass(frozen=True, eq=False)
class Partition:
    """The outcome of clustering.

    Attributes
    ----------
    centers
        (classes, dimensions), ascending by the first dimension.
    history
        The objective at the start and after each step.
    converged
        Whether the centres came to rest before `max_iterations`.
    fittest
        Of GA-FCM: the best centres of the first population and of each generation.
    """

    centers: np.ndarray
    history: np.ndarray = field(repr=False)
    converged: bool
    problem: Problem = field(repr=False)
    fittest: np.ndarray | None = field(default=None, repr=False)

    @property
    def generations(self) -> np.ndarray:
        """The objective of each of the `fittest`, and empty for the other methods."""
        return np.zeros(0) if self.fittest is None else self.problem.improve(self.fittest.copy(), 0)

    @property
    def objective(self) -> float:
        """The objective at the final centres."""
        return float(self.history[-1])

    @property
    def beta(self) -> float:
        """AFCM's inverse variance, and 0 for the other methods."""
        return self.problem.beta

    @property
    def memberships(self) -> np.ndarray:
        """(n, classes) for the clustered samples. Each row sums to one."""
        return self.problem.terms(self.centers)[0].T

    @property
    def labels(self) -> np.ndarray:
        """Each sample's nearest centre, counted from 0. Far from all, AFCM's memberships are equal."""
        return replace(self.problem, beta=0.0).terms(self.centers)[1].argmin(axis=0)

    @property
    def collapsed(self) -> bool:
        """Whether two centres have run together."""
        gaps = np.linalg.norm(self.centers[:, None] - self.centers, axis=-1) + np.diag(
            [np.inf] * len(self.centers)
        )
        return bool(
            gaps.min() < _COLLAPSED_SPREADS * _variance(self.problem.samples, self.problem.weights) ** 0.5
        )

    def memberships_of(self, samples: ArrayLike) -> np.ndarray:
        """Return (n, classes) for other samples."""
        return replace(self.problem, samples=_table(samples)).terms(self.centers)[0].T

    def refuse_collapse(self) -> None:
        """Raise `InputError` if two centres have run together."""
        if self.collapsed:
            count = len(self.centers)
            raise InputError(
                f"Two centres ran together: the data do not hold {count} classes. Ask for fewer."
            )


def percent_above_last(objective: np.ndarray) -> np.ndarray:
    """Return a course of the objective in a form to plot: its own values differ only in late digits."""
    last = max(objective[-1], 1e-6 * objective.max(), 1e-300)  # it is 0 if every sample lies on a centre
    return (100 * (objective - objective[-1]) / last).round(4) + 0.0


def fuzzy_cmeans(
    samples: ArrayLike,
    classes: int = 3,
    method: str = "afcm",
    *,
    weights: ArrayLike | None = None,
    start: ArrayLike | None = None,
    **settings: Any,
) -> Partition:
    """Cluster the rows of a table.

    Parameters
    ----------
    samples
        (n, dimensions), or n values.
    weights
        How often each sample counts.
    start
        (classes, dimensions) centres to start from, in place of random samples.
    **settings
        Fields of `Settings`, such as `fuzziness` and `seed`.
    """
    chosen, table = Settings.of(method=method, **settings), _table(samples)
    if chosen.spatial:
        raise InputError("The spatial term needs an image. Use cluster() for that.")
    counts = np.ones(table.shape[1]) if weights is None else np.array(weights, float)
    if counts.shape != table.shape[1:] or not np.all((counts >= 0) & (counts < _ABSURD)):
        raise InputError("Give one weight for each sample, none negative, NaN or absurdly large.")
    partition = fit(table, counts, classes, chosen, start)
    partition.refuse_collapse()
    return partition


def fit(
    samples: np.ndarray, weights: np.ndarray, classes: int, settings: Settings, start: ArrayLike | None = None
) -> Partition:
    """Cluster float64 samples of shape (dimensions, n) with the method of `settings`."""
    if not isinstance(classes, Integral) or not 2 <= classes <= MOST_CLASSES:
        raise InputError(f"The number of classes must be from 2 to {MOST_CLASSES}, not {classes!r}.")
    rng = np.random.default_rng(settings.seed)
    drawn = _distinct_samples(samples, weights, classes, rng)
    beta = 1 / _variance(samples, weights) if settings.method == "afcm" else 0.0
    problem = Problem(samples, weights, settings.fuzziness, beta)
    given = None if start is None else _table(start).T
    if given is not None and given.shape != drawn.shape:
        raise InputError(f"The start needs {classes} centres of {len(samples)} values each.")
    fittest = None
    if settings.method == "ga-fcm":
        fittest = genetic.search(problem, classes, settings, rng, given)
        given = fittest[-1]
    elif given is None and settings.starts == 1:
        given = drawn
    elif given is None:
        others = (_distinct_samples(samples, weights, classes, rng) for _ in range(settings.starts - 1))
        starts = np.array([drawn, *others])
        given = starts[problem.sketch(rng).improve(starts.copy(), _TRIAL_STEPS).argmin()]
    centers, history = problem.solve(given, settings.tolerance, settings.max_iterations)
    return Partition(
        centers[np.lexsort(centers.T[::-1])],
        history,
        len(history) <= settings.max_iterations,
        problem,
        fittest,
    )


def _table(samples: ArrayLike) -> np.ndarray:
    try:
        table = np.array(np.asarray(samples, float).T, order="C", ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError("The samples must be a table of numbers.") from error
    if table.ndim != 2 or not table.size:
        raise InputError("The samples must be a table with a row for each, and not empty.")
    if not abs(table).max() < _ABSURD:
        raise InputError("The samples hold NaN, infinity or absurdly large values. Remove those rows.")
    return table


def _variance(samples: np.ndarray, weights: np.ndarray) -> float:
    mean = (samples * weights).sum(axis=1, keepdims=True) / weights.sum()
    return max(float((np.square(samples - mean) * weights).sum() / weights.sum()), 1e-300)


def _distinct_samples(
    samples: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw samples by weight, no two of them equal: equal centres would never part."""
    drawn = np.empty((count, len(samples)))
    if (found := _draw(samples, weights.copy(), rng.random(count), drawn)) < count:
        raise InputError(f"The data hold only {found} different value(s), too few for {count} classes.")
    return drawn


@kernel
def _draw(samples: np.ndarray, left: np.ndarray, chances: np.ndarray, drawn: np.ndarray) -> int:
    for found in range(len(drawn)):
        rest, chosen = chances[found] * left.sum(), -1
        for n in range(len(left)):
            if left[n] and rest >= 0:
                rest, chosen = rest - left[n], n
        if chosen < 0:
            return found
        for n in range(len(left)):
            same = True
            for axis in range(len(samples)):
                drawn[found, axis] = samples[axis, chosen]
                same &= samples[axis, n] == samples[axis, chosen]
            left[n] *= not same
    return len(drawn)
