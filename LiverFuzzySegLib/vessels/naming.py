"""Which way through a tree is which vein. A way is a list of nodes, from the root's side on.

Directions are bearings from the cava, seen from the head: degrees from anterior towards the right.
"""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..imaging.grading import bell, ramp
from .courses import Course
from .graph import Graph

Ways = dict[str, list[int]]

_BEARINGS = {"right-hepatic": 100.0, "middle-hepatic": 45.0, "left-hepatic": -25.0}  # as in the textbooks
_BEARING_SPREAD = 28.0  # a liver that has lost or shrunk a lobe turns by as much
_LEAST_APART = 25.0  # two veins closer than this are limbs of one
_MOUTHS_MM = 40.0  # of the cava's top, where the three veins join it
_COMMON_TRUNK_MM = 27.0  # from the cava's axis: the middle and left veins often share a trunk
_LOW_ENTRY_MM = (55.0, 100.0)  # below the top of the cava, where only accessory veins join it
_RIGHT_OF_UMBILICAL = (5.0, 25.0)  # a vein this far right of the left portal vein may be the middle one
_LEAST_MERIT = 0.025  # a twentieth of the tree, a spread off its bearing
_LEAST_LOAD = 25.0  # a vein of 4 mm that is 4 cm long
_TWIG_LOAD = 15.0  # the last 2 or 3 cm of any branch
_BORDER_DEGREES = 15.0  # to either side of a hepatic vein, a portal twig may belong to both territories
_LEAST_BORDER = 40.0  # a middle vein further left has followed its tributary from segment IV
_LEAST_PURITY = 0.5  # of a portal branch's load, which lies in its own territory
_THINNEST_MM, _THINNEST_SHARE = 1.5, 0.5  # a radius, and of the trunk's: from here on a vein is a twig
_TRUNK_NODES = 10  # the first 3 cm
# Of its first load: a vein ends where it has given off the rest.
_HEPATIC_END, _PORTAL_END, _FIRST_FORK = 0.1, 0.35, 0.65


class _Option(NamedTuple):
    merit: float
    bearing: float
    first: int


def hepatic_ways(graph: Graph, cava: Course, left_portal: Course | None) -> Ways:
    """Name the three large veins that drain most of the tree, each near its usual bearing and in order.

    The middle one lies to the right of the left portal vein. One above that runs in the umbilical fissure.
    """
    umbilical = _polar(left_portal.points[-1:], cava)[0][0] if left_portal else -np.inf
    bearings, reach = _polar(graph.points, cava)
    drops = cava.points[0, 2] - graph.points[:, 2]
    options: dict[str, list[_Option]] = {name: [_Option(0, np.nan, -1)] for name in _BEARINGS}
    for first in _limbs(graph, reach):
        drained = graph.weight * graph.upstream(np.arange(len(graph)) == first)
        bearing = (bearings[first] + np.average(bearings, weights=drained)) / 2
        share = drained.sum() / graph.weight.sum() * (1 - ramp(drops[first], *_LOW_ENTRY_MM))
        for name, usual in _BEARINGS.items():
            merit = share * bell(bearing - usual, _BEARING_SPREAD)
            if name == "middle-hepatic":
                merit *= ramp(np.average(bearings, weights=drained) - umbilical, *_RIGHT_OF_UMBILICAL)
            if merit > _LEAST_MERIT:
                options[name].append(_Option(merit, bearing, first))
    best = max(
        filter(_in_order, itertools.product(*options.values())),
        key=lambda three: sum(each.merit for each in three),
    )
    ways = {}
    for name, (merit, _, first) in zip(options, best, strict=True):
        if merit:  # a vein runs down its fissure, and tributaries come from beside and above it
            along = graph.weight * bell(bearings - _BEARINGS[name], _BEARING_SPREAD) * np.maximum(drops, 0)
            ways[name] = graph.before(first) + trunk_from(
                graph, graph.onward(first, graph.downstream(along)), _HEPATIC_END
            )
    return ways


