"""Fuzzy clustering of a lesion against the parenchyma around it, where both classes are of one size."""

from dataclasses import dataclass

import numpy as np

from ..clustering.images import classify
from ..imaging import morphology
from ..settings import Settings
from .patches import Patch

_LESION_QUANTILE = 0.5
_LEAST_CONTRAST_HU = 2.0
_STEPS = 64
_BEYOND = 0.25
_S0, _S1 = 0.6, 0.05


@dataclass(frozen=True, eq=False)
class Membership:
    """How much each voxel of a patch belongs to a lesion.

    Attributes
    ----------
    values
        From 0 to 1, and 0 outside the neighbourhood that was clustered.
    height
        The smoothed CT, scaled so that the parenchyma's centre is 0 and the lesion's is 1.
    """

    values: np.ndarray
    height: np.ndarray


def equivalent_radius_mm(region: np.ndarray, spacing: np.ndarray) -> float:
    """Return the radius of a ball with the volume of a region."""
    return float(np.cbrt(np.count_nonzero(region) * spacing.prod() * 0.75 / np.pi))


def cluster_around(
    patch: Patch, region: np.ndarray, near: np.ndarray, sign: int, settings: Settings
) -> Membership | None:
    """Cluster the tissue of `near`, which holds a first guess `region`, into lesion and parenchyma.

    Returns None if the region does not differ from its surroundings in the direction of `sign`.
    """
    near = near & patch.tissue
    own, other = _clearest(patch, region & near), _clearest(patch, near & ~region)
    if not own.any() or not other.any():
        return None
    radius = equivalent_radius_mm(region, patch.spacing)
    smooth = sign * patch.smoothed(settings.smoothing_mm * min(_S0 + _S1 * radius, 1.5))
    lesion, ground = np.quantile(smooth[own], _LESION_QUANTILE), np.median(smooth[other])
    if lesion - ground < _LEAST_CONTRAST_HU:
        return None
    # Necrosis on one side and veins on the other would each capture a centre, so both are clipped.
    height = (smooth - np.float32(ground)) / np.float32(lesion - ground)
    steps = np.rint(np.clip(height, -_BEYOND, 1) * _STEPS).astype(np.int16)
    classes = classify(steps, near, patch.spacing, 2, settings, start=[0, _STEPS])
    low, high = classes.centers
    values = classes.membership(1)
    # Beyond a centre, memberships drift back towards one half.
    values[steps <= low] = 0
    values[near & (steps >= high)] = 1
    return Membership(values, height)


def _clearest(patch: Patch, part: np.ndarray) -> np.ndarray:
    clear = part & patch.clear
    return clear if clear.any() else part
