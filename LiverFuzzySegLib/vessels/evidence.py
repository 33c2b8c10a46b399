"""How much each voxel looks like a vein: its brightness above the tissue around it, and its tubularity."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.parenchyma import Parenchyma, trend
from ..core.threads import together, voxelwise
from ..imaging import filters, morphology
from ..imaging.tubularity import tubularity

TUBE_SIGMAS_MM = (1.0, 1.8)  # on top of the smoothing; thicker veins are found by their brightness alone
CALIBRE_SIGMA_MM = 1.25  # after this much more smoothing, a vein's score tells its width up to some 6 mm
_SMOOTHING_SHARES = np.array([1, 2, 2]) / 3  # of the setting: twigs bear less than lesions, and slices blur
_NOISE_DEPTH_MM = 6.0  # clear of the ribs' streaks
_DISTINCT_NOISES = 5.0  # the brightest 0.3% of a liver reach 3 without enhanced veins, and 7 to 18 with them
_DISTINCT_HU = 15.0
_DARKEST_SPREADS = 3.0  # fat and ducts must not eat into the veins beside them
_TISSUE_SHARE = 0.62  # of the portal blood's HU: what the pancreas and the bowel wall reach
_BACKGROUND_GRID_MM = 3.75
_BACKGROUND_SIGMA_MM = 3.0  # follows uneven perfusion and streaks; the veins are left out of it
_BACKGROUND_SPREADS = 5.0  # further from parenchyma than this is no background
_BRIGHTEST_PERCENT = 98.0  # nor is the brightest tissue, however faint the veins are
_TUBE_WEIGHT = 0.5  # makes up for what partial volume takes from a thin vein
_RIM_MM = 3.8  # around a lesion
_CAPSULE_MM = 2.6
_RIM_TUBE_GAIN = 4.0  # lets the wall of a tube pass, where its tubularity has fallen


@dataclass(frozen=True, eq=False)
class Evidence:
    """What speaks for a vein. The images are in HU, and 0 where none is looked for.

    Attributes
    ----------
    contrast
        Above the surrounding tissue, a little smoothed.
    score
        The contrast joined with tubularity.
    noise_hu
        Of the contrast, after smoothing by `CALIBRE_SIGMA_MM`.
    distinct
        The deep tissue that is brighter than noise, streaks or texture make it.
    """

    contrast: np.ndarray
    score: np.ndarray
    noise_hu: float
    distinct: np.ndarray


def weigh_evidence(
    parenchyma: Parenchyma,
    tissue: np.ndarray,
    beyond: np.ndarray,
    sheets: np.ndarray,
    blood_hu: float,
    smoothing_mm: float,
) -> Evidence:
    """Weigh the voxels of the liver's `tissue`, and those `beyond` the liver where trunks may run.

    Parameters
    ----------
    sheets
        Where bright sheets are common, so that only tubes count: the capsule and the rims of lesions.
    smoothing_mm
        The setting of that name.
    """
    spacing, spread, searched = parenchyma.grid.spacing, parenchyma.spread_hu, tissue | beyond
    others_hu = np.float32(max(0.0, _TISSUE_SHARE * blood_hu - parenchyma.level_hu))

    def excess(hu: np.ndarray, expected: np.ndarray, outside: np.ndarray) -> np.ndarray:
        return np.maximum(hu - expected - others_hu * outside, -_DARKEST_SPREADS * spread)

    def joined(own: np.ndarray, tube: np.ndarray, sheet: np.ndarray) -> np.ndarray:
        score = own + _TUBE_WEIGHT * tube
        return np.maximum(np.minimum(score, _RIM_TUBE_GAIN * tube, out=score, where=sheet), 0, out=score)

    def scored() -> np.ndarray:
        bright = voxelwise(lambda own: np.maximum(own, -spread), np.float32, contrast)
        tubes = tubularity(bright, spacing, TUBE_SIGMAS_MM, contrast > spread)
        return voxelwise(joined, np.float32, contrast, tubes, sheets)

    contrast = voxelwise(excess, np.float32, parenchyma.hu, parenchyma.expected_hu, beyond)
    contrast = filters.masked_gaussian(contrast, searched, spacing, _SMOOTHING_SHARES * smoothing_mm)
    background = _background(parenchyma, contrast, tissue)
    contrast = voxelwise(
        lambda own, around, kept: (own - around) * kept, np.float32, contrast, background, searched
    )
    del background
    score, (noise_hu, distinct) = together(scored, lambda: _above_noise(parenchyma, contrast, tissue))
    return Evidence(contrast, score, noise_hu, distinct)


def sheet_zone(parenchyma: Parenchyma, lesions: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    """Return the rims of the lesions, and the capsule except where trunks pass through it."""
    spacing = parenchyma.grid.spacing
    zone = parenchyma.inside & (parenchyma.depth_mm < _CAPSULE_MM) & ~beyond
    return zone | morphology.dilate(lesions, spacing, _RIM_MM) if lesions.any() else zone


def _above_noise(
    parenchyma: Parenchyma, contrast: np.ndarray, tissue: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return a sigma from the dark half of the deep tissue, which has no veins, and what is far above it."""
    depth = parenchyma.depth_mm
    deep = tissue & (depth >= min(_NOISE_DEPTH_MM, depth[tissue].max()))
    smooth = filters.gaussian(contrast, parenchyma.grid.spacing, CALIBRE_SIGMA_MM)
    noise = float(np.diff(np.percentile(smooth[deep][::7], (16, 50)))[0])
    return noise, deep & (smooth > max(_DISTINCT_NOISES * noise, _DISTINCT_HU))


def _background(parenchyma: Parenchyma, contrast: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Return the local mean of the tissue that is neither vein nor very dark."""
    grid, limit = parenchyma.grid, _BACKGROUND_SPREADS * parenchyma.spread_hu
    brightest = min(limit, np.percentile(contrast[tissue][::7], _BRIGHTEST_PERCENT))
    plain = tissue & (contrast > -limit) & ~morphology.dilate(contrast > brightest, grid.spacing, 1.3)
    return trend(grid, contrast, plain, _BACKGROUND_GRID_MM, _BACKGROUND_SIGMA_MM, 0.02)
