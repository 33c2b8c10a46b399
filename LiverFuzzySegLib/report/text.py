"""The report as plain text, to paste into a reporting system."""

from typing import Any

from ..result.findings import Findings, State
from ..summary import measure
from ..summary.phrases import (
    Report,
    Row,
    amount,
    joined,
    number,
    pattern_of,
    phase_name,
    segment_of,
    size_of,
    slice_name,
    type_of,
)
from . import course, wording


def report_of(findings: Findings, *, identified: bool = False) -> dict[str, Any]:
    """Return the measurements, and with `identified` the patient and the study too."""
    return measure(findings) | ({"patient": wording.identity(findings.ct.source)} if identified else {})


def plain_text(findings: Findings, *, identified: bool = False) -> str:
    """Return the report as text. It names the patient only if `identified`."""
    return as_text(report_of(findings, identified=identified))


def as_text(report: Report) -> str:
    """Return the content of `report.json` as text."""
    lesions = _section("LESIONS", *(f"{_label(row)}: {lesion_line(row)}" for row in report["lesions"]))
    volumetry = _section("VOLUMETRY", *report["planning"].get("lines", []), wording.veins_line(report))
    sections = [
        _section("LIVER CT REPORT", *(f"{name}: {line}" for name, line in wording.heading(report).items())),
        _section("FINDINGS", *report["summary"]),
        _section("", wording.unreviewed_line(report), *(f"Warning: {each}" for each in report["warnings"])),
        _section("IMPRESSION", *report["reading"]["impression"].splitlines()),
        _section("", wording.signature_line(report)),
        _section("COMPARISON", *map(course.date_line, course.dates_of(report))),
        *((volumetry, lesions) if report["planning"].get("resection") else (lesions, volumetry)),
        _section("LIMITATIONS", *wording.limitations(report)),
        _section("", f"{wording.program_line(report)} {wording.RESEARCH_ONLY}"),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def lesion_line(row: Row) -> str:
    """Describe a lesion."""
    if row["marker"]:
        figures = f"marker ({slice_name(row)})"
    else:
        figures = (
            f"{size_of(row)} ({slice_name(row)}), {amount(row['volume_ml'])} ml, {number(row['mean_hu'])} HU"
        )
    described = joined(type_of(row), segment_of(row), figures, row["description"])
    return " ".join([f"{described}.", *_enhancement(row), *wording.remarks(row)])


def _enhancement(row: Row) -> list[str]:
    if not (figures := row["enhancement"]):
        return []
    curve = (
        f"{phase_name(each['phase'])} {number(each['lesion_hu'])}/{number(each['liver_hu'])}"
        for each in figures["curve"]
    )
    sentences = [f"Lesion/liver (HU): {joined(*curve)}", pattern_of(row).capitalize()]
    if figures["hyperenhancement"]:
        sentences.append(f"Hyperenhancing part: {number(figures['hyperenhancing_percent'])}%")
    if figures["enhancing_ml"]:
        long_mm, volume_ml = figures["enhancing_long_axis_mm"], figures["enhancing_ml"]
        sentences.append(f"Enhancing part: {long_mm:.1f} mm, {amount(volume_ml)} ml")
    return [f"{each}." for each in sentences if each]


def _section(heading: str, *lines: str) -> str:
    """Return the lines that are not empty under their heading, or nothing."""
    body = [" ".join(line.split()) for line in lines if line]
    return "\n".join(filter(None, [heading, *body])) if body else ""


def _label(row: Row) -> str:
    states = joined("target" * row["is_target"], "unreviewed" * (row["state"] == State.UNREVIEWED))
    return f"{row['name']} ({states})" if states else row["name"]
