"""The kernels behind smoothing, resampling and distances: some weighted taps along each axis in turn.

Lesions are judged in boxes of a few dozen voxels a side, so the loops run over whole flattened
slices wherever they can, and not over short rows.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.jit import kernel
from ..core.threads import map_threads, slabs

FAR = np.float32(1e30)
_SLAB_VOXELS = 120_000
_LEAST_SLAB = 8  # slices; thinner slabs would mostly convert their neighbours' input again
_BLOCK = 2048  # values that stay in the first-level cache while all taps are added to them


class Taps(NamedTuple):
    """For each output position along an axis, ascending input positions and weights: (outputs, taps)."""

    position: np.ndarray
    weight: np.ndarray


def as_float32(voxels: np.ndarray) -> np.ndarray:
    """Return contiguous float32 voxels, without a copy where they are so already."""
    return np.ascontiguousarray(voxels, np.float32)


def slide(voxels: np.ndarray, windows: Sequence[np.ndarray], *, least: bool = False) -> np.ndarray:
    """Centre an odd window on every position of each axis, repeating the border. The result is float32.

    It is the sum of value times weight or, with `least`, the least of value plus weight.
    """
    source, out = _flat(as_float32(voxels)), np.empty(voxels.shape, np.float32)
    k, j, i = (np.array(window, np.float32) for window in windows)
    map_threads(
        lambda slab: _slide(source, k, j, i, least, slab.start, slab.stop, out),
        slabs(out.shape, _SLAB_VOXELS),
    )
    return out


def apply_taps(
    voxels: np.ndarray, taps: Sequence[Taps], convert: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return the float32 weighted sum over the taps of k, j and i.

    `convert` turns a slab of `voxels` into contiguous float32, so that no whole copy is ever made.
    """
    out = np.empty([len(axis.position) for axis in taps], np.float32)
    (k, k_weight), (j, j_weight), (i, i_weight) = taps
    rows, columns = slice(j[0, 0], j[-1, -1] + 1), slice(i[0, 0], i[-1, -1] + 1)
    width = int(columns.stop - columns.start)
    area = int(rows.stop - rows.start) * width
    in_plane = (j - rows.start) * width, j_weight, (i - columns.start).astype(np.uint64), i_weight

    def run(slab: slice) -> None:
        first = k[slab.start, 0]
        source = _flat(convert(voxels[first : k[slab.stop - 1, -1] + 1, rows, columns]))
        _resample(source, area, width, (k[slab] - first) * area, k_weight[slab], *in_plane, out[slab])

    plane = max(out[0].size, area)
    map_threads(run, slabs((len(out), plane, 1), max(_SLAB_VOXELS, _LEAST_SLAB * plane)))
    return out


def _flat(voxels: np.ndarray) -> np.ndarray:
    """Return a writeable 1D view if there can be one, for numba would compile again for a read-only one."""
    return np.require(voxels, requirements="W").ravel()


@kernel
def _slide(
    source: np.ndarray,
    k: np.ndarray,
    j: np.ndarray,
    i: np.ndarray,
    least: bool,
    first: int,
    stop: int,
    out: np.ndarray,
) -> None:
    depth, height, width = out.shape
    area, rows, columns = height * width, len(j) // 2, len(i) // 2
    wide = width + 2 * columns
    one, other = np.empty((height + 2 * rows) * wide, np.float32), np.empty(height * wide, np.float32)
    start: Any = np.int64(0)  # a literal would be compiled as a type of its own
    starts, result = np.empty(max(len(k), len(j), len(i)), np.int64), out.reshape(out.size)
    for z in range(first, stop):
        for tap in range(len(k)):
            starts[tap] = min(max(z + tap - len(k) // 2, 0), depth - 1) * area
        _combine(source, starts, k, least, one, rows * width, area)
        for y in range(rows):
            _copy(one, rows * width, one, y * width, width)
            _copy(one, (rows + height - 1) * width, one, (rows + height + y) * width, width)
        for tap in range(len(j)):
            starts[tap] = tap * width
        _combine(one, starts, j, least, other, start, area)
        for y in range(height):
            _copy(other, y * width, one, y * wide + columns, width)
            for x in range(columns):
                one[y * wide + x] = other[y * width]
                one[y * wide + columns + width + x] = other[y * width + width - 1]
        for tap in range(len(i)):
            starts[tap] = tap
        _combine(one, starts, i, least, other, start, height * wide - 2 * columns)
        for y in range(height):
            _copy(other, y * wide, result, z * area + y * width, width)


@kernel
def _resample(
    source: np.ndarray,
    area: int,
    width: int,
    k: np.ndarray,
    k_weight: np.ndarray,
    j: np.ndarray,
    j_weight: np.ndarray,
    i: np.ndarray,
    i_weight: np.ndarray,
    out: np.ndarray,
) -> None:
    depth, height, length = out.shape
    plane, lines = np.empty(area, np.float32), np.empty(height * width, np.float32)
    start: Any = np.int64(0)
    least: Any = np.bool_(False)
    for z in range(depth):
        _combine(source, k[z], k_weight[z], least, plane, start, area)
        for y in range(height):
            _combine(plane, j[y], j_weight[y], least, lines, y * width, width)
        for y in range(height):
            line = np.uint64(y * width)
            for x in range(length):
                out[z, y, x] = lines[line + i[x, 0]] * i_weight[x, 0] + lines[line + i[x, 1]] * i_weight[x, 1]
            for tap in range(2, i.shape[1]):
                for x in range(length):
                    out[z, y, x] += lines[line + i[x, tap]] * i_weight[x, tap]


@kernel
def _combine(
    source: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    least: bool,
    out: np.ndarray,
    at: int,
    count: int,
) -> None:
    """Join `count` values from each of the `starts`, three taps at a time. Unsigned indices vectorise."""
    last, idle = len(weights) - 1, FAR if least else np.float32(0)
    for block in range(0, count, _BLOCK):
        size, to = np.uint64(min(_BLOCK, count - block)), np.uint64(at + block)
        for x in range(size):
            out[to + x] = idle
        for tap in range(0, last + 1, 3):
            a, p = np.uint64(starts[tap] + block), weights[tap]
            b, q = np.uint64(starts[min(tap + 1, last)] + block), weights[tap + 1] if tap < last else idle
            c, r = np.uint64(starts[min(tap + 2, last)] + block), weights[tap + 2] if tap + 1 < last else idle
            if least:
                for x in range(size):
                    out[to + x] = min(
                        min(out[to + x], source[a + x] + p), min(source[b + x] + q, source[c + x] + r)
                    )
            else:
                for x in range(size):
                    out[to + x] += source[a + x] * p + source[b + x] * q + source[c + x] * r


@kernel
def _copy(source: np.ndarray, start: int, out: np.ndarray, at: int, count: int) -> None:
    first, to = np.uint64(start), np.uint64(at)
    for x in range(np.uint64(count)):
        out[to + x] = source[first + x]
