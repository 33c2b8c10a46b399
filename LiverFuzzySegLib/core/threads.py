"""Threads for kernels that release the GIL.

Plain threads stand in for numba's `parallel=True`: they compile several times faster, survive a
fork, and can be used by several callers at once.
"""

import os
import threading
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache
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

    The caller works too. Calls can be nested, and a caller that waits helps with what it waits for.
    """
    listed = list(items)
    if min(_count, len(listed)) < 2:
        return [function(item) for item in listed]
    batch = _Batch(function, listed)
    _crew(_count, os.getpid()).finish(batch)
    if batch.errors:
        raise batch.errors[min(batch.errors)]
    return batch.results


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """Run independent jobs side by side, and return their results."""
    return map_threads(lambda job: job(), jobs)


_within: ContextVar[tuple["_Batch", ...]] = ContextVar("within", default=())


class _Batch:
    """The tasks of one call. Its `lineage` holds the batches from whose tasks it was called."""

    def __init__(self, function: Callable[[Any], Any], items: list[Any]) -> None:
        self.function, self.items, self.lineage = function, items, _within.get()
        self.results: list[Any] = [None] * len(items)
        self.errors: dict[int, BaseException] = {}
        self.started = self.ended = 0

    def run(self, index: int) -> None:
        outer = _within.set((*self.lineage, self))
        try:
            if not self.errors or index < min(self.errors):
                self.results[index] = self.function(self.items[index])
        except BaseException as error:
            self.errors[index] = error
        _within.reset(outer)


class _Crew:
    """Helpers that stay, for a new thread takes milliseconds to reach a core."""

    def __init__(self, helpers: int) -> None:
        self._open: list[_Batch] = []  # the oldest first, whose tasks are the longest
        self._changed = threading.Condition()
        for _ in range(helpers):
            threading.Thread(target=self._work, daemon=True).start()

    def finish(self, batch: _Batch) -> None:
        with self._changed:
            self._open.append(batch)
            self._changed.notify_all()
        try:
            self._work(batch)
        except KeyboardInterrupt as stop:  # an exit crashes while a helper is still at work
            batch.errors[-1] = stop
            self._work(batch)

    def _work(self, awaited: _Batch | None = None) -> None:
        while awaited is None or awaited.ended < len(awaited.items):
            self._do_one(awaited)

    def _do_one(self, awaited: _Batch | None) -> None:
        """Run a task that brings `awaited` nearer to its end, or wait for a change."""
        with self._changed:
            useful = (each for each in self._open if awaited in (None, each, *each.lineage))
            if (batch := next(useful, None)) is None:
                if awaited is None or awaited.ended < len(awaited.items):
                    self._changed.wait()
                return
            index, batch.started = batch.started, batch.started + 1
            if batch.started == len(batch.items):
                self._open.remove(batch)
        batch.run(index)
        with self._changed:
            batch.ended += 1
            if batch.ended == len(batch.items) and batch is not awaited:
                self._changed.notify_all()


@cache
def _crew(count: int, process: int) -> _Crew:
    """Return the helpers of a process, so that a fork gets its own."""
    return _Crew(count - 1)


def slabs(shape: tuple[int, ...], voxels: int = 500_000) -> list[slice]:
    """Split the first axis into runs of about `voxels` voxels, whatever the thread count."""
    step = max(1, voxels // max(1, shape[1] * shape[2]))
    return [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]


def voxelwise(formula: Callable[..., np.ndarray], dtype: type, *images: np.ndarray) -> np.ndarray:
    """Return `formula(*images)`, worked out slab by slab: on all threads, and without large temporaries."""
    if images[0].size <= _CACHED_VOXELS:
        return np.ascontiguousarray(formula(*images), dtype)
    out: np.ndarray = np.empty(images[0].shape, dtype)

    def work(slab: slice) -> None:
        out[slab] = formula(*(image[slab] for image in images))

    map_threads(work, slabs(out.shape, _CACHED_VOXELS))
    return out
