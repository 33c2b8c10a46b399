"""Which lesion the reader means by a point, or by a line across it."""

from dataclasses import replace

import numpy as np

from ..core.volume import Volume
from ..imaging import morphology
from ..settings import Settings
from .blobs import BRIGHT, DARK, SEARCH_MM, Blob, find_blobs
from .confidence import Features
from .masses import parted, with_lobes
from .outline import Outline, find_nodule
from .patches import PatchSource

_SEARCH_REACH_MM = 55.0
_LEAST_STRENGTH = 4.5
_LEAST_CONTRAST_HU = 10.0
_TRIES = 3
_BRIGHT_WEIGHT = 0.6  # veins are everywhere
_SIZE_POWER = 0.5  # a necrotic part stands out more than the tumour around it
_WITHIN_MASS_MM, _WITHIN_MASS_HU = 14.0, 20.0
_OVAL = 0.7  # a diameter is dragged along the long axis
_MISS_MM = 3.0
_BALL = 0.85  # roundness
_CONVINCING, _LATER = 2.0, 1.0  # log odds, and what each later try forfeits
_CUT_OFF = 0.08  # of a lesion's surroundings look like it and lie outside the mask
_MOSTLY_ENCLOSED = 0.7  # enough where the reader points outside the mask
_SAME_VOLUME = 1.35
_ENCLOSED, _SAME_TISSUE_HU, _WORTH_ADDING = 0.85, 15.0, 0.2


def lesion_at(
    source: PatchSource, point: np.ndarray, settings: Settings
) -> tuple[PatchSource, Outline] | None:
    """Return the lesion at a point, and the source that holds it: one without a mask if it reaches beyond."""
    unmasked = replace(source, liver=None)
    assert source.liver is not None
    if source.liver.holds(point) and (within := _best_at(source, point, settings)):
        whole = _beyond_mask(unmasked, source.liver, within, settings)
        return (source, within) if whole is None else (unmasked, whole)
    if source.around(point, _MISS_MM).inside.all():
        return None
    outside = _best_at(unmasked, point, settings)
    if outside is None or not _adjoins(outside, source.liver):
        return None
    return (unmasked, outside) if Features.of(outside, source.level_hu).enclosure > _MOSTLY_ENCLOSED else None


def lesion_across(
    source: PatchSource, center: np.ndarray, radius_mm: float, settings: Settings
) -> Outline | None:
    """Return the outline of what stands out in a ball, if anything does."""
    blobs = (Blob(center, _OVAL * radius_mm, sign, 0, 1) for sign in (DARK, BRIGHT))
    found = (find_nodule(source, blob, settings) for blob in blobs)
    return next((each for each in found if each and each.contrast_hu >= _LEAST_CONTRAST_HU), None)


def nearest_voxel(mask: Volume, point: np.ndarray) -> np.ndarray:
    """Return the RAS centre of the voxel of a mask that is nearest to a point."""
    voxels = mask.grid.to_ras(np.argwhere(mask.voxels))
    return voxels[np.square(voxels - point).sum(axis=1).argmin()]


def _best_at(source: PatchSource, point: np.ndarray, settings: Settings) -> Outline | None:
    """Try the blobs around a point until one gives a convincing nodule, and add its lobes."""
    tried: list[tuple[float, Outline]] = []
    for blob in _blobs_at(source, point):
        if tried and not blob.strength:
            break
        nodule = find_nodule(source, blob, settings)
        if nodule is None or not _stands_out(source, blob, nodule):
            continue
        lesion = nodule if source.liver is None else _round_part(with_lobes(source, nodule), nodule, point)
        allowed = max(_MISS_MM, source.ct.spacing.max()) if blob.sign == DARK else 0
        if _miss_mm(lesion, point) <= allowed + lesion.patch.spacing.max():
            tried.append((Features.of(lesion, source.level_hu).log_odds - _LATER * len(tried), lesion))
            if tried[-1][0] >= _CONVINCING:
                break
    return max(tried, key=lambda each: each[0])[1] if tried else None


def _stands_out(source: PatchSource, blob: Blob, nodule: Outline) -> bool:
    """Deep in a mass the shell is tumour too, so there a stand-in has only to differ from normal liver."""
    ground, lesion = nodule.centers_hu
    if blob.strength:
        return nodule.contrast_hu >= _LEAST_CONTRAST_HU
    deep = source.liver is not None and ground >= _WITHIN_MASS_HU
    return bool(deep or (nodule.contrast_hu >= _LEAST_CONTRAST_HU and lesion >= _WITHIN_MASS_HU))


def _round_part(mass: Outline, nodule: Outline, point: np.ndarray) -> Outline:
    """Return the ball at a point, if the mass is only balls that touch. Otherwise it is one lesion."""
    if mass is nodule or nodule.roundness < _BALL:
        return mass
    parts = parted(mass)
    if min(part.roundness for part in parts) < _BALL:
        return mass
    ball = min(parts, key=lambda part: _miss_mm(part, point))
    return replace(ball, neighbours=tuple(part.mask for part in parts if part is not ball))


def _miss_mm(outline: Outline, point: np.ndarray) -> float:
    return float(np.linalg.norm(nearest_voxel(outline.mask, point) - point))


def _blobs_at(source: PatchSource, point: np.ndarray) -> list[Blob]:
    """Return the likeliest blobs around a point, and last a stand-in: deep in a mass, nothing is a blob."""

    def offset(blob: Blob) -> float:
        return float(np.linalg.norm(blob.center - point)) / (blob.radius_mm + 1)

    def likelihood(blob: Blob) -> float:
        weight = blob.radius_mm**_SIZE_POWER * (_BRIGHT_WEIGHT if blob.sign == BRIGHT else 1)
        return float(blob.strength * weight * np.exp(-(offset(blob) ** 2) / 2))

    blobs = find_blobs(source.around(point, _SEARCH_REACH_MM, SEARCH_MM), _LEAST_STRENGTH)
    near = sorted((blob for blob in blobs if offset(blob) < 1.3), key=likelihood, reverse=True)
    return [*near[:_TRIES], *(Blob(point, _WITHIN_MASS_MM, sign, 0, 1) for sign in (DARK, BRIGHT))]


def _beyond_mask(unmasked: PatchSource, liver: Volume, within: Outline, settings: Settings) -> Outline | None:
    """Return the whole of a lesion that the mask cuts off, if what lies outside has a border of its own."""
    if Features.of(within, unmasked.level_hu).beyond_liver < _CUT_OFF:
        return None
    center = within.patch.grid.to_ras(np.argwhere(within.region).mean(axis=0))
    whole = find_nodule(unmasked, Blob(center, 1.3 * within.radius_mm, within.sign, 0, 1), settings)
    if whole is None or Features.of(whole, unmasked.level_hu).enclosure < _ENCLOSED:
        return None
    if whole.roundness <= within.roundness:  # a piece that was cut off is less round than its whole
        return None
    patch = whole.patch
    inside, known = patch.place(liver), within.mask.volume_ml / patch.grid.voxel_ml
    kept, added = whole.region & inside, whole.region & ~inside
    if not 1 / _SAME_VOLUME < kept.sum() / known < _SAME_VOLUME or added.sum() < _WORTH_ADDING * known:
        return None
    alike = abs(np.median(patch.excess_hu[added]) - np.median(patch.excess_hu[kept])) < _SAME_TISSUE_HU
    return whole if alike else None


def _adjoins(outline: Outline, liver: Volume) -> bool:
    patch = outline.patch
    return bool((morphology.dilate(outline.region, patch.spacing, _MISS_MM + 1) & patch.place(liver)).any())
