"""Voxels with their geometry. Only numpy is needed, so Slicer's own process can use this."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .grid import Box, Grid, box_between
from .lazy import cached_property
from .source import Source

AIR_HU, DENSEST_HU = -1024, 3071  # the range of a 12-bit CT; padding and metal are clipped to it
_SAMPLES_AN_AXIS = 20


@dataclass(frozen=True, eq=False)
class Volume:
    """An image or a mask in patient space.

    Attributes
    ----------
    voxels
        Indexed [k, j, i]. A 2D array is taken as one slice.
    ijk_to_ras
        4 x 4, from (i, j, k, 1) to RAS millimetres.
    source
        What the file said about the scan. Derived volumes do not inherit it.
    """

    voxels: np.ndarray = field(repr=False)
    ijk_to_ras: np.ndarray
    source: Source = field(default_factory=Source)

    def __post_init__(self) -> None:
        voxels, matrix = np.asarray(self.voxels), np.array(self.ijk_to_ras, float)
        if voxels.ndim not in (2, 3) or voxels.dtype.kind not in "biuf":
            raise InputError(
                f"A volume needs a 2D or 3D array of numbers, not {voxels.ndim}D {voxels.dtype}."
            )
        object.__setattr__(self, "voxels", voxels if voxels.ndim == 3 else voxels[None])
        object.__setattr__(self, "ijk_to_ras", matrix)
        if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or not self.grid.voxel_ml:
            raise InputError("The geometry of a volume must be a finite, invertible 4 x 4 matrix.")

    @cached_property
    def grid(self) -> Grid:
        """The geometry without the voxels."""
        return Grid(self.voxels.shape, self.ijk_to_ras)

    @property
    def spacing(self) -> np.ndarray:
        """Millimetres between voxels along k, j and i."""
        return self.grid.spacing

    @property
    def volume_ml(self) -> float:
        """The volume of the voxels that are not zero."""
        return int(np.count_nonzero(self.voxels)) * self.grid.voxel_ml

    def like(self, voxels: np.ndarray) -> "Volume":
        """Return other voxels in the same place."""
        return Volume(voxels, self.ijk_to_ras)

    def cropped(self, box: Box) -> "Volume":
        """Return a view of the voxels in `box`, which must have explicit bounds within the grid."""
        return Volume(self.voxels[box], self.grid.cropped(box).ijk_to_ras)

    def thinned(self, strides: np.ndarray) -> "Volume":
        """Return a view of every so many voxels along k, j and i, from the first on."""
        voxels = self.voxels[tuple(slice(None, None, stride) for stride in strides)]
        return Volume(voxels, self.ijk_to_ras @ np.diag([*strides[::-1], 1]))

    def trimmed(self) -> "Volume":
        """Return a view of the smallest box that holds all but zeros; one voxel if all are zero."""
        return self.cropped(bounding_box(self.voxels) or (slice(0, 1),) * 3)

    def canonical(self) -> "Volume":
        """Return a view whose k runs to the head, j to the back and i to the patient's left.

        Every stage works in this order, so no result depends on how a file stores its axes.
        """
        return self._turned(*self.grid.axes_like())

    def moved(self, transform: np.ndarray) -> "Volume":
        """Return the same voxels under a 4 x 4 transform of patient space."""
        return Volume(self.voxels, transform @ self.ijk_to_ras)

    def oriented_like(self, grid: Grid) -> "Volume":
        """Return a view whose axes run as nearly as possible like those of `grid`."""
        return self._turned(*self.grid.axes_like(grid.steps))

    def shares_voxels_with(self, grid: Grid) -> bool:
        """Tell whether `on` can place this volume, which is when no interpolation is needed."""
        return self.oriented_like(grid).grid.offset_in(grid) is not None

    def on(self, grid: Grid) -> np.ndarray:
        """Return a new array of these voxels on another crop, flip or axis order of the same lattice."""
        placed = np.zeros(grid.shape, self.voxels.dtype)
        box, voxels = self.overlap(grid)
        placed[box] = voxels
        return placed

    def overlap(self, grid: Grid) -> tuple[Box, np.ndarray]:
        """Return the box of `grid` that this volume covers, and a view of its voxels there."""
        turned = self.oriented_like(grid)
        offset = turned.grid.offset_in(grid)
        if offset is None:
            raise ValueError("The volume is on another lattice and has to be resampled.")
        start = np.minimum(np.maximum(offset, 0), grid.shape)
        stop = np.minimum(np.maximum(offset + turned.voxels.shape, start), grid.shape)
        first = np.maximum(start - offset, 0)
        return box_between(start, stop), turned.voxels[box_between(first, first + stop - start)]

    def holds(self, ras: ArrayLike) -> bool:
        """Tell whether the voxel at a point exists and is not zero."""
        index = self.grid.voxel_at(ras)
        return index is not None and bool(self.voxels[index])

    def _turned(self, order: tuple[int, ...], signs: tuple[int, ...]) -> "Volume":
        if order == (0, 1, 2) and min(signs) > 0:
            return self
        grid = self.grid
        first = np.zeros(3)
        first[list(order)] = np.less(signs, 0) * (np.take(grid.shape, order) - 1)
        voxels = self.voxels.transpose(order)[tuple(slice(None, None, sign) for sign in signs)]
        steps = grid.steps[list(order)] * np.array(signs)[:, None]
        return Volume(voxels, Grid.from_steps(voxels.shape, steps, grid.to_ras(first)).ijk_to_ras)


def bounding_box(voxels: np.ndarray) -> Box | None:
    """Return the smallest box that holds all voxels but zeros, or None if there are none."""
    slices = np.flatnonzero(voxels.any(axis=(1, 2)))
    if not slices.size:
        return None
    shadow = np.logical_or.reduce(voxels[slices[0] : slices[-1] + 1])
    used = slices, np.flatnonzero(shadow.any(axis=1)), np.flatnonzero(shadow.any(axis=0))
    return tuple(slice(int(each[0]), int(each[-1]) + 1) for each in used)


def indices(mask: np.ndarray) -> np.ndarray:
    """Return what `np.argwhere` does, several times faster on a sparse mask."""
    return np.array(np.unravel_index(mask.ravel().nonzero()[0], mask.shape)).T


def centroid(weights: np.ndarray) -> np.ndarray:
    """Return the mean [k, j, i] index of a mask or of weights, which must not all be zero."""
    plan, heights = weights.sum(axis=0), weights.sum(axis=(1, 2))
    return np.array(
        [np.average(np.arange(len(each)), weights=each) for each in (heights, plan.sum(1), plan.sum(0))]
    )


def union_on(grid: Grid, masks: Iterable[Volume]) -> np.ndarray:
    """Return a boolean array of where any of the masks lies. They must share the grid's lattice."""
    union = np.zeros(grid.shape, bool)
    for mask in masks:
        box, voxels = mask.overlap(grid)
        union[box] |= voxels.astype(bool, copy=False)
    return union


