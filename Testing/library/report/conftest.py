import pytest

from LiverFuzzySegLib.phases.study import with_phases


@pytest.fixture(scope="session")
def true_study(study):
    """The true outlines of the phantom, with its other phases aligned."""
    phantom, scans = study
    return with_phases(phantom.findings(), scans)
