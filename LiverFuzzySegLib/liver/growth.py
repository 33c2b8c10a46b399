"""Growing the liver's normal tissue from its cores, by minimum cuts.

Costs are areas in mm²: a border costs its area unless an edge runs along it, and a region costs its volume
times a rate. So tissue joins where the neck that leads to it is wide enough to pay for it.
"""

import numpy as np

from ..imaging import morphology
from .block import GRID_MM, CoarseBlock
from .lobes import Cores

_RATE = 0.002  # 1/mm, of tissue just like parenchyma: 500 ml need a neck of 10 cm²
_UNLIKE_RATE = 0.01  # 1/mm, for each squared spread beyond the usual
_USUAL_SPREADS, _MOST_SPREADS = 1.5, 7.0
_THICK_MM = 7.5  # parts this deep are never trimmed
_SURFACE_COST = 0.12  # of its area: a sheet or a tube cannot pay this, a wedge can
_PARENCHYMA_GAIN = 0.02  # 1/mm: even tissue of the right HU helps a thin tip to pay
_VEIN_RADIUS_MM = 5.0


def grow(
    block: CoarseBlock, cores: Cores, known: np.ndarray, left_out: np.ndarray | None = None
) -> np.ndarray:
    """Return the mask of normal tissue.

    Parameters
    ----------
    known
        A mask of liver, from which the expected HU are taken.
    left_out
        A mask of what is not liver although it may show no edge. With it, the result is trimmed too.
    """
    regions = block.regions
    unlike = abs(block.region_hu - block.expected_hu(known)) / block.spread_hu
    costs = block.volumes_mm3 * (_RATE + _UNLIKE_RATE * np.maximum(unlike - _USUAL_SPREADS, 0) ** 2)
    gap = np.zeros(len(costs), bool) if left_out is None else regions.mean(left_out) > 0.5
    costs[(unlike > _MOST_SPREADS) | cores.others | gap] = np.inf
    held = (regions.mean(cores.liver) > 0.3) & ~gap
    areas = block.areas_mm2 * ~gap[regions.pairs].any(axis=0)
    grown = regions.cut(areas * block.likeness, costs, held)
    if left_out is None:
        return regions.paint(grown)
    costs -= _PARENCHYMA_GAIN * block.volumes_mm3 * regions.mean(block.calm) * (unlike < _USUAL_SPREADS)
    costs[~grown] = np.inf
    surface = _SURFACE_COST * (1 - regions.mean(block.veins)[regions.pairs].max(axis=0))
    held |= grown & (regions.mean(_thick(block, regions.paint(grown), cores.liver)) > 0.3)
    return regions.paint(regions.cut(areas * (block.likeness + surface), costs, held))


def _thick(block: CoarseBlock, mask: np.ndarray, core: np.ndarray) -> np.ndarray:
    solid = morphology.fill_holes(mask) | (block.veins & morphology.closing(mask, GRID_MM, _VEIN_RADIUS_MM))
    return morphology.connected_to(morphology.erode(solid, GRID_MM, _THICK_MM), core)
