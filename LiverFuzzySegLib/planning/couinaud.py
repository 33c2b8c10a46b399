"""Couinaud segments that follow their landmarks and keep what the user painted.

``findings.plan["couinaud"]`` holds the landmarks, which of them the user moved, which were placed
without a vein, whether segments were painted, and fingerprints that tell when to divide again.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.source import Notice
from ..errors import InputError
from ..result.findings import NUMERALS, VESSEL_ROLES, Findings, Role
from . import partition
from .boundaries import Landmarks, label_segments
from .landmarks import find_landmarks
from .terms import LANDMARKS

_PARTS = [(Role.COUINAUD, number) for number in range(1, len(NUMERALS) + 1)]
_SUBJECT = "Couinaud segments"


def divide(findings: Findings, landmarks: Mapping[str, ArrayLike] | None = None) -> Findings:
    """Divide the organ into Couinaud segments I to VIII.

    Parameters
    ----------
    landmarks
        New RAS positions for any of `terms.LANDMARKS`. Until one is moved, all follow the liver
        and the veins; after that all stay where they are, until `reset`.
    """
    state, moves = dict(findings.plan.get("couinaud", {})), _checked(findings, landmarks or {})
    before = state.get("landmarks")
    if not state.get("moved") and state.get("anatomy") != _anatomy(findings):
        state["landmarks"], state["unguided"] = find_landmarks(findings)
    state["anatomy"] = _anatomy(findings)
    state["moved"] = [name for name in LANDMARKS if name in {*moves, *state.get("moved", ())}]
    state["landmarks"] = {**state["landmarks"], **moves}
    findings, state["painted"] = _relabelled(findings, state, before or state["landmarks"])
    segments = findings.with_role(Role.COUINAUD)
    state.update(stamps=partition.stamps(segments), inputs=_inputs(findings))
    findings = partition.with_notice(findings, *_shape_notice(state))
    return partition.with_plan(findings, "couinaud", state)


def reset(findings: Findings) -> Findings:
    """Find the landmarks again, and discard all that the user moved or painted."""
    return divide(partition.with_plan(findings.without(*findings.with_role(Role.COUINAUD)), "couinaud", None))


def refresh_segments(findings: Findings) -> Findings:
    """Divide again if the liver, a vein or a Couinaud segment changed; else return the same object."""
    if not findings.with_role(Role.COUINAUD):
        if "couinaud" not in findings.plan:
            return findings
        # The user deleted all eight.
        findings = partition.with_notice(findings, _shape_notice(findings.plan["couinaud"])[0], False)
        return partition.with_plan(partition.with_repair_notices(findings, _SUBJECT), "couinaud", None)
    return (
        findings if findings.plan.get("couinaud", {}).get("inputs") == _inputs(findings) else divide(findings)
    )


def _relabelled(findings: Findings, state: Mapping[str, Any], before: Landmarks) -> tuple[Findings, bool]:
    """Return the new segments, and whether they hold voxels that the user painted."""
    organ, stored = findings.organ, findings.with_role(Role.COUINAUD)
    labels, latest = (
        label_segments(organ, state["landmarks"]),
        partition.altered(stored, state.get("stamps", {})),
    )
    painted: list[int] = []
    if latest or state.get("painted"):
        earlier = labels if before == state["landmarks"] else label_segments(organ, before)
        shown = partition.overlay(earlier, organ.grid, _PARTS, stored, latest)
        own = (shown != earlier) & (shown != labels)
        labels, painted = np.where(own, shown, labels), np.unique(shown[own]).tolist()
    findings = partition.with_repair_notices(findings, _SUBJECT, stored, state.get("stamps"))
    findings = partition.with_partition(findings, labels, _PARTS)
    marked = [
        replace(each, edited=True) for each in findings.with_role(Role.COUINAUD) if each.number in painted
    ]
    return findings.with_segments(*marked) if marked else findings, bool(painted)


def _anatomy(findings: Findings) -> str:
    return partition.fingerprint(findings, findings.with_role(*VESSEL_ROLES))


def _inputs(findings: Findings) -> str:
    return partition.fingerprint(findings, findings.with_role(*VESSEL_ROLES, Role.COUINAUD))


def _checked(findings: Findings, landmarks: Mapping[str, ArrayLike]) -> Landmarks:
    if unknown := [name for name in landmarks if name not in LANDMARKS]:
        raise InputError(f"There is no landmark {unknown[0]!r}. The landmarks are {', '.join(LANDMARKS)}.")
    return {name: findings.ct.grid.checked_point(point) for name, point in landmarks.items()}


def _shape_notice(state: Mapping[str, Any]) -> tuple[Notice, bool]:
    """Return the notice about landmarks that neither a vein nor the user placed, and whether it applies."""
    names = [LANDMARKS[name] for name in state["unguided"] if name not in state["moved"]]
    text = (
        "The veins are too faint or missing here, so the liver's shape alone placed these landmarks of the "
        f"Couinaud segments: {'; '.join(names)}. Check them before relying on a segment."
    )
    return Notice("planning-shape-alone", text), bool(names)
