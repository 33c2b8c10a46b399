"""Two fronts that compete for the veins, one from the hilum and one from the vena cava.

A front is fast in a thick, bright vein that leads away from its root. It remembers the narrowest
place it has passed and regains speed only slowly, so one that slips through a contact between the
trees takes little of the other tree before the rightful front arrives.
"""

import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.jit import kernel
from ..imaging.separable import as_float32

_RECOVERY_MM = 15.0  # about the distance between two forks
_INWARD_COST = 8.0  # extra, for running straight back towards the root
_LONGEST_GAP_MM = 8.0  # one thick slice
_LEAST_CALIBRE = 0.05
_STEEPNESS = 3  # a millimetre of twig then costs as much as two centimetres of trunk
_STEPS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)])
_LENGTHS = np.linalg.norm(_STEPS, axis=1)


@dataclass(frozen=True, eq=False)
class Start:
    """Where one front starts.

    Attributes
    ----------
    root
        The index from which its tree fans out.
    seeds, cost
        (n, 3) voxels, and the cost at which the front reaches each.
    """

    root: np.ndarray
    seeds: np.ndarray
    cost: np.ndarray


@dataclass(frozen=True, eq=False)
class Arrival:
    """What the fronts took, and by which paths.

    Attributes
    ----------
    front
        For each voxel the number of the start that took it, counted from 1, or 0.
    taken
        The flat indices of those voxels, in the order in which they were taken.
    parent
        For each of these, the position in `taken` of the voxel from which the front came, or -1.
    """

    front: np.ndarray
    taken: np.ndarray
    parent: np.ndarray


def slowness(calibre: np.ndarray) -> np.ndarray:
    """Return the cost of a millimetre along a vein that leads away from the root."""
    return 1 / (calibre + _LEAST_CALIBRE) ** _STEEPNESS


def compete(calibre: np.ndarray, lumen: np.ndarray, starts: Sequence[Start], step_mm: float) -> Arrival:
    """Run the fronts on an isotropic grid.

    Parameters
    ----------
    calibre
        About 1 in a trunk, less in thinner and fainter veins, and 0 where no front may pass.
    lumen
        Outside it a front dies within a few millimetres.
    """
    passable = np.zeros(calibre.shape, bool)
    passable[1:-1, 1:-1, 1:-1] = calibre[1:-1, 1:-1, 1:-1] > 0  # the frame saves all checks of bounds
    strides, places = np.array([calibre[0].size, calibre.shape[2], 1]), np.flatnonzero(passable)
    node, cost = np.empty(calibre.size, np.int32), np.full(len(places), np.inf, np.float32)
    node[places], front = np.arange(len(places)), np.zeros(len(places), np.uint8)
    for number, start in enumerate(starts, 1):
        open_ = passable[*start.seeds.T]
        seeds, costs = node[start.seeds[open_] @ strides], start.cost[open_]
        won = costs < cost[seeds]
        front[seeds[won]], cost[seeds[won]] = number, costs[won]
    roots, widths = np.array([start.root for start in starts], float), as_float32(calibre.ravel()[places])
    taken, parent = _march(
        passable.ravel(), node, places, widths, lumen.ravel()[places], roots, strides, step_mm, cost, front
    )
    fronts = np.zeros(calibre.shape, np.uint8)
    fronts.ravel()[places] = front
    return Arrival(fronts, places[taken], parent[taken])


@kernel
def _march(
    passable: np.ndarray,
    node: np.ndarray,
    places: np.ndarray,
    calibre: np.ndarray,
    lumen: np.ndarray,
    roots: np.ndarray,
    strides: np.ndarray,
    step_mm: float,
    cost: np.ndarray,
    front: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Dijkstra's search over the `passable` voxels, each of which is a `node` and lies at one of `places`.

    The front at a node has a remembered calibre, and the length of the gap that it is in.
    """
    heap = [(0.0, 0) for _ in range(0)]  # empty, but of a known type
    widths, gaps = np.empty(len(front)), np.zeros(len(front))
    for seed in range(len(front)):
        if front[seed]:
            widths[seed] = calibre[seed]
            heapq.heappush(heap, (cost[seed] + 0.0, seed))
    taken, parent, count = np.empty(len(front), np.int32), np.full(len(front), -1, np.int32), 0
    offsets, open_ = np.empty(len(_STEPS), np.int64), np.empty(len(_STEPS), np.int64)
    for each in range(len(_STEPS)):
        offsets[each] = _STEPS[each, 0] * strides[0] + _STEPS[each, 1] * strides[1] + _STEPS[each, 2]
    while len(heap):
        spent, here = heapq.heappop(heap)
        place, narrowest, gap = places[here], widths[here], gaps[here]
        if not passable[place]:
            continue
        passable[place], taken[count] = False, here
        count += 1
        z = place // strides[0] - roots[front[here] - 1, 0]
        y = place % strides[0] // strides[1] - roots[front[here] - 1, 1]
        x = place % strides[1] - roots[front[here] - 1, 2]
        far = math.sqrt(z * z + y * y + x * x) + 1e-6
        count_open = 0
        for each in range(len(_STEPS)):  # listed first, for a branch here could not be predicted
            open_[count_open] = each
            count_open += passable[place + offsets[each]]
        for each in open_[:count_open]:
            dz, dy, dx = _STEPS[each, 0], _STEPS[each, 1], _STEPS[each, 2]
            there, length = node[place + offsets[each]], _LENGTHS[each] * step_mm
            inward = (1 - (dz * z + dy * y + dx * x) / (far * _LENGTHS[each])) / 2
            crossed = 0.0 if lumen[there] else gap + length
            width = min(calibre[there], narrowest + (calibre[there] - narrowest) * length / _RECOVERY_MM)
            total = spent + length * (1 + _INWARD_COST * inward) / (width + _LEAST_CALIBRE) ** _STEEPNESS
            if crossed <= _LONGEST_GAP_MM and total < cost[there]:
                cost[there], front[there], parent[there] = total, front[here], count - 1
                widths[there], gaps[there] = width, crossed
                heapq.heappush(heap, (total, there + 0))  # widened to the type of the heap
    return taken[:count], parent
