"""The phase of a scan, from how far the contrast has come: the aorta, the veins and the parenchyma."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..anatomy.aorta import trace_aorta
from ..anatomy.coarse import GRID_MM
from ..anatomy.survey import Anatomy
from ..core.volume import Volume, indices
from ..imaging import filters, morphology
from ..imaging.resampling import resample_ct
from .names import Phase

_BLOOD_HU = 45.0  # without contrast
_ENHANCED_HU = 75.0  # neither blood nor an ordinary liver reaches this without contrast
_FIRST_PASS, _LATE_PASS = 2.0, 1.3  # of the aorta's lead, which is near 1 once the blood has mixed
_RISING_HU = 15.0  # the least that parenchyma gains from the late arterial phase to the portal one
_EQUILIBRIUM_HU = 15.0  # by the delayed phase, blood outshines the parenchyma by less
_FADED = 0.85  # of the blood's enhancement in the portal phase; two reconstructions of one scan differ less
_CAVA_PERCENTILE = 80  # unenhanced blood from the legs streams in it
_VEIN_PERCENTILE = 99  # of a region of the liver: the middle of its veins
_REGION_MM = 50.0  # holds a vein
_PLAIN_PERCENTILE = 25  # of the regions: one without tumour or lipiodol, also in a very sick liver
_INTERIOR_MM = 5.0
_SIGMA_MM = 1.5
_LUMEN_MM = 5.0


@dataclass(frozen=True)
class Bolus:
    """The HU of the blood and the parenchyma of one scan."""

    aorta_hu: float
    cava_hu: float
    veins_hu: float
    liver_hu: float

    @classmethod
    def of(cls, ct: Volume, liver: Volume) -> "Bolus":
        """Measure a scan, given its trimmed liver."""
        return cls.within(ct, Anatomy.around(ct, liver))

    @classmethod
    def within(cls, scan: Volume, anatomy: Anatomy) -> "Bolus":
        """Measure a scan that lies within a few millimetres of an anatomy, and may show only a part of it."""
        if not anatomy.orientation.is_usual:
            turn = anatomy.orientation.reflection
            body, liver = (
                anatomy.scan.like(each).moved(turn).canonical()
                for each in (anatomy.scan.voxels, anatomy.liver)
            )
            scan, anatomy = scan.moved(turn), Anatomy(body, liver.voxels)
        scan = scan.canonical()
        aorta = trace_aorta(scan, anatomy.scan.like(anatomy.liver), anatomy.spine)
        return cls(
            float(np.median(_along(scan, aorta))),
            float(np.percentile(_along(scan, anatomy.cava), _CAVA_PERCENTILE)),
            *_within_liver(scan, anatomy),
        )

    @property
    def phase(self) -> Phase:
        """The phase of this scan by itself. A late portal phase and an early delayed one look alike."""
        if self.lead > _FIRST_PASS:
            return Phase.ARTERIAL
        if np.median([self.aorta_hu, self.cava_hu, self.veins_hu]) < _ENHANCED_HU:  # any one may be missed
            return Phase.UNENHANCED
        return Phase.DELAYED if self.blood_hu - self.liver_hu < _EQUILIBRIUM_HU else Phase.PORTAL

    @property
    def blood_hu(self) -> float:
        """The brightest blood."""
        return max(self.aorta_hu, self.cava_hu, self.veins_hu)

    @property
    def lead(self) -> float:
        """The aorta's enhancement over that of the veins."""
        return (self.aorta_hu - _BLOOD_HU) / (max(self.cava_hu, self.veins_hu, _ENHANCED_HU) - _BLOOD_HU)

    def phase_among(self, study: Iterable["Bolus"]) -> Phase:
        """Return the phase within a study, where several scans may each look portal by themselves.

        One is arterial if the aorta leads and the liver is still dark, and delayed if the blood has faded.
        """
        if self.phase is not Phase.PORTAL:
            return self.phase
        alike = [self, *(each for each in study if each.phase is Phase.PORTAL)]
        peak_hu = max(each.liver_hu for each in alike)
        venous = [each for each in alike if each.lead < _LATE_PASS or each.liver_hu > peak_hu - _RISING_HU]
        if self not in venous:
            return Phase.ARTERIAL
        has_faded = self.blood_hu - _BLOOD_HU < _FADED * (max(each.blood_hu for each in venous) - _BLOOD_HU)
        return Phase.DELAYED if has_faded else Phase.PORTAL


def _scanned(scan: Volume, points: np.ndarray) -> np.ndarray:
    """Return the RAS points that a scan holds or, if it holds none, the nearest ones that it does."""
    index = scan.grid.to_index(points)
    nearest = np.clip(index, 0, np.array(scan.grid.shape) - 1)
    held = (abs(index - nearest) <= 0.5).all(axis=1)
    return scan.grid.to_ras(nearest[held] if held.any() else nearest)


def _sampled(scan: Volume, points: np.ndarray, voxel_mm: float, sigma_mm: float = 0) -> np.ndarray:
    """Return the HU at RAS points of a scan, averaged over cubes."""
    grid = scan.grid.cropped(scan.grid.box_around(points, voxel_mm)).with_spacing(voxel_mm)
    index = np.clip(np.rint(grid.to_index(points)).astype(int), 0, np.array(grid.shape) - 1)
    return filters.gaussian(resample_ct(scan, grid), voxel_mm, sigma_mm)[*index.T]


def _along(scan: Volume, course: np.ndarray) -> np.ndarray:
    return _sampled(scan, _scanned(scan, course), _LUMEN_MM)


def _within_liver(scan: Volume, anatomy: Anatomy) -> tuple[float, float]:
    """Return the HU of the veins and the parenchyma."""
    interior = morphology.erode(anatomy.liver, GRID_MM, _INTERIOR_MM)
    points = _scanned(scan, anatomy.scan.grid.to_ras(indices(interior if interior.any() else anatomy.liver)))
    hu = _sampled(scan, points, GRID_MM, _SIGMA_MM)
    cells = ((points - points.min(axis=0) + GRID_MM / 2) // _REGION_MM).astype(int)
    regions = np.ravel_multi_index(cells.T, cells.max(axis=0) + 1)
    sizes = np.bincount(regions)
    large = np.flatnonzero(sizes >= sizes.max() / 4)
    veins = [np.percentile(hu[regions == region], _VEIN_PERCENTILE) for region in large]
    return float(np.percentile(veins, _PLAIN_PERCENTILE)), float(np.median(hu))