def portal_ways(graph: Graph, cava: Course, hepatic: Mapping[str, Course]) -> Ways:
    """Name the trunks by the territories that they feed, which lie between the hepatic veins."""
    bearings, _ = _polar(graph.points, cava)
    right, posterior = (
        ramp(bearings - _bearing_of(name, hepatic, cava), -_BORDER_DEGREES, _BORDER_DEGREES)
        for name in ("middle-hepatic", "right-hepatic")
    )
    territories = {
        "left-portal": 1 - right,
        "right-anterior": right * (1 - posterior),
        "right-posterior": posterior,
    }
    branches = _branches(graph, territories)
    if not {"right-anterior", "right-posterior"} <= branches.keys():
        branches = _branches(graph, {"left-portal": 1 - right, "right-portal": right})
    stems = {name: graph.before(way[0]) for name, way in branches.items()}
    ways = {
        name: trunk_from(graph, way, _FIRST_FORK if name == "right-portal" else _PORTAL_END)
        for name, way in branches.items()
    }
    if len(branches) < 2:
        return {"main-portal": trunk_from(graph, graph.onward(0), _FIRST_FORK)}
    ways["main-portal"] = stems.get("left-portal") or stems["right-anterior"]
    if "right-anterior" in branches:  # there is no right vein if one of its branches leaves the trunk itself
        shared = set(stems["right-posterior"]) - set(ways["main-portal"])
        ways["right-portal"] = [node for node in stems["right-anterior"] if node in shared]
    return {name: way for name, way in ways.items() if way}


def trunk_from(graph: Graph, way: list[int], share: float = _PORTAL_END) -> list[int]:
    """Return a way until it carries less than a share of its first load, is a twig or turns back."""
    radii = graph.calibre(way)
    thinnest = max(_THINNEST_MM, _THINNEST_SHARE * np.median(radii[:_TRUNK_NODES]))
    sturdy = (graph.load[way] >= max(share * graph.load[way[0]], _TWIG_LOAD)) & (radii >= thinnest)
    distance = np.linalg.norm(graph.points[way] - graph.points[way[0]], axis=1)
    return way[: 1 + (distance * sturdy).argmax()]


def _branches(graph: Graph, territories: Mapping[str, np.ndarray]) -> Ways:
    """Return the way into each territory from where it parts from the others, if it feeds little else."""
    fed = {name: graph.downstream(graph.weight * share) for name, share in territories.items()}
    ways, merits = {name: graph.onward(0, load) for name, load in fed.items()}, {}
    for name, way in dict(ways).items():
        others = {node for other in fed.keys() - {name} for node in graph.onward(0, fed[other])}
        ways[name] = own = [node for node in way if node not in others]
        merits[name] = fed[name][own[0]] / max(_LEAST_LOAD, _LEAST_PURITY * graph.load[own[0]]) if own else 0
    worst = min(merits, key=merits.__getitem__, default=None)
    if worst is None or merits[worst] > 1:
        return ways
    return _branches(graph, {name: share for name, share in territories.items() if name != worst})


def _limbs(graph: Graph, reach: np.ndarray) -> np.ndarray:
    """Return the first node of each sizeable vein beyond the trunks that veins share."""
    out = graph.upstream(reach > _COMMON_TRUNK_MM) > 0
    return np.flatnonzero(out & ((graph.parent < 0) | ~out[graph.parent]) & (graph.load > _LEAST_LOAD))


def _in_order(three: tuple[_Option, ...]) -> bool:
    bearings = [each.bearing for each in three if each.merit]
    return all(first - second > _LEAST_APART for first, second in itertools.pairwise(bearings))


def _polar(points: np.ndarray, cava: Course) -> tuple[np.ndarray, np.ndarray]:
    """Return the bearing of points, from -135 to 225 degrees, and their distance from the cava's axis."""
    right, anterior = (points[:, :2] - cava.points[cava.along_mm <= _MOUTHS_MM, :2].mean(axis=0)).T
    return (np.degrees(np.arctan2(right, anterior)) + 135) % 360 - 135, np.hypot(right, anterior)


def _bearing_of(name: str, hepatic: Mapping[str, Course], cava: Course) -> float:
    if name not in hepatic:
        return _BEARINGS[name]
    bearings, reach = _polar(hepatic[name].points, cava)
    return max(float(np.average(bearings, weights=reach)), _LEAST_BORDER)
