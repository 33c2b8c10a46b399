"""The body's own sides and ends, read from the liver and not from the file.

A converter can mirror a scan or turn it head to foot, and in situs inversus the body is mirrored itself.
"""

from dataclasses import dataclass

import numpy as np

from ..core.volume import Volume
from ..imaging import filters
from .coarse import GRID_MM, WINDOW_HU, halved

# Usual values, rounded from the reference livers. Each sign is divided by its own, so it usually counts 1.
_TAPER_LEFT, _TAPER_DOWN = 0.55, 0.38  # skewness: the bulk lies on the right and under the dome
_LEFT_IS_HIGH, _LEFT_IS_FRONT = 0.37, 0.38  # correlation: the left lobe lies high and in front
_SPINE_MM = np.array([85.0, 65.0])  # behind the liver's centroid and to its left
_LUNG_ABOVE = 0.5  # more of the upper surface than of the lower has gas beyond it
_CONVINCING = -0.8  # of the sum of the signs, which is usually 2 to 3. A round liver says nothing


@dataclass(frozen=True)
class Orientation:
    """Along which axes the body runs against the scan's stated directions."""

    upside_down: bool = False
    back_to_front: bool = False
    mirrored: bool = False

    @property
    def is_usual(self) -> bool:
        """Whether the body lies as the file says."""
        return self == Orientation()

    @property
    def reflection(self) -> np.ndarray:
        """The 4 x 4 transform of RAS space that puts the body right. It is its own inverse."""
        return np.diag(np.where([self.mirrored, self.back_to_front, self.upside_down, False], -1.0, 1.0))

    @property
    def description(self) -> str:
        """What is reversed, as in "left and right"."""
        names = "head and feet", "front and back", "left and right"
        flips = self.upside_down, self.back_to_front, self.mirrored
        return ", and ".join(name for name, flipped in zip(names, flips, strict=True) if flipped)


def find_orientation(scan: Volume, liver: np.ndarray, spine: np.ndarray | None) -> Orientation:
    """Weigh the liver's shape, its place beside the spine, and the lung above it, in a coarse scan."""
    points = np.argwhere(liver[::2, ::2, ::2]) * 2.0
    if not len(points):
        return Orientation()
    up, back, left = ((points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1)).T
    to_spine = np.zeros(2) if spine is None else (scan.grid.to_index(spine) - points.mean(axis=0))[1:]
    behind, beside = np.clip(to_spine * GRID_MM / _SPINE_MM, -1, 1)
    sides = np.mean(left**3) / _TAPER_LEFT + 1.5 * beside
    sign = -1 if sides < _CONVINCING else 1
    fronts = 1.5 * behind - sign * np.mean(back * left) / _LEFT_IS_FRONT
    ends = sign * np.mean(up * left) / _LEFT_IS_HIGH - np.mean(up**3) / _TAPER_DOWN
    ends += 2 * lung_above(scan, liver) / _LUNG_ABOVE
    return Orientation(*(bool(each < _CONVINCING) for each in (ends, fronts, sides)))


def lung_above(scan: Volume, liver: np.ndarray) -> float:
    """Return the share of the liver's upper surface that has gas close beyond it, less that of the lower."""
    shape = filters.gaussian(halved(liver), 2 * GRID_MM, 5)
    rise = filters.derivative(shape, np.ones(3), 0) * (shape < 0.5)
    gas = filters.minimum(halved(scan.voxels), 2 * GRID_MM, 4 * GRID_MM) < WINDOW_HU[0] + 15
    above, below = np.maximum(-rise, 0), np.maximum(rise, 0)
    return float(above[gas].sum() / (above.sum() + 1) - below[gas].sum() / (below.sum() + 1))
