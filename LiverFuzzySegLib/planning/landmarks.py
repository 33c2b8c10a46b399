"""Finding the landmarks: from the named veins, else from thick veins near their usual places, else by shape.

Positions are RAS millimetres. `docs/methods/planning.md` gives the origin of the constants.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..anatomy.survey import Anatomy
from ..core.threads import together
from ..core.volume import indices
from ..errors import InputError
from ..imaging.grading import bell
from ..result.findings import Findings, Point
from ..vessels.courses import Course
from ..vessels.names import courses
from .choices import FOSSA_DROP_MM
from .fissures import Line, Sign, fit_line
from .survey import STEP_MM, Survey

Veins = Mapping[str, Course]

# Usual anatomy, which says where to look and stands in for a vein that does not show.
_CAVA_DEPTH = 0.38  # of the way from the back of the liver to its front
_CAVA_RADIUS_MM = 10.0  # the middle vein joins its left wall, and the caudate lobe lies at its left front
_MIDDLE_DEGREES = 50.0
_UMBILICAL_DEGREES, _UMBILICAL_LEFT_MM = 18.0, 15.0
_RIGHT_PORTAL_MM = np.array([40.0, 15.0, -15.0])  # from the cava, at the height of the liver's centroid
_SEGMENT_III_SHARE = 0.3  # of the left lateral section

_MIDDLE_SPREADS, _UMBILICAL_SPREADS = (10.0, 10.0), (13.0, 13.0)  # millimetres and degrees
_PIVOT_MM = 50.0  # this far from the cava, a fissure's shift and its turn are least related
_CONFLUENCE_ABOVE_MM = 30.0  # the liver's centroid: the slice that shows the three hepatic veins
_CLEAR_VEIN = 0.2  # of `Survey.portal` and `hepatic`: a vein 4 mm wide
_CLEAR_CLEFT_MM, _CLEAR_BAY_MM = 8.0, 10.0
_THIN_EDGE_MM = 10.0
_RIGHT_TRUNK_MM = 40.0  # of the right hepatic vein; further out it sweeps backwards and fans out
_PAST_FORK_MM = 12.0  # of the right portal vein's two branches, which still run at its level
_UMBILICAL_QUANTILE = 0.9  # the left portal vein climbs to the fissure, and runs level in it
_FOSSA_WIDTH_MM, _FOSSA_ML = 12.0, 10.0  # a shallower hollow says little


def find_landmarks(findings: Findings, anatomy: Anatomy) -> tuple[dict[str, Point], list[str]]:
    """Return the landmarks, and the names of those that should rest on a vein but found none.

    Raises `InputError` unless the body lies as the scan says.
    """
    seen = Survey.of(findings)
    if not anatomy.orientation.is_usual:
        raise InputError(
            f"The liver lies as if {anatomy.orientation.description} were swapped, so its Couinaud segments "
            "cannot be named. Unless this is situs inversus or follows a resection, export the scan again."
        )
    together(lambda: seen.cleft_mm, lambda: seen.bays, lambda: seen.points, lambda: seen.portal)
    veins, height = courses(findings), seen.points[:, 2].mean()
    upper = height + _CONFLUENCE_ABOVE_MM
    cava, right_depth, right_seen = _cava(seen, veins, anatomy.cava, height)
    (middle, middle_level, middle_seen), umbilical = together(
        lambda: _middle_fissure(seen, veins, cava, height),
        lambda: _umbilical_fissure(seen, veins, cava, height),
    )
    right_portal, right_portal_seen = _right_portal(seen, veins, cava, height)
    left_level, left_portal_seen = _left_portal_level(seen, veins, cava, umbilical)
    found = {
        "cava": ((cava[0], right_depth), upper, True),
        "right-vein": ((cava[0] + 70, right_depth), upper, right_seen),
        "middle-root": (middle.at(-35), middle_level, middle_seen),
        "middle-tip": (middle.at(35), middle_level, middle_seen),
        "fossa": (*_fossa(seen, middle, middle_level), True),
        "umbilical": (umbilical.at(40), left_level, True),
        "left-portal": (umbilical.at(0), left_level, left_portal_seen),
        "right-portal": (right_portal[:2], right_portal[2], right_portal_seen),
        "caudate": (np.add(cava, (-_CAVA_RADIUS_MM, _CAVA_RADIUS_MM)), height, True),
    }
    points = {
        name: (float(place[0]), float(place[1]), float(level)) for name, (place, level, _) in found.items()
    }
    return points, [name for name, (*_, guided) in found.items() if not guided]


def _start(vein: Course, length_mm: float) -> np.ndarray:
    """Return points a millimetre apart along the first stretch of a vein."""
    return vein.evenly(1).points[: int(length_mm) + 1]


def _cava(seen: Survey, veins: Veins, track: np.ndarray, height: float) -> tuple[np.ndarray, float, bool]:
    """Return where the cava lies, the coronal plane of the right hepatic vein, and whether that was seen.

    The cava is oblique, so the mean with the liver's notch for it is the steadier.
    """
    back, front = np.quantile(seen.points[:, 1], (0.005, 0.995))
    notch = np.array([_medial_notch(seen), back + _CAVA_DEPTH * (front - back)])
    trunk = np.array(
        [np.interp(height + _CONFLUENCE_ABOVE_MM / 2, track[:, 2], each) for each in track.T[:2]]
    )
    between = (notch + trunk) / 2
    if named := veins.get("right-hepatic"):
        vein, vein_seen = _start(named, _RIGHT_TRUNK_MM).mean(axis=0), True
    else:
        near_root = (between[0] + 25, between[1], height + _CONFLUENCE_ABOVE_MM)
        vein, vein_seen = _thickest(seen, seen.hepatic, near_root, (6, 12, 25))
    cava = np.array([between[0], (notch[1] + trunk[1] + vein[1]) / 3])
    return cava, vein[1] if named else cava[1], vein_seen


def _medial_notch(seen: Survey) -> float:
    """Return how far to the right the liver's shadow from above is indented for the cava and the spine."""
    right, anterior, _ = (axis[0] for axis in seen.axes)
    behind_left = np.array([each.mean() for each in seen.points.T]) - 20
    distance = np.hypot(right - behind_left[0], anterior - behind_left[1])
    distance[STEP_MM * seen.liver.sum(axis=0) > _THIN_EDGE_MM] = np.inf
    nearness = np.exp((distance.min() - distance) / 4)
    return float((nearness * right).sum() / nearness.sum())


