"""The remnant and the resected part, kept up to date with all that they rest on.

``findings.plan["resection"]`` holds the cut, whether the user painted over it, what the user
confirmed, and fingerprints that tell when to cut again. ``findings.plan["body"]`` holds height and weight.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..anatomy.survey import Anatomy
from ..core.volume import union_on
from ..errors import InputError
from ..result.findings import Findings, Role, Segment
from ..review import confirm_liver
from ..vessels.courses import Course
from ..vessels.names import courses
from . import partition
from .boundaries import beyond_plane
from .choices import HALVES_OF_IV, IV, Cut, within
from .couinaud import divide, refresh_segments
from .middle_vein import around_middle_vein, unmet_choice
from .terms import HEIGHTS_CM, WEIGHTS_KG
from .wedges import wedges

ROLES = (Role.REMNANT, Role.RESECTED)

_PARTS = [(role, 0) for role in ROLES]
_SUBJECT = "parts of the resection"


def plan_resection(findings: Findings, operation: str | None = None, **choices: Any) -> Findings:
    """Divide the organ into `Remnant` and `Resected`, in place of any earlier cut.

    Parameters
    ----------
    operation, **choices
        The fields of `choices.Cut`. Couinaud segments are made if the cut needs them.
    """
    cut = Cut(operation=operation, **choices)
    if cut.is_empty:
        raise InputError("Nothing is removed. Choose an operation, segments, a plane or a wedge.")
    if unknown := sorted(set(cut.wedges) - {lesion.number for lesion in findings.lesions}):
        raise InputError(f"There is no lesion {unknown[0]} for a wedge. Accept a suggestion first.")
    if cut.plane and np.unique(beyond_plane(findings.organ.grid, cut.plane)[findings.organ.voxels]).size < 2:
        raise InputError("The plane does not pass through the liver.")
    earlier = findings.plan.get("resection", {})
    state = {"cut": asdict(cut), "painted": False, "confirmed": earlier.get("confirmed", {})}
    findings = _recut(_with_segments_for(findings, cut), state)
    if len(findings.with_role(*ROLES)) < len(ROLES):
        raise InputError(
            f"This cut removes {'none' if findings.with_role(Role.REMNANT) else 'all'} of the liver."
        )
    if cause := unmet_choice(findings, cut):
        raise InputError(
            f"This cut cannot {cut.middle_vein} the middle hepatic vein: {cause}. "
            "A new cut can leave that choice out."
        )
    return findings


def change_cut(findings: Findings, **choices: Any) -> Findings:
    """Like `plan_resection`, but keep those fields of the earlier cut that are not given."""
    earlier = Cut(**findings.plan.get("resection", {}).get("cut", {}))
    wedged = [lesion.number for lesion in wedged_lesions(findings, earlier)]
    return plan_resection(findings, **{**asdict(earlier), "wedges": wedged, **choices})


def clear_resection(findings: Findings) -> Findings:
    """Remove the cut and its two parts."""
    findings = partition.with_repair_notices(findings.without(*findings.with_role(*ROLES)), _SUBJECT)
    return partition.with_plan(findings, "resection", None)


def with_body(findings: Findings, height_cm: float | None, weight_kg: float | None) -> Findings:
    """Record an adult's height and weight for the standardised share, or with two None forget them."""
    if height_cm is None and weight_kg is None:
        return partition.with_plan(findings, "body", None)
    if height_cm is None or weight_kg is None:
        raise InputError("The standardised share needs both the height and the weight.")
    body = {
        "height_cm": within(height_cm, HEIGHTS_CM, "An adult's height", "cm"),
        "weight_kg": within(weight_kg, WEIGHTS_KG, "An adult's weight", "kg"),
    }
    return partition.with_plan(findings, "body", body)


def confirm(findings: Findings, *, outline: bool | None = None, cut: bool | None = None) -> Findings:
    """Record that the user has checked the liver's outline or the cut, or withdraw that; None leaves it.

    A confirmation is of the voxels as they are. It lapses when they change.
    """
    findings = refresh_resection(findings)
    if "resection" not in findings.plan:
        raise InputError("There is no resection to confirm. Choose one first.")
    state, current = findings.plan["resection"], _confirmable(findings)
    confirmed = dict(state["confirmed"])
    for subject, checked in (("outline", outline), ("cut", cut)):
        if checked:
            confirmed[subject] = current[subject]
        elif checked is not None:
            confirmed.pop(subject, None)
    if outline:
        findings = confirm_liver(findings)
    return partition.with_plan(findings, "resection", {**state, "confirmed": confirmed})


