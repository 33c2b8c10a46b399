"""Shortest distances between the surfaces of masks, from edge to edge."""

from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume

_PATCH_MM = 8.0  # a few hundred points each, and a few thousand patches on a liver


@dataclass(frozen=True, eq=False)
class Surface:
    """Points in patches, so that most pairs of points never need comparing.

    Attributes
    ----------
    points
        RAS millimetres, patch after patch.
    starts
        The index of each patch's first point, and then the number of points.
    low, high
        The corners of a box around each patch.
    """

    points: np.ndarray
    starts: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, mask: Volume, scan: Grid | None = None) -> "Surface":
        """Return the surface of a mask. Where the border of `scan` cuts the mask off, it has none."""
        points = np.vstack(face_centres(mask))
        if scan is not None:
            index = scan.to_index(points)
            points = points[np.all((index > -0.25) & (index < np.array(scan.shape) - 0.75), axis=1)]
        patch = np.floor(points / _PATCH_MM) @ (1, 2.0**12, 2.0**24)
        order = np.argsort(patch)
        points, starts = points[order], np.flatnonzero(np.diff(patch[order], prepend=-np.inf))
        low, high = (extreme.reduceat(points, starts) for extreme in (np.minimum, np.maximum))
        return cls(points, np.append(starts, len(points)), low, high)

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return self.points.nbytes + self.starts.nbytes + self.low.nbytes + self.high.nbytes

    def patch(self, number: int) -> np.ndarray:
        """Return the points of one patch."""
        return self.points[self.starts[number] : self.starts[number + 1]]

    def distance_mm(self, other: "Surface") -> float | None:
        """Return the least distance between a point of each surface, or None if either is empty."""
        if not len(self.points) or not len(other.points):
            return None
        least = np.zeros((len(self.low), len(other.low)))
        for axis in range(3):
            before = other.low[:, axis] - self.high[:, axis, None]
            least += np.maximum(np.maximum(before, self.low[:, axis, None] - other.high[:, axis]), 0) ** 2
        best = np.inf
        for own in np.argsort(least.min(axis=1)):
            near = np.flatnonzero(least[own] < best - 1e-6)
            if not len(near):
                break
            for theirs in near[np.argsort(least[own, near])]:
                if least[own, theirs] >= best - 1e-6:
                    break
                best = min(best, _least_squared(self.patch(own), other.patch(theirs)))
        return float(np.sqrt(max(best, 0)))


def face_centres(mask: Volume) -> list[np.ndarray]:
    """Return the RAS centres of the voxel faces between inside and outside: (n, 3) across each axis."""
    framed = np.pad(mask.voxels.astype(bool, copy=False), 1)
    flat, faces = np.ravel(framed), []
    for axis, stride in enumerate((framed[0].size, framed.shape[2], 1)):
        before = np.unravel_index(np.flatnonzero(flat[:-stride] != flat[stride:]), framed.shape)
        faces.append(np.column_stack(before) + (np.eye(3)[axis] / 2 - 1))
    return [mask.grid.to_ras(each) for each in faces]


def shared_voxels(first: Volume, second: Volume) -> int:
    """Count the voxels that two masks on one lattice have in common."""
    box, voxels = second.overlap(first.grid)
    return int(np.count_nonzero(np.logical_and(first.voxels[box], voxels)))


def gap_mm(first: Volume, second: Volume) -> float | None:
    """Return the gap between two masks on one lattice: 0 if they meet, None if either is empty."""
    return 0.0 if shared_voxels(first, second) else Surface.of(first).distance_mm(Surface.of(second))


def _least_squared(first: np.ndarray, second: np.ndarray) -> float:
    near, far = first - first[0], second - first[0]
    squares = np.square(far).sum(axis=1) - 2 * near @ far.T
    return float((squares.min(axis=1) + np.square(near).sum(axis=1)).min())
