"""Starts the host, and fails a test on anything that Slicer would only have printed."""

import atexit

import pytest
from host import startup


def pytest_configure():
    startup.start()


def pytest_sessionfinish(exitstatus):
    startup.stop()
    atexit.register(startup.leave, int(exitstatus))


@pytest.fixture(autouse=True)
def _nothing_went_wrong_unseen():
    from host import problems

    yield
    if found := problems.take():
        pytest.fail("\n".join(found), pytrace=False)
