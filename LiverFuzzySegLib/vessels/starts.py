"""Where the two fronts start: in their roots, and in thick veins that aim at those.

A vein often fades under the dome, or is cut by a tumour or a thrombus, before it reaches its root.
It then starts a front of its own, at about the cost of running on to the root. That gives it its
name, and draws nothing in the gap.
"""

import numpy as np

from ..anatomy.cava import Cava
from ..anatomy.hilum import Hilum
from ..core.volume import indices
from ..imaging.tubularity import directions
from .fronts import Start, slowness

_THINNEST_CALIBRE = 0.45  # thinner veins have no trustworthy direction
_REACH_MM = 55.0
_ACCESSORY_REACH_MM = 35.0  # lower hepatic veins join the cava on their own
_ACCESSORY_DOUBT = 3.0  # but portal branches to the caudate lobe aim at it too
_PORTAL_DOUBT = 4.0  # the middle hepatic vein passes just above the hilum, and so aims at it too
_PORTAL_DELAY = 30.0  # millimetres of trunk: the trees cross that much nearer to the hilum than to the cava
_MISS_MM = 9.0
_ROOT_RADIUS_MM = 10.0


def find_starts(
    smooth: np.ndarray, veins: np.ndarray, cava: Cava, hilum: Hilum, step_mm: float
) -> tuple[Start, Start]:
    """Return the portal and the hepatic start.

    Parameters
    ----------
    smooth
        The smoothed strength of the veins.
    veins
        The part of the lumen that stands out from noise.
    """
    thick = indices(veins & (smooth > _THINNEST_CALIBRE))[::3]
    along, pace = directions(smooth, thick), slowness(smooth[tuple(thick.T)])

    def cost(target: np.ndarray, reach_mm: float) -> np.ndarray:
        offset = (target - thick) * step_mm
        distance, miss = (np.linalg.norm(each, axis=1) for each in (offset, np.cross(offset, along)))
        doubt = (1 + (miss / _MISS_MM) ** 4) * (1 + (1.5 * distance / reach_mm) ** 4)
        aimed = (distance < reach_mm) & (miss < 2 * _MISS_MM)
        return np.where(aimed, np.maximum(distance - _ROOT_RADIUS_MM, 1) * pace * doubt, np.inf)

    def start(root: np.ndarray, own: np.ndarray, costs: np.ndarray, delay: float = 0) -> Start:
        sure, aimed = indices(own), np.isfinite(costs) & ~own[tuple(thick.T)]
        return Start(root, np.vstack([sure, thick[aimed]]), delay + np.r_[np.zeros(len(sure)), costs[aimed]])

    beside = np.column_stack([thick[:, 0], cava.axis_mm[thick[:, 0]] / step_mm])
    hepatic = np.minimum(cost(cava.mouth, _REACH_MM), _ACCESSORY_DOUBT * cost(beside, _ACCESSORY_REACH_MM))
    portal = _PORTAL_DOUBT * cost(hilum.center, _REACH_MM)
    return start(hilum.center, hilum.core & veins, portal, _PORTAL_DELAY), start(
        cava.mouth, cava.mask, hepatic
    )
