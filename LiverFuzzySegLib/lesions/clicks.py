"""New lesions that the reader points at or draws across."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..core.grid import Grid
from ..core.volume import Volume, share_within, united
from ..errors import InputError
from ..imaging import filters, morphology
from ..imaging.resampling import resample_mask
from ..result.findings import Findings, Role, Segment, State
from ..result.markers import is_marker
from .editing import bridged, source_of, with_marks_of_all, with_outline
from .outline import outline_nodule
from .patches import Patch, ball, offsets_from
from .pointing import lesion_at
from .refinement import refine

_SAME_LESION = 0.6  # of a new outline lies in a known one
_OPEN = (State.UNREVIEWED, State.SUGGESTED)
_USUAL_WIDTH = 0.75  # of a lesion across its long axis, along which a diameter is dragged
_SPANNED = 0.7  # of a dragged diameter, for the clustered outline to be believed
_DIAMETERS_MM = (2.0, 300.0)
_ALIKE_HU, _ALIKE_SIGMA_MM = 12.0, 2.0  # around the values along a diameter
_NECK = 0.4  # of a ball's radius: the muscles between the ribs are thinner


class NothingStandsOut(InputError):
    """The tissue at a point looks like the liver around it, or is the edge of a known lesion."""


def outline_at(findings: Findings, point: ArrayLike) -> Findings:
    """Add the lesion at a point, which then lies in a counted lesion. No other lesion changes.

    A lesion that is already there stays as it is, and a suggested or rejected one is brought back.
    A marker gives its number to the lesion.

    Raises
    ------
    NothingStandsOut
        If the point is in plain parenchyma, at the edge of a counted lesion, or away from the liver.
    """
    at = np.array(findings.ct.grid.checked_point(point))
    if (known := _holding(findings, at)) is not None and not is_marker(known):
        restored = replace(known, state=State.ACCEPTED, edited=True)
        return findings if known.counted else findings.with_segments(restored)
    others = [each.mask for each in findings.lesions if not is_marker(each)]
    if (found := lesion_at(source_of(findings), at, findings.settings, others)) is not None:
        source, first = found
        if (mask := refine(source, first, findings.settings, others)).voxels.any():
            whole = (
                mask if mask.holds(at) else united(source.ct.grid, mask, bridged(source.ct.grid, mask, at))
            )
            return with_outline(findings, whole, known or _hidden_twin(findings, mask))
    where = "from the liver here" if findings.organ.holds(at) else "here that belongs to the liver"
    raise NothingStandsOut(f"Nothing stands out {where}. Add a faint lesion by its diameter.")


def outline_across(findings: Findings, start: ArrayLike, end: ArrayLike) -> Findings:
    """Add a lesion within the ball of this diameter, or redraw the one at its middle or within it.

    Where clustering finds no outline that spans the line, the lesion is an oval around it. It leaves the
    liver only where the line does, and then only for thick tissue like that along the line.
    It replaces every unreviewed outline within it. Other accepted lesions keep their voxels.
    """
    ends = np.array([findings.ct.grid.checked_point(each) for each in (start, end)])
    center, length = ends.mean(axis=0), float(np.linalg.norm(ends[1] - ends[0]))
    if not _DIAMETERS_MM[0] <= length <= _DIAMETERS_MM[1]:
        low, high = _DIAMETERS_MM
        raise InputError(f"The line is {length:.1f} mm long. Drag a diameter of {low:g} to {high:g} mm.")
    line, source = np.linspace(ends[0], ends[1], 41)[1:-1], source_of(findings)
    grid = source.ct.grid.cropped(source.ct.grid.box_around(center, length / 2))
    allowed = findings.organ.on(grid)
    if not all(findings.organ.holds(each) for each in line[4:-4]):
        source = replace(source, liver=None)
        patch = source.around(center, length, np.clip(length / 40, 1.25, 3))
        allowed |= resample_mask(patch.volume(_tissue_along(patch, line, length / 2)), grid)
    allowed &= ball(grid, center, length / 2)
    drawn = allowed & _oval(grid, ends)
    if outline := outline_nodule(source, center, _USUAL_WIDTH * length / 2, findings.settings):
        mask = refine(source, outline.mask, findings.settings)
        if np.mean([mask.holds(each) for each in line]) >= _SPANNED:
            drawn = allowed & mask.on(grid)
    drawn[grid.voxel_at(center)] = True
    return _replacing(findings, Volume(drawn, grid.ijk_to_ras), center)


def _replacing(findings: Findings, mask: Volume, center: np.ndarray) -> Findings:
    """Give an outline to the lesion that it redraws, and merge into that the unreviewed ones within it."""
    lesions = sorted(findings.with_role(Role.LESION), key=lambda each: -each.mask.volume_ml)
    inner = [each for each in lesions if share_within(each.mask, [mask]) > _SAME_LESION]
    known = _holding(findings, center) or next((each for each in inner if each.counted), None)
    parts = [each for each in inner if each.state in _OPEN and each is not known]
    if known:
        marked = [known, *(each for each in parts if each.counted and each.decided)]
        marked.sort(key=lambda each: (each.state is not State.ACCEPTED, not each.counted, each.number))
        parts, known = parts + marked, with_marks_of_all(marked)
    new = known or Segment(Role.LESION, mask, findings.next_lesion_number, state=State.ACCEPTED)
    return with_outline(findings.without(*parts), mask, new)


def _oval(grid: Grid, ends: np.ndarray) -> np.ndarray:
    """Return the spheroid that has this long axis and the proportions of a usual lesion."""
    foci = ends.mean(axis=0) + (ends - ends.mean(axis=0)) * (1 - _USUAL_WIDTH**2) ** 0.5
    first, second = (np.sqrt(sum(each**2 for each in offsets_from(grid, at))) for at in grid.to_index(foci))
    return first + second <= np.linalg.norm(ends[1] - ends[0])


def _tissue_along(patch: Patch, line: np.ndarray, radius_mm: float) -> np.ndarray:
    """Return the thick soft tissue that a line runs through, and that measures as it does there."""
    smooth = filters.gaussian(patch.excess_hu[0], patch.spacing, _ALIKE_SIGMA_MM)
    along = np.zeros_like(patch.inside)
    along[tuple(np.rint(patch.grid.to_index(line)).astype(int).clip(0, np.array(along.shape) - 1).T)] = True
    low, high = np.quantile(smooth[along], (0.1, 0.9))
    alike = morphology.fill_holes((smooth > low - _ALIKE_HU) & (smooth < high + _ALIKE_HU) & patch.tissue)
    core = morphology.connected_to(morphology.erode(alike, patch.spacing, _NECK * radius_mm), along)
    return morphology.dilate(core, patch.spacing, _NECK * radius_mm + _ALIKE_SIGMA_MM) & patch.tissue


def _holding(findings: Findings, point: np.ndarray) -> Segment | None:
    """Return the lesion at a point, a counted one before any other."""
    held = [each for each in findings.with_role(Role.LESION) if each.mask.holds(point)]
    return max(held, key=lambda each: each.counted, default=None)


def _hidden_twin(findings: Findings, mask: Volume) -> Segment | None:
    """Return the suggested or rejected lesion that makes up most of an outline, as after a near miss."""
    for lesion in (each for each in findings.with_role(Role.LESION) if not each.counted):
        if share_within(mask, [lesion.mask]) > _SAME_LESION:
            return lesion
    return None
