"""Running tasks in processes on this computer, within its memory."""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait

import psutil

from ..core.threads import set_thread_count, thread_count
from .case import Outcome, Status

Ended = Generator[tuple[int, Outcome], None, None]

_WORKER_BYTES = 700_000_000  # the libraries, and the working grids of one liver
_SCAN_COPIES = 3
_LOOK_SECONDS = 1  # between two looks at the clock
_DYING_SECONDS = 10  # a process that waits for a lost disk may outlive its kill
CRASHED = Outcome(
    Status.FAILED, "The process that worked on this scan crashed more than once, perhaps for lack of memory."
)
HUNG = Outcome(
    Status.FAILED,
    "The work on this scan did not end in time, and was given up. Run the batch again, or raise --timeout.",
)


@dataclass(frozen=True)
class Task:
    """A call that can be pickled, the size of the scan that it reads, and the time that it may take."""

    call: Callable[[], Outcome]
    size_bytes: int = 0
    limit_seconds: float = math.inf


def run_locally(tasks: Sequence[Task], *, jobs: int | None, memory_bytes: int) -> Ended:
    """Yield the index and the outcome of each task as it ends.

    A task whose process dies is tried once more, at the end and alone, in case its neighbours had
    taken the memory. One that exceeds its time is killed, and not tried again.
    """
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    count = max(1, min(jobs or cores, len(tasks), memory_bytes // _WORKER_BYTES))
    crashed = []
    for index, outcome in _run(tasks, range(len(tasks)), count, memory_bytes):
        if outcome is CRASHED:
            crashed.append(index)
        else:
            yield index, outcome
    yield from _run(tasks, crashed, 1, memory_bytes)


def _run(tasks: Sequence[Task], indices: Sequence[int], count: int, memory: int) -> Ended:
    waiting, room = deque(indices), memory - count * _WORKER_BYTES
    idle: list[_Worker] = []
    busy: dict[_Worker, int] = {}

    def fits(index: int) -> bool:
        return _SCAN_COPIES * sum(tasks[each].size_bytes for each in (index, *busy.values())) <= room

    try:
        while waiting or busy:
            while waiting and len(busy) < count and (not busy or fits(waiting[0])):
                worker = idle.pop() if idle else _Worker(max(1, thread_count() // count))
                busy[worker] = waiting.popleft()
                worker.give(tasks[busy[worker]])
            ready = wait([worker.pipe for worker in busy], _LOOK_SECONDS)
            for worker in [worker for worker in busy if worker.pipe in ready]:
                if (outcome := worker.take()) is not CRASHED:
                    idle.append(worker)
                yield busy.pop(worker), outcome
            for worker in [worker for worker in busy if worker.is_hung()]:
                worker.stop()
                yield busy.pop(worker), HUNG
    finally:
        for worker in (*idle, *busy):
            worker.stop()


class _Worker:
    """A process that takes one call at a time, so that a crash is the fault of a known task."""

    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, threads), daemon=True)
        self._process.start()
        theirs.close()
        self._deadline = math.inf
        self._sender: threading.Thread | None = None

    def give(self, task: Task) -> None:
        self._deadline = time.monotonic() + task.limit_seconds
        # The names of a long series fill the pipe, and a process that hangs at its start never reads them.
        self._sender = threading.Thread(target=self._send, args=(task.call,), daemon=True)
        self._sender.start()

    def is_hung(self) -> bool:
        return time.monotonic() > self._deadline and not wait([self.pipe], 0)

    def _send(self, call: Callable[[], Outcome]) -> None:
        with suppress(OSError):  # it has died, which `take` reports
            self.pipe.send(call)

    def take(self) -> Outcome:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.stop()
            return CRASHED

    def stop(self) -> None:
        self._process.kill()
        self._process.join(_DYING_SECONDS)
        if self._sender:
            self._sender.join(_DYING_SECONDS)
        self.pipe.close()


def _serve(pipe: Connection, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, which ends its workers
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    set_thread_count(threads)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(pipe.recv()())


def _exit_with_parent() -> None:
    """End at once if the parent is killed, so that no orphan writes while a resumed run does."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
