"""The organ divided with no gap or overlap: as one label array, and as the segments that hold it.

Segment Editor can leave gaps and overlaps, so stored segments are laid over computed labels and
never read on their own.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.grid import Grid
from ..core.source import Notice
from ..core.threads import map_threads
from ..core.volume import union_on
from ..measurements.distances import shared_voxels
from ..result.findings import VESSEL_ROLES, Findings, Role, Segment

Part = tuple[Role, int]
"""The role and the number of a segment. In a sequence of parts, the first has label 1."""


def fingerprint(findings: Findings, segments: Sequence[Segment] = (), choices: Any = None) -> str:
    """Return a text that changes with the organ's outline, with these masks and with JSON `choices`."""
    scan = findings.ct.canonical().grid
    masks = [
        (each.id, each.digest, np.rint(scan.to_index(each.mask.ijk_to_ras[:3, 3])).astype(int).tolist())
        for each in (Segment(Role.LIVER, findings.organ), *segments)
    ]
    return hashlib.sha256(json.dumps([masks, choices], sort_keys=True).encode()).hexdigest()[:16]


def stamps(segments: Sequence[Segment]) -> dict[str, list[Any]]:
    """Return what `altered` and `grown` need in order to notice another editor's work."""
    return {each.id: [each.digest, int(np.count_nonzero(each.mask.voxels))] for each in segments}


def altered(segments: Sequence[Segment], stamped: Mapping[str, list[Any]]) -> list[Segment]:
    """Return the segments whose voxels are not as they were stamped."""
    return [each for each in segments if each.digest != stamped.get(each.id, ["", 0])[0]]


def grown(segments: Sequence[Segment], stamped: Mapping[str, list[Any]]) -> list[Segment]:
    """Return the segments that have more voxels than when they were stamped."""
    return [
        each for each in segments if np.count_nonzero(each.mask.voxels) > stamped.get(each.id, ["", 0])[1]
    ]


def overlay(
    computed: np.ndarray,
    grid: Grid,
    parts: Sequence[Part],
    stored: Sequence[Segment],
    latest: Sequence[Segment] = (),
) -> np.ndarray:
    """Return the labels that stored segments give, and the computed ones where they leave a gap.

    Where they overlap, one of `latest` wins, and among those the one that departs from `computed`.
    """
    labels = computed.copy()
    for group, departures_only in ((stored, False), (latest, False), (latest, True)):
        for segment in group:
            label = parts.index((segment.role, segment.number)) + 1
            box, voxels = segment.mask.overlap(grid)
            claimed = voxels & (computed[box] > 0)
            np.copyto(
                labels[box], label, where=claimed & (computed[box] != label) if departures_only else claimed
            )
    return labels


def with_repair_notices(
    findings: Findings, subject: str, stored: Sequence[Segment] = (), stamped: Mapping[str, Any] | None = None
) -> Findings:
    """Say which of another editor's changes to the stored segments cannot be kept; without any, nothing."""
    organ, code = findings.organ, f"planning-{subject.replace(' ', '-').lower()}"
    # Painting a lesion or a vessel erases what lies under it, and that is not meant as an edit of these.
    covering = (each.mask for each in (*stored, *findings.with_role(Role.LESION, *VESSEL_ROLES)))
    erased = bool(altered(stored, stamped or {})) and (organ.voxels > union_on(organ.grid, covering)).any()
    strayed = any(
        shared_voxels(each.mask, organ) < np.count_nonzero(each.mask.voxels)
        for each in grown(stored, stamped or {})
    )
    refilled = (
        f"Liver that was erased from the {subject} was filled in again, because they leave no gap. "
        "To move a boundary, paint with the one that should grow."
    )
    dropped = (
        f"What was painted into the {subject} outside the liver's outline is left out. If the brush erased "
        "the liver there, undo it and paint again with 'Allow overlap'."
    )
    findings = with_notice(findings, Notice(f"{code}-refilled", refilled), bool(erased))
    return with_notice(findings, Notice(f"{code}-outside", dropped), strayed)


def with_partition(findings: Findings, labels: np.ndarray, parts: Sequence[Part]) -> Findings:
    """Replace the segments of these parts by the labels on the organ's grid. Names are kept."""
    before = {(each.role, each.number): each for each in findings.with_role(*(role for role, _ in parts))}

    def segment(index: int) -> Segment:
        role, number = parts[index]
        fresh = Segment(role, findings.organ.like(labels == index + 1), number)
        return replace(fresh, own_name=before.get(parts[index], fresh).own_name)

    segments = (each for each in map_threads(segment, range(len(parts))) if each.mask.voxels.any())
    return findings.without(*before.values()).with_segments(*segments)


def largest_shares(counts: Mapping[str, int], least_share: float) -> list[str]:
    """Return the names of the parts that hold at least a share of something, the largest first."""
    least = max(1, least_share * sum(counts.values()))
    return [name for name in sorted(counts, key=lambda each: -counts[each]) if counts[name] >= least]


def with_plan(findings: Findings, key: str, state: Mapping[str, Any] | None) -> Findings:
    """Store one part of the plan as JSON values, or remove it."""
    plan = {name: value for name, value in findings.plan.items() if name != key}
    return replace(findings, plan=plan if state is None else {**plan, key: json.loads(json.dumps(state))})


def with_notice(findings: Findings, notice: Notice, present: bool) -> Findings:
    """Add one notice or take it away, and leave the others."""
    kept = tuple(each for each in findings.notices if each.code != notice.code)
    return replace(findings, notices=kept + (notice,) * present)
