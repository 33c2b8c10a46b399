"""A lesion's row: what every stage knows of it."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from ..measurements.lesion import measure_lesion
from ..phases.summary import lesion_enhancement
from ..result.findings import Findings, Role, Segment

_TREES = {"portal_vein_mm": Role.PORTAL, "hepatic_vein_mm": Role.HEPATIC}
_CHANGES = (
    "status", "prior_numbers", "prior_long_axis_mm", "prior_volume_ml", "change_mm", "change_percent",
    "volume_change_percent",
)  # fmt: skip


def rows_of(
    findings: Findings, lesions: Iterable[Segment], organ: Segment, parts: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """Measure the lesions, but for those whose every voxel has been erased.

    Parameters
    ----------
    parts
        The report's ``liver``, ``planning`` and ``follow_up``.
    """
    ct, liver_hu = findings.ct, parts["liver"]["mean_hu"]
    trees = {name: next(iter(findings.with_role(role)), None) for name, role in _TREES.items()}
    changes = {row["id"]: row for row in parts["follow_up"]["lesions"]} if parts["follow_up"] else {}
    rows, veins_at = [], _veins_in(findings)
    for lesion in (each for each in lesions if each.mask.voxels.any()):
        row = measure_lesion(ct, lesion, organ=organ, trees=trees, liver_hu=liver_hu)
        row["couinaud"] = parts["planning"].get("lesion_segments", {}).get(lesion.id, "")
        row["enhancement"] = None if row["marker"] else lesion_enhancement(findings, lesion)
        row["veins"] = veins_at(lesion)
        change = changes.get(lesion.id, {})
        row["is_target"] = change.get("is_target", lesion.target)  # in a follow-up, the baseline decides
        rows.append(row | {key: change.get(key) for key in _CHANGES})
    return rows


def _veins_in(findings: Findings) -> Callable[[Segment], list[dict[str, Any]]]:
    """Return what tells how a lesion lies against the named veins. Only veins need numba."""
    if not findings.with_role(*_TREES.values()):
        return lambda _lesion: []
    from ..vessels.names import courses
    from ..vessels.summary import lesion_veins

    return partial(lesion_veins, courses(findings))
