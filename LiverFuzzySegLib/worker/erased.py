"""Remembering the lesions that the user deleted or erased in Segment Editor, which leaves no trace of them.

A tag of the liver lists where lesions have been, so that undo and saving carry it with the voxels.
"""

import json
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..result import codec
from ..result.findings import Findings, Role, Segment, State
from .messages import PLACES_TAG

_SAME_SHARE = 0.25  # of their union: the boxes of two methods' outlines of a small lesion share more


def erased_places(records: list[codec.Record]) -> list[np.ndarray]:
    """Return the boxes, as lowest and highest RAS, in which some records had a lesion and have none now."""
    tag = next((record.tags[PLACES_TAG] for record in records if PLACES_TAG in record.tags), "[]")
    lesions = (each for each in codec.decode_segments(records).values() if each.role is Role.LESION)
    return _vacant(np.reshape(json.loads(tag), (-1, 2, 3)), lesions)


def with_rejected(findings: Findings, erased: list[np.ndarray]) -> Findings:
    """Reject what was found again in those boxes, unless the user has pointed at it or worked on it."""
    found = (each for each in findings.with_role(Role.LESION) if erased and not each.decided)
    again = [each for each in found if len(_vacant(erased, [each])) < len(erased)]
    return (
        findings.with_segments(*(replace(each, state=State.REJECTED) for each in again))
        if again
        else findings
    )


def places_tag(findings: Findings, erased: list[np.ndarray]) -> str:
    """Return the tag that lists the lesions of these findings, and the erased ones that are still absent."""
    lesions = findings.with_role(Role.LESION)
    return json.dumps(
        np.round([*boxes_of(lesions), *_vacant(erased, lesions)], 1).tolist(), separators=(",", ":")
    )


def boxes_of(lesions: Iterable[Segment]) -> np.ndarray:
    """Return the lowest and highest RAS of each lesion that is not empty."""
    boxes = []
    for mask in (lesion.mask for lesion in lesions if lesion.mask.voxels.any()):
        corners, half_voxel = mask.grid.corners(), abs(mask.grid.steps).sum(axis=0) / 2
        boxes.append([corners.min(0) - half_voxel, corners.max(0) + half_voxel])
    return np.reshape(boxes, (-1, 2, 3))


def _vacant(places: Iterable[np.ndarray], lesions: Iterable[Segment]) -> list[np.ndarray]:
    """Return the places that none of the lesions fills."""
    lows, highs = boxes_of(lesions).transpose(1, 0, 2)

    def is_filled(low: np.ndarray, high: np.ndarray) -> bool:
        shared = (np.minimum(highs, high) - np.maximum(lows, low)).clip(0).prod(axis=1)
        return bool(
            (shared >= _SAME_SHARE * ((highs - lows).prod(axis=1) + (high - low).prod() - shared)).any()
        )

    return [place for place in places if not is_filled(*place)]
