"""Laying a lesion's picture on the prior over the present scan, by a shift and a change of size."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.deformation import Deformation
from ..imaging.warping import sampled, voxel_centres
from ..lesions.patches import Patch, PatchSource, ball_radius_mm, compressed
from ..result.markers import center_of

_SHELL_MM, _SHELL_SHARE = 4.0, 0.15  # of liver around the lesion, in all and of its radius
_VOXELS_A_RADIUS, _FINEST_MM = 8, 1.25
_SHIFT_MM, _GROWTH = 4.0, 0.3  # what the registration misses, and the usual change of the log size
_CELL_MM = 4.0  # noise and texture are independent over this
_STEPS, _SETTLED_MM = 8, 0.05


@dataclass(frozen=True, eq=False)
class Placement:
    """A turn, a shift and a change of size that take `origin` on one scan to `center` on another."""

    origin: np.ndarray
    center: np.ndarray
    turn: np.ndarray
    scale: float = 1.0

    @classmethod
    def by(cls, deformation: Deformation, origin: np.ndarray) -> "Placement":
        """Take a deformation's shift and turn at a point, but not its strain, which would alter a size."""
        center, *ends = deformation.to_moving([origin, *(origin + np.eye(3))])
        left, _, right = np.linalg.svd(np.transpose(ends - center))
        return cls(origin, center, left @ right)

    @property
    def matrix(self) -> np.ndarray:
        """The same as a 4 x 4 transform."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.scale * self.turn
        matrix[:3, 3] = self.center - matrix[:3, :3] @ self.origin
        return matrix

    @property
    def inverse(self) -> "Placement":
        """The way back."""
        return Placement(self.center, self.origin, self.turn.T, 1 / self.scale)

    def __call__(self, ras: np.ndarray) -> np.ndarray:
        return self.center + self.scale * (ras - self.origin) @ self.turn.T


@dataclass(frozen=True, eq=False)
class Match:
    """A placement, the correlation of the pictures under it, and the second's contrast over the first's."""

    placement: Placement
    likeness: float
    gain: float

    @property
    def strength(self) -> float:
        """How much of the prior's picture is found again, from 0 to 1."""
        return max(self.likeness, 0) * min(abs(self.gain), 1)


class Template:
    """A lesion and a shell of liver, as the prior shows them.

    Attributes
    ----------
    contrast_hu
        The root mean square of its difference from the shell.
    """

    def __init__(self, source: PatchSource, mask: Volume) -> None:
        self.radius_mm, self.center = ball_radius_mm(mask), center_of(mask)
        self._step = max(self.radius_mm / _VOXELS_A_RADIUS, _FINEST_MM)
        shell = _SHELL_MM + _SHELL_SHARE * self.radius_mm
        patch = source.around(mask.grid.corners(), shell + self._step, self._step)
        inside = patch.place(mask)
        inside[patch.grid.voxel_at(self.center)] |= not inside.any()
        near = morphology.dilate(inside, patch.spacing, shell)
        values, weights = self._picture(patch)
        self._points, self._values, self._weights = (
            voxel_centres(patch.grid)[near],
            values[near],
            weights[near],
        )
        ground = np.average(values[near], weights=(weights * ~inside)[near] + 1e-9)
        self.contrast_hu = float(
            np.average((values - ground)[inside] ** 2, weights=weights[inside] + 1e-9) ** 0.5
        )
        self._reach_mm = float(np.linalg.norm(self._points - self.center, axis=1).max())

    def match(self, source: PatchSource, start: Placement) -> Match:
        """Find the best placement near a first one, by Gauss-Newton steps on the correlation."""
        patch = source.around(start.center, 1.2 * start.scale * self._reach_mm + _SHIFT_MM, self._step)
        values, weights = self._picture(patch)
        layers = [values, weights, *(filters.derivative(values, np.ones(3), axis) for axis in range(3))]
        placement, stiffness = start, 1 / np.square([_SHIFT_MM] * 3 + [_GROWTH])
        for _ in range(_STEPS):
            points = placement(self._points)
            weight, ours, theirs, slopes = self._compared(layers, patch.grid, points)
            likeness, spread = _correlation(ours, theirs, weight)
            gain = likeness * float(spread[1] / spread[0])
            slopes = np.column_stack([slopes, np.sum(slopes * (points - placement.center), axis=1)])
            slopes -= weight @ slopes
            slopes -= np.outer(theirs, (weight * theirs) @ slopes) / spread[1] ** 2
            residual = ours * spread[1] / spread[0] - likeness * theirs
            cells = len(points) * min(self._step / _CELL_MM, 1) ** 3
            trust = weight * cells / (spread[1] ** 2 * max(1 - likeness**2, 0.01))
            moved = np.array([*(placement.center - start.center), np.log(placement.scale / start.scale)])
            step = np.linalg.solve(
                (slopes.T * trust) @ slopes + np.diag(stiffness),
                (trust * residual) @ slopes - stiffness * moved,
            )
            scale = float(np.clip(placement.scale * np.exp(step[3]), start.scale / 2, 2 * start.scale))
            placement = replace(placement, center=placement.center + step[:3], scale=scale)
            if abs(step[:3]).max() + abs(step[3]) * self.radius_mm < _SETTLED_MM:
                break
        return Match(placement, likeness, gain)

    def _picture(self, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        values = filters.masked_gaussian(
            compressed(patch.excess_hu[0]), patch.weight, patch.spacing, self._step
        )
        return values, patch.weight

    def _compared(self, layers: list[np.ndarray], grid: Grid, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return weights that sum to 1, both pictures less their means, and the present one's gradient."""
        index = grid.to_index(points).T
        (theirs, covered), (weight, _), *slopes = (sampled(layer, index) for layer in layers)
        weight = np.minimum(weight * covered, self._weights) + 1e-9
        weight /= weight.sum()
        gradient = np.transpose([each for each, _ in slopes]) @ grid.inverse_steps.T
        return weight, self._values - weight @ self._values, theirs - weight @ theirs, gradient


def _correlation(first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the correlation of two centred pictures, and their deviations."""
    spread = np.sqrt(np.square([first, second]) @ weight) + 1e-3
    return float((first * second) @ weight / spread.prod()), spread
