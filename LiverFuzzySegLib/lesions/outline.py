"""From a spot to a nodule: clustering and fitting a surface in turn, until the size is settled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.volume import Volume
from ..imaging import morphology
from ..settings import Settings
from .blobs import Blob
from .membership import cluster_around
from .patches import Patch, PatchSource, ball
from .surface import fit_surface

_ROUNDS = 3
_SETTLED = 0.08  # of the radius
_VOXELS_A_RADIUS = 8
_FINEST_MM, _COARSEST_MM = 1.25, 3.0
_FADED = 0.85  # of the contrast: a nodule that fades as it grows has run into the noise


@dataclass(frozen=True, eq=False)
class Outline:
    """A region of a patch that is darker (`sign` -1) or brighter (+1) than the tissue around it.

    Attributes
    ----------
    centers_hu
        Those of the `Membership` that it was drawn from.
    neighbours
        What it was parted from, and must not grow back into.
    """

    patch: Patch
    region: np.ndarray
    sign: int
    centers_hu: np.ndarray
    neighbours: tuple[Volume, ...] = ()

    @property
    def contrast_hu(self) -> float:
        """The distance between the centres of its two classes."""
        return float(self.centers_hu[1] - self.centers_hu[0])

    @cached_property
    def radius_mm(self) -> float:
        """The radius of a ball of the same volume."""
        return self.patch.radius_mm(self.region)

    @property
    def roundness(self) -> float:
        """The shortest principal axis over the longest."""
        spacing = self.patch.spacing
        spread = np.cov((np.argwhere(self.region) * spacing).T, bias=True) + np.diag(spacing**2 / 12)
        axes = np.linalg.eigvalsh(spread)
        return float(np.sqrt(axes[0] / axes[2]))

    @cached_property
    def mask(self) -> Volume:
        """The region, trimmed."""
        return self.patch.volume(self.region).trimmed()

    def with_room(self, source: PatchSource, margin_mm: float, coarseness: float = 1) -> "Outline":
        """Return the same outline in a new patch that has a margin around it."""
        patch = source.around(self.mask.grid.corners(), margin_mm, _spacing_mm(self.radius_mm, coarseness))
        region = patch.place(self.mask)
        return Outline(patch, region, self.sign, self.centers_hu) if region.any() else self


def shell_mm(radius_mm: float) -> float:
    """Return the width of the parenchyma against which a lesion is clustered: about twice its volume."""
    return min(3 + 0.4 * radius_mm, 12)


def find_nodule(source: PatchSource, blob: Blob, settings: Settings) -> Outline | None:
    """Outline the rounded lesion at a blob, if the tissue there falls into two classes."""
    patch = source.around(blob.center, blob.radius_mm + _room_mm(blob.radius_mm), _spacing_mm(blob.radius_mm))
    guess = Outline(
        patch, ball(patch.grid, blob.center, blob.radius_mm) & patch.tissue, blob.sign, np.zeros(2)
    )
    nodule = _redrawn(guess, settings)
    for _ in range(_ROUNDS - 1):
        if nodule is None or abs(nodule.radius_mm / guess.radius_mm - 1) < _SETTLED:
            break
        grew = nodule.radius_mm > guess.radius_mm
        guess = nodule.with_room(source, _room_mm(nodule.radius_mm)) if grew else nodule
        nodule = _redrawn(guess, settings)
        if nodule is None or nodule.contrast_hu < _FADED * guess.contrast_hu:
            return guess
    return nodule


def _redrawn(guess: Outline, settings: Settings) -> Outline | None:
    """Cluster a guess against its shell, and fit a surface to the memberships."""
    patch, shell = guess.patch, shell_mm(guess.radius_mm)
    near = morphology.dilate(guess.region, patch.spacing, shell)
    membership = cluster_around(patch, guess.region, near, guess.sign, settings)
    if membership is None:
        return None
    region = fit_surface(patch, guess.region, membership, shell + 1)
    return Outline(patch, region, guess.sign, membership.centers_hu) if region.any() else None


def _room_mm(radius_mm: float) -> float:
    return shell_mm(radius_mm) + 2


def _spacing_mm(radius_mm: float, coarseness: float = 1) -> float:
    return float(np.clip(coarseness * radius_mm / _VOXELS_A_RADIUS, _FINEST_MM, _COARSEST_MM))
