"""Disjoint sets for kernels, as an array in which each member points to itself or to an earlier one."""

import numpy as np

from .jit import kernel


@kernel
def unite(forest: np.ndarray, one: int, other: int) -> None:
    """Join the sets of two members, by Rem's method."""
    while forest[one] != forest[other]:
        if forest[one] < forest[other]:
            one, other = other, one
        above = forest[one]
        forest[one], one = forest[other], above


@kernel
def number(forest: np.ndarray) -> int:
    """Replace each pointer by the number of its set, from 0 in the order of first members, and count them."""
    count = 0
    for member in range(len(forest)):
        is_first = forest[member] == member
        forest[member] = count if is_first else forest[forest[member]]
        count += is_first
    return count
