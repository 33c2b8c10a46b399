"""Tumours at the surface, which are bays in the normal tissue and not holes.

A tumour hollows out the liver and shows no fat plane towards it; a neighbouring organ lies against a surface
that is convex, or touches it with little of its own. So one more minimum cut weighs the hollow surface that a
mass would cover against the surface that it would add.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from ..imaging import filters, morphology
from .block import GRID_MM, LESION_HU, CoarseBlock, bell, halved

_BEARING_SIGMA_MM, _HOLLOW_SIGMA_MM = 20.0, 10.0
_VISCERAL, _VISCERAL_COSINE = (0.85, 0, -0.5), 0.3  # from the bowel, the liver is up and to the right
_HEART, _HEART_COSINE = (-0.85, 0, -0.5), 0.75  # from the heart, it is down and to the right
_HEART_LEFT_MM, _HEART_ABOVE_COSINE, _BULGE_MM = 25, -0.4, 5  # what towers over the left lobe is the heart
_FOREIGN_RATE = 0.05  # 1/mm, for that and for thin layers outside the hull, which are the body wall
_NECROSIS_HU = -5  # the darkest that a tumour gets, unless the liver is fatty
_FLUID_HU = 20  # ascites is bulky too; a cyst needs no such favour, for it hollows the liver out
_ENHANCING_HU, _ENHANCED_HU = 75, 110  # the brightest: this far above parenchyma, and at least the second
_FAT_PLANE_HU, _FAT_PLANE_SLOPES = 12, 6  # the faintest; in a noisy scan, this many median slopes
_THICK_MM = 5.0  # the diaphragm and the walls of the gut are thinner
_CONTRAST_SPREADS = 4.0  # from here on, a mass differs clearly from parenchyma
_HOLLOW_MM = (3, 8)  # below the convex hull: the liver's own surface dips by the first
_VISCERAL_WEIGHT = 0.4  # that side is hollow by nature
_HOLLOW_SHARE = (0.5, 0.6)  # of liver around a point of its surface: flat, and clearly hollow
_SURFACE_COSTS = (0.47, 0.07)  # of its area, for a mass without and with the contrast of a tumour
_COVER_GAINS = (1.0, 1.7)
_POCKET_SHARE, _POCKET_HU = 0.6, 40  # a dent on any side, if liver all but surrounds it and it is no fissure
_DENT_MM = 2.0
_BULKY_MM, _BULKY_HOLLOWNESS = 9.0, 0.55  # no wall is this thick, so such a mass may sit on a flat surface
_DENT_GAIN = 0.02  # 1/mm: beneath the hull of the side under the ribs, there is nothing but liver
_HULL_FACETS = 256  # are tested at once


@dataclass(frozen=True, eq=False)
class Bearings:
    """For each region, the share of liver around it and the unit [k, j, i] vector towards more."""

    enclosure: np.ndarray
    to_liver: np.ndarray

    @classmethod
    def of(cls, block: CoarseBlock, liver: np.ndarray) -> "Bearings":
        """Take the bearings of a mask."""
        share = filters.gaussian(halved(liver), 2 * GRID_MM, _BEARING_SIGMA_MM)
        rise = np.stack(
            [block.at_centres(filters.derivative(share, np.ones(3), axis)) for axis in range(3)], 1
        )
        return cls(block.at_centres(share), rise / (np.linalg.norm(rise, axis=1, keepdims=True) + 1e-9))


def fill_bays(block: CoarseBlock, liver: np.ndarray, bearings: Bearings, left_out: np.ndarray) -> np.ndarray:
    """Add the tumours at its surface to a mask of normal tissue, but nothing of the mask `left_out`."""
    regions = block.regions
    held, gap, expected = regions.mean(liver) > 0.5, regions.mean(left_out) > 0.5, block.expected_hu(liver)
    outer = bearings.to_liver @ _VISCERAL < _VISCERAL_COSINE
    darker = (expected - block.region_hu) / (_CONTRAST_SPREADS * block.spread_hu)
    # A bright mass by the bowel or on the heart's side is more likely a kidney, the stomach or the heart.
    contrast = np.where(outer & (bearings.to_liver @ _HEART < _HEART_COSINE), abs(darker), darker)
    plane_hu = max(_FAT_PLANE_HU, _FAT_PLANE_SLOPES * block.noise_slope)
    soft = (block.hu > min(_NECROSIS_HU, block.level_hu - LESION_HU)) & (block.valley_hu < plane_hu) & ~liver
    soft &= block.hu < max(block.level_hu + _ENHANCING_HU, _ENHANCED_HU)
    thick, bulky = (
        regions.mean(morphology.dilate(morphology.erode(soft, GRID_MM, radius), GRID_MM, radius + GRID_MM))
        > 0.5
        for radius in (_THICK_MM, _BULKY_MM)
    )
    depth = _hull_depth_mm(block, liver)
    around = regions.mean(filters.gaussian(liver, GRID_MM, _HOLLOW_SIGMA_MM))
    pocket = (around > _POCKET_SHARE) & (block.region_hu > _POCKET_HU)
    dent = ((outer & (depth > _DENT_MM)) | pocket) & (contrast > 0.5) & (regions.mean(soft) > 0.5)
    possible = (thick | dent) & ~gap & ~held

    surface = np.where(possible, np.interp(contrast, (0, 1), _SURFACE_COSTS), 0)[regions.pairs].max(axis=0)
    joined = bell(block.border_valley_hu, plane_hu / 2) * (regions.pairs[0] > 0)
    steps = np.subtract(*block.region_hu[regions.pairs])
    alike = joined * block.smoothness * bell(steps, _CONTRAST_SPREADS * block.spread_hu)
    added = surface + (1 - surface) * alike * ~gap[regions.pairs].any(axis=0)
    gain = np.where(held, 0, np.interp(contrast, (0, 1), _COVER_GAINS))[regions.pairs].max(axis=0)
    bulging = _BULKY_HOLLOWNESS * (bulky & ~held & (block.region_hu > _FLUID_HU))[regions.pairs].any(axis=0)
    covered = joined * gain * np.maximum(_hollowness(block, around, depth, outer), bulging)
    borders = block.areas_mm2 * np.where(np.logical_xor(*held[regions.pairs]), covered, added)
    medial = regions.centres[:, 2] > regions.centres[held, 2].mean() + _HEART_LEFT_MM / GRID_MM
    heart = medial & (bearings.to_liver[:, 0] < _HEART_ABOVE_COSINE) & (depth < -_BULGE_MM)
    wall = outer & ~bulky & (depth < 0)
    rates = _FOREIGN_RATE * (heart | wall) - _DENT_GAIN * dent
    costs = np.where(possible, rates * block.volumes_mm3, np.inf)
    return morphology.connected_to(regions.paint(regions.cut(borders, costs, held)) | liver, liver)


def _hollowness(
    block: CoarseBlock, around: np.ndarray, depth_mm: np.ndarray, outer: np.ndarray
) -> np.ndarray:
    """Return, for each border, from 0 where the liver's surface is convex or flat to 1 where it is hollow."""
    regions = block.regions
    sunken = np.interp(depth_mm, _HOLLOW_MM, (0, 1)) * np.where(outer, 1, _VISCERAL_WEIGHT)
    share = around[regions.pairs].mean(axis=0)
    return np.maximum(sunken[regions.pairs].mean(axis=0), np.interp(share, _HOLLOW_SHARE, (0, 1)))


def _hull_depth_mm(block: CoarseBlock, liver: np.ndarray) -> np.ndarray:
    """Return how far within the convex hull of the liver's thick parts each region lies; negative outside."""
    inner = morphology.erode(np.pad(halved(liver), 1), 2 * GRID_MM, 2 * GRID_MM)
    inner = inner if inner.any() else np.pad(halved(liver), 1)
    rim = morphology.dilate(inner, 2 * GRID_MM, 2 * GRID_MM) & ~inner
    facets = np.unique(ConvexHull(2 * (np.argwhere(rim) - 1)).equations.astype(np.float32), axis=0)
    centres = block.regions.centres.astype(np.float32)
    beyond = np.full(len(centres), -np.inf)
    for batch in np.array_split(facets, len(facets) // _HULL_FACETS + 1):
        beyond = np.maximum(beyond, (batch[:, :3] @ centres.T + batch[:, 3:]).max(axis=0))
    return -beyond * GRID_MM
