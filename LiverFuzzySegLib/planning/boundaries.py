"""From landmarks to labels: the main plane, two upright ones, two levels and the caudate lobe."""

from collections.abc import Mapping

import numpy as np

from ..core.grid import Grid
from ..core.jit import kernel
from ..core.threads import map_threads, slabs
from ..core.volume import Volume
from ..errors import InputError
from ..result.findings import Point
from .terms import LANDMARKS

Landmarks = Mapping[str, Point]

_CAUDATE_RADII_MM = np.array([35.0, 25.0, 45.0])  # across, front to back, head to foot
_LEFT_OF_CAVA_MM = 20.0  # no part of the right liver reaches further
_SHORTEST_BASE_MM = 5.0  # two landmarks closer than this give a plane no direction
_STEEPEST = np.cos(np.radians(50))  # of the main plane's tilt
_TIE_MM = 1e-3  # so that rounding never decides a voxel that lies exactly on a plane
_RIGHT, _ANTERIOR, _SUPERIOR = np.eye(3)


def label_segments(organ: Volume, landmarks: Landmarks) -> np.ndarray:
    """Return the Couinaud number of each voxel of the organ, and 0 outside. IV is 9 above and 10 below."""
    at = {name: np.array(point) for name, point in landmarks.items()}
    sides = [  # a normal and a point, in the order in which the kernel reads them
        (main_normal(at), at["middle-root"]),
        (_upright(at, "cava", "right-vein", _RIGHT), at["cava"]),
        (_upright(at, "left-portal", "umbilical", _ANTERIOR), at["left-portal"]),
        (_SUPERIOR, at["right-portal"]),
        (_SUPERIOR, at["left-portal"]),
        (_RIGHT, at["cava"] - _LEFT_OF_CAVA_MM * _RIGHT),
        *((axis, at["caudate"]) for axis in np.diag(1 / _CAUDATE_RADII_MM)),
    ]
    grid, labels = organ.grid, np.zeros(organ.voxels.shape, np.uint8)
    origin = grid.to_ras(np.zeros(3))
    forms = np.array([[*grid.steps @ normal, (origin - point) @ normal] for normal, point in sides])
    forms[:6, 3] += _TIE_MM
    inside = np.ascontiguousarray(organ.voxels)

    def label(slab: slice) -> None:
        labels[slab] = inside[slab]
        _label(labels[slab], slab.start, forms)

    map_threads(label, slabs(labels.shape))
    return labels


def beyond_plane(grid: Grid, plane: tuple[Point, Point]) -> np.ndarray:
    """Return the voxels of a grid on the plane, or on the side to which its normal points."""
    normal = np.divide(plane[1], np.abs(plane[1]).max())
    slope, start = grid.steps @ normal, (grid.to_ras(np.zeros(3)) - plane[0]) @ normal + _TIE_MM
    k, j, i = (index * step for index, step in zip(np.indices(grid.shape, sparse=True), slope, strict=True))
    return j + i > -start - k


def main_normal(at: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the normal, towards the right liver, of the plane through the middle vein and the fossa."""
    normal = _upright(at, "middle-root", "middle-tip", _RIGHT + _ANTERIOR)
    course, to_fossa = at["middle-tip"] - at["middle-root"], at["fossa"] - at["middle-root"]
    if abs(to_fossa @ normal) < _TIE_MM**2:
        return normal
    tilted = np.cross(to_fossa, course)
    if tilted @ normal <= _STEEPEST * np.linalg.norm(tilted):
        raise InputError(
            f"The landmark '{LANDMARKS['fossa']}' must lie below the middle hepatic vein, not beside it."
        )
    return tilted / np.linalg.norm(tilted)


def _upright(at: Mapping[str, np.ndarray], start: str, end: str, usual: np.ndarray) -> np.ndarray:
    """Return the normal of the upright plane through two landmarks: clockwise, seen from the head."""
    right, anterior, _ = course = at[end] - at[start]
    if course @ usual < _SHORTEST_BASE_MM * np.linalg.norm(usual):
        where = " and ".join(
            word for word, part in zip(("to the right", "in front"), usual, strict=False) if part
        )
        raise InputError(f"The landmark '{LANDMARKS[end]}' must lie {where} of '{LANDMARKS[start]}'.")
    return np.array([anterior, -right, 0]) / np.hypot(right, anterior)


@kernel
def _label(labels: np.ndarray, first_slice: int, forms: np.ndarray) -> None:
    """Replace each 1 by a Couinaud number. Each row of `forms` is linear in (k, j, i, 1)."""
    row, slope = np.empty(9), forms[:, 2].copy()
    for k in range(labels.shape[0]):
        for j in range(labels.shape[1]):
            for n in range(9):
                row[n] = forms[n, 0] * (k + first_slice) + forms[n, 1] * j + forms[n, 3]
            for i in range(labels.shape[2]):
                if not labels[k, j, i]:
                    continue
                across, back, up = row[6] + slope[6] * i, row[7] + slope[7] * i, row[8] + slope[8] * i
                if across * across + back * back + up * up < 1:
                    continue
                if row[0] + slope[0] * i > 0 and row[5] + slope[5] * i > 0:
                    upper = row[3] + slope[3] * i > 0
                    if row[1] + slope[1] * i > 0:
                        labels[k, j, i] = 7 if upper else 6
                    else:
                        labels[k, j, i] = 8 if upper else 5
                elif row[2] + slope[2] * i > 0:
                    labels[k, j, i] = 9 if row[4] + slope[4] * i > 0 else 10
                else:
                    labels[k, j, i] = 2 if row[4] + slope[4] * i > 0 else 3
