"""Slicer's end of the worker process. Nothing here blocks, and nothing uses a thread."""

import logging
import os
import shutil
import subprocess
import tempfile
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import IO

from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.worker.messages import Cancel, Key, Reply, Request, Started, Status
from LiverFuzzySegLib.worker.transport import Incoming, Outgoing

from ..setup import dependencies
from ..steps import Steps
from .queue import JobError

_LOG_BYTES = 4000  # of the worker's last words, for the error log


class WorkerClient:
    """Starts the worker when it is needed, and again whenever it has gone.

    Attributes
    ----------
    held
        The keys of the voxels that the worker has.
    seconds
        How long the last task took within the worker.
    """

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.held: frozenset[Key] = frozenset()
        self.seconds, self._owesReply = 0.0, False
        self._received, self._log = bytearray(), b""

    @property
    def running(self) -> bool:
        """Whether there is a worker."""
        return self.process is not None and self.process.poll() is None

    def ready(self) -> Steps:
        """Wait until a worker is idle. The reply to a cancelled request is dropped here."""
        while self.running and self._owesReply:
            self._messages()
            yield None
        if not self.running:
            self._start()
            yield _("Starting"), 0.0
            yield from self._reply(_("Starting"), starting=True)

    def send(self, request: Request, stage: str) -> Steps:
        """Have an idle worker answer a request, and return the value."""
        folder = None
        try:
            folder = Path(tempfile.mkdtemp(prefix="LiverFuzzySeg-"))
            self._write(Outgoing(Started(folder)))
            outgoing = Outgoing(request)
            yield from _paced(outgoing.write_arrays(folder / "request"), stage, 0)
            self._write(outgoing)
            self._owesReply = True
            incoming = yield from self._reply(stage)
            yield from _paced(incoming.read_arrays(folder / "reply"), stage, 1)
        except OSError as error:
            text = _("The temporary folder cannot be used: {cause}. Free some disk space and try again.")
            raise JobError(text.format(cause=error.strerror)) from error
        finally:
            if self._owesReply:
                self._write(Outgoing(Cancel()))
            if folder is not None:
                shutil.rmtree(folder, ignore_errors=True)
        self.seconds = incoming.message.seconds
        return _valueOf(incoming.message)

    def stop(self) -> None:
        """End the worker. It exits by itself when its input closes."""
        process, self.process, self.held, self._owesReply = self.process, None, frozenset(), False
        if process is None:
            return
        for pipe in (process.stdin, process.stdout, process.stderr):
            assert pipe is not None
            with suppress(OSError):
                pipe.close()
        try:
            process.wait(0.2)
        except subprocess.TimeoutExpired:
            dependencies.kill(process)

    def _start(self) -> None:
        self.stop()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = dependencies.start_module("LiverFuzzySegLib.worker", **pipes)
        for pipe in (self.process.stdout, self.process.stderr):
            assert pipe is not None
            os.set_blocking(pipe.fileno(), False)
        self._received, self._log, self._owesReply = bytearray(), b"", True

    def _write(self, outgoing: Outgoing) -> None:
        if self.process is not None and self.process.stdin is not None:
            with suppress(OSError):  # a worker that has gone is noticed while waiting for its reply
                self.process.stdin.write(outgoing.line)
                self.process.stdin.flush()

    def _reply(self, stage: str, *, starting: bool = False) -> Steps:
        while True:
            running = self.running
            for incoming in self._messages():
                if not isinstance(incoming.message, Status):
                    return incoming
                yield incoming.message.stage or stage, incoming.message.done
            if not running:
                log = self._log.decode(errors="replace")
                logging.warning("The LiverFuzzySeg worker ended: %s", log)
                self.stop()
                if starting:  # it has seen no scan yet, so its words name no patient
                    text = _("The computation could not start: {cause}")
                    raise JobError(text.format(cause=dependencies.last_line(log)))
                raise JobError(
                    _(
                        "The computation stopped unexpectedly, perhaps for lack of memory. "
                        "Nothing was changed. Try again."
                    )
                )
            yield None

    def _messages(self) -> list[Incoming]:
        if self.process is None:
            return []
        self._log = (self._log + _available(self.process.stderr))[-_LOG_BYTES:]
        *lines, self._received = (self._received + _available(self.process.stdout)).split(b"\n")
        messages = [Incoming(bytes(line)) for line in lines]
        if messages and isinstance(messages[-1].message, Reply):
            self._owesReply, self.held = False, messages[-1].message.held
        return messages


def _available(pipe: IO[bytes] | None) -> bytes:
    assert pipe is not None
    chunks = []
    with suppress(BlockingIOError):
        while chunk := os.read(pipe.fileno(), 1 << 16):
            chunks.append(chunk)
    return b"".join(chunks)


def _paced(slabs: Generator[None, None, None], stage: str, done: float) -> Steps:
    try:
        for _slab in slabs:
            yield stage, done
    finally:
        slabs.close()  # Windows cannot remove a folder while a file in it is open


def _valueOf(reply: Reply) -> object:
    if reply.refusal:
        raise InputError(reply.refusal)
    if reply.failure:
        if reply.details:
            logging.error("%s", reply.details)
        raise JobError(reply.failure)
    return reply.value
