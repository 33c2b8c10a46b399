"""What a command says when it has written a result."""

from pathlib import Path

from ..findings import Findings
from ..measurements.summary import measure
from ..report.wording import counted, lesion_summary


def print_summary(findings: Findings, folder: Path) -> None:
    """Print the main numbers, the warnings and where the report is."""
    count = len(findings.lesions)
    lesions = f"; {counted(count, 'lesion')}." if count else f". {lesion_summary(measure(findings))}"
    print(f"Liver {findings.organ.volume_ml:.0f} ml{lesions}")
    for warning in findings.warnings:
        print(f"Warning: {warning}")
    print(f"Report: {folder / 'report.html'}")
