"""A vein cut into short cross-sections, each of which knows the one before it.

A front runs from the root through the mask. Each connected part of the front, at steps of a few
millimetres, is one section; where the front parts, the vein branches.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.volume import Volume, indices
from ..imaging.morphology import distance_to
from ..result.findings import Role
from .network import Network, best_of_each, means_of_each

_CELL_MM = 1.4  # finer voxels are pooled and thick slices are split, so that the front runs evenly
STEP_MM = 3.0  # the length of a section
_WIDEST_RADIUS_MM = 10.0
_TRUNK_SHARE = 0.6  # of the greatest radius; the root is the end of what is at least that thick
_STUMP_SHARE = 0.7  # the same for a loose piece, whose twigs are nearly as thick
# RAS directions in which the trunks leave the liver: to the heart, and down to the left for the gut.
_TO_ROOT = {Role.HEPATIC: (-0.3, -0.3, 0.9), Role.PORTAL: (-0.75, -0.2, -0.65)}


@dataclass(frozen=True, eq=False)
class Sections:
    """The sections of one mask, numbered so that each comes after its parent.

    Attributes
    ----------
    parent
        Of each section; -1 for the root of a connected piece.
    center_ras, volume_mm3, depth_mm
        Of each section. The depth is the radius of the largest ball that is centred in it.
    remoteness
        Of each section, where the front enters it.
    voxels, of_voxel
        The index of each voxel of the mask, and its section.
    """

    parent: np.ndarray
    center_ras: np.ndarray
    volume_mm3: np.ndarray
    depth_mm: np.ndarray
    remoteness: np.ndarray
    voxels: np.ndarray
    of_voxel: np.ndarray


Remoteness = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""How far some RAS points, with their depths in the mask, lie from the root. At 0 they are part of it."""


def from_trunk(role: Role) -> Remoteness:
    """Return the distance from the end of a tree's trunk."""

    def distance(ras: np.ndarray, depth: np.ndarray) -> np.ndarray:
        trunk = np.flatnonzero(depth >= _TRUNK_SHARE * depth.max())
        return np.linalg.norm(ras - ras[trunk[np.argmax(ras[trunk] @ _TO_ROOT[role] + depth[trunk])]], axis=1)

    return distance


def cut_into_sections(mask: Volume, remoteness: Remoteness) -> Sections:
    """Cut a mask that is not empty. A piece that misses the root starts at the near end of its own trunk."""
    voxels = indices(mask.voxels)
    parts = np.maximum(1, np.rint(mask.spacing / _CELL_MM - 1e-3)).astype(int)
    pooled = np.maximum(1, np.rint(_CELL_MM / mask.spacing + 1e-3)).astype(int)
    points = (voxels[:, None] * parts + np.argwhere(np.ones(parts))).reshape(-1, 3)
    spacing, shape = mask.spacing * pooled / parts, tuple(points.max(axis=0) // pooled + 3)
    flat = np.ravel_multi_index(tuple((points // pooled + 1).T), shape)
    cells, cell_of_point, counts = np.unique(flat, return_inverse=True, return_counts=True)
    filled = np.zeros(shape, np.float32)
    filled.flat[cells] = counts / pooled.prod()
    network = Network.of(filled > 0, spacing)
    depth = distance_to(filled < 0.5, spacing, _WIDEST_RADIUS_MM).flat[cells]
    ras = mask.grid.to_ras((means_of_each(cell_of_point, points, np.ones(len(points))) + 0.5) / parts - 0.5)

    away = remoteness(ras, depth)
    distance, previous, _ = network.spread(_roots(network.pieces(), away, depth))
    shell = (distance / STEP_MM + 1e-3).astype(int)
    part = network.pieces(shell[network.first] == shell[network.second])
    entries = best_of_each(part, -distance)
    order = np.argsort(distance[entries], kind="stable")
    section, before = np.argsort(order)[part], previous[entries[order]]
    return Sections(
        parent=np.where(before < 0, -1, section[np.maximum(before, 0)]),
        center_ras=means_of_each(section, ras, counts),
        volume_mm3=np.bincount(section, counts) * mask.grid.voxel_ml * 1000 / parts.prod(),
        depth_mm=np.maximum(depth[best_of_each(section, depth)] - spacing.min() / 2, 0),
        remoteness=away[entries[order]],
        voxels=voxels,
        of_voxel=section[cell_of_point[parts.prod() // 2 :: parts.prod()]],
    )


def _roots(piece: np.ndarray, away: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The tip of a twig may lie nearer to the root than the stump from which its piece was parted."""
    thick = depth >= _STUMP_SHARE * depth[best_of_each(piece, depth)][piece]
    return np.union1d(
        best_of_each(piece, np.where(thick | (away <= 0), -away, -np.inf)), np.flatnonzero(away <= 0)
    )
