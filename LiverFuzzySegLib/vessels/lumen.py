"""The membership of each voxel in the lumen, by the chosen clustering method, for each tree on its own.

Veins are some 3% of the liver, too few for a class of their own. So each tree is clustered together
with the sheath around it, where tissue, blur and blood are all well represented.
"""

import numpy as np

from ..clustering.images import classify
from ..core.threads import map_threads
from ..core.volume import bounding_box
from ..imaging import filters, morphology
from ..settings import Settings
from .blood import LEVELS

_CLASSES, _FIRST_VEIN_CLASS = 4, 2  # tissue, the blur of a wall, a thin vein and a thick one
_SHEATH_MM = 2.6  # from the first outline: just past its blur
_LEAST_TREE_ML = 3.0  # a smaller tree is too few voxels for classes of its own
_NEGLIGIBLE = 0.02  # a membership so low that it is left at 0
_UNCERTAIN = 1e-4  # keeps the odds finite


def lumen_membership(
    levels: np.ndarray, portal: np.ndarray, hepatic: np.ndarray, spacing: np.ndarray, settings: Settings
) -> np.ndarray:
    """Return the membership in the veins' classes, given `Blood.levels` and a first outline of each tree.

    What lies by neither tree is judged by the portal classes.
    """
    sheaths = map_threads(lambda each: morphology.dilate(each, spacing, _SHEATH_MM), (portal, hepatic))
    samples = (
        sheath if np.count_nonzero(tree) * spacing.prod() / 1000 > _LEAST_TREE_ML else sheaths[0] | sheaths[1]
        for tree, sheath in zip((portal, hepatic), sheaths, strict=True)
    )
    tables = map_threads(lambda sample: _by_level(levels, sample, spacing, settings), samples)
    bright = np.flatnonzero(levels >= int((np.maximum(*tables) > _NEGLIGIBLE).argmax()))
    by_hepatic = hepatic.ravel()[bright] | (sheaths[1].ravel()[bright] > sheaths[0].ravel()[bright])
    membership = np.zeros(levels.shape, np.float32)
    membership.ravel()[bright] = np.array(tables)[by_hepatic.astype(int), levels.ravel()[bright]]
    _weigh_by_neighbours(membership, bright, spacing, settings if settings.spatial else Settings())
    return membership


def _by_level(levels: np.ndarray, sample: np.ndarray, spacing: np.ndarray, settings: Settings) -> np.ndarray:
    """Cluster a sample, and return the membership of every level in the veins' classes."""
    box = bounding_box(sample)
    if box is None:
        return np.linspace(0, 1, LEVELS + 1)
    partition = classify(levels[box], sample[box], spacing, _CLASSES, settings).partition
    # Past its centre a membership falls again, and AFCM's soon reaches one half.
    within = np.clip(np.arange(LEVELS + 1), *partition.centers[[0, -1], 0])
    return partition.memberships_of(within)[:, _FIRST_VEIN_CLASS:].sum(axis=1)


def _weigh_by_neighbours(
    membership: np.ndarray, bright: np.ndarray, spacing: np.ndarray, settings: Settings
) -> None:
    """Apply the spatial term to vein against tissue, across both trees, at the flat indices `bright`."""
    window = np.prod(2 * filters.box_reach(spacing, settings.window_mm) + 1)
    around = filters.box_sum(membership, spacing, settings.window_mm).ravel()[bright] / np.float32(window)
    own, around = np.clip(np.array([membership.ravel()[bright], around], float), _UNCERTAIN, 1 - _UNCERTAIN)
    against = (1 / own - 1) ** settings.own_power * (1 / around - 1) ** settings.neighbour_power
    membership.ravel()[bright] = 1 / (1 + against)
