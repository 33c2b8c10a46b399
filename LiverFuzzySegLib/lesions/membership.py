"""Fuzzy clustering of a lesion against the parenchyma around it, where both classes are of one size."""

from dataclasses import dataclass

import numpy as np

from ..clustering.images import classify
from ..settings import Settings
from .patches import Patch

_LEAST_CONTRAST_HU = 2.0
_PLAIN_CONTRAST_HU = 35.0  # anything that differs by more is lesion to the eye, however much more
_GROUND_QUANTILE = 0.4  # under the median, because the shell holds the lesion's own fading edge
_STEPS = 64  # of the histogram, between parenchyma and lesion
_LARGE_MM = 10.0  # from this radius on, the shell may be mostly other tumour


@dataclass(frozen=True, eq=False)
class Membership:
    """How much each voxel of a patch belongs to a lesion.

    Attributes
    ----------
    values
        From 0 to 1, and 0 outside the neighbourhood that was clustered.
    height
        The smoothed CT, scaled so that the parenchyma's centre is 0 and the lesion's is 1.
    centers_hu
        Of the parenchyma and the lesion: how far each is from normal liver, in the lesion's direction.
    """

    values: np.ndarray
    height: np.ndarray
    centers_hu: np.ndarray


def cluster_around(
    patch: Patch, region: np.ndarray, near: np.ndarray, sign: int, settings: Settings
) -> Membership | None:
    """Cluster the tissue of `near`, which holds a first guess `region`, into lesion and parenchyma.

    Returns None if the region does not differ from its surroundings in the direction of `sign`.
    """
    near = near & patch.tissue
    own, other = patch.clearest(region & near), patch.clearest(near & ~region)
    if not own.any() or not other.any():
        return None
    radius = patch.radius_mm(region)
    smooth = patch.smoothed(sign, settings.smoothing_mm * min(0.6 + radius / 20, 1.2))  # less for small ones
    lesion = float(np.median(smooth[own]))
    ground = float(np.quantile(smooth[other], _GROUND_QUANTILE))
    ground = min(ground, lesion / 2) if radius > _LARGE_MM else ground
    contrast = min(lesion - ground, _PLAIN_CONTRAST_HU)
    if contrast < _LEAST_CONTRAST_HU:
        return None
    # Necrosis on one side and veins on the other would each capture a centre, so both are clipped.
    smooth = (smooth - np.float32(ground)) * np.float32(_STEPS / contrast)
    steps = np.rint(np.clip(smooth, 0, _STEPS)).astype(np.int16)
    classes = classify(steps, near, patch.spacing, 2, settings, start=[0, _STEPS])
    if classes.partition.collapsed:
        return None
    low, high = classes.centers.tolist()
    values = classes.membership(1)
    # Beyond a centre, memberships drift back towards one half.
    values[steps <= low] = 0
    values[near & (steps >= high)] = 1
    return Membership(values, (smooth - low) / (high - low), ground + classes.centers * contrast / _STEPS)
