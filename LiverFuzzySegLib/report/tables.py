"""Tables for spreadsheets."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..phases.names import Phase
from ..summary.phrases import veins_touched

_SAMPLED = ("lesion", "liver")
LESION_COLUMNS = {
    "number": "Number",
    "name": "Name",
    "state": "State",
    "mark": "Mark",
    "long_axis_mm": "Long axis (mm)",
    "short_axis_mm": "Short axis (mm)",
    "volume_ml": "Volume (ml)",
    "measurable": "Measurable",
    "image_number": "Image",
    "slice_index": "Slice index",
    "slice_position_mm": "Slice position (mm)",
    "couinaud": "Couinaud segment",
    "mean_hu": "Mean (HU)",
    "sd_hu": "SD (HU)",
    "median_hu": "Median (HU)",
    "min_hu": "Minimum (HU)",
    "max_hu": "Maximum (HU)",
    "capsule_mm": "To capsule (mm)",
    "portal_vein_mm": "To portal vein (mm)",
    "hepatic_vein_mm": "To hepatic vein (mm)",
    "center_r": "Centre R (mm)",
    "center_a": "Centre A (mm)",
    "center_s": "Centre S (mm)",
    "confidence": "Confidence",
    "edited": "Outline edited",
    "calipers_moved": "Calipers moved",
    "description": "Description",
    "type": "Type",
    "note": "Note",
    "is_target": "Target",
    "marker": "Marker",
    "veins_touched": "Veins touched",
    "status": "Status",
    "prior_long_axis_mm": "Prior long axis (mm)",
    "change_mm": "Change (mm)",
    "change_percent": "Change (%)",
    "volume_change_percent": "Change in volume (%)",
    **{f"{phase}_{part}_hu": f"{phase.capitalize()}, {part} (HU)" for phase in Phase for part in _SAMPLED},
    "hyperenhancement": "Arterial hyperenhancement",
    "hyperenhancing_percent": "Hyperenhancing part (%)",
    "washout": "Washout",
    "enhancing_long_axis_mm": "Enhancing long axis (mm)",
    "enhancing_ml": "Enhancing volume (ml)",
}
"""The columns of `lesions.csv`, and a heading for each where people read the table."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def lesion_cells(row: Mapping[str, Any]) -> dict[str, Any]:
    """Return the cells of `LESION_COLUMNS` for one lesion of a report."""
    cells = {**row, **dict(zip(("center_r", "center_a", "center_s"), row["center_ras"], strict=True))}
    cells |= row.get("enhancement") or {}  # a report of format 1 lacks the later keys
    cells["veins_touched"] = "; ".join(veins_touched(row))
    for point in cells.get("curve", ()):
        cells |= {f"{point['phase']}_{part}_hu": point[f"{part}_hu"] for part in _SAMPLED}
    return {column: cells.get(column) for column in LESION_COLUMNS}


def write_csv(path: Path, columns: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write some keys of each row under a line of these keys. No text becomes a formula."""
    names = list(columns)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        writer.writerows([inert(row.get(name)) for name in names] for row in rows)


def inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would calculate. Numbers stay numbers."""
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell
