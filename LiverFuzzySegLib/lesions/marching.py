"""Fast marching (Sethian, 1996): when a front that leaves a core reaches each voxel."""

import heapq

import numpy as np

from ..imaging import filters
from ..jit import kernel


def arrival_times(core: np.ndarray, speed: np.ndarray, spacing: np.ndarray, limit: float) -> np.ndarray:
    """Solve |grad T| = 1 / speed with T = 0 in `core`.

    Times are in millimetres at unit speed. They are infinite beyond `limit` and where the speed is 0.
    """
    times = np.pad(np.where(core, np.float32(0), np.float32(np.inf)), 1, constant_values=np.inf)
    rim = np.pad(core & (filters.minimum(core, 1, 2) == 0), 1)
    pace = np.pad(np.where(core, 0, speed).astype(np.float32), 1)
    strides = np.array([times[0].size, times.shape[2], 1], np.int64)
    _march(times.ravel(), pace.ravel(), np.flatnonzero(rim), strides, np.array(spacing, float), float(limit))
    return times[1:-1, 1:-1, 1:-1]


@kernel
def _march(
    times: np.ndarray,
    speed: np.ndarray,
    rim: np.ndarray,
    strides: np.ndarray,
    spacing: np.ndarray,
    limit: float,
) -> None:
    """Work on flat arrays with a frame of speed 0. A voxel's speed is zeroed once its time is final."""
    front = [(0.0, voxel) for voxel in rim]
    while front:
        time, voxel = heapq.heappop(front)
        if time > 0 and speed[voxel] == 0:
            continue
        speed[voxel] = 0
        for side in range(6):
            other = voxel + strides[side // 2] * (2 * (side % 2) - 1)
            if speed[other] > 0:
                arrival = _upwind(times, speed, other, strides, spacing)
                if arrival <= limit and arrival < times[other]:
                    times[other] = arrival
                    heapq.heappush(front, (arrival, other))


@kernel
def _upwind(
    times: np.ndarray, speed: np.ndarray, voxel: int, strides: np.ndarray, spacing: np.ndarray
) -> float:
    """Solve the quadratic for one voxel from its final neighbours, taking the earliest axes first."""
    arrival, used = np.inf, 0
    a, b, c = 0.0, 0.0, -1.0 / speed[voxel] ** 2
    for _ in range(3):
        earliest, along = np.inf, 0
        for side in range(6):
            other = voxel + strides[side // 2] * (2 * (side % 2) - 1)
            if not used & (1 << side // 2) and speed[other] == 0 and times[other] < earliest:
                earliest, along = times[other], side // 2
        if earliest >= arrival:
            break
        used |= 1 << along
        weight = 1 / spacing[along] ** 2
        a, b, c = a + weight, b + weight * earliest, c + weight * earliest**2
        arrival = (b + np.sqrt(max(b * b - a * c, 0.0))) / a
    return arrival
