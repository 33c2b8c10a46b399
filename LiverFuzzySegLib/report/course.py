"""A follow-up over its dates: their names, and the points of its plot."""

import datetime
import math
from contextlib import suppress
from typing import Any

from ..followup.recist import partial_response_mm, progression_mm
from ..summary.phrases import Report, amount, joined, number, phase_name

_GRID_LINES = 5  # at most
_LABEL_WIDTH = 0.13  # of a date, as a share of the plot


def dates_of(report: Report) -> list[dict[str, Any]]:
    """Return the dates of a follow-up, or none, each with its ``name``, ``technique`` and ``category``."""
    if not (follow_up := report["follow_up"]):
        return []
    dates = [
        {
            **date,
            "name": name,
            "technique": joined(phase_name(date["phase"]), f"{date['slice_mm']:g} mm slices"),
            "category": date["response"] or "",
        }
        for name, date in zip(_names(report), follow_up["dates"], strict=True)
    ]
    dates[-1]["category"] += " (provisional)" * follow_up["provisional"]
    return dates


def date_line(date: Report) -> str:
    """Return one of `dates_of` as text."""
    total = "" if date["sum_mm"] is None else f"sum of targets {date['sum_mm']:.1f} mm"
    figures = joined(total, f"tumour burden {amount(date['tumour_ml'])} ml", date["category"])
    return f"{date['name']} ({date['technique']}): {figures}."


def plot(report: Report) -> dict[str, Any]:
    """Return the sum of the targets, or without any the tumour burden, in a square from 0 to 1."""
    follow_up, limits = report["follow_up"], {}
    dates, baseline, nadir = dates_of(report), follow_up["baseline_mm"], follow_up["nadir_mm"]
    title, values = "Tumour burden (ml)", [each["tumour_ml"] for each in dates]
    if baseline is not None and nadir is not None:
        title, values = "Sum of targets (mm)", [each["sum_mm"] for each in dates]
        limits = {"progression": progression_mm(nadir), "partial response": partial_response_mm(baseline)}
    days = [each["day"] for each in dates]
    times = days if None not in days and len(set(days)) == len(days) else range(len(days))
    step = _round_step(most := max([1, *filter(None, values), *limits.values()]))
    top = step * (most // step + 1)
    points = [
        {"name": date["name"], "x": time / times[-1], "y": value / top, "text": number(value, 1)}
        for date, time, value in zip(dates, times, values, strict=True)
        if value is not None
    ]
    room = math.inf
    for point in reversed(points):
        point["labelled"] = point["x"] <= room
        room = point["x"] - _LABEL_WIDTH if point["labelled"] else room
    return {
        "title": title,
        "grid": [(f"{step * line:g}", step * line / top) for line in range(round(top / step) + 1)],
        "limits": [(name, value / top) for name, value in limits.items()],
        "points": points,
    }


def _names(report: Report) -> list[str]:
    """Name each scan by its date if the report is identified, else by its day, else by its turn."""
    dates = report["follow_up"]["dates"]
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        today = datetime.date.fromisoformat(report["patient"]["study_date"])
        return [str(today - datetime.timedelta(each["days_before"])) for each in dates]
    later = [
        f"Follow-up {turn}" if each["day"] is None else f"Day {each['day']}"
        for turn, each in enumerate(dates[1:], 1)
    ]
    return ["Baseline", *later]


def _round_step(most: float) -> float:
    unit = 10 ** math.floor(math.log10(most / _GRID_LINES))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * _GRID_LINES >= most)
