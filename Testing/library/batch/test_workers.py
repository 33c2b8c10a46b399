import os
import time
from functools import partial

import psutil
import pytest

from LiverFuzzySegLib.batch.case import Outcome, Status
from LiverFuzzySegLib.batch.local import CRASHED, HUNG, Task, run_locally

DONE = Outcome(Status.DONE)
GOOD, CRASHING = Task(partial(Outcome, Status.DONE)), Task(partial(os._exit, 1))
GB = 10**9


def test_a_crash_costs_only_its_own_task():
    ended = list(run_locally([GOOD, CRASHING, GOOD, GOOD], jobs=2, memory_bytes=8 * GB))
    assert dict(ended) == {0: DONE, 1: CRASHED, 2: DONE, 3: DONE}
    assert ended[-1] == (1, CRASHED)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_hung_task_is_given_up_and_its_process_ended(jobs):
    before = set(psutil.Process().children())
    hanging = Task(partial(time.sleep, 10**6), limit_seconds=0.1)
    ended = list(run_locally([hanging, GOOD, GOOD], jobs=jobs, memory_bytes=8 * GB))
    assert sorted(ended, key=lambda each: each[0]) == [(0, HUNG), (1, DONE), (2, DONE)]
    assert not any(
        "spawn_main" in " ".join(each.cmdline()) for each in {*psutil.Process().children()} - before
    )


def test_a_task_that_crashed_is_tried_again(tmp_path):
    script = "import os\nif not mark.exists(): mark.touch(); os._exit(1)"
    task = Task(partial(exec, script, {"mark": tmp_path / "crashed"}))
    assert list(run_locally([task], jobs=1, memory_bytes=GB)) == [(0, None)]


@pytest.mark.parametrize(
    ("memory_gb", "scan_gb", "processes"), [(8, 0.1, 2), (8, 2, 1), (1, 0.001, 1), (0.1, 5, 1)]
)
def test_only_as_many_run_at_once_as_the_memory_holds(memory_gb, scan_gb, processes):
    tasks = [Task(os.getpid, int(scan_gb * GB))] * 4
    pids = dict(run_locally(tasks, jobs=2, memory_bytes=int(memory_gb * GB)))
    assert len(pids) == 4
    assert len(set(pids.values())) == processes
    assert not any(map(psutil.pid_exists, pids.values()))
