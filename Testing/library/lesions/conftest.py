import pytest
from library.round_liver import Scan


@pytest.fixture(scope="session")
def make_scan():
    return Scan


@pytest.fixture
def scan():
    return Scan()
