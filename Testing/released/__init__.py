"""The files that version 0.1.0 stored, and what of their report no later version may change."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent
REPORT = json.loads((FOLDER / "report.json").read_text(encoding="utf-8"))
_OF_A_LESION = ("name", "state", "mark", "edited", "volume_ml", "long_axis_mm", "calipers_moved")


def readers_work(report):
    """Return the decisions in a report, and the figures that follow from them and from the stored masks."""
    resection = report["planning"]["resection"]
    return {
        "settings": {name: report["settings"][name] for name in ("method", "sensitivity")},
        "liver": [report["liver"][key] for key in ("volume_ml", "state")],
        "veins": [report["vessels"][key] for key in ("portal_ml", "hepatic_ml")],
        "lesions": [[lesion[key] for key in _OF_A_LESION] for lesion in report["lesions"]],
        "calipers": report["lesions"][0]["calipers_ras"],
        "sum_mm": report["targets"]["sum_mm"],
        "rejected": report["review"]["rejected"],
        "operation": resection["cut"]["operation"],
        "confirmed": [resection["confirmed"], resection["provisional"]],
        "remnant_ml": round(resection["remnant"]["volume_ml"], 2),
        "body": [resection["standardised"][key] for key in ("height_cm", "weight_kg")],
    }
