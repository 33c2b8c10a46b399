"""Following an upright structure from slice to slice."""

import numpy as np
from scipy import ndimage


def best_upright_path(merit: np.ndarray, step_cost: float, diagonal_cost: float) -> np.ndarray:
    """Return the [j, i] index in each slice of the path with the greatest merit (Viterbi's algorithm).

    Between two slices it may move to a neighbouring voxel, at a cost.
    """
    cost = np.array([0, step_cost, diagonal_cost])[np.add.outer([1, 0, 1], [1, 0, 1])]
    totals = [merit[0]]
    for layer in merit[1:]:
        totals.append(layer + ndimage.grey_dilation(totals[-1], structure=-cost, mode="nearest"))
    path = [np.array(np.unravel_index(totals[-1].argmax(), merit.shape[1:]))]
    for total in totals[-2::-1]:
        j, i = path[-1]
        options = np.pad(total, 1, constant_values=-np.inf)[j : j + 3, i : i + 3] - cost
        path.append(path[-1] + np.unravel_index(options.argmax(), (3, 3)) - 1)
    return np.array(path[::-1])
