"""Fuzzy classes of the voxels of a patch, each of which is a vector with a value for every phase."""

from dataclasses import dataclass, replace

import numpy as np

from ..clustering.methods import Partition, fit
from ..core.lazy import cached_property
from ..settings import Settings

_MOST_LEVELS, _MOST_BINS = 96, 100_000  # of the histogram: along one phase, and over all phases
_STEP_HU = 1.5  # well under the noise that smoothing leaves; times the number of phases
_CLASSES_A_PHASE = 2  # more for each further phase, in which tissue may be darker or brighter
_VECTOR_TOLERANCE_HU = 0.02  # far under the step of the histogram, whose many bins make each round slow
_TAILS = 0.02  # of the voxels lie beyond the outermost starting centres


@dataclass(frozen=True, eq=False)
class Classes:
    """Classes fitted to a histogram. Whatever is worked out for its nodes can be painted on the voxels.

    Attributes
    ----------
    nodes
        (nodes, phases): the vectors of the histogram's bins.
    codes
        The node of each voxel.
    """

    nodes: np.ndarray
    codes: np.ndarray
    partition: Partition

    @classmethod
    def fit(
        cls, values: np.ndarray, weight: np.ndarray, count: int, settings: Settings, flattening: float = 1
    ) -> "Classes | None":
        """Cluster (phases, k, j, i) values by weight, or return None if they are too alike.

        The counts of the histogram are raised to `flattening`: under 1, rare tissue gets classes too.
        """
        counted, count = weight > 0, count + _CLASSES_A_PHASE * (len(values) - 1)
        if not counted.any():
            return None
        nodes, codes = _binned(values, counted)
        counts = np.bincount(codes[counted], weight[counted], len(nodes))
        used = np.flatnonzero(counts)
        if len(used) < count:
            return None
        samples, weights = nodes[used], counts[used] ** flattening
        if len(values) > 1:
            settings = replace(settings, tolerance=max(settings.tolerance, _VECTOR_TOLERANCE_HU))
        start = _start(samples, weights, count)
        return cls(nodes, codes, fit(np.ascontiguousarray(samples.T), weights, count, settings, start))

    @property
    def centers(self) -> np.ndarray:
        """(classes, phases), ascending by the first phase."""
        return self.partition.centers

    @cached_property
    def memberships(self) -> np.ndarray:
        """(nodes, classes).

        Beyond the outermost centres, memberships drift back towards equal shares, and so what is darker
        than the darkest class would be partly liver. Such a node counts as lying at that centre.
        """
        return self.partition.memberships_of(np.clip(self.nodes, self.centers.min(0), self.centers.max(0)))

    def histogram(self, part: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Return the share of a part of the patch that lies at each node."""
        counts = np.bincount(self.codes[part], weight[part], len(self.nodes))
        return counts / max(counts.sum(), 1e-9)

    def nearest_tissue(self, histogram: np.ndarray, reach_hu: float) -> np.ndarray:
        """Return the median vector of what lies within about `reach_hu` of normal liver."""
        weights = histogram * np.exp(-np.square(self.nodes / reach_hu).sum(axis=1) / 2)
        return quantile(self.nodes, weights, 0.5) if weights.any() else np.zeros(self.nodes.shape[1])

    def paint(self, entries: np.ndarray) -> np.ndarray:
        """Return a float32 image with each node's entry."""
        return entries.astype(np.float32).take(self.codes)


def quantile(samples: np.ndarray, weights: np.ndarray, share: float) -> np.ndarray:
    """Return a weighted quantile of each column of (n, columns), interpolated so that it moves smoothly."""
    found = []
    for column in samples.T:
        order = column.argsort()
        sorted_weights = weights[order] + 1e-12
        running = sorted_weights.cumsum()
        found.append(np.interp(share * running[-1], running - sorted_weights / 2, column[order]))
    return np.array(found)


def _start(samples: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Return centres that are evenly spaced along each phase in turn, and typical in the others."""
    lows, medians, highs = (quantile(samples, weights, each) for each in (_TAILS, 0.5, 1 - _TAILS))
    start = np.tile(medians, (count, 1))
    for phase, (low, high) in enumerate(zip(lows, highs, strict=True)):
        own = start[phase :: len(medians), phase]
        own[:] = np.linspace(low, high, len(own))
    return start


def _binned(values: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the occupied nodes of a lattice over the counted values, and the nearest for each voxel."""
    most = min(_MOST_LEVELS, round(_MOST_BINS ** (1 / len(values))))
    axes, codes = [], np.zeros(counted.shape, np.intp)
    for phase in values:
        own = phase[counted]
        step = max(_STEP_HU * len(values), float(np.ptp(own)) / most)
        first, last = round(float(own.min()) / step), round(float(own.max()) / step)
        axes.append(step * np.arange(first, last + 1))
        codes = codes * len(axes[-1]) + (np.rint(phase / step).clip(first, last) - first).astype(np.intp)
    held = np.bincount(codes.ravel()) > 0
    index = np.unravel_index(np.flatnonzero(held), [len(each) for each in axes])
    nodes = np.column_stack([each[at] for each, at in zip(axes, index, strict=True)])
    return nodes, (held.cumsum() - 1)[codes]
