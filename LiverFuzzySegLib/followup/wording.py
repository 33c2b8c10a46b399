"""A follow-up's summary in a radiologist's words. It imports nothing of the library."""

from collections.abc import Mapping
from typing import Any


def status_of(row: Mapping[str, Any]) -> str:
    """Return the status of a lesion of the summary. What the reader took out has not vanished."""
    return "rejected or deleted" if row["status"] == "not seen" and not row["has_segment"] else row["status"]


def describe_change(row: Mapping[str, Any]) -> str:
    """Return, say, ``persisting, 36.0 to 40.1 mm (+11%)`` for a lesion of the summary."""
    status, numbers, before = row["status"], row["prior_numbers"], row["prior_long_axis_mm"]
    if status in ("merged", "split"):
        status += f" from {' and '.join(map(str, numbers))}"
    if status == "persisting" and not numbers:
        return "on the prior too, but not listed there"
    if before is None:
        return status
    if row["change_mm"] is None or not row["long_axis_mm"]:
        return f"{status}, was {before:.1f} mm" if before else status
    if not before:
        return f"seen again, {row['long_axis_mm']:.1f} mm"
    together = " in all" * (row["status"] == "split")
    now = before + row["change_mm"]
    return f"{status}, {before:.1f} to {now:.1f} mm{together} ({row['change_percent']:+z.0f}%)"


def describe_response(summary: Mapping[str, Any]) -> str:
    """Return the category with its reason, the sum, and why it is provisional."""
    state = " (provisional)" * summary["provisional"]
    sentences = [f"RECIST 1.1, liver only: {summary['response']}{state}.", summary["reason"]]
    if summary["sum_mm"] is not None:
        changes = [
            f"{summary[f'from_{name}_percent']:+.1f}% from the {name} of {summary[f'{name}_mm']:.1f} mm"
            for name in ("baseline", "nadir")[: 1 + (summary["nadir_mm"] != summary["baseline_mm"])]
            if summary[f"{name}_mm"]
        ]
        sentences.append(f"Sum of the targets: {summary['sum_mm']:.1f} mm, {' and '.join(changes)}.")
    return " ".join([*sentences, *summary["pending"]])
