"""Finding the landmarks: the liver's shape says where each usually lies, and the veins correct that.

No step needs a branch to be traced or named, so a tree that is partly mislabelled does little harm.
Positions are RAS millimetres. `docs/methods/planning.md` gives the origin of the constants.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..result.findings import Findings, Point
from .fissures import Line, Sign, fit_line
from .survey import STEP_MM, Survey, survey

# Usual anatomy: round means of the reference livers.
_CAVA_DEPTH = 0.38  # of the way from the back of the liver to its front
_MIDDLE_DEGREES, _MIDDLE_LEFT_MM = 50.0, 10.0  # the middle vein joins the cava's left front
_MIDDLE_WALL_MM = 2.0  # the boundary runs this far to the left of the vein's axis
_UMBILICAL_DEGREES, _UMBILICAL_LEFT_MM = 18.0, 15.0
_RIGHT_PORTAL_BELOW_MM = 15.0  # the liver's centroid
_SEGMENT_III_SHARE = 0.3  # of the left lateral section
_CAUDATE_LEFT_MM, _CAUDATE_FRONT_MM = 10.0, 10.0  # of the cava
_CAUDATE_BELOW_MM = 5.0  # the liver's centroid

_MIDDLE_SPREADS, _UMBILICAL_SPREADS = (10.0, 10.0), (13.0, 13.0)  # millimetres and degrees
_PIVOT_MM = 50.0  # this far from the cava, a fissure's shift and its turn are least related
_CONFLUENCE_ABOVE_MM = 30.0  # the liver's centroid: the slice that shows the three hepatic veins
_CLEAR_VEIN = 0.2  # of `Survey.portal` and `hepatic`: a vein 4 mm wide
_CLEAR_CLEFT_MM, _CLEAR_BAY_MM = 8.0, 10.0
_THIN_EDGE_MM = 10.0


def find_landmarks(findings: Findings) -> tuple[dict[str, Point], list[str]]:
    """Return the landmarks, and the names of those that should rest on a vein but found none."""
    seen = survey(findings)
    height = seen.points[:, 2].mean()
    cava, cava_seen, right_seen = _cava(seen, height)
    middle, middle_seen = _middle_fissure(seen, cava, height)
    umbilical = _umbilical_fissure(seen, cava, height)
    right_portal, right_portal_seen = _right_portal(seen, cava, height)
    left_level, left_portal_seen = _left_portal_level(seen, cava, umbilical)
    upper = height + _CONFLUENCE_ABOVE_MM
    found = {
        "cava": (cava, upper, cava_seen),
        "right-vein": (np.add(cava, (70, 0)), upper, right_seen),
        "middle-root": (middle.at(-35, -_MIDDLE_WALL_MM), upper, middle_seen),
        "middle-tip": (middle.at(35, -_MIDDLE_WALL_MM), upper, middle_seen),
        "umbilical": (umbilical.at(40), left_level, True),
        "left-portal": (umbilical.at(0), left_level, left_portal_seen),
        "right-portal": (right_portal[:2], right_portal[2], right_portal_seen),
        "caudate": (np.add(cava, (-_CAUDATE_LEFT_MM, _CAUDATE_FRONT_MM)), height - _CAUDATE_BELOW_MM, True),
    }
    points = {
        name: (float(place[0]), float(place[1]), float(level)) for name, (place, level, _) in found.items()
    }
    return points, [name for name, (*_, guided) in found.items() if not guided]


def _cava(seen: Survey, height: float) -> tuple[np.ndarray, bool, bool]:
    """Return where the right hepatic vein meets the cava, and whether each of the two was seen.

    The cava is oblique and the vein curves, so the mean with the shape's estimate is the steadier.
    """
    back, front = np.quantile(seen.points[:, 1], (0.005, 0.995))
    usual = np.array([_medial_notch(seen), back + _CAVA_DEPTH * (front - back)])
    level = height + _CONFLUENCE_ABOVE_MM / 2
    trunk = np.array([np.interp(level, seen.cava[:, 2], each) for each in seen.cava.T])
    cava_seen = _thickest(seen, seen.hepatic, trunk, (10, 10, 25))[1]
    trunk = trunk if cava_seen else np.r_[usual, level]
    between = (usual + trunk[:2]) / 2
    near_root = (between[0] + 25, between[1], height + _CONFLUENCE_ABOVE_MM)
    vein, vein_seen = _thickest(seen, seen.hepatic, near_root, (6, 12, 25))
    return np.array([between[0], (usual[1] + trunk[1] + vein[1]) / 3]), cava_seen, vein_seen


def _medial_notch(seen: Survey) -> float:
    """Return how far to the right the liver's shadow from above is indented for the cava and the spine."""
    right, anterior, _ = (axis[0] for axis in seen.axes)
    behind_left = seen.points.mean(0) - 20
    distance = np.hypot(right - behind_left[0], anterior - behind_left[1])
    distance[STEP_MM * seen.liver.sum(axis=0) > _THIN_EDGE_MM] = np.inf
    nearness = np.exp((distance.min() - distance) / 4)
    return float((nearness * right).sum() / nearness.sum())


