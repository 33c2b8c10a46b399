"""A smooth map from one scan to another. Only numpy is needed, so Slicer's own process can use this."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.grid import Grid

_INVERSION_STEPS = 30  # each shrinks the error by the local strain, which stays well under a half
_SETTLED_MM = 1e-4


@dataclass(frozen=True, eq=False)
class Deformation:
    """A cubic B-spline of displacements from the fixed scan to the moving one. Its border values go on.

    Attributes
    ----------
    knots
        Where the control points lie in the fixed scan. The outermost ones are beyond the fitted part.
    shifts_mm
        Their RAS displacements, of shape (*knots.shape, 3).
    """

    knots: Grid
    shifts_mm: np.ndarray

    def displacement(self, ras: ArrayLike) -> np.ndarray:
        """Return what is added to fixed RAS points, of shape (..., 3), to reach the moving scan."""
        index = self.knots.to_index(ras)
        k, j, i = map(spline_weights, index.reshape(-1, 3).T, self.knots.shape)
        planes = np.tensordot(k, self.shifts_mm, 1)
        return np.einsum("pic,pi->pc", np.einsum("pjic,pj->pic", planes, j), i).reshape(index.shape)

    def to_moving(self, ras: ArrayLike) -> np.ndarray:
        """Return where RAS points of the fixed scan lie in the moving one."""
        return np.asarray(ras, float) + self.displacement(ras)

    def to_fixed(self, ras: ArrayLike) -> np.ndarray:
        """Return where RAS points of the moving scan lie in the fixed one."""
        wanted = np.asarray(ras, float)
        guess = wanted - self.shifts_mm.mean(axis=(0, 1, 2))
        for _ in range(_INVERSION_STEPS):
            guess, last = wanted - self.displacement(guess), guess
            if abs(guess - last).max(initial=0) < _SETTLED_MM:
                break
        return guess

    def to_json(self) -> dict[str, Any]:
        """Return plain lists, with the displacements to a hundredth of a millimetre."""
        return {"ijk_to_ras": self.knots.ijk_to_ras.tolist(), "shifts_mm": self.shifts_mm.round(2).tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Deformation":
        """Undo `to_json`."""
        shifts = np.array(stored["shifts_mm"], float)
        return cls(Grid(shifts.shape[:3], np.array(stored["ijk_to_ras"], float)), shifts)


def spline_weights(positions: np.ndarray, knots: int) -> np.ndarray:
    """Return the weight of each knot of an axis (columns) at positions along it (rows), counted in knots."""
    away = abs(np.clip(positions, 1, knots - 2)[:, None] - np.arange(knots))
    return (np.maximum(2 - away, 0) ** 3 - 4 * np.maximum(1 - away, 0) ** 3) / 6
