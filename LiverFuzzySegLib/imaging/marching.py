"""Fast marching (Sethian, 1996). ITK's would cost every run the time and memory of loading SimpleITK."""

import heapq
import math

import numpy as np

from ..core.jit import kernel


def arrival_times(core: np.ndarray, speed: np.ndarray, spacing: np.ndarray, limit_mm: float) -> np.ndarray:
    """Return when a front from `core` reaches each voxel.

    Times are in millimetres at speed 1. They are infinite beyond the limit and where the speed is 0.
    """
    shape, inner = np.add(core.shape, 2), (slice(1, -1),) * 3  # the frame saves all checks of bounds
    open_, times = np.zeros(shape, np.float32), np.full(shape, np.inf, np.float32)
    open_[inner] = np.where(core, 0, speed)
    times[inner][core] = 0
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    _march(times.ravel(), open_.ravel(), strides, np.array(spacing, float) ** -2, float(limit_mm))
    return times[inner]


@kernel
def _march(
    times: np.ndarray, speed: np.ndarray, strides: np.ndarray, weights: np.ndarray, limit: float
) -> None:
    """Fill in the times, the earliest first. A voxel that has its time loses its speed."""
    heap = [(0.0, here) for here in range(len(times)) if times[here] == 0 and _borders(speed, here, strides)]
    while len(heap):
        time, here = heapq.heappop(heap)
        if time > 0 and speed[here] == 0:
            continue
        times[here], speed[here] = time, 0
        for side in range(6):
            there = here + (side % 2 * 2 - 1) * strides[side // 2]
            if speed[there] > 0:
                arrival = _upwind(times, there, speed[there], strides, weights)
                if arrival <= limit:
                    heapq.heappush(heap, (arrival, there))


@kernel
def _borders(speed: np.ndarray, here: int, strides: np.ndarray) -> bool:
    beside = 0.0
    for stride in strides:
        beside += speed[here - stride] + speed[here + stride]
    return beside > 0


@kernel
def _upwind(times: np.ndarray, here: int, speed: float, strides: np.ndarray, weights: np.ndarray) -> float:
    """Solve the eikonal equation from the neighbours that have their times. None is later than the answer."""
    total, first, second = 0.0, 0.0, -1 / np.float64(speed) ** 2
    for axis in range(3):
        time = np.float64(min(times[here - strides[axis]], times[here + strides[axis]]))
        if time < np.inf:
            total += weights[axis]
            first += weights[axis] * time
            second += weights[axis] * time * time
    return (first + math.sqrt(max(first * first - total * second, 0))) / total
