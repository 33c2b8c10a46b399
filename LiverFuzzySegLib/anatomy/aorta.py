"""The aorta beside the liver: an upright, even disc in front of the spine that outshines what lies around it.

That holds without contrast too, since it lies in fat. Marrow is as dense as enhanced blood, but it
is wider, and its cortex is denser still.
"""

import numpy as np

from ..core.volume import Volume, centroid
from ..imaging import filters
from ..imaging.paths import best_upright_path
from ..imaging.resampling import resample_ct

_SEARCH_MM = np.array([5.0, 2.0, 2.0])
_FROM_SPINE_MM, _FROM_LIVER_MM = np.array([-52.0, 12.0]), np.array([35.0, 75.0])  # back and left
_PLACE_SPREAD_MM = np.array([45.0, 25.0])  # a bright aorta may itself have been taken for the spine
_REACH_MM = np.array([50.0, 70.0, 55.0])
_LUMEN_MM = 10  # the width of a square that fits into it
_WALLS_MM = (9, 12, 15)  # from its axis: one of these lies just outside
_RAYS = 12
_CLEAR_EDGE_HU = 40.0
_BEND_COST = 0.05  # for each voxel sideways from slice to slice


def trace_aorta(ct: Volume, liver: Volume, spine: np.ndarray | None) -> np.ndarray:
    """Return RAS points along the axis, given a canonical CT, a rough liver and a point in the spine."""
    center = liver.grid.to_ras(centroid(liver.voxels))
    start, offset_mm = (center, _FROM_LIVER_MM) if spine is None else (spine, _FROM_SPINE_MM)
    place = ct.grid.to_index(start) + np.array([0, *offset_mm]) / ct.spacing
    corners = place + np.outer((-1, 1), _REACH_MM / ct.spacing)
    corners = np.clip(corners, 0, np.array(ct.grid.shape) - 1)
    grid = ct.grid.cropped(ct.grid.box_around(ct.grid.to_ras(corners))).with_spacing(_SEARCH_MM)
    hu = filters.gaussian(resample_ct(ct, grid), _SEARCH_MM, (0, 1.5, 1.5))
    across = np.moveaxis(np.indices(grid.shape[1:]), 0, -1) - grid.to_index(ct.grid.to_ras(place))[1:]
    near = np.exp(-0.5 * np.square(across * _SEARCH_MM[1:] / _PLACE_SPREAD_MM).sum(axis=-1))
    path = best_upright_path(_roundness(hu) * near, _BEND_COST, 2 * _BEND_COST)
    return grid.to_ras(np.column_stack([np.arange(len(path)), path]))


def _roundness(hu: np.ndarray) -> np.ndarray:
    """Return from 0 to 1 in how many directions the HU fall from an even disc around each voxel."""
    least, most = (f(hu, _SEARCH_MM, (0, _LUMEN_MM, _LUMEN_MM)) for f in (filters.minimum, filters.maximum))
    reach = int(max(_WALLS_MM) / _SEARCH_MM[1]) + 1
    framed = np.pad(hu, [(0, 0), (reach, reach), (reach, reach)], mode="edge")
    edges = np.zeros_like(hu)
    for angle in np.arange(_RAYS) * 2 * np.pi / _RAYS:
        steps = np.rint(np.outer(_WALLS_MM, (np.sin(angle), np.cos(angle))) / _SEARCH_MM[1:]).astype(int)
        walls = [framed[:, j : j + hu.shape[1], i : i + hu.shape[2]] for j, i in steps + reach]
        edges += np.clip((least - np.minimum.reduce(walls)) / _CLEAR_EDGE_HU, 0, 1)
    return np.square(edges / _RAYS) / (1 + np.square((most - least) / _CLEAR_EDGE_HU))
