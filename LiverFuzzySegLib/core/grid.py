"""The geometry of a block of voxels.

Arrays, shapes, spacings and indices are all in [k, j, i] order. Only the matrix `ijk_to_ras` takes
(i, j, k), as Slicer's does.
"""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .lazy import cached_property

Box = tuple[slice, ...]

_CANONICAL_AXES = np.array([[0, 0, 1], [0, -1, 0], [-1, 0, 0]])  # k superior, j posterior, i left
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_SAME_PLACE_VOXELS = 0.02  # files round their geometry to float32 or to a few decimals
_IDENTITY = np.eye(4)
_BLAS_ROWS = 20_000  # OpenBLAS multiplies so many points on one thread


@dataclass(frozen=True, eq=False)
class Grid:
    """A shape, and the matrix that takes a voxel index to RAS millimetres."""

    shape: tuple[int, ...]
    ijk_to_ras: np.ndarray

    @classmethod
    def from_steps(cls, shape: ArrayLike, steps: ArrayLike, origin: ArrayLike) -> "Grid":
        """Build a grid from the RAS step along k, j and i (a row each) and the first voxel's centre."""
        matrix = _IDENTITY.copy()
        matrix[:3, :3], matrix[:3, 3] = np.asarray(steps)[::-1].T, origin
        return cls(tuple(map(int, np.asarray(shape).tolist())), matrix)

    @cached_property
    def steps(self) -> np.ndarray:
        """The RAS step along k, j and i, a row each."""
        return self.ijk_to_ras[:3, 2::-1].T

    @cached_property
    def inverse_steps(self) -> np.ndarray:
        """The change of [k, j, i] for a millimetre along R, A and S, a row each."""
        return _inverse(self._lattice).copy()

    @cached_property
    def spacing(self) -> np.ndarray:
        """Millimetres between voxels along k, j and i."""
        return _spacing(self._lattice).copy()

    @cached_property
    def voxel_ml(self) -> float:
        """The volume of one voxel."""
        return _voxel_ml(self._lattice)

    @cached_property
    def _lattice(self) -> bytes:
        """The steps as a key. A job makes thousands of crops on a few lattices, which share their algebra."""
        return np.asarray(self.steps, float).tobytes()

    def to_ras(self, index: ArrayLike) -> np.ndarray:
        """Return the RAS position of [k, j, i] indices, of shape (..., 3)."""
        return _product(index, self.steps) + self.ijk_to_ras[:3, 3]

    def to_index(self, ras: ArrayLike) -> np.ndarray:
        """Return the fractional [k, j, i] index of RAS positions, of shape (..., 3)."""
        return _product(np.asarray(ras) - self.ijk_to_ras[:3, 3], self.inverse_steps)

    def voxel_at(self, ras: ArrayLike) -> tuple[int, ...] | None:
        """Return the index of the voxel that holds a point, or None outside the grid."""
        index = np.rint(self.to_index(ras)).tolist()
        held = all(0 <= n < length for n, length in zip(index, self.shape, strict=True))
        return tuple(map(int, index)) if held else None

    def checked_point(self, ras: ArrayLike) -> tuple[float, float, float]:
        """Return a point that a user gave, or refuse it unless it is three numbers within the grid."""
        try:
            right, anterior, superior = np.asarray(ras, float).reshape(3).tolist()
        except (TypeError, ValueError) as error:
            raise InputError(f"A point is three numbers, R, A and S in millimetres, not {ras!r}.") from error
        if self.voxel_at((right, anterior, superior)) is None:
            raise InputError(
                f"The point {right:g}, {anterior:g}, {superior:g} lies outside the scan. "
                "Give RAS millimetres, as Slicer shows them."
            )
        return right, anterior, superior

    def corners(self) -> np.ndarray:
        """Return the RAS centres of the eight corner voxels."""
        return self.to_ras(_CORNERS * self.shape - _CORNERS)

    def may_meet(self, other: "Grid") -> bool:
        """Tell cheaply whether two grids can overlap, since a liver can hold hundreds of lesions."""
        return math.dist(self._sphere[0], other._sphere[0]) < self._sphere[1] + other._sphere[1]

    @cached_property
    def _sphere(self) -> tuple[list[float], float]:
        diagonals = (2 * _CORNERS - 1) * self.shape @ self.steps
        return self.corners().mean(axis=0).tolist(), float(np.linalg.norm(diagonals, axis=1).max()) / 2

    def cropped(self, box: Box) -> "Grid":
        """Return the part in `box`, whose slices need explicit bounds and may reach past the grid."""
        shape, first = [part.stop - part.start for part in box], [part.start for part in box]
        return Grid.from_steps(shape, self.steps, self.to_ras(first))

    def box_around(self, ras: ArrayLike, margin_mm: float = 0) -> Box:
        """Return the box, clipped to the grid and possibly empty, that holds some points and a margin."""
        index, margin = self.to_index(ras).reshape(-1, 3), margin_mm / self.spacing
        start = np.floor(index.min(0) - margin + _SAME_PLACE_VOXELS)
        stop = np.ceil(index.max(0) + margin - _SAME_PLACE_VOXELS) + 1
        return box_between(*np.minimum(np.maximum([start, stop], 0), self.shape))

    def around(self, other: "Grid", margin_mm: float = 0) -> "Grid":
        """Return the part of this grid that covers `other` and a margin."""
        return self.cropped(self.box_around(other.corners(), margin_mm))

    def with_spacing(self, spacing_mm: ArrayLike) -> "Grid":
        """Return a grid with the same axes and centre that covers this one at another spacing."""
        spacing = np.full(3, spacing_mm, float)
        shape = np.maximum(1, np.ceil(self.shape * self.spacing / spacing - _SAME_PLACE_VOXELS))
        steps = self.steps * (spacing / self.spacing)[:, None]
        return Grid.from_steps(shape, steps, self.corners().sum(0) / len(_CORNERS) - (shape - 1) / 2 @ steps)

    def axes_like(self, steps: np.ndarray = _CANONICAL_AXES) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the axis order and the signs that bring the axes closest to the given ones."""
        return _axes_like(self._lattice, np.asarray(steps, float).tobytes())

    def offset_in(self, other: "Grid") -> np.ndarray | None:
        """Return this grid's first index in `other`, or None unless their voxels and axes coincide."""
        place = other.to_index(self.ijk_to_ras[:3, 3])
        first, probes = np.rint(place), _IDENTITY[:, :3] * self.shape
        drift = probes @ self.steps @ other.inverse_steps - probes + (place - first)
        return first.astype(int) if abs(drift).max() < _SAME_PLACE_VOXELS else None

    def matches(self, other: "Grid") -> bool:
        """Tell whether both grids have the same voxels in the same order."""
        offset = self.offset_in(other)
        return self.shape == other.shape and offset is not None and not offset.any()


