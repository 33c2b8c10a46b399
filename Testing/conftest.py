"""Fixtures that many subjects share. They import lazily, because the Slicer tests have no numba."""

import pytest


@pytest.fixture(scope="session")
def phantom():
    from LiverFuzzySegLib.phantom.abdomen import make_phantom

    return make_phantom((2.5, 1.5, 1.5))


@pytest.fixture(scope="session")
def true_findings(phantom):
    return phantom.findings()


@pytest.fixture(scope="session")
def findings(phantom):
    """What the pipeline finds in the phantom when it is given the liver."""
    from LiverFuzzySegLib.pipeline import segment

    return segment(phantom.ct, phantom.liver)
