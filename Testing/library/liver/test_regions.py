import itertools

import numpy as np
import pytest
from scipy import ndimage

from LiverFuzzySegLib.liver.regions import Regions


def random_regions(seed, shape=(6, 7, 8)):
    rng = np.random.default_rng(seed)
    edges, mask = rng.random(shape, np.float32), rng.random(shape) < 0.85
    return Regions.of(edges, mask), edges, mask


@pytest.mark.parametrize("seed", range(4))
def test_regions_are_connected_and_cover_exactly_the_mask(seed):
    regions, _, mask = random_regions(seed)
    assert np.array_equal(regions.labels > 0, mask)
    assert all(ndimage.label(regions.labels == number)[1] == 1 for number in range(1, len(regions.sizes)))


@pytest.mark.parametrize("seed", range(4))
def test_borders_count_every_face_between_two_regions(seed):
    regions, edges, _ = random_regions(seed)
    layers = [np.moveaxis(regions.labels, axis, 0) for axis in range(3)]
    sides = np.sort(np.hstack([[each[:-1].ravel(), each[1:].ravel()] for each in layers]), axis=0)
    pairs, faces = np.unique(sides[:, sides[0] != sides[1]], axis=1, return_counts=True)
    order = np.lexsort(regions.pairs[::-1])
    assert np.array_equal(regions.pairs[:, order], pairs)
    assert np.array_equal(regions.faces[order], faces)
    lower = regions.along(regions.across(regions.labels).min(axis=0))
    assert np.allclose(lower, regions.pairs[0])
    assert np.allclose(regions.mean(edges), ndimage.mean(edges, regions.labels, range(len(regions.sizes))))


def test_a_plateau_does_not_fall_into_single_voxels():
    regions = Regions.of(np.zeros((12, 12, 12), np.float32), np.ones((12, 12, 12), bool))
    assert len(regions.sizes) - 1 == 4**3


@pytest.mark.parametrize("seed", range(10))
def test_no_set_of_regions_is_cheaper_than_the_cut(seed):
    regions, _, _ = random_regions(seed, (3, 3, 4))
    rng, count = np.random.default_rng(seed), len(regions.sizes)
    borders, costs = rng.integers(0, 6, len(regions.faces)) * 1.0, rng.integers(-4, 9, count) * 1.0
    costs[-1], held = np.inf, np.arange(count) == 1

    def price(chosen):
        return costs[chosen].sum() + borders[np.logical_xor(*chosen[regions.pairs])].sum()

    options = (np.array([False, True, *rest]) for rest in itertools.product((False, True), repeat=count - 2))
    chosen = regions.cut(borders, costs, held)
    assert chosen[1] and not chosen[0]
    assert price(chosen) == min(map(price, options))
