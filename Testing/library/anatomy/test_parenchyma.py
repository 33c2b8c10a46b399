import numpy as np
import pytest
from library.round_liver import Scan

from LiverFuzzySegLib.anatomy.parenchyma import model_parenchyma


@pytest.fixture
def scan():
    return Scan()


def model(scan, ct=None):
    return model_parenchyma(ct or scan.ct, scan.volume(scan.liver).trimmed())


def test_the_level_is_that_of_parenchyma_beside_a_uniform_cyst_of_a_third_of_the_liver(scan):
    cyst = scan.paint(scan.ball((0, 0, 0), 68), 10)
    scan.noise[cyst] /= 6
    assert model(scan).level_hu == pytest.approx(110, abs=2)


def test_the_value_at_which_a_windowed_scan_saturates_is_not_the_level(scan):
    scan.paint(scan.ball((0, 0, 0), 70), 300)
    assert model(scan, scan.volume(np.minimum(scan.ct.voxels, 160))).level_hu == pytest.approx(110, abs=2)


def test_the_field_follows_uneven_enhancement_but_not_a_lesion(scan):
    scan.hu += scan.ras[..., 0] / 8 * scan.liver
    scan.paint(scan.ball((0, 0, 0), 30), 50)
    found = model(scan)
    left, middle, right = (found.expected_hu[found.grid.voxel_at((r, 0, 0))] for r in (-35, 0, 35))
    assert right - left > 4
    assert middle == pytest.approx(110, abs=2)
