"""An image as a histogram, on which clustering gives the same centres as on its voxels."""

from dataclasses import dataclass

import numpy as np

from ..core.jit import kernel
from ..core.threads import map_threads, slabs

_SLAB_VOXELS = 2_000_000
_CODES = 65536
_BINS = 4096  # for values that are not whole numbers: under 0.1 HU each in a smoothed liver


@dataclass(frozen=True, eq=False)
class Levels:
    """The voxels of a mask as 16-bit codes, with the value and the count of each code in use."""

    codes: np.ndarray
    mask: np.ndarray
    used: np.ndarray
    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, voxels: np.ndarray, mask: np.ndarray) -> "Levels":
        """Count the voxels in a boolean or 8-bit mask, where they must be finite."""
        mask = _read_only(mask, np.uint8)
        if voxels.dtype == np.int16:  # a CT as it is stored: its own bits are the codes
            codes, low, step = _read_only(voxels, np.uint16), 0.0, 1.0
        else:
            codes, low, step = _quantise(voxels, mask != 0)

        parts = slabs(mask.shape, _SLAB_VOXELS)
        size = _CODES if len(parts) > 1 else int(codes.max(initial=0)) + 1

        def count(slab: slice) -> np.ndarray:
            counts = np.zeros(size, np.uint32)
            _count(codes[slab], mask[slab], counts)
            return counts

        counts = sum(map_threads(count, parts), np.zeros(1, np.int64))
        used = np.flatnonzero(counts)
        values = low + step * (used.astype(np.int16) if voxels.dtype == np.int16 else used)
        order = values.argsort()
        return cls(codes, mask, used[order], values[order], counts[used[order]].astype(float))

    def table(self, entries: np.ndarray) -> np.ndarray:
        """Return an entry for every code up to the highest in use, given one for each level."""
        table = np.zeros(self.used.max() + 1, entries.dtype)
        table[self.used] = entries
        return table

    def paint(self, entries: np.ndarray) -> np.ndarray:
        """Return an image with each level's entry, and 0 outside the mask."""
        tables, out = self.table(entries)[None], np.zeros(self.mask.shape, entries.dtype)
        map_threads(
            lambda slab: self.paint_part(tables, np.array([slab.start, 0, 0]), out[slab][None]),
            slabs(out.shape, _SLAB_VOXELS),
        )
        return out

    def paint_part(self, tables: np.ndarray, corner: np.ndarray, out: np.ndarray) -> None:
        """Write an image for each `table` within the mask, in a box from an index on. It may jut out."""
        _look_up(self.codes, self.mask, corner, tables, out)


def _read_only(array: np.ndarray, dtype: type) -> np.ndarray:
    view: np.ndarray = np.ascontiguousarray(array).view(dtype)
    view.flags.writeable = False  # or numba would compile once for each kind
    return view


def _quantise(voxels: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, float, float]:
    values = voxels[mask].astype(np.result_type(voxels.dtype, np.float32), copy=False)
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    exact = high == low or (high - low < _CODES and low.is_integer() and not (values % 1).any())
    step = 1.0 if exact else (high - low) / _BINS
    values -= low
    values /= step
    codes = np.zeros(voxels.shape, np.uint16)
    codes[mask] = np.rint(values, out=values)
    return _read_only(codes, np.uint16), low, step


@kernel
def _span(row: np.ndarray) -> tuple[int, int]:
    """Return the range of a row that holds its mask, in a loop without branches."""
    first, stop = np.int32(len(row)), np.int32(0)
    seen = np.uint8(0)
    for x in range(len(row)):
        seen |= row[x]
    if seen:
        for x in range(len(row)):
            first = min(first, np.int32(x) if row[x] else np.int32(len(row)))
            stop = max(stop, np.int32(x + 1) if row[x] else np.int32(0))
    return int(first), int(stop)


@kernel
def _count(codes: np.ndarray, mask: np.ndarray, counts: np.ndarray) -> None:
    for z in range(mask.shape[0]):
        for y in range(mask.shape[1]):
            first, stop = _span(mask[z, y])
            row, inside = codes[z, y][first:stop], mask[z, y][first:stop]
            for x in range(len(row)):
                if inside[x]:
                    counts[row[x]] += 1


@kernel
def _look_up(
    codes: np.ndarray, mask: np.ndarray, corner: np.ndarray, tables: np.ndarray, out: np.ndarray
) -> None:
    k, j, i = corner[0], corner[1], corner[2]
    for z in range(max(k, 0), min(k + out.shape[1], mask.shape[0])):
        for y in range(max(j, 0), min(j + out.shape[2], mask.shape[1])):
            first, stop = _span(mask[z, y])
            for c in range(len(tables)):
                for x in range(np.uint64(max(first, i)), np.uint64(min(stop, i + out.shape[3]))):
                    if mask[z, y, x]:
                        out[c, z - k, y - j, x - np.uint64(i)] = tables[c, codes[z, y, x]]