def _middle_fissure(seen: Survey, cava: np.ndarray, height: float) -> tuple[Line, bool]:
    """Follow the middle hepatic vein and the fossa of the gallbladder.

    High in the liver a thick vein on this course is the middle one, whichever tree it was given to.
    """
    usual = Line(Line(cava, _MIDDLE_DEGREES).at(_PIVOT_MM, -_MIDDLE_LEFT_MM), _MIDDLE_DEGREES)
    high = np.clip((seen.axes[2] - height - 5) / 20, 0, 1).astype(np.float32)
    vein = (np.maximum(seen.hepatic, seen.portal) * seen.liver * high).max(axis=0)
    signs = [Sign(vein, (-20, 30), _CLEAR_VEIN / 2), Sign(seen.bay_mm, (0, 50), _CLEAR_BAY_MM)]
    line, clear = fit_line(seen, usual, _MIDDLE_SPREADS, signs)
    return line, clear[0]


def _umbilical_fissure(seen: Survey, cava: np.ndarray, height: float) -> Line:
    """Follow the cleft of the round ligament, and the left portal vein in it, below the hepatic veins."""
    usual = Line(Line(cava, _UMBILICAL_DEGREES).at(_PIVOT_MM, -_UMBILICAL_LEFT_MM), _UMBILICAL_DEGREES)
    low = np.clip((height + _CONFLUENCE_ABOVE_MM + 10 - seen.axes[2]) / 30, 0, 1).astype(np.float32)
    signs = [
        Sign(seen.cleft_mm, (-10, 55), _CLEAR_CLEFT_MM, weight=1.5),
        Sign((seen.portal * low).max(axis=0) ** 2, (-5, 30), _CLEAR_VEIN),
    ]
    return fit_line(seen, usual, _UMBILICAL_SPREADS, signs)[0]


def _right_portal(seen: Survey, cava: np.ndarray, height: float) -> tuple[np.ndarray, bool]:
    """Return where the right portal vein divides."""
    usual = (cava[0] + 40, cava[1] + 15, height - _RIGHT_PORTAL_BELOW_MM)
    return _thickest(seen, seen.portal, usual, (10, 15, 20))


def _left_portal_level(seen: Survey, cava: np.ndarray, umbilical: Line) -> tuple[float, bool]:
    """Return the mean of the left portal vein's level and the one that gives segment III its usual share."""
    lateral = seen.points[(umbilical.rightward_mm(seen.points) < 0) & (seen.points[:, 1] > cava[1] + 25)]
    levels = (lateral if len(lateral) else seen.points)[:, 2]
    # A quantile of whole slices would move in steps.
    usual = np.quantile(levels, _SEGMENT_III_SHARE + np.linspace(-0.05, 0.05, 11)).mean()
    vein, vein_seen = _thickest(seen, seen.portal, (*umbilical.at(15), usual), (10, 12, 20))
    return float(usual + vein[2]) / 2, vein_seen


def _thickest(
    seen: Survey, veins: np.ndarray, usual: ArrayLike, spreads_mm: ArrayLike
) -> tuple[np.ndarray, bool]:
    """Return the middle of the thickest vein near its usual place and True, or that place and False."""
    usual, spreads = np.asarray(usual, float), np.asarray(spreads_mm, float)
    index = np.flatnonzero(veins > _CLEAR_VEIN / 2)
    points = seen.grid.to_ras(np.column_stack(np.unravel_index(index, veins.shape)))
    calibre, away = veins.ravel()[index], np.square((points - usual) / spreads).sum(axis=1)
    if not ((calibre > _CLEAR_VEIN) & (away < 2**2)).any():
        return usual, False
    return np.average(points, axis=0, weights=calibre**4 * np.exp(-away / 2)), True
