"""The membership of each voxel in the class of the veins, by the chosen clustering method.

Veins are some 3% of the liver, too few for a class of their own. So the classes are fitted to the
clearest veins and a sheath of tissue around them, where both are well represented.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..anatomy.parenchyma import Parenchyma
from ..clustering.images import ImageClasses, classify
from ..clustering.levels import Levels
from ..core.threads import voxelwise
from ..core.volume import bounding_box
from ..imaging import filters, morphology
from ..settings import Settings
from .evidence import Evidence
from .network import Pieces

_CLEAREST_PERCENT = 3.0  # the usual share of visible veins
_CLEAR_SPREADS = 3.0
_CLEAR_PIECE_ML = 0.3
_CLEAR_SPRAWL = 1.6
_LEAST_TREE_SHARE = 0.002  # of the liver, distinct and in clear pieces; the arteries fill less
_SHEATH_MM = (2.6, 3.8)  # from the clear veins: just past their blur
_CAP_PERCENT = 75.0  # of the clear veins; brighter voxels are no more a vein than these
_PEAK_WINDOW_MM = 5.1  # reaches from the wall of a vein into its full brightness
_WALL_SHARE = 0.31  # of the local peak of the score, which its tubularity raises by up to a half
_LEVELS = 500  # whole numbers are clustered and painted fastest
_LEAST_BLOOD_HU = 68.0  # unenhanced blood has up to 60 HU, and is bright in a fatty liver
_CAVA_SMOOTHING_MM = (3.0, 1.5, 1.5)
_CAVA_CREDIT = 0.3  # of the veins' centre, for lying within the cava's wall
_CAVA_DARKEST_HU = -25.0  # below parenchyma; darker blood is not enhanced, or is a thrombus


@dataclass(frozen=True, eq=False)
class Lumen:
    """The class of the veins.

    Attributes
    ----------
    membership
        A voxel is lumen above one half.
    strength
        The score, from 0 for plain tissue to 1 at the centre of the class and above.
    noise
        Of the strength.
    """

    membership: np.ndarray
    strength: np.ndarray
    noise: float


def find_lumen(
    parenchyma: Parenchyma, evidence: Evidence, tissue: np.ndarray, cava: np.ndarray, settings: Settings
) -> Lumen | None:
    """Cluster the evidence, or return None if the liver's `tissue` holds no enhanced veins."""
    spacing = parenchyma.grid.spacing
    clear = _clear_veins(parenchyma, evidence.score, tissue)
    blood = evidence.contrast[clear & evidence.distinct] + parenchyma.level_hu
    if blood.size <= _LEAST_TREE_SHARE * np.count_nonzero(tissue) or np.median(blood) < _LEAST_BLOOD_HU:
        return None
    distance = morphology.distance_to(clear, spacing, _SHEATH_MM[1])
    sample = clear | ((distance > _SHEATH_MM[0]) & (distance < 0.999 * _SHEATH_MM[1]) & tissue)
    score = evidence.score.copy()
    unit_hu = float(np.percentile(score[clear], _CAP_PERCENT)) / _LEVELS
    classes = classify(_levels(score, unit_hu, (0, _LEVELS)), sample, spacing, 2, settings)
    vein_hu = float(classes.centers[1]) * unit_hu
    _add_cava(score, parenchyma, evidence.contrast, cava, vein_hu)
    # A vein far brighter than the class is scaled down to it, or its blur would count as lumen.
    peak = filters.minimum(-score, spacing, _PEAK_WINDOW_MM)
    relative = voxelwise(
        lambda own, top: own / np.maximum(top * (-_WALL_SHARE * 2 / vein_hu), 1), np.float32, score, peak
    )
    # Past its centre a membership falls again, and AFCM's soon reaches one half.
    membership = _membership(classes, _levels(relative, unit_hu, classes.centers))
    strength = voxelwise(lambda own: np.minimum(own / vein_hu, 1), np.float32, score)
    return Lumen(membership, strength, evidence.noise_hu / vein_hu)


def _levels(score: np.ndarray, unit_hu: float, limits: ArrayLike) -> np.ndarray:
    return voxelwise(lambda own: np.clip(own / unit_hu, *np.asarray(limits).tolist()), np.int16, score)


def _membership(classes: ImageClasses, voxels: np.ndarray) -> np.ndarray:
    """Return the membership in the brighter class of a whole image, not only of the clustered sample."""
    levels, partition = Levels.of(voxels, np.ones(voxels.shape, bool)), classes.partition
    problem = replace(partition.problem, samples=levels.values[None], weights=levels.counts)
    spatial = classes.spatial and replace(classes.spatial, levels=levels)
    return ImageClasses(replace(partition, problem=problem), levels, spatial).membership(1)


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
