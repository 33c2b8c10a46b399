import pytest

from LiverFuzzySegLib.liver.extraction import find_liver
from LiverFuzzySegLib.phantom.abdomen import make_phantom


@pytest.fixture(scope="session")
def coarse():
    return make_phantom((3, 2.5, 2.5))


@pytest.fixture(scope="session")
def found(coarse):
    return find_liver(coarse.ct).mask.on(coarse.ct.grid)
