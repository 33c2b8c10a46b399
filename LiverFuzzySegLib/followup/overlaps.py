"""Overlaps of masks on one lattice. Boxes are compared first, as a liver can hold hundreds of lesions."""

from collections.abc import Iterable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ..core.volume import Volume, union_on
from ..measurements.distances import shared_voxels
from ..result.findings import Segment

_boxes: WeakKeyDictionary[Volume, list[list[float]]] = WeakKeyDictionary()


def may_meet(first: Volume, second: Volume) -> bool:
    """Tell whether the boxes of two masks overlap or touch."""
    return all(a[0] <= b[1] and b[0] <= a[1] for a, b in zip(_box(first), _box(second), strict=True))


def may_reach(mask: Volume, point: np.ndarray, reach_mm: float) -> bool:
    """Tell whether a RAS point lies within some distance of the box of a mask."""
    return all(
        low - reach_mm <= at <= high + reach_mm
        for (low, high), at in zip(_box(mask), point.tolist(), strict=True)
    )


def share(mask: Volume, other: Volume) -> float:
    """Return the share of a mask that lies in another."""
    return shared_voxels(mask, other) / int(np.count_nonzero(mask.voxels)) if may_meet(mask, other) else 0.0


def without(segment: Segment, masks: Iterable[Volume]) -> Segment:
    """Return a segment less the voxels of some masks."""
    own = segment.mask
    taken = union_on(own.grid, (each for each in masks if may_meet(own, each))) & own.voxels
    return replace(segment, mask=own.like(own.voxels > taken)) if taken.any() else segment


def _box(mask: Volume) -> list[list[float]]:
    if (box := _boxes.get(mask)) is None:
        corners, voxel = mask.grid.corners(), abs(mask.grid.steps).sum(axis=0)
        box = _boxes[mask] = np.transpose([corners.min(0) - voxel, corners.max(0) + voxel]).tolist()
    return box
