"""Gathering all measurements of a result, from which every output is made."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from .. import __version__
from ..core.threads import slabs
from ..core.volume import Volume, hounsfield, union_on
from ..followup.summary import summarise as summarise_follow_up
from ..measurements import cache
from ..measurements.axes import MOST_TARGETS, measurable_from_mm, slice_mm
from ..measurements.lesion import ct_under, places
from ..phases.enhancement import with_enhancement
from ..phases.summary import enhancement_warnings, study_rows
from ..result.findings import VESSEL_ROLES, Findings, LesionType, Mark, Role, Segment, State
from ..result.markers import is_marker
from ..result.signature import signature_of
from .rows import rows_of
from .sentences import sum_up

FORMAT = 2
FOREIGN = "adoption-foreign"  # the code of the notice that another program made the outlines
_VESSEL_VOLUMES = {"portal_ml": Role.PORTAL, "hepatic_ml": Role.HEPATIC, "unassigned_ml": Role.VESSELS}


def measure(findings: Findings) -> dict[str, Any]:
    """Return the measurements as JSON values that name no patient.

    Suggested and rejected lesions are counted under ``review`` and appear nowhere else. Whatever an
    earlier call measured on the same voxels is not measured again. `docs/outputs.md` lists the keys.
    """
    return measure_with(findings, ())[0]


def measure_with(findings: Findings, also: Collection[State]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return what `measure` does, and the rows of the lesions that count or whose state is among `also`."""
    findings = up_to_date(findings)
    organ = _organ(findings)
    parts = _parts(findings, organ)
    listed = [each for each in findings.with_role(Role.LESION) if each.counted or each.state in also]
    rows, counted = rows_of(findings, listed, organ, parts), {each.id for each in findings.lesions}
    lesions = [row for row in rows if row["id"] in counted]
    targets, doubts = _targets(lesions, parts["follow_up"])
    states = [lesion.state for lesion in findings.with_role(Role.LESION)]
    report = {
        "format": FORMAT,
        "version": __version__,
        "settings": asdict(findings.settings),
        "foreign": any(notice.code == FOREIGN for notice in findings.notices),
        "warnings": findings.warnings + doubts + enhancement_warnings(findings),
        "scan": _scan(findings),
        "phases": study_rows(findings),
        "vessels": _vessels(findings, organ),
        "tumour": _tumour(findings, organ, lesions),
        "targets": targets,
        "review": {
            "unreviewed": sum(row["state"] == State.UNREVIEWED for row in lesions),
            "suggested": states.count(State.SUGGESTED),
            "rejected": states.count(State.REJECTED),
        },
        "reading": {
            **{name: getattr(findings.reading, name) for name in ("impression", "reader", "date")},
            "signature": str(signature_of(findings)),
        },
        "lesions": lesions,
        **parts,
    }
    return {"summary": sum_up(report), **report}, rows


def up_to_date(findings: Findings) -> Findings:
    """Return the findings as they are reported, with the veins' names, plan and enhancement renewed."""
    findings = with_enhancement(findings)
    if not _has_veins_or_plan(findings):
        return findings
    from ..planning.summary import refresh

    return refresh(findings)


def _has_veins_or_plan(findings: Findings) -> bool:
    """Only those need numba."""
    return bool(findings.plan or findings.with_role(Role.COUINAUD, Role.PORTAL, Role.HEPATIC))


def _organ(findings: Findings) -> Segment:
    return Segment(Role.LIVER, findings.organ)


def _parts(findings: Findings, organ: Segment) -> dict[str, Any]:
    """Return the parts of the report on which a lesion's row draws."""
    return {
        "liver": _liver(findings, organ),
        "planning": _planning(findings),
        "follow_up": summarise_follow_up(findings),
    }


def _planning(findings: Findings) -> dict[str, Any]:
    if not _has_veins_or_plan(findings):
        return {}
    from ..planning.summary import summarise

    return summarise(findings)


def _scan(findings: Findings) -> dict[str, Any]:
    ct = findings.ct
    return {
        "phase": findings.phase,
        "modality": ct.source.modality,
        "series_number": ct.source.series_number,
        "size": list(ct.voxels.shape[::-1]),
        "spacing_mm": ct.spacing[::-1].round(4).tolist(),
        "slice_mm": round(slice_mm(ct), 2),
        "measurable_from_mm": measurable_from_mm(ct),
    }


