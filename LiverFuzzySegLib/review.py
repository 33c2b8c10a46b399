"""The reader's decisions. Each is a function from findings to new findings, and needs only numpy."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .core.volume import Volume, union_on
from .errors import InputError
from .measurements.axes import MOST_TARGETS, axes_of, measurable_from_mm
from .measurements.distances import shared_voxels
from .result.findings import VESSEL_ROLES, Findings, LesionType, Mark, Role, Segment, State, scan_digest

LONGEST_NOTE = 500  # characters
LONGEST_IMPRESSION = 10_000
_SAME_LESION_SHARE = 0.3  # two methods' outlines of one lesion share more; touching neighbours share less
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # control characters, and halves of one
# The segments of a group divide something among them, so an edit of one concerns them all.
_PLANNING_GROUPS = ((Role.COUINAUD,), (Role.REMNANT, Role.RESECTED))


def accept(findings: Findings, number: int) -> Findings:
    """Confirm a lesion. A suggested or rejected one counts from now on."""
    return _changed(findings, number, state=State.ACCEPTED)


def promote(findings: Findings, number: int) -> Findings:
    """Make a suggestion an accepted lesion of the same number."""
    if findings.lesion(number).counted:
        raise InputError(f"Lesion {number} is counted already: it is neither a suggestion nor rejected.")
    return accept(findings, number)


def reject(findings: Findings, number: int) -> Findings:
    """Take a lesion out of every figure and report. It keeps its number, outline and note."""
    return _changed(findings, number, state=State.REJECTED, target=False, type=LesionType.NONE)


def reopen(findings: Findings, number: int) -> Findings:
    """Make a lesion unreviewed again, of no type and no target."""
    return _changed(findings, number, state=State.UNREVIEWED, target=False, type=LesionType.NONE)


def accept_all(findings: Findings) -> Findings:
    """Confirm every lesion that counts. Suggestions stay suggestions."""
    return findings.with_segments(*(replace(lesion, state=State.ACCEPTED) for lesion in findings.lesions))


def confirm_liver(findings: Findings) -> Findings:
    """Record that the reader has checked the outline of the liver."""
    return findings.with_segments(replace(findings.liver, state=State.ACCEPTED))


def mark(findings: Findings, number: int, kind: Mark | str) -> Findings:
    """Mark a lesion as a ``target`` or a ``cyst``, which also accepts it, or clear its mark with ``none``.

    The mark ``cyst`` is the type of that name. RECIST 1.1 allows two targets in the liver, which must be
    measurable and not benign.
    """
    if kind not in list(Mark):
        raise InputError(f"There is no mark {kind!r}. Choose one of {', '.join(Mark)}.")
    lesion = findings.lesion(number)
    if kind == Mark.TARGET:
        _check_target(findings, lesion)
        return _changed(findings, number, state=State.ACCEPTED, target=True)
    if kind == Mark.CYST or lesion.mark is Mark.CYST:
        return set_type(findings, number, kind)
    return _changed(findings, number, target=False)


def set_type(findings: Findings, number: int, kind: LesionType | str) -> Findings:
    """Say what a lesion is, which also accepts it, or take that back with ``none``.

    A benign lesion leaves the tumour burden, and is a target no longer.
    """
    if kind not in list(LesionType):
        raise InputError(f"There is no type of lesion {kind!r}. Choose one of {', '.join(LesionType)}.")
    lesion, kind = findings.lesion(number), LesionType(kind)
    state = lesion.state if kind is LesionType.NONE else State.ACCEPTED
    return _changed(findings, number, type=kind, state=state, target=lesion.target and not kind.is_benign)


def set_note(findings: Findings, number: int, text: str) -> Findings:
    """Give a lesion a line of the reader's own words, which the report prints."""
    return _changed(findings, number, note=checked_line(text, "A note", LONGEST_NOTE))


def set_impression(findings: Findings, text: str) -> Findings:
    """Record the reader's conclusion, which may have several lines."""
    impression = _checked_text(text, "The impression", LONGEST_IMPRESSION)
    return replace(findings, reading=replace(findings.reading, impression=impression))


def checked_line(text: str, subject: str, longest: int) -> str:
    """Return the reader's words as one printable line, or refuse them as too long."""
    return " ".join(_checked_text(text, subject, longest).split())


