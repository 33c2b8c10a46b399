"""The part of a scan in which one lesion is judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..grid import Grid
from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_ct, resample_mask
from ..parenchyma import Parenchyma
from ..volume import Volume

_FAT_HU = -20.0  # under any cyst or necrosis
_FAT_UNDER_LIVER_HU = 50.0  # so that a very fatty liver is not taken for fat
_FAT_SIGMA_MM = 1.0
_BLUR_MM, _BLUR_VOXELS = 2.0, 0.8  # how far partial volume reaches from a border, whichever is more


@dataclass(frozen=True, eq=False)
class Patch:
    """A box of the scan in canonical axis order.

    Attributes
    ----------
    excess_hu
        The CT less what normal parenchyma would measure.
    inside
        Where a lesion may lie.
    fat
        Fat and gas, inside the liver or not.
    blur_mm
        How far partial volume reaches along each axis.
    """

    grid: Grid
    excess_hu: np.ndarray
    inside: np.ndarray
    fat: np.ndarray
    blur_mm: np.ndarray

    @cached_property
    def spacing(self) -> np.ndarray:
        """Millimetres between voxels along k, j and i."""
        return self.grid.spacing

    @cached_property
    def tissue(self) -> np.ndarray:
        """The voxels that can belong to a lesion."""
        return self.inside & ~self.fat

    @cached_property
    def clear(self) -> np.ndarray:
        """The tissue whose values the capsule and the fissures do not darken."""
        return morphology.erode(self.tissue, self.spacing / self.blur_mm, 1)

    def smoothed(self, sigma_mm: float, values: np.ndarray | None = None) -> np.ndarray:
        """Smooth the excess, or other values. Clear tissue decides wherever there is some within reach."""
        weight = np.maximum(self.clear, np.float32(0.02) * self.tissue)
        values = self.excess_hu if values is None else values
        return filters.masked_gaussian(values, weight, self.spacing, sigma_mm)

    def distance_from(self, ras: ArrayLike) -> np.ndarray:
        """Return each voxel's distance from a point."""
        axes = zip(
            np.indices(self.grid.shape, sparse=True), self.grid.to_index(ras), self.spacing, strict=True
        )
        return np.sqrt(sum(np.square((index - at) * step, dtype=np.float32) for index, at, step in axes))

    def place(self, mask: Volume) -> np.ndarray:
        """Return a mask from any grid on this one."""
        return resample_mask(mask, self.grid)

    def volume(self, voxels: np.ndarray) -> Volume:
        """Give voxels of this patch their geometry."""
        return Volume(voxels, self.grid.ijk_to_ras)


@dataclass(frozen=True, eq=False)
class Scene:
    """What patches are cut from. Without `liver`, a lesion may lie in any soft tissue."""

    ct: Volume
    liver: Volume | None
    expected_hu: Volume
    level_hu: float

    @classmethod
    def of(cls, ct: Volume, parenchyma: Parenchyma) -> "Scene":
        """Take the liver and its normal values from a model of the parenchyma."""
        expected = Volume(parenchyma.expected_hu, parenchyma.grid.ijk_to_ras)
        return cls(ct.canonical(), parenchyma.liver.canonical(), expected, parenchyma.level_hu)

    def around(self, ras: ArrayLike, margin_mm: float, spacing_mm: float | None = None) -> "Patch":
        """Cut a patch around some points, by default from the scan's own voxels."""
        grid = self.ct.grid.cropped(self.ct.grid.box_around(ras, margin_mm))
        grid = grid if spacing_mm is None else grid.with_spacing(spacing_mm)
        inside = np.ones(grid.shape, bool) if self.liver is None else self._liver_on(grid, self.liver)
        return self.patch(grid, resample_ct(self.ct, grid), inside)

    def patch(self, grid: Grid, hu: np.ndarray, inside: np.ndarray) -> Patch:
        """Make a patch of values that are already resampled."""
        spacing = grid.spacing
        soft = filters.gaussian(np.maximum(hu, -100), spacing, _FAT_SIGMA_MM)
        fat = soft < min(_FAT_HU, self.level_hu - _FAT_UNDER_LIVER_HU)
        blur = np.maximum(np.maximum(_BLUR_MM, _BLUR_VOXELS * self.ct.spacing), spacing)
        return Patch(grid, hu - resample(self.expected_hu, grid), inside, fat, blur)

    def _liver_on(self, grid: Grid, liver: Volume) -> np.ndarray:
        near = self.ct.grid.around(grid)
        return resample(Volume(liver.on(near), near.ijk_to_ras), grid) > 0.5001
