"""What a command says when it has written a result."""

from pathlib import Path

from ..report.wording import phases_line, series_line
from ..result.findings import Findings
from ..summary import measure


def print_summary(findings: Findings, folder: Path) -> None:
    """Print the scans, the findings, the warnings and where the report is."""
    report = measure(findings)
    print(f"Series: {series_line(report)}")
    if others := phases_line(report):
        print(f"Other phases: {others}")
    print(*report["summary"], sep="\n")
    for warning in report["warnings"]:
        print(f"Warning: {warning}")
    print(f"Report: {folder / 'report.html'}")
