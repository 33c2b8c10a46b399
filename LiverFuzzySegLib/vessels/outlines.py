"""The veins on the CT's own lattice, with their walls where the membership passes one half."""

from collections.abc import Sequence

import numpy as np

from ..core.grid import Grid
from ..core.threads import map_threads, slabs, voxelwise
from ..core.volume import Volume, bounding_box, indices
from ..imaging.interpolation import sampled
from ..imaging.runs import Runs
from ..result.findings import VESSEL_ROLES, Segment
from .trees import Trees

_THREAD_MEMBERSHIP = 0.9  # for the faint stretches that join a thin vein to its tree
_DECIMALS = 6  # of an index, so that the rounding error of a far origin breaks no tie
_SLAB_VOXELS = 2_000_000
_CRUMB_ML = 0.05  # left where two trees meet, or where a lesion or the gap between slices cuts a vein


def outline(ct: Volume, grid: Grid, trees: Trees, lesions: Sequence[Segment]) -> list[Segment]:
    """Turn trees on the working `grid`, whose labels count `VESSEL_ROLES` from 1, into segments."""
    if (box := bounding_box(trees.labels)) is None:
        return []
    scan = ct.canonical().grid.around(grid.cropped(box), grid.spacing[0])
    placed = _place(trees.labels, trees.membership, grid, scan)
    ends = scan.to_index(grid.to_ras(trees.links)).round(_DECIMALS)
    labels = trees.labels[tuple(trees.links[:, 0].T)]
    for share in np.linspace(0, 1, int(grid.spacing[0] / scan.spacing.min()) + 2):
        between = np.rint(ends[:, 0] + share * (ends[:, 1] - ends[:, 0])).astype(int)
        placed.ravel()[np.ravel_multi_index(tuple(between.T), scan.shape, mode="clip")] = labels
    for lesion in lesions:
        part, voxels = lesion.mask.overlap(scan)
        placed[part][voxels] = 0

    def without_crumbs(number: int) -> Volume:
        mask = Volume(placed == number, scan.ijk_to_ras).trimmed()
        runs = Runs.of(mask.voxels, corners=True)
        return mask.like(runs.paint(runs.sizes * scan.voxel_ml >= _CRUMB_ML))

    masks = zip(VESSEL_ROLES, map_threads(without_crumbs, range(1, len(VESSEL_ROLES) + 1)), strict=True)
    return [Segment(role, mask) for role, mask in masks if mask.voxels.any()]


def _place(labels: np.ndarray, membership: np.ndarray, grid: Grid, scan: Grid) -> np.ndarray:
    """Return the labels on `scan`. The membership is read only near a vein, at each voxel's centre."""
    veins = indices(labels > 0)
    at = tuple(veins.T)
    field = voxelwise(lambda own: own * (own <= 0.5), np.float32, membership)
    field[at] = np.where(membership[at] > 0.5, membership[at], _THREAD_MEMBERSHIP)
    first, last = grid.to_index(scan.corners()[[0, -1]]).round(_DECIMALS)
    places = [np.linspace(*each) for each in zip(first, last, scan.shape, strict=True)]
    fringed, placed = _with_fringe(labels, veins), np.empty(scan.shape, np.uint8)

    def place(slab: slice) -> None:
        part, own = fringed, [places[0][slab], *places[1:]]
        for axis in (0, 2, 1):
            part = part.take(np.rint(own[axis]).astype(int), axis, mode="clip")
        near = tuple(indices(part > 0).T)
        where = [each[index] for each, index in zip(own, near, strict=True)]
        part[near] *= sampled(field, np.array(where))[0] > 0.5
        placed[slab] = part

    map_threads(place, slabs(scan.shape, _SLAB_VOXELS))
    return placed


def _with_fringe(labels: np.ndarray, veins: np.ndarray) -> np.ndarray:
    """Return the labels, spread to the voxels that share a face with one."""
    spread, own = labels.copy(), labels[tuple(veins.T)]
    for step in np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)]):
        beside = np.ravel_multi_index(tuple((veins + step).T), labels.shape, mode="clip")
        empty = spread.ravel()[beside] == 0
        spread.ravel()[beside[empty]] = own[empty]
    return spread
