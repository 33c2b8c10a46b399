"""How much each voxel looks like the axis of a bright tube, from the eigenvalues of the Hessian.

The measure follows the line filter of Sato et al. (1998). It departs from it in having a linear
penalty along the tube, which keeps the result in the image's own unit and costs no exponential.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..core.jit import kernel
from ..core.threads import map_threads, slabs
from .filters import gaussian

_PARTS = 4  # for the threads
_GAIN = 4.0  # a Gaussian tube of height h, filtered at its own sigma, bends by h / 4
_RISING_PENALTY = 0.25  # a dip along a tube is a narrowing, and is forgiven more readily than a peak


def tubularity(
    voxels: np.ndarray, spacing: np.ndarray, sigmas_mm: Sequence[float], where: np.ndarray | None = None
) -> np.ndarray:
    """Return the strongest line response over some scales, as float32 in the unit of `voxels`.

    The axis of a tube with a Gaussian profile gets about its height above the surroundings. Sheets,
    the centres of balls and anything dark get 0, as does the outermost layer of the array.

    Parameters
    ----------
    sigmas_mm
        The scales, ascending.
    where
        The voxels to evaluate; all by default. The others get 0.
    """
    wanted = np.ones(voxels.shape, bool) if where is None else np.ascontiguousarray(where)
    best = np.zeros(voxels.shape, np.float32)
    for sigma in sigmas_mm:
        _raise_to_scale(best, gaussian(voxels, spacing, sigma), wanted, sigma / np.asarray(spacing, float))
    return best


def directions(smooth: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Return unit vectors along the bright tubes of a smooth, isotropic image at (n, 3) voxels."""

    def at(offset: np.ndarray) -> np.ndarray:
        return smooth.ravel()[np.ravel_multi_index(tuple((index + offset).T), smooth.shape, mode="clip")]

    hessians, axes = np.zeros((len(index), 3, 3), smooth.dtype), np.eye(3, dtype=int)
    for row, column in zip(*np.tril_indices(3), strict=True):  # `eigh` reads only these
        a, b = axes[row], axes[column]
        hessians[:, row, column] = at(a + b) + at(-a - b) - at(a - b) - at(b - a)
    return np.concatenate(
        map_threads(lambda part: np.linalg.eigh(part)[1][:, :, 2], np.array_split(hessians, _PARTS))
    )


def _raise_to_scale(best: np.ndarray, smooth: np.ndarray, wanted: np.ndarray, sigmas: np.ndarray) -> None:
    map_threads(lambda slab: _respond(smooth, wanted, sigmas, slab.start, slab.stop, best), slabs(best.shape))


@kernel
def _respond(
    f: np.ndarray, wanted: np.ndarray, sigmas: np.ndarray, first: int, stop: int, best: np.ndarray
) -> None:
    """Raise `best` to the response at one scale, whose sigma is given in voxels along each axis."""
    sz, sy, sx = sigmas[0], sigmas[1], sigmas[2]
    for z in range(max(first, 1), min(stop, f.shape[0] - 1)):
        below, here, above = f[z - 1], f[z], f[z + 1]
        for y in range(1, f.shape[1] - 1):
            for x in range(1, f.shape[2] - 1):
                if not wanted[z, y, x]:
                    continue
                twice = 2 * here[y, x]
                zz = (below[y, x] + above[y, x] - twice) * sz * sz
                yy = (here[y - 1, x] + here[y + 1, x] - twice) * sy * sy
                xx = (here[y, x - 1] + here[y, x + 1] - twice) * sx * sx
                if zz + yy + xx >= 0:
                    continue
                zy = (above[y + 1, x] - above[y - 1, x] - below[y + 1, x] + below[y - 1, x]) * sz * sy / 4
                zx = (above[y, x + 1] - above[y, x - 1] - below[y, x + 1] + below[y, x - 1]) * sz * sx / 4
                yx = (here[y + 1, x + 1] - here[y + 1, x - 1] - here[y - 1, x + 1] + here[y - 1, x - 1]) / 4
                best[z, y, x] = max(best[z, y, x], _line(zz, yy, xx, zy, zx, yx * sy * sx))


@kernel
def _line(zz: float, yy: float, xx: float, zy: float, zx: float, yx: float) -> float:
    """Return the response for one Hessian, by the trigonometric solution of its cubic."""
    mean = (zz + yy + xx) / 3
    a, b, c = zz - mean, yy - mean, xx - mean
    spread = math.sqrt((a * a + b * b + c * c + 2 * (zy * zy + zx * zx + yx * yx)) / 6) + 1e-20
    determinant = a * (b * c - yx * yx) - zy * (zy * c - yx * zx) + zx * (zy * yx - b * zx)
    # cos(acos(r) / 3) is smooth in h = sqrt((1 + r) / 2). This fit is right to 1e-5, and far faster.
    h = math.sqrt(max(0.0, min(1.0, 0.5 + determinant / (4 * spread * spread * spread))))
    cosine = 0.5000012 + h * (
        0.5772584 + h * (-0.1099451 + h * (0.047799 + h * (-0.0193057 + h * 0.0041931)))
    )
    along = mean + 2 * spread * cosine
    steepest = mean - spread * (cosine + math.sqrt(max(0.0, 3 - 3 * cosine * cosine)))
    across = 3 * mean - along - steepest
    return _GAIN * (-across - (-along if along < 0 else _RISING_PENALTY * along))
