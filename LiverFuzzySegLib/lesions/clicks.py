"""Lesions that the reader points at, draws across, tightens or loosens."""

from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..anatomy.parenchyma import model_parenchyma
from ..core.grid import Grid
from ..core.volume import Volume, union_on, united
from ..errors import InputError
from ..result.findings import VESSEL_ROLES, Findings, Role, Segment, State
from .blobs import BRIGHT, DARK
from .patches import PatchSource, ball
from .pointing import lesion_across, lesion_at, nearest_voxel
from .refinement import refine

CUTS = (0.05, 0.95)
_SAMPLE_MM, _MODEL_MM = 2.5, 4.0  # enough for the level of the parenchyma and its slow trend
_SAME_LESION = 0.5  # of a new outline
_SPANNED = 0.7  # of a dragged diameter, for the clustered outline to be believed
_DIAMETERS_MM = (2.0, 300.0)


class NothingStandsOut(InputError):
    """The tissue at a point looks like the liver around it."""


def outline_at(findings: Findings, point: ArrayLike) -> Findings:
    """Add the lesion at a point, which then lies in a counted lesion.

    A lesion that is already there stays as it is, and a suggested or rejected one is brought back.

    Raises
    ------
    NothingStandsOut
        If the point is in plain parenchyma, or away from the liver.
    """
    at = np.array(findings.ct.grid.checked_point(point))
    if (known := _holding(findings, at)) is not None:
        restored = replace(known, state=State.UNREVIEWED, edited=True)
        return findings if known.counted else findings.with_segments(restored)
    found = lesion_at(_scene(findings), at, findings.settings)
    if found is not None:
        source, outline = found
        mask = refine(source, outline.mask, outline.sign, findings.settings, others=outline.neighbours)
        if mask.voxels.any():
            mask = _reaching(mask, at, source.ct.grid)
            same = _same_as(findings, mask)
            return _with_outline(findings, united(source.ct.grid, mask, same.mask) if same else mask, same)
    where = "from the liver here" if findings.organ.holds(at) else "here that belongs to the liver"
    raise NothingStandsOut(f"Nothing stands out {where}. To add a faint lesion, drag a diameter across it.")


def outline_across(findings: Findings, start: ArrayLike, end: ArrayLike) -> Findings:
    """Add a lesion within the ball of this diameter, or redraw the one at its middle.

    Where clustering finds no outline that spans the line, the lesion is the ball itself.
    """
    ends = np.array([findings.ct.grid.checked_point(each) for each in (start, end)])
    center, length = ends.mean(axis=0), float(np.linalg.norm(ends[1] - ends[0]))
    if not _DIAMETERS_MM[0] <= length <= _DIAMETERS_MM[1]:
        low, high = _DIAMETERS_MM
        raise InputError(f"The line is {length:.1f} mm long. Drag a diameter of {low:g} to {high:g} mm.")
    line, source = np.linspace(ends[0], ends[1], 41)[1:-1], _scene(findings)
    grid = source.ct.grid.cropped(source.ct.grid.box_around(center, length / 2))
    drawn = ball(grid, center, length / 2)
    if all(findings.organ.holds(each) for each in line[4:-4]):
        drawn &= findings.organ.on(grid)
    else:
        source = replace(source, liver=None)
    if outline := lesion_across(source, center, length / 2, findings.settings):
        mask = refine(source, outline.mask, outline.sign, findings.settings)
        if np.mean([mask.holds(each) for each in line]) >= _SPANNED:
            drawn &= mask.on(grid)
    drawn[grid.voxel_at(center)] = True
    return _with_outline(findings, Volume(drawn, grid.ijk_to_ras), _holding(findings, center))


