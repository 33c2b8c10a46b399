"""The least that must be written to make a segmentation hold new findings."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.volume import Volume
from ..result import appearance, codec
from ..result.findings import Findings, Role, Segment
from .messages import PLACES_TAG, Change, Changes, Key

_NO_VOXELS = Volume(np.zeros((1, 1, 1), bool), np.eye(4))


def differences(
    records: list[codec.Record], findings: Findings, places: str, keep: Callable[[Volume], Key]
) -> Changes:
    """Compare `records` with `findings`. Records that are none of the module's are left alone.

    Parameters
    ----------
    places
        The liver's `PLACES_TAG`.
    keep
        Gives the key of a mask that is about to be written.
    """
    before, by_id = codec.decode_segments(records), {record.id: record for record in records}
    homes: dict[str, list[str]] = {}
    for record_id, segment in before.items():
        homes.setdefault(segment.id, []).append(record_id)
    written, order = [], []
    for segment, record in zip(findings.segments, codec.encode(findings), strict=True):
        first, *copies = homes.pop(segment.id, [_free_id(segment.id, by_id)])
        record, old = replace(record, id=first), before.get(first)
        if segment.role is Role.LIVER:
            record = replace(record, tags={**record.tags, PLACES_TAG: places})
        order += [first, *copies]
        if old is None:
            written.append(Change(record, keep(record.mask), recolor=True))
            continue
        # A code that the user chose stays, and so does a colour until the state changes.
        recolor = appearance.color(old) != record.color
        if codec.SEGMENT_TAG in by_id[first].tags and (code := by_id[first].tags.get(codec.TERMINOLOGY_TAG)):
            record = replace(record, tags={**record.tags, codec.TERMINOLOGY_TAG: code})
        if not _same_voxels(old, segment):
            written.append(Change(record, keep(record.mask), recolor))
        elif recolor or record.name != by_id[first].name or record.tags != by_id[first].tags:
            written.append(Change(replace(record, mask=_NO_VOXELS), None, recolor))
        for copy in copies:  # they are united on reading, so they must not bring back what was removed
            mask = before[copy].mask
            within = replace(segment, mask=mask.like(mask.voxels & segment.mask.on(mask.grid)))
            if not _same_voxels(before[copy], within):
                written.append(Change(replace(by_id[copy], mask=within.mask), keep(within.mask), False))
    removed = [record_id for ids in homes.values() for record_id in ids]
    return Changes(findings.ct.grid, written, removed, order)


def _same_voxels(first: Segment, second: Segment) -> bool:
    return first.mask is second.mask or (
        first.digest == second.digest and first.mask.grid.matches(second.mask.grid)
    )


def _free_id(wanted: str, taken: dict[str, codec.Record]) -> str:
    while wanted in taken:
        wanted += "+"
    return wanted
