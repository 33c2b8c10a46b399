"""What a cut does to the veins: which it divides, and which parts of the remnant lose theirs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..core.volume import Volume, indices
from ..measurements.distances import face_centres
from ..result.findings import COUINAUD_NAMES, Findings, Role, Segment
from ..vessels.courses import Course, holds
from ..vessels.graph import Graph, graph_of
from ..vessels.names import courses
from ..vessels.terms import CAVA, HEPATIC_VEINS, PORTAL_VEINS, VEINS
from .choices import Cut
from .middle_vein import CUFF_MM
from .partition import largest_shares

# A surgeon who removes segments dissects a trunk free for as long as one of these stays.
_NEEDED_BY = {
    "main-portal": (1, 2, 3, 4, 5, 6, 7, 8),
    "right-portal": (5, 6, 7, 8),
    "right-anterior": (5, 8),
    "right-posterior": (6, 7),
    "left-portal": (2, 3, 4),
    "right-hepatic": (7,),
    "left-hepatic": (2,),
}
_ON_THE_CUT_MM = 5.0  # the planes between segments are no surer than this, and veins run in them
_TWIG_NODES = 10  # the last 3 cm of a branch are what serves the tissue
_ALL_LOST = 0.95  # a vein that feeds or drains next to nothing else is divided at its origin
_TERRITORY_MM = 40.0  # liver that lies further from every vein of a tree belongs to one that was not seen
_SAMPLE_MM = 3.0
_SURFACE_STRIDE = 5  # leaves points a few millimetres apart
_LEAST_SHARE = 0.15  # of a part: a segment that holds less of it is not listed
_TREES = {"inflow": (Role.PORTAL, PORTAL_VEINS), "outflow": (Role.HEPATIC, HEPATIC_VEINS)}


def cut_veins(findings: Findings, cut: Cut, tissue: Volume) -> dict[str, Any]:
    """Return the fate of each named vein, and the parts of the remnant without ``inflow`` and ``outflow``.

    A part is None if its tree is missing. Only the functional `tissue` counts in it.
    """
    named = courses(findings)
    effects: dict[str, Any] = {"veins": [], "without_inflow": None, "without_outflow": None}
    if CAVA not in named or len(findings.with_role(Role.REMNANT, Role.RESECTED)) < 2:
        return effects
    remnant = findings[Role.REMNANT]
    fates: dict[str, dict[str, Any]] = {}
    samples, sample_ml = _samples(findings, tissue)
    surface = np.vstack([each[::_SURFACE_STRIDE] for each in face_centres(remnant.mask)])
    near_remnant = KDTree(surface, balanced_tree=False, compact_nodes=False)
    for flow, (role, names) in _TREES.items():
        trees = [each for each in findings.with_role(role) if each.mask.voxels.any()]
        if not trees or not len(graph := graph_of(trees[0], named[CAVA])):
            continue
        nodes = KDTree(graph.points)
        ways = {name: _way_of(named[name], nodes) for name in names if name in named}
        resected = holds(findings[Role.RESECTED].mask, graph.points)
        # Removing segments spares these. A wedge or a plane takes all that it holds.
        needed = _needed(graph, ways, cut)
        on_the_cut = near_remnant.query(graph.points, distance_upper_bound=_ON_THE_CUT_MM)[0] < np.inf
        feeding = _feeding(graph, ways, resected) & (role is Role.PORTAL)
        spared = (needed | feeding | on_the_cut) & _in_segments(findings, cut.removed_segments, graph.points)
        if cut.middle_vein == "take" and (middle := named.get("middle-hepatic")):
            spared |= needed & (middle.beyond_wall_mm(graph.points) < CUFF_MM)  # a trunk shared with the left
        lost = _lost(graph, resected & ~spared, needed if cut.removed_segments else np.zeros_like(needed))
        fates |= {name: _fate(graph, way, named[name], resected, lost) for name, way in ways.items()}
        distance, nearest = nodes.query(samples, distance_upper_bound=_TERRITORY_MM)
        parted = samples[np.r_[lost, False][nearest]]
        effects[f"without_{flow}"] = {
            "functional_ml": len(parted) * sample_ml,
            "segments": _segments_of(parted, findings.with_role(Role.COUINAUD)),
            "not_assessed_ml": int(np.isinf(distance).sum()) * sample_ml,
        }
    return effects | {
        "veins": [{"vein": name, "name": VEINS[name], **fates[name]} for name in VEINS if name in fates]
    }


def _way_of(vein: Course, nodes: KDTree) -> np.ndarray:
    """Return the nodes along a vein. Its first point is that of the vein which it leaves."""
    return nodes.query(vein.points[len(vein.points) > 1 :])[1]


def _samples(findings: Findings, tissue: Volume) -> tuple[np.ndarray, float]:
    """Return RAS points all over the remnant's tissue, and the volume that each stands for.

    The caudate lobe is left out, since its own veins are too fine to be seen.
    """
    remnant = findings[Role.REMNANT].mask
    strides = np.maximum(1, np.rint(_SAMPLE_MM / remnant.spacing)).astype(int)
    points = remnant.grid.to_ras(
        indices(remnant.voxels[:: strides[0], :: strides[1], :: strides[2]]) * strides
    )
    counted = holds(tissue, points) & ~_in_segments(findings, (1,), points)
    return points[counted], float(strides.prod()) * remnant.grid.voxel_ml


def _needed(graph: Graph, ways: Mapping[str, np.ndarray], cut: Cut) -> np.ndarray:
    """Return the nodes of the trunks that serve a segment which stays."""
    needed = np.zeros(len(graph), bool)
    for name, way in ways.items():
        if set(_NEEDED_BY.get(name, ())).difference(cut.removed_segments):
            needed[[*graph.before(way[-1]), way[-1]]] = True
    return needed


def _feeding(graph: Graph, ways: Mapping[str, np.ndarray], resected: np.ndarray) -> np.ndarray:
    """Return the unnamed branches that mostly serve the remnant: its pedicles, whatever they cross."""
    served = _served(graph)
    feeding = graph.downstream(served * ~resected) > graph.downstream(served * resected)
    for way in ways.values():
        feeding[way] = False
    return feeding


def _served(graph: Graph) -> np.ndarray:
    """Return how much tissue each node serves by itself."""
    return graph.weight * (graph.downstream(np.ones(len(graph))) <= _TWIG_NODES)


def _in_segments(findings: Findings, numbers: tuple[int, ...], points: np.ndarray) -> np.ndarray:
    held = (holds(each.mask, points) for each in findings.with_role(Role.COUINAUD) if each.number in numbers)
    return np.logical_or.reduce([np.zeros(len(points), bool), *held])


def _lost(graph: Graph, taken: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """Return the nodes that the cut parts from the root, with the needless stumps that then lead nowhere."""
    lost = graph.upstream(taken) > 0
    served = _served(graph)
    stumps = graph.downstream(served * lost) > _ALL_LOST * graph.downstream(served)
    return graph.upstream(lost | (stumps & ~needed)) > 0


def _fate(
    graph: Graph, way: np.ndarray, course: Course, resected: np.ndarray, lost: np.ndarray
) -> dict[str, Any]:
    if not lost[way].any():
        return {"fate": "exposed" if resected[way].any() else "kept", "divided_at_mm": None}
    if lost[graph.before(way[0])].any():
        return {"fate": "removed", "divided_at_mm": None}
    return {"fate": "divided", "divided_at_mm": round(float(course.along_mm[lost[way].argmax()]), 1)}


def _segments_of(points: np.ndarray, segments: tuple[Segment, ...]) -> list[str]:
    counts = {COUINAUD_NAMES[each.number - 1]: int(holds(each.mask, points).sum()) for each in segments}
    return largest_shares(counts, _LEAST_SHARE)