def next_unreviewed(lesions: Iterable[Segment], after: int | None = None) -> int | None:
    """Return the number of the next unreviewed lesion in the order given, going round to the first."""
    listed = list(lesions)
    start = next((place for place, lesion in enumerate(listed, 1) if lesion.number == after), 0)
    return next(
        (each.number for each in listed[start:] + listed[:start] if each.state is State.UNREVIEWED), None
    )


def move_calipers(findings: Findings, number: int, points: Iterable[ArrayLike]) -> Findings:
    """Measure a lesion between the reader's own points, until its outline changes.

    Parameters
    ----------
    points
        The RAS ends of the long axis and then of the short axis, or none to go back to the automatic
        ones. The short axis follows the long one to its slice.
    """
    scan = findings.ct.canonical().grid
    ends = np.array([scan.checked_point(point) for point in points])
    if not len(ends):
        return _changed(findings, number, calipers=())
    if len(ends) != 4:
        raise InputError("Calipers are four RAS points: the ends of the long axis, then of the short axis.")
    if abs(ends[0, 2] - ends[1, 2]) > scan.spacing[0] / 2 + 0.02 * np.linalg.norm(ends[0] - ends[1]):
        raise InputError("RECIST measures in the axial plane. Put both ends of the long axis on one slice.")
    ends[:, 2] = ends[:2, 2].mean()
    return _changed(findings, number, calipers=tuple(tuple(end) for end in ends.tolist()))


def keep_decisions(previous: Findings, fresh: Findings) -> Findings:
    """Return the result of a second run on one scan, with the reader's work on the first carried over.

    What the reader accepted, rejected, marked, measured or edited stays as it is, outline included,
    and is not found a second time. Other lesions that are found again keep their numbers, and new
    ones get numbers that were not in use. Names, the surgical plan, earlier dates and the impression are
    carried over too.
    """
    require_same_scan(previous, fresh.ct)
    return keep_vessels_and_plan(previous, keep_lesions(previous, fresh))


def require_same_scan(previous: Findings, ct: Volume) -> None:
    """Refuse an earlier result that was made on other voxels than those of `ct`."""
    same_grid = previous.ct.canonical().grid.matches(ct.canonical().grid)
    if not same_grid or scan_digest(previous.ct) != scan_digest(ct):
        raise InputError("The earlier result belongs to another scan. Choose a new segmentation as output.")


def keep_lesions(previous: Findings, fresh: Findings) -> Findings:
    """Do the first half of `keep_decisions`: the liver and its lesions, around which veins are traced."""
    keeps_liver = previous.liver.decided and not fresh.liver.edited
    lesions = _merged_lesions(previous, fresh)
    counted = [lesion.mask for lesion in lesions if lesion.counted]
    vessels = [
        replace(each, mask=each.mask.like(each.mask.voxels > union_on(each.mask.grid, counted)))
        for each in fresh.with_role(*VESSEL_ROLES)
    ]
    rest = fresh.without(*fresh.with_role(Role.LESION))
    return rest.with_segments(previous.liver if keeps_liver else fresh.liver, *lesions, *vessels)


def keep_vessels_and_plan(previous: Findings, fresh: Findings) -> Findings:
    """Do the second half of `keep_decisions`: edited veins, the plan, the history, names and the reading."""
    segments = list(fresh.with_role(Role.LIVER, Role.LESION))
    for roles in (VESSEL_ROLES, *_PLANNING_GROUPS):
        old, new = previous.with_role(*roles), fresh.with_role(*roles)
        keeps = any(each.edited or each.state is State.ACCEPTED for each in old) or (
            roles in _PLANNING_GROUPS and not new
        )
        segments += old if keeps else new
    names = {segment.id: segment.own_name for segment in previous.segments}
    plan, history = previous.plan or fresh.plan, fresh.history or previous.history
    merged = replace(fresh, segments=(), plan=plan, history=history, reading=previous.reading)
    for stage, renewed in (("planning", fresh.plan), ("followup", fresh.history)):
        if not renewed:
            kept = [notice for notice in previous.notices if notice.code.startswith(f"{stage}-")]
            merged = merged.with_notices(stage, kept)
    return merged.with_segments(*(replace(each, own_name=names.get(each.id, "")) for each in segments))


