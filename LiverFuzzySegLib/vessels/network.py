"""The voxels of a mask as a graph, in which each is joined to its 26 neighbours."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..core.threads import together
from ..core.volume import indices
from ..imaging.runs import Runs

_FORWARD = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


@dataclass(frozen=True, eq=False)
class Network:
    """Nodes in the order of `mask.nonzero()`, and each edge between them once.

    Attributes
    ----------
    index
        (nodes, 3): the voxel of each node.
    first, second, length_mm
        The two nodes of each edge, and its length.
    """

    index: np.ndarray
    first: np.ndarray
    second: np.ndarray
    length_mm: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, spacing: np.ndarray) -> "Network":
        """Build the graph of a boolean mask."""
        index = indices(mask)
        _, rows, columns = framed = np.add(mask.shape, 2)
        strides = np.array([rows * columns, columns, 1])
        flat = (index + 1) @ strides
        numbers = np.zeros(framed.prod(), np.int32)
        numbers[flat] = np.arange(1, len(flat) + 1)
        neighbours = numbers[flat[:, None] + _FORWARD @ strides]
        first, step = neighbours.nonzero()
        lengths = np.linalg.norm(_FORWARD * spacing, axis=1)
        return cls(index, first, neighbours[first, step] - 1, lengths[step])

    def __len__(self) -> int:
        return len(self.index)

    def pieces(self, joined: np.ndarray | None = None) -> np.ndarray:
        """Number the connected pieces from 0, using all edges or only those that are `joined`."""
        edges = slice(None) if joined is None else joined
        return csgraph.connected_components(self._matrix(self.length_mm, edges), directed=False)[1]

    def spread(self, sources: np.ndarray, cost: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
        """Grow fronts from some nodes, by length or by a positive `cost` of each edge.

        Returns
        -------
        total, previous, source
            For each node: the least cost, the node before it and the node at which its path starts.
            Where there is none, the cost is infinite and the nodes are negative.
        """
        matrix = self._matrix(self.length_mm if cost is None else cost, slice(None))
        return csgraph.dijkstra(matrix, False, sources, return_predecessors=True, min_only=True)

    def _matrix(self, weights: np.ndarray, edges: np.ndarray | slice) -> sparse.csr_array:
        starts = np.searchsorted(self.first[edges], np.arange(len(self) + 1)).astype(np.int32)
        return sparse.csr_array((weights[edges], self.second[edges], starts), (len(self), len(self)))


def best_of_each(groups: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Return the position of the highest `merit` in each group, in the order of the groups' numbers."""
    order = np.lexsort((-merit, groups))
    return order[np.flatnonzero(np.diff(groups[order], prepend=-1))]


def means_of_each(groups: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the rows in each group. Groups are numbered from 0, without gaps."""
    sums = np.column_stack([np.bincount(groups, column * weights) for column in rows.T])
    return sums / np.bincount(groups, weights)[:, None]


@dataclass(frozen=True, eq=False)
class Pieces:
    """The connected pieces of a mask on an isotropic grid. Lengths are in voxels.

    Attributes
    ----------
    index, number
        Of each voxel of the mask: where it lies, and its piece.
    size, center
        Of each piece.
    sprawl
        Its radius of gyration over that of a ball of its size: 1 for a ball, 1.5 for a rod of 4 to 1.
    """

    index: np.ndarray
    number: np.ndarray
    size: np.ndarray
    center: np.ndarray
    sprawl: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray) -> "Pieces":
        """Measure the pieces of a boolean mask."""
        index, runs = together(lambda: indices(mask), lambda: Runs.of(mask, corners=True))
        number = runs.piece.repeat(runs.lengths)
        size, center = np.bincount(number), means_of_each(number, index, np.ones(len(index)))
        squared = sum(np.square(own - each.take(number)) for own, each in zip(index.T, center.T, strict=True))
        gyration = np.sqrt(np.bincount(number, squared) / size)
        return cls(index, number, size, center, gyration / (np.sqrt(3 / 5) * ball_radius(size)))

    def values(self, voxels: np.ndarray) -> np.ndarray:
        """Return the value of an image at each voxel of the mask."""
        return voxels[tuple(self.index.T)]

    def share(self, chosen: np.ndarray) -> np.ndarray:
        """Return the share of each piece's voxels that are `chosen`."""
        return np.bincount(self.number, chosen) / self.size

    def voxels_of(self, chosen: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return an index of the voxels of the pieces that are `chosen`."""
        return tuple(self.index[chosen[self.number]].T)


def ball_radius(size: np.ndarray) -> np.ndarray:
    """Return the radius of a ball of this volume."""
    return np.cbrt(3 * size / (4 * np.pi))
