import pytest
import scanfiles


@pytest.fixture(scope="session")
def scan():
    return scanfiles.noise_scan()
