"""One kernel behind smoothing, resampling and distances: a window of taps along each axis in turn."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..threads import map_threads, slabs

FAR = np.float32(1e30)
_LEAST_SLAB = 8  # slices; thinner slabs would mostly convert their neighbours' input again


class Taps(NamedTuple):
    """For each output position along an axis, the input positions and their weights: (outputs, taps)."""

    position: np.ndarray
    weight: np.ndarray

    @classmethod
    def sliding(cls, length: int, window: np.ndarray) -> "Taps":
        """Centre an odd window on every position, repeating the border."""
        index = np.arange(length)[:, None] + np.arange(len(window)) - len(window) // 2
        return cls(np.clip(index, 0, length - 1), np.tile(window.astype(np.float32), (length, 1)))


def as_float32(voxels: np.ndarray) -> np.ndarray:
    """Return contiguous float32 voxels, without a copy where they are so already."""
    return np.ascontiguousarray(voxels, np.float32)


def apply_taps(
    voxels: np.ndarray,
    taps: Sequence[Taps],
    *,
    sliding: bool,
    least: bool = False,
    convert: Callable[[np.ndarray], np.ndarray] = as_float32,
) -> np.ndarray:
    """Return the float32 weighted sum over the taps of k, j and i.

    Parameters
    ----------
    sliding
        The taps of i come from `Taps.sliding`, which allows a faster loop.
    least
        Take the least of value plus weight in place of the sum of value times weight.
    convert
        Turns a slab of `voxels` into contiguous float32, so that no whole copy is ever made.
    """
    out = np.empty([len(axis.position) for axis in taps], np.float32)
    (k, k_weight), (j, j_weight), (i, i_weight) = taps
    rows, columns = slice(j.min(), j.max() + 1), slice(i.min(), i.max() + 1)
    in_plane = j - rows.start, j_weight, i - columns.start, i_weight

    def run(slab: slice) -> None:
        first = k[slab].min()
        source = convert(voxels[first : k[slab].max() + 1, rows, columns]).view()
        source.flags.writeable = False  # or numba would compile once for each kind
        _filter(source, k[slab] - first, k_weight[slab], *in_plane, sliding, least, out[slab])

    plane = max(out[0].size, (rows.stop - rows.start) * (columns.stop - columns.start))
    map_threads(run, slabs((len(out), plane, 1), max(500_000, _LEAST_SLAB * plane)))
    return out


@kernel
def _filter(
    source: np.ndarray,
    k: np.ndarray,
    k_weight: np.ndarray,
    j: np.ndarray,
    j_weight: np.ndarray,
    i: np.ndarray,
    i_weight: np.ndarray,
    sliding: bool,
    least: bool,
    out: np.ndarray,
) -> None:
    height, width = source.shape[1:]
    half = i.shape[1] // 2
    plane = np.empty((height, width), np.float32)
    padded = np.empty(width + 2 * half, np.float32)
    line = padded[half : half + width]
    for z in range(out.shape[0]):
        for y in range(height):
            for tap in range(k.shape[1]):
                _gather(plane[y], source[k[z, tap], y], k_weight[z, tap], tap, least)
        for y in range(out.shape[1]):
            for tap in range(j.shape[1]):
                _gather(line, plane[j[y, tap]], j_weight[y, tap], tap, least)
            row = out[z, y]
            if sliding:
                for x in range(half):
                    padded[x], padded[half + width + x] = line[0], line[width - 1]
                for tap in range(i.shape[1]):
                    _gather(row, padded[tap : tap + width], i_weight[0, tap], tap, least)
            else:
                for x in range(len(row)):
                    total = np.float32(0)
                    for tap in range(i.shape[1]):
                        total += line[np.uint64(i[x, tap])] * i_weight[x, tap]
                    row[x] = total


@kernel
def _gather(total: np.ndarray, values: np.ndarray, weight: float, tap: int, least: bool) -> None:
    if tap == 0:
        for x in range(len(total)):
            total[x] = values[x] + weight if least else values[x] * weight
    elif least:
        for x in range(len(total)):
            total[x] = min(total[x], values[x] + weight)
    else:
        for x in range(len(total)):
            total[x] += values[x] * weight
