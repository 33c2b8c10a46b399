"""The named veins of a result, kept up to date with its masks, and the reader's own names.

``attributes["veins"]`` of the portal and of the hepatic segment holds the course of each of its named
veins, their gaps, what the reader renamed, and what tells when to name them again.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..anatomy.cava import draw_cava
from ..anatomy.survey import Anatomy
from ..core.grid import Grid
from ..core.source import Notice
from ..measurements import cache
from ..result.findings import Findings, Role, Segment, scan_digest
from .courses import Course
from .graph import Graph, graph_of
from .naming import Ways, hepatic_ways, portal_ways, trunk_from
from .terms import CAVA, PORTAL_VEINS, VEINS

_KEY, _GAP = "veins", "veins-gap"
_SAME_PLACE_MM = 0.05  # files round their geometry
_LEAST_GAP_MM = {Role.PORTAL: 3.0, Role.HEPATIC: 8.0}  # hepatic veins often fade for a slice at the dome
_TRUNK_RADIUS_MM = 2.5  # a gap before anything thinner is only a faint twig
_SCAN_END_MM = 10.0  # a vein that ends this near the top of the scan has only left it


def name_veins(findings: Findings, anatomy: Anatomy | None = None) -> Findings:
    """Name the veins of both trees. Return the same object if their names are up to date.

    No vein is named in a body that does not lie as the scan says.
    """
    trees = _trees(findings)
    inputs = [[each.id, each.digest, _renamed(each)] for each in trees]
    if not all(_is_current(tree, inputs) for tree in trees):
        places = (each.place for each in (findings.liver, *trees))
        states = cache.remembered(
            ("names", repr(inputs), scan_digest(findings.ct), *places), lambda: _named(findings, anatomy)
        )
        for tree in trees:
            basis = {"inputs": inputs, "origin": _origin(tree).round(2).tolist(), "renamed": _renamed(tree)}
            findings = findings.with_segments(_with_state(tree, states.get(tree.role, {}) | basis))
    gaps = [each for tree in _trees(findings) for each in _gaps(tree)]
    shown = [each for each in findings.notices if each.code == _GAP]
    return findings if shown == gaps else findings.with_notices("veins", gaps)


def refresh_names(findings: Findings, anatomy: Anatomy | None = None) -> Findings:
    """Like `name_veins`, but leave veins alone that were never named."""
    trees = _trees(findings)
    return findings if trees and not any(map(_state, trees)) else name_veins(findings, anatomy)


def courses(findings: Findings) -> dict[str, Course]:
    """Return the course of each vein that has a name, in the order of `VEINS`."""
    stored = {
        name: rows
        for tree in _trees(name_veins(findings))
        for name, rows in _state(tree).get("courses", {}).items()
    }
    return {name: Course.from_json(stored[name]) for name in VEINS if name in stored}


def renamings(findings: Findings) -> list[list[Any]]:
    """Return the point and the name of each of the reader's renamings."""
    return [each for tree in _trees(findings) for each in _renamed(tree)]


def with_renaming(tree: Segment, point: np.ndarray, name: str | None) -> Segment:
    """Return a tree with one more of the reader's renamings, which `name_veins` then applies."""
    return replace(
        _with_state(tree, {"renamed": [*_renamed(tree), [point.round(1).tolist(), name]]}), edited=True
    )


def _named(findings: Findings, anatomy: Anatomy | None) -> dict[Role, dict[str, Any]]:
    anatomy = anatomy or Anatomy.around(findings.ct, findings.organ)
    if not anatomy.orientation.is_usual:
        return {}
    cava = _cava(anatomy)
    graphs = {tree.role: graph_of(tree, cava) for tree in _trees(findings)}
    found: dict[Role, dict[str, Course]] = {Role.PORTAL: {}, Role.HEPATIC: {}}
    states = {}
    for tree in (*_trees(findings), *_trees(findings)[:1]):  # each tree's trunks tell the other's apart
        graph, hepatic = graphs[tree.role], tree.role is Role.HEPATIC
        if hepatic:
            ways = hepatic_ways(graph, cava, found[Role.PORTAL].get("left-portal"))
        else:
            ways = portal_ways(graph, cava, found[Role.HEPATIC])
        for point, name in _renamed(tree):
            ways = _with_name(graph, ways, point, name)
        found[tree.role] = {
            name: _course(graph, way, cava if hepatic else None) for name, way in ways.items()
        }
        states[tree.role] = {
            "courses": {name: each.as_json() for name, each in {CAVA: cava, **found[tree.role]}.items()},
            "gaps": {
                name: gap
                for name, way in ways.items()
                if (gap := _widest_gap(graph, way, tree.role, findings.ct.grid))
            },
        }
    return states


