"""The portal and hepatic veins of the phantom: trunks from anatomy, twigs by chance."""

from itertools import pairwise

import numpy as np

from .shapes import Tube

# Each course is a chain of (right, anterior, superior, radius).
_PORTAL_COURSES = (
    ((8, 8, -75, 6.5), (36, 12, -12, 6.5), (68, 0, -6, 5.5), (92, -32, -8, 4), (98, -48, 22, 2.8)),
    ((92, -32, -8, 3), (112, -24, -42, 2.5)),
    ((68, 0, -6, 4), (92, 20, 4, 4), (92, 20, 42, 2.8)),
    ((92, 20, 4, 3), (105, 30, -38, 2.5)),
    ((36, 12, -12, 5), (18, 28, 8, 5), (12, 56, 10, 4.5), (-28, 66, 12, 2.8)),
    ((18, 28, 8, 3), (-40, 36, 26, 2.6)),
    ((12, 56, 10, 3), (42, 68, 8, 2.5)),
)
_HEPATIC_COURSES = (
    ((28, -28, 54, 6), (72, -26, 44, 5.5), (106, -10, 10, 4.2), (122, 0, -32, 2.8)),
    ((28, -28, 54, 5), (36, 4, 50, 5), (56, 32, 24, 4.2), (72, 48, -6, 2.8)),
    ((28, -28, 54, 4.5), (10, 10, 47, 4.5), (-14, 44, 38, 3.8), (-52, 54, 28, 2.6)),
)
NAMED_VEINS = {
    "right-hepatic": _HEPATIC_COURSES[0],
    "middle-hepatic": _HEPATIC_COURSES[1],
    "left-hepatic": _HEPATIC_COURSES[2],
    "main-portal": _PORTAL_COURSES[0][:2],
    "right-portal": _PORTAL_COURSES[0][1:3],
    "right-anterior": _PORTAL_COURSES[2][:2],
    "right-posterior": _PORTAL_COURSES[0][2:4],
    "left-portal": _PORTAL_COURSES[4][:3],
}
"""The true course of each vein that has a name."""
_TWIG_RADIUS_MM = 1.9
_TWIG_LENGTH_MM = (14, 42)
_CLEARANCE_MM = 5.0
_CONTACT = Tube(np.array([92.0, 20, 20]), np.array([60.0, 36, 18]), 2.0)  # portal twig to the middle vein


def grow_trees(
    targets: np.ndarray, obstacles: np.ndarray, *, touching: bool
) -> tuple[list[Tube], list[Tube]]:
    """Return the portal and the hepatic tree.

    Parameters
    ----------
    targets
        (n, 3) points in the liver. The trees take turns to send a twig to one, if the way is clear.
    obstacles
        (n, 4) centres and radii that twigs avoid.
    """
    trees = _trunks(_PORTAL_COURSES), _trunks(_HEPATIC_COURSES)
    for turn, target in enumerate(targets):
        own, other = trees[turn % 2], trees[1 - turn % 2]
        axis = _balls(own)[:, :3]
        twig = Tube(axis[np.linalg.norm(axis - target, axis=1).argmin()], target, _TWIG_RADIUS_MM)
        avoided = np.vstack([_balls(other), obstacles])
        gap = np.linalg.norm(twig.points()[:, None] - avoided[:, :3], axis=-1) - avoided[:, 3]
        length = np.linalg.norm(twig.end - twig.start)
        if _TWIG_LENGTH_MM[0] < length < _TWIG_LENGTH_MM[1] and gap.min() > _CLEARANCE_MM + _TWIG_RADIUS_MM:
            own.append(twig)
    return trees[0] + [_CONTACT] * touching, trees[1]


def _trunks(courses: tuple[tuple[tuple[float, ...], ...], ...]) -> list[Tube]:
    return [Tube(a[:3], b[:3], b[3]) for course in courses for a, b in pairwise(np.array(course, float))]


def _balls(tubes: list[Tube]) -> np.ndarray:
    return np.vstack([np.insert(tube.points(), 3, tube.radius_mm, axis=1) for tube in tubes])
