"""The centreline graph of the veins. It is derived from the masks, so no edit leaves it stale."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.volume import Volume
from ..result.findings import VESSEL_ROLES, Findings, Role, Segment
from .courses import Course
from .names import courses
from .sections import STEP_MM, Sections, cut_into_sections, from_trunk
from .terms import VEINS_OF

_SHORTEST_TWIG_MM = 4.0  # beyond the wall of its parent; anything shorter is a bump of that wall
_NEIGHBOURS = np.array([1.0, 2.0, 1.0])


@dataclass(frozen=True, eq=False)
class Branch:
    """A stretch of vein from a root or a fork to the next fork or a tip.

    "Downstream" means away from the root, whichever way the blood flows.

    Attributes
    ----------
    number
        Counted from 1 over all trees. A parent's number is lower than its children's.
    parent
        None where a connected piece starts.
    generation
        The number of forks between the root and this branch.
    points_ras, radii_mm
        (n, 3) and (n,), from the root's side on. A child's first point is its parent's last.
    voxels
        (m, 3): the indices, in the mask of its segment, of the voxels that belong to it.
    vein
        The named vein, of `terms.VEINS`, that most of it is part of.
    """

    number: int
    parent: int | None
    role: Role
    generation: int
    points_ras: np.ndarray = field(repr=False)
    radii_mm: np.ndarray = field(repr=False)
    voxels: np.ndarray = field(repr=False)
    vein: str | None = None

    @property
    def length_mm(self) -> float:
        """The length along the centreline."""
        return float(np.linalg.norm(np.diff(self.points_ras, axis=0), axis=1).sum())


@dataclass(frozen=True, eq=False)
class Centrelines:
    """The branches of the veins, in the order of their numbers."""

    branches: tuple[Branch, ...]

    def of(self, role: Role) -> tuple[Branch, ...]:
        """Return the branches of one tree."""
        return tuple(branch for branch in self.branches if branch.role is role)

    def downstream(self, number: int) -> tuple[Branch, ...]:
        """Return a branch and all that descend from it."""
        found: dict[int | None, Branch] = {}
        for branch in self.branches:
            if branch.number == number or branch.parent in found:
                found[branch.number] = branch
        return tuple(found.values())

    def as_json(self) -> list[dict[str, Any]]:
        """Return the branches as JSON values, to a tenth of a millimetre."""
        return [
            {
                "number": branch.number,
                "parent": branch.parent,
                "tree": str(branch.role),
                "vein": branch.vein,
                "generation": branch.generation,
                "length_mm": round(branch.length_mm, 1),
                "points_ras": branch.points_ras.round(1).tolist(),
                "radii_mm": branch.radii_mm.round(1).tolist(),
            }
            for branch in self.branches
        ]


def centrelines(findings: Findings, *roles: Role) -> Centrelines:
    """Trace the segments with these roles, or all veins. A gap in a mask is a gap in the graph."""
    named = courses(findings)
    return Centrelines(
        tuple(replace(each, vein=_vein_of(each, named)) for each in trace(findings, *roles).branches)
    )


def trace(findings: Findings, *roles: Role) -> Centrelines:
    """Like `centrelines`, but without the names."""
    branches: list[Branch] = []
    for segment in findings.with_role(*(roles or VESSEL_ROLES)):
        if segment.mask.voxels.any():
            branches += _trace(segment, findings.liver.mask, len(branches) + 1)
    return Centrelines(tuple(branches))


def _vein_of(branch: Branch, named: dict[str, Course]) -> str | None:
    own, points = VEINS_OF.get(branch.role, ()), branch.points_ras[branch.parent is not None :]
    shares = {name: np.mean(named[name].beyond_wall_mm(points) < 0) for name in own if name in named}
    return max((name for name in shares if shares[name] > 0.5), key=shares.__getitem__, default=None)


def _trace(segment: Segment, liver: Volume, first_number: int) -> list[Branch]:
    def from_middle(ras: np.ndarray, _depth: np.ndarray) -> np.ndarray:
        return np.linalg.norm(ras - liver.grid.corners().mean(axis=0), axis=1)

    sections = cut_into_sections(
        segment.mask, from_middle if segment.role is Role.VESSELS else from_trunk(segment.role)
    )
    owner = _without_bumps(sections)
    chains, chain_of = _chains(sections.parent, owner)
    volumes = np.bincount(owner, sections.volume_mm3, len(owner))
    of_voxel = chain_of[sections.of_voxel]
    voxels = np.split(sections.voxels[np.argsort(of_voxel, kind="stable")], np.bincount(of_voxel).cumsum())
    branches: list[Branch] = []
    for chain, own in zip(chains, voxels, strict=False):
        fork = sections.parent[chain[0]]
        parent = branches[chain_of[fork]] if fork >= 0 else None
        points, radii = _course(sections, chain, volumes, parent)
        above, generation = (parent.number, parent.generation + 1) if parent else (None, 0)
        branches.append(
            Branch(first_number + len(branches), above, segment.role, generation, points, radii, own)
        )
    return branches


def _without_bumps(sections: Sections) -> np.ndarray:
    """Return for each section itself or, if it is part of a mere bump, the section that bears the bump."""
    parent = sections.parent.tolist()
    steps = np.linalg.norm(sections.center_ras - sections.center_ras[sections.parent], axis=1).tolist()
    reach, longest = [0.0] * len(parent), [-1] * len(parent)
    for each in reversed(range(len(parent))):
        if parent[each] >= 0 and reach[each] + steps[each] > reach[parent[each]]:
            reach[parent[each]], longest[parent[each]] = reach[each] + steps[each], each
    owner = np.arange(len(parent))
    for each, above in enumerate(parent):
        if above >= 0 and (
            owner[above] != above
            or (longest[above] != each and reach[each] + steps[each] < _bump_mm(sections, above))
        ):
            owner[each] = owner[above]
    return owner


def _bump_mm(sections: Sections, bearer: int) -> float:
    """Return how far from the middle of a section a bump can reach. The front may lie askew in it."""
    return 1.5 * sections.depth_mm[[bearer, max(sections.parent[bearer], 0)]].max() + _SHORTEST_TWIG_MM


def _chains(parent: np.ndarray, owner: np.ndarray) -> tuple[list[list[int]], np.ndarray]:
    """Return the runs of sections between forks, and the run of each section."""
    kept = np.flatnonzero(owner == np.arange(len(owner)))
    children = np.bincount(parent[kept] + 1, minlength=len(owner) + 1)[1:]
    chains: list[list[int]] = []
    chain_of = np.zeros(len(owner), int)
    for each in kept.tolist():
        if parent[each] >= 0 and children[parent[each]] == 1:
            chain_of[each] = chain_of[parent[each]]
            chains[chain_of[each]].append(each)
        else:
            chain_of[each] = len(chains)
            chains.append([each])
    return chains, chain_of[owner]


def _course(
    sections: Sections, chain: list[int], volumes: np.ndarray, parent: Branch | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return smoothed points, and the radii of a round tube that has the sections' volume."""
    points = sections.center_ras[chain]
    if parent:
        points = np.vstack([parent.points_ras[-1], points])
    points[1:-1] = (points[:-2] + 2 * points[1:-1] + points[2:]) / 4
    lengths = np.full(len(chain), STEP_MM)
    if len(points) > 2:
        lengths = np.linalg.norm(np.gradient(points, axis=0), axis=1)[-len(chain) :]
    lengths = np.maximum(lengths, STEP_MM / 2)  # the sections of a lump lie around one middle
    volume, length = (np.convolve(each, _NEIGHBOURS)[1:-1] for each in (volumes[chain], lengths))
    radii = np.maximum(np.sqrt(volume / (np.pi * length)), sections.depth_mm[chain])
    return points, np.concatenate([radii[:1], radii]) if parent else radii
