"""The lumen of the veins within the liver: brightness and tubularity, clustered where they are balanced."""

from dataclasses import dataclass

import numpy as np

from ..clustering.images import classify
from ..imaging import filters, morphology
from ..imaging.resampling import resample
from ..parenchyma import Parenchyma
from ..settings import Settings
from ..volume import Volume
from .tubularity import tubularity

P = dict(
    sg=1.0, floor=6, bs=6.0, bcap=5, tw=0.25, scales=(1.2, 2.2), top=99.0, cut=0.85, small=100, bw=1.0, bp=98
)


@dataclass(frozen=True, eq=False)
class Lumen:
    membership: np.ndarray
    strength: np.ndarray
    contrast_hu: float


def find_lumen(
    parenchyma: Parenchyma, tissue: np.ndarray, beyond: np.ndarray, blood_hu: float, settings: Settings
) -> Lumen | None:
    grid, spacing, spread = parenchyma.grid, parenchyma.grid.spacing, parenchyma.spread_hu
    c = parenchyma.hu - parenchyma.expected_hu
    c[beyond] -= max(0, 0.62 * blood_hu - parenchyma.level_hu)
    g = filters.masked_gaussian(np.maximum(c, -P["floor"] * spread), tissue | beyond, spacing, P["sg"])
    coarse = grid.with_spacing(3.75)
    w = tissue & (abs(g) < P["bcap"] * spread)
    w &= ~morphology.dilate(tissue & (g > np.percentile(g[tissue][::7], P["bp"])), spacing, 1.3)
    a, b = (
        filters.gaussian(resample(Volume(e, grid.ijk_to_ras), coarse), coarse.spacing, P["bs"])
        for e in (g * w, w)
    )
    g = (g - P["bw"] * resample(Volume(a / (b + 0.02), coarse.ijk_to_ras), grid)) * (tissue | beyond)
    f = g + P["tw"] * tubularity(np.maximum(g, -spread), spacing, P["scales"], g > spread)
    q = np.percentile(f[tissue][::5], P["top"])
    labels, _ = morphology.components(f > q, corners=True)
    sizes = np.bincount(labels[f > q], minlength=1)
    core = (sizes > 100)[labels] & tissue
    if not core.any():
        return None
    near = core | (morphology.dilate(core, spacing, 3.8) & ~morphology.dilate(core, spacing, 2.6) & tissue)
    c = classify(np.clip(f, 0, np.percentile(f[core], 90)), near, spacing, 2, settings).centers
    return Lumen(np.clip(f / (c.mean() * P["cut"]) / 2, 0, 1).astype(np.float32), f / c[1], c[1])
