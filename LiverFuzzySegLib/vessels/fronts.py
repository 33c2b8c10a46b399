"""Two fronts that compete for the veins, one from the hilum and one from the vena cava.

A front is fast in a thick, bright vein that leads away from its root. It remembers the narrowest
place it has passed and regains speed only slowly, so one that slips through a contact between the
trees takes little of the other tree before the rightful front arrives.
"""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from ..jit import kernel

PORTAL, HEPATIC = 1, 2
Q = dict(power=3.0, recover=25.0, inward=3.0, gap=8.0, least=0.05)


@dataclass(frozen=True, eq=False)
class Arrival:
    """For each voxel: the front that took it or 0, and the flat index of the voxel it came from or -1."""

    tree: np.ndarray
    previous: np.ndarray


def compete(
    calibre: np.ndarray, lumen: np.ndarray, seeds: np.ndarray, roots: np.ndarray, step_mm: float
) -> Arrival:
    """Run the fronts on an isotropic grid.

    Parameters
    ----------
    calibre
        About 1 in a trunk, less in thinner and fainter veins, and 0 where no front may pass.
    lumen
        Outside it a front dies within a few millimetres.
    seeds
        uint8: `PORTAL` or `HEPATIC` where a front starts.
    roots
        (2, 3): the voxel from which the portal and the hepatic tree fan out.
    """
    passable = np.zeros(calibre.shape, np.float32)
    passable[1:-1, 1:-1, 1:-1] = calibre[1:-1, 1:-1, 1:-1]  # the frame saves all checks of bounds
    steps = np.argwhere(np.ones((3, 3, 3))) - 1
    steps = np.ascontiguousarray(steps[steps.any(axis=1)])
    tree = seeds * (passable > 0)
    previous = np.full(calibre.size, -1, np.int32)
    strides = np.array([calibre[0].size, calibre.shape[2], 1])
    _march(
        passable.ravel(),
        lumen.ravel(),
        np.flatnonzero(tree),
        roots.astype(float),
        steps,
        strides,
        step_mm,
        tree.ravel(),
        previous,
        np.array(list(Q.values())),
    )
    return Arrival(tree, previous)


@kernel
def _march(
    calibre: np.ndarray,
    lumen: np.ndarray,
    starts: np.ndarray,
    roots: np.ndarray,
    steps: np.ndarray,
    strides: np.ndarray,
    step_mm: float,
    tree: np.ndarray,
    previous: np.ndarray,
    q: np.ndarray,
) -> None:
    """Dijkstra's search. An entry of the heap is (cost, voxel, remembered calibre, length of the gap)."""
    cheapest = np.zeros(len(calibre), np.float32)
    heap = [(0.0, start, np.float64(calibre[start]), 0.0) for start in starts]
    while len(heap):
        cost, here, narrowest, gap = heapq.heappop(heap)
        if calibre[here] == 0:
            continue
        calibre[here] = 0
        root = roots[tree[here] - 1]
        z, y, x = (
            here // strides[0] - root[0],
            here % strides[0] // strides[1] - root[1],
            here % strides[1] - root[2],
        )
        far = math.sqrt(z * z + y * y + x * x) + 1e-6
        for each in range(len(steps)):
            dz, dy, dx = steps[each, 0], steps[each, 1], steps[each, 2]
            there = here + dz * strides[0] + dy * strides[1] + dx
            if calibre[there] == 0:
                continue
            length = math.sqrt(dz * dz + dy * dy + dx * dx)
            inward = (1 - (dz * z + dy * y + dx * x) / (far * length)) / 2
            length *= step_mm
            crossed = 0.0 if lumen[there] else gap + length
            width = min(calibre[there], narrowest + (calibre[there] - narrowest) * length / q[1])
            total = cost + length * (1 + q[2] * inward) / (width + q[4]) ** q[0]
            if crossed <= q[3] and (tree[there] == 0 or total < cheapest[there]):
                cheapest[there], tree[there], previous[there] = total, tree[here], here
                heapq.heappush(heap, (total, there, width, crossed))
