"""The tables and the index page of a cohort."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..report.folder import REPORT, result_folder
from .case import Case, Outcome, Recipe, Status, read_stamp

RECORD = "batch.json"
OVERVIEW_FILES = ("cases.csv", "lesions.csv", "index.html", RECORD)
CASE_COLUMNS = (
    "case", "status", "liver_ml", "parenchyma_hu", "lesions", "suggestions", "tumour_ml", "burden_percent",
    "longest_mm", "portal_ml", "hepatic_ml", "slice_mm", "warnings", "error", "scan", "series", "liver_mask",
    "phases", "hepatic_veins_ml",
)  # fmt: skip


def write_overview(
    output: Path, recipe: Recipe, outcomes: Mapping[Case, Outcome], passed_over: Sequence[Path]
) -> list[dict[str, Any]]:
    """Write `OVERVIEW_FILES` from the results on disk, and return the rows of `cases.csv`."""
    from ..report import wording
    from ..report.page import render
    from ..report.tables import LESION_COLUMNS, lesion_cells, write_csv

    rows, lesions, pages = [], [], []
    for case, outcome in outcomes.items():
        folder = output / case.name
        report = json.loads((folder / REPORT).read_bytes()) if outcome.status is Status.DONE else {}
        warnings = [text for text in (case.note, *report["warnings"]) if text] if report else []
        rows.append(_row(case, outcome, report, warnings))
        lesions += [{"case": case.name, **lesion_cells(lesion)} for lesion in report.get("lesions", ())]
        pages.append(
            {**rows[-1], "warnings": warnings, "thumbnail": report and read_stamp(folder)["thumbnail"]}
        )
    page = render(
        "index.html", cases=pages, recipe=recipe, passed_over=[*map(_text, passed_over)], words=wording
    )
    with result_folder(output, overwrite=True) as staging:
        write_csv(staging / "cases.csv", CASE_COLUMNS, rows)
        write_csv(staging / "lesions.csv", ["case", *LESION_COLUMNS], lesions)
        (staging / "index.html").write_text(page, encoding="utf-8")
        (staging / RECORD).write_text(json.dumps(vars(recipe), indent=2), encoding="utf-8")
    return rows


def _row(case: Case, outcome: Outcome, report: Mapping[str, Any], warnings: list[str]) -> dict[str, Any]:
    row = dict.fromkeys(CASE_COLUMNS) | {
        "case": case.name,
        "status": str(outcome.status),
        "warnings": " ".join(warnings),
        "error": outcome.message,
        "scan": _text(case.place),
        "series": case.series,
        "liver_mask": case.liver and _text(Path(case.liver.name)),
    }
    if not report:
        return row
    return row | {
        "liver_ml": report["liver"]["volume_ml"],
        "parenchyma_hu": report["liver"]["mean_hu"],
        "lesions": len(report["lesions"]),
        "suggestions": report["review"]["suggested"],
        "tumour_ml": report["tumour"]["volume_ml"],
        "burden_percent": report["tumour"]["burden_percent"],
        "longest_mm": max((lesion["long_axis_mm"] for lesion in report["lesions"]), default=None),
        "portal_ml": report["vessels"]["portal_ml"],
        "hepatic_ml": report["vessels"]["hepatic_ml"],
        "hepatic_veins_ml": report["vessels"].get("hepatic_veins_ml"),
        "slice_mm": report["scan"]["slice_mm"],
        "phases": " ".join(scan["phase"] for scan in report["phases"] if scan["used"]),
    }


def _text(path: Path) -> str:
    """Return a path as text that can be written, even if its name is not valid Unicode."""
    return os.fsencode(path.as_posix()).decode(errors="replace")
