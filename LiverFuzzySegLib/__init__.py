"""Liver, lesion and vessel segmentation in CT by fuzzy clustering.

Names are exported lazily: Slicer's own process has numpy but no numba, and must still be able to
use `Volume`, `Findings` and `Settings`.
"""

import importlib
from typing import Any

__version__ = "0.2.0"

_EXPORTS = {
    "batch.cohort": ["run_batch"],
    "clustering.images": ["TissueClasses", "cluster"],
    "clustering.methods": ["Partition", "fuzzy_cmeans"],
    "core.grid": ["Grid"],
    "core.threads": ["set_thread_count"],
    "core.volume": ["Volume"],
    "errors": ["Cancelled", "InputError"],
    "evaluation.scores": ["evaluate"],
    "following": ["follow_up"],
    "followup.links": ["link", "unlink"],
    "io.findings": ["read_findings"],
    "io.masks": ["read_liver"],
    "io.reading": ["read_study", "read_volume"],
    "lesions.clicks": ["outline_across", "outline_at"],
    "lesions.editing": [
        "LesionClasses",
        "extend_lesion",
        "lesion_classes",
        "merge_lesions",
        "recut",
        "split_lesion",
        "trim_lesion",
    ],
    "liver.correction": ["correct_liver"],
    "phantom.abdomen": ["make_phantom"],
    "phantom.later": ["make_later"],
    "phantom.study": ["make_study"],
    "pipeline": ["segment", "update"],
    "planning.couinaud": ["divide"],
    "planning.resection": ["plan_resection"],
    "report.signing": ["sign"],
    "result.findings": ["Findings", "LesionType", "Mark", "Role", "Segment", "State"],
    "result.markers": ["place_marker"],
    "settings": ["Settings"],
    "summary": ["measure"],
    "vessels.centrelines": ["centrelines"],
    "vessels.editing": ["move_branch", "rename_vein"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "review":
        return importlib.import_module(f"{__name__}.review")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
