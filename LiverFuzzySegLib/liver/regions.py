"""Small regions that stop at edges, the faces between them, and the cheapest cut through those."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..jit import kernel

_CAPACITY_STEPS = 100  # for each mm² of face: the flow solver takes integers
_MOST_CAPACITY = 2**29


@dataclass(frozen=True, eq=False)
class Regions:
    """The basins of an edge image. Region 0 is everything that was left out.

    Attributes
    ----------
    labels
        The region of each voxel.
    sizes
        The voxels in each region.
    pairs
        The two regions on either side of each border, the lower first: (2, borders).
    faces
        How many voxel faces make up each border.
    strength
        The mean of the edge image along each border.
    """

    labels: np.ndarray
    sizes: np.ndarray
    pairs: np.ndarray
    faces: np.ndarray
    strength: np.ndarray

    @classmethod
    def of(cls, edges: np.ndarray, mask: np.ndarray) -> "Regions":
        """Split `mask` into the sets of voxels that run down to the same minimum of `edges`."""
        framed = np.pad(np.where(mask, edges, np.float32(np.inf)), 1, constant_values=np.inf)
        strides = np.array(framed.strides) // framed.itemsize
        labels, count = _basins(framed.ravel(), strides)
        low, high, faces, total = _borders(labels, count, np.pad(edges, 1, mode="edge").ravel(), strides)
        labels = labels.reshape(framed.shape)[1:-1, 1:-1, 1:-1].astype(np.intp)
        return cls(labels, np.bincount(labels.ravel()), np.stack([low, high]), faces, total / faces)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of an image in each region."""
        return np.bincount(self.labels.ravel(), values.ravel()) / np.maximum(self.sizes, 1)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Return an image of one value a region."""
        return values.take(self.labels)

    def cut(self, border_costs: np.ndarray, costs: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Return the set of regions that holds `held` and has the least cost.

        A set costs the sum of `costs` over its regions, which may be negative or infinite, and of
        `border_costs` around it. Region 0 is never in it.
        """
        count = len(self.sizes)
        barred = np.isinf(costs) & ~held
        barred[0] = True
        free = ~held & ~barred
        source, sink = int(free.sum()), int(free.sum()) + 1
        node = np.where(barred, sink, source)
        node[free] = np.arange(source)
        a, b = node[self.pairs]
        ends = np.where(costs > 0, sink, source)
        tails, heads = np.concatenate([a, b, node, ends]), np.concatenate([b, a, ends, node])
        own = np.where(free, abs(costs), 0)
        capacity = np.concatenate([border_costs, border_costs, own, own]) * _CAPACITY_STEPS
        used = (capacity >= 1) & (tails != heads) & (tails != sink) & (heads != source)
        graph = sparse.csr_array((capacity[used], (tails[used], heads[used])), shape=(sink + 1,) * 2)
        graph.data = np.minimum(graph.data, _MOST_CAPACITY).astype(np.int32)
        spare = graph - csgraph.maximum_flow(graph, source, sink).flow
        reached = np.zeros(max(count, sink + 1), bool)
        reached[csgraph.breadth_first_order(spare > 0, source, return_predecessors=False)] = True
        return reached[node]


@kernel
def _basins(height: np.ndarray, strides: np.ndarray) -> tuple[np.ndarray, int]:
    """Label each finite voxel by the minimum that steepest descent leads to. The frame is infinite."""
    below = np.empty(len(height), np.int32)
    labels = np.zeros(len(height), np.int32)
    count = 1
    for here in range(len(height)):
        lowest = here
        if height[here] < np.inf:
            for stride in strides:
                if height[here - stride] < height[lowest]:
                    lowest = here - stride
                if height[here + stride] < height[lowest]:
                    lowest = here + stride
            if lowest == here:
                labels[here] = count
                count += 1
        below[here] = lowest
    for here in range(len(height)):
        there = here
        while labels[there] == 0 and below[there] != there:
            there = below[there]
        labels[here] = labels[there]
    return labels, count


@kernel
def _borders(
    labels: np.ndarray, count: int, edges: np.ndarray, strides: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the regions, the faces and the summed edge strength of each border, by one list a region."""
    most = 3 * len(labels)
    low, high, following = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.int32)
    faces, total = np.empty(most, np.float32), np.empty(most, np.float32)
    first = np.zeros(count, np.int32)
    used = 1
    for here in range(len(labels) - strides[0]):
        for stride in strides:
            a, b = min(labels[here], labels[here + stride]), max(labels[here], labels[here + stride])
            if a == b:
                continue
            border = first[b]
            while border != 0 and low[border] != a:
                border = following[border]
            if border == 0:
                border, used = used, used + 1
                low[border], high[border], faces[border], total[border] = a, b, 0, 0
                following[border], first[b] = first[b], border
            faces[border] += 1
            total[border] += max(edges[here], edges[here + stride])
    return low[1:used], high[1:used], faces[1:used], total[1:used]
