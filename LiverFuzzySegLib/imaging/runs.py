"""The connected pieces of a mask, found among its runs along i. A mask has far fewer runs than voxels."""

from dataclasses import dataclass

import numpy as np

from ..core.forest import number, unite
from ..core.jit import kernel


@dataclass(frozen=True, eq=False)
class Runs:
    """The runs of a mask, in the order of its voxels.

    Attributes
    ----------
    ends
        (runs, 2): where each starts and stops, as flat indices of an array with one more row and column.
    piece
        Of each run. Pieces are numbered from 0, in the order of their first voxels.
    """

    shape: tuple[int, ...]
    ends: np.ndarray
    piece: np.ndarray
    count: int

    @classmethod
    def of(cls, mask: np.ndarray, *, corners: bool = False) -> "Runs":
        """Find the pieces that are joined by faces, or by edges and corners too."""
        ends, row = _ends(mask), mask.shape[2] + 1
        plane, piece = row * (mask.shape[1] + 1), np.arange(len(ends))
        earlier = np.array([row, plane, plane - row, plane + row] if corners else [row, plane])
        return cls(mask.shape, ends, piece, _join(ends, earlier, int(corners), piece))

    @property
    def lengths(self) -> np.ndarray:
        """The voxels in each run."""
        return self.ends[:, 1] - self.ends[:, 0]

    @property
    def sizes(self) -> np.ndarray:
        """The voxels in each piece."""
        return np.bincount(self.piece, self.lengths)

    def meeting(self, part: np.ndarray) -> np.ndarray:
        """Tell of each piece whether it holds any of a part of the mask."""
        met = np.zeros(self.count, bool)
        met[self.piece[self.ends[:, 0].searchsorted(_ends(part)[:, 0], "right") - 1]] = True
        return met

    def paint(self, entries: np.ndarray) -> np.ndarray:
        """Return an image with each piece's entry, and 0 outside the mask."""
        out = np.zeros(self.shape, entries.dtype)
        _paint(self.ends, entries[self.piece], out)
        return out


def _ends(mask: np.ndarray) -> np.ndarray:
    framed = np.zeros(np.add(mask.shape, (0, 1, 1)), bool)
    framed[:, :-1, 1:] = mask
    flat = framed.ravel()
    changes = np.flatnonzero(flat[1:] != flat[:-1])  # the last row is empty, so every run stops
    return changes.reshape(-1, 2)


@kernel
def _join(ends: np.ndarray, earlier: np.ndarray, reach: int, piece: np.ndarray) -> int:
    """Unite each run with those that it touches in `earlier` rows, then number the pieces and count them."""
    for offset in earlier:
        first = 0
        for run in range(len(ends)):
            while ends[first, 1] + offset + reach <= ends[run, 0]:
                first += 1
            other = first
            while other < run and ends[other, 0] + offset < ends[run, 1] + reach:
                unite(piece, run, other)
                other += 1
    return number(piece)


@kernel
def _paint(ends: np.ndarray, entries: np.ndarray, out: np.ndarray) -> None:
    for run in range(len(ends)):
        row, first = divmod(ends[run, 0], out.shape[2] + 1)
        k, j = divmod(row, out.shape[1] + 1)
        for i in range(np.uint64(first), np.uint64(first + ends[run, 1] - ends[run, 0])):
            out[k, j, i] = entries[run]
