"""The review section's words and cells."""

import functools
import math
from typing import Any, NamedTuple

from slicer.i18n import tr as _

from LiverFuzzySegLib.followup.history import Status
from LiverFuzzySegLib.followup.wording import describe_change
from LiverFuzzySegLib.result.findings import COUINAUD_NAMES, LesionType, Segment, State
from LiverFuzzySegLib.summary import phrases
from LiverFuzzySegLib.vessels.wording import describe_contacts

from ...scene.result import Result
from .phase_names import phaseNames

PENDING = "..."
DISPENSABLE = ("confidence", "hu", "short", "volume")
"""The columns that give way in a narrow panel, in that order."""
_MEASURED = ("long", "short", "volume", "hu")


class Column(NamedTuple):
    """A column of the table of lesions."""

    heading: str
    tip: str
    largestFirst: bool = True


class Cell(NamedTuple):
    """What a cell says, and the value by which it is sorted."""

    text: str = ""
    rank: Any = None


def columns() -> dict[str, Column]:
    """Return the columns, from left to right."""
    return {
        "number": Column(_("No."), _("The lesion's number."), largestFirst=False),
        "long": Column(_("Long\nmm"), _("The longest diameter in an axial slice.")),
        "short": Column(_("Short\nmm"), _("The longest diameter at right angles to that.")),
        "volume": Column(_("Vol.\nml"), _("The volume.")),
        "hu": Column(_("Mean\nHU"), _("The mean attenuation.")),
        "confidence": Column(
            _("Confi-\ndence"), _("How clearly it stands out: no probability of malignancy.")
        ),
        "couinaud": Column(_("Seg."), _("The Couinaud segments that hold it."), largestFirst=False),
        "prior": Column(_("Prior\nmm"), _("The longest diameter on the prior.")),
        "change": Column(_("Change"), _("Of the longest diameter since the prior.")),
        "state": Column(_("State"), _("What you have decided."), largestFirst=False),
    }


def cells(lesion: Segment, row: dict[str, Any] | None, *, current: bool) -> dict[str, Cell]:
    """Return a lesion's cells. Without a `row` it is being measured or, if all is `current`, empty."""
    found = {
        "number": Cell(str(lesion.number), lesion.number),
        "confidence": _figure(lesion.confidence, ".2f"),
        "state": _state(lesion, row["is_target"] if row else lesion.target),
    }
    if row is None:
        missing = dict.fromkeys(_MEASURED, Cell("" if current else PENDING)) | dict.fromkeys(
            ("couinaud", "prior", "change"), Cell()
        )
        return found | missing | ({"state": Cell(_("empty"))} if current else {})
    found |= {
        "couinaud": _segments(row["couinaud"]),
        "prior": _figure(row["prior_long_axis_mm"], ".1f"),
        "change": _change(row),
    }
    if row["marker"]:
        return found | dict.fromkeys(_MEASURED, Cell("\N{EN DASH}"))
    return found | {
        "long": _figure(row["long_axis_mm"], ".1f"),
        "short": _figure(row["short_axis_mm"], ".1f"),
        "volume": Cell(_millilitres(row["volume_ml"]), row["volume_ml"]),
        "hu": _figure(row["mean_hu"], ".0f"),
    }


@functools.cache  # Slicer's translation inspects the stack at each call, and every row needs a word
def typeNames() -> dict[LesionType, str]:
    """Return the name of each type of lesion."""
    return {
        LesionType.NONE: _("Not stated"),
        LesionType.METASTASIS: _("Metastasis"),
        LesionType.PRIMARY: _("Primary tumour"),
        LesionType.CYST: _("Cyst"),
        LesionType.HAEMANGIOMA: _("Haemangioma"),
        LesionType.TREATED: _("Treated"),
        LesionType.INDETERMINATE: _("Indeterminate"),
    }


def summary(report: dict[str, Any]) -> str:
    """Return the result in a few sentences."""
    tumour, review = report["tumour"], report["review"]
    lines = [_("Liver {ml:.0f} ml.").format(ml=report["liver"]["volume_ml"])]
    if tumour["count"]:
        text = _("Lesions: {count}, {ml} ml, {percent:.1f}% of the liver.")
        lines.append(
            text.format(
                count=tumour["count"], ml=_millilitres(tumour["volume_ml"]), percent=tumour["burden_percent"]
            )
        )
    elif report["lesions"] or review["rejected"]:
        lines.append(_("No lesion is counted."))
    elif report["settings"]["detect"]:
        lines.append(_("No lesion found. That does not rule out disease."))
    else:
        lines.append(_("Lesions were not looked for."))
    counts = {
        _("Benign: {count}."): tumour["benign"],
        _("To review: {count}."): review["unreviewed"],
        _("Suggestions: {count}."): review["suggested"],
    }
    more = [text.format(count=count) for text, count in counts.items() if count]
    if report["targets"]["sum_mm"] is not None:
        rows, names = (report["follow_up"] or report)["lesions"], report["targets"]["names"]
        numbers = ", ".join(str(row["number"]) for row in rows if row["is_target"] and row["name"] in names)
        text = _("Sum of targets ({numbers}): {mm:.1f} mm.")
        more.append(text.format(numbers=numbers, mm=report["targets"]["sum_mm"]))
    return "\n".join(filter(None, [" ".join(lines), " ".join(more), _response(report["follow_up"])]))


