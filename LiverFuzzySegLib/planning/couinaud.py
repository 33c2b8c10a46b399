"""Couinaud segments that follow their landmarks and keep what the user painted.

``findings.plan["couinaud"]`` holds the landmarks, which of them the user moved, which were placed
without a vein, whether segments were painted, and fingerprints that tell when to divide again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..anatomy.survey import Anatomy
from ..core.source import Notice
from ..errors import InputError
from ..result.findings import COUINAUD_NAMES, VESSEL_ROLES, Findings, Role, Segment
from ..vessels.names import name_veins, renamings
from . import partition
from .boundaries import Landmarks, beyond_plane, label_segments
from .choices import HALVES_OF_IV, IV, stored_landmarks, upright
from .landmarks import find_landmarks
from .terms import LANDMARKS

_PARTS = [(Role.COUINAUD, number) for number in range(1, len(COUINAUD_NAMES) + 1)]
_SUBJECT = "Couinaud segments"


def divide(
    findings: Findings, landmarks: Mapping[str, ArrayLike] | None = None, *, anatomy: Anatomy | None = None
) -> Findings:
    """Divide the organ into Couinaud segments I to VIII, with IV as IVa and IVb.

    Parameters
    ----------
    landmarks
        New RAS positions for any of `terms.LANDMARKS`. Until one is moved, all follow the liver
        and the veins; after that all stay where they are, until `reset`.
    anatomy
        Of the body around this liver, if the caller has it.
    """
    state, moves = dict(findings.plan.get("couinaud", {})), _checked(findings, landmarks or {})
    before = state["landmarks"] = stored_landmarks(findings.plan)
    if not state.get("moved") and state.get("anatomy") != _anatomy(findings):
        anatomy = anatomy or Anatomy.around(findings.ct, findings.organ)
        findings = name_veins(findings, anatomy)
        state["landmarks"], state["unguided"] = find_landmarks(findings, anatomy)
    state["anatomy"] = _anatomy(findings)
    state["moved"] = [name for name in LANDMARKS if name in {*moves, *state.get("moved", ())}]
    state["landmarks"] = _moved(state["landmarks"], moves, state["moved"])
    findings, state["painted"] = _relabelled(findings, state, before or state["landmarks"])
    segments = findings.with_role(Role.COUINAUD)
    state.update(stamps=partition.stamps(segments), inputs=_inputs(findings))
    findings = partition.with_notice(findings, *_shape_notice(state))
    return partition.with_plan(findings, "couinaud", state)


def reset(findings: Findings) -> Findings:
    """Find the landmarks again, and discard all that the user moved or painted."""
    return divide(partition.with_plan(findings.without(*findings.with_role(Role.COUINAUD)), "couinaud", None))


def refresh_segments(findings: Findings, anatomy: Anatomy | None = None) -> Findings:
    """Divide again if the liver, a vein or a Couinaud segment changed; else return the same object."""
    if not findings.with_role(Role.COUINAUD):
        if "couinaud" not in findings.plan:
            return findings
        # The user deleted them all.
        findings = partition.with_notice(findings, _shape_notice(findings.plan["couinaud"])[0], False)
        return partition.with_plan(partition.with_repair_notices(findings, _SUBJECT), "couinaud", None)
    return (
        findings
        if findings.plan.get("couinaud", {}).get("inputs") == _inputs(findings)
        else divide(findings, anatomy=anatomy)
    )


def _relabelled(findings: Findings, state: Mapping[str, Any], before: Landmarks) -> tuple[Findings, bool]:
    """Return the new segments, and whether they hold voxels that the user painted."""
    organ, stored = findings.organ, findings.with_role(Role.COUINAUD)
    labels, latest = (
        label_segments(organ, state["landmarks"]),
        tuple(partition.altered(stored, state.get("stamps", {}))),
    )
    findings = partition.with_repair_notices(findings, _SUBJECT, stored, state.get("stamps"))
    stored, latest = (_halved(each, before["left-portal"][2]) for each in (stored, latest))
    painted: list[int] = []
    if latest or state.get("painted"):
        earlier = labels if before == state["landmarks"] else label_segments(organ, before)
        shown = partition.overlay(earlier, organ.grid, _PARTS, stored, latest)
        own = (shown != earlier) & (shown != labels)
        labels, painted = np.where(own, shown, labels), np.unique(shown[own]).tolist()
    findings = partition.with_partition(findings.with_segments(*stored), labels, _PARTS)
    marked = [
        replace(each, edited=True) for each in findings.with_role(Role.COUINAUD) if each.number in painted
    ]
    return findings.with_segments(*marked) if marked else findings, bool(painted)


def _moved(landmarks: Landmarks, moves: Landmarks, by_user: Sequence[str]) -> Landmarks:
    """Move landmarks. With the middle vein's, the main plane is upright until the user tilts it."""
    moved = {**landmarks, **moves}
    return (
        upright(moved) if "fossa" not in by_user and {"middle-root", "middle-tip"} & moves.keys() else moved
    )


def _halved(segments: Sequence[Segment], level: float) -> tuple[Segment, ...]:
    """Return the segments with a whole IV, of another program or of version 0.1.0, cut in two at a level."""
    halved = [each for each in segments if each.number != IV]
    for whole in (each for each in segments if each.number == IV):
        upper = beyond_plane(whole.mask.grid, ((0, 0, level), (0, 0, 1)))
        for number, side, letter in zip(HALVES_OF_IV, (upper, ~upper), "ab", strict=True):
            mask, name = (
                whole.mask.like(whole.mask.voxels & side),
                whole.own_name and f"{whole.own_name} {letter}",
            )
            halved.append(replace(whole, mask=mask, number=number, own_name=name))
    return tuple(halved)


def _anatomy(findings: Findings) -> str:
    return partition.fingerprint(findings, findings.with_role(*VESSEL_ROLES), renamings(findings) or None)


def _inputs(findings: Findings) -> str:
    return partition.fingerprint(
        findings, findings.with_role(*VESSEL_ROLES, Role.COUINAUD), renamings(findings) or None
    )


def _checked(findings: Findings, landmarks: Mapping[str, ArrayLike]) -> Landmarks:
    if unknown := [name for name in landmarks if name not in LANDMARKS]:
        raise InputError(f"There is no landmark {unknown[0]!r}. The landmarks are {', '.join(LANDMARKS)}.")
    return {name: findings.ct.grid.checked_point(point) for name, point in landmarks.items()}


def _shape_notice(state: Mapping[str, Any]) -> tuple[Notice, bool]:
    """Return the notice about landmarks that neither a vein nor the user placed, and whether it applies."""
    text = (
        "Some veins are faint or missing, so Couinaud segments are partly estimated from the liver's shape."
    )
    return Notice("planning-shape-alone", text), bool(set(state["unguided"]) - set(state["moved"]))
