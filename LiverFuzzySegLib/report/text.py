"""The report as plain text, to paste into a reporting system."""

from collections.abc import Mapping
from typing import Any

from ..result.findings import Findings, Mark, State
from ..summary import measure
from . import wording
from .wording import Report, amount, number


def report_of(findings: Findings, *, identified: bool = False) -> dict[str, Any]:
    """Return the measurements, and with `identified` the patient and the study too."""
    return measure(findings) | ({"patient": wording.identity(findings.ct.source)} if identified else {})


def plain_text(findings: Findings, *, identified: bool = False) -> str:
    """Return the report as text. It names the patient only if `identified`."""
    return as_text(report_of(findings, identified=identified))


def as_text(report: Report) -> str:
    """Return the content of `report.json` as text."""
    study = wording.study_line(report)
    paragraphs = [
        [
            "LIVER CT MEASUREMENTS",
            f"Patient: {wording.patient_line(report)}",
            study and f"Study: {study}",
            f"Series: {wording.series_line(report)}",
            wording.review_status(report)[1],
        ],
        [f"Warning: {warning}" for warning in report["warnings"]],
        _organ_lines(report),
        [wording.lesion_summary(report), *map(_lesion_line, report["lesions"])],
        [*_burden_lines(report), wording.suggestion_note(report)],
        report["planning"].get("lines", []),
        [
            *wording.LIMITS,
            f"{wording.program_line(report)} {wording.RESEARCH_ONLY}",
        ],
    ]
    blocks = ("\n".join(" ".join(line.split()) for line in lines if line) for lines in paragraphs)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _organ_lines(report: Report) -> list[str]:
    liver, vessels = report["liver"], report["vessels"]
    names = {"portal_ml": "portal", "hepatic_ml": "hepatic", "unassigned_ml": "unassigned"}
    trees = ", ".join(f"{name} {amount(vessels[key])} ml" for key, name in names.items() if vessels[key])
    return [
        f"Liver volume: {number(liver['volume_ml'])} ml.",
        f"Parenchyma: {number(liver['mean_hu'])} HU (SD {number(liver['sd_hu'])}).",
        trees
        and f"Veins as outlined: {trees}; {amount(vessels['in_liver_ml'])} ml of them lie in the liver.",
    ]


def _lesion_line(row: Mapping[str, Any]) -> str:
    states = ["target"] * (row["mark"] == Mark.TARGET) + ["unreviewed"] * (row["state"] == State.UNREVIEWED)
    parts = [
        f"{row['long_axis_mm']:.1f} x {row['short_axis_mm']:.1f} mm ({wording.slice_name(row)})",
        row["couinaud"] and f"segment {row['couinaud']}",
        f"{amount(row['volume_ml'])} ml",
        f"{number(row['mean_hu'])} HU",
        row["description"],
    ]
    name = f"{row['name']} ({', '.join(states)})" if states else row["name"]
    return f"{name}: {', '.join(filter(None, parts))}."


def _burden_lines(report: Report) -> list[str]:
    tumour, targets, lines = report["tumour"], report["targets"], []
    if tumour["count"]:
        lines.append(
            f"Tumour burden (lesions not marked as cysts): {amount(tumour['volume_ml'])} ml, "
            f"{amount(tumour['burden_percent'])}% of the liver."
        )
    if targets["names"]:
        lines.append(
            f"Sum of liver targets (RECIST 1.1): {targets['sum_mm']:.1f} mm ({', '.join(targets['names'])})."
        )
    return lines
