"""What a command says when it has written a result."""

from pathlib import Path

from ..report.wording import counted, lesion_summary
from ..result.findings import Findings
from ..summary import measure


def print_summary(findings: Findings, folder: Path) -> None:
    """Print the main numbers, the warnings and where the report is."""
    count = len(findings.lesions)
    lesions = f"; {counted(count, 'lesion')}." if count else f". {lesion_summary(measure(findings))}"
    print(f"Liver {findings.organ.volume_ml:.0f} ml{lesions}")
    for warning in findings.warnings:
        print(f"Warning: {warning}")
    print(f"Report: {folder / 'report.html'}")
