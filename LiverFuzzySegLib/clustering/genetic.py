"""The genetic search for the centres from which GA-FCM starts."""

import numpy as np

from ..core.jit import kernel
from ..settings import Settings
from .solver import Problem

_STEPS = 1  # FCM steps that a chromosome takes before its cost is read


def search(
    problem: Problem, classes: int, settings: Settings, rng: np.random.Generator, start: np.ndarray | None
) -> np.ndarray:
    """Return the best centres of the first population, which `start` joins, and of each generation."""
    low, high = problem.samples.min(axis=1), problem.samples.max(axis=1)
    sketch = problem.sketch(rng)
    size = settings.population
    elite, crossed, mutated = (
        int(size * share + 1e-9) for share in (settings.elite, settings.crossover, settings.mutation)
    )
    population = rng.uniform(low, high, (size, classes, len(low)))
    if start is not None:
        population[0] = start
    population = np.take_along_axis(population, population[..., :1].argsort(axis=1), axis=1)  # genes line up
    cost = sketch.improve(population, _STEPS)
    fittest = [population[cost.argmin()]]
    for _ in range(settings.generations):
        order = np.argsort(cost, kind="stable")
        chance = rng.random((size, 4 + classes + len(low)))
        population, cost = _bred(population, order, elite, crossed, mutated, low, high, chance), cost[order]
        cost[elite:] = sketch.improve(population[elite:], _STEPS)
        fittest.append(population[cost.argmin()])
    return np.array(fittest)


@kernel
def _bred(
    parents: np.ndarray,
    order: np.ndarray,
    elite: int,
    crossed: int,
    mutated: int,
    low: np.ndarray,
    high: np.ndarray,
    chance: np.ndarray,
) -> np.ndarray:
    """Return the next generation, given the parents' `order` of merit and a row of random numbers a child."""
    size, classes, dimensions = parents.shape
    children = np.empty((size, classes, dimensions))
    for n in range(size):
        luck = chance[n]
        # The lesser of two ranks wins a tournament.
        mother = order[n if n < elite else int(size * min(luck[0], luck[1]))]
        father = order[int(size * min(luck[2], luck[3]))] if elite <= n < elite + crossed else mother
        for gene in range(classes):
            parent = father if luck[4 + gene] < 0.5 else mother
            mutates = n >= size - mutated and gene == int(classes * luck[2])
            for axis in range(dimensions):
                fresh = low[axis] + luck[4 + classes + axis] * (high[axis] - low[axis])
                children[n, gene, axis] = fresh if mutates else parents[parent, gene, axis]
    return children
