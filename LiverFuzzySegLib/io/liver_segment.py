"""Picking the liver out of the segments of a segmentation."""

import re

import numpy as np

from ..core.grid import Grid
from ..core.labels import HOW_TO_CHOOSE
from ..core.volume import Volume, union_on
from ..errors import InputError
from ..imaging.morphology import connected_to
from ..result import codec
from ..result.codec import Record
from ..result.findings import Role
from .stored import LABEL_ID

_UNNAMED = r"segment[ _]?\d*"  # what an editor calls a segment that the user has not named


def liver_among(records: list[Record], label: str | int | None = None) -> Volume:
    """Return the segment that is named, coded or chosen as the liver, with the lesions that touch it."""
    segments = codec.decode_segments(records)
    numbered = {number_of(each, place): each for place, each in enumerate(records, 1)}
    if label is not None:
        wanted = str(label).casefold()
        livers = [each for each in records if each.name.casefold() == wanted]
        livers = livers or [each for number, each in numbered.items() if number == wanted]
    elif len(records) == 1 and re.fullmatch(_UNNAMED, records[0].name, re.IGNORECASE):
        livers = records
    else:
        livers = [each for each in records if each.id in segments and segments[each.id].role is Role.LIVER]
    if not livers:
        listed = ", ".join(f"{number} {each.name!r}" for number, each in numbered.items())
        lack = "named or coded as the liver" if label is None else f"called {label!r}"
        raise InputError(
            f"No segment of this segmentation is {lack}. Its segments are {listed}. {HOW_TO_CHOOSE}"
        )
    masks = [each.mask for each in livers]
    lesions = [each.mask for each in segments.values() if each.role is Role.LESION and each.counted]
    lesions = [lesion for lesion in lesions if lesion.shares_voxels_with(masks[0].grid)]
    grid = _covering([*masks, *lesions])
    liver = union_on(grid, masks)
    if lesions:  # another organ's tumour may be in the same file
        liver = connected_to(liver | union_on(grid, lesions), liver, corners=True)
    return Volume(liver, grid.ijk_to_ras)


def number_of(record: Record, place: int) -> str:
    """Return the number by which a user names a segment: its label in a label map, or else its place."""
    return record.id.removeprefix(LABEL_ID) if record.id.startswith(LABEL_ID) else str(place)


def _covering(masks: list[Volume]) -> Grid:
    """Return the smallest grid that holds some masks of one lattice."""
    first = masks[0].grid
    index = np.rint(first.to_index(np.concatenate([mask.grid.corners() for mask in masks]))).astype(int)
    return first.cropped(
        tuple(slice(low, high + 1) for low, high in zip(index.min(0), index.max(0), strict=True))
    )
