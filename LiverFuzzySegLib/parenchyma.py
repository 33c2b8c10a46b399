"""A model of the normal liver tissue of one scan, from which lesions and vessels stand out."""

from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .grid import Grid
from .imaging import filters, morphology
from .imaging.resampling import resample, resample_ct, resample_mask
from .volume import Volume

WORKING_MM = 1.25  # four voxels across the smallest lesion
MARGIN_MM = 15.0  # of surroundings: the trunks of the veins and bulging lesions lie there
DEEPEST_MM = 12.0  # deeper than this, the capsule has no influence
_INTERIOR_MM = 4.0  # clear of partial volume at the capsule
_FIELD_SIGMA_MM = 20.0  # slower than any lesion, as fast as uneven enhancement
_FIELD_GRID_MM = 5.0
_STATISTICS_SIGMA_MM = 1.5
_LEAST_SPREAD_HU = 1.0


@dataclass(frozen=True, eq=False)
class Parenchyma:
    """The liver and its surroundings on the working grid, in canonical axis order.

    Attributes
    ----------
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
    hu: np.ndarray
    inside: np.ndarray
    depth_mm: np.ndarray
    expected_hu: np.ndarray
    level_hu: float
    spread_hu: float


def model_parenchyma(ct: Volume, liver: Volume) -> Parenchyma:
    """Model the parenchyma of a trimmed liver mask."""
    grid = ct.canonical().grid.around(liver.grid, MARGIN_MM).with_spacing(WORKING_MM)
    hu, inside = resample_ct(ct, grid), resample_mask(liver, grid)
    if not inside.any():
        raise InputError("The liver mask is too small to hold any liver tissue.")
    depth = morphology.distance_to(~inside, grid.spacing, DEEPEST_MM)
    smooth = filters.gaussian(hu, grid.spacing, _STATISTICS_SIGMA_MM)
    interior = depth >= min(_INTERIOR_MM, depth.max())
    level, spread = _peak(smooth[interior])
    typical = interior & (abs(smooth - level) < 2.5 * spread)
    expected = _field(grid, smooth - level, typical) + np.float32(level)
    return Parenchyma(grid, hu, inside, depth, expected, level, _peak((smooth - expected)[interior])[1])


def _peak(values: np.ndarray) -> tuple[float, float]:
    """Return the mode, and the sigma of a Gaussian with the same width at half height."""
    low = np.floor(values.min()) - 8
    counts = np.bincount(((values - low) * 2).astype(np.intp)).astype(np.float32)
    counts = filters.gaussian(np.pad(counts, (0, 16))[None, None], 0.5, (0, 0, 1.0))[0, 0]
    mode = int(counts.argmax())
    under = np.flatnonzero(counts < counts[mode] / 2)
    width = (under[under > mode][0] - under[under < mode][-1] - 1) / 2
    return float(low + (mode + 0.5) / 2), max(float(width / 2.355), _LEAST_SPREAD_HU)


def _field(grid: Grid, deviation: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Return the smooth trend of the typical voxels, fading to zero far from them."""
    coarse = grid.with_spacing(_FIELD_GRID_MM)
    total, weight = (
        filters.gaussian(resample(Volume(each, grid.ijk_to_ras), coarse), coarse.spacing, _FIELD_SIGMA_MM)
        for each in (deviation * typical, typical)
    )
    return resample(Volume(total / (weight + 0.01), coarse.ijk_to_ras), grid)
