import itertools

import numpy as np
import pytest

from LiverFuzzySegLib.vessels.pruning import prune


def worth(kept, parent, prize, fee):
    children = np.bincount(parent[1:][kept[1:]], minlength=len(parent))
    return prize[kept].sum() - fee * np.maximum(children - 1, 0).sum()


@pytest.mark.parametrize("seed", range(20))
def test_no_other_subtree_is_worth_more(seed):
    rng = np.random.default_rng(seed)
    parent = np.array([-1, *(rng.integers(node) for node in range(1, 9))], np.int32)
    prize = rng.normal(0.3, 1, 9).astype(np.float32)
    choices = (np.array([True, *rest]) for rest in itertools.product((False, True), repeat=8))
    best = max(worth(kept, parent, prize, 0.5) for kept in choices if kept[parent[1:][kept[1:]]].all())
    reach, _ = prune(parent, prize, prize, 0.5)
    assert worth(reach > 0, parent, prize, 0.5) == pytest.approx(best, abs=1e-5)


def test_a_faint_stretch_stays_for_what_lies_beyond_it_and_a_faint_tip_goes():
    prize, width = np.float32([[1, -1, -1, 5, -1], [1, 2, 9, 4, 3]])
    reach, widest = prune(np.arange(-1, 4, dtype=np.int32), prize, width, 0.5)
    assert reach.tolist() == [4, 3, 2, 1, 0]
    assert widest.tolist() == [9, 9, 9, 4, 3]
