"""Reading an image at scattered points between its voxels."""

import numpy as np

from ..core.jit import kernel


def sampled(voxels: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return float32 values at fractional indices, of shape (3, ...), and where these lie in the array."""
    values, within = np.empty(index.shape[1:], np.float32), np.empty(index.shape[1:], bool)
    voxels, index = (np.require(each, np.float32, ["C", "W"]) for each in (voxels, index))
    interpolate(voxels, index.reshape(3, -1), values.reshape(-1), within.reshape(-1))
    return values, within


@kernel
def interpolate(voxels: np.ndarray, index: np.ndarray, values: np.ndarray, within: np.ndarray) -> None:
    """Interpolate linearly. Beyond the array its border repeats."""
    depth, height, width = voxels.shape
    for n in range(len(values)):
        k, next_k, dk, in_k = _neighbours(index[0, n], depth)
        j, next_j, dj, in_j = _neighbours(index[1, n], height)
        i, next_i, di, in_i = _neighbours(index[2, n], width)
        a = voxels[k, j, i] + di * (voxels[k, j, next_i] - voxels[k, j, i])
        b = voxels[k, next_j, i] + di * (voxels[k, next_j, next_i] - voxels[k, next_j, i])
        c = voxels[next_k, j, i] + di * (voxels[next_k, j, next_i] - voxels[next_k, j, i])
        d = voxels[next_k, next_j, i] + di * (voxels[next_k, next_j, next_i] - voxels[next_k, next_j, i])
        near, far = a + dj * (b - a), c + dj * (d - c)
        values[n], within[n] = near + dk * (far - near), in_k & in_j & in_i


@kernel
def _neighbours(at: np.float32, length: int) -> tuple[np.uint64, np.uint64, np.float32, np.bool_]:
    """Return the voxels on either side of a position, the share of the second, and whether it is covered."""
    held = np.minimum(at, np.float32(length - 1)) if at > 0 else np.float32(0)
    low, covered = int(held), (at >= -0.5) & (at <= length - 0.5)
    return np.uint64(low), np.uint64(min(low + 1, length - 1)), np.float32(held - low), covered
