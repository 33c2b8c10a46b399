"""The outliner: from a first guess to a lesion, by clustering and drawing in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.lazy import cached_property
from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.resampling import union_resampled
from ..settings import Settings
from .membership import Membership, cluster_around, shell_mm
from .patches import Patch, PatchSource, ball, ball_radius_mm
from .surface import fit_surface

_ROUNDS = 2
_SETTLED = 0.15  # of the volume changes sides
_VOXELS_A_RADIUS = 7
_FINEST_MM, _COARSEST_MM = 1.25, 3.0
_SLACK_MM = 2.0  # by which a nodule may move before it needs a new patch, and the core of a mass may grow
_LOBE_SHARE, _LOBE_MM = 0.25, 5.0  # a mass is smoothed by this share of its radius, up to a limit
_UNCLEAR_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class Outline:
    """A region of a patch, and the memberships from which it was drawn."""

    patch: Patch
    region: np.ndarray
    membership: Membership

    @cached_property
    def radius_mm(self) -> float:
        """The radius of a ball of the same volume."""
        return self.patch.radius_mm(self.region)

    @cached_property
    def center(self) -> np.ndarray:
        """The RAS centre of its box."""
        return self.mask.grid.corners().mean(axis=0)

    @cached_property
    def mask(self) -> Volume:
        """The region, trimmed."""
        return self.patch.volume(self.region).trimmed()

    def share_in(self, masks: Sequence[Volume]) -> float:
        """Return the share of it that lies in some masks, on any grids."""
        grid = self.mask.grid
        near = [each for each in masks if grid.may_meet(each.grid)]
        return float(union_resampled(grid, near)[self.mask.voxels].mean()) if near else 0.0


def outline_nodule(
    source: PatchSource, center: np.ndarray, radius_mm: float, settings: Settings
) -> Outline | None:
    """Outline the rounded lesion for which a ball stands, with a closed surface, until it settles."""
    patch = _patch_for(source, center, radius_mm, radius_mm)
    guess, found = ball(patch.grid, center, radius_mm), None
    for _ in range(_ROUNDS):
        if found is not None and found.membership.distance_mm[guess].max() > _SLACK_MM:
            patch = _patch_for(source, found.mask.grid.corners(), 0, found.radius_mm)
            guess = patch.place(found.mask)
        found = _redrawn(patch, guess, fit_surface, settings)
        if found is None or np.count_nonzero(found.region ^ guess) < _SETTLED * np.count_nonzero(guess):
            break
        guess = found.region
    return found


def outline_mass(source: PatchSource, guess: Volume, settings: Settings) -> Outline | None:
    """Outline the lesion of any shape for which a mask stands. With more rounds it would creep on."""
    patch = _patch_for(source, guess.grid.corners(), 0, ball_radius_mm(guess))
    return _redrawn(patch, patch.place(guess), _thick_part, settings)


def _redrawn(
    patch: Patch,
    guess: np.ndarray,
    draw: Callable[[Patch, np.ndarray, Membership], np.ndarray],
    settings: Settings,
) -> Outline | None:
    guess = guess & patch.inside
    if not guess.any() or (membership := cluster_around(patch, guess, settings)) is None:
        return None
    region = draw(patch, guess, membership)
    return Outline(patch, region, membership) if region.any() else None


def _patch_for(source: PatchSource, points: np.ndarray, margin_mm: float, radius_mm: float) -> Patch:
    spacing = np.clip(radius_mm / _VOXELS_A_RADIUS, _FINEST_MM, _COARSEST_MM)
    return source.around(points, margin_mm + shell_mm(radius_mm) + _SLACK_MM, spacing)


def _thick_part(patch: Patch, guess: np.ndarray, membership: Membership) -> np.ndarray:
    """Return the members that adjoin a guess, without ducts and rinds, and with all that they enclose."""
    values, sigma = membership.values, min(_LOBE_SHARE * patch.radius_mm(guess), _LOBE_MM)
    # Partial volume can make the capsule look like lesion, but it cannot make a lesion look like liver.
    weight = np.where(patch.clear, 1, np.maximum(_UNCLEAR_WEIGHT, 1 - values) * patch.tissue)
    core = (filters.masked_gaussian(values, weight, patch.spacing, sigma) > 0.5) & (patch.clear | guess)
    core = morphology.connected_to(core & (membership.distance_mm < _SLACK_MM), guess)
    lobes = morphology.dilate(core, patch.spacing, max(sigma, patch.spacing.max())) & (values > 0.5)
    return morphology.fill_holes(core | lobes) & patch.inside
