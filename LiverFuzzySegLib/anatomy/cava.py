"""The vena cava where it runs behind the liver.

Its blood is mixed and often no brighter than parenchyma, so it is found by its place and its round
wall: an upright tube in the liver's back, in front of the spine, with no liver behind it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.grid import Grid
from ..core.volume import Volume, centroid
from ..imaging import filters
from ..imaging.paths import best_upright_path
from ..imaging.resampling import resample

_SEARCH_MM = (5.0, 2.5, 2.5)
_USUAL_PLACE_MM = np.array([24.0, 40.0])  # behind and to the left of the liver's centroid
_PLACE_SPREAD_MM = np.array([42.0, 42.0])  # wide enough for a liver that has lost its left lobe
_FROM_SPINE_MM = np.array([-58.0, -30.0])  # in front of its canal and to the right
_SPINE_SPREAD_MM = np.array([35.0, 22.0])
_SEARCH_REACH_MM = 60.0
_SEARCH_HEIGHTS_MM = (-35.0, 70.0)  # from the liver's centroid
_WINDOW_HU = 70.0  # around parenchyma: lung and bone then have no stronger edges than fat and blood
_CLEAR_EDGE_HU = 25.0
_BEHIND_MM = np.array([20.0, 12.0])  # from the axis towards the spine
_BEND_COST = 0.03  # for each squared voxel of sideways movement between two search slices
_RINGS_MM = (6, 10, 12.5, 15)  # the first lies within any cava, and its wall before one of the others
_RADII_MM = np.arange(5.0, 16.0, 1.25)
_USUAL_RADIUS_MM = 9.0
_BESIDE_MM = 16.0  # from the axis: just outside the wall
_LIVER_SHARE = 0.3  # of its surroundings, for as long as it runs along the liver
_UNSEEN_MERIT = 0.1  # carries the path through slices in which no wall shows
_RAYS = 16
_ANGLES = np.arange(_RAYS) * 2 * np.pi / _RAYS
_DIRECTIONS = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])
_RUN_ON_MM = 8.0  # above the last slice in which liver lies against it
_MOUTH_MM = 10.0  # below that slice


@dataclass(frozen=True, eq=False)
class Cava:
    """The vena cava on a working grid.

    Attributes
    ----------
    axis_mm
        (slices, 2): its middle in every slice, as j and i times the spacing.
    top
        The slice at which it leaves the liver, just above the hepatic veins.
    mask
        A smooth tube along its wall, whether or not its blood is enhanced.
    mouth
        The index of the point on its axis at which the hepatic veins meet.
    """

    axis_mm: np.ndarray
    top: int
    mask: np.ndarray
    mouth: np.ndarray


def trace_cava(scan: Volume, liver: np.ndarray, spine: np.ndarray | None) -> np.ndarray:
    """Return RAS points along the axis, from the feet up, given a coarse scan and the liver in it."""
    grid, step = scan.grid, scan.spacing[0]
    center_mm = centroid(liver) * step
    place, spread = center_mm[1:] + _USUAL_PLACE_MM, _PLACE_SPREAD_MM
    if spine is not None:
        place, spread = grid.to_index(spine)[1:] * step + _FROM_SPINE_MM, _SPINE_SPREAD_MM
    corners = np.column_stack(
        [np.add(center_mm[0], _SEARCH_HEIGHTS_MM), [place - _SEARCH_REACH_MM, place + _SEARCH_REACH_MM]]
    )
    corners = np.clip(corners / step, 0, np.array(grid.shape) - 1)
    search = grid.cropped(grid.box_around(grid.to_ras(corners))).with_spacing(_SEARCH_MM)
    hu, inside = resample(scan, search), resample(scan.like(liver), search)
    first = grid.to_index(search.to_ras(np.zeros(3))) * step
    z, y, x = (first[axis] + np.arange(search.shape[axis]) * _SEARCH_MM[axis] for axis in range(3))
    away = (((y[:, None] - place[0]) / spread[0]) ** 2 + ((x - place[1]) / spread[1]) ** 2) / 2
    near = filters.gaussian(inside, _SEARCH_MM, (8, 10, 10))
    behind = _shifted(filters.gaussian(inside, _SEARCH_MM, (0, 5, 5)), _BEHIND_MM)
    roundness = _roundness(np.clip(hu - np.median(scan.voxels[liver]), -_WINDOW_HU, _WINDOW_HU))
    merit = (_UNSEEN_MERIT + roundness) * np.minimum(near / _LIVER_SHARE, 1) * (1 - behind) * np.exp(-away)
    rows, columns = best_upright_path(merit, _BEND_COST, 2 * _BEND_COST).T
    course = ndimage.gaussian_filter1d(np.column_stack([y[rows], x[columns]]), 1.0, axis=0, mode="nearest")
    return grid.to_ras(np.column_stack([z, course]) / step)


def draw_cava(course: np.ndarray, scan: Volume, liver: np.ndarray) -> Cava:
    """Draw the cava around its course, on a canonical scan of cubic voxels."""
    step = scan.spacing[0]
    heights, *across = scan.grid.to_index(course).T
    axis = np.column_stack([np.interp(np.arange(len(liver)), heights, each) for each in across]) * step
    around = _along_rays(liver, axis / step, np.array([_BESIDE_MM]) / step, 0).mean(axis=(1, 2))
    beside = np.flatnonzero(around >= min(_LIVER_SHARE, around.max()))
    bottom, top = max(beside[0], int(heights[0])), beside[-1]
    slices = range(bottom, min(top + int(_RUN_ON_MM / step) + 1, len(axis)))
    mouth = max(top - int(_MOUTH_MM / step), 0)
    mask = _tube(scan.grid, axis, _wall(scan, axis), slices)
    return Cava(axis, int(top), mask, np.array([mouth, *axis[mouth] / step]))


def _shifted(image: np.ndarray, offset_mm: np.ndarray) -> np.ndarray:
    """Return, for each voxel of the search grid, the value at an offset within its slice."""
    for axis, offset in enumerate(np.rint(offset_mm / _SEARCH_MM[1:]).astype(int), 1):
        image = image.take(np.arange(image.shape[axis]) + offset, axis, mode="clip")
    return image


def _roundness(contrast: np.ndarray) -> np.ndarray:
    """Return from 0 to 1 how much of a circle around each voxel is the edge of an even, bright disc."""
    core = filters.gaussian(contrast, _SEARCH_MM, (0, 2.5, 2.5))
    edges = np.zeros_like(core)
    for direction in _DIRECTIONS:
        inner, *outer = (_shifted(contrast, direction * radius) for radius in _RINGS_MM)
        drop = np.minimum(core, inner) - np.minimum.reduce(outer)
        edges += np.clip(drop / _CLEAR_EDGE_HU, -1, 1) - np.clip((core - inner) / _WINDOW_HU, 0, 1)
    return np.maximum(edges / _RAYS, 0) * np.clip(1.5 + core / _CLEAR_EDGE_HU / 2, 0, 1)


def _along_rays(voxels: np.ndarray, axis: np.ndarray, radii: np.ndarray, order: int) -> np.ndarray:
    """Return (slices, rays, radii) values around an axis. All lengths are in voxels."""
    rows, columns = np.moveaxis(axis[:, None, None] + _DIRECTIONS[:, None] * radii[:, None], -1, 0)
    slices = np.broadcast_to(np.arange(len(axis))[:, None, None], rows.shape)
    return ndimage.map_coordinates(voxels, [slices, rows, columns], np.float32, order, "nearest")


def _wall(scan: Volume, axis_mm: np.ndarray) -> np.ndarray:
    """Return (slices, rays) radii: where the HU first fall, or the usual radius where they do not."""
    step = scan.spacing[0]
    inner, outer = (
        _along_rays(scan.voxels, axis_mm / step, (_RADII_MM + offset) / step, 1) for offset in (-1.5, 1.5)
    )
    modes = ("nearest", "wrap", "nearest")
    fall = ndimage.gaussian_filter(inner - outer, (3 / step, 0.5, 0), mode=modes)
    fall = ndimage.gaussian_filter(np.tanh(fall / _CLEAR_EDGE_HU), (3 / step, 0.7, 0), mode=modes)
    usual = np.exp(-0.5 * ((_RADII_MM - _USUAL_RADIUS_MM) / 5) ** 2)
    radii = _RADII_MM[((fall + 0.2) * usual).argmax(axis=2)]
    return ndimage.gaussian_filter(radii, (3 / step, 0.8), mode=modes[:2])


def _tube(grid: Grid, axis_mm: np.ndarray, radii: np.ndarray, slices: range) -> np.ndarray:
    mask, step = np.zeros(grid.shape, bool), grid.spacing[0]
    width = int(2 * _RADII_MM[-1] / step) + 2
    for k in slices:
        first = np.maximum((axis_mm[k] - _RADII_MM[-1]) / step, 0).astype(int)
        part = mask[k, first[0] : first[0] + width, first[1] : first[1] + width]
        y, x = (np.indices(part.shape) + first[:, None, None]) * step - axis_mm[k, :, None, None]
        part[:] = np.hypot(y, x) <= np.interp(np.arctan2(y, x), _ANGLES, radii[k], period=2 * np.pi)
    return mask
