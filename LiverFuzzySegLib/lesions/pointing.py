"""Which lesion the reader means by a point: the best of the candidates that hold it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from ..core.threads import map_threads
from ..core.volume import Volume, indices
from ..imaging import morphology
from ..settings import Settings
from .candidates import Candidate, examine
from .confidence import log_odds
from .masses import abnormal_tissue, depth_in, propose_masses
from .nodules import SEARCH_MM, Spot, distinct, find_spots
from .patches import PatchSource, ball, offsets_from

_SPOTS_MM, _MASSES_MM = 50.0, 120.0  # how far from the point each search reaches
_WIDE_MM = 3.75  # the voxels of a search beyond the liver: four across the thinnest mass
_SPOTS, _SPOT_RADII = 3, 1.3  # so many are tried, of those that lie within so many radii
_LEAST_RADIUS_MM = 5.0  # is tried at the point itself, for a lesion that no search proposes
_NECK = 0.6  # of the radius of a mass: where its lobe ends. All its lobes are tried too, down to half that
_MISS_MM = 2.0
_LEAST_ODDS, _LEAST_CONTRAST_HU = -7.0, 8.0  # the reader has seen something, so little evidence will do
_CENTRAL = 0.65  # of an outline's thickness: a reader aims deep, and at the body
_ASIDE_ODDS = (3.0, 15.0)  # against a point at the very border, and against one in a thin lobe
_RUN_ON_ODDS, _BALL = 8.0, (0.84, 0.89)  # against a part of confluent disease, unless it is so round
_PAIR_ODDS, _PAIR = 2.5, (0.45, 0.6)  # against the roundness of two nodules that touch
_KNOWN = 0.5  # of an outline lies in other lesions: it is one of them
_CUT_OFF = 0.08  # of a lesion's surroundings look like it and lie outside the mask
_ROUND_ODDS = 4.0  # for each unit of roundness that a lesion gains without the mask
_SAME_VOLUME = 1.35


def lesion_at(
    source: PatchSource, point: np.ndarray, settings: Settings, others: Sequence[Volume]
) -> tuple[PatchSource, Volume] | None:
    """Return the source and a first outline of the lesion at a point. The mask is dropped if it cuts that."""
    liver, unmasked = source.liver, replace(source, liver=None)
    assert liver is not None
    near = source.around(point, _MISS_MM).inside
    within = _best_at(source, point, settings, others) if near.any() else None
    if not near.all() or (within and within.features.beyond_liver >= _CUT_OFF):
        whole = _best_at(unmasked, point, settings, others)
        if whole and _belongs(whole, within, liver):
            return unmasked, whole.outline.mask
    return (source, within.outline.mask) if within else None


def nearest_voxel(mask: Volume, point: np.ndarray) -> np.ndarray:
    """Return the RAS centre of the voxel of a mask that is nearest to a point."""
    voxels = mask.grid.to_ras(indices(mask.voxels))
    return voxels[np.square(voxels - point).sum(axis=1).argmin()]


def _best_at(
    source: PatchSource, point: np.ndarray, settings: Settings, others: Sequence[Volume]
) -> Candidate | None:
    def holds(mask: Volume) -> bool:
        slack_mm = _MISS_MM + source.ct.spacing.max() / 2
        return mask.holds(point) or bool(np.linalg.norm(nearest_voxel(mask, point) - point) <= slack_mm)

    def is_meant(each: Candidate) -> bool:
        seen = each.log_odds >= _LEAST_ODDS and abs(each.features.contrast_hu) >= _LEAST_CONTRAST_HU
        return seen and holds(each.outline.mask) and each.outline.share_in(others) < _KNOWN

    def offset(spot: Spot) -> float:
        return math.dist(spot.center.tolist(), point.tolist()) / (spot.radius_mm + 1)

    def standing(each: Candidate) -> float:
        depth, features = depth_in(each.outline.mask), each.features
        own = depth.voxels[at] if (at := depth.grid.voxel_at(point)) else 0
        shares = np.array([own, largest_ball(depth, point)[1]]) / depth.voxels.max()
        aim = np.maximum(_CENTRAL - shares, 0) @ _ASIDE_ODDS
        cut_short = _RUN_ON_ODDS * np.interp(features.roundness, _BALL, (features.run_on, 0))
        united = np.interp(features.roundness, _PAIR, (_PAIR_ODDS, 0))
        return float(each.standing - aim - cut_short - united)

    def masses() -> list[Volume | Spot]:
        wide = source.whole_liver(SEARCH_MM) if source.liver else source.around(point, _MASSES_MM, _WIDE_MM)
        abnormal = abnormal_tissue(wide, settings)
        proposed = propose_masses(abnormal, _NECK / 2) if source.liver else []
        held = [each for each in proposed if isinstance(each, Volume) and holds(each)]
        return [*held, *(guess for each in abnormal for guess in _bulk_at(each, point))]

    def spots() -> list[Volume | Spot]:
        seen = find_spots(source.around(point, _SPOTS_MM, SEARCH_MM))
        near = [each for each in seen if offset(each) < _SPOT_RADII]
        near.sort(key=lambda spot: -spot.merit * np.exp(-(offset(spot) ** 2) / 2))
        return [*distinct(near, _SPOTS), Spot(point, _LEAST_RADIUS_MM, 0)]

    look = partial(examine, source, settings=settings)
    found = filter(None, chain(*map_threads(lambda search: map_threads(look, search()), (masses, spots))))
    return max(filter(is_meant, found), key=standing, default=None)


def largest_ball(depth: Volume, point: np.ndarray) -> tuple[tuple[np.intp, ...], float]:
    """Return the index of the centre, and the radius, of the largest ball in a region that holds a point."""
    squared = sum(each**2 for each in offsets_from(depth.grid, depth.grid.to_index(point)))
    reaching = depth.voxels * (depth.voxels**2 >= squared)
    return np.unravel_index(reaching.argmax(), reaching.shape), float(reaching.max())


def _bulk_at(abnormal: Volume, point: np.ndarray) -> list[Volume | Spot]:
    """Return the largest ball of abnormal tissue that holds a point, and the tissue's own shape around it."""
    depth = depth_in(abnormal)
    center, radius = largest_ball(depth, point)
    if not radius:
        return []
    spot = Spot(depth.grid.to_ras(center), radius, 0)
    labels, _ = morphology.components((depth.voxels > _NECK * radius) & ball(depth.grid, spot.center, radius))
    mass = morphology.dilate(labels == labels[center], depth.spacing, _NECK * radius + SEARCH_MM)
    return [depth.like(mass & abnormal.voxels).trimmed(), spot]


def _belongs(whole: Candidate, within: Candidate | None, liver: Volume) -> bool:
    """Tell whether an outline drawn without the mask is a lesion of this liver, and no neighbouring organ.

    It must lie near the liver. If the mask holds a lesion there, it must be that one, and rounder and
    surer for having a border of its own.
    """
    patch, region = whole.outline.patch, whole.outline.region
    inside = patch.place(liver)
    if within is None:
        return bool(
            (
                morphology.dilate(region, patch.spacing, 2 * _MISS_MM + whole.outline.radius_mm / 2) & inside
            ).any()
        )
    kept_ml = np.count_nonzero(region & inside) * patch.grid.voxel_ml
    rounder = whole.features.roundness - within.features.roundness
    odds = max(log_odds(replace(within.features, rind=0, beyond_liver=0)), 0)
    same = kept_ml < _SAME_VOLUME * within.outline.mask.volume_ml
    opener = whole.features.run_on + whole.features.leak - within.features.run_on - within.features.leak
    gain = _ROUND_ODDS * rounder - _RUN_ON_ODDS * max(opener, 0)
    return bool(same and rounder > 0 and whole.log_odds + gain > odds)
