import os
import threading

import numpy as np
import pytest

from LiverFuzzySegLib import InputError
from LiverFuzzySegLib.core import threads


@pytest.fixture(params=[1, 3], autouse=True)
def count(request, monkeypatch):
    monkeypatch.setattr(threads, "_count", request.param)


def test_nested_calls_finish_and_keep_their_order():
    table = threads.map_threads(lambda row: threads.map_threads(lambda n: 10 * row + n, range(10)), range(20))
    assert np.ravel(table).tolist() == list(range(200))


def test_an_error_in_any_item_reaches_the_caller():
    with pytest.raises(IndexError):
        threads.map_threads(lambda n: [0, 1, 2][n], range(9))


def test_the_first_of_several_errors_is_the_one_that_is_raised():
    with pytest.raises(KeyError, match="2"):
        threads.map_threads({0: 0, 1: 1}.__getitem__, range(9))


def test_a_caller_that_waits_helps_with_the_work_that_it_waits_for(monkeypatch):
    monkeypatch.setattr(threads, "_count", 2)
    caller, both = threading.current_thread(), threading.Barrier(2, timeout=30)

    def job():
        both.wait()
        return threading.current_thread() is caller or sorted(threads.together(both.wait, both.wait)) == [
            0,
            1,
        ]

    assert threads.together(job, job) == [True, True]


def test_an_interrupt_reaches_a_waiting_caller_only_after_its_helper_has_ended(monkeypatch):
    monkeypatch.setattr(threads, "_count", 2)
    caller, both, ended = threading.current_thread(), threading.Barrier(2, timeout=30), []
    changed = threads._crew(2, os.getpid())._changed
    interrupted, waits_on = threading.Event(), threading.Event()

    def wait(really=changed.wait):
        if threading.current_thread() is caller:
            if not interrupted.is_set():
                interrupted.set()
                raise KeyboardInterrupt
            waits_on.set()
        really()

    def job():
        both.wait()
        if threading.current_thread() is not caller:
            ended.append(waits_on.wait(30))

    monkeypatch.setattr(changed, "wait", wait)
    with pytest.raises(KeyboardInterrupt):
        threads.together(job, job)
    assert ended == [True]


def test_a_formula_by_slabs_gives_what_it_does_at_once():
    first, second = np.random.default_rng(0).random((2, 21, 150, 150))
    np.testing.assert_array_equal(threads.voxelwise(np.less, bool, first, second), first < second)


def test_no_threads_at_all_is_refused():
    with pytest.raises(InputError):
        threads.set_thread_count(0)
