"""A plan in words, the same in the panel, the report and the terminal.

Nothing here judges a remnant: there is no pass or fail, and no remnant is called clear.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..result.findings import NUMERALS
from .choices import Cut
from .terms import LANDMARKS, OPERATIONS

_MINIMA = (
    "20% in a normal liver, 30% with steatosis or after chemotherapy, 40% with well-compensated cirrhosis. "
    "Centres differ, and volume is not function."
)
_NOT_ASSESSED = (
    "Arteries, bile ducts and anatomical variants are not assessed, nor whether all of the remnant keeps "
    "its inflow and outflow."
)
_UNSEEN = "The remnant may hold disease that was not found."
_CUT_OFF = "The scan cuts the liver off: volumes are of the scanned part only, and no share is given."

# Testing/benchmarks/planning_error.py measures these figures.
# Percentage points by which the automatic segments missed the remnant's share, on average and at
# worst over the standard operations, with and without veins.
_SEGMENT_ERRORS = {False: (2.3, 13.1), True: (3.0, 10.3)}
_SEGMENT_CASES = 19
# Per cent by which the automatic outline missed the liver's volume.
_OUTLINE_ERRORS = (3.1, 9.2)
_OUTLINE_CASES = 11


def describe_cut(cut: Cut, wedged: Sequence[str], painted: bool) -> str:
    """Return one line that says what is removed."""
    label, standard = OPERATIONS[cut.operation] if cut.operation else ("", ())
    others = [number for number in cut.segments if number not in standard]
    parts = [
        label and f"{label} ({_numerals(standard)})",
        others and f"segment{'s' * (len(others) > 1)} {_numerals(others)}",
        cut.plane and "one side of a plane",
        wedged and f"a wedge with {cut.wedge_margin_mm:g} mm around {', '.join(wedged)}",
    ]
    text = " plus ".join(str(part) for part in parts if part) or "nothing"
    return text[0].upper() + text[1:] + ", then repainted" * painted


def measured_error(cut: Cut, *, shape_alone: bool) -> str:
    """Return how far the automatic steps behind this cut were from the reference masks."""
    text = (
        f"The automatic outline missed the liver's volume by {_OUTLINE_ERRORS[0]:g}% on average and "
        f"{_OUTLINE_ERRORS[1]:g}% at worst ({_OUTLINE_CASES} scans). "
        "The method was developed on these scans, so errors may be larger."
    )
    if not cut.removed_segments:
        return text
    mean, worst = _SEGMENT_ERRORS[shape_alone]
    return (
        f"Automatic segments{' from shape alone' * shape_alone} missed the remnant's share in the standard "
        f"operations by {mean:g} points on average and {worst:g} at worst ({_SEGMENT_CASES} scans). {text}"
    )


def in_words(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Return ``text``, the tables and notes of a summary, and ``lines``, the same as plain text."""
    segments = summary["couinaud"]["segments"] if summary["couinaud"] else []
    text: dict[str, Any] = {
        "segments": [_segment_row(segment) for segment in segments],
        "basis": _basis(summary) if segments else "",
        "resection": _resection_rows(summary) if summary["resection"] else [],
    }
    lines = []
    if segments:
        volumes = ", ".join(f"{row[0]} {row[2]}" for row in text["segments"])
        lines.append(f"Couinaud segments, in ml less lesions and vessels: {volumes}. {text['basis']}")
    if summary["resection"]:
        lines.append("Resection, with volumes less lesions and vessels")
        lines += [f"  {heading}: {words}" for heading, words in text["resection"]]
    return {"text": text, "lines": lines}


def _percent(share: float | None) -> str:
    return "not given" if share is None else f"{_rounded_down(100 * share)}%"


def _rounded_down(value: float) -> str:
    """Return one decimal, so that 29.96 never reads as 30."""
    return f"{math.floor(value * 10 + 1e-6) / 10:.1f}"


def _segment_row(segment: Mapping[str, Any]) -> list[str]:
    volumes = (f"{segment[name]:.0f}" for name in ("volume_ml", "functional_ml"))
    return [segment["segment"], *volumes, _percent(segment["share"]), ", ".join(segment["lesions"])]


def _basis(summary: Mapping[str, Any]) -> str:
    couinaud = summary["couinaud"]
    unguided = "; ".join(LANDMARKS[name] for name in couinaud["shape_alone"])
    sentences = (
        "The segments are estimated by planes through landmarks, and are not portal territories.",
        unguided and f"Placed by the liver's shape alone: {unguided}.",
        couinaud["moved"] and f"The user moved {len(couinaud['moved'])} of the {len(LANDMARKS)} landmarks.",
        couinaud["painted"] and "Some segments were repainted.",
        summary["liver_cut_off"] and f"{_CUT_OFF} The landmarks are less reliable too.",
    )
    return " ".join(sentence for sentence in sentences if sentence)


def _resection_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    resection = summary["resection"]
    resected, nothing = resection["resected"], "No outlined lesion or suggestion."
    return [
        ["Removed", resection["description"]],
        *_remnant_rows(summary),
        ["Measured error", resection["measured_error"]],
        ["Usual minima", _MINIMA],
        ["Status", _status(resection["confirmed"])],
        ["Resected", f"{resected['functional_ml']:.0f} ml; {resected['volume_ml']:.0f} ml in all"],
        ["Left in the remnant", _with_fate(resection, "remnant") or f"{nothing} {_UNSEEN}"],
        ["Cut through", _with_fate(resection, "cut") or nothing],
        ["Smallest margin", _smallest_margin(resection)],
        ["Not assessed", _NOT_ASSESSED],
    ]


def _remnant_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    resection = summary["resection"]
    remnant, body = resection["remnant"], resection["standardised"]
    volume, mark = f"{remnant['functional_ml']:.0f} ml", " (provisional)" * resection["provisional"]
    if summary["liver_cut_off"]:
        return [["Remnant", f"{volume}{mark}. {_CUT_OFF}"]]
    share = f"{_percent(remnant['share'])} of {summary['functional_liver_ml']:.0f} ml"
    rows = [["Remnant", f"{volume}, {share}{mark}"]]
    if body:
        standard = (
            f"{body['standard_liver_ml']:.0f} ml for {body['height_cm']:g} cm and {body['weight_kg']:g} kg"
        )
        rows.append(["Standardised", f"{_percent(body['share'])} of {standard}{mark}"])
    return rows


def _numerals(numbers: Sequence[int]) -> str:
    return ", ".join(NUMERALS[number - 1] for number in numbers)


def _status(confirmed: Mapping[str, bool]) -> str:
    if unconfirmed := [f"the {subject}" for subject, checked in confirmed.items() if not checked]:
        return f"Provisional: the user has not confirmed {' or '.join(unconfirmed)}."
    return "The user confirmed the outline and the cut."


def _with_fate(resection: Mapping[str, Any], fate: str) -> str:
    return ", ".join(each["name"] for each in resection["lesions"] if each["fate"] == fate)


def _smallest_margin(resection: Mapping[str, Any]) -> str:
    least = resection["smallest_margin_mm"]
    if least is None:
        return "Not measured: no lesion lies in the resected part."
    nearest = next(each for each in resection["lesions"] if each["counted"] and each["margin_mm"] == least)
    through = ", which is cut through" * (nearest["fate"] == "cut")
    return f"{_rounded_down(least)} mm, at {nearest['name']}{through}"
