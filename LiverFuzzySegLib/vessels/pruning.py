"""Pruning a forest to the part that yields the greatest total prize."""

import numpy as np

from ..core.jit import kernel


@kernel
def prune(parent: np.ndarray, prize: np.ndarray, width: np.ndarray, fee: float) -> tuple[np.ndarray, ...]:
    """Keep the roots, and each node that gains more than it costs together with what is kept beyond it.

    Parameters
    ----------
    parent
        Of each node: an earlier node, or -1 for a root.
    prize
        Negative for a node that is worth keeping only as a link.
    fee
        What a child pays for branching off. The best child of each node carries on free of charge.

    Returns
    -------
    reach, widest
        For each node: the number of nodes on the longest path that is kept from it on, which is 0 if
        it goes; and the greatest `width` among it and its descendants.
    """
    gain, widest = prize.copy(), width.copy()
    best = np.zeros(len(parent), prize.dtype)
    for node in range(len(parent) - 1, -1, -1):
        gain[node] += min(best[node], fee)
        above = parent[node]
        if above >= 0:
            gain[above] += max(gain[node] - fee, 0)
            best[above] = max(best[above], gain[node])
            widest[above] = max(widest[above], widest[node])
    reach = np.ones(len(parent), np.int32)
    for node in range(len(parent)):
        above = parent[node]
        if above >= 0:
            reach[node] = reach[above] and gain[node] > (0.0 if gain[node] == best[above] else fee)
    for node in range(len(parent) - 1, -1, -1):
        if reach[node] and parent[node] >= 0:
            reach[parent[node]] = max(reach[parent[node]], reach[node] + 1)
    return reach, widest
