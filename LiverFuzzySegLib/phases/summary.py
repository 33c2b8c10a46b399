"""The phases in the report, as JSON values. It needs only numpy."""

from dataclasses import asdict
from typing import Any

from ..result.findings import Findings
from .enhancement import lesion_enhancement
from .scans import absent_phases, records_of

__all__ = ["enhancement_warnings", "lesion_enhancement", "study_rows"]


def study_rows(findings: Findings) -> list[dict[str, Any]]:
    """Return a row for each scan, in the order of time."""
    rows = [{**asdict(each), "used": not each.left_out} for each in records_of(findings)]
    return [{key: value for key, value in row.items() if key != "digest"} for row in rows]


def enhancement_warnings(findings: Findings) -> list[str]:
    """Name the lesions that were outlined or changed while the other phases were not at hand."""
    if not absent_phases(findings):
        return []
    drawn = (lesion for lesion in findings.lesions if lesion.mask.voxels.any())
    names = ", ".join(lesion.name for lesion in drawn if lesion_enhancement(findings, lesion) is None)
    text = f"No enhancement is given for {names}: the outline has changed. Give the other phases again."
    return [text] if names else []
