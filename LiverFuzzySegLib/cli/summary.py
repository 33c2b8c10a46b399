"""What a command says when it has written a result."""

from pathlib import Path

from ..result.findings import Findings
from ..summary import measure


def print_summary(findings: Findings, folder: Path) -> None:
    """Print the findings, the warnings and where the report is."""
    report = measure(findings)
    print(*report["summary"], sep="\n")
    for warning in report["warnings"]:
        print(f"Warning: {warning}")
    print(f"Report: {folder / 'report.html'}")
