"""The reader's changes to a lesion's outline. Each returns new findings and leaves other lesions alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..anatomy.parenchyma import model_parenchyma
from ..core.grid import Grid
from ..core.volume import Volume, union_on, united
from ..errors import InputError
from ..imaging import filters, morphology
from ..imaging.marching import arrival_times
from ..imaging.resampling import resample, resample_mask
from ..result.findings import VESSEL_ROLES, Findings, LesionType, Role, Segment, State
from .masses import depth_in
from .membership import Membership, cluster_around
from .patches import Patch, PatchSource, ball, expanded
from .pointing import largest_ball, lesion_at, nearest_voxel
from .refinement import patch_around, refine, sharper

CUTS = (0.05, 0.95)
_SAMPLE_MM, _MODEL_MM = 2.5, 4.0  # enough for the level of the parenchyma and its slow trend
_SOFTNESS_MM = 1.2  # so that at a sharp edge too, the membership falls over a few voxels
_RECUT_MM = 30.0  # the farthest that a border moves over the whole range of cuts
_GAP_MM, _REACH_MM = 10.0, 30.0  # between lesions that are merged, and from a lesion to a point that it takes
_NECK = 0.9  # of the radius of the smaller lobe
_BRIDGE_MM = 3.0  # the radius of what joins them


@dataclass(frozen=True, eq=False)
class LesionClasses:
    """The fuzzy classes of a lesion and its shell. The volumes share one grid and are 0 further out.

    Attributes
    ----------
    centers_hu, lesion_shares
        Of each class, ascending: its centre, and how much it counts as lesion.
    labels
        The class of the nearest centre, from 1.
    memberships, lesion
        In each class, and in the lesion.
    """

    centers_hu: np.ndarray
    lesion_shares: np.ndarray
    labels: Volume
    memberships: tuple[Volume, ...]
    lesion: Volume


def lesion_classes(findings: Findings, number: int) -> LesionClasses:
    """Cluster a lesion as it is now outlined with its shell, as Tighten and Loosen do."""
    source, patch, membership = _clustered(findings, findings.lesion(number))
    classes, near = membership.classes, patch.tissue & (membership.distance_mm < membership.distance_mm.max())
    level_hu = np.median(resample(source.expected_hu, patch.grid))
    labels = classes.paint(classes.memberships.argmax(axis=1) + 1).astype(np.uint8)
    return LesionClasses(
        level_hu + expanded(classes.centers[:, 0]),
        membership.shares,
        patch.volume(labels * near),
        tuple(patch.volume(classes.paint(each) * near) for each in classes.memberships.T),
        patch.volume(membership.values),
    )


def recut(findings: Findings, number: int, cut: float) -> Findings:
    """Draw a lesion's outline at another membership. A higher cut tightens it and a lower one loosens it.

    The border moves in through tissue under the cut, or out through tissue over it.
    """
    lesion = findings.lesion(number)
    if not isinstance(cut, Real) or not CUTS[0] <= cut <= CUTS[1]:
        raise InputError(f"The membership cut must be a number from {CUTS[0]} to {CUTS[1]}, not {cut!r}.")
    if cut == lesion.cut:
        return findings
    source, patch, membership = _clustered(findings, lesion)
    grid = source.ct.grid.around(patch.grid)
    soft = resample(
        patch.volume(filters.masked_gaussian(membership.values, patch.tissue, patch.spacing, _SOFTNESS_MM)),
        grid,
    )
    own, tissue = lesion.mask.on(grid), resample_mask(patch.volume(patch.tissue), grid)
    front, open_ = (tissue & ~own, own & (soft < cut)) if cut > lesion.cut else (own, tissue & (soft > cut))
    moved = np.isfinite(arrival_times(front, open_, grid.spacing, _RECUT_MM * abs(cut - lesion.cut)))
    voxels = morphology.fill_holes(own ^ (moved & ~front))
    if not voxels.any():
        raise InputError(f"Nothing would be left of {lesion.name}. To remove it, reject it.")
    changed = with_outline(findings, Volume(voxels, grid.ijk_to_ras), lesion)
    return changed.with_segments(replace(changed.lesion(number), cut=float(cut), state=lesion.state))


def split_lesion(findings: Findings, number: int, first: ArrayLike, second: ArrayLike) -> Findings:
    """Part a lesion between two points in it. The part at the second point becomes a new lesion."""
    lesion = findings.lesion(number)
    points = [_point_in(findings, lesion, point) for point in (first, second)]
    seeds = [_voxel_at(lesion.mask, point) for point in points]
    if (seeds[0] & seeds[1]).any():
        raise InputError("The two points lie in the same place. Put one in each part of the lesion.")
    taken = _beyond_neck(depth_in(lesion.mask), points[1], points[0])
    taken = _nearer(lesion.mask, seeds[1], seeds[0]) if taken is None else taken
    findings = with_outline(findings, lesion.mask.like(lesion.mask.voxels & ~taken), lesion)
    part = Segment(
        Role.LESION, lesion.mask, findings.next_lesion_number, state=lesion.state, type=lesion.type
    )
    return with_outline(findings, lesion.mask.like(taken), part)


def merge_lesions(findings: Findings, numbers: Sequence[int]) -> Findings:
    """Make one lesion, of the lowest number, out of several that touch or lie within 10 mm.

    It is a target if any of them was, and keeps a type only if they share it.
    """
    lesions = sorted({findings.lesion(number) for number in numbers}, key=lambda each: each.number)
    if len(lesions) < 2:
        raise InputError("Choose two or more lesions to merge.")
    scan, whole, rest = findings.ct.canonical().grid, _outline(lesions[0]), list(map(_outline, lesions[1:]))
    while rest:
        grid = scan.around(whole.grid, _GAP_MM)
        distance = morphology.distance_to(whole.on(grid), grid.spacing, 2 * _GAP_MM)
        gaps = [np.where(each.on(grid), distance, np.inf) for each in rest]
        nearest = int(np.argmin([each.min() for each in gaps]))
        if gaps[nearest].min() > _GAP_MM + scan.spacing.max():
            raise InputError(
                f"Lesions more than {_GAP_MM:g} mm apart cannot be merged. Keep them as they are."
            )
        point = grid.to_ras(np.unravel_index(gaps[nearest].argmin(), grid.shape))
        whole = united(scan, whole, rest.pop(nearest), bridged(scan, whole, point))
    return with_outline(findings.without(*lesions[1:]), whole, with_marks_of_all(lesions))


def with_marks_of_all(lesions: Sequence[Segment]) -> Segment:
    """Return the first of some lesions that become one, with what the reader has said of them."""
    types = {each.type for each in lesions}
    return replace(
        lesions[0],
        target=any(each.target for each in lesions),
        type=types.pop() if len(types) == 1 else LesionType.NONE,
        note=" ".join(each.note for each in lesions if each.note),
    )


def extend_lesion(findings: Findings, number: int, point: ArrayLike) -> Findings:
    """Add what stands out at a point ("this too") to a lesion, or else a bulge that reaches the point."""
    lesion, at = findings.lesion(number), np.array(findings.ct.grid.checked_point(point))
    if _outline(lesion).holds(at):
        return findings
    if other := next((each for each in findings.lesions if each.mask.holds(at)), None):
        raise InputError(f"The point lies in {other.name}. To join the two lesions, merge them.")
    if np.linalg.norm(nearest_voxel(lesion.mask, at) - at) > _REACH_MM:
        raise InputError(f"The point lies over {_REACH_MM:g} mm from {lesion.name}. Add a new lesion there.")
    scan, others = findings.ct.canonical().grid, [each.mask for each in findings.lesions]
    found = lesion_at(source_of(findings), at, findings.settings, others)
    parts = [refine(*found, findings.settings)] if found else []
    return with_outline(findings, united(scan, lesion.mask, bridged(scan, lesion.mask, at), *parts), lesion)


def trim_lesion(findings: Findings, number: int, point: ArrayLike) -> Findings:
    """Take the lobe at a point ("not this") out of a lesion, or, without a neck, what lies around it."""
    lesion = findings.lesion(number)
    at, depth = _point_in(findings, lesion, point), depth_in(lesion.mask)
    center, radius = largest_ball(depth, at)
    rest = depth.voxels * ~ball(depth.grid, depth.grid.to_ras(center), radius)
    if (
        taken := _beyond_neck(depth, at, depth.grid.to_ras(np.unravel_index(rest.argmax(), rest.shape)))
    ) is None:
        seed = _voxel_at(lesion.mask, at)
        if not (body := depth.voxels > depth.voxels[seed][0] + _BRIDGE_MM).any():
            raise InputError(f"Nothing would be left of {lesion.name}. To remove it, reject it.")
        taken = _nearer(lesion.mask, seed, body)
    return with_outline(findings, lesion.mask.like(lesion.mask.voxels & ~taken), lesion)


def source_of(findings: Findings) -> PatchSource:
    """Model the parenchyma from a thin sample of the voxels, which takes a small part of the time."""
    ct, organ = findings.ct.canonical(), findings.organ.canonical()
    near = ct.cropped(ct.grid.box_around(organ.grid.corners(), 2 * _MODEL_MM))
    model = model_parenchyma(_thinned(near), _thinned(organ), _MODEL_MM)
    return PatchSource.of(ct, replace(model, liver=organ), findings.phases, findings.phase)


def with_outline(findings: Findings, mask: Volume, known: Segment | None) -> Findings:
    """Make a lesion of a mask, or give it to a known one. Other lesions keep their voxels; vessels do not.

    What the reader adds or brings back is accepted.
    """
    mask = _without(mask, [each.mask for each in findings.lesions if not known or each.id != known.id])
    lesion = known or Segment(Role.LESION, mask, findings.next_lesion_number)
    state = lesion.state if known and known.counted else State.ACCEPTED
    vessels = [
        replace(each, mask=_without(each.mask, [mask]))
        for each in findings.with_role(*VESSEL_ROLES)
        if (each.mask.on(mask.grid) & mask.voxels).any()
    ]
    return findings.with_segments(
        replace(lesion, mask=mask, state=state, cut=0.5, calipers=(), edited=True), *vessels
    )


def bridged(scan: Grid, mask: Volume, point: np.ndarray) -> Volume:
    """Return the rod that joins a point to the nearest voxel of a mask."""
    ends = np.array([scan.to_ras(np.rint(scan.to_index(point))), nearest_voxel(mask, point)])
    length = float(np.linalg.norm(ends[1] - ends[0]))
    radius = max(min(length / 2, _BRIDGE_MM), float(scan.spacing.min()))
    grid = scan.cropped(scan.box_around(ends, radius))
    balls = [ball(grid, each, radius) for each in np.linspace(ends[0], ends[1], int(length) + 2)]
    return Volume(np.any(balls, axis=0), grid.ijk_to_ras)


def _outline(lesion: Segment) -> Volume:
    if not lesion.mask.voxels.any():
        raise InputError(f"{lesion.name} is empty, so it has no outline to change.")
    return lesion.mask


def _clustered(findings: Findings, lesion: Segment) -> tuple[PatchSource, Patch, Membership]:
    source = source_of(findings)
    if not lesion.counted:  # the organ need not hold it
        source = replace(source, liver=united(source.ct.grid, findings.organ, lesion.mask))
    patch = patch_around(source, _outline(lesion))
    region, settings = patch.place(lesion.mask), sharper(findings.settings)
    if not region.any() or (first := cluster_around(patch, region, settings)) is None:
        raise InputError(f"{lesion.name} is too small, or too like the liver, to be clustered.")
    members = morphology.fill_holes(region & (first.values > 0.5))  # so that the present cut has no say
    return source, patch, (members.any() and cluster_around(patch, members, settings)) or first


def _point_in(findings: Findings, lesion: Segment, point: ArrayLike) -> np.ndarray:
    if not lesion.mask.holds(at := findings.ct.grid.checked_point(point)):
        raise InputError(f"The point lies outside {lesion.name}. Put it within the outline.")
    return np.array(at)


def _voxel_at(mask: Volume, point: np.ndarray) -> np.ndarray:
    seed = np.zeros_like(mask.voxels)
    seed[mask.grid.voxel_at(point)] = True
    return seed


def _beyond_neck(depth: Volume, point: np.ndarray, rival: np.ndarray) -> np.ndarray | None:
    """Return the side of `point`, if a neck parts the balls in which the two points lie."""
    from skimage.segmentation import watershed  # slow to import, and most readers never come here

    markers, balls = (
        np.zeros(depth.grid.shape, np.int32),
        [largest_ball(depth, each) for each in (point, rival)],
    )
    for label, (center, _) in enumerate(balls, 1):
        markers[center] = label
    labels = watershed(-depth.voxels, markers, mask=depth.voxels > 0)
    own = labels == 1
    neck = depth.voxels[morphology.dilate(own, 1, 1) & (labels == 2)].max(initial=0)
    parted = depth.like(own).holds(point) and not depth.like(own).holds(rival)
    return own if parted and neck < _NECK * min(radius for _, radius in balls) else None


def _nearer(mask: Volume, seed: np.ndarray, rival: np.ndarray) -> np.ndarray:
    """Return the voxels that a front from `seed` reaches first, within the mask."""
    own, other = (arrival_times(each, mask.voxels, mask.spacing, 1e9) for each in (seed, rival))
    return own < other


def _thinned(volume: Volume) -> Volume:
    return volume.thinned(np.maximum(_SAMPLE_MM / volume.spacing + 1e-3, 1).astype(int))


def _without(mask: Volume, others: list[Volume]) -> Volume:
    return mask.like(mask.voxels & ~union_on(mask.grid, others))
