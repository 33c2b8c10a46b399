"""The report as plain text, to paste into a reporting system."""

from typing import Any

from ..result.findings import Findings, Mark, State
from ..summary import measure
from ..summary.phrases import Report, Row, amount, joined, number, segment_of, size_of, slice_name, type_of
from . import wording


def report_of(findings: Findings, *, identified: bool = False) -> dict[str, Any]:
    """Return the measurements, and with `identified` the patient and the study too."""
    return measure(findings) | ({"patient": wording.identity(findings.ct.source)} if identified else {})


def plain_text(findings: Findings, *, identified: bool = False) -> str:
    """Return the report as text. It names the patient only if `identified`."""
    return as_text(report_of(findings, identified=identified))


def as_text(report: Report) -> str:
    """Return the content of `report.json` as text."""
    study = wording.study_line(report)
    sections = [
        _section(
            "LIVER CT REPORT",
            f"Patient: {wording.patient_line(report)}",
            study and f"Study: {study}",
            f"Series: {wording.series_line(report)}",
        ),
        _section("FINDINGS", *report["summary"]),
        _section("", wording.unreviewed_line(report), *(f"Warning: {each}" for each in report["warnings"])),
        _section("IMPRESSION", *report["reading"]["impression"].splitlines()),
        _section("", wording.signature_line(report)),
        _section("LESIONS", *(f"{_label(row)}: {lesion_line(row)}" for row in report["lesions"])),
        _section("VOLUMES", wording.veins_line(report), *report["planning"].get("lines", [])),
        _section("LIMITATIONS", *wording.limitations(report)),
        _section("", f"{wording.program_line(report)} {wording.RESEARCH_ONLY}"),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def lesion_line(row: Row) -> str:
    """Describe a lesion."""
    figures = joined(
        type_of(row),
        segment_of(row),
        f"{size_of(row)} ({slice_name(row)})",
        f"{amount(row['volume_ml'])} ml",
        f"{number(row['mean_hu'])} HU",
        row["description"],
    )
    return " ".join([f"{figures}.", *wording.remarks(row)])


def _section(heading: str, *lines: str) -> str:
    """Return the lines that are not empty under their heading, or nothing."""
    body = [" ".join(line.split()) for line in lines if line]
    return "\n".join(filter(None, [heading, *body])) if body else ""


def _label(row: Row) -> str:
    states = joined(
        "target" * (row["mark"] == Mark.TARGET), "unreviewed" * (row["state"] == State.UNREVIEWED)
    )
    return f"{row['name']} ({states})" if states else row["name"]
