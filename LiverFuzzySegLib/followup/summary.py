"""The changes since earlier dates, as JSON values for the report. Only numpy is needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..result.findings import Findings, Role
from .history import Entry, History, Visit
from .recist import Course
from .visits import visit_of


def summarise(findings: Findings) -> dict[str, Any] | None:
    """Return the response, the dates and each lesion's change, or None without a prior.

    `docs/outputs.md` lists the keys.
    """
    if (history := History.of(findings)) is None:
        return None
    now, last = visit_of(findings), len(history.visits)
    course = Course([*history.visits, now])
    verdict, pending = course.verdict(last), course.pending()
    total, baseline, nadir = course.sum_mm(last), course.sum_mm(0), course.nadir_mm(last)
    drawn = {lesion.number for lesion in findings.lesions if lesion.mask.voxels.any()}
    priors, targets = history.priors, course.in_sum(last)
    listed = [each for each in now.lesions if not (each.dropped and priors[each.number].dropped)]
    return {
        "response": str(verdict.response),
        "target_response": verdict.of_targets and str(verdict.of_targets),
        "reason": verdict.reason,
        "provisional": bool(pending),
        "pending": pending,
        "targets": course.targets,
        "sum_mm": total,
        "baseline_mm": baseline,
        "nadir_mm": nadir,
        "from_baseline_percent": _percent(total, baseline),
        "from_nadir_percent": _percent(total, nadir),
        "from_nadir_mm": _difference(total, nadir),
        "dates": [_date(course, date, now.day) for date in range(last + 1)],
        "lesions": [
            {**_change(each, now, history), "has_segment": each.number in drawn, "is_target": each in targets}
            for each in listed
        ],
    }


def _date(course: Course, date: int, today: int | None) -> dict[str, Any]:
    visit = course.visits[date]
    return {
        "day": visit.day,
        "days_before": None if today is None or visit.day is None else today - visit.day,
        "phase": visit.phase,
        "slice_mm": visit.slice_mm,
        "sum_mm": course.sum_mm(date),
        "tumour_ml": round(sum((each.volume_ml or 0 for each in course.tumours(date)), 0.0), 4),
        "response": str(course.verdict(date).response) if date else None,
        "long_axes_mm": {str(each.number): each.long_mm for each in visit.lesions},
    }


def _change(entry: Entry, now: Visit, history: History) -> dict[str, Any]:
    priors = history.priors
    before = [priors[number] for number in entry.links]
    parts = [each for each in now.lesions if {*each.links} & {*entry.links}] or [entry]
    long_mm, prior_mm = _total(parts, "long_mm"), _total(before, "long_mm")
    volume_ml, prior_ml = _total(parts, "volume_ml"), _total(before, "volume_ml")
    own = priors.get(entry.number, before[0] if before else None)
    place = own.center_ras if own else history.deformation.to_fixed(entry.center_ras)
    return {
        "id": f"{Role.LESION}-{entry.number}",
        "number": entry.number,
        "name": entry.name,
        "status": str(entry.status),
        "prior_numbers": list(entry.links),
        "long_axis_mm": entry.long_mm,
        "volume_ml": entry.volume_ml,
        "prior_long_axis_mm": prior_mm,
        "prior_volume_ml": prior_ml,
        "change_mm": _difference(long_mm, prior_mm),
        "change_percent": _percent(long_mm, prior_mm),
        "volume_change_percent": _percent(volume_ml, prior_ml),
        "center_ras": list(entry.center_ras),
        "prior_center_ras": np.round(place, 2).tolist(),
    }


def _total(entries: Sequence[Entry], figure: str) -> float | None:
    values = [getattr(each, figure) for each in entries]
    return round(sum(values), 4) if values and None not in values else None


def _difference(value: float | None, reference: float | None) -> float | None:
    return None if value is None or reference is None else round(value - reference, 1)


def _percent(value: float | None, reference: float | None) -> float | None:
    return None if value is None or not reference else round(100 * (value / reference - 1), 1) + 0.0
