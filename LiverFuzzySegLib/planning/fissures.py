"""Upright planes, as lines seen from the head, fitted to what lies along them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .survey import STEP_MM, Survey

_SPREADS = np.linspace(-4, 4, 41)  # the shifts and the turns that are tried, in standard deviations
_WIDTH_MM = 3.0  # of a line: neither a vein nor a fissure is straight
_CONVICTION = 6.0  # the log odds that a clear sign adds: enough to move a line by three spreads
_VEIN_CONVICTION = 0.175  # for each millimetre of a known vein
_LEVEL_POWER = 4  # of the cosine of its slope: where a vein dives, it shows little of its direction
# Beside a known vein the prior is Student's, which a clear vein overrules.
_USUAL_TAIL, _USUAL_CORE = 2.5, 0.6
_TANGENT_MM = 6.0  # the sigma over which a vein's slope is taken
_FAR_FETCHED = 3.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Line:
    """A point as right and anterior, and a direction in degrees from anterior towards the right."""

    point: np.ndarray
    degrees: float

    def at(self, along_mm: float, rightward_mm: float = 0) -> np.ndarray:
        """Return the position some way along the line and to its right."""
        sin, cos = np.sin(np.radians(self.degrees)), np.cos(np.radians(self.degrees))
        return self.point + along_mm * np.array([sin, cos]) + rightward_mm * np.array([cos, -sin])

    def rightward_mm(self, points: np.ndarray) -> np.ndarray:
        """Return how far RAS points, of shape (n, 3), lie to the right of the line."""
        return (points[:, :2] - self.point) @ (self.at(0, 1) - self.point)


@dataclass(frozen=True, eq=False)
class Sign:
    """A map of shape (j, i) that is high along a fissure.

    Attributes
    ----------
    stretch_mm
        Where along the line to look, from its point.
    clear
        A mean along the line that is beyond doubt. Weaker signs count in proportion.
    """

    image: np.ndarray
    stretch_mm: tuple[float, float]
    clear: float
    weight: float = 1.0


def fit_line(
    survey: Survey,
    usual: Line,
    spreads: tuple[float, float],
    signs: list[Sign],
    vein: np.ndarray | None = None,
) -> tuple[Line, list[bool]]:
    """Return the mean of all lines, each weighed by how usual it is and by the signs along it.

    A mean, unlike the best line, does not jump between two candidates at a small change of the scan.

    Parameters
    ----------
    spreads
        How much patients differ from `usual`: sideways in millimetres, and in degrees.
    vein
        Evenly spaced RAS points from the root on, if the vein in the fissure is known. It outweighs `usual`.

    Returns
    -------
    line, seen
        The line, and for each sign whether it is clear on a line that is not far-fetched.
    """
    shifts, degrees = _SPREADS * spreads[0], usual.degrees + _SPREADS * spreads[1]
    starts = np.array([usual.at(0, shift) for shift in shifts])
    directions = np.column_stack([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    odds = -0.5 * np.add.outer(_SPREADS**2, _SPREADS**2)
    likely, seen = odds > -0.5 * _FAR_FETCHED**2, []
    if vein is not None:
        odds = -_USUAL_TAIL * np.add.outer(*[np.log1p((_SPREADS / _USUAL_CORE) ** 2)] * 2)
        aside = np.einsum("spk,ak->sap", vein[:, :2] - starts[:, None], directions[:, ::-1] * (1, -1))
        steps = ndimage.gaussian_filter1d(
            np.gradient(vein[:, :2], axis=0), _TANGENT_MM / STEP_MM, 0, mode="nearest"
        )
        level = np.linalg.norm(steps, axis=1) / STEP_MM
        odds -= _VEIN_CONVICTION * STEP_MM * np.log1p((aside / _WIDTH_MM) ** 2) @ level**_LEVEL_POWER
    for sign in signs:
        along = np.arange(*sign.stretch_mm, STEP_MM)[:, None]
        means = _sampled(survey, sign.image, starts[:, None, None] + along * directions[:, None]).mean(axis=2)
        odds = odds + _CONVICTION * sign.weight * means / max(means.max(), sign.clear)
        seen.append(bool(means[likely].max() >= sign.clear))
    weights = np.exp(odds - odds.max())
    weights /= weights.sum()
    return Line(usual.at(0, weights.sum(axis=1) @ shifts), float(weights.sum(axis=0) @ degrees)), seen


def _sampled(survey: Survey, image: np.ndarray, positions: np.ndarray) -> np.ndarray:
    index = (survey.grid.to_ras(np.zeros(3))[:2] - positions) / STEP_MM
    smooth = ndimage.gaussian_filter(image, _WIDTH_MM / STEP_MM)
    return ndimage.map_coordinates(smooth, [index[..., 1], index[..., 0]], order=1)
