"""A plan in words, the same in the panel, the report and the terminal.

Nothing here judges a remnant: there is no pass or fail, and no remnant is called clear.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..result.findings import COUINAUD_NAMES
from ..vessels.wording import unidentified
from .choices import HALVES_OF_IV, IV, Cut
from .terms import LANDMARKS, OPERATIONS

MEASURED_ERROR = "The manual's page on accuracy gives the errors of the automatic outline and segments."
_MINIMA = (
    "20% in a normal liver, 30% with steatosis or after chemotherapy, 40% with well-compensated cirrhosis. "
    "Centres differ, and volume is not function."
)
_NOT_ASSESSED = "Arteries, bile ducts, and veins too fine to be outlined, such as the caudate lobe's."
_UNSEEN = "The remnant may hold disease that was not found."
_CUT_OFF = "The scan does not cover the whole liver: volumes are of the scanned part, and no share is given."
_FATES = {"remnant": "Left in the remnant", "cut": "Cut through", "resected": "Resected"}
_LEAST_PART_ML = 10  # the territories of the veins are no surer than this
_AT_ORIGIN_MM = 15


def describe_cut(cut: Cut, wedged: Sequence[str], painted: bool, unmet: str) -> str:
    """Return one line that says what is removed. `unmet` is why the choice of the middle vein fails."""
    label, standard = OPERATIONS[cut.operation] if cut.operation else ("", ())
    others = [each for each in cut.segments if (IV if each in HALVES_OF_IV else each) not in standard]
    parts = [
        label and f"{label} ({_numerals(standard)})",
        others and f"segment{'s' * (len(others) > 1)} {_numerals(others)}",
        cut.plane and "one side of a plane",
        wedged and f"a wedge with {cut.wedge_margin_mm:g} mm around {', '.join(wedged)}",
    ]
    text = " plus ".join(str(part) for part in parts if part) or "nothing"
    if cut.middle_vein and not unmet:
        text += f", {'keeping' if cut.middle_vein == 'keep' else 'taking'} the middle hepatic vein"
    text = text[0].upper() + text[1:] + ", then repainted" * painted
    return (
        f"{text}. The choice to {cut.middle_vein} the middle hepatic vein is not met: {unmet}"
        if unmet
        else text
    )


def in_words(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Return ``text``, the tables and notes of a summary, and ``lines``, the same as plain text."""
    couinaud, resection = summary["couinaud"], summary["resection"]
    segments = couinaud["segments"] if couinaud else []
    if segments and couinaud["parts_of_iv"]:
        segments = [*segments[: IV - 1], *couinaud["parts_of_iv"], *segments[IV:]]
    text: dict[str, Any] = {
        "segments": [_segment_row(segment) for segment in segments],
        "basis": _basis(summary) if segments else "",
        "resection": _resection_rows(summary) if resection else [],
        "margins": [_margin_row(each) for each in resection["lesions"]] if resection else [],
    }
    lines = []
    if resection:
        lines += ["Resection", *(f"  {heading}: {words}" for heading, words in text["resection"])]
    if segments:
        volumes = ", ".join(f"{row[0]} {row[2]}" for row in text["segments"])
        lines.append(f"Couinaud segments, functional ml: {volumes}.")
        lines += [text["basis"]] * bool(resection)
    return {"text": text, "lines": lines}


def _percent(share: float | None) -> str:
    return "not given" if share is None else f"{_rounded_down(100 * share)}%"


def _rounded_down(value: float) -> str:
    """Return one decimal, so that 29.96 never reads as 30."""
    return f"{math.floor(value * 10 + 1e-6) / 10:.1f}"


def _provisional(applies: bool) -> str:
    return " (provisional)" * applies


def _segment_row(segment: Mapping[str, Any]) -> list[str]:
    volumes = (f"{segment[name]:.0f}" for name in ("volume_ml", "functional_ml"))
    lesions = ", ".join(name.removeprefix("Lesion ") for name in segment["lesions"])
    return [segment["segment"], *volumes, _percent(segment["share"]), lesions]


def _basis(summary: Mapping[str, Any]) -> str:
    couinaud = summary["couinaud"]
    unguided = "; ".join(LANDMARKS[name] for name in couinaud["shape_alone"])
    sentences = (
        "The segments are estimated by planes along the veins, and are not portal territories.",
        unguided and f"Placed by the liver's shape alone: {unguided}.",
        couinaud["moved"] and f"The reader moved {len(couinaud['moved'])} of the {len(LANDMARKS)} landmarks.",
        couinaud["painted"] and "Some segments were repainted.",
        summary["liver_cut_off"] and f"{_CUT_OFF} The landmarks are less reliable too.",
    )
    return " ".join(sentence for sentence in sentences if sentence)


