"""Adding a missed part to the liver, or removing a leak, with one point.

Either way the part is bounded by the cheapest cut around the point. Borders count less the further away they
are, or the cheapest cut would always hug the point.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..anatomy.coarse import FACE_MM2, FAT_HU, GRID_MM, VOXEL_MM3, coarse_scan
from ..core.volume import Volume, share_within, united
from ..errors import InputError
from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_mask
from ..result.findings import Findings, Point, Role, Segment, State
from .block import CoarseBlock
from .checks import check_outline
from .edges import Capsule
from .weights import MODEL

_REACH_MM = 120  # from the point to the far end of a lobe or a large tumour
_SEED_MM, _SEED_SHARE = 7.5, 0.7  # what is surely meant: this radius, or this share of a thick leak's
_FALLOFF_MM, _FALLOFF_POWER = 10.0, 1.5  # under 2, or a wide cut far away would beat a narrow one nearby
_RATE, _UNLIKE_HU = 0.005, 8  # 1/mm, doubled at this contrast: it keeps an added part from running on
_SURFACE_COST, _COVER_GAIN = 0.05, 0.3  # of their area: a new surface, and liver that gets covered
_CORE_MM = 12.0  # like tissue this deep is surely meant too; no contact between organs is so wide
_SEAM_MM = 5.0
_LIKE_SPREADS = 2.5
_VARIATION_HU = 40  # uneven fat and perfusion move one tissue this far from its level
_ANCHOR_DEPTHS_MM = (6.5, 9.0, 12.0, 16.0, 20.0)
_LIVER_SAMPLE_MM = 30


def correct_liver(findings: Findings, point: ArrayLike, *, include: bool) -> Findings:
    """Add the whole region at a RAS point to the liver, or remove it.

    If the point already is as asked, `findings` itself is returned. Lesions in a removed region go with it,
    unless the user has worked on them. Run `pipeline.update` afterwards for all that depends on the liver.

    Raises `InputError` if no region can be told apart there.
    """
    ct, organ = findings.ct.canonical(), findings.organ
    at = ct.grid.checked_point(point)
    if organ.holds(at) == include:
        return findings
    if include:
        mask = united(ct.grid, organ, _missed_part(ct, organ, at))
    else:
        mask = organ.like(organ.voxels & ~_leak(ct, organ, at))
        findings = findings.without(*_lesions_outside(findings, mask, at))
    corrected = findings.with_segments(
        replace(findings.liver, mask=mask, state=State.UNREVIEWED, edited=True)
    )
    return corrected.with_notices("outline", []).with_notices(
        "liver", check_outline(ct, corrected.liver.mask)
    )


def _missed_part(ct: Volume, organ: Volume, point: Point) -> Volume:
    """Return the tissue like that at the point, with its seam to the liver, on the CT's lattice."""
    scan = coarse_scan(ct, ct.grid.cropped(ct.grid.box_around(point, _REACH_MM)), np.array(point))
    block = CoarseBlock.of(scan, np.array(point), _SEED_MM / 2)
    regions, liver = block.regions, resample_mask(organ, scan.grid)
    here = _voxel_near(block, point)
    if not regions.labels[here] or block.level_hu < FAT_HU:
        raise InputError("There is fat or gas at this point. Place it amid the missed part of the liver.")
    known, unlike = regions.mean(liver) > 0.5, abs(block.region_hu - block.level_hu)
    away, weight = _falloff(block, point)
    like = (abs(block.plain_hu - block.level_hu) < _LIKE_SPREADS * block.spread_hu) & ~liver
    deep = morphology.erode(filters.gaussian(like, GRID_MM, GRID_MM) > 0.5, GRID_MM, _CORE_MM)
    core = morphology.connected_to(deep, regions.paint(away < _CORE_MM))
    seed = ((away < _SEED_MM) & (regions.mean(like) > 0.5)) | (regions.mean(core) > 0.5)
    seed[regions.labels[here]] = True
    rate = _RATE * (1 + np.square(unlike / _UNLIKE_HU))
    costs = np.where(unlike < _VARIATION_HU, rate * block.sizes * VOXEL_MM3 * weight, np.inf)
    rates = np.where(known[regions.pairs].any(axis=0), _COVER_GAIN, block.likeness + _SURFACE_COST)
    borders = regions.faces * FACE_MM2 * rates * weight[regions.pairs].mean(axis=0)
    added = regions.paint(regions.cut(borders, costs, known | seed) & (seed | ~known))
    start = regions.labels == regions.labels[here]
    # Layers along the liver's surface are cheap to add, so only what is thick counts.
    part = start | morphology.connected_to(
        morphology.opening(added, GRID_MM, 1.5 * GRID_MM), regions.paint(seed)
    )
    joined = morphology.fill_holes(morphology.closing(liver | part, GRID_MM, _SEAM_MM))
    joined &= morphology.dilate(morphology.fill_holes(part), GRID_MM, 3 * _SEAM_MM)
    drawn = Capsule.of(ct, block, joined).outline(ct, MODEL.capsule)
    if not drawn.holds(point):
        raise InputError("This point lies on an edge. Place it amid the missed part of the liver.")
    return drawn


