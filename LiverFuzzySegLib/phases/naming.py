"""The phase of a scan, from how far the contrast has come: the aorta, the veins and the parenchyma."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..anatomy.aorta import trace_aorta
from ..anatomy.coarse import GRID_MM
from ..anatomy.survey import Anatomy
from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.resampling import resample_ct
from .names import Phase

_BLOOD_HU = 45.0  # without contrast
_ENHANCED_HU = 75.0  # neither blood nor an ordinary liver reaches this without contrast
_FIRST_PASS = 2.0  # the aorta's enhancement over the veins', which is near 1 once the blood has mixed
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
    def of(cls, ct: Volume, liver: Volume, anatomy: Anatomy | None = None) -> "Bolus":
        """Measure a scan. The trimmed `liver` may be that of another breath."""
        anatomy = anatomy or Anatomy.around(ct, liver)
        if not anatomy.orientation.is_usual:
            turn = anatomy.orientation.reflection
            ct, anatomy = ct.moved(turn), Anatomy.around(ct.moved(turn), liver.moved(turn))
        ct = ct.canonical()
        aorta = trace_aorta(ct, anatomy.scan.like(anatomy.liver), anatomy.spine)
        return cls(
            float(np.median(_along(ct, aorta))),
            float(np.percentile(_along(ct, anatomy.cava), _CAVA_PERCENTILE)),
            *_within_liver(anatomy),
        )

    @property
    def phase(self) -> Phase:
        """The phase of this scan by itself. A late portal phase and an early delayed one look alike."""
        venous_hu = max(self.cava_hu, self.veins_hu, _ENHANCED_HU)
        if self.aorta_hu - _BLOOD_HU > _FIRST_PASS * (venous_hu - _BLOOD_HU):
            return Phase.ARTERIAL
        if np.median([self.aorta_hu, self.cava_hu, self.veins_hu]) < _ENHANCED_HU:  # any one may be missed
            return Phase.UNENHANCED
        return Phase.DELAYED if self.blood_hu - self.liver_hu < _EQUILIBRIUM_HU else Phase.PORTAL

    @property
    def blood_hu(self) -> float:
        """The brightest blood."""
        return max(self.aorta_hu, self.cava_hu, self.veins_hu)

    def phase_among(self, study: Iterable["Bolus"]) -> Phase:
        """Return the phase within a study: delayed, if the blood has faded since a portal phase."""
        peak_hu = max((each.blood_hu for each in study if each.phase is Phase.PORTAL), default=self.blood_hu)
        has_faded = self.blood_hu - _BLOOD_HU < _FADED * (peak_hu - _BLOOD_HU)
        return Phase.DELAYED if self.phase is Phase.PORTAL and has_faded else self.phase


def _along(ct: Volume, course: np.ndarray) -> np.ndarray:
    """Return the HU at RAS points, averaged over the middle of a lumen."""
    inside = np.clip(ct.grid.to_index(course), 0, np.array(ct.grid.shape) - 1)
    grid = ct.grid.cropped(ct.grid.box_around(ct.grid.to_ras(inside))).with_spacing(_LUMEN_MM)
    index = np.clip(np.rint(grid.to_index(course)).astype(int), 0, np.array(grid.shape) - 1)
    return resample_ct(ct, grid)[*index.T]


def _within_liver(anatomy: Anatomy) -> tuple[float, float]:
    """Return the HU of the veins and the parenchyma."""
    interior = morphology.erode(anatomy.liver, GRID_MM, _INTERIOR_MM)
    where = np.argwhere(interior if interior.any() else anatomy.liver)
    hu = filters.gaussian(anatomy.scan.voxels, GRID_MM, _SIGMA_MM)[*where.T]
    cells = (where - where.min(axis=0)) // int(_REGION_MM / GRID_MM)
    regions = np.ravel_multi_index(cells.T, cells.max(axis=0) + 1)
    sizes = np.bincount(regions)
    large = np.flatnonzero(sizes >= sizes.max() / 4)
    veins = [np.percentile(hu[regions == region], _VEIN_PERCENTILE) for region in large]
    return float(np.percentile(veins, _PLAIN_PERCENTILE)), float(np.median(hu))
