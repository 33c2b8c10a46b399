"""What tells a mass from a part of the liver that is only fatty, or perfused differently.

A tumour pushes into the liver, ends abruptly and displaces the veins. Fat and perfusion fade out along
the flat borders of the liver's territories, and leave its veins and its even texture as they are.
"""

from dataclasses import dataclass

import numpy as np

from ..core.ranks import quantile
from ..core.volume import indices
from ..imaging import filters, morphology
from .outline import Outline
from .patches import VEIN_MM

_RIDGE_HU, _RIDGE_DIPS = 15.0, 2.5  # a thin vein stands out so much, and so many times more than noise dips
_DIMMEST_VEIN_HU = -10.0  # against the parenchyma: the septa of a dark tumour stay under it
_INTERIOR_MM = 6.0  # nearer to the outline, a vein may only be pushed aside
_CHANCE_ML = 2.0  # is added to an interior, so that one vein in a small one says little
_LEAST_SLOPE = 0.1  # HU a millimetre, as a border that cannot be seen


@dataclass(frozen=True)
class MassSigns:
    """The defaults are those of a nodule, which is too small to show any of them.

    Attributes
    ----------
    bulge
        How convex the border with the liver is: 1 for a ball, 0 for a plane, less for a hollow.
    edge_slope, inner_slope
        The usual change, in HU a millimetre and without the veins, at that border and in the interior.
    veins
        The share of the interior that is vein which runs in from outside.
    """

    bulge: float = 1.0
    edge_slope: float = np.inf
    inner_slope: float = 0.0
    veins: float = 0.0

    @classmethod
    def of(cls, outline: Outline, plain: np.ndarray, dips: np.ndarray) -> "MassSigns":
        """Measure an outline, given the CT's smoothed excess and the depth of its thin dark lines."""
        patch, region, spacing = outline.patch, outline.region, outline.patch.spacing
        border = region & patch.clear & morphology.dilate(patch.tissue & ~region, 1, 1)
        interior = morphology.erode(region, spacing, _INTERIOR_MM) & patch.clear
        veinless = filters.opened(plain, spacing, VEIN_MM)
        slopes = np.linalg.norm([filters.derivative(veinless, spacing, axis) for axis in range(3)], axis=0)
        least = max(_RIDGE_HU, _RIDGE_DIPS * _quantile(dips[interior], 0.75))
        ridges = (plain - veinless > least) & (plain > _DIMMEST_VEIN_HU) & patch.clear
        veins = morphology.connected_to(ridges, ridges & ~region)[interior]
        arterial = patch.signs[0] > 0  # there, bright threads are the vessels of a tumour
        return cls(
            _bulge(outline, border) if border.any() else 0.0,
            max(_quantile(slopes[border], 0.5), _LEAST_SLOPE),
            _quantile(slopes[interior], 0.5),
            0.0 if arterial else float(veins.sum() / (len(veins) + _CHANCE_ML / patch.grid.voxel_ml)),
        )


def _quantile(values: np.ndarray, share: float) -> float:
    return float(quantile(values, share)) if values.size else 0.0


def _bulge(outline: Outline, border: np.ndarray) -> float:
    patch = outline.patch
    shape = filters.masked_gaussian(outline.region, patch.tissue, patch.spacing, outline.radius_mm / 5)
    inwards = np.array([filters.derivative(shape, patch.spacing, axis)[border] for axis in range(3)]).T
    inwards /= np.linalg.norm(inwards, axis=1, keepdims=True) + 1e-6
    places = indices(border) * patch.spacing
    places -= places.mean(axis=0)
    return float(
        -(inwards * places).sum(axis=1).mean() / np.sqrt(np.square(places).sum(axis=1).mean() + 1e-6)
    )
