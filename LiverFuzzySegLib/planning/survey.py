"""The liver, its veins and its clefts on one coarse grid along the patient's axes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..core.lazy import cached_property
from ..core.volume import Volume, indices
from ..errors import InputError
from ..imaging import filters, morphology
from ..imaging.resampling import exceeds, resample_ct, resample_mask, union_resampled
from ..result.findings import Findings, Role, Segment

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
    """What the landmarks are found from. Axis k runs to the head, j to the back and i to the left."""

    findings: Findings
    grid: Grid
    liver: np.ndarray

    @classmethod
    def of(cls, findings: Findings) -> "Survey":
        """Survey the organ, or refuse a speck."""
        grid = _upright_grid(findings.organ.grid)
        liver = resample_mask(findings.organ, grid)
        if not liver.any():
            raise InputError("The liver's outline is too small to be divided into segments.")
        return cls(findings, grid, liver)

    @property
    def axes(self) -> tuple[np.ndarray, ...]:
        """The right, anterior and superior coordinates, shaped to broadcast over the grid."""
        k, j, i = np.indices(self.grid.shape, sparse=True)
        first = self.grid.to_ras(np.zeros(3))
        return first[0] - STEP_MM * i, first[1] - STEP_MM * j, first[2] + STEP_MM * k

    @cached_property
    def points(self) -> np.ndarray:
        """The RAS positions of the liver's voxels, of shape (n, 3)."""
        return self.grid.to_ras(indices(self.liver))

    @cached_property
    def portal(self) -> np.ndarray:
        """From 0 to 1, the more the thicker the portal vein. An unassigned vessel counts in both trees."""
        return self._calibre(Role.PORTAL)

    @cached_property
    def hepatic(self) -> np.ndarray:
        """The same for the hepatic veins."""
        return self._calibre(Role.HEPATIC)

    @cached_property
    def cleft_mm(self) -> np.ndarray:
        """Seen from the head, the height of what is no liver tissue but has some close to its right and left.

        The CT is read as well, because many outlines run straight across the fat of a fissure.
        """
        scan, lesions = self.findings.ct.canonical(), self._united(self.findings.lesions)
        hu = resample_ct(scan.cropped(scan.grid.box_around(self.grid.corners())), self.grid)
        hu = filters.gaussian(hu, STEP_MM, (2.0, 1.5, 1.0))
        normal = self.liver & ~lesions
        below = np.median(hu[normal if normal.any() else self.liver]) - hu
        tissue = np.clip(
            (_FAT_BELOW_HU[1] - below) / (_FAT_BELOW_HU[1] - _FAT_BELOW_HU[0]), lesions, self.liver
        )
        width = (0, 0, _WIDEST_CLEFT_MM)
        bridged = filters.closed(tissue, STEP_MM, width)
        return STEP_MM * (bridged - tissue).sum(axis=0)

    @cached_property
    def bays(self) -> np.ndarray:
        """The wide hollows of the liver, such as the gallbladder's fossa."""
        coarse = self.grid.with_spacing(_BAY_STEP_MM)
        room = int(_BAY_RADIUS_MM / _BAY_STEP_MM)
        coarse = coarse.cropped(tuple(slice(-room, length + room) for length in coarse.shape))
        liver = resample_mask(Volume(self.liver, self.grid.ijk_to_ras), coarse)
        closed = morphology.closing(liver, _BAY_STEP_MM, _BAY_RADIUS_MM)
        return exceeds(Volume(closed, coarse.ijk_to_ras), self.grid, 0.51) & ~self.liver

    def _calibre(self, role: Role) -> np.ndarray:
        veins = self._united(self.findings.with_role(role, Role.VESSELS))
        return filters.gaussian(veins, STEP_MM, _CALIBRE_SIGMA_MM)

    def _united(self, segments: Iterable[Segment]) -> np.ndarray:
        return union_resampled(self.grid, (each.mask for each in segments))


def _upright_grid(organ: Grid) -> Grid:
    corners = organ.corners()
    size = np.ptp(corners, axis=0)[::-1] + 2 * _MARGIN_MM
    shape, steps = np.ceil(size / STEP_MM - 1e-3), STEP_MM * _AXES
    return Grid.from_steps(shape, steps, corners.mean(0) - (shape - 1) / 2 @ steps)
