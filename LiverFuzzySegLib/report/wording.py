"""The words around the findings that the page, the plain text and the DICOM report have in common."""

import re

from ..core.source import Source
from ..followup.wording import describe_change
from ..phases.names import Phase
from ..result.findings import LesionType, State
from ..result.listing import listed
from ..result.signature import Signature
from ..settings import DESCRIPTIONS, Settings
from ..summary.phrases import Report, Row, amount, counted, joined, phase_name
from ..vessels.wording import describe_contacts, unidentified

RESEARCH_ONLY = "Research software, not a medical device. It makes no diagnosis."
_NEAR_VEIN_MM = 10.0  # a usual margin of resection or ablation; a vein further away needs no mention
_UNCHARACTERISED = (LesionType.NONE, LesionType.INDETERMINATE)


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
    resolution = f"{scan['slice_mm']:g} mm slices, {min(scan['spacing_mm']):.2f} mm pixels"
    return joined(name, scan["phase"] and f"{phase_name(scan['phase'])} phase", resolution)


def phases_line(report: Report) -> str:
    """Name the other phases that were used."""
    return joined(
        *(
            phase_name(each["phase"]) + f" (series {each['series_number']})" * bool(each["series_number"])
            for each in report["phases"]
            if each["used"] and not each["is_ct"]
        )
    )


def heading(report: Report) -> dict[str, str]:
    """Return the lines that say whose scan this is, and which."""
    lines = {
        "Patient": patient_line(report),
        "Study": study_line(report),
        "Series": series_line(report),
        "Other phases": phases_line(report),
    }
    return {name: line for name, line in lines.items() if line}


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
    """Give the volumes of the vein trees. The hepatic one needs the cava to be told apart."""
    vessels = report["vessels"]
    trees = joined(
        vessels["portal_ml"] and f"portal {amount(vessels['portal_ml'])} ml",
        vessels["cava_ml"] and f"hepatic {amount(vessels['hepatic_veins_ml'])} ml (without the vena cava)",
    )
    return trees and f"Veins as outlined: {trees}."


def limitations(report: Report) -> list[str]:
    """Return the caveats that apply to this result."""
    rows, suggested = report["lesions"], report["review"]["suggested"]
    searched = report["settings"]["detect"] and not report["foreign"]
    phases = [each["phase"] for each in report["phases"] if each["used"]]
    uncertain = any(row["type"] in _UNCHARACTERISED and not row["marker"] for row in rows)
    caveats = []
    if suggested:
        caveats.append(f"Less certain candidates (suggestions) that are not counted: {suggested}.")
    if searched and not rows:
        caveats.append("A lesion of the liver's own attenuation can be missed: disease is not excluded.")
    if searched and phases and Phase.ARTERIAL not in phases:
        caveats.append("Without an arterial phase, a hypervascular lesion can be missed.")
    if uncertain and len(phases) < 2:
        caveats.append("One contrast phase cannot characterise a lesion.")
    if any(row["enhancement"] for row in rows):
        caveats.append("Enhancement is given as measured. No LI-RADS category is assigned.")
    if rows and (unseen := unidentified(each["vein"] for each in report["vessels"]["named"])):
        caveats.append(f"Not identified, so a lesion's contact is not assessed: {', '.join(unseen).lower()}.")
    if report["targets"]["names"] or report["follow_up"]:
        caveats.append("RECIST 1.1 is applied to the liver alone, not to the patient.")
    return caveats


def remarks(row: Row) -> list[str]:
    """Return the sentences about a lesion that go under its key images and after its figures."""
    change = f"{describe_change(row).capitalize()}." if row["status"] else ""
    note = row["note"] and f"Note: {row['note']}"
    near = [vein for vein in row["veins"] if vein["distance_mm"] <= _NEAR_VEIN_MM]
    return [each for each in (change, describe_contacts(near), note) if each]
