"""Correcting the vein trees and their names with one click."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..core.volume import Volume, indices, united
from ..errors import InputError
from ..result.findings import VESSEL_ROLES, Findings, Role, Segment
from .centrelines import trace
from .graph import graph_of
from .names import courses, name_veins, with_renaming
from .terms import CAVA, GIVEN_NAMES, VEINS_OF

_REACH_MM = 3.0  # a click on a thin branch, or on its smoothed surface in 3D, often misses its voxels


def move_branch(findings: Findings, point: ArrayLike, to: Role | str | None) -> Findings:
    """Move the branch at a point, with all that is downstream of it, to another tree.

    Parameters
    ----------
    point
        RAS millimetres, on the branch or just beside it.
    to
        ``"portal"``, ``"hepatic"`` or ``"vessels"``; None removes the branch.
    """
    if to is not None and to not in VESSEL_ROLES:
        raise InputError(f"A branch can go to {', '.join(VESSEL_ROLES)} or be removed, not to {str(to)!r}.")
    source, voxel = _vein_at(findings, point)
    if source.role == to:
        raise InputError(f"That branch is part of {source.name!r} already.")
    graph = trace(findings, source.role)
    clicked = next(branch for branch in graph.branches if (branch.voxels == voxel).all(axis=1).any())
    moved = np.zeros(source.mask.voxels.shape, bool)
    for branch in graph.downstream(clicked.number):
        moved[tuple(branch.voxels.T)] = True
    rest = source.mask.voxels & ~moved
    if rest.any():
        findings = findings.with_segments(replace(source, mask=source.mask.like(rest), edited=True))
    else:
        findings = findings.without(source)
    return findings if to is None else _added(findings, source.mask.like(moved).trimmed(), Role(to))


def rename_vein(findings: Findings, point: ArrayLike, name: str | None) -> Findings:
    """Give the vein at a point another name, which the vein that had it loses.

    Parameters
    ----------
    point
        RAS millimetres, on the vein or just beside it.
    name
        One of `terms.GIVEN_NAMES`, or None to leave the vein unnamed.
    """
    if name is not None and name not in GIVEN_NAMES:
        raise InputError(f"A vein cannot be named {name!r}. The names are {', '.join(GIVEN_NAMES)}.")
    tree, voxel = _vein_at(findings, point)
    if tree.role is Role.VESSELS or (name and name not in VEINS_OF[tree.role]):
        raise InputError(f"That vein is part of {tree.name!r}. Move its branch to the right tree first.")
    place, cava = tree.mask.grid.to_ras(voxel), courses(findings).get(CAVA)
    if cava is None:
        raise InputError("The liver does not lie as the scan says, so its veins cannot be named.")
    if graph_of(tree, cava).node_at(place) is None or (
        tree.role is Role.HEPATIC and cava.beyond_wall_mm(place) < 0
    ):
        raise InputError(
            "That point is on the vena cava, or on a piece far from its tree. Click on the vein's trunk."
        )
    return name_veins(findings.with_segments(with_renaming(tree, place, name)))


def _vein_at(findings: Findings, point: ArrayLike) -> tuple[Segment, np.ndarray]:
    """Return the nearest vein within reach of a click, and the index of its nearest voxel."""
    ras = np.array(findings.ct.grid.checked_point(point))
    reach = max(_REACH_MM, float(np.linalg.norm(findings.ct.spacing)) / 2)
    hits = []
    for segment in findings.with_role(*VESSEL_ROLES):
        box = segment.mask.grid.box_around(ras, reach)
        near = indices(segment.mask.voxels[box]) + np.array([part.start for part in box])
        distances = np.linalg.norm(segment.mask.grid.to_ras(near) - ras, axis=1)
        if near.size and distances.min() <= reach:
            hits.append((distances.min(), segment, near[distances.argmin()]))
    if not hits:
        raise InputError("There is no vein at that point. Click on the branch itself.")
    return min(hits, key=lambda hit: hit[0])[1:]


def _added(findings: Findings, branch: Volume, role: Role) -> Findings:
    tree = next(iter(findings.with_role(role)), None) or Segment(role, branch)
    mask = united(findings.ct.canonical().grid, tree.mask, branch)
    return findings.with_segments(replace(tree, mask=mask, edited=True))
