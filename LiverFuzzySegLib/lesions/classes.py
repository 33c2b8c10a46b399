"""Fuzzy classes of the voxels of a patch, each of which is a vector with a value for every phase."""

from dataclasses import dataclass, replace

import numpy as np

from ..clustering.methods import Partition, fit
from ..core.jit import kernel
from ..core.lazy import cached_property
from ..core.ranks import weighted_quantile
from ..imaging.separable import as_float32
from ..settings import Settings

_MOST_LEVELS, _MOST_BINS = 96, 100_000  # of the histogram: along one phase, and over all phases
_STEP_HU = 1.5  # well under the noise that smoothing leaves; times the number of phases
_CLASSES_A_PHASE = 2  # more for each further phase, in which tissue may be darker or brighter
_VECTOR_TOLERANCE_HU = 0.02  # far under the step of the histogram, whose many bins make each round slow
_START_SHARES = np.array([0.02, 0.5, 0.98])  # of the voxels: the lowest, a typical and the highest start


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
        count += _CLASSES_A_PHASE * (len(values) - 1)
        most = min(_MOST_LEVELS, round(_MOST_BINS ** (1 / len(values))))
        codes, flat = np.zeros(weight.shape, np.intp), as_float32(weight).ravel()
        nodes = _binned(as_float32(values).reshape(len(values), -1), flat, most, codes.ravel())
        counts = _counted(codes.ravel(), flat, flat > 0, len(nodes))
        used = counts.nonzero()[0]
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
        return self.partition.memberships_of(self.nodes.clip(self.centers.min(0), self.centers.max(0)))

    def histogram(self, part: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Return the share of a part of the patch that lies at each node."""
        counts = _counted(self.codes.ravel(), as_float32(weight).ravel(), part.ravel(), len(self.nodes))
        return counts / max(counts.sum(), 1e-9)

    def nearest_tissue(self, histogram: np.ndarray, reach_hu: float) -> np.ndarray:
        """Return the median vector of what lies within about `reach_hu` of normal liver."""
        weights = histogram * np.exp(-np.square(self.nodes / reach_hu).sum(axis=1) / 2)
        return weighted_quantile(self.nodes, weights, 0.5) if weights.any() else np.zeros(self.nodes.shape[1])

    def paint(self, entries: np.ndarray) -> np.ndarray:
        """Return a float32 image with each node's entry."""
        return entries.astype(np.float32).take(self.codes)


def _start(samples: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Return centres that are evenly spaced along each phase in turn, and typical in the others."""
    start = np.empty((count, samples.shape[1]))
    for phase, (low, median, high) in enumerate(weighted_quantile(samples, weights, _START_SHARES).tolist()):
        start[:, phase], own = median, start[phase :: samples.shape[1], phase]
        own[:] = low + (high - low) / max(len(own) - 1, 1) * np.arange(len(own))
    return start


@kernel
def _counted(codes: np.ndarray, weight: np.ndarray, part: np.ndarray, nodes: int) -> np.ndarray:
    counts = np.zeros(nodes)
    for n in range(len(codes)):
        if part[n]:
            counts[codes[n]] += weight[n]
    return counts


@kernel
def _binned(values: np.ndarray, weight: np.ndarray, most: int, codes: np.ndarray) -> np.ndarray:
    """Return the occupied nodes of a lattice over the values that weigh, and write each voxel's nearest."""
    lattice, size = np.empty((len(values), 3)), 1
    for phase, own in enumerate(values):
        low, high = np.inf, -np.inf
        for n in range(len(own)):
            if weight[n] > 0:
                low, high = min(low, own[n]), max(high, own[n])
        if low > high:
            return np.empty((0, len(values)))
        step = max(_STEP_HU * len(values), (high - low) / most)
        first, last = np.rint(low / step), np.rint(high / step)
        levels = int(last - first) + 1
        lattice[phase, 0], lattice[phase, 1], lattice[phase, 2], size = step, first, levels, size * levels
        for n in range(len(own)):
            codes[n] = codes[n] * levels + min(max(int(np.rint(own[n] / step) - first), 0), levels - 1)
    node, nodes, count = np.zeros(size, np.int64), np.empty((min(size, len(codes)), len(values))), 0
    for code in codes:
        node[code] = 1
    for code in range(size):
        if node[code]:
            node[code], rest = count, code
            for phase in range(len(values) - 1, -1, -1):
                rest, level = divmod(rest, int(lattice[phase, 2]))
                nodes[count, phase] = lattice[phase, 0] * (lattice[phase, 1] + level)
            count += 1
    for n in range(len(codes)):
        codes[n] = node[codes[n]]
    return nodes[:count]
