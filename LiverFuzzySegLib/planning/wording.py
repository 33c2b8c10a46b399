"""A plan in words, the same in the panel, the report and the terminal. It needs only numpy.

Nothing here judges a remnant: there is no pass or fail, and no remnant is called clear.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..findings import NUMERALS
from .choices import OPERATIONS, Cut

MINIMA = (
    "20% in a normal liver, 30% with steatosis or after chemotherapy, 40% with well-compensated cirrhosis. "
    "Centres differ, and volume is not function."
)
NOT_ASSESSED = (
    "Arteries, bile ducts and anatomical variants are not assessed, nor whether all of the remnant keeps "
    "its inflow and outflow. The remnant may hold disease that was not found."
)
CUT_OFF = "The scan cuts the liver off: volumes are of the scanned part only, and no share is given."

# Percentage points by which the automatic segments missed the remnant's share, on average and at
# worst over the standard operations, with and without veins. The planning benchmark measures them.
_SEGMENT_ERRORS = {False: (4.0, 12.0), True: (6.0, 16.0)}
_SEGMENT_CASES = 16
# Per cent by which the automatic outline missed the liver's volume, from the accuracy benchmark.
_OUTLINE_ERRORS = (4.0, 10.0)
_OUTLINE_CASES = 9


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
    return text[0].upper() + text[1:] + ", repainted by hand" * painted


def measured_error(cut: Cut, *, shape_alone: bool) -> str:
    """Return how far the automatic steps behind this cut were from the reference masks."""
    text = (
        f"The automatic outline missed the liver's volume by {_OUTLINE_ERRORS[0]:g}% on average and "
        f"{_OUTLINE_ERRORS[1]:g}% at worst ({_OUTLINE_CASES} scans)."
    )
    if not cut.removed_segments:
        return text
    mean, worst = _SEGMENT_ERRORS[shape_alone]
    return (
        f"Automatic segments{' from shape alone' * shape_alone} missed the remnant's share in the standard "
        f"operations by {mean:g} points on average and {worst:g} at worst ({_SEGMENT_CASES} scans). {text}"
    )


def percent(share: float | None) -> str:
    """Return a share rounded down, so that 29.96% never reads as 30%."""
    return "not given" if share is None else f"{math.floor(share * 1000 + 1e-6) / 10:.1f}%"


def basis(couinaud: Mapping[str, Any]) -> str:
    """Return what the Couinaud segments of a summary rest on."""
    source = (
        "the liver's shape, in part without veins"
        if couinaud["shape_alone"]
        else "the veins and the liver's shape"
    )
    moved = len(couinaud["moved"])
    return (
        f"Landmarks from {source}{f'; {moved} moved by the user' * bool(moved)}."
        f"{' Segments were repainted by hand.' * couinaud['painted']}"
    )


def resection_rows(planning: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return the resection of a summary as headings and texts; none if it has no resection."""
    resection = planning.get("resection")
    if not resection:
        return []
    remnant, resected, body = resection["remnant"], resection["resected"], resection["standardised"]
    mark = " (provisional)" * resection["provisional"]
    share = "" if remnant["share"] is None else f", {percent(remnant['share'])}"
    rows = [
        ("Removed", resection["description"]),
        ("Status", _status(resection["confirmed"])),
        (
            "Remnant",
            f"{remnant['functional_ml']:.0f} ml{share} of {planning['functional_liver_ml']:.0f} ml{mark}",
        ),
    ]
    if planning["liver_cut_off"]:
        rows[-1] = ("Remnant", f"{remnant['functional_ml']:.0f} ml within the scan{mark}. {CUT_OFF}")
    elif body:
        person = f"{body['height_cm']:g} cm, {body['weight_kg']:g} kg"
        rows.append(
            (
                "Standardised",
                f"{percent(body['share'])} of {body['standard_liver_ml']:.0f} ml for {person}{mark}",
            )
        )
    return [
        *rows,
        ("Measured error", resection["measured_error"]),
        ("Usual minima", MINIMA),
        (
            "Resected",
            f"{resected['functional_ml']:.0f} ml; {resected['volume_ml']:.0f} ml with lesions and vessels",
        ),
        (
            "Left in the remnant",
            _with_fate(
                resection, "remnant", "No outlined lesion or suggestion. That does not exclude disease."
            ),
        ),
        ("Cut through", _with_fate(resection, "cut", "No outlined lesion or suggestion.")),
        ("Smallest margin", _smallest_margin(resection)),
        ("Not assessed", NOT_ASSESSED),
    ]


def text_lines(planning: Mapping[str, Any]) -> list[str]:
    """Return a summary as plain text; no line if it is empty."""
    lines = []
    if couinaud := planning.get("couinaud"):
        volumes = ", ".join(f"{each['segment']} {each['functional_ml']:.0f}" for each in couinaud["segments"])
        lines.append(f"Couinaud segments, in ml less lesions and vessels: {volumes}. {basis(couinaud)}")
    if rows := resection_rows(planning):
        lines.append("Resection, with volumes less lesions and vessels")
        lines += [f"  {heading}: {text}" for heading, text in rows]
    return lines


def _numerals(numbers: Sequence[int]) -> str:
    return ", ".join(NUMERALS[number - 1] for number in numbers)


def _status(confirmed: Mapping[str, bool]) -> str:
    if unconfirmed := [f"the {subject}" for subject, checked in confirmed.items() if not checked]:
        return f"Provisional: the user has not confirmed {' or '.join(unconfirmed)}."
    return "The user confirmed the outline and the cut."


def _with_fate(resection: Mapping[str, Any], fate: str, otherwise: str) -> str:
    return ", ".join(each["name"] for each in resection["lesions"] if each["fate"] == fate) or otherwise


def _smallest_margin(resection: Mapping[str, Any]) -> str:
    least = resection["smallest_margin_mm"]
    if least is None:
        return "Not measured: no lesion lies in the resected part."
    nearest = next(each for each in resection["lesions"] if each["counted"] and each["margin_mm"] == least)
    through = ", which is cut through" * (nearest["fate"] == "cut")
    return f"{math.floor(least * 10 + 1e-6) / 10:.1f} mm, at {nearest['name']}{through}"
