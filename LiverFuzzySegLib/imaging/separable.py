"""The kernels behind smoothing, resampling and distances: some weighted taps along each axis in turn.

Lesions are judged in boxes of a few dozen voxels a side, so the loops run over whole flattened
slices wherever they can, and not over short rows.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.jit import kernel
from ..core.threads import map_threads, slabs

FAR = 1e30
_ZERO = np.float32(0)
_SLAB_VOXELS, _RESAMPLED_VOXELS = 250_000, 1_000_000
_BLOCK = 2048  # values that stay in the first-level cache while all taps are added to them
_READ_AS: dict[type, type] = {np.bool_: np.uint8, np.uint8: np.uint8, np.int16: np.int16}  # without a copy


def as_float32(voxels: np.ndarray) -> np.ndarray:
    """Return contiguous float32 voxels, without a copy where they are so already."""
    return np.ascontiguousarray(voxels, np.float32)


def slide(
    voxels: np.ndarray,
    windows: Sequence[np.ndarray],
    scale: float = 0,
    finish: Callable[[np.ndarray, np.ndarray], object] | None = None,
    dtype: type = np.float32,
) -> np.ndarray:
    """Centre an odd float32 window on every position of each axis, repeating the border.

    The result is the sum of value times weight. With a `scale`, it is the least of value times scale plus
    weight, with the sign of the scale. `finish(slab, out)` writes what is wanted of each slab of that.
    """
    source, (k, j, i) = _flat(voxels, np.uint8 if voxels.dtype == bool else np.float32), windows
    out: np.ndarray = np.empty(voxels.shape, dtype)

    def run(slab: slice) -> None:
        part = out[slab] if dtype is np.float32 else np.empty(out[slab].shape, np.float32)
        _slide(source, k, j, i, float(scale), slab.start, part)
        if finish:
            finish(part, out[slab])

    map_threads(run, slabs(out.shape, _SLAB_VOXELS))
    return out


def stretch(
    voxels: np.ndarray,
    first: np.ndarray,
    steps: np.ndarray,
    shape: tuple[int, ...],
    limits: tuple[float, float],
    level: float | None,
) -> np.ndarray:
    """Return float32 values at the indices `first` plus multiples of `steps`, repeating the border.

    Each is the mean over a window one voxel wide, of whichever is coarser, of values clipped to `limits`.
    What is not finite counts as the lower limit. With a `level`, the result is where they exceed it.
    """
    out, (low, high) = np.empty(shape, np.float32 if level is None else bool), map(float, limits)
    dtype = _READ_AS.get(voxels.dtype.type, np.float32)
    k, k_weight, j, j_weight, i, i_weight = _taps_of(first, steps, shape, voxels.shape)
    needed = slice(j[0, 0], j[-1, -1] + 1), slice(i[0, 0], i[-1, -1] + 1)
    area = int(needed[0].stop - needed[0].start) * int(needed[1].stop - needed[1].start)
    as_stored = voxels.flags.carray and voxels.dtype in (dtype, bool)

    def run(slab: slice) -> None:
        part = voxels[k[slab.start, 0] : k[slab.stop - 1, -1] + 1]
        part, corner = (part, int(j[0, 0] * part.shape[2] + i[0, 0])) if as_stored else (part[:, *needed], 0)
        source, (_, height, width) = _flat(part, dtype)[corner:], part.shape
        values = out[slab] if level is None else np.empty(out[slab].shape, np.float32)
        _resample(source, height, width, k[slab], k_weight[slab], j, j_weight, i, i_weight, low, high, values)
        if level is not None:
            np.greater(values, level, out[slab])

    plane = max(shape[1] * shape[2], int(area * steps[0]))
    map_threads(run, slabs((len(out), plane, 1), _RESAMPLED_VOXELS))
    return out


def _flat(voxels: np.ndarray, dtype: type) -> np.ndarray:
    """Return a writeable 1D view if there can be one, for numba would compile again for a read-only one."""
    flat: np.ndarray = np.ascontiguousarray(voxels.view(np.uint8) if voxels.dtype == bool else voxels, dtype)
    return flat.ravel() if flat.flags.writeable else flat.flatten()


def _taps_of(
    first: np.ndarray, steps: np.ndarray, outputs: tuple[int, ...], inputs: tuple[int, ...]
) -> list[np.ndarray]:
    """Return, for each axis in turn, the ascending input positions and their weights: (outputs, taps).

    Taps are added in pairs, so their number is even.
    """
    taps = []
    for start, step, count, length in zip(first.tolist(), steps.tolist(), outputs, inputs, strict=True):
        shape = count, math.ceil(max(step, 1) - 1e-6) // 2 * 2 + 2
        taps += [np.empty(shape, np.int64), np.empty(shape, np.float32)]
        _overlaps(start, step, length, *taps[-2:])
    return taps


@kernel
def _overlaps(first: float, step: float, inputs: int, position: np.ndarray, weight: np.ndarray) -> None:
    width = max(step, 1.0)
    for n in range(len(position)):
        start = (first - width / 2 + 0.5) + step * n
        for tap in range(position.shape[1]):
            index = math.floor(start) + tap
            position[n, tap] = min(max(index, 0), inputs - 1)
            weight[n, tap] = max(min(index + 1, start + width) - max(index, start), 0.0) / width


@kernel
def _slide(
    source: np.ndarray, k: np.ndarray, j: np.ndarray, i: np.ndarray, scale: float, first: int, out: np.ndarray
) -> None:
    count, height, width = out.shape
    area, rows, columns = height * width, len(j) // 2, len(i) // 2
    wide, last = width + 2 * columns, len(source) // max(area, 1) - 1
    one, other = np.empty((height + 2 * rows) * wide, np.float32), np.empty(height * wide, np.float32)
    start: Any = np.int64(0)  # a literal would be compiled as a type of its own
    starts, result = np.empty(max(len(k), len(j), len(i)), np.int64), out.reshape(out.size)
    later, sign = 1.0 if scale else 0.0, np.float32(-1 if scale < 0 else 1)
    for z in range(count):
        for tap in range(len(k)):
            starts[tap] = min(max(first + z + tap - len(k) // 2, 0), last) * area
        _combine(source, starts, k, scale, one, rows * width, area)
        for y in range(rows):
            _copy(one, rows * width, one, y * width, width)
            _copy(one, (rows + height - 1) * width, one, (rows + height + y) * width, width)
        for tap in range(len(j)):
            starts[tap] = tap * width
        _combine(one, starts, j, later, other, start, area)
        for y in range(height):
            _copy(other, y * width, one, y * wide + columns, width)
            for x in range(columns):
                one[y * wide + x] = other[y * width]
                one[y * wide + columns + width + x] = other[y * width + width - 1]
        for tap in range(len(i)):
            starts[tap] = tap
        _combine(one, starts, i, later, other, start, height * wide - 2 * columns)
        for y in range(height):
            row, to = np.uint64(y * wide), np.uint64(z * area + y * width)
            for x in range(np.uint64(width)):
                result[to + x] = sign * other[row + x]


@kernel
def _resample(
    source: np.ndarray,
    source_height: int,
    source_width: int,
    k: np.ndarray,
    k_weight: np.ndarray,
    j: np.ndarray,
    j_weight: np.ndarray,
    i: np.ndarray,
    i_weight: np.ndarray,
    low: float,
    high: float,
    out: np.ndarray,
) -> None:
    """Resample a source that starts at the first voxel that any tap reads."""
    rows, width = j[-1, -1] + 1 - j[0, 0], i[-1, -1] + 1 - i[0, 0]
    plane, least, most = np.empty(rows * width, np.float32), np.float32(low), np.float32(high)
    for z in range(len(out)):
        plane.fill(0)
        for tap in range(k.shape[1]):
            weight = k_weight[z, tap]
            for y in range(rows if weight else 0):
                row = np.uint64(((k[z, tap] - k[0, 0]) * source_height + y) * source_width)
                to = np.uint64(y * width)
                for x in range(np.uint64(width)):
                    value = np.float32(source[row + x])
                    value = value if least < value < np.inf else least
                    plane[to + x] += weight * (value if value < most else most)
        _resample_plane(plane, width, j, j_weight, i, i_weight, out[z])


@kernel
def _resample_plane(
    plane: np.ndarray,
    width: int,
    j: np.ndarray,
    j_weight: np.ndarray,
    i: np.ndarray,
    i_weight: np.ndarray,
    out: np.ndarray,
) -> None:
    """Go along i, which does not vectorise, while there are the fewer rows."""
    rows, (height, length) = len(plane) // width, out.shape
    lines, result = np.empty(max(height * width, rows * length), np.float32), out.reshape(out.size)
    if rows < height:
        _along_rows(plane, rows, width, i, i_weight, lines)
        _across_rows(lines, length, j, j_weight, result)
    else:
        _across_rows(plane, width, j, j_weight, lines)
        _along_rows(lines, height, width, i, i_weight, result)


@kernel
def _across_rows(source: np.ndarray, width: int, j: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    for y in range(len(j)):
        to = np.uint64(y * width)
        for tap in range(0, j.shape[1], 2):
            a, p = np.uint64((j[y, tap] - j[0, 0]) * width), weight[y, tap]
            b, q = np.uint64((j[y, tap + 1] - j[0, 0]) * width), weight[y, tap + 1]
            for x in range(np.uint64(width)):
                out[to + x] = source[a + x] * p + source[b + x] * q + (out[to + x] if tap else _ZERO)


@kernel
def _along_rows(
    source: np.ndarray, rows: int, width: int, i: np.ndarray, weight: np.ndarray, out: np.ndarray
) -> None:
    length, step = np.uint64(len(i)), np.uint64(width)
    for x in range(length):
        for tap in range(0, i.shape[1], 2):
            a, p = np.uint64(i[x, tap] - i[0, 0]), weight[x, tap]
            b, q = np.uint64(i[x, tap + 1] - i[0, 0]), weight[x, tap + 1]
            for y in range(np.uint64(rows)):
                row, to = y * step, y * length + x
                out[to] = source[row + a] * p + source[row + b] * q + (out[to] if tap else _ZERO)


@kernel
def _combine(
    source: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    scale: float,
    out: np.ndarray,
    at: int,
    count: int,
) -> None:
    """Join `count` values from each of the `starts`, three taps at a time. Unsigned indices vectorise."""
    last, idle, factor = len(weights) - 1, np.float32(FAR if scale else 0), np.float32(scale)
    for block in range(0, count, _BLOCK):
        size, to = np.uint64(min(_BLOCK, count - block)), np.uint64(at + block)
        for tap in range(0, last + 1, 3):
            a, p = np.uint64(starts[tap] + block), weights[tap]
            b, q = np.uint64(starts[min(tap + 1, last)] + block), weights[tap + 1] if tap < last else idle
            c, r = np.uint64(starts[min(tap + 2, last)] + block), weights[tap + 2] if tap + 1 < last else idle
            if scale:
                for x in range(size):
                    u, v, w = (
                        source[a + x] * factor + p,
                        source[b + x] * factor + q,
                        source[c + x] * factor + r,
                    )
                    out[to + x] = _lesser(_lesser(out[to + x] if tap else idle, u), _lesser(v, w))
            else:
                for x in range(size):
                    total = source[a + x] * p + source[b + x] * q + source[c + x] * r
                    out[to + x] = total + (out[to + x] if tap else idle)


@kernel
def _lesser(one: Any, other: Any) -> Any:
    """Unlike `min`, this is one instruction, for it leaves open what becomes of NaN."""
    return one if one < other else other


@kernel
def _copy(source: np.ndarray, start: int, out: np.ndarray, at: int, count: int) -> None:
    first, to = np.uint64(start), np.uint64(at)
    for x in range(np.uint64(count)):
        out[to + x] = source[first + x]
