"""The liver as a few classes of tissue: it may be mostly tumour, fat or nodules."""

import numpy as np
from scipy import ndimage

from ..clustering.methods import fit
from ..settings import Settings
from .block import CoarseBlock

_CLASSES = 4  # parenchyma, a lobe of another shade or the veins, viable tumour, and necrosis
_FCM = Settings(method="fcm", tolerance=0.05)  # whatever the user's method, so that all share one outline
_BIN_HU = 3
_LEVELS_HU = np.arange(-60.0, 260, _BIN_HU)
_RARE = 0.002  # the share of a bin that says nothing


def tissue_odds(block: CoarseBlock, liver: np.ndarray) -> np.ndarray:
    """Return the log odds of each region's HU under the liver's classes, against its surroundings.

    Parameters
    ----------
    liver
        How much each region counts as liver, from 0 to 1.
    """
    bins = np.rint((block.region_hu - _LEVELS_HU[0]) / _BIN_HU).astype(np.intp).clip(0, len(_LEVELS_HU) - 1)
    inside, outside = (_histogram(block, bins, each) for each in (liver, 1 - liver))
    start = np.interp((np.arange(_CLASSES) + 0.5) / _CLASSES, inside.cumsum(), _LEVELS_HU)
    classes = fit(_LEVELS_HU[None], inside, _CLASSES, _FCM, start)
    held, offsets = classes.memberships.T * inside, _LEVELS_HU - classes.centers
    variance = (held * offsets**2).sum(axis=1, keepdims=True) / held.sum(axis=1, keepdims=True)
    bells = np.exp(-0.5 * offsets**2 / (variance + _BIN_HU**2))
    mixture = held.sum(axis=1) @ (bells / bells.sum(axis=1, keepdims=True))
    return np.log((mixture + _RARE) / (outside + _RARE)).astype(np.float32)[bins]


def _histogram(block: CoarseBlock, bins: np.ndarray, shares: np.ndarray) -> np.ndarray:
    counts = np.bincount(bins, shares * block.sizes, len(_LEVELS_HU))
    counts = ndimage.gaussian_filter1d(counts, 0.75 * block.spread_hu / _BIN_HU) + 1e-6
    return counts / counts.sum()
