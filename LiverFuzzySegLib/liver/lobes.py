"""Which masses of even tissue are lobes of the liver, and which are other organs.

The spleen, the heart or a full stomach can measure the same as the liver. What tells them from a lobe is
the neck that joins them to it: a lobe's is wide and has no edge.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.threads import together
from ..imaging import filters, morphology
from .block import GRID_MM, VOXEL_MM3, CoarseBlock, doubled, halved
from .locating import NoLiverFound

_DEPTHS_MM = (17.0, 12.0, 9.0, 6.5)  # masses that are apart at any of these depths are judged apart
_LEAST_MASS_MM3 = 2000
_SOLID_SIGMA_MM, _SOLID_SHARE = 2.0, 0.6  # specks of noise make no holes
_SHADE_SIGMA_MM, _SHADE_SPREADS = 4.0, 2.0  # masses of another shade are judged apart even if they touch
_REACH_MM = 70  # the neck is sought this far around a mass
_NECK_HU = 25  # and through tissue this near to the HU of its two ends
# The least edgeless area in mm² and the least likeness of a neck that makes a mass a lobe:
_ANY_NECK = (3800, 0.55)  # no organ touches the liver so widely
_FLAWLESS_NECK = (1500, 0.65)  # enough for a mass of the liver's own shade
_LOBE_NECK = (850, 0.52)  # where a lobe belongs, a fissure or tumours may narrow the neck
_LEFT_LOBE_HU = 20  # anything brighter in its place is the heart or a filled stomach
# Places, from the centre of the right lobe:
_LEFT_LOBE_FRONT_MM, _LEFT_LOBE_BELOW_MM, _LEFT_LOBE_LEFT_MM = 10, 25, 125
_RIGHT_LOBE_BELOW_MM = 45  # further down lies the kidney
_HEART_LEFT_MM, _HEART_BELOW_DOME_MM = 15, 12
_SPLEEN_LEFT_MM, _SPLEEN_BACK_MM = 100, 20


@dataclass(frozen=True, eq=False)
class Cores:
    """The voxels that are surely liver, and the regions that surely are another organ."""

    liver: np.ndarray
    others: np.ndarray


def find_cores(block: CoarseBlock, point: np.ndarray, radius_mm: float) -> Cores:
    """Start from the largest mass near a RAS point, and judge every other, the nearest first."""
    depth, _ = together(lambda: _depth(block), lambda: block.regions.centres)
    masses, _ = together(lambda: _masses(depth), lambda: block.likeness)
    box = block.grid.box_around(point, radius_mm)
    like = abs(block.floor_hu[box] - block.level_hu) < 2.5 * block.spread_hu
    votes = np.bincount(masses[box][like], minlength=2)[1:]
    if not votes.any():
        raise NoLiverFound("it shows no large organ of even tissue")
    voxels = ndimage.value_indices(masses, ignore_value=0)
    first = voxels.pop(votes.argmax() + 1)
    liver, centre = np.zeros(masses.shape, bool), np.mean(first, axis=1)
    liver[first] = True
    right_lobe = morphology.connected_to(depth > _DEPTHS_MM[-1], liver)[:, :, : int(centre[2]) + 6]
    top = np.flatnonzero(right_lobe.any(axis=(1, 2)))[-1]
    dome_mm = (top - centre[0]) * GRID_MM if top < len(masses) - 1 else np.inf
    held, others = block.regions.mean(liver) > 0.3, np.zeros(len(block.regions.sizes), bool)
    for mass in sorted(
        voxels.values(), key=lambda each: np.linalg.norm(np.transpose(each) - centre, axis=1).min()
    ):
        own = np.bincount(block.regions.labels[mass], minlength=len(held)) > 0.2 * block.regions.sizes
        own &= ~held
        contrast = float(np.median(block.plain_hu[mass])) - block.level_hu
        necks = _sufficient_necks(block, (np.mean(mass, axis=1) - centre) * GRID_MM, dome_mm, contrast)
        neck = _neck(block, own, held, others, contrast) if necks else (0, 0)
        looks_the_part = _LOBE_NECK in necks and abs(contrast) < _SHADE_SPREADS * block.spread_hu
        joined_above_scan = looks_the_part and mass[0].max() == top == len(masses) - 1
        if joined_above_scan or any(np.greater(neck, least).all() for least in necks):
            liver[mass] = True
            held |= own
        elif not looks_the_part:
            others |= own
    return Cores(liver, others)


def _sufficient_necks(
    block: CoarseBlock, offset_mm: np.ndarray, dome_mm: float, contrast: float
) -> list[tuple[float, float]]:
    """Return the necks of which any would make a lobe of a mass in this place and of this contrast."""
    up, back, left = offset_mm
    flawless: list[tuple[float, float]] = [_FLAWLESS_NECK] * (abs(contrast) < block.spread_hu)
    if left > _SPLEEN_LEFT_MM and back > _SPLEEN_BACK_MM:
        return []
    if left > _HEART_LEFT_MM and up > dome_mm - _HEART_BELOW_DOME_MM:
        return flawless if up > dome_mm else [*flawless, _ANY_NECK]
    if flawless and left < _HEART_LEFT_MM and -up < _RIGHT_LOBE_BELOW_MM:
        return [_LOBE_NECK]
    in_place = -back > _LEFT_LOBE_FRONT_MM and -up < _LEFT_LOBE_BELOW_MM and left < _LEFT_LOBE_LEFT_MM
    return [_LOBE_NECK] if in_place and contrast < _LEFT_LOBE_HU else [*flawless, _ANY_NECK]


def _depth(block: CoarseBlock) -> np.ndarray:
    """Return the distance to the nearest edge or change of shade. Veins are no edges."""
    filled = block.calm | (block.amid & (block.hu > block.level_hu - 2 * block.spread_hu))
    solid = filters.gaussian(filled, GRID_MM, _SOLID_SIGMA_MM) > _SOLID_SHARE
    smooth = filters.masked_gaussian(halved(block.plain_hu), halved(block.calm), 2 * GRID_MM, _SHADE_SIGMA_MM)
    like = abs(smooth - block.level_hu) < _SHADE_SPREADS * block.spread_hu
    seam = morphology.dilate(like, 2 * GRID_MM, 2 * GRID_MM) & ~like
    return morphology.distance_to(~solid | doubled(seam, solid.shape), GRID_MM, _DEPTHS_MM[0] + 1)


def _masses(depth: np.ndarray) -> np.ndarray:
    """Number the deep masses. Each is taken at the least depth at which it is still apart from the rest."""
    masses, count = np.zeros(depth.shape, np.intp), 0
    for least in _DEPTHS_MM:
        deep = depth > least
        labels, pieces = morphology.components(deep)
        piece, known = labels[deep], masses[deep]
        holder, held = np.divmod(
            np.unique((piece.astype(np.intp) * (count + 1) + known)[known > 0]), count + 1
        )
        number, holds = np.zeros(pieces + 1, np.intp), np.bincount(holder, minlength=pieces + 1)
        if least > _DEPTHS_MM[-1]:  # so shallow a bridge may lead into another organ
            number[holder] = held * (holds[holder] == 1)
        new = (holds == 0) & (np.bincount(piece, minlength=pieces + 1) * VOXEL_MM3 >= _LEAST_MASS_MM3)
        number[new] = count + 1 + np.arange(new.sum())
        count += int(new.sum())
        masses[deep] = np.where(known > 0, known, number[piece])
    return masses


def _neck(
    block: CoarseBlock, mass: np.ndarray, liver: np.ndarray, others: np.ndarray, contrast: float
) -> tuple[float, float]:
    """Return the edgeless area of the narrowest cut between two sets of regions, and its likeness."""
    if not mass.any():
        return 0, 0
    centres, reach = block.regions.centres, _REACH_MM / GRID_MM
    near = ((centres > centres[mass].min(0) - reach) & (centres < centres[mass].max(0) + reach)).all(axis=1)
    off = block.region_hu - block.level_hu
    between = (off > min(contrast, 0) - _NECK_HU) & (off < max(contrast, 0) + _NECK_HU)
    passable = (between | liver | mass) & near & ~others
    if not (passable & liver).any():
        return 0, 0
    a, b = block.regions.pairs
    widths = block.likeness * block.areas_mm2 * (passable[a] & passable[b])
    side = block.regions.cut(widths, np.where(liver | ~passable, np.inf, 0), mass)
    neck = side[a] ^ side[b]
    area = float(widths[neck].sum())
    return area, float(widths[neck] @ block.likeness[neck]) / max(area, 1)
