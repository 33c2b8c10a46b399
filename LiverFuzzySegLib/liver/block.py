"""The surroundings of the liver on a coarse grid, described relative to one kind of tissue."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume, hounsfield
from ..imaging import filters
from ..imaging.resampling import resample
from .regions import Regions

GRID_MM = 2.5  # the fat planes between organs still show as dark lines
FACE_MM2, VOXEL_MM3 = GRID_MM**2, GRID_MM**3
WINDOW_HU = (-150, 250)  # what a reader sees; lung and bone would otherwise drag edges towards them
FAT_HU = -25  # anything darker is fat or gas
LESION_HU = 61  # except in a fatty liver, where a lesion may lie this far below the level
VARIATION_HU = 40  # uneven fat and perfusion move parenchyma this far from its level
_SIGMA_MM = 1.5
_SAMPLE_HU = 25  # the level and the spread come from values this near to the level
_LEAST_SPREAD_HU, _LEAST_SLOPE = 4.0, 0.7  # a scan without noise still has uneven tissue
_CALM_SLOPES = 2.5  # noise alone is seldom steeper than this many median slopes
_VALLEY_MM = 6  # the widest dark line that parts two organs
_VEIN_MM = 11  # the widest vein within the liver
_AMID_MM, _AMID_SHARE = 5.0, 0.4  # a vein has this much parenchyma around it; a neighbour has less
_STEP_SPREADS, _VALLEY_SLOPES = 2.0, 5.0  # a step or a dark line of this size is an edge
_FREE_LIKENESS = 0.08  # clear edges must cost nothing, or a thin lobe could not pay for its surface
_FIELD_SIGMA_MM = 20.0


def windowed(voxels: np.ndarray) -> np.ndarray:
    """Return clean HU within the soft-tissue window, so that windowed and true scans look alike."""
    values = hounsfield(voxels)
    return np.clip(values, *WINDOW_HU, out=values)


def coarse_scan(ct: Volume, region: Grid) -> Volume:
    """Return a region of a canonical CT, windowed, on the coarse grid."""
    grid = region.with_spacing(GRID_MM)
    return Volume(resample(ct, grid, convert=windowed), grid.ijk_to_ras)


def halved(voxels: np.ndarray) -> np.ndarray:
    """Return every second voxel, for fields that vary slowly."""
    return voxels[::2, ::2, ::2]


def doubled(voxels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `halved`."""
    return voxels.repeat(2, 2).repeat(2, 1).repeat(2, 0)[: shape[0], : shape[1], : shape[2]]


def valleys(hu: np.ndarray) -> np.ndarray:
    """Return how much darker each voxel of the coarse grid is than the two sides of a thin line."""
    return filters.minimum(-filters.minimum(-hu, GRID_MM, _VALLEY_MM), GRID_MM, _VALLEY_MM) - hu


def bell(values: np.ndarray, sigma: float) -> np.ndarray:
    """Return 1 for a value of 0, falling like a Gaussian."""
    return np.exp(np.square(values) * np.float32(-0.5 / sigma**2))


