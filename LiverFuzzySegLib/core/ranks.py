"""Order statistics of short lists, on which numpy's own spend most of their time in Python."""

import numpy as np

from .jit import kernel


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Return what `np.quantile` does along the last axis."""
    ordered, place = np.sort(values), share * (values.shape[-1] - 1)
    below = ordered[..., int(place)]
    return below + (ordered[..., min(int(place) + 1, values.shape[-1] - 1)] - below) * (place % 1)


def weighted_quantile(samples: np.ndarray, weights: np.ndarray, share: float | np.ndarray) -> np.ndarray:
    """Return a quantile, or several, of each column of (n, columns), interpolated to move smoothly."""
    found = []
    for column in samples.T:
        order = column.argsort()
        sorted_weights = weights[order] + 1e-12
        running = sorted_weights.cumsum()
        found.append(np.interp(share * running[-1], running - sorted_weights / 2, column[order]))
    return np.array(found)


@kernel
def rank(values: np.ndarray, order: np.ndarray) -> None:
    """Write a stable `argsort` by counting. For a hundred values that is as fast, and compiles far sooner."""
    for n in range(len(values)):
        place = 0
        for other in range(len(values)):
            place += (values[other] < values[n]) | ((values[other] == values[n]) & (other < n))
        order[place] = n
