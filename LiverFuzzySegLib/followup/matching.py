"""Laying a lesion's picture on the prior over the present scan, by a shift and a change of size."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.deformation import Deformation
from ..imaging.interpolation import sampled
from ..imaging.warping import voxel_centres
from ..lesions.patches import Patch, PatchSource, ball_radius_mm, compressed
from ..result.markers import center_of

_SHELL_MM, _SHELL_SHARE = 4.0, 0.15  # of liver around the lesion, in all and of its radius
_VOXELS_A_RADIUS, _FINEST_MM = 8, 1.25
_SHIFT_MM = 2.5  # what the registration misses along an axis
_GROWTH = 0.3  # the usual change of the log size
_CELL_MM = 6.0  # noise and texture are independent over this
_STIFFNESS = np.diag(1 / np.square([_SHIFT_MM] * 3 + [_GROWTH]))
_MOST_LIKENESS = 0.995  # interpolation allows no more
_SEEN_SHARE = 0.7  # of the picture should land in the liver again, or it has slid off over the capsule
_STEPS, _SETTLED_MM = 8, 0.05
_TINY = 1e-6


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
    """A placement, and how the two pictures compare under it.

    Attributes
    ----------
    likeness
        Their correlation.
    strength
        From 0 to 1: the likeness, less what the lesion has lost of its contrast or has left of the liver.
    """

    placement: Placement
    likeness: float
    strength: float


class Template:
    """A lesion and a shell of liver, as one scan shows them.

    Attributes
    ----------
    contrast_hu
        The root mean square of the lesion's difference from the shell.
    """

    def __init__(self, source: PatchSource, mask: Volume) -> None:
        self.radius_mm, self.center = ball_radius_mm(mask), center_of(mask)
        self._step = max(self.radius_mm / _VOXELS_A_RADIUS, _FINEST_MM)
        shell = _SHELL_MM + _SHELL_SHARE * self.radius_mm
        patch = source.around(mask.grid.corners(), shell + self._step, self._step)
        inside = patch.place(mask)
        inside[patch.grid.voxel_at(self.center)] |= not inside.any()
        near = morphology.dilate(inside, patch.spacing, shell)
        self._points, self._inside = voxel_centres(patch.grid)[near], inside[near]
        self._values, self._weights = self._picture(patch)[near], patch.weight[near] + _TINY
        self._reach_mm = float(np.linalg.norm(self._points - self.center, axis=1).max())
        self.contrast_hu = self._common(self._values, self._values, self._weights) ** 0.5

    def match(self, source: PatchSource, start: Placement) -> Match:
        """Find the best placement near a first one, by Gauss-Newton steps on the correlation."""
        margin_mm = np.exp(_GROWTH) * start.scale * self._reach_mm + 2 * _SHIFT_MM
        patch = source.around(start.center, margin_mm, self._step)
        values = self._picture(patch)
        layers = [values, patch.weight, *(filters.derivative(values, np.ones(3), axis) for axis in range(3))]
        placement = start
        for _ in range(_STEPS):
            points = placement(self._points)
            index = patch.grid.to_index(points).T
            (theirs, covered), (weight, _), *slopes = (sampled(layer, index) for layer in layers)
            weight = np.minimum(weight * covered + _TINY, self._weights)
            gradient = np.transpose([each for each, _ in slopes]) @ patch.grid.inverse_steps.T
            gradient = np.column_stack([gradient, np.sum(gradient * (points - placement.center), axis=1)])
            moved = np.array([*(placement.center - start.center), np.log(placement.scale / start.scale)])
            likeness, step = self._likeness_and_step(theirs, gradient, weight / weight.sum(), moved)
            scale = float(np.clip(placement.scale * np.exp(step[3]), start.scale / 2, 2 * start.scale))
            placement = replace(placement, center=placement.center + step[:3], scale=scale)
            if abs(step[:3]).max() + abs(step[3]) * self.radius_mm < _SETTLED_MM:
                break
        kept = self._common(self._values, theirs, weight) / (self.contrast_hu**2 + _TINY)
        seen = weight.sum() / self._weights.sum() / _SEEN_SHARE
        return Match(placement, likeness, float(np.clip([likeness, kept, seen], 0, 1).prod()))

    def _picture(self, patch: Patch) -> np.ndarray:
        return filters.masked_gaussian(
            compressed(patch.excess_hu[0]), patch.weight, patch.spacing, self._step
        )

    def _common(self, first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> float:
        """Return the mean product, within the lesion, of two pictures' differences from their shells."""
        shell, pictures = weight * ~self._inside + _TINY**2, np.array([first, second])
        grounds = np.quantile(pictures, 0.5, axis=1, weights=shell, method="inverted_cdf", keepdims=True)
        return float(np.average((pictures - grounds).prod(axis=0), weights=weight * self._inside))

    def _likeness_and_step(
        self, theirs: np.ndarray, gradient: np.ndarray, weight: np.ndarray, moved: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return the correlation, and the change of the shift and the log size that improves it."""
        ours, theirs, gradient = (each - weight @ each for each in (self._values, theirs, gradient))
        own, other = np.sqrt(np.square([ours, theirs]) @ weight) + _TINY
        ours, theirs, gradient = ours / own, theirs / other, gradient / other
        likeness = float((ours * theirs) @ weight)
        gradient -= np.outer(theirs, (weight * theirs) @ gradient)  # a change of contrast explains that much
        cells = len(weight) * min(self._step / _CELL_MM, 1) ** 3
        trusted = gradient.T * weight * cells / (1 - min(likeness, _MOST_LIKENESS) ** 2)
        pull = trusted @ (ours - likeness * theirs) - _STIFFNESS @ moved
        return likeness, np.linalg.solve(trusted @ gradient + _STIFFNESS, pull)
