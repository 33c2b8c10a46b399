"""The numbers of a plan, as JSON values. They are remembered only by the masks that they came from."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

from ..anatomy.survey import Anatomy
from ..core.volume import Volume, union_on
from ..liver.checks import is_cut_off
from ..measurements import cache
from ..measurements.distances import shared_voxels
from ..result.findings import COUINAUD_NAMES, NUMERALS, VESSEL_ROLES, Findings, Role, Segment, scan_digest
from ..vessels.names import courses, refresh_names, renamings
from ..vessels.summary import lesion_veins
from .choices import HALVES_OF_IV, IV, Cut, revision
from .fates import lesion_fates
from .middle_vein import unmet_choice
from .partition import largest_shares
from .resection import ROLES, refresh_resection, wedged_lesions
from .supply import cut_veins
from .wording import MEASURED_ERROR, describe_cut, in_words

_LEAST_SHARE = 0.05  # of a lesion: less than this in a segment is within the error of its boundary
_VAUTHEY_ML = (-794.0, 1267.28)  # the standard liver volume: a constant, and for each square metre of body


def refresh(findings: Findings, anatomy: Anatomy | None = None) -> Findings:
    """Bring the veins' names, the Couinaud segments and the two parts up to date after any edit.

    Where nothing that they rest on has changed, this is quick and returns the same object.
    """
    return refresh_resection(refresh_names(findings, anatomy), anatomy)


def summarise(findings: Findings) -> dict[str, Any]:
    """Return the segments of each lesion, the segments' volumes and the resection; {} without a plan.

    Functional volumes leave out lesions and vessels. Every share is None if the scan cuts the liver off.
    """
    findings = refresh(findings)
    segments = findings.with_role(Role.COUINAUD)
    if not segments and "resection" not in findings.plan:
        return {}
    tissue = _Tissue(findings)
    holding = {each.id: _segments_holding(each, segments) for each in findings.with_role(Role.LESION)}
    summary = {
        "revision": revision(findings.plan),
        "liver_cut_off": tissue.cut_off,
        "total_liver_ml": tissue.whole["volume_ml"],
        "functional_liver_ml": tissue.whole["functional_ml"],
        "lesion_segments": {lesion: "/".join(numerals) for lesion, numerals in holding.items()},
        "couinaud": _couinaud(findings, tissue, holding) if segments else None,
        "resection": _resection(findings, tissue) if "resection" in findings.plan else None,
    }
    return copy.deepcopy({**summary, **in_words(summary)})


class _Tissue:
    """The organ less its lesions and vessels. A decision that changes no voxel measures nothing again."""

    def __init__(self, findings: Findings) -> None:
        self._organ = Segment(Role.LIVER, findings.organ)
        self._idle = (*findings.lesions, *findings.with_role(*VESSEL_ROLES))
        self.key = _places((self._organ, *self._idle))
        key = "cut off", self._organ.place, scan_digest(findings.ct), findings.ct.ijk_to_ras.tobytes()
        self.cut_off = cache.remembered(key, lambda: bool(is_cut_off(findings.ct, findings.organ)))
        self.whole = self._volumes(self._organ)

    @cached_property
    def mask(self) -> Volume:
        organ = self._organ.mask
        return organ.like(organ.voxels > union_on(organ.grid, (each.mask for each in self._idle)))

    def measure(self, *segments: Segment) -> dict[str, Any]:
        """Return the whole volume of the segments, their functional volume and its share."""
        volumes = {name: sum((self._volumes(each)[name] for each in segments), 0.0) for name in self.whole}
        total_ml = self.whole["functional_ml"]
        return {
            **volumes,
            "share": None if self.cut_off or not total_ml else volumes["functional_ml"] / total_ml,
        }

    def _volumes(self, segment: Segment) -> dict[str, float]:
        def volumes() -> dict[str, float]:
            functional = shared_voxels(segment.mask, self.mask) * self.mask.grid.voxel_ml
            return {"volume_ml": segment.mask.volume_ml, "functional_ml": functional}

        return cache.remembered(("functional", self.key, segment.place), volumes)


def _places(segments: Sequence[Segment]) -> Hashable:
    return tuple((each.role, each.number, each.place) for each in segments)


def _couinaud(findings: Findings, tissue: _Tissue, holding: Mapping[str, list[str]]) -> dict[str, Any]:
    state, segments = findings.plan["couinaud"], findings.with_role(Role.COUINAUD)

    def row(number: int) -> dict[str, Any]:
        numbers = (number, *HALVES_OF_IV) if number == IV else (number,)
        names = {COUINAUD_NAMES[each - 1] for each in numbers}
        return {
            "segment": COUINAUD_NAMES[number - 1],
            **tissue.measure(*(each for each in segments if each.number in numbers)),
            "lesions": [each.name for each in findings.lesions if names.intersection(holding[each.id])],
        }

    return {
        "landmarks": state["landmarks"],
        "moved": state["moved"],
        "shape_alone": [name for name in state["unguided"] if name not in state["moved"]],
        "painted": state["painted"],
        "segments": [row(number) for number in range(1, len(NUMERALS) + 1)],
        "parts_of_iv": [row(each.number) for each in segments if each.number in HALVES_OF_IV],
    }


def _resection(findings: Findings, tissue: _Tissue) -> dict[str, Any]:
    state = findings.plan["resection"]
    cut, remnant = Cut(**state["cut"]), tissue.measure(*findings.with_role(Role.REMNANT))
    confirmed = {subject: subject in state["confirmed"] for subject in ("outline", "cut")}
    key = (
        "cut veins",
        tissue.key,
        _places(findings.with_role(Role.COUINAUD, *ROLES)),
        cut,
        repr(renamings(findings)),
    )
    effects = cache.remembered(key, lambda: cut_veins(findings, cut, tissue.mask))
    touching = _tumours_at_veins(findings)
    return {
        "description": describe_cut(
            cut,
            [each.name for each in wedged_lesions(findings, cut)],
            state["painted"],
            unmet_choice(findings, cut),
        ),
        "cut": state["cut"],
        "painted": state["painted"],
        "confirmed": confirmed,
        "provisional": not all(confirmed.values()),
        "remnant": remnant,
        "resected": tissue.measure(*findings.with_role(Role.RESECTED)),
        "standardised": _standardised(findings.plan.get("body"), remnant),
        "measured_error": MEASURED_ERROR,
        **lesion_fates(findings),
        **effects,
        "veins": [{**each, "touched_by": touching.get(each["vein"], [])} for each in effects["veins"]],
    }


def _tumours_at_veins(findings: Findings) -> dict[str, list[str]]:
    """Return the names of the tumours that touch each named vein."""
    touching: dict[str, list[str]] = {}
    named = courses(findings)
    for lesion in findings.lesions:
        if lesion.mask.voxels.any() and not lesion.type.is_benign:
            for row in lesion_veins(named, lesion):
                if row["contact_mm"]:
                    touching.setdefault(row["vein"], []).append(lesion.name)
    return touching


def _standardised(body: Mapping[str, float] | None, remnant: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the remnant's share of Vauthey's standard volume, with Mosteller's body surface."""
    if body is None:
        return None
    surface_m2 = (body["height_cm"] * body["weight_kg"] / 3600) ** 0.5
    standard_ml = _VAUTHEY_ML[0] + _VAUTHEY_ML[1] * surface_m2
    share = None if remnant["share"] is None else remnant["functional_ml"] / standard_ml
    return {**body, "body_surface_m2": surface_m2, "standard_liver_ml": standard_ml, "share": share}


def _segments_holding(lesion: Segment, segments: tuple[Segment, ...]) -> list[str]:
    def holding() -> list[str]:
        counts = {COUINAUD_NAMES[each.number - 1]: shared_voxels(lesion.mask, each.mask) for each in segments}
        return largest_shares(counts, _LEAST_SHARE)

    return cache.remembered(("holding", lesion.place, _places(segments)), holding)
