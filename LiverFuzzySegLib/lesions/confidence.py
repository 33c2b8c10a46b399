"""How much a candidate looks like a lesion, from a few features that a reader can check by eye."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..imaging import filters, morphology
from .outline import Outline

_PLAIN_SIGMA_MM = 1.2
_GAP_MM, _SHELL_MM = 2.0, 3.0  # the shell starts beyond the blur of the edge
_EVEN_ODDS = 2.0  # the log odds of a flawless, fairly round spot of 10 mm
_LARGEST_MM = 50.0  # size tells no more beyond this
_VISIBLE_HU = 20.0  # four times the usual unevenness of parenchyma
_WATERY_HU = 45.0  # darker than this, a part may be averaged with fat
_FAT_HU, _FAT_UNDER_LIVER_HU = -30.0, 80.0  # noise seldom takes a cyst, or a fatty liver, as low
_CONE_COSINE = 0.85
_VEIN_ODDS = 3.0  # of round bright spots, nearly all are veins


@dataclass(frozen=True)
class Features:
    """What speaks for and against a candidate. Shares run from 0 to 1.

    Attributes
    ----------
    contrast_hu
        Its median less that of the parenchyma around it.
    diameter_mm
        Of a ball with its volume.
    solidity
        The share of it that is abnormal. Around a fissure or a duct, much is not.
    enclosure
        The share of the liver around it that is normal. Tubes and rinds run on.
    roundness
        Its shortest principal axis over its longest.
    run_through
        How much it goes on beyond both of its ends, as a duct or an unenhanced vein does.
    fat_hu
        How far its darkest tenth falls towards fat.
    fat_share
        The share of it that is plain fat within the liver, as around the round ligament.
    beyond_liver
        The share of its surroundings that looks the same and is not liver, as at the gallbladder.
    """

    contrast_hu: float
    diameter_mm: float
    solidity: float
    enclosure: float
    roundness: float
    run_through: float
    fat_hu: float
    fat_share: float
    beyond_liver: float

    @classmethod
    def of(cls, outline: Outline, level_hu: float) -> "Features":
        """Measure a candidate in a liver whose parenchyma measures `level_hu`."""
        patch, region, spacing = outline.patch, outline.region, outline.patch.spacing
        alike = (
            patch.smoothed(outline.sign, min(0.9 + outline.radius_mm / 12, 2.5)) > outline.centers_hu.mean()
        )
        plain = filters.gaussian(outline.sign * patch.excess_hu, spacing, _PLAIN_SIGMA_MM)
        ground = float(outline.centers_hu[0])
        contrast = max(float(np.median(plain[patch.clearest(region)])) - ground, 1.0)
        height = (plain - ground) / contrast
        gap = max(_GAP_MM, 1.1 * spacing.max())
        distance = morphology.distance_to(region, spacing, gap + _SHELL_MM)
        shell = (distance > gap) & (distance < gap + _SHELL_MM - 1e-3)
        darkest = level_hu + float(np.quantile(outline.sign * plain[region], 0.1))
        fat = level_hu + patch.excess_hu < min(_FAT_HU, level_hu - _FAT_UNDER_LIVER_HU)
        if fat[region].any():
            fat &= morphology.erode(patch.inside, spacing / patch.blur_mm, 1)
        return cls(
            contrast_hu=outline.sign * contrast,
            diameter_mm=2 * outline.radius_mm,
            solidity=_share(alike, region),
            enclosure=(_share(~alike, shell & patch.clear) + _share(height < 0.5, shell & patch.tissue)) / 2,
            roundness=outline.roundness,
            run_through=_run_through(outline, shell, alike & patch.tissue),
            fat_hu=max(min(_WATERY_HU, level_hu - _VISIBLE_HU) - darkest, 0),
            fat_share=_share(fat, region),
            beyond_liver=_share((abs(height - 1) < 0.5) & ~patch.inside, shell),
        )

    @property
    def log_odds(self) -> float:
        """The weighted evidence: 0 is an even chance."""
        dark = (
            _EVEN_ODDS
            + 6 * np.log(min(abs(self.contrast_hu) / _VISIBLE_HU, 1))
            + 6 * np.log(min(self.diameter_mm, _LARGEST_MM) / 10)
            + 10 * (self.roundness - 0.7)
            - 45 * (1 - self.solidity)
            - 15 * (1 - self.enclosure)
            - 8 * self.beyond_liver
            - 4 * self.run_through
            - self.fat_hu / 14
            - 100 * self.fat_share
        )
        tubular = 15 * (1 - self.enclosure + max(0.85 - self.roundness, 0) + self.beyond_liver)
        return float(dark if self.contrast_hu < 0 else dark - _VEIN_ODDS - tubular)


def confidence(log_odds: float) -> float:
    """Return the confidence, from 0 to 1, that belongs to some evidence."""
    return float(expit(log_odds))


def _run_through(outline: Outline, shell: np.ndarray, alike: np.ndarray) -> float:
    """Return the lesser abnormal share of two opposite cones of the shell, along the most abnormal axis."""
    rays = (np.argwhere(shell) - np.argwhere(outline.region).mean(axis=0)) * outline.patch.spacing
    rays /= np.linalg.norm(rays, axis=1, keepdims=True) + 1e-6
    abnormal = alike[shell]
    along = rays @ np.linalg.eigh(rays[abnormal].T @ rays[abnormal])[1][:, -1]
    return min(_share(abnormal, side * along > _CONE_COSINE) for side in (-1, 1))


def _share(condition: np.ndarray, among: np.ndarray) -> float:
    return float(condition[among].mean()) if among.any() else 0.0
