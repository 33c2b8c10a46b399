"""A named vein as a round tube. It runs on through a gap in the mask, as where a tumour encases it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..core.volume import Volume

_DECIMALS = 4  # fewer would let the scan's origin move a boundary between segments


@dataclass(frozen=True, eq=False)
class Course:
    """RAS points (n, 3) along a vein from its root on, and the radius (n,) at each."""

    points: np.ndarray
    radii: np.ndarray

    @classmethod
    def from_json(cls, rows: list[list[float]]) -> "Course":
        """Read what `as_json` gave."""
        table = np.array(rows, float)
        return cls(table[:, :3], table[:, 3])

    def as_json(self) -> list[list[float]]:
        """Return a row for each point."""
        return np.column_stack([self.points, self.radii]).round(_DECIMALS).tolist()

    @property
    def key(self) -> bytes:
        """What tells one course from another in a cache."""
        return self.points.tobytes() + self.radii.tobytes()

    @property
    def along_mm(self) -> np.ndarray:
        """How far each point lies from the first, along the vein."""
        return np.r_[0, np.linalg.norm(np.diff(self.points, axis=0), axis=1).cumsum()]

    def evenly(self, step_mm: float) -> "Course":
        """Return the same tube with its points a fixed step apart, and two at least."""
        along = self.along_mm
        places = np.arange(0, max(along[-1], step_mm) + step_mm / 2, step_mm)
        table = np.column_stack([np.interp(places, along, each) for each in (*self.points.T, self.radii)])
        return Course(table[:, :3], table[:, 3])

    @cached_property
    def _axis(self) -> tuple[KDTree, np.ndarray]:
        fine = self.evenly(1.0)
        return KDTree(fine.points), fine.radii

    def beyond_wall_mm(self, points: np.ndarray) -> np.ndarray:
        """Return how far RAS points lie outside the tube; negative within it."""
        axis, radii = self._axis
        distance, nearest = axis.query(points)
        return distance - radii[nearest]

    def wall_towards(self, point: np.ndarray) -> np.ndarray:
        """Return the place on the wall that is nearest to a RAS point, or that point if it lies within."""
        nearest = np.linalg.norm(self.points - point, axis=1).argmin()
        outwards = point - self.points[nearest]
        return self.points[nearest] + outwards * min(
            1, self.radii[nearest] / (np.linalg.norm(outwards) + 1e-9)
        )


def holds(mask: Volume, points: np.ndarray) -> np.ndarray:
    """Tell which RAS points, of shape (..., 3), lie in a mask."""
    index = np.moveaxis(mask.grid.to_index(points), -1, 0)
    return ndimage.map_coordinates(mask.voxels.view(np.uint8), index, order=0, mode="grid-constant") > 0
