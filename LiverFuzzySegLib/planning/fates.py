"""What a cut does to each lesion, and with what margin."""

from functools import partial
from typing import Any

import numpy as np

from ..measurements import cache
from ..measurements.distances import gap_mm, shared_voxels
from ..result.findings import Findings, Role, Segment, State
from ..result.markers import is_marker
from .margins import margin_mm

_NEAR_MM = 10.0  # beyond a margin: the outline of an unreviewed lesion may be wrong by as much


def lesion_fates(findings: Findings) -> dict[str, Any]:
    """Return a row for each lesion, marker and suggestion, and the smallest margin of a tumour.

    A margin is provisional until its lesion, and every other one near enough to narrow it, is reviewed.
    """
    lesions = [
        each
        for each in findings.with_role(Role.LESION)
        if each.state is not State.REJECTED and each.mask.voxels.any()
    ]
    parts = findings.with_role(Role.REMNANT, Role.RESECTED)
    undecided = [each for each in lesions if each.state is not State.ACCEPTED]
    rows: list[dict[str, Any]] = []
    for lesion in lesions:
        key = ("fate", lesion.place, *((each.role, each.place) for each in parts))
        fate, margin = cache.remembered(key, partial(_fate, lesion, parts))
        near = margin is not None and any(_apart_mm(lesion, each) <= margin + _NEAR_MM for each in undecided)
        rows.append(
            {
                "number": lesion.number,
                "name": lesion.name,
                "counted": lesion.counted,
                "benign": lesion.type.is_benign,
                "marker": is_marker(lesion),
                "fate": fate,
                "margin_mm": margin,
                "margin_provisional": near,
            }
        )
    measured = [row for row in rows if row["margin_mm"] is not None and not row["benign"]]
    least = min((row["margin_mm"] for row in measured if row["counted"]), default=None)
    return {
        "lesions": rows,
        "smallest_margin_mm": least,
        "smallest_margin_provisional": least is not None
        and any(row["margin_provisional"] for row in measured if row["margin_mm"] <= least + _NEAR_MM),
    }


def _fate(lesion: Segment, parts: tuple[Segment, ...]) -> tuple[str, float | None]:
    """A single voxel left behind counts."""
    holders = [each.role for each in parts if shared_voxels(lesion.mask, each.mask)]
    if not holders and parts:  # a suggestion outside the liver would join the part that it lies against
        holders = [min(parts, key=lambda each: gap_mm(lesion.mask, each.mask) or 0).role]
    if Role.RESECTED not in holders:
        return "remnant", None
    if Role.REMNANT in holders:
        return "cut", 0.0
    return "resected", margin_mm(lesion, *parts) if len(parts) > 1 else None


def _apart_mm(first: Segment, second: Segment) -> float:
    """Return the gap between the boxes around two lesions, which is never more than their own."""
    one, other = first.mask.grid.corners(), second.mask.grid.corners()
    return float(
        np.linalg.norm(np.maximum(0, np.maximum(one.min(0) - other.max(0), other.min(0) - one.max(0))))
    )
