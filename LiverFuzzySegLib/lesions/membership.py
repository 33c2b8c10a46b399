"""How much each voxel belongs to a lesion: its classes, each given to the lesion or to the liver around it.

No sign is assumed. Necrosis, viable tissue and calcium are all lesion if they are far from the
parenchyma and more plentiful within the outline than around it.
"""

from dataclasses import dataclass

import numpy as np

from ..core.ranks import weighted_quantile
from ..imaging import filters, morphology
from ..settings import Settings
from .classes import Classes
from .patches import Patch

_CLASSES = 6  # parenchyma, veins, a rim, the margin, and two kinds of tumour
_DUCT_MM = 6.0  # the width of a dilated duct or a fissure, which smoothing would spread
_GAP_MM = 1.5  # the blur of an edge
_PARENCHYMA_HU = 40.0  # further from normal liver, tissue in the shell is rather another lesion or a vein
_BORDER_MM = 8.0  # deeper tissue, such as necrosis, has no say in where the border lies
_EDGE_SHARE = 0.45  # of the contrast: readers draw a little outside the middle of an edge
_LEAST_EDGE_HU = 6.0  # just over the usual unevenness of parenchyma
_UNDECIDED = (1 / 3, 5 / 3)  # classes between these multiples of the edge's level are partly lesion
_STRAY_SHARE = 0.03  # so much of a lesion may be a vein that passes through it


@dataclass(frozen=True, eq=False)
class Membership:
    """The classes of a lesion and its shell.

    Attributes
    ----------
    shares
        How much each class counts as lesion, from 0 to 1.
    values
        Each voxel's membership in the lesion: that in each class, times the class's share.
    height
        How far each voxel differs from the parenchyma in the lesion's ways. The border is at one half.
    ground
        The vector of the parenchyma around the lesion.
    distance_mm
        From the region that was clustered, as far as the shell reaches.
    """

    classes: Classes
    shares: np.ndarray
    values: np.ndarray
    height: np.ndarray
    ground: np.ndarray
    distance_mm: np.ndarray


def shell_mm(radius_mm: float) -> float:
    """Return how far around a lesion the parenchyma is clustered with it: about twice its volume."""
    return min(4.5 + 0.3 * radius_mm, 11.5)


def gap_mm(patch: Patch) -> float:
    """Return how far from the voxels of a region the blur of its edge ends."""
    return _GAP_MM + float(patch.spacing.max()) / 2


def cluster_around(patch: Patch, region: np.ndarray, settings: Settings) -> Membership | None:
    """Cluster a first guess and the shell around it, or return None if they hold no classes."""
    radius, step = patch.radius_mm(region), float(patch.spacing.max())
    distance = morphology.distance_to(region, patch.spacing, shell_mm(radius) + step)
    near = distance <= shell_mm(radius) + step / 2
    sigma = settings.smoothing_mm * min(0.6 + radius / 20, 1.5)  # less for small ones
    smooth = patch.smoothed(sigma, min(radius / 2, _DUCT_MM))
    if (classes := Classes.fit(smooth, patch.weight * near, _CLASSES, settings)) is None:
        return None
    border = region & ~morphology.erode(region | ~patch.tissue, patch.spacing, max(_BORDER_MM, step))
    own, outer, around = (
        classes.histogram(each, patch.weight) for each in (region, border, near & (distance > gap_mm(patch)))
    )
    ground = classes.nearest_tissue(around, _PARENCHYMA_HU)
    offsets, centers = classes.nodes - ground, classes.centers - ground
    lengths = np.linalg.norm(offsets, axis=1)
    edge = max(_EDGE_SHARE * float(weighted_quantile(lengths[:, None], outer, 0.5)[0]), _LEAST_EDGE_HU)
    abnormal = np.interp(np.linalg.norm(centers, axis=1) / edge, _UNDECIDED, (0, 1))
    within, beyond = (abnormal * (each @ classes.memberships) for each in (own, around))
    typical = _enrichment(np.concatenate([centers, offsets]), within, beyond)
    shares = abnormal * typical[: len(centers)]
    values = classes.paint(classes.memberships @ shares) * near * patch.tissue
    height = classes.paint(lengths / (2 * edge) * typical[len(centers) :])
    if settings.spatial:
        values = _with_neighbours(patch, values, settings)
    return Membership(classes, shares, values, height, ground, distance)


def _enrichment(offsets: np.ndarray, within: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    """Tell, from 0 to 1, whether tissue that differs in the way of each offset is typical of the lesion.

    The first offsets are those of the classes. Classes that lie in one direction from the parenchyma are
    pooled, so that a lesion's fading margin is judged with its core.
    """
    ways = offsets / (np.linalg.norm(offsets, axis=1)[:, None] + 1e-9)
    alike = np.maximum(np.einsum("np,cp->nc", ways, ways[: len(within)]), 0)
    inner, outer = alike @ within, alike @ beyond
    return (2 * inner / (inner + outer + _STRAY_SHARE) - 0.5).clip(0, 1)


def _with_neighbours(patch: Patch, values: np.ndarray, settings: Settings) -> np.ndarray:
    """Weigh the memberships in lesion and liver by those in the window: u ** p * h ** q."""
    lesion, liver = (
        each**settings.own_power
        * filters.box_sum(each * patch.tissue, patch.spacing, settings.window_mm) ** settings.neighbour_power
        for each in (values.clip(0, 1), (1 - values).clip(0, 1))
    )
    return lesion / np.maximum(lesion + liver, 1e-30)
