"""A model of the normal liver tissue of one scan, from which lesions and vessels stand out."""

from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume
from ..errors import InputError
from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_ct, resample_mask

WORKING_MM = 1.25  # four voxels across the smallest lesion
MARGIN_MM = 15.0  # of surroundings: the trunks of the veins and bulging lesions lie there
DEEPEST_MM = 12.0  # deeper than this, the capsule has no influence
_INTERIOR_MM = 4.0  # clear of partial volume at the capsule
_FIELD_SIGMA_MM = 20.0  # slower than any lesion, as fast as uneven enhancement
_TYPICAL_HU = 10.0  # from the level; beyond it, the field would follow a faint tumour
_FIELD_GRID_MM = 5.0
_STATISTICS_SIGMA_MM = 1.5
_LEAST_SPREAD_HU = 1.0
_BIN_HU = 0.5
_TISSUE_SIGMA_HU = 5.0  # as wide as the peak of a tissue, so that peaks compare by volume and not by height
_PLENTIFUL = 0.6  # of the largest peak; veins never reach this, and parenchyma outshines most tumours


@dataclass(frozen=True, eq=False)
class Parenchyma:
    """The liver and its surroundings on the working grid, in canonical axis order.

    Attributes
    ----------
    liver
        The mask as it was given, on the CT's lattice.
    hu
        The CT, not smoothed.
    inside
        The liver.
    depth_mm
        The distance to the outside, capped at `DEEPEST_MM`.
    expected_hu
        What normal parenchyma would measure at each voxel.
    level_hu, spread_hu
        The mode of the parenchyma, and its robust deviation from `expected_hu` after 1.5 mm smoothing.
    """

    grid: Grid
    liver: Volume
    hu: np.ndarray
    inside: np.ndarray
    depth_mm: np.ndarray
    expected_hu: np.ndarray
    level_hu: float
    spread_hu: float


def model_parenchyma(ct: Volume, liver: Volume, spacing_mm: float = WORKING_MM) -> Parenchyma:
    """Model the parenchyma of a trimmed liver mask."""
    grid = ct.canonical().grid.around(liver.grid, MARGIN_MM).with_spacing(spacing_mm)
    hu, inside = resample_ct(ct, grid), resample_mask(liver, grid)
    if not inside.any():
        raise InputError("The liver mask is too small to hold any liver tissue.")
    depth = morphology.distance_to(~inside, grid.spacing, DEEPEST_MM)
    smooth = filters.gaussian(hu, grid.spacing, _STATISTICS_SIGMA_MM)
    interior = depth >= min(_INTERIOR_MM, depth.max())
    level, spread = _parenchymal_peak(smooth[interior])
    typical = interior & (abs(smooth - level) < min(2.5 * spread, _TYPICAL_HU))
    expected = trend(grid, smooth - level, typical, _FIELD_GRID_MM, _FIELD_SIGMA_MM, 0.01) + np.float32(level)
    spread = _peak((smooth - expected)[interior], near=0)[1]
    return Parenchyma(grid, liver, hu, inside, depth, expected, level, spread)


def expected_in(parenchyma: Parenchyma, phase: Volume) -> Volume:
    """Return what normal parenchyma would measure in another phase that is aligned with the CT.

    Only what is normal in the CT counts, so that a large tumour is not taken for the liver.
    """
    grid, own = parenchyma.grid.with_spacing(_FIELD_GRID_MM), parenchyma.grid.ijk_to_ras
    excess, depth = (
        resample(Volume(each, own), grid)
        for each in (parenchyma.hu - parenchyma.expected_hu, parenchyma.depth_mm)
    )
    hu, unusual = resample_ct(phase, grid), abs(excess) / _TYPICAL_HU + (depth < _INTERIOR_MM)
    normal = unusual <= max(unusual.min(), 1)
    level = _peak(hu[normal], near=float(np.median(hu[normal])))[0]
    around = filters.masked_gaussian(abs(hu - level), depth > 0, grid.spacing, _FIELD_GRID_MM)
    typical = normal & (
        np.maximum(abs(hu - level), around) < _TYPICAL_HU
    )  # nor the gaps in a speckled tumour
    expected = trend(grid, hu - level, typical, _FIELD_GRID_MM, _FIELD_SIGMA_MM, 0.01) + np.float32(level)
    return Volume(expected, grid.ijk_to_ras)


def _parenchymal_peak(values: np.ndarray) -> tuple[float, float]:
    """Return the mode and sigma of the brightest tissue that is about as plentiful as any other.

    The tallest peak alone would be a large cyst, which is more uniform than liver, or the value
    at which a windowed scan saturates.
    """
    unsaturated = values[values < values.max() - 1]
    values = unsaturated if unsaturated.size > values.size / 2 else values
    hu, counts = _histogram(values, _TISSUE_SIGMA_HU)
    peaks = (counts >= np.roll(counts, 1)) & (counts > np.roll(counts, -1))
    return _peak(values, near=hu[peaks & (counts >= _PLENTIFUL * counts.max())][-1])


def _peak(values: np.ndarray, near: float) -> tuple[float, float]:
    """Return the mode around a value, and the sigma of a Gaussian with the same width at half height."""
    hu, counts = _histogram(values, 1.0)
    away = abs(hu - near)
    mode = int((counts * (away <= away.min() + 2 * _TISSUE_SIGMA_HU)).argmax())
    under = np.flatnonzero(counts <= counts[mode] / 2)
    above, below = under[under >= mode][0], under[under <= mode][-1]
    return float(hu[mode]), max(float(above - below - 1) * _BIN_HU / 2.355, _LEAST_SPREAD_HU)


def _histogram(values: np.ndarray, sigma_hu: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres of the bins and their smoothed counts, which are zero at both ends."""
    low, high = np.floor(values.min()) - 4 * sigma_hu, values.max() + 4 * sigma_hu
    bins = ((values - low) / _BIN_HU).astype(np.intp)
    counts = np.bincount(bins, minlength=int((high - low) / _BIN_HU) + 1)
    smooth = filters.gaussian(counts[None, None], _BIN_HU, (0, 0, sigma_hu))[0, 0]
    return low + (np.arange(len(counts)) + 0.5) * _BIN_HU, smooth


def trend(
    grid: Grid, values: np.ndarray, typical: np.ndarray, spacing_mm: float, sigma_mm: float, fading: float
) -> np.ndarray:
    """Return the smooth trend of the typical voxels, worked out at a coarser spacing.

    It fades to zero where less than the share `fading` of the surroundings is typical.
    """
    coarse = grid.with_spacing(spacing_mm)
    total, weight = (
        filters.gaussian(resample(Volume(each, grid.ijk_to_ras), coarse), coarse.spacing, sigma_mm)
        for each in (values * typical, typical)
    )
    return resample(Volume(total / (weight + fading), coarse.ijk_to_ras), grid)
