"""Threads for kernels that release the GIL.

Plain threads stand in for numba's `parallel=True`: they compile several times faster, survive a
fork, and can be used by several callers at once.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_THREADS = 8  # the kernels are bound by memory beyond this
_count = int(os.environ.get("LIVERFUZZYSEG_THREADS", 0)) or min(os.cpu_count() or 1, _MOST_THREADS)
_this_thread = threading.local()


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
    """Apply `function` to every item, in order. A nested call stays on its caller's thread."""
    work = list(items)
    if min(_count, len(work)) < 2 or hasattr(_this_thread, "pooled"):
        return [function(item) for item in work]
    with ThreadPoolExecutor(_count, initializer=lambda: setattr(_this_thread, "pooled", True)) as pool:
        return list(pool.map(function, work))


def slabs(shape: tuple[int, ...], voxels: int = 500_000) -> list[slice]:
    """Split the first axis into runs of about `voxels` voxels, whatever the thread count."""
    step = max(1, voxels // max(1, shape[1] * shape[2]))
    return [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]