def _liver(findings: Findings, organ: Segment) -> dict[str, Any]:
    others = (*findings.lesions, *findings.with_role(*VESSEL_ROLES))
    under = ct_under(findings.ct, organ.mask)
    key = ("parenchyma", places((organ, *others)), cache.content(under))
    return {
        "volume_ml": round(organ.mask.volume_ml, 2),
        **cache.remembered(key, lambda: _parenchyma(under, organ.mask, others)),
        "cut_off": any(notice.code == "liver-cut-off" for notice in findings.notices),
        "state": str(findings.liver.state),
        "edited": findings.liver.edited,
    }


def _parenchyma(under: np.ndarray, organ: Volume, others: Sequence[Segment]) -> dict[str, float | None]:
    inside = organ.voxels > union_on(organ.grid, (segment.mask for segment in others))
    count, total, squares = 0, 0.0, 0.0
    for slab in slabs(inside.shape):
        hu = hounsfield(under[slab][inside[slab]]).astype(np.float64)
        count, total, squares = count + hu.size, total + hu.sum(), squares + np.square(hu).sum()
    if not count:
        return {"parenchyma_ml": 0.0, "mean_hu": None, "sd_hu": None}
    return {
        "parenchyma_ml": round(count * organ.grid.voxel_ml, 2),
        "mean_hu": round(float(total / count), 1),
        "sd_hu": round(float(max(squares / count - (total / count) ** 2, 0) ** 0.5), 1),
    }


def _volume_within(organ: Segment, segments: Sequence[Segment]) -> float:
    """Return the volume of the organ that the segments fill, counting what they share only once."""

    def volume_ml() -> float:
        filled = union_on(organ.mask.grid, (segment.mask for segment in segments))
        return organ.mask.like(np.logical_and(filled, organ.mask.voxels, out=filled)).volume_ml

    return cache.remembered(("within", places((organ, *segments))), volume_ml)


def _vessels(findings: Findings, organ: Segment) -> dict[str, Any]:
    volumes = {
        name: sum(segment.mask.volume_ml for segment in findings.with_role(role))
        for name, role in _VESSEL_VOLUMES.items()
    }
    volumes["in_liver_ml"] = _volume_within(organ, findings.with_role(*VESSEL_ROLES))
    named: dict[str, Any] = {"cava_ml": 0.0, "hepatic_veins_ml": 0.0, "named": []}
    if findings.with_role(Role.PORTAL, Role.HEPATIC):
        from ..vessels.summary import measure_veins  # only veins need numba

        named = measure_veins(findings)
    return {name: round(float(volume), 2) for name, volume in volumes.items()} | named


def _tumour(findings: Findings, organ: Segment, rows: list[dict[str, Any]]) -> dict[str, Any]:
    tumours = [lesion for lesion in findings.lesions if not (lesion.type.is_benign or is_marker(lesion))]
    volume_ml = _volume_within(organ, tumours)
    types = [LesionType(row["type"]) for row in rows if not row["marker"]]
    benign = sum(each.is_benign for each in types)
    return {
        "count": len(types) - benign,
        "benign": benign,
        "cysts": types.count(LesionType.CYST),
        "volume_ml": round(volume_ml, 4),
        "burden_percent": round(100 * volume_ml / organ.mask.volume_ml, 3) if volume_ml else 0.0,
    }


def _targets(
    rows: list[dict[str, Any]], follow_up: dict[str, Any] | None
) -> tuple[dict[str, Any], list[str]]:
    """Return the sum, and warnings where the marks break the rules for targets."""
    marked = [row for row in rows if row["mark"] == Mark.TARGET]
    if follow_up:  # the baseline has fixed them, and they may shrink or vanish
        names = [row["name"] for row in follow_up["lesions"] if row["is_target"]]
        return {"names": names, "sum_mm": follow_up["sum_mm"]}, [
            f"{row['name']} is left out of the sum: RECIST 1.1 keeps the targets of the baseline."
            for row in marked
            if not row["is_target"]
        ]
    targets = marked[:MOST_TARGETS]
    doubts = [
        f"{row['name']} is a target, but its outline is now too small to be measurable by RECIST 1.1."
        for row in targets
        if not row["measurable"]
    ]
    doubts += [
        f"{row['name']} is left out of the sum: RECIST 1.1 allows {MOST_TARGETS} targets in the liver."
        for row in marked[MOST_TARGETS:]
    ]
    total = round(sum(row["long_axis_mm"] for row in targets), 1) if targets else None
    return {"names": [row["name"] for row in targets], "sum_mm": total}, doubts
