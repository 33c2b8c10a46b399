"""The numbers of a plan, as JSON values. They are remembered only by the masks that they came from."""

import copy
import json
from collections.abc import Mapping
from typing import Any

from ..core.volume import union_on
from ..liver.checks import is_cut_off
from ..measurements import cache
from ..measurements.distances import shared_voxels
from ..result.findings import NUMERALS, VESSEL_ROLES, Findings, Role, Segment, State
from .choices import Cut, revision
from .margins import margin_mm
from .resection import refresh_resection, wedged_lesions
from .wording import describe_cut, in_words, measured_error

_LEAST_SHARE = 0.05  # of a lesion: less than this in a segment is within the error of its boundary
_VAUTHEY_ML = (-794.0, 1267.28)  # the standard liver volume: a constant, and for each square metre of body


def refresh(findings: Findings) -> Findings:
    """Bring the Couinaud segments, the remnant and the resected part up to date after any edit.

    Where nothing that they rest on has changed, this is quick and returns the same object.
    """
    return refresh_resection(findings)


def summarise(findings: Findings) -> dict[str, Any]:
    """Return the segments of each lesion, the segments' volumes and the resection; {} without a plan.

    Functional volumes leave out lesions and vessels. Every share is None if the scan cuts the liver off.
    """
    findings = refresh(findings)
    if not findings.with_role(Role.COUINAUD) and "resection" not in findings.plan:
        return {}
    segments = tuple((each.id, each.name, each.default_name, cache.place(each)) for each in findings.segments)
    scan = findings.ct.voxels.shape, findings.ct.ijk_to_ras.tobytes()
    key = ("planning", scan, segments, json.dumps(dict(findings.plan), sort_keys=True))
    return copy.deepcopy(cache.remembered(key, lambda: _summary(findings)))


def _summary(findings: Findings) -> dict[str, Any]:
    segments = findings.with_role(Role.COUINAUD)
    tissue = _Tissue(findings)
    holding = {each.id: _segments_holding(each, segments) for each in findings.with_role(Role.LESION)}
    summary = {
        "revision": revision(findings.plan),
        "liver_cut_off": tissue.cut_off,
        "functional_liver_ml": tissue.total_ml,
        "lesion_segments": {lesion: "/".join(numerals) for lesion, numerals in holding.items()},
        "couinaud": _couinaud(findings, tissue, holding) if segments else None,
        "resection": _resection(findings, tissue) if "resection" in findings.plan else None,
    }
    return {**summary, **in_words(summary)}


class _Tissue:
    """The organ less its lesions and vessels."""

    def __init__(self, findings: Findings) -> None:
        organ = findings.organ
        idle = union_on(
            organ.grid, (each.mask for each in (*findings.lesions, *findings.with_role(*VESSEL_ROLES)))
        )
        self._mask = organ.like(organ.voxels & ~idle)
        self.total_ml = self._mask.volume_ml
        self.cut_off = bool(is_cut_off(findings.ct, organ))

    def measure(self, *segments: Segment) -> dict[str, Any]:
        """Return the whole volume of the segments, their functional volume and its share."""
        functional = sum(shared_voxels(each.mask, self._mask) for each in segments) * self._mask.grid.voxel_ml
        return {
            "volume_ml": sum((each.mask.volume_ml for each in segments), 0.0),
            "functional_ml": functional,
            "share": None if self.cut_off or not self.total_ml else functional / self.total_ml,
        }


def _couinaud(findings: Findings, tissue: _Tissue, holding: Mapping[str, list[str]]) -> dict[str, Any]:
    state, segments = findings.plan["couinaud"], findings.with_role(Role.COUINAUD)
    return {
        "landmarks": state["landmarks"],
        "moved": state["moved"],
        "shape_alone": [name for name in state["unguided"] if name not in state["moved"]],
        "painted": state["painted"],
        "segments": [
            {
                "segment": numeral,
                **tissue.measure(*(each for each in segments if each.number == number)),
                "lesions": [each.name for each in findings.lesions if numeral in holding[each.id]],
            }
            for number, numeral in enumerate(NUMERALS, 1)
        ],
    }


def _resection(findings: Findings, tissue: _Tissue) -> dict[str, Any]:
    state = findings.plan["resection"]
    cut, remnant = Cut(**state["cut"]), tissue.measure(*findings.with_role(Role.REMNANT))
    lesions = _fates(findings)
    margins = [each["margin_mm"] for each in lesions if each["counted"] and each["margin_mm"] is not None]
    confirmed = {subject: subject in state["confirmed"] for subject in ("outline", "cut")}
    shape_alone = bool(findings.plan.get("couinaud", {}).get("unguided"))
    return {
        "description": describe_cut(
            cut, [each.name for each in wedged_lesions(findings, cut)], state["painted"]
        ),
        "cut": state["cut"],
        "painted": state["painted"],
        "confirmed": confirmed,
        "provisional": not all(confirmed.values()),
        "remnant": remnant,
        "resected": tissue.measure(*findings.with_role(Role.RESECTED)),
        "standardised": _standardised(findings.plan.get("body"), remnant),
        "measured_error": measured_error(cut, shape_alone=shape_alone),
        "lesions": lesions,
        "smallest_margin_mm": min(margins, default=None),
    }


def _standardised(body: Mapping[str, float] | None, remnant: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the remnant's share of Vauthey's standard volume, with Mosteller's body surface."""
    if body is None:
        return None
    surface_m2 = (body["height_cm"] * body["weight_kg"] / 3600) ** 0.5
    standard_ml = _VAUTHEY_ML[0] + _VAUTHEY_ML[1] * surface_m2
    share = None if remnant["share"] is None else remnant["functional_ml"] / standard_ml
    return {**body, "body_surface_m2": surface_m2, "standard_liver_ml": standard_ml, "share": share}


def _fates(findings: Findings) -> list[dict[str, Any]]:
    """Return what the cut does to each lesion and suggestion. A single voxel left behind counts."""
    remnant, resected = (findings.with_role(role) for role in (Role.REMNANT, Role.RESECTED))
    fates = []
    for lesion in findings.with_role(Role.LESION):
        if lesion.state is State.REJECTED or not lesion.mask.voxels.any():
            continue
        left, taken = (
            any(shared_voxels(lesion.mask, each.mask) for each in part) for part in (remnant, resected)
        )
        fate, margin = ("cut", 0.0) if left and taken else ("resected", None) if taken else ("remnant", None)
        if fate == "resected" and remnant:
            margin = margin_mm(lesion, remnant[0], resected[0])
        fates.append(
            {
                "number": lesion.number,
                "name": lesion.name,
                "counted": lesion.counted,
                "fate": fate,
                "margin_mm": margin,
            }
        )
    return fates


def _segments_holding(lesion: Segment, segments: tuple[Segment, ...]) -> list[str]:
    counts = {NUMERALS[each.number - 1]: shared_voxels(lesion.mask, each.mask) for each in segments}
    least = max(1, _LEAST_SHARE * sum(counts.values()))
    return [numeral for numeral in sorted(counts, key=lambda each: -counts[each]) if counts[numeral] >= least]