def _cava(anatomy: Anatomy) -> Course:
    """Return the cava from the top down, whether or not its blood is enhanced."""
    drawn, step = draw_cava(anatomy.cava, anatomy.scan, anatomy.liver), anatomy.scan.spacing[0]
    areas = drawn.mask.sum(axis=(1, 2))
    slices = np.flatnonzero(areas)[::-2] if areas.any() else np.array([drawn.top])
    points = anatomy.scan.grid.to_ras(np.column_stack([slices, drawn.axis_mm[slices] / step]))
    return Course.from_json(Course(points, step * np.sqrt(areas[slices] / np.pi)).as_json())


def _course(graph: Graph, way: list[int], cava: Course | None) -> Course:
    """Return a way as a smooth tube. It starts at its fork, or at the wall of the cava."""
    points, radii = graph.points[[*graph.before(way[0])[-1:], *way]], graph.calibre(way)
    if cava:
        points = np.vstack([cava.wall_towards(points[0]), points])
    points[1:-1] = (points[:-2] + 2 * points[1:-1] + points[2:]) / 4
    return Course(points, np.r_[radii[:1], radii][-len(points) :])


def _with_name(graph: Graph, ways: Ways, point: list[float], name: str | None) -> Ways:
    """Apply one renaming. An unnamed vein is taken from the last named one on."""
    if (node := graph.node_at(np.array(point), [each for way in ways.values() for each in way])) is None:
        return ways
    holder = next((each for each, way in ways.items() if node in way), None)
    others = {each: way for each, way in ways.items() if each not in (holder, name)}
    if name is None:
        return others
    if holder:
        return {**others, name: ways[holder]}
    taken = {each for way in others.values() for each in way} if name in PORTAL_VEINS else set()
    way = [each for each in graph.before(node) if each not in taken]
    return {**others, name: way + trunk_from(graph, graph.onward(node))}


def _widest_gap(graph: Graph, way: list[int], role: Role, scan: Grid) -> list[float]:
    """Return the length of the widest gap before a trunk and the RAS point at its end, or nothing."""
    thickest = np.maximum.accumulate(graph.radii[way][::-1])[::-1]
    scanned = graph.points[way, 2] < scan.corners()[:, 2].max() - _SCAN_END_MM
    gaps = graph.gap_mm[way] * (thickest > _TRUNK_RADIUS_MM) * scanned
    return (
        np.r_[gaps.max(), graph.points[way[gaps.argmax()]]].round().tolist()
        if gaps.max() > _LEAST_GAP_MM[role]
        else []
    )


def _gaps(tree: Segment) -> list[Notice]:
    return [
        Notice(
            _GAP,
            f"The {VEINS[name].lower()} is not seen for about {length:g} mm, near slice position "
            f"{superior:g} mm. Check it for thrombus, tumour or compression.",
        )
        for name, (length, *_, superior) in _state(tree).get("gaps", {}).items()
    ]


def _trees(findings: Findings) -> list[Segment]:
    return [each for each in findings.with_role(Role.PORTAL, Role.HEPATIC) if each.mask.voxels.any()]


def _state(tree: Segment) -> dict[str, Any]:
    return dict(tree.attributes.get(_KEY, {}))


def _renamed(tree: Segment) -> list[list[Any]]:
    return list(_state(tree).get("renamed", []))


def _with_state(tree: Segment, state: dict[str, Any]) -> Segment:
    return replace(tree, attributes={**tree.attributes, _KEY: state})


def _origin(tree: Segment) -> np.ndarray:
    return tree.mask.ijk_to_ras[:3, 3]


def _is_current(tree: Segment, inputs: list[list[Any]]) -> bool:
    state = _state(tree)
    return state.get("inputs") == inputs and np.allclose(
        state["origin"], _origin(tree), rtol=0, atol=_SAME_PLACE_MM
    )
