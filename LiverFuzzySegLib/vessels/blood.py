"""A first look at the veins, on one scale for both trees: enough for the fronts to tell them apart."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.parenchyma import Parenchyma
from ..core.threads import voxelwise
from ..core.volume import bounding_box
from ..imaging import filters
from .evidence import Evidence
from .network import Pieces

LEVELS = 250  # whole numbers are clustered and painted fastest
_BRIGHTEST = 1.05  # of a clear vein; a brighter voxel is no more a vein
_CLEAREST_PERCENT = 3.0  # the usual share of visible veins
_CLEAR_SPREADS = 3.0
_CLEAR_PIECE_ML = 0.3
_CLEAR_SPRAWL = 1.6
_LEAST_TREE_SHARE = 0.002  # of the liver, distinct and in clear pieces; the arteries fill less
_PEAK_WINDOW_MM = 7.6  # reaches from the wall of a vein into its full brightness
_WALL_SHARE = 0.25  # of the local peak of the score, which its tubularity raises by up to a half
_LEAST_BLOOD_HU = 68.0  # unenhanced blood has up to 60 HU, and is bright in a fatty liver
_CAVA_SMOOTHING_MM = (3.0, 1.5, 1.5)
_CAVA_CREDIT = 0.3  # of a clear vein's score, for lying within the cava's wall
_CAVA_DARKEST_HU = -25.0  # below parenchyma; darker blood is not enhanced, or is a thrombus


@dataclass(frozen=True, eq=False)
class Blood:
    """The score in units of that of a clear vein.

    Attributes
    ----------
    strength
        From 0 for plain tissue to 1 for a clear vein and all that is brighter.
    levels
        The same in whole numbers up to `LEVELS`, but a far brighter vein is scaled down with its blur.
    noise, vein_hu
        The noise of the strength, and the score of a clear vein.
    """

    strength: np.ndarray
    levels: np.ndarray
    noise: float
    vein_hu: float

    def first_outline(self) -> np.ndarray:
        """Return what has half the score of a clear vein."""
        return self.levels > int(LEVELS / _BRIGHTEST / 2)


def find_blood(
    parenchyma: Parenchyma, evidence: Evidence, tissue: np.ndarray, cava: np.ndarray
) -> Blood | None:
    """Scale the evidence, or return None if the liver's `tissue` holds no enhanced veins.

    The score is raised in place within the `cava`.
    """
    clear = _clear_veins(parenchyma, evidence.score, tissue)
    blood = evidence.contrast[clear & evidence.distinct] + parenchyma.level_hu
    if blood.size <= _LEAST_TREE_SHARE * np.count_nonzero(tissue) or np.median(blood) < _LEAST_BLOOD_HU:
        return None
    score = evidence.score
    vein_hu = float(np.median(score[clear]))
    _add_cava(score, parenchyma, evidence.contrast, cava, vein_hu)

    def level(own: np.ndarray, peak: np.ndarray) -> np.ndarray:
        return np.minimum(own / np.maximum(2 * _WALL_SHARE * peak, vein_hu) * (LEVELS / _BRIGHTEST), LEVELS)

    levels = voxelwise(
        level, np.int16, score, filters.maximum(score, parenchyma.grid.spacing, _PEAK_WINDOW_MM)
    )
    strength = voxelwise(lambda own: np.minimum(own / vein_hu, 1), np.float32, score)
    return Blood(strength, levels, evidence.noise_hu / vein_hu, vein_hu)


def _clear_veins(parenchyma: Parenchyma, score: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Return the long, connected pieces among the voxels of the highest score."""
    least = max(
        np.percentile(score[tissue][::5], 100 - _CLEAREST_PERCENT), _CLEAR_SPREADS * parenchyma.spread_hu
    )
    pieces = Pieces.of((score > least) & tissue)
    large = pieces.size * parenchyma.grid.voxel_ml > _CLEAR_PIECE_ML
    clear = np.zeros(score.shape, bool)
    clear[pieces.voxels_of(large & (pieces.sprawl > _CLEAR_SPRAWL))] = True
    return clear


def _add_cava(
    score: np.ndarray, parenchyma: Parenchyma, contrast: np.ndarray, cava: np.ndarray, vein_hu: float
) -> None:
    """Raise the score within the cava. In the liver it has to be brighter; outside, only not dark."""
    if (box := bounding_box(cava)) is None:
        return
    tube, inside, spacing = cava[box], parenchyma.inside[box], parenchyma.grid.spacing
    within = filters.masked_gaussian(contrast[box], tube & inside, spacing, _CAVA_SMOOTHING_MM)
    outside = filters.gaussian(parenchyma.hu[box], spacing, 1.0) - parenchyma.level_hu
    raised = np.where(inside, within + _CAVA_CREDIT * vein_hu, outside - _CAVA_DARKEST_HU + vein_hu / 2)
    score[box] = np.maximum(score[box], raised * tube)
