import numpy as np
import pytest

from LiverFuzzySegLib.core.ranks import quantile, rank


@pytest.mark.parametrize("count", [1, 2, 9, 160])
def test_order_statistics_match_numpy(count):
    values, order = (
        np.random.default_rng(count).integers(9, size=(2, count)).astype(float),
        np.empty(count, int),
    )
    for share in (0, 0.06, 0.5, 1):
        np.testing.assert_allclose(quantile(values, share), np.quantile(values, share, axis=1))
    rank(values[0], order)
    np.testing.assert_array_equal(order, values[0].argsort(kind="stable"))
