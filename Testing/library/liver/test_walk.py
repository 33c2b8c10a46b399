import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph, linalg

from LiverFuzzySegLib.liver.masses import _contracted
from LiverFuzzySegLib.liver.walk import settle


def random_borders(rng, regions=40, borders=150):
    pairs = rng.integers(regions, size=(2, borders))
    return pairs[:, pairs[0] != pairs[1]]


@pytest.mark.parametrize("seed", range(5))
def test_the_shares_solve_the_linear_system_and_lie_between_0_and_1(seed):
    rng = np.random.default_rng(seed)
    pairs, (as_liver, as_other) = random_borders(rng), rng.random((2, 40)) ** 4 + 0.01
    conductance = rng.uniform(0.01, 3, pairs.shape[1])
    share = settle(pairs, conductance, as_liver + as_other, as_liver, np.ones(40))
    links = sparse.csr_array((conductance, pairs), shape=(40, 40))
    system = csgraph.laplacian(links + links.T) + sparse.diags_array(as_liver + as_other)
    assert share == pytest.approx(linalg.spsolve(system.tocsc(), as_liver), abs=2e-3)
    assert share.min() > 0 and share.max() < 1


@pytest.mark.parametrize("seed", range(5))
def test_merged_borders_add_up_and_their_contrast_keeps_its_direction(seed):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(6, size=(2, 60))
    sums = rng.random((60, 3))
    ends, totals = _contracted(pairs, sums, 6)
    expected = np.zeros((6, 6, 3))
    for (first, second), each in zip(pairs.T, sums, strict=True):
        if first != second:
            expected[min(first, second), max(first, second)] += each * (1, np.sign(second - first), 1)
    assert len(totals) == np.count_nonzero(expected[..., 0])
    assert totals == pytest.approx(expected[*ends])
