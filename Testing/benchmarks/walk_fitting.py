"""Fitting a walk's weights by stochastic gradient descent. A gradient costs one more solution."""

from dataclasses import asdict

import numpy as np
from scipy.special import expit

from LiverFuzzySegLib.liver.walk import FLOOR, STOP_RATE, Walk, settle, weighed

RATE, DECAY = 0.06, 0.012  # Adam's, for evidence of unit spread
DOUBT = 0.01  # of the references: a confident error costs no more than this allows


def fit_walk(start, examples, evidence_of, steps, rng):
    """Return a walk with the tables of `start`. Every weight keeps its sign, which is what anatomy says."""
    parts = asdict(start)
    parts["verdict"] = {"": parts["verdict"]}
    walk = Walk(**{**parts, "verdict": parts["verdict"][""]})  # shares its tables with `parts`
    optimisers = {
        (part, way): Adam(table, *statistics(examples, evidence_of, part == "borders", table))
        for part, ways in parts.items()
        for way, table in ways.items()
    }
    chances = np.array([each.weight for each in examples])
    for step, index in enumerate(rng.choice(len(examples), steps, p=chances / chances.sum())):
        rate = RATE * min(1, step / 30 + 0.1, 1.6 * (1 - step / steps) + 0.02)
        for key, gradient in gradients(walk, examples[index], *evidence_of(examples[index])):
            optimisers[key].step(gradient, rate)
    return walk


def statistics(examples, evidence_of, on_borders, table):
    """Return the mean and the spread of a table's evidence near the liver's surface."""
    columns = []
    for example in examples[:: max(len(examples) // 25, 1)]:
        near = example.near_surface[example.block.regions.pairs[0]] if on_borders else example.near_surface
        evidence = evidence_of(example)[on_borders]
        columns.append([evidence[name][near] if name in evidence else np.zeros(near.sum()) for name in table])
    values, names = np.hstack(columns), np.array(list(table))
    return values.mean(axis=1), np.select(
        [names == "bias", names == "walk"], [1, 2], values.std(axis=1).clip(0.25)
    )


def gradients(walk, example, regions, borders):
    """Yield the gradient of the weighted cross-entropy for each table."""
    block, (first, second) = example.block, example.block.regions.pairs
    chances = {
        part: {
            way: expit(weighed(table, borders if part == "borders" else regions))
            for way, table in ways.items()
        }
        for part, ways in (("liver", walk.liver), ("neighbours", walk.neighbours), ("borders", walk.borders))
    }
    as_liver, as_other = (
        STOP_RATE * block.sizes * sum(chances[part].values()) for part in ("liver", "neighbours")
    )
    system = block.regions.pairs, block.inner_faces * sum(chances["borders"].values()), as_liver + as_other
    share = settle(*system, as_liver, block.sizes).clip(0, 1)
    regions = {**regions, "walk": np.log((share + FLOOR) / (1 - share + FLOOR))}
    chance = expit(weighed(walk.verdict, regions))
    doubted = DOUBT + (1 - 2 * DOUBT) * chance
    by_odds = (
        example.importance * (doubted - example.truth) * chance * (1 - chance) / (doubted * (1 - doubted))
    )
    yield ("verdict", ""), summed(walk.verdict, regions, by_odds)
    by_share = by_odds * walk.verdict["walk"] * (1 / (share + FLOOR) + 1 / (1 - share + FLOOR))
    adjoint = settle(*system, by_share, block.sizes)
    by_chance = {
        "liver": STOP_RATE * block.sizes * adjoint * (1 - share),
        "neighbours": -STOP_RATE * block.sizes * adjoint * share,
        "borders": -block.inner_faces * (adjoint[first] - adjoint[second]) * (share[first] - share[second]),
    }
    for part, ways in chances.items():
        for way, each in ways.items():
            evidence = borders if part == "borders" else regions
            yield (part, way), summed(getattr(walk, part)[way], evidence, by_chance[part] * each * (1 - each))


def summed(table, evidence, by_odds):
    return np.array([by_odds.sum() if name == "bias" else by_odds @ evidence[name] for name in table])


class Adam:
    """Moves one table in place, as if its evidence were centred and of unit spread."""

    def __init__(self, table, mean, spread):
        self.table, self.spread, self.count = table, spread, 0
        self.is_bias = np.array(list(table)) == "bias"
        self.basis = np.diag(1 / spread) - np.outer(mean / spread, self.is_bias)
        self.signs = np.sign(list(table.values())) * ~self.is_bias
        self.first, self.second = np.zeros((2, len(table)))

    def step(self, gradient, rate):
        weights, gradient = np.array(list(self.table.values()), float), self.basis @ gradient
        if self.count > 5:  # one scan with a lost lobe must not throw the weights
            most = 4 * np.sqrt(self.second / (1 - 0.99**self.count))
            gradient = gradient.clip(-most, most)
        self.count += 1
        self.first += 0.1 * (gradient - self.first)
        self.second += 0.01 * (gradient**2 - self.second)
        move = self.first / (1 - 0.9**self.count) / (np.sqrt(self.second / (1 - 0.99**self.count)) + 1e-4)
        move = rate * (move + DECAY * weights * self.spread * ~self.is_bias)
        move *= (weights - move / self.spread) * self.signs >= 0
        self.table.update(zip(self.table, (weights - move @ self.basis).tolist(), strict=True))