def _middle_fissure(seen: Survey, veins: Veins, cava: np.ndarray, height: float) -> tuple[Line, float, bool]:
    """Follow the middle hepatic vein and the fossa of the gallbladder. The vein's level is returned too.

    Where it has no name, a thick vein on this course high in the liver stands in, of whichever tree.
    """
    usual = Line(Line(cava, _MIDDLE_DEGREES).at(_PIVOT_MM, -_CAVA_RADIUS_MM), _MIDDLE_DEGREES)
    bay = Sign(STEP_MM * seen.bays.sum(axis=0), (0, 50), _CLEAR_BAY_MM)
    if named := veins.get("middle-hepatic"):
        points = named.evenly(STEP_MM).points
        return fit_line(seen, usual, _MIDDLE_SPREADS, [bay], points)[0], points[:, 2].mean(), True
    high = np.clip((seen.axes[2] - height - 5) / 20, 0, 1).astype(np.float32)
    vein = (np.maximum(seen.hepatic, seen.portal) * seen.liver * high).max(axis=0)
    line, clear = fit_line(seen, usual, _MIDDLE_SPREADS, [Sign(vein, (-20, 30), _CLEAR_VEIN / 2), bay])
    return line, height + _CONFLUENCE_ABOVE_MM, clear[0]


def _fossa(seen: Survey, middle: Line, level: float) -> tuple[np.ndarray, float]:
    """Return the point under the middle vein towards which the main plane tilts, and its level."""
    hollow = seen.grid.to_ras(indices(seen.bays))
    aside = middle.rightward_mm(hollow)
    ahead = (hollow[:, :2] - middle.point) @ (middle.at(1) - middle.point) > 0
    weights = bell(aside, _FOSSA_WIDTH_MM) * (ahead & (hollow[:, 2] < level)) * seen.grid.voxel_ml
    drop = weights @ (level - hollow[:, 2]) / (weights.sum() + 1e-6)
    rightward = weights @ aside / (weights.sum() + _FOSSA_ML)
    return middle.at(25, rightward), level - max(drop, FOSSA_DROP_MM)


def _umbilical_fissure(seen: Survey, veins: Veins, cava: np.ndarray, height: float) -> Line:
    """Follow the cleft of the round ligament, and the left portal vein in it, below the hepatic veins."""
    usual = Line(Line(cava, _UMBILICAL_DEGREES).at(_PIVOT_MM, -_UMBILICAL_LEFT_MM), _UMBILICAL_DEGREES)
    low = np.clip((height + _CONFLUENCE_ABOVE_MM + 10 - seen.axes[2]) / 30, 0, 1).astype(np.float32)
    signs = [
        Sign(seen.cleft_mm, (-10, 55), _CLEAR_CLEFT_MM, weight=1.5),
        Sign((seen.portal * low).max(axis=0) ** 2, (-5, 30), _CLEAR_VEIN),
    ]
    return fit_line(seen, usual, _UMBILICAL_SPREADS, signs)[0]


def _right_portal(seen: Survey, veins: Veins, cava: np.ndarray, height: float) -> tuple[np.ndarray, bool]:
    """Return where the right portal vein divides."""
    lengths = {"right-portal": 100, "right-anterior": _PAST_FORK_MM, "right-posterior": _PAST_FORK_MM}
    if named := [_start(veins[name], length) for name, length in lengths.items() if name in veins]:
        return np.vstack(named).mean(axis=0), True
    return _thickest(seen, seen.portal, np.r_[cava, height] + _RIGHT_PORTAL_MM, (10, 15, 20))


def _left_portal_level(seen: Survey, veins: Veins, cava: np.ndarray, umbilical: Line) -> tuple[float, bool]:
    """Return the left portal vein's level. Without its name, lean on the usual share of segment III."""
    if named := veins.get("left-portal"):
        return float(np.quantile(named.evenly(1).points[:, 2], _UMBILICAL_QUANTILE)), True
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
