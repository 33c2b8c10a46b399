"""The numbers of the named veins, as JSON values."""

from typing import Any

import numpy as np

from ..measurements import cache
from ..result.findings import Findings, Role, Segment
from .contacts import contacts
from .courses import Course
from .graph import outside_cava
from .names import courses, renamings
from .terms import CAVA, VEINS


def measure_veins(findings: Findings) -> dict[str, Any]:
    """Return the named veins, and the `Hepatic vein` segment's volume as the cava and the veins proper."""
    named, renamed = courses(findings), {name for _, name in renamings(findings)}
    whole_ml = veins_ml = sum((each.mask.volume_ml for each in findings.with_role(Role.HEPATIC)), 0.0)
    if whole_ml and CAVA in named:
        tree, cava = findings[Role.HEPATIC], named[CAVA]
        key = "without cava", tree.place, cava.key
        veins_ml = cache.remembered(key, lambda: outside_cava(tree.mask, cava).volume_ml)
    return {
        "cava_ml": round(whole_ml - veins_ml, 2),
        "hepatic_veins_ml": round(veins_ml, 2),
        "named": [
            {
                "vein": name,
                "name": VEINS[name],
                "length_mm": round(float(vein.along_mm[-1]), 1),
                "diameter_mm": round(2 * float(np.median(vein.radii)), 1),
                "middle_ras": vein.points[len(vein.points) // 2].round(1).tolist(),
                "renamed": name in renamed,
            }
            for name, vein in named.items()
        ],
    }


def lesion_veins(named: dict[str, Course], lesion: Segment) -> list[dict[str, Any]]:
    """Return how a lesion that is not empty lies against each of the `courses`, the nearest first."""
    key = "contacts", lesion.place, *((name, vein.key) for name, vein in named.items())
    found = cache.remembered(key, lambda: contacts(lesion.mask, named))
    rows = [{"vein": name, "name": VEINS[name], **contact} for name, contact in found.items()]
    return sorted(rows, key=lambda row: (row["distance_mm"], -row["degrees"]))
