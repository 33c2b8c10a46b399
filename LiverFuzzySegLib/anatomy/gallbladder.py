"""The gallbladder, known by its place, shape, content and wall together, whatever its size."""

import numpy as np

from ..core.volume import Volume, centroid, indices
from ..imaging import filters, morphology
from ..imaging.grading import ramp
from ..imaging.runs import Runs
from .coarse import GRID_MM, halved

_SIGMA_MM = 2.0
_GAS_HU, _BILE_HU = -15, (25, 36, 50)  # thin bile parts from necrosis beside it, and sludge reaches the last
_BELOW_LIVER_HU, _LEVEL_PERCENTILE = 10, 45  # so that the fattier lobe of a liver is not taken for bile
_EVEN_HU_PER_MM = 3.5  # a ramp from fat to tissue passes through the HU of bile too
_LEAST_VOXELS = 25
_BED_SIGMA_MM = 18.0
_WALL_MM = 5.1  # from the even content to the outside of the wall
# Each is a usual value and a spread, rounded from the gallbladders of the reference scans.
_TO_LIVER, _TO_LIVER_SPREAD = np.array([0.83, 0.33, -0.45]), 0.36  # its bed is above, behind and to its right
_PLACE_MM, _PLACE_SPREAD_MM = np.array([-48, -30, -5]), np.array([25, 28, 24])  # from the liver's centroid
_ENCLOSURE, _ENCLOSURE_SPREAD = 0.33, 0.14  # the share of liver around it
_CONTENT_HU, _CONTENT_SPREAD_HU = 20, 16
_ELONGATION, _ELONGATION_SPREAD = 2.2, 0.55  # longest over middle axis; a cyst or a necrosis is rounder
_RIND, _RIND_SPREAD = 0.6, 0.15  # the share of its shell that is solid; a necrosis has tumour all around
_TYPICAL = 11.0  # the sum of the squared deviations at which it is as likely something else


def find_gallbladder(scan: Volume, liver: np.ndarray) -> np.ndarray:
    """Return an image that is 0 but in the likeliest gallbladder of a coarse scan, and there its chance.

    The liver's mask may be rough, and may hold the gallbladder.
    """
    hu = filters.gaussian(scan.voxels, GRID_MM, _SIGMA_MM)
    level = float(np.percentile(hu[liver], _LEVEL_PERCENTILE))
    solid = liver * ramp(hu, min(_BILE_HU[0], level - 30), min(_BILE_HU[-1], level - _BELOW_LIVER_HU))
    bed, middle = filters.gaussian(halved(solid), 2 * GRID_MM, _BED_SIGMA_MM), centroid(liver)
    rise = [filters.derivative(bed, np.ones(3), axis) for axis in range(3)]
    box = scan.grid.box_around(scan.grid.to_ras(middle + _PLACE_MM / GRID_MM), 4 * _PLACE_SPREAD_MM.max())
    first, hu = np.array([part.start for part in box]), hu[box]
    found, least = np.zeros(liver.shape, bool), 2 * _TYPICAL
    if not hu.size:
        return found.astype(np.float32)
    even = filters.gradient_magnitude(hu, scan.spacing) < _EVEN_HU_PER_MM
    for ceiling in np.unique(np.minimum(_BILE_HU, level - _BELOW_LIVER_HU)):
        pools = Runs.of(fluid := morphology.erode((hu > _GAS_HU) & (hu < ceiling), 1, 1) & even)
        voxels, numbers = indices(fluid), pools.piece.repeat(pools.lengths)
        for pool in np.flatnonzero(pools.sizes >= _LEAST_VOXELS):
            index = tuple(voxels[numbers == pool].T)
            points, content = np.transpose(index) + first, float(hu[index].mean())
            at = tuple(points.T // 2)
            deviations = _deviations(points - middle, [each[at].mean() for each in rise], bed[at].mean())
            if (total := deviations + (max(content - _CONTENT_HU, 0) / _CONTENT_SPREAD_HU) ** 2) >= least:
                continue
            bile = pools.paint(np.arange(pools.count) == pool)
            walled = morphology.dilate(bile, GRID_MM, _WALL_MM)
            rind = np.mean(hu[morphology.dilate(walled, GRID_MM, GRID_MM) & ~walled] > content + 5)
            if (total := total + (max(rind - _RIND, 0) / _RIND_SPREAD) ** 2) < least:
                found[box], least = walled & (hu < (content + level) / 2), total
    return found * np.float32(np.interp(least, (_TYPICAL / 2, 2 * _TYPICAL), (1, 0)))


def _deviations(offsets: np.ndarray, to_liver: list[float], enclosure: float) -> float:
    """Return the sum of the squared deviations of a pool's place and shape, in spreads."""
    axes = np.sqrt(np.linalg.eigvalsh(np.cov(offsets.T)) + 1 / 12)
    spreads = (
        *(offsets.mean(axis=0) * GRID_MM - _PLACE_MM) / _PLACE_SPREAD_MM,
        *(to_liver / (np.linalg.norm(to_liver) + 1e-9) - _TO_LIVER) / _TO_LIVER_SPREAD,
        (enclosure - _ENCLOSURE) / _ENCLOSURE_SPREAD,
        max(_ELONGATION - axes[2] / axes[1], 0) / _ELONGATION_SPREAD,
        max(1 / axes[0] - 0.7, 0) / 0.3,  # a film along the liver's surface has no thickness
    )
    return float(np.square(spreads).sum())
