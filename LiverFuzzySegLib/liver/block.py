"""The liver's surroundings on the coarse grid, as small regions and the borders between them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse

from ..anatomy.coarse import FAT_HU, GRID_MM, valleys
from ..core.grid import Grid
from ..core.volume import Volume
from ..imaging import filters
from ..imaging.grading import bell, ramp
from .regions import Regions

HALF_MM = 2 * GRID_MM
_SIGMA_MM = 1.5
_LESION_HU = 72  # in a fatty liver, a lesion may lie this far below the level, and so under the limit of fat
_LEAST_SLOPE = 0.7  # HU/mm: a scan without noise still has uneven tissue
_EVEN_HU_PER_MM = 4.0
_VEIN_MM = 11  # the widest vein within the liver
_AMID_HU = (-70, -35)  # from the top class: a bright thread on darker ground is a wall, and no vein
_BRIGHT_HU = 25  # above the top class. Between two things brighter than that, liver would be a dark line


@dataclass(frozen=True, eq=False)
class CoarseBlock:
    """A canonical block of the coarse grid, and the statistics of a sample of tissue in it.

    Attributes
    ----------
    hu, slope
        The lightly smoothed scan, and the length of its gradient in HU/mm.
    center
        The index around which the sample was taken.
    level_hu, top_hu, noise_slope
        The sample's median, its 85th percentile, and the slope of its more even part.
    """

    scan: Volume
    hu: np.ndarray
    slope: np.ndarray
    center: np.ndarray
    level_hu: float
    top_hu: float
    noise_slope: float

    @classmethod
    def of(cls, scan: Volume, point: np.ndarray, radius_mm: float) -> "CoarseBlock":
        """Sample the tissue around a RAS point. Edges, fat and gas hardly count."""
        hu = filters.gaussian(scan.voxels, GRID_MM, _SIGMA_MM)
        slope = filters.gradient_magnitude(hu, scan.spacing)
        box = scan.grid.box_around(point, radius_mm)
        values, slopes = hu[box].ravel(), slope[box].ravel()
        weights = (ramp(values, FAT_HU, 0) + 1e-6) / (1 + np.square(slopes / _EVEN_HU_PER_MM)) ** 2
        level, top = np.quantile(values, (0.5, 0.85), weights=weights, method="inverted_cdf").tolist()
        noise = float(np.quantile(slopes, 0.55, weights=weights, method="inverted_cdf"))
        return cls(scan, hu, slope, scan.grid.to_index(point), level, top, max(noise, _LEAST_SLOPE))

    @property
    def grid(self) -> Grid:
        """Where the block lies."""
        return self.scan.grid

    @property
    def spread_hu(self) -> float:
        """By how much neighbouring regions of one tissue differ: the unit of steps and dark lines."""
        return 2 + 2 * self.noise_slope

    @cached_property
    def fat_hu(self) -> float:
        """Anything darker is fat or gas. The scan must hold some."""
        return min(FAT_HU, max(self.level_hu - _LESION_HU, float(self.hu.min()) + 15))

    @cached_property
    def regions(self) -> Regions:
        """The basins of the slope, without fat and gas."""
        return Regions.of(self.slope, self.hu > self.fat_hu)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The voxels in each region, and none in region 0."""
        return np.r_[0, self.regions.sizes[1:]].astype(np.float32)

    @cached_property
    def plain_hu(self) -> np.ndarray:
        """The scan with its veins levelled, for their edges are not the liver's."""
        floor = filters.opened(self.hu, GRID_MM, _VEIN_MM)
        amid = ramp(floor, *np.add(self.top_hu, _AMID_HU)) * ramp(floor, -10, 15)
        return self.hu - amid * np.maximum(self.hu - floor - np.float32(self.spread_hu), 0)

    @cached_property
    def valley_hu(self) -> np.ndarray:
        """The depth of thin dark lines, such as fat planes."""
        return valleys(np.minimum(self.plain_hu, np.float32(self.top_hu + _BRIGHT_HU)))

    @cached_property
    def region_hu(self) -> np.ndarray:
        """The HU of each region's even part, which partial volume at its rim does not shift."""
        weight = 1 / np.square(self.slope + 1)
        return self.regions.mean(self.plain_hu * weight) / np.maximum(self.regions.mean(weight), 1e-9)

    @cached_property
    def border_hu(self) -> np.ndarray:
        """The mean HU along each border."""
        return self.regions.along(self.regions.across(self.hu).mean(axis=0))

    @cached_property
    def border_step_hu(self) -> np.ndarray:
        """The mean step from voxel to voxel across each border."""
        return self.regions.along(abs(np.subtract(*self.regions.across(self.plain_hu))))

    @cached_property
    def border_contrast_hu(self) -> np.ndarray:
        """The HU of each border's first region less those of its second."""
        return np.subtract(*self.region_hu[self.regions.pairs])

    @cached_property
    def border_valley_hu(self) -> np.ndarray:
        """The mean depth of dark lines along each border."""
        return self.regions.along(np.maximum(*self.regions.across(self.valley_hu)))

    @cached_property
    def inner_faces(self) -> np.ndarray:
        """The voxel faces in each border, and none in those towards fat and gas."""
        return (self.regions.faces * (self.regions.pairs[0] > 0)).astype(np.float32)

    @cached_property
    def likeness(self) -> np.ndarray:
        """For each border, from 0 at an edge or a dark line to 1 within one tissue."""
        unit = self.spread_hu
        alike = bell(self.border_step_hu, unit) * bell(self.border_contrast_hu, 1.5 * unit)
        return alike * bell(self.border_valley_hu, unit) * (self.regions.pairs[0] > 0)

    def around(self, values: np.ndarray, sigma_mm: float) -> np.ndarray:
        """Return the Gaussian mean of one value a region, as a `halved` image."""
        return filters.gaussian(self.spread_out(values), HALF_MM, sigma_mm)

    def spread_out(self, values: np.ndarray) -> np.ndarray:
        """Return one value a region as a `halved` image, which is 0 in fat and gas."""
        return (self._sampler.T @ (values * self.sizes / np.float32(8))).reshape(self._halved_shape)

    def at_centres(self, halved_image: np.ndarray) -> np.ndarray:
        """Return the value of a `halved` image at the centre of each region."""
        return self._sampler @ halved_image.ravel()

    @property
    def _halved_shape(self) -> tuple[int, ...]:
        return tuple((length + 1) // 2 for length in self.hu.shape)

    @cached_property
    def _sampler(self) -> sparse.csr_array:
        """The weights of linear interpolation, a row for each region."""
        last = np.array(self._halved_shape) - 1
        place = np.clip((self.regions.centres - 0.5) / 2, 0, last)
        below = place.astype(np.intp)
        ends, shares = (
            np.stack([below, np.minimum(below + 1, last)]).T,
            np.stack([1 + below - place, place - below]).T,
        )
        corners = list(product((0, 1), repeat=3))
        columns = [
            (ends[0, :, k] * (last[1] + 1) + ends[1, :, j]) * (last[2] + 1) + ends[2, :, i]
            for k, j, i in corners
        ]
        weights = [shares[0, :, k] * shares[1, :, j] * shares[2, :, i] for k, j, i in corners]
        entries = (
            np.array(weights, np.float32).T.ravel(),
            np.array(columns).T.ravel(),
            8 * np.arange(len(place) + 1),
        )
        return sparse.csr_array(entries, shape=(len(place), np.prod(last + 1)))
