"""Running tasks on a Dask cluster whose workers share this computer's file system."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ..core.threads import set_thread_count
from ..errors import InputError
from .case import Outcome, Status
from .local import CRASHED, HUNG, Ended, Task

_CONNECT_SECONDS = 15
_LOOK_FOR_WORKERS_SECONDS = 2
_RESTART_SECONDS = 60


def connect(address: str) -> Any:
    """Return a client of the scheduler at this address, to be used as a context manager."""
    if not address.strip():
        raise InputError("The address of the scheduler is empty.")
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError('--scheduler needs Dask. Install it: pip install "liverfuzzyseg[dask]"') from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}. Check the address.") from error


def run_on_cluster(tasks: Sequence[Task], *, jobs: int | None, client: Any) -> Ended:
    """Yield the index and the outcome of each task as it ends.

    Each worker gets one task at a time, whatever its threads. So its memory has to hold one scan
    only, and a crash is not blamed on the tasks beside it. A task's time runs from when a worker has it.
    """
    from distributed import CancelledError, wait

    waiting = deque(range(len(tasks)))
    running: dict[Any, int] = {}
    deadlines: dict[tuple[int, str], float] = {}
    while waiting or running:
        # Counted afresh, since workers come and go. Without any, one task waits for the first.
        slots = min(max(1, len(client.nthreads())), jobs or len(tasks))
        while waiting and len(running) < slots:
            index = waiting.popleft()
            running[client.submit(_segment_case, tasks[index].call, pure=False)] = index
        with client.as_current(), suppress(TimeoutError, CancelledError):
            wait(list(running), _LOOK_FOR_WORKERS_SECONDS, return_when="FIRST_COMPLETED")
        for future in [future for future in running if future.done()]:
            yield running.pop(future), _outcome(future)
        hosts = {key: address for address, keys in client.processing().items() for key in keys}
        for future, index in list(running.items()):
            if address := hosts.get(future.key):
                now = time.monotonic()
                if now > deadlines.setdefault((index, address), now + tasks[index].limit_seconds):
                    _give_up(client, future, address)
                    yield running.pop(future), HUNG


def _give_up(client: Any, future: Any, address: str) -> None:
    """Cancel a task, and restart its worker, since Dask cannot stop a thread."""
    future.cancel()
    with suppress(ValueError, OSError):  # it has no nanny, or has gone
        client.restart_workers([address], timeout=_RESTART_SECONDS, raise_for_error=False)


def _segment_case(call: Callable[[], Outcome]) -> Outcome:
    from distributed import get_worker

    set_thread_count(get_worker().state.nthreads)
    return call()


def _outcome(future: Any) -> Outcome:
    from distributed import CancelledError, KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return CRASHED
    except CancelledError as error:
        raise ConnectionError("The Dask scheduler was lost. Run the same command to resume.") from error
    except Exception as error:
        text = f"The worker could not start ({type(error).__name__}). Is LiverFuzzySeg installed there?"
        return Outcome(Status.FAILED, text)
