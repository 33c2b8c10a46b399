"""Threads for kernels that release the GIL.

Plain threads stand in for numba's `parallel=True`: they compile several times faster, survive a
fork, and can be used by several callers at once.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_THREADS = 8  # the kernels are bound by memory beyond this
_CACHED_VOXELS = 150_000
_count = int(os.environ.get("LIVERFUZZYSEG_THREADS", 0)) or min(os.cpu_count() or 1, _MOST_THREADS)


def thread_count() -> int:
    """Return how many threads a computation may use."""
    return _count


def set_thread_count(count: int) -> None:
    """Set how many threads a computation may use. No result depends on it."""
    global _count
    if count < 1:
        raise InputError(f"The number of threads must be 1 or more, not {count}.")
    _count = count


def map_threads(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Apply `function` to every item, and return the results in order.

    The caller works too and never waits for a helper that has not started, so calls can be nested.
    """
    listed = list(items)
    if min(_count, len(listed)) < 2:
        return [function(item) for item in listed]
    results: list[Any] = [None] * len(listed)

    def store(index: int) -> None:
        results[index] = function(listed[index])

    waiting = deque(partial(store, index) for index in range(len(listed)))
    helpers = [_pool(_count, os.getpid()).submit(_work, waiting) for _ in listed[1:_count]]
    try:
        _work(waiting)
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """Run independent jobs side by side, and return their results."""
    return map_threads(lambda job: job(), jobs)


def _work(waiting: deque[partial[None]]) -> None:
    """Do tasks until none is left. A helper that never starts holds on to nothing but the empty queue."""
    try:
        while True:
            try:
                task = waiting.popleft()
            except IndexError:
                return
            task()
    finally:
        waiting.clear()  # after an error, the others need not go on


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """Return helpers that stay, for a new thread takes milliseconds to reach a core. A fork gets its own."""
    return ThreadPoolExecutor(count - 1)


def slabs(shape: tuple[int, ...], voxels: int = 500_000) -> list[slice]:
    """Split the first axis into runs of about `voxels` voxels, whatever the thread count."""
    step = max(1, voxels // max(1, shape[1] * shape[2]))
    return [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]


def voxelwise(formula: Callable[..., np.ndarray], dtype: type, *images: np.ndarray) -> np.ndarray:
    """Return `formula(*images)`, worked out slab by slab: on all threads, and without large temporaries."""
    parts = slabs(images[0].shape, _CACHED_VOXELS)
    if len(parts) < 2:
        return np.ascontiguousarray(formula(*images), dtype)
    out: np.ndarray = np.empty(images[0].shape, dtype)

    def work(slab: slice) -> None:
        out[slab] = formula(*(image[slab] for image in images))

    map_threads(work, parts)
    return out
