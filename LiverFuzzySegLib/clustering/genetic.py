"""The genetic search for the centres from which GA-FCM starts."""

import numpy as np

from ..core.jit import kernel
from ..core.ranks import rank
from ..settings import Settings
from .solver import Problem, iterate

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
    chance = rng.random((settings.generations, size, 4 + classes + len(low)))
    terms = sketch.samples, sketch.weights, sketch.fuzziness, sketch.beta
    return _evolve(*terms, population, elite, crossed, mutated, low, high, chance)


@kernel
def _evolve(
    samples: np.ndarray,
    weights: np.ndarray,
    fuzziness: float,
    beta: float,
    population: np.ndarray,
    elite: int,
    crossed: int,
    mutated: int,
    low: np.ndarray,
    high: np.ndarray,
    chance: np.ndarray,
) -> np.ndarray:
    """Breed a generation for each table of random numbers, and return the best centres of each."""
    size, classes, dimensions = population.shape
    fittest, history = np.empty((len(chance) + 1, classes, dimensions)), np.empty((size, _STEPS + 1))
    order, cost, kept = np.empty(size, np.int64), np.empty(size), 0
    for generation in range(len(fittest)):
        iterate(samples, weights, fuzziness, beta, -1.0, population[kept:], history[kept:])
        for n in range(size):
            cost[n] = history[n, -1]
        rank(cost, order)
        for gene in range(classes):
            for axis in range(dimensions):
                fittest[generation, gene, axis] = population[order[0], gene, axis]
        if generation < len(chance):
            population = _bred(population, order, elite, crossed, mutated, low, high, chance[generation])
            kept = elite  # they come first, and keep their centres and their cost
            for n in range(elite):
                history[n, -1] = cost[order[n]]
    return fittest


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