def box_between(start: np.ndarray, stop: np.ndarray) -> Box:
    """Return the box from one whole index up to, but not including, another."""
    return tuple(slice(int(a), int(b)) for a, b in zip(start.tolist(), stop.tolist(), strict=True))


def _product(rows: ArrayLike, matrix: np.ndarray) -> np.ndarray:
    """Multiply without waking the threads of BLAS, which would go on spinning on our cores."""
    rows = np.asarray(rows)
    if rows.ndim != 2 or len(rows) <= _BLAS_ROWS:
        return rows @ matrix
    return np.concatenate([rows[n : n + _BLAS_ROWS] @ matrix for n in range(0, len(rows), _BLAS_ROWS)])


def _steps(lattice: bytes) -> np.ndarray:
    return np.frombuffer(lattice).reshape(3, 3)


@lru_cache
def _inverse(lattice: bytes) -> np.ndarray:
    return np.linalg.inv(_steps(lattice))


@lru_cache
def _spacing(lattice: bytes) -> np.ndarray:
    return np.linalg.norm(_steps(lattice), axis=1)


@lru_cache
def _voxel_ml(lattice: bytes) -> float:
    return abs(float(np.linalg.det(_steps(lattice)))) / 1000


@lru_cache
def _axes_like(lattice: bytes, model: bytes) -> tuple[tuple[int, ...], tuple[int, ...]]:
    cosines = (_steps(model) / _spacing(model)[:, None]) @ (_steps(lattice) / _spacing(lattice)[:, None]).T
    if cosines.trace() > 2.9:
        return (0, 1, 2), (1, 1, 1)
    order = max(itertools.permutations(range(3)), key=lambda axes: abs(cosines[range(3), axes]).sum())
    return order, tuple(np.where(cosines[range(3), order] < 0, -1, 1).tolist())