def recut(findings: Findings, number: int, cut: float) -> Findings:
    """Draw a lesion's outline at another membership. A higher cut tightens it and a lower one loosens it."""
    lesion = findings.lesion(number)
    if not isinstance(cut, Real) or not CUTS[0] <= cut <= CUTS[1]:
        raise InputError(f"The membership cut must be a number from {CUTS[0]} to {CUTS[1]}, not {cut!r}.")
    if cut == lesion.cut:
        return findings
    source = _scene(findings)
    if not lesion.counted:  # the organ need not hold it
        source = replace(source, liver=united(source.ct.grid, findings.organ, lesion.mask))
    patch = source.around(lesion.mask.grid.corners(), 0)
    excess = patch.excess_hu[patch.place(lesion.mask)]
    if not excess.size:
        raise InputError(f"{lesion.name} is empty, so it has no outline to move.")
    others = [each.mask for each in findings.lesions if each is not lesion]
    sign = DARK if np.median(excess) < 0 else BRIGHT
    uncut = refine(source, lesion.mask, sign, replace(findings.settings, refine=False), cut=1 - lesion.cut)
    start = uncut if uncut.voxels.any() else lesion.mask
    mask = refine(source, start, sign, findings.settings, cut=cut, others=others)
    if cut > lesion.cut:
        mask = mask.like(mask.voxels & lesion.mask.on(mask.grid))
    else:
        mask = united(source.ct.grid, _without(mask, others), lesion.mask)
    if not mask.voxels.any():
        raise InputError(f"Nothing would be left of {lesion.name}. To remove it, reject it.")
    return findings.with_segments(replace(lesion, mask=mask, cut=float(cut), calipers=(), edited=True))


def _scene(findings: Findings) -> PatchSource:
    """Model the parenchyma from a thin sample of the voxels, which takes a small part of the time."""
    ct, organ = findings.ct.canonical(), findings.organ.canonical()
    near = ct.cropped(ct.grid.box_around(organ.grid.corners(), 2 * _MODEL_MM))
    model = model_parenchyma(_thinned(near), _thinned(organ), _MODEL_MM)
    return PatchSource.of(ct, replace(model, liver=organ))


def _thinned(volume: Volume) -> Volume:
    strides = np.maximum(_SAMPLE_MM / volume.spacing + 1e-3, 1).astype(int)
    voxels = volume.voxels[tuple(slice(None, None, stride) for stride in strides)]
    return Volume(voxels, volume.ijk_to_ras @ np.diag([*strides[::-1], 1]))


def _holding(findings: Findings, point: np.ndarray) -> Segment | None:
    """Return the lesion at a point, a counted one before any other."""
    held = [each for each in findings.with_role(Role.LESION) if each.mask.holds(point)]
    return max(held, key=lambda each: each.counted, default=None)


def _same_as(findings: Findings, mask: Volume) -> Segment | None:
    """Return the known lesion that makes up most of an outline, as after a click just beside it."""
    for lesion in findings.with_role(Role.LESION):
        if np.count_nonzero(lesion.mask.on(mask.grid) & mask.voxels) > _SAME_LESION * mask.voxels.sum():
            return lesion
    return None


def _with_outline(findings: Findings, mask: Volume, known: Segment | None) -> Findings:
    """Make a lesion of a mask, or give it to a known one. Other lesions keep their voxels; vessels do not."""
    mask = _without(mask, [each.mask for each in findings.lesions if each is not known])
    lesion = known or Segment(Role.LESION, mask, findings.next_lesion_number)
    state = lesion.state if lesion.counted else State.UNREVIEWED
    vessels = [
        replace(each, mask=_without(each.mask, [mask]))
        for each in findings.with_role(*VESSEL_ROLES)
        if (each.mask.on(mask.grid) & mask.voxels).any()
    ]
    return findings.with_segments(
        replace(lesion, mask=mask, state=state, cut=0.5, calipers=(), edited=True), *vessels
    )


def _reaching(mask: Volume, point: np.ndarray, scan: Grid) -> Volume:
    """Return a mask that holds a point just outside it, by a small bulge."""
    if mask.holds(point):
        return mask
    ends = np.array([scan.to_ras(np.rint(scan.to_index(point))), nearest_voxel(mask, point)])
    radius = float(np.linalg.norm(ends[1] - ends[0])) / 2 + scan.spacing.min()
    grid = scan.cropped(scan.box_around(ends.mean(axis=0), radius))
    return united(scan, mask, Volume(ball(grid, ends.mean(axis=0), radius), grid.ijk_to_ras))


def _without(mask: Volume, others: list[Volume]) -> Volume:
    return mask.like(mask.voxels & ~union_on(mask.grid, others))
