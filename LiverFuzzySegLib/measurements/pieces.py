"""The connected pieces of a slice, for processes that have numpy but no SciPy."""

import numpy as np


def label_pieces(inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Label the pieces that are joined by edges or corners, in a slice whose border is empty.

    Returns
    -------
    labels
        From 0, and -1 outside.
    extents
        The height and the width of each piece, in pixels.
    """
    width = inside.shape[1]
    starts, stops = (np.flatnonzero(np.diff(inside.ravel())) + 1).reshape(-1, 2).T
    # A run of pixels touches a range of the runs in the next row.
    first = np.searchsorted(stops, starts + width)
    counts = np.searchsorted(starts, stops + width, "right") - first
    upper = np.repeat(np.arange(len(starts)), counts)
    lower = np.arange(len(upper)) + np.repeat(first + counts - counts.cumsum(), counts)
    roots, pieces = np.unique(_roots(len(starts), upper, lower), return_inverse=True)
    labels = np.full(inside.shape, -1)
    labels[inside] = np.repeat(pieces, stops - starts)
    low, high = np.full((len(roots), 2), inside.size), np.zeros((len(roots), 2), int)
    np.minimum.at(low, pieces, np.column_stack(np.divmod(starts, width)))
    np.maximum.at(high, pieces, np.column_stack(np.divmod(stops - 1, width)))
    return labels, high - low + 1


def _roots(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return for each of `count` nodes the lowest one that the given edges join it to."""
    roots = np.arange(count)
    while not np.array_equal(ends := roots[first], others := roots[second]):
        np.minimum.at(roots, np.maximum(ends, others), np.minimum(ends, others))
        while not np.array_equal(roots, roots[roots]):
            roots = roots[roots]
    return roots
