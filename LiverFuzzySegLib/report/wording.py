"""The words around the findings that the page, the plain text and the DICOM report have in common."""

import re

from ..core.source import Source
from ..result.findings import State
from ..result.signature import Signature
from ..settings import DESCRIPTIONS, Settings
from ..summary.phrases import Report, Row, amount, counted, joined, listed

RESEARCH_ONLY = "Research software, not a medical device. It makes no diagnosis."


def identity(source: Source) -> dict[str, str]:
    """Return what the scan says about its patient and study, as people write it."""
    family, _, given = source.patient_name.partition("^")
    return {
        "name": joined(family, given.replace("^", " ").strip()),
        "id": source.patient_id,
        "study_date": re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", source.study_date),
        "study_description": source.study_description,
        "series_description": source.series_description,
    }


def patient_line(report: Report) -> str:
    """Say whose scan this is, if the report is identified."""
    if "patient" not in report:
        return "Anonymous"
    name, code = report["patient"]["name"], report["patient"]["id"]
    return joined(name * (name != code), code and f"ID {code}") or "Not named in the scan"


def study_line(report: Report) -> str:
    """Give the date and description of the study, if the report is identified."""
    patient = report.get("patient", {})
    return joined(patient.get("study_date"), patient.get("study_description"))


def series_line(report: Report) -> str:
    """Name the series and give its resolution."""
    scan = report["scan"]
    name = joined(scan["series_number"], report.get("patient", {}).get("series_description"))
    return joined(name, f"{scan['slice_mm']:g} mm slices", f"{min(scan['spacing_mm']):.2f} mm pixels")


def program_line(report: Report) -> str:
    """Name the version and, if it made the outlines, the method and the settings that were changed."""
    settings = {} if report["foreign"] else report["settings"]
    changed = [
        f"{DESCRIPTIONS[name].label}: {('off', 'on')[value] if isinstance(value, bool) else value}."
        for name, value in settings.items()
        if name != "method" and value != getattr(Settings, name)
    ]
    program = joined(f"LiverFuzzySeg {report['version']}", settings.get("method", "").upper())
    return " ".join([f"{program}.", *changed])


def unreviewed_line(report: Report) -> str:
    """Say what of the report no reader has accepted, if anything."""
    left, total = report["review"]["unreviewed"], len(report["lesions"])
    parts = [f"{left} of {counted(total, 'lesion')}"] if left else []
    parts += ["the outline of the liver"] * (report["liver"]["state"] != State.ACCEPTED)
    return f"Unreviewed: {listed(parts)}." if parts else ""


def signature_line(report: Report) -> str:
    """Say who signed the report and when, or that nobody has signed it as it is."""
    reading = report["reading"]
    if reading["signature"] == Signature.UNSIGNED:
        return "Not signed."
    if reading["signature"] == Signature.SIGNED:
        return f"Signed by {reading['reader']} on {reading['date']}."
    return f"Not signed: the result was changed after {reading['reader']} signed it on {reading['date']}."


def veins_line(report: Report) -> str:
    """Give the volumes of the vein trees."""
    vessels = report["vessels"]
    return f"Portal vein as outlined: {amount(vessels['portal_ml'])} ml." if vessels["portal_ml"] else ""


def limitations(report: Report) -> list[str]:
    """Return the caveats that apply to this result."""
    rows, suggested = report["lesions"], report["review"]["suggested"]
    searched = report["settings"]["detect"] and not report["foreign"]
    caveats = {
        f"Not counted: {counted(suggested, 'less certain candidate')} (suggestions).": suggested,
        "A lesion of the liver's own attenuation can be missed, so this does not exclude disease.": searched
        and not rows,
        "One contrast phase cannot characterise a lesion.": report["tumour"]["count"],
        "The sum of targets covers the liver alone.": report["targets"]["names"],
    }
    return [text for text, applies in caveats.items() if applies]


def remarks(row: Row) -> list[str]:
    """Return the sentences about a lesion that no column of a table holds."""
    return [f"Note: {row['note']}"] if row["note"] else []
