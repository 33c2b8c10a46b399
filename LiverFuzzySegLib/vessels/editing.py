"""Correcting the vein trees with one click."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..core.volume import Volume, united
from ..errors import InputError
from ..result.findings import VESSEL_ROLES, Findings, Role, Segment
from .centrelines import centrelines
from .network import indices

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
    graph = centrelines(findings, source.role)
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
