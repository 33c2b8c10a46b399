"""The words that the page and the plain text have in common. They describe, and never diagnose."""

import re
from collections.abc import Mapping
from typing import Any

from ..core.source import Source
from ..result.findings import State

Report = Mapping[str, Any]

RESEARCH_ONLY = "Research software, not a medical device. It makes no diagnosis."
LIMITS = (
    "One contrast phase cannot characterise a lesion. A portal-venous scan does not assess hypervascular "
    "lesions, and lesions of the liver's own attenuation can be missed: no lesion found does not mean "
    "no disease.",
    "The sum of targets covers the liver alone and is no assessment of response. This is neither mRECIST "
    "nor LI-RADS.",
)


def number(value: float | None, digits: int = 0) -> str:
    """Return a figure with so many decimals, or a dash if there is none."""
    return "\N{EN DASH}" if value is None else f"{value:z.{digits}f}"


def amount(value: float) -> str:
    """Return a volume or a share with as many decimals as its size deserves."""
    return (
        "<0.01"
        if 0 < value < 0.005
        else number(value, 0 if value >= 100 or not value else 1 if value >= 1 else 2)
    )


def counted(count: int, noun: str) -> str:
    """Return, say, ``1 lesion`` or ``3 lesions``."""
    return f"{count} {noun}{'s' * (count != 1)}"


def identity(source: Source) -> dict[str, str]:
    """Return what the scan says about its patient and study, as people write it."""
    family, _, given = source.patient_name.partition("^")
    return {
        "name": ", ".join(filter(None, (family, given.replace("^", " ").strip()))),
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
    return _joined(name * (name != code), code and f"ID {code}") or "Not named in the scan"


def study_line(report: Report) -> str:
    """Give the date and description of the study, if the report is identified."""
    patient = report.get("patient", {})
    return _joined(patient.get("study_date"), patient.get("study_description"))


def series_line(report: Report) -> str:
    """Name the series and give its resolution."""
    scan = report["scan"]
    name = _joined(scan["series_number"], report.get("patient", {}).get("series_description"))
    return _joined(name, f"{scan['slice_mm']:g} mm slices", f"{min(scan['spacing_mm']):.2f} mm pixels")


def program_line(report: Report) -> str:
    """Name the version and, if it made the outlines, the method."""
    method = "" if report["foreign"] else report["settings"]["method"].upper()
    return f"{_joined('LiverFuzzySeg ' + report['version'], method)}."


def review_status(report: Report) -> tuple[bool, str]:
    """Tell whether a reader has accepted everything that is reported, and say what is left."""
    left, total = report["review"]["unreviewed"], len(report["lesions"])
    parts = [f"{left} of {counted(total, 'lesion')}"] if left else []
    if report["liver"]["state"] != State.ACCEPTED:
        parts.append("the outline of the liver")
    if not parts:
        return True, f"The reader has accepted the outline of the liver{' and every lesion' * bool(total)}."
    return False, f"Unreviewed: {' and '.join(parts)}."


def lesion_summary(report: Report) -> str:
    """Say how many lesions there are, and which is the longest."""
    lesions, cysts = report["lesions"], report["tumour"]["cysts"]
    if not lesions and (report["review"]["rejected"] or report["foreign"]):
        return "No lesion is reported."
    if not lesions:
        return "No lesion was found." if report["settings"]["detect"] else "Lesions were not looked for."
    longest = max(lesions, key=lambda row: row["long_axis_mm"])
    text = counted(
        len(lesions), "lesion"
    ) + f", {cysts} marked as {'cysts' if cysts > 1 else 'a cyst'}" * bool(cysts)
    if len(lesions) > 1:
        text += f"; the longest measures {longest['long_axis_mm']:.1f} mm ({longest['name']})"
    return f"{text}.{' Only those that were pointed at are outlined.' * (not report['settings']['detect'])}"


def suggestion_note(report: Report) -> str:
    """Say that less certain candidates exist, if any do."""
    count = report["review"]["suggested"]
    return f"Not counted: {counted(count, 'less certain candidate')}, kept as suggestions." if count else ""


def slice_name(row: Mapping[str, Any]) -> str:
    """Say where a lesion's long axis is: by its image number, or else as Slicer gives the position."""
    if row["image_number"] is not None:
        return f"image {row['image_number']}"
    return f"S {number(row['slice_position_mm'], 1)} mm"


def _joined(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))
