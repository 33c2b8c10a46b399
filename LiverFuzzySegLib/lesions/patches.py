"""The part of a scan in which one lesion is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..anatomy.parenchyma import Parenchyma, expected_in
from ..core.grid import Grid
from ..core.lazy import cached_property
from ..core.volume import Volume, equivalent_radius_mm
from ..imaging import filters, morphology
from ..imaging.grading import ramp
from ..imaging.resampling import exceeds, resample, resample_ct, resample_mask, union_resampled
from ..result.findings import PhaseScan

_FAT_HU = -20.0  # under any cyst or necrosis
_FAT_UNDER_LIVER_HU = 50.0  # so that a very fatty liver is not taken for fat
_DENOISING_MM = 1.0  # enough against noise
_BONE_HU = 300.0
_LINEAR_HU = 60.0  # beyond it, differences count by their ratio, or calcium would take all classes
_UNCLEAR_WEIGHT = 0.02
_BLUR_MM, _BLUR_VOXELS = 2.0, 0.8  # how far partial volume reaches from a border, whichever is more
_SLIP_MM = 3.0  # by which aligned phases may still differ
_TELLING_SIGNS = {"arterial": 1, "portal": -1, "delayed": -1}  # hyperenhancement and washout
_DUCT_HU = (15.0, 30.0)  # from a dip of noise to a plain duct
VEIN_MM = 7.5  # the width of a segmental vein with its blur


@dataclass(frozen=True, eq=False)
class Patch:
    """A box of the scan in canonical axis order.

    Attributes
    ----------
    excess_hu
        (phases, k, j, i): each phase less what normal parenchyma would measure. The first is the CT.
    inside
        Where a lesion may lie.
    fat
        Fat and gas, inside the liver or not.
    blur_mm
        How far partial volume reaches along each axis.
    signs
        For each phase: 1 if its lesions are bright, -1 if they are dark, 0 if that is not known.
    """

    grid: Grid
    excess_hu: np.ndarray
    inside: np.ndarray
    fat: np.ndarray
    blur_mm: np.ndarray
    signs: tuple[int, ...]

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
        framed, inner = np.zeros(np.add(self.inside.shape, 2), bool), (slice(1, -1),) * 3
        framed[inner] = self.tissue
        return morphology.erode(framed, self.spacing / self.blur_mm, 1)[inner].copy()

    @cached_property
    def weight(self) -> np.ndarray:
        """How much each voxel counts as evidence: clear tissue decides wherever there is some."""
        return np.maximum(self.clear, np.float32(_UNCLEAR_WEIGHT) * self.tissue)

    @cached_property
    def veinless(self) -> "Patch":
        """The patch without what is bright and as thin as a vein."""
        phases = [filters.opened(each * self.clear, self.spacing, VEIN_MM) for each in self.excess_hu]
        return replace(self, excess_hu=np.array(phases))

    def smoothed(self, sigma_mm: float, duct_mm: float = 0) -> np.ndarray:
        """Return the excess of the tissue, smoothed and `compressed`.

        What is dark and thinner than `duct_mm` is taken out first, or smoothing would make a fissure thick.
        """
        first = min(sigma_mm, _DENOISING_MM) if duct_mm >= 2 * self.spacing.min() else None
        smooth = partial(filters.masked_gaussian, mask=self.weight, spacing=self.spacing)
        phases = compressed(self.excess_hu)
        if first is not None:
            phases = np.array([self._ductless(each, duct_mm) for each in smooth(phases, sigma_mm=first)])
        return smooth(phases, sigma_mm=(sigma_mm**2 - (first or 0) ** 2) ** 0.5)

    def _ductless(self, values: np.ndarray, duct_mm: float) -> np.ndarray:
        """Fill the deep valleys only. To fill those of noise would lift flat tissue, and widen every edge."""
        depth = filters.closed(values, self.spacing, duct_mm) - values
        return values + depth * ramp(depth, *_DUCT_HU)

    def covered_by(self, masks: Sequence[Volume]) -> np.ndarray:
        """Return where any of some masks lies, on whatever grids."""
        return union_resampled(self.grid, (each for each in masks if self.grid.may_meet(each.grid)))

    def signed_distance(self, region: np.ndarray, limit_mm: float) -> np.ndarray:
        """Return the distance to the border of a region with the rest of the liver, negative within."""
        inner, outer = (
            morphology.distance_to(each, self.spacing, limit_mm) - self.spacing.min() / 2
            for each in (self.inside & ~region, region)
        )
        return np.where(region, -inner, outer)

    def radius_mm(self, region: np.ndarray) -> float:
        """Return the radius of a ball with the volume of a region."""
        return equivalent_radius_mm(np.count_nonzero(region) * self.grid.voxel_ml)

    def place(self, mask: Volume) -> np.ndarray:
        """Return a mask from any grid on this one."""
        return resample_mask(mask, self.grid)

    def volume(self, voxels: np.ndarray) -> Volume:
        """Give voxels of this patch their geometry."""
        return Volume(voxels, self.grid.ijk_to_ras)


@dataclass(frozen=True, eq=False)
class PatchSource:
    """What patches are cut from. Without `liver`, a lesion may lie in any soft tissue.

    Attributes
    ----------
    phases
        The other phases, each with what its parenchyma would measure.
    phase
        That of the CT, if it is known.
    """

    ct: Volume
    liver: Volume | None
    expected_hu: Volume
    level_hu: float
    phases: tuple[tuple[PhaseScan, Volume], ...] = ()
    phase: str | None = None

    @classmethod
    def of(
        cls, ct: Volume, parenchyma: Parenchyma, phases: Sequence[PhaseScan] = (), phase: str | None = None
    ) -> "PatchSource":
        """Take the liver and its normal values from a model of the parenchyma."""
        expected = Volume(parenchyma.expected_hu, parenchyma.grid.ijk_to_ras)
        others = tuple((each, expected_in(parenchyma, each.hu)) for each in phases)
        return cls(ct.canonical(), parenchyma.liver.canonical(), expected, parenchyma.level_hu, others, phase)

    def whole_liver(self, spacing_mm: float) -> Patch:
        """Cut a patch that holds all of the liver."""
        assert self.liver is not None
        return self.around(self.liver.grid.corners(), 2 * spacing_mm, spacing_mm)

    def around(self, ras: ArrayLike, margin_mm: float, spacing_mm: ArrayLike | None = None) -> Patch:
        """Cut a patch around some points, by default from the scan's own voxels."""
        own = self.ct.grid.cropped(self.ct.grid.box_around(ras, margin_mm))
        grid = own if spacing_mm is None else own.with_spacing(spacing_mm)
        hu, spacing = resample_ct(self.ct, grid), grid.spacing
        fat = self._fat(hu, spacing)
        if self.liver is None:
            inside = (hu < _BONE_HU) & morphology.fill_holes(~fat)
        else:
            inside = exceeds(Volume(self.liver.on(own), own.ijk_to_ras), grid, 0.5001)
        blur = np.maximum(np.maximum(_BLUR_MM, _BLUR_VOXELS * own.spacing), spacing)
        excess = [hu - resample(self.expected_hu, grid)]
        if self.phases:
            trusted = morphology.erode(inside & ~fat, spacing, _SLIP_MM)
            excess += [self._excess(*each, grid, trusted) for each in self.phases]
        names = self.phase or "", *(phase.name for phase, _ in self.phases)
        signs = tuple(_TELLING_SIGNS.get(name, 0) for name in names)
        return Patch(grid, np.array(excess), inside, fat, blur, signs)

    def _fat(self, hu: np.ndarray, spacing: np.ndarray) -> np.ndarray:
        soft = filters.gaussian(np.maximum(hu, -100), spacing, _DENOISING_MM)
        return soft < min(_FAT_HU, self.level_hu - _FAT_UNDER_LIVER_HU)

    def _excess(self, phase: PhaseScan, expected: Volume, grid: Grid, trusted: np.ndarray) -> np.ndarray:
        """Return the excess of another phase. Where the capsule may have slipped, deeper tissue stands in."""
        hu = resample_ct(phase.hu, grid)
        excess = (hu - resample(expected, grid)) * resample(phase.covered, grid)
        trusted = trusted & ~morphology.dilate(self._fat(hu, grid.spacing), grid.spacing, _SLIP_MM)
        return np.where(trusted, excess, filters.masked_gaussian(excess, trusted, grid.spacing, _SLIP_MM))


def compressed(excess_hu: np.ndarray) -> np.ndarray:
    """Return differences from the liver on a scale that is linear near 0 and logarithmic far from it."""
    return _LINEAR_HU * np.arcsinh(excess_hu / _LINEAR_HU)


def expanded(values: np.ndarray) -> np.ndarray:
    """Undo `compressed`."""
    return _LINEAR_HU * np.sinh(values / _LINEAR_HU)


def ball_radius_mm(mask: Volume) -> float:
    """Return the radius of a ball with the volume of a mask."""
    return equivalent_radius_mm(mask.volume_ml)


def offsets_from(grid: Grid, index: np.ndarray) -> list[np.ndarray]:
    """Return the millimetres from a fractional index along k, j and i, as arrays that broadcast."""
    axes = zip(np.indices(grid.shape, sparse=True), index, grid.spacing, strict=True)
    return [((each - origin) * step).astype(np.float32) for each, origin, step in axes]


def ball(grid: Grid, ras: ArrayLike, radius_mm: float) -> np.ndarray:
    """Return the voxels of a grid within a radius of a point."""
    up, back, left = offsets_from(grid, grid.to_index(ras))
    return up * up + back * back + left * left <= radius_mm**2
