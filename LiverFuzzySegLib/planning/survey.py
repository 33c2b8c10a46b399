"""The liver, its veins and its clefts on one coarse grid along the patient's axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..anatomy.survey import Anatomy
from ..core.grid import Grid
from ..core.threads import map_threads
from ..core.volume import Volume
from ..errors import InputError
from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_ct, resample_mask
from ..result.findings import Findings, Role

STEP_MM = 2.0
_AXES = np.array([[0, 0, 1], [0, -1, 0], [-1, 0, 0]])
_MARGIN_MM = 12.0  # the trunks of the veins run outside the liver
_CALIBRE_SIGMA_MM = 3.0  # leaves 0.1 of a 3 mm twig and 0.75 of a 10 mm trunk
_FAT_BELOW_HU = (15.0, 65.0)  # under parenchyma: beyond its noise, and certainly no liver
_WIDEST_CLEFT_MM = 18.0
_BAY_RADIUS_MM = 30.0  # a ball that does not fit into the gallbladder's fossa
_BAY_STEP_MM = 4.0


@dataclass(frozen=True, eq=False)
class Survey:
    """What the landmarks are found from. Axis k runs to the head, j to the back and i to the left.

    Attributes
    ----------
    points
        The RAS positions of the liver's voxels, of shape (n, 3).
    portal, hepatic
        From 0 to 1, the more the thicker the vein. An unassigned vessel counts in both.
    cleft_mm, bay_mm
        Seen from the head, of shape (j, i): the height of narrow clefts, and of wide hollows.
    cava
        RAS points along its axis, from the feet up.
    """

    grid: Grid
    liver: np.ndarray
    points: np.ndarray
    portal: np.ndarray
    hepatic: np.ndarray
    cleft_mm: np.ndarray
    bay_mm: np.ndarray
    cava: np.ndarray

    @property
    def axes(self) -> tuple[np.ndarray, ...]:
        """The right, anterior and superior coordinates, shaped to broadcast over the grid."""
        k, j, i = np.indices(self.grid.shape, sparse=True)
        first = self.grid.to_ras(np.zeros(3))
        return first[0] - STEP_MM * i, first[1] - STEP_MM * j, first[2] + STEP_MM * k


def survey(findings: Findings) -> Survey:
    """Survey the organ. Raises `InputError` unless the body lies as the scan says."""
    grid = _upright_grid(findings.organ.grid)
    groups = [[findings.organ], [each.mask for each in findings.lesions]]
    groups += [
        [each.mask for each in findings.with_role(role)] for role in (Role.PORTAL, Role.HEPATIC, Role.VESSELS)
    ]
    liver, lesions, portal, hepatic, unassigned = map_threads(lambda masks: _united(masks, grid), groups)
    if not liver.any():
        raise InputError("The liver's outline is too small to be divided into segments.")
    anatomy = Anatomy.around(findings.ct, findings.organ)
    if not anatomy.orientation.is_usual:
        raise InputError(
            f"The liver lies as if {anatomy.orientation.description} were swapped, so its Couinaud segments "
            "cannot be named. Unless this is situs inversus or follows a resection, export the scan again."
        )
    *veins, cleft, bay = map_threads(
        lambda task: task(),
        [
            lambda: filters.gaussian(portal | unassigned, STEP_MM, _CALIBRE_SIGMA_MM),
            lambda: filters.gaussian(hepatic | unassigned, STEP_MM, _CALIBRE_SIGMA_MM),
            lambda: _clefts(findings.ct, grid, liver, lesions),
            lambda: _bays(Volume(liver, grid.ijk_to_ras)),
        ],
    )
    return Survey(grid, liver, grid.to_ras(np.argwhere(liver)), veins[0], veins[1], cleft, bay, anatomy.cava)


def _upright_grid(organ: Grid) -> Grid:
    corners = organ.corners()
    size = np.ptp(corners, axis=0)[::-1] + 2 * _MARGIN_MM
    shape, steps = np.ceil(size / STEP_MM - 1e-3), STEP_MM * _AXES
    return Grid.from_steps(shape, steps, corners.mean(0) - (shape - 1) / 2 @ steps)


def _united(masks: Sequence[Volume], grid: Grid) -> np.ndarray:
    united = np.zeros(grid.shape, bool)
    for mask in masks:
        united |= resample_mask(mask, grid)
    return united


def _clefts(ct: Volume, grid: Grid, liver: np.ndarray, lesions: np.ndarray) -> np.ndarray:
    """Find what is no liver tissue but has some close to its right and left.

    The CT is read as well, because many outlines run straight across the fat of a fissure.
    """
    scan = ct.canonical()
    hu = resample_ct(scan.cropped(scan.grid.box_around(grid.corners())), grid)
    hu = filters.gaussian(hu, STEP_MM, (2.0, 1.5, 1.0))
    normal = liver & ~lesions
    below = np.median(hu[normal if normal.any() else liver]) - hu
    tissue = np.clip((_FAT_BELOW_HU[1] - below) / (_FAT_BELOW_HU[1] - _FAT_BELOW_HU[0]), lesions, liver)
    width = (0, 0, _WIDEST_CLEFT_MM)
    bridged = filters.minimum(-filters.minimum(-tissue, STEP_MM, width), STEP_MM, width)
    return STEP_MM * (bridged - tissue).sum(axis=0)


def _bays(liver: Volume) -> np.ndarray:
    coarse = liver.grid.with_spacing(_BAY_STEP_MM)
    room = int(_BAY_RADIUS_MM / _BAY_STEP_MM)
    coarse = coarse.cropped(tuple(slice(-room, length + room) for length in coarse.shape))
    closed = morphology.closing(resample_mask(liver, coarse), _BAY_STEP_MM, _BAY_RADIUS_MM)
    hollow = (resample(Volume(closed, coarse.ijk_to_ras), liver.grid) > 0.51) & ~liver.voxels
    return STEP_MM * hollow.sum(axis=0)
