"""One vein tree in a single piece: its sections, with each loose piece joined across its gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..core.volume import Volume, indices
from ..measurements import cache
from ..result.findings import Role, Segment
from .courses import Course
from .sections import STEP_MM, Sections, cut_into_sections, from_trunk

CAVA_WALL_MM = 3.0  # the cava is oval, and its course is round
_RUN_ON_MM = 30.0  # a mask may follow the cava further up or down than its course does
_LONGEST_GAP_MM = 35.0  # a piece further from the rest could belong to any vein
_DOUBTFUL_GAP_MM = 15.0  # what lies beyond such a gap counts half
_FORK_NODES = 5  # over twice as many as a fork takes up
_WIDEST_LOAD_MM = 4.0  # a lump in the mask must not outweigh a long vein


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes along the centreline, each after its parent.

    Attributes
    ----------
    parent
        -1 for the root of the portal vein, and where a hepatic vein starts at the cava.
    gap_mm
        How much of the way to the parent, or to the cava, is missing from the mask.
    """

    parent: np.ndarray
    points: np.ndarray
    radii: np.ndarray
    gap_mm: np.ndarray

    def __len__(self) -> int:
        return len(self.parent)

    def downstream(self, values: np.ndarray) -> np.ndarray:
        """Return for each node the sum of the values at it and at all that descend from it."""
        totals = values.astype(float).tolist()
        for node, above in reversed(list(enumerate(self.parent.tolist()))):
            if above >= 0:
                totals[above] += totals[node]
        return np.array(totals)

    def upstream(self, values: np.ndarray) -> np.ndarray:
        """Return for each node the sum of the values on the way from the root to it."""
        totals = values.astype(float).tolist()
        for node, above in enumerate(self.parent.tolist()):
            if above >= 0:
                totals[node] += totals[above]
        return np.array(totals)

    @cached_property
    def weight(self) -> np.ndarray:
        """How much vein each node stands for: the less, the more of the way to it is missing."""
        return np.minimum(self.radii, _WIDEST_LOAD_MM) / (
            1 + (self.upstream(self.gap_mm) / _DOUBTFUL_GAP_MM) ** 2
        )

    @cached_property
    def load(self) -> np.ndarray:
        """How much vein each node feeds or drains."""
        return self.downstream(self.weight)

    @cached_property
    def children(self) -> list[list[int]]:
        """Of each node."""
        children: list[list[int]] = [[] for _ in range(len(self) + 1)]
        for node, above in enumerate(self.parent.tolist()):
            children[above].append(node)
        return children[:-1]

    def onward(self, node: int, load: np.ndarray | None = None) -> list[int]:
        """Return the way from a node to a tip that takes the child of the greatest load at every fork."""
        way, load = [node], self.load if load is None else load
        while children := self.children[way[-1]]:
            way.append(max(children, key=load.__getitem__))
        return way

    def calibre(self, way: list[int]) -> np.ndarray:
        """Return the radii along a way, without the swelling at a fork, where a section holds two veins."""
        return ndimage.median_filter(self.radii[way], _FORK_NODES, mode="mirror")

    def node_at(self, point: np.ndarray, trunks: Sequence[int] = ()) -> int | None:
        """Return the node at a RAS point, if any. One of `trunks` wins over a twig that starts in it."""
        distances = np.linalg.norm(self.points - point, axis=1)
        near = [node for node in trunks if distances[node] < self.radii[node] + STEP_MM / 2]
        near = near or np.flatnonzero(distances < self.radii + STEP_MM).tolist()
        return min(near, key=distances.__getitem__, default=None)

    def before(self, node: int) -> list[int]:
        """Return the way from the root to a node, without that node."""
        way = []
        while (node := int(self.parent[node])) >= 0:
            way.append(node)
        return way[::-1]


def graph_of(tree: Segment, cava: Course) -> Graph:
    """Trace the portal vein, or the hepatic veins without the cava. The mask must not be empty."""
    key = ("vein graph", tree.role, tree.place, cava.key)
    return cache.remembered(
        key, lambda: _hepatic(tree.mask, cava) if tree.role is Role.HEPATIC else _portal(tree.mask)
    )


def outside_cava(mask: Volume, cava: Course) -> Volume:
    """Return the voxels of a mask that are no part of the cava."""
    cava = _prolonged(cava)
    box = mask.grid.box_around(cava.points, cava.radii.max() + CAVA_WALL_MM)
    near, rest = mask.cropped(box), mask.voxels.copy()
    voxels = indices(near.voxels)
    rest[box][tuple(voxels.T)] = cava.beyond_wall_mm(near.grid.to_ras(voxels)) > CAVA_WALL_MM
    return mask.like(rest)


def _prolonged(cava: Course) -> Course:
    run_on = np.array([0, 0, _RUN_ON_MM])
    return Course(
        np.vstack([cava.points[0] + run_on, cava.points, cava.points[-1] - run_on]),
        np.pad(cava.radii, 1, "edge"),
    )


def _portal(mask: Volume) -> Graph:
    sections = cut_into_sections(mask, from_trunk(Role.PORTAL))
    return _joined(
        sections, np.zeros(len(sections.parent), bool), np.where(sections.remoteness > 0, np.inf, 0)
    )


def _hepatic(mask: Volume, cava: Course) -> Graph:
    """The sections that line the cava are left out, since one may span the mouths of several veins."""
    veins, cava = outside_cava(mask, cava), _prolonged(cava)
    if not veins.voxels.any():
        return Graph(np.zeros(0, int), np.zeros((0, 3)), np.zeros(0), np.zeros(0))
    sections = cut_into_sections(
        veins, lambda ras, _depth: cava.beyond_wall_mm(ras) - CAVA_WALL_MM - STEP_MM / 2
    )
    lining = (sections.parent < 0) & (sections.remoteness <= 0)
    return _joined(sections, lining, np.where(sections.parent < 0, sections.remoteness, 0))


def _joined(sections: Sections, left_out: np.ndarray, from_root_mm: np.ndarray) -> Graph:
    """Join each piece to the root or to a piece that is joined, the largest first, across the least gap."""
    points = sections.center_ras
    radii = np.maximum(np.sqrt(sections.volume_mm3 / (np.pi * STEP_MM)), sections.depth_mm)
    parent, gap = np.where(left_out[sections.parent], -1, sections.parent), np.zeros(len(points))
    piece = np.arange(len(points))
    for node in np.flatnonzero(parent >= 0):
        piece[node] = piece[parent[node]]
    firsts = np.flatnonzero((parent < 0) & ~left_out)
    order = np.zeros(0, int)
    sizes = np.bincount(piece, sections.volume_mm3, len(piece))
    for first in firsts[np.lexsort((-sizes[firsts], from_root_mm[firsts] > 0))]:
        between = np.linalg.norm(points[order] - points[first], axis=1) - radii[order] - STEP_MM / 2
        gaps = np.maximum(np.r_[from_root_mm[first], between], 0)
        if gaps.min() <= _LONGEST_GAP_MM:
            own, above = np.flatnonzero(piece == first), np.r_[-1, order][gaps.argmin()]
            # A vein that tapers towards the gap starts at its trunk, and reaches nearer than that.
            reach = (
                sections.remoteness[own] if above < 0 else np.linalg.norm(points[own] - points[above], axis=1)
            )
            parent[first], gap[first] = above, np.clip(reach.min(), 0, gaps.min())
            order = np.r_[order, own]
    place = np.full(len(points) + 1, -1)
    place[order] = np.arange(len(order))
    return Graph(place[parent[order]], points[order], radii[order], gap[order])