def _resection_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    resection, nothing = summary["resection"], "No outlined tumour or suggestion."
    totals = (
        resection["remnant"]["volume_ml"],
        resection["resected"]["volume_ml"],
        summary["total_liver_ml"],
    )
    return [
        [_FATES["remnant"], _with_fate(resection, "remnant") or f"{nothing} {_UNSEEN}"],
        [_FATES["cut"], _with_fate(resection, "cut") or nothing],
        *_remnant_rows(summary),
        ["Removed", resection["description"]],
        [
            "Total volumes",
            "Remnant {:.0f} ml, resected {:.0f} ml, liver {:.0f} ml, with lesions and vessels".format(
                *totals
            ),
        ],
        ["Smallest margin", _smallest_margin(resection)],
        *_each_margin(resection),
        *_vein_rows(resection["veins"]),
        ["Parted from portal supply", _parted(resection["without_inflow"], "portal vein")],
        ["Parted from outflow", _parted(resection["without_outflow"], "hepatic vein")],
        ["Status", _status(resection["confirmed"])],
        ["Usual minimum FLR", _MINIMA],
        ["Not assessed", _NOT_ASSESSED],
    ]


def _remnant_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    resection = summary["resection"]
    remnant, body = resection["remnant"], resection["standardised"]
    volume, mark = f"{remnant['functional_ml']:.0f} ml", _provisional(resection["provisional"])
    if summary["liver_cut_off"]:
        return [["FLR", f"{volume} of functional liver{mark}. {_CUT_OFF}"]]
    share = f"{_percent(remnant['share'])} of {summary['functional_liver_ml']:.0f} ml of functional liver"
    standard = "Needs the height and the weight."
    if body:
        patient = f"{body['height_cm']:g} cm and {body['weight_kg']:g} kg"
        standard = f"{_percent(body['share'])} of {body['standard_liver_ml']:.0f} ml for {patient}{mark}"
    return [["FLR", f"{volume}, {share}{mark}"], ["sFLR", standard]]


def _vein_rows(veins: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    def named(fate: str) -> str:
        return "; ".join(_vein_label(each) for each in veins if each["fate"] == fate)

    if not veins:
        return [["Veins divided", "Not assessed: no vein is named."]]
    others = [
        ["Veins at the cut, to be spared", named("exposed")],
        ["Veins kept", named("kept")],
        ["Veins not identified", "; ".join(unidentified(each["vein"] for each in veins))],
    ]
    return [["Veins divided", named("divided") or "No named vein."], *(row for row in others if row[1])]


def _vein_label(vein: Mapping[str, Any]) -> str:
    along_mm, tumours = vein["divided_at_mm"] or 0, ", ".join(vein["touched_by"])
    where = f", {along_mm:.0f} mm from its origin" * (along_mm > _AT_ORIGIN_MM)
    return vein["name"] + where + f" (touched by {tumours})" * bool(tumours)


def _parted(part: Mapping[str, Any] | None, vein: str) -> str:
    if part is None:
        return f"Not assessed: no {vein} is outlined."
    text = f"Under {_LEAST_PART_ML} ml found."
    if part["functional_ml"] >= _LEAST_PART_ML:
        where = f" (in {', '.join(part['segments'])})" * bool(part["segments"])
        text = f"About {part['functional_ml']:.0f} ml of the FLR{where}."
    if part["not_assessed_ml"] >= _LEAST_PART_ML:
        text += f" {part['not_assessed_ml']:.0f} ml lie far from any outlined {vein}, and are not assessed."
    return text


def _numerals(numbers: Sequence[int]) -> str:
    return ", ".join(COUINAUD_NAMES[number - 1] for number in numbers)


def _status(confirmed: Mapping[str, bool]) -> str:
    if unconfirmed := [f"the {subject}" for subject, checked in confirmed.items() if not checked]:
        return f"Provisional: the reader has not confirmed {' or '.join(unconfirmed)}."
    return "The reader confirmed the outline and the cut."


def _label(lesion: Mapping[str, Any]) -> str:
    return lesion["name"] + " (marker)" * lesion["marker"] + " (benign)" * lesion["benign"]


def _with_fate(resection: Mapping[str, Any], fate: str) -> str:
    return ", ".join(
        _label(each) for each in resection["lesions"] if each["fate"] == fate and not each["benign"]
    )


def _margin_row(lesion: Mapping[str, Any]) -> list[str]:
    margin = lesion["margin_mm"]
    words = (
        "" if margin is None else f"{_rounded_down(margin)} mm{_provisional(lesion['margin_provisional'])}"
    )
    return [_label(lesion), _FATES[lesion["fate"]], words]


def _each_margin(resection: Mapping[str, Any]) -> list[list[str]]:
    margins = [f"{name}, {margin}" for name, _, margin in map(_margin_row, resection["lesions"]) if margin]
    return [["Margins", "; ".join(margins)]] * (len(margins) > 1)


def _smallest_margin(resection: Mapping[str, Any]) -> str:
    least = resection["smallest_margin_mm"]
    if least is None:
        return "Not measured: no tumour lies in the resected part."
    tumours = (each for each in resection["lesions"] if each["counted"] and not each["benign"])
    nearest = next(each for each in tumours if each["margin_mm"] == least)
    through = ", which is cut through" * (nearest["fate"] == "cut")
    doubt = " (provisional: a lesion at or near it is unreviewed)" * resection["smallest_margin_provisional"]
    return f"{_rounded_down(least)} mm, at {_label(nearest)}{through}{doubt}"
