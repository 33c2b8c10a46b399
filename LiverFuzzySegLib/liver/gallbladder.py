"""The gallbladder: the one bay of fluid in the liver's surface that is not a lesion."""

import numpy as np

from ..core.volume import Volume
from ..imaging import filters, morphology
from .bays import Bearings
from .block import GRID_MM, VOXEL_MM3, CoarseBlock

_BILE_HU = (-12, 38)
_BELOW_LIVER_HU = 15
_THICK_MM, _EVEN_SLOPE = 3.6, 3.0  # a ramp from fat to tissue passes through the HU of bile too
_TO_LIVER, _LEAST_COSINE = (0.82, 0.1, -0.56), 0.8  # its bed lies above it and to its right
_ENCLOSURE = (0.15, 0.35, 0.6)  # the share of liver around it: the least, a full score, the most
_FRONT_MM, _RIGHT_MM = 35, (30, 105)  # from the centre of the spine
_LEAST_SCORE = 0.05
_EVEN_HU = (15, 8)  # the second keeps bile apart from a necrotic tumour next to it
_LENGTH_MM, _WALL_MM, _MOST_ML = 70, 5.0, 120


def find_gallbladder(
    block: CoarseBlock, liver: np.ndarray, bearings: Bearings, spine: np.ndarray | None
) -> np.ndarray:
    """Return its mask, which is empty if nothing in its place looks like bile."""
    found = np.zeros(liver.shape, bool)
    fluid = (
        (block.hu > _BILE_HU[0]) & (block.hu < min(_BILE_HU[1], block.level_hu - _BELOW_LIVER_HU)) & ~liver
    )
    fluid = morphology.erode(fluid, GRID_MM, _THICK_MM) & (
        block.slope < max(2 * block.noise_slope, _EVEN_SLOPE)
    )
    scores = np.zeros(liver.shape, np.float32)
    scores[fluid] = _place_scores(block, bearings, spine)[block.regions.labels[fluid]]
    scores *= np.clip((_BILE_HU[1] - block.hu) / 20, 0, 1)
    scores = filters.gaussian(scores, GRID_MM, _WALL_MM) * fluid
    if scores.max() < _LEAST_SCORE:
        return found
    centre = block.grid.to_ras(np.unravel_index(scores.argmax(), scores.shape))
    start = Volume(fluid, block.grid.ijk_to_ras).cropped(block.grid.box_around(centre, _WALL_MM))
    box = block.grid.box_around(centre, _LENGTH_MM)
    hu, seeds = block.hu[box], start.on(block.grid.cropped(box))
    bile = np.median(hu[seeds])
    for tolerance in _EVEN_HU:
        even = morphology.erode((abs(hu - bile) < tolerance) & ~liver[box], GRID_MM, GRID_MM)
        walled = morphology.dilate(morphology.connected_to(even, seeds), GRID_MM, _WALL_MM)
        walled &= (hu < (bile + block.level_hu) / 2) & ~liver[box]
        if walled.sum() * VOXEL_MM3 < _MOST_ML * 1000:
            found[box] = walled
            break
    return found


def _place_scores(block: CoarseBlock, bearings: Bearings, spine: np.ndarray | None) -> np.ndarray:
    """Score each region from 0 to 1 by how well it lies where the gallbladder does."""
    least, full, most = _ENCLOSURE
    placed = (bearings.to_liver @ _TO_LIVER > _LEAST_COSINE) & (bearings.enclosure < most)
    if spine is not None:
        front, right = (spine - block.regions.centres[:, 1:]).T * GRID_MM
        placed &= (front > _FRONT_MM) & (right > _RIGHT_MM[0]) & (right < _RIGHT_MM[1])
    return placed * np.interp(bearings.enclosure, (least, full), (0, 1))