@dataclass(frozen=True, eq=False)
class CoarseBlock:
    """A canonical block of the coarse grid and the statistics of a sample of tissue in it.

    Attributes
    ----------
    hu, slope
        The lightly smoothed scan, and the length of its gradient in HU/mm.
    level_hu, spread_hu, noise_slope
        The sample's median, its robust deviation and its median slope.
    """

    grid: Grid
    hu: np.ndarray
    slope: np.ndarray
    level_hu: float
    spread_hu: float
    noise_slope: float

    @classmethod
    def of(
        cls, scan: Volume, point: np.ndarray, radius_mm: float, level_hu: float | None = None
    ) -> "CoarseBlock":
        """Sample the tissue around a RAS point that is near `level_hu`, by default the median there."""
        hu = filters.gaussian(scan.voxels, GRID_MM, _SIGMA_MM)
        slope = filters.gradient_magnitude(hu, scan.spacing)
        box = scan.grid.box_around(point, radius_mm)
        values, slopes = hu[box].ravel(), slope[box].ravel()
        level = np.median(values) if level_hu is None else level_hu
        for reach in (_SAMPLE_HU / 2, _SAMPLE_HU):
            off = abs(values - level)
            near = off <= max(reach, off.min())
            near &= slopes <= np.percentile(slopes[near], 75)  # edges and veins are no sample of noise
            level = np.median(values[near])
        spread = max(1.4826 * float(np.median(abs(values[near] - level))), _LEAST_SPREAD_HU)
        noise = max(float(np.percentile(slopes[near], 65)), _LEAST_SLOPE)
        return cls(scan.grid, hu, slope, float(level), spread, noise)

    @cached_property
    def regions(self) -> Regions:
        """The basins of the slope, without fat and gas."""
        return Regions.of(self.slope, self.hu > min(FAT_HU, self.level_hu - LESION_HU))

    @cached_property
    def calm(self) -> np.ndarray:
        """Where the tissue has no edge and could be parenchyma."""
        return (self.slope < _CALM_SLOPES * self.noise_slope) & (abs(self.hu - self.level_hu) < VARIATION_HU)

    @cached_property
    def floor_hu(self) -> np.ndarray:
        """The scan without anything bright that is as thin as a vein."""
        return -filters.minimum(-filters.minimum(self.hu, GRID_MM, _VEIN_MM), GRID_MM, _VEIN_MM)

    @cached_property
    def amid(self) -> np.ndarray:
        """Where parenchyma lies all around, so that anything bright is a vein of the liver."""
        parenchyma = self.calm & (self.hu < self.level_hu + 2.5 * self.spread_hu)
        around = filters.gaussian(parenchyma, GRID_MM, _AMID_MM) > _AMID_SHARE
        return around & (abs(self.floor_hu - self.level_hu) < VARIATION_HU - _LEAST_SPREAD_HU)

    @cached_property
    def veins(self) -> np.ndarray:
        """The bright threads amid parenchyma."""
        return self.amid & (self.hu > self.floor_hu + self.spread_hu)

    @cached_property
    def plain_hu(self) -> np.ndarray:
        """The scan with its veins levelled, for their edges are not the liver's."""
        return np.where(self.veins, self.floor_hu + np.float32(self.spread_hu), self.hu)

    @cached_property
    def valley_hu(self) -> np.ndarray:
        """The depth of thin dark lines, such as fat planes."""
        return valleys(self.plain_hu)

    @cached_property
    def region_hu(self) -> np.ndarray:
        """The HU of each region's even part, which partial volume at its rim does not shift."""
        weight = 1 / np.square(self.slope + np.float32(self.noise_slope))
        return self.regions.mean(self.plain_hu * weight) / np.maximum(self.regions.mean(weight), 1e-9)

    @cached_property
    def areas_mm2(self) -> np.ndarray:
        """The area of each border."""
        return self.regions.faces * FACE_MM2

    @cached_property
    def volumes_mm3(self) -> np.ndarray:
        """The volume of each region."""
        return self.regions.sizes * VOXEL_MM3

    @cached_property
    def smoothness(self) -> np.ndarray:
        """For each border, from 0 where the scan is steep across it to 1 where it is level."""
        steps = np.subtract(*self.regions.across(self.plain_hu))
        return self.regions.along(bell(steps, _CALM_SLOPES * self.noise_slope * GRID_MM))

    @cached_property
    def border_valley_hu(self) -> np.ndarray:
        """The mean depth of dark lines along each border."""
        return self.regions.along(np.maximum(*self.regions.across(self.valley_hu)))

    @cached_property
    def likeness(self) -> np.ndarray:
        """For each border, from 0 at an edge or a dark line to nearly 1 within one tissue."""
        steps = np.subtract(*self.region_hu[self.regions.pairs])
        likeness = self.smoothness * bell(steps, _STEP_SPREADS * self.spread_hu)
        likeness *= bell(self.border_valley_hu, _VALLEY_SLOPES * self.noise_slope / 2**0.5)
        return np.maximum(likeness - _FREE_LIKENESS, 0)

    def expected_hu(self, liver: np.ndarray) -> np.ndarray:
        """Return what parenchyma would measure in each region, from the slow trend within a mask."""
        typical = halved(liver) & halved(self.calm)
        total, weight = (
            filters.gaussian(each, 2 * GRID_MM, _FIELD_SIGMA_MM)
            for each in ((halved(self.hu) - self.level_hu) * typical, typical)
        )
        return self.level_hu + self.at_centres(total / (weight + 0.002))

    def at_centres(self, halved_field: np.ndarray) -> np.ndarray:
        """Return the value of a `halved` image at the centre of each region."""
        return halved_field[(..., *(self.regions.centres.T / 2).astype(np.intp))]