def equivalent_radius_mm(volume_ml: float) -> float:
    """Return the radius of a ball of this volume."""
    return float(volume_ml * 750 / np.pi) ** (1 / 3)


def share_within(mask: Volume, others: Iterable[Volume]) -> float:
    """Return the share of a mask that lies in some others on its lattice. An empty one lies in none."""
    return float(union_on(mask.grid, others)[mask.voxels].mean()) if mask.voxels.any() else 0.0


def united(scan: Grid, *masks: Volume) -> Volume:
    """Return the union of some masks, on the part of `scan` that holds them all."""
    grid = scan.cropped(scan.box_around([mask.grid.corners() for mask in masks]))
    return Volume(union_on(grid, masks), grid.ijk_to_ras)


def hounsfield(voxels: np.ndarray) -> np.ndarray:
    """Return CT values as a new float32 array, with padding and NaN as air and metal clipped."""
    values = voxels.astype(np.float32, order="C")
    if voxels.dtype.kind == "f":
        values[~np.isfinite(values)] = AIR_HU
    return np.clip(values, AIR_HU, DENSEST_HU, out=values)


def require_volume(given: object, role: str) -> None:
    """Refuse a path, a bare array or anything else that is given in place of a volume."""
    if not isinstance(given, Volume):
        raise InputError(
            f"The {role} must be a Volume, not {type(given).__name__}. "
            "Read a file with read_volume, or wrap an array as Volume(voxels, ijk_to_ras)."
        )


def sparse_sample(voxels: np.ndarray) -> np.ndarray:
    """Return a view of a few thousand voxels from all over an image."""
    return voxels[tuple(slice(None, None, 1 + length // _SAMPLES_AN_AXIS) for length in voxels.shape)]