def _changed(findings: Findings, number: int, **changes: Any) -> Findings:
    return findings.with_segments(replace(findings.lesion(number), **changes))


def _checked_text(text: str, subject: str, longest: int) -> str:
    if not isinstance(text, str) or len(text) > longest:
        raise InputError(f"{subject} must be text of at most {longest} characters.")
    return "\n".join(_UNPRINTABLE.sub(" ", line).rstrip() for line in text.splitlines()).strip()


def _check_target(findings: Findings, lesion: Segment) -> None:
    if lesion.type.is_benign:
        raise InputError(
            f"Lesion {lesion.number} is marked as benign, and a {lesion.type} cannot be a target."
        )
    long_mm = axes_of(lesion).long_mm if lesion.mask.voxels.any() else 0
    if long_mm < (least_mm := measurable_from_mm(findings.ct)):
        raise InputError(
            f"Lesion {lesion.number} measures {long_mm:.1f} mm. "
            f"On this scan RECIST 1.1 needs {least_mm:g} mm or more for a target."
        )
    others = [
        str(other.number)
        for other in findings.lesions
        if other.target and other is not lesion and other.mask.voxels.any()
    ]
    if len(others) >= MOST_TARGETS:
        raise InputError(
            f"RECIST 1.1 allows {MOST_TARGETS} targets in the liver, "
            f"and lesions {' and '.join(others)} are targets. Clear one of them first."
        )


def _merged_lesions(previous: Findings, fresh: Findings) -> list[Segment]:
    old, new = previous.with_role(Role.LESION), fresh.with_role(Role.LESION)
    shared = _shared(old, new)
    old_sizes, new_sizes = (
        np.array([np.count_nonzero(each.mask.voxels) for each in side]) for side in (old, new)
    )
    overlap = shared / np.maximum(np.minimum.outer(old_sizes, new_sizes), 1)
    kept = np.array([lesion.decided for lesion in old], bool)
    # Pointing at a lesion in this run is a newer decision than having rejected it.
    pointed_at = (overlap[:, [lesion.edited for lesion in new]] >= _SAME_LESION_SHARE).any(axis=1)
    kept &= ~pointed_at | np.array([lesion.counted for lesion in old], bool)
    # A decision on a speck says nothing about a large lesion around it, unless its outline is settled.
    overruling = np.array([lesion.settled for lesion in old], bool)
    settled = shared[kept].sum(axis=0) >= _SAME_LESION_SHARE * new_sizes
    settled |= (overlap[kept & overruling] >= _SAME_LESION_SHARE).any(axis=0)
    numbers = _paired(shared * (overlap >= _SAME_LESION_SHARE) * ~kept[:, None] * ~settled)
    lesions = [lesion for lesion, keep in zip(old, kept, strict=True) if keep]
    counted, number = [lesion.mask for lesion in lesions if lesion.counted], previous.next_lesion_number
    for index in np.flatnonzero(~settled).tolist():
        mask = new[index].mask
        if shared[kept, index].any():
            mask = mask.like(mask.voxels > union_on(mask.grid, counted))
        lesions.append(
            replace(new[index], mask=mask, number=old[numbers[index]].number if index in numbers else number)
        )
        number += index not in numbers
    return lesions


def _shared(old: Sequence[Segment], new: Sequence[Segment]) -> np.ndarray:
    """Count the voxels that each old lesion shares with each new one."""
    shared = np.zeros((len(old), len(new)))
    if shared.size:
        first, second = (np.array([each.mask.grid.corners() for each in side]) for side in (old, new))
        near = (first.min(1)[:, None] < second.max(1) + 0.1) & (first.max(1)[:, None] > second.min(1) - 0.1)
        for row, column in np.argwhere(near.all(axis=2)):
            shared[row, column] = shared_voxels(old[row].mask, new[column].mask)
    return shared


def _paired(shared: np.ndarray) -> dict[int, int]:
    """Return a row for each column that has one, pairing those first that share most."""
    pairs = {}
    while shared.any():
        row, column = np.unravel_index(shared.argmax(), shared.shape)
        pairs[int(column)] = int(row)
        shared[row], shared[:, column] = 0, 0
    return pairs