def refresh_resection(findings: Findings, anatomy: Anatomy | None = None) -> Findings:
    """Bring the segments and then the two parts up to date. Return the same object if they are."""
    state = findings.plan.get("resection")
    if state is None:
        return refresh_segments(findings, anatomy)
    cut = Cut(**state["cut"])
    findings = _with_segments_for(findings, cut, anatomy)
    return findings if state["inputs"] == _inputs(findings, cut) else _recut(findings, state)


def wedged_lesions(findings: Findings, cut: Cut) -> list[Segment]:
    """Return the lesions that get a wedge. One that was rejected or deleted since gets none."""
    return [lesion for lesion in findings.lesions if lesion.number in cut.wedges]


def _with_segments_for(findings: Findings, cut: Cut, anatomy: Anatomy | None = None) -> Findings:
    numbers = {each.number for each in findings.with_role(Role.COUINAUD)}
    half_of_whole = IV in numbers and set(cut.segments).intersection(HALVES_OF_IV)
    if (cut.removed_segments and not numbers) or half_of_whole:
        return divide(findings, anatomy=anatomy)
    return refresh_segments(findings, anatomy)


def _recut(findings: Findings, state: Mapping[str, Any]) -> Findings:
    """Cut again. The two parts that are there count only if `state` has their stamps."""
    cut, organ, stamps = Cut(**state["cut"]), findings.organ, state.get("stamps", {})
    stored = findings.with_role(*ROLES) if stamps else ()
    labels, painted = organ.voxels.astype(np.uint8) + _removed(findings, cut), False
    if (latest := partition.grown(stored, stamps)) or state["painted"]:
        shown = partition.overlay(labels, organ.grid, _PARTS, stored, latest)
        labels, painted = shown, not np.array_equal(shown, labels)
    findings = partition.with_repair_notices(findings, _SUBJECT, stored, stamps)
    findings = partition.with_partition(findings, labels, _PARTS)
    if painted:
        findings = findings.with_segments(
            *(replace(each, edited=True) for each in findings.with_role(*ROLES))
        )
    fresh = {
        "cut": state["cut"],
        "painted": painted,
        "confirmed": dict(state["confirmed"].items() & _confirmable(findings).items()),
        "stamps": partition.stamps(findings.with_role(*ROLES)),
        "inputs": _inputs(findings, cut),
    }
    return partition.with_plan(findings, "resection", fresh)


def _removed(findings: Findings, cut: Cut) -> np.ndarray:
    organ = findings.organ
    masks = [each.mask for each in findings.with_role(Role.COUINAUD) if each.number in cut.removed_segments]
    removed = union_on(organ.grid, masks)
    if cut.plane:
        removed |= beyond_plane(organ.grid, cut.plane)
    if vein := _middle_vein(findings, cut):
        removed = around_middle_vein(organ, removed & organ.voxels, vein, take=cut.middle_vein == "take")
    if lesions := wedged_lesions(findings, cut):  # last, since no kept vein may eat into a margin
        removed |= union_on(organ.grid, wedges(organ, [each.mask for each in lesions], cut.wedge_margin_mm))
    return removed & organ.voxels


def _middle_vein(findings: Findings, cut: Cut) -> Course | None:
    return courses(findings).get("middle-hepatic") if cut.middle_vein else None


def _inputs(findings: Findings, cut: Cut) -> str:
    segments = findings.with_role(Role.COUINAUD) if cut.removed_segments else ()
    vein = _middle_vein(findings, cut)
    return partition.fingerprint(
        findings,
        [*segments, *wedged_lesions(findings, cut), *findings.with_role(*ROLES)],
        vein and vein.as_json(),
    )


def _confirmable(findings: Findings) -> dict[str, str]:
    return {
        "outline": partition.fingerprint(findings),
        "cut": partition.fingerprint(findings, findings.with_role(*ROLES)),
    }
