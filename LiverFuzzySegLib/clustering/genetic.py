"""The genetic search for the centres from which GA-FCM starts."""

import numpy as np

from ..settings import Settings
from .solver import Problem

_STEPS = 2  # FCM steps that a chromosome takes before its cost is read


def search(
    problem: Problem, classes: int, settings: Settings, rng: np.random.Generator, start: np.ndarray | None
) -> np.ndarray:
    """Return the best centres of the last generation. A given `start` joins the first one."""
    low, high = problem.samples.min(axis=1), problem.samples.max(axis=1)
    sketch = problem.sketch(rng)
    size = settings.population
    elite, crossed, mutated = (
        int(size * share + 1e-9) for share in (settings.elite, settings.crossover, settings.mutation)
    )
    population = rng.uniform(low, high, (size, classes, len(low)))
    if start is not None:
        population[0] = start
    cost = sketch.improve(population, _STEPS)
    for _ in range(settings.generations):
        # Sorted genes line up between parents, and sorted members make a tournament a minimum.
        ranked = population[np.argsort(cost, kind="stable")]
        ranked = np.take_along_axis(ranked, ranked[..., :1].argsort(axis=1), axis=1)
        winners = rng.integers(size, size=(2, size + crossed)).min(axis=0)
        winners[:elite] = np.arange(elite)
        population = ranked[winners[:size]]
        children = population[elite : elite + crossed]
        swapped = rng.random((crossed, classes, 1)) < 0.5
        np.copyto(children, ranked[winners[size:]], where=swapped)
        mutants = np.arange(size - mutated, size)
        population[mutants, rng.integers(classes, size=mutated)] = rng.uniform(low, high, (mutated, len(low)))
        cost = np.concatenate([np.sort(cost)[:elite], sketch.improve(population[elite:], _STEPS)])
    return population[cost.argmin()]
