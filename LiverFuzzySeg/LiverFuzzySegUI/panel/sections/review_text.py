"""The review section's words and cells."""

import functools
from typing import Any

from slicer.i18n import tr as _

from LiverFuzzySegLib.result.findings import Mark, Segment, State

PENDING = "..."


def headings() -> list[str]:
    """Return the headings of the table of lesions."""
    return [
        _("No."),
        _("Long\nmm"),
        _("Short\nmm"),
        _("Vol.\nml"),
        _("Mean\nHU"),
        _("Conf."),
        _("Seg."),
        _("State"),
    ]


def cells(lesion: Segment, row: dict[str, Any] | None, *, current: bool) -> list[str]:
    """Return a lesion's cells. Without a `row` it is being measured or, if all is `current`, empty."""
    confidence = "" if lesion.confidence is None else f"{lesion.confidence:.2f}"
    if row is None:
        return [
            str(lesion.number),
            *["" if current else PENDING] * 4,
            confidence,
            "",
            _("empty") if current else _state(lesion),
        ]
    sizes = [f"{row['long_axis_mm']:.1f}", f"{row['short_axis_mm']:.1f}", _millilitres(row["volume_ml"])]
    return [str(lesion.number), *sizes, f"{row['mean_hu']:.0f}", confidence, row["couinaud"], _state(lesion)]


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
        _("Cysts: {count}."): tumour["cysts"],
        _("To review: {count}."): review["unreviewed"],
        _("Suggestions: {count}."): review["suggested"],
    }
    more = [text.format(count=count) for text, count in counts.items() if count]
    if report["targets"]["sum_mm"] is not None:
        more.append(_("Sum of targets: {mm:.1f} mm.").format(mm=report["targets"]["sum_mm"]))
    return f"{' '.join(lines)}\n{' '.join(more)}".strip()


def warnings(report: dict[str, Any], unnamed: list[str]) -> str:
    """Return what the reader should know before relying on the numbers."""
    text = _("{name} is not measured. If it is a lesion, name it 'Lesion'.")
    return "\n".join([*report["warnings"], *(text.format(name=name) for name in unnamed)])


def details(row: dict[str, Any]) -> str:
    """Return what the table has no room for."""
    parts = [f"{row['name']}: {row['description']}".rstrip(".: ") + "."]
    if row["image_number"] is not None:
        parts.append(_("Image {number}.").format(number=row["image_number"]))
    if not row["measurable"]:
        parts.append(_("Not measurable by RECIST 1.1."))
    if row["calipers_moved"]:
        parts.append(_("Calipers moved by hand."))
    gaps = (
        (_("capsule"), "capsule_mm"),
        (_("portal vein"), "portal_vein_mm"),
        (_("hepatic vein"), "hepatic_vein_mm"),
    )
    listed = ", ".join(
        f"{name} {row[key]:.0f}\N{NO-BREAK SPACE}mm" for name, key in gaps if row[key] is not None
    )
    return " ".join([*parts, _("Distance to {places}.").format(places=listed)])


def _state(lesion: Segment) -> str:
    return _stateWords()[lesion.state if lesion.mark is Mark.NONE else lesion.mark]


@functools.cache  # Slicer's translation inspects the stack at each call, and every row needs a word
def _stateWords() -> dict[Mark | State, str]:
    return {
        Mark.TARGET: _("target"),
        Mark.CYST: _("cyst"),
        State.UNREVIEWED: _("to review"),
        State.ACCEPTED: _("accepted"),
        State.SUGGESTED: _("suggested"),
        State.REJECTED: _("rejected"),
    }


def _millilitres(volume: float) -> str:
    return f"{volume:.{2 if volume < 1 else 1 if volume < 100 else 0}f}"
