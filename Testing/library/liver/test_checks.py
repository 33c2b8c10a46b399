import numpy as np
import pytest

from LiverFuzzySegLib.liver.checks import check_outline, is_cut_off
from LiverFuzzySegLib.phantom.shapes import ellipsoid


def codes(ct, mask):
    return {notice.code for notice in check_outline(ct, ct.like(mask).trimmed())}


def test_a_good_outline_raises_no_doubt(coarse, found):
    assert codes(coarse.ct, found) == codes(coarse.ct, coarse.liver.voxels) == set()


@pytest.mark.parametrize("part", [np.s_[:55], np.s_[45:], np.s_[:, :, 25:]], ids=["top", "bottom", "side"])
def test_a_liver_that_is_cut_off_says_so(coarse, part):
    ct, mask = coarse.ct.like(coarse.ct.voxels[part]), coarse.liver.voxels[part]
    assert is_cut_off(ct, ct.like(mask).trimmed())
    assert "liver-cut-off" in codes(ct, mask)


@pytest.mark.parametrize("lost", range(3))
def test_a_sliver_beyond_either_border_is_not_cut_off(coarse, lost):
    first, last = np.flatnonzero(coarse.liver.voxels.any(axis=(1, 2)))[[0, -1]]
    part = np.s_[first + lost : last + 1 - lost]
    ct = coarse.ct.like(coarse.ct.voxels[part])
    assert not is_cut_off(ct, ct.like(coarse.liver.voxels[part]))


def test_an_outline_through_parenchyma_has_no_edges_and_too_little_volume(coarse):
    ball = ellipsoid(coarse.ct.grid, (90, 0, 10), (35, 35, 35)) < 1
    assert {"liver-edges", "liver-volume"} <= codes(coarse.ct, ball)


def test_a_leak_into_the_body_wall_is_irregular(coarse):
    wall = (ellipsoid(coarse.ct.grid, (0, 0, 0), (143, 94, np.inf)) > 1) & (coarse.ct.voxels > 0)
    wall[:35] = wall[60:] = False
    assert "liver-shape" in codes(coarse.ct, coarse.liver.voxels | wall)


def test_a_fatty_liver_raises_no_doubt_but_a_mirrored_one_does(coarse):
    liver = coarse.liver.voxels
    assert codes(coarse.ct.like(coarse.ct.voxels - 70 * liver), liver) == set()
    assert codes(coarse.ct.like(coarse.ct.voxels[..., ::-1]), liver[..., ::-1]) == {"liver-on-left"}


def test_a_single_voxel_is_only_too_small(coarse):
    speck = np.zeros(coarse.ct.voxels.shape, bool)
    speck[40, 50, 40] = True
    assert "liver-volume" in codes(coarse.ct, speck)
