"""The worker's loop: one request at a time, with a thread that listens for a cancel or Slicer's exit."""

import inspect
import os
import queue
import shutil
import sys
import threading
import time
import traceback
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from ..errors import Cancelled, InputError
from ..report.folder import ExportError, WriteError
from .messages import Cancel, Reply, Request, Started, Status
from .store import Store
from .transport import Incoming, Outgoing

_GRACE_SECONDS = 1.0  # a stage that does not notice a cancel in this time is ended with the process
_COMPILING = "Preparing for this computer (only once, up to a minute)"


class _Server:
    def __init__(self) -> None:
        # Whatever a package prints must not land among the messages.
        self._pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        # On Windows, loading numpy's DLLs waits for any thread that is reading standard input itself.
        self._input = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
        from . import (
            tasks,  # before the worker says that it is ready, so that a broken package stops its start
        )

        self._tasks = tasks
        self._sending = threading.Lock()
        self._requests: queue.SimpleQueue[Incoming] = queue.SimpleQueue()
        self._cancelled, self._finished = threading.Event(), threading.Event()
        self._interruptible = False
        self._folder: Path | None = None
        self._store = Store()
        self._stage, self._done = "", 0.0

    def run(self) -> NoReturn:
        threading.Thread(target=self._listen, daemon=True).start()
        answer = Outgoing(Reply())
        while True:
            self._interruptible = False
            self._finished.set()
            self._send(answer)
            answer = self._answer(self._requests.get())

    def _listen(self) -> None:
        for line in self._input:
            incoming = Incoming(line)
            if isinstance(incoming.message, Started):
                self._folder = incoming.message.folder
            elif isinstance(incoming.message, Cancel):
                self._cancelled.set()
                if not self._finished.wait(_GRACE_SECONDS) and self._interruptible:
                    break
            else:
                self._cancelled.clear()
                self._finished.clear()
                self._requests.put(incoming)
        self._exit()

    def _exit(self) -> NoReturn:
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)
        os._exit(0)

    def _send(self, outgoing: Outgoing) -> None:
        try:
            with self._sending:
                self._pipe.write(outgoing.line)
                self._pipe.flush()
        except OSError:
            self._exit()

    def _answer(self, incoming: Incoming) -> Outgoing:
        folder = self._folder
        assert folder is not None
        try:
            deque(incoming.read_arrays(folder / "request"), 0)
            answer = Outgoing(self._call(incoming.message))
            deque(answer.write_arrays(folder / "reply"), 0)
        except Exception as error:
            answer = Outgoing(replace(_explained(error), held=self._store.held()))
        if self._cancelled.is_set():
            shutil.rmtree(folder, ignore_errors=True)
        return answer

    def _call(self, request: Request) -> Reply:
        from ..core.jit import on_first_compilation

        function = getattr(self._tasks, request.task)
        args, kwargs = self._store.resolve(request)
        # Work that reports no progress is short, and is left to finish. So is work that writes files,
        # which takes a `checkpoint` instead, so that it can clear up after itself.
        parameters = inspect.signature(function).parameters
        self._interruptible = "progress" in parameters
        kwargs |= dict.fromkeys(parameters.keys() & {"progress", "checkpoint"}, self._progress)
        self._stage, self._done = "", 0.0
        with on_first_compilation(lambda: self._send(Outgoing(Status(_COMPILING, self._done)))):
            started = time.perf_counter()
            value = function(*args, **kwargs)
            seconds = time.perf_counter() - started
            if request.as_changes:
                value = self._store.changes(value, request.into_blank)
        return Reply(value, self._store.held(), seconds)

    def _progress(self, stage: str, done: float) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        if stage != self._stage or abs(done - self._done) >= 0.01:
            self._stage, self._done = stage, float(done)
            self._send(Outgoing(Status(stage, self._done)))


def _explained(error: Exception) -> Reply:
    if isinstance(error, InputError):
        return Reply(refusal=str(error))
    if isinstance(error, MemoryError):
        return Reply(
            failure="There is not enough memory. Close other scans, or crop this one to the abdomen."
        )
    if isinstance(error, WriteError | ExportError):
        return Reply(failure=str(error))
    if isinstance(error, OSError):  # its text would hold a path, and a path may name the patient
        return Reply(failure=f"A file could not be written or read: {error.strerror or 'unknown cause'}.")
    failure = f"The computation failed ({type(error).__name__}). Slicer's error log has the details."
    return Reply(failure=failure, details="".join(traceback.format_exception(error)))


def serve() -> NoReturn:
    """Answer requests until standard input closes."""
    _Server().run()