def _response(followUp: dict[str, Any] | None) -> str:
    if followUp is None:
        return ""
    text = (
        _("RECIST 1.1, liver only: {response} (provisional).")
        if followUp["provisional"]
        else _("RECIST 1.1, liver only: {response}.")
    )
    parts = [text.format(response=followUp["response"]), followUp["reason"]]
    if outside := [each["name"] for each in followUp["lesions"] if each["status"] == Status.OUTSIDE]:
        parts.append(_("Outside the scan: {names}.").format(names=", ".join(outside)))
    return " ".join(parts)


def curve(row: dict[str, Any]) -> list[tuple[str, float, float]]:
    """Return the name of each phase that shows a lesion, with its HU and those of the liver beside it."""
    points = row["enhancement"]["curve"] if row["enhancement"] else []
    return [(phaseNames()[each["phase"]], each["lesion_hu"], each["liver_hu"]) for each in points]


def warnings(report: dict[str, Any], result: Result) -> str:
    """Return what the reader should know before relying on the numbers."""
    unnamed = _("{name} is not measured. If it is a lesion, name it 'Lesion'.")
    absent = _(
        "Clicks and edits do not use the {phase} phase. Choose it under Other phases, and click Apply."
    )
    others = (each["phase"] for each in report["phases"] if each["used"] and not each["is_ct"])
    return "\n".join(
        [
            *report["warnings"],
            *(unnamed.format(name=name) for name in result.unnamedSegments()),
            *(
                absent.format(phase=phaseNames()[each].lower())
                for each in others
                if each not in result.aligned.nodes
            ),
        ]
    )


def details(row: dict[str, Any]) -> str:
    """Return what the table has no room for."""
    words = phrases.joined(
        row["status"] and describe_change(row), row["description"], phrases.pattern_of(row)
    )
    parts = [f"{row['name']}: {words}".rstrip(".: ") + "."]
    if row["status"] == Status.NOT_SEEN and row["state"] == State.UNREVIEWED:
        return parts[0] + " " + _("Accept if it has gone. If you see it, add it or link it.")
    if row["image_number"] is not None:
        parts.append(_("Image {number}.").format(number=row["image_number"]))
    if row["calipers_moved"]:
        parts.append(_("Calipers moved by hand."))
    gaps = (
        (_("capsule"), "capsule_mm"),
        (_("portal vein"), "portal_vein_mm"),
        (_("hepatic vein"), "hepatic_vein_mm"),
    )
    contacts = describe_contacts([each for each in row["veins"] if each["contact_mm"]])
    places = ", ".join(
        f"{name} {phrases.gap_mm(row, key):.0f}\N{NO-BREAK SPACE}mm"
        for name, key in gaps
        if row[key] is not None
    )
    return " ".join(
        [*parts, _("Distance to {places}.").format(places=places) if places else "", contacts]
    ).strip()


def _figure(value: float | None, form: str) -> Cell:
    return Cell() if value is None else Cell(format(value, form), value)


def _segments(names: str) -> Cell:
    """Show the two segments that hold most of a lesion."""
    if not names:
        return Cell()
    parts = names.split("/")
    rank = COUINAUD_NAMES.index(parts[0].rstrip("ab")), parts[0]
    return Cell("/".join(parts[:2]) + "+" * (len(parts) > 2), rank)


def _change(row: dict[str, Any]) -> Cell:
    """A new lesion is sorted as the largest change."""
    status, percent = row["status"], row["change_percent"]
    if row["state"] == State.REJECTED:
        return Cell()
    if status is None or (status == Status.PERSISTING and percent is not None):
        return Cell(phrases.change(percent), percent)
    return Cell(_statusWords()[status], math.inf if status == Status.NEW else percent)


@functools.cache
def _statusWords() -> dict[str, str]:
    return {
        Status.PERSISTING: _("seen"),
        Status.NEW: _("new"),
        Status.MERGED: _("merged"),
        Status.SPLIT: _("split"),
        Status.NOT_SEEN: _("not seen"),
        Status.OUTSIDE: _("cut off"),
    }


def _state(lesion: Segment, isTarget: bool) -> Cell:
    """What waits for the reader is sorted first."""
    words, rank = _stateWords(), list(State).index(lesion.state)
    if lesion.state is State.ACCEPTED and isTarget:
        text = words["target"]
    elif lesion.state is State.ACCEPTED and lesion.type is not LesionType.NONE:
        text = typeNames()[lesion.type].lower()
    else:
        text = words[lesion.state]
    return Cell(text, (rank, text))


@functools.cache
def _stateWords() -> dict[str, str]:
    return {
        "target": _("target"),
        State.UNREVIEWED: _("to review"),
        State.ACCEPTED: _("accepted"),
        State.SUGGESTED: _("suggested"),
        State.REJECTED: _("rejected"),
    }


def _millilitres(volume: float) -> str:
    return f"{volume:.{2 if volume < 1 else 1 if volume < 100 else 0}f}"