def _leak(ct: Volume, organ: Volume, point: Point) -> np.ndarray:
    """Return, on the organ's grid, the point's side of the cheapest cut from the liver's body."""
    scan = coarse_scan(ct, ct.grid.around(organ.grid, 2 * _SEAM_MM), np.array(point))
    mask = resample_mask(organ, scan.grid)
    bulk = filters.gaussian(mask, GRID_MM, _LIVER_SAMPLE_MM / 2)
    block = CoarseBlock.of(
        scan, scan.grid.to_ras(np.unravel_index(bulk.argmax(), bulk.shape)), _LIVER_SAMPLE_MM
    )
    regions, body = block.regions, _body(block, mask, point)
    inside, anchored = regions.mean(mask) > 0.3, regions.mean(body) > 0.3
    away, weight = _falloff(block, point)
    room_mm = morphology.distance_to(~mask | body, GRID_MM, _ANCHOR_DEPTHS_MM[-1])[_voxel_near(block, point)]
    seed = (away < max(_SEED_MM, _SEED_SHARE * room_mm)) & inside & ~anchored
    seed[regions.labels[_voxel_near(block, point)]] = True
    borders = regions.faces * FACE_MM2 * (block.likeness + _SURFACE_COST) * weight[regions.pairs].mean(axis=0)
    borders *= inside[regions.pairs].all(axis=0)
    leak = regions.paint(regions.cut(borders, np.where(inside & ~anchored, 0, np.inf), seed))
    leak[_voxel_near(block, point)] = True
    near = morphology.dilate(leak & mask, GRID_MM, 2 * _SEAM_MM)
    rest = mask & ~leak
    rest = np.where(near, morphology.opening(rest & (regions.labels > 0), GRID_MM, 1.5 * GRID_MM), rest)
    gone = morphology.connected_to(mask & ~morphology.connected_to(rest, body), leak) | leak
    sides = filters.gaussian(np.subtract(gone, mask & ~gone, dtype=np.float32), GRID_MM, GRID_MM)
    removed = resample(scan.like(sides), organ.grid) > 0
    removed[organ.grid.voxel_at(point)] = True
    return removed


def _body(block: CoarseBlock, mask: np.ndarray, point: Point) -> np.ndarray:
    """Return the largest core of parenchyma, at the least depth at which it keeps clear of the point."""
    like = abs(block.plain_hu - block.level_hu) < _LIKE_SPREADS * block.spread_hu
    solid = mask & (filters.gaussian(like, GRID_MM, GRID_MM) > 0.5)
    depth = morphology.distance_to(~solid, GRID_MM, _ANCHOR_DEPTHS_MM[-1] + 1)
    for least in _ANCHOR_DEPTHS_MM:
        body = morphology.largest_component(depth > least)
        gaps = np.linalg.norm(np.argwhere(body) - block.grid.to_index(point), axis=1) * GRID_MM
        if gaps.size and gaps.min() > (least if solid[_voxel_near(block, point)] else 0):
            return body
    raise InputError(
        "No edge or neck parts this point from the body of the liver. Place it further into the part "
        "that is not liver, or erase that part in Segment Editor."
    )


def _voxel_near(block: CoarseBlock, point: Point) -> tuple[int, ...]:
    return tuple(np.clip(np.rint(block.grid.to_index(point)).astype(int), 0, np.array(block.grid.shape) - 1))


def _falloff(block: CoarseBlock, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """Return each region's distance from the point, and how much it counts."""
    away = np.linalg.norm(block.regions.centres - block.grid.to_index(point), axis=1) * GRID_MM
    return away, (_FALLOFF_MM / (_FALLOFF_MM + away)) ** _FALLOFF_POWER


def _lesions_outside(findings: Findings, liver: Volume, point: Point) -> list[Segment]:
    """Return the lesions that go with a removed region."""
    outside = []
    for lesion in findings.with_role(Role.LESION):
        if lesion.decided and lesion.counted and lesion.mask.holds(point):
            raise InputError(f"The point lies in {lesion.name}, which you have worked on. Reject it first.")
        if not lesion.decided and (share_within(lesion.mask, [liver]) < 0.5 or lesion.mask.holds(point)):
            outside.append(lesion)
    return outside
