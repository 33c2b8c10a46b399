"""Small regions that stop at edges, the faces between them, and the cheapest cut through those."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..core.jit import kernel
from ..core.threads import map_threads, together
from ..imaging.separable import as_float32

_CAPACITY_STEPS = 100  # for each mm² of face: the flow solver takes integers
_MOST_CAPACITY = 2**29
_PARTS = 4  # for the threads
_RIPPLE = np.array([2e-4, 0, 1e-4], np.float32)  # or each voxel of a plateau would be a region of its own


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
    face_voxels, face_borders
        The flat indices of the two voxels of each face, (2, faces), and its border. Faces towards
        region 0 are not listed.
    """

    labels: np.ndarray
    sizes: np.ndarray
    pairs: np.ndarray
    faces: np.ndarray
    face_voxels: np.ndarray
    face_borders: np.ndarray

    @classmethod
    def of(cls, edges: np.ndarray, mask: np.ndarray) -> "Regions":
        """Split `mask` into the sets of voxels that run down to the same minimum of `edges`."""
        k, j, i = (np.resize(_RIPPLE, length) for length in edges.shape)
        ripple = k[:, None, None] + j[:, None] + i
        framed = np.pad(np.where(mask, edges + ripple, np.float32(np.inf)), 1, constant_values=np.inf)
        flat, strides = framed.ravel(), np.array(framed.strides) // framed.itemsize
        step, ends = (
            np.zeros(flat.size, np.int32),
            np.linspace(strides[0], flat.size - strides[0], _PARTS + 1, dtype=int),
        )
        map_threads(lambda part: _descend(flat, strides, *part, step), pairwise(ends))
        labels, count = _basins(flat, step)
        labels = labels.reshape(framed.shape)[1:-1, 1:-1, 1:-1].astype(np.intp)
        lists, sizes = together(
            lambda: [each.astype(np.intp) for each in _borders(labels, count)],
            lambda: np.bincount(labels.ravel()),
        )
        return cls(labels, sizes, *lists)

    @cached_property
    def centres(self) -> np.ndarray:
        """The mean [k, j, i] index of each region: (regions, 3)."""
        indices: np.ndarray = np.indices(self.labels.shape, np.float32)
        return np.stack([self.mean(index) for index in indices], axis=1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of an image in each region, or the share of it that a mask covers."""
        totals = _totals(self.labels.ravel(), as_float32(values).ravel(), len(self.sizes))
        return (totals / np.maximum(self.sizes, 1)).astype(np.float32)

    def across(self, values: np.ndarray) -> np.ndarray:
        """Return an image's values on either side of each face: (2, faces)."""
        return values.take(self.face_voxels)

    def along(self, face_values: np.ndarray) -> np.ndarray:
        """Return the mean of one value a face along each border, and 0 along those of region 0."""
        totals = _totals(self.face_borders, as_float32(face_values), len(self.faces))
        return (totals / self.faces).astype(np.float32)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Return an image of one value a region."""
        return values.take(self.labels)

    def cut(self, border_costs: np.ndarray, costs: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Return the set of regions that holds `held` and has the least cost.

        A set costs the sum of `costs` over its regions, which may be negative or infinite, and of
        `border_costs` around it. Region 0 is never in it.
        """
        free = np.isfinite(costs) & ~held
        free[0] = False
        source, sink = int(free.sum()), int(free.sum()) + 1
        node = np.where(held, source, sink)
        node[free], node[0] = np.arange(source), sink
        a, b = node[self.pairs]
        open_ = (np.minimum(a, b) < source) & (border_costs > 0)
        a, b, widths, own = a[open_], b[open_], border_costs[open_], costs[free]
        tails = np.concatenate([a, b, np.where(own > 0, node[free], source)])
        heads = np.concatenate([b, a, np.where(own > 0, sink, node[free])])
        capacity = np.concatenate([widths, widths, abs(own)]) * _CAPACITY_STEPS
        graph = sparse.csr_array((capacity, (tails, heads)), shape=(sink + 1, sink + 1))
        graph.data = np.minimum(graph.data, _MOST_CAPACITY).astype(np.int32)
        spare = graph - csgraph.maximum_flow(graph, source, sink).flow
        reached = np.zeros(sink + 1, bool)
        reached[csgraph.breadth_first_order(spare > 0, source, return_predecessors=False)] = True
        return reached[node]


@kernel
def _totals(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    totals, left_out = np.zeros(count), 0.0  # in a register, for its long runs would wait for memory
    for n in range(len(labels)):
        if labels[n]:
            totals[labels[n]] += values[n]
        else:
            left_out += values[n]
    if count:
        totals[0] = left_out
    return totals


@kernel
def _descend(height: np.ndarray, strides: np.ndarray, first: int, stop: int, step: np.ndarray) -> None:
    """Write the step to the lowest neighbour that is lower, if any. Unsigned indices vectorise."""
    k, j, i = strides[0], strides[1], strides[2]
    for n in range(np.uint64(stop - first)):
        lowest, best = height[np.uint64(first) + n], 0
        for way in (-k, k, -j, j, -i, i):
            beside = height[np.uint64(first + way) + n]
            lowest, best = (beside, way) if beside < lowest else (lowest, best)
        step[np.uint64(first) + n] = best


@kernel
def _basins(height: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, int]:
    """Label each finite voxel by the minimum that steepest descent leads to. The frame is infinite."""
    labels, count = np.zeros(len(height), np.int32), 1
    for here in range(len(height)):
        is_minimum = (step[here] == 0) & (height[here] < np.inf)
        labels[here], count = count * is_minimum, count + is_minimum
    for here in range(len(height)):
        if height[here] < np.inf:
            there = here
            while labels[there] == 0:
                there += step[there]
            labels[here] = labels[there]
    return labels, count


@kernel
def _borders(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """List the borders and their faces. Each region keeps a chain of its borders to lower regions."""
    depth, height, width = labels.shape
    flat, most = labels.reshape(labels.size), 3 * labels.size
    pairs, face_voxels = np.empty((2, most), np.int32), np.empty((2, most), np.int32)
    faces, following, face_borders = (
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
    )
    first = np.empty(count, np.int32)
    for region in range(count):
        first[region] = -1
    borders = listed = here = 0
    for k in range(depth):
        for j in range(height):
            for i in range(width):
                for stride in (
                    (k + 1 < depth) * height * width,
                    (j + 1 < height) * width,
                    (i + 1 < width) * 1,
                ):
                    low, high = min(flat[here], flat[here + stride]), max(flat[here], flat[here + stride])
                    if low == high:
                        continue
                    border = first[high]
                    while border >= 0 and pairs[0, border] != low:
                        border = following[border]
                    if border < 0:
                        border, borders = borders, borders + 1
                        pairs[0, border], pairs[1, border], faces[border] = low, high, 0
                        following[border], first[high] = first[high], border
                    faces[border] += 1
                    if low:
                        face_voxels[0, listed], face_voxels[1, listed] = here, here + stride
                        face_borders[listed] = border
                        listed += 1
                here += 1
    return pairs[:, :borders], faces[:borders], face_voxels[:, :listed], face_borders[:listed]
