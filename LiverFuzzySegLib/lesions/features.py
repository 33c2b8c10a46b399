"""What speaks for and against an outline, in figures that a reader can check by eye."""

from dataclasses import dataclass

import numpy as np

from ..core.ranks import quantile
from ..core.volume import indices
from ..imaging import filters, morphology
from .mass_signs import MassSigns
from .membership import gap_mm
from .outline import Outline
from .patches import VEIN_MM

_PLAIN_SIGMA_MM = 1.2
_SHELL_MM, _RIND_MM = 3.5, 3.0
VISIBLE_HU = 20.0  # four times the usual unevenness of parenchyma
_VEIN_HU = 25.0  # over the parenchyma
_WATERY_HU = 45.0  # darker than this, a part may be averaged with fat
NODULE_MM = 20.0  # fissures and veins are thinner
_BRIGHT_SHIFTS = (-0.2, 0.6)  # of the contrast: from 40% of it being brighter than liver to 80%
_DARKEST = 0.06  # of a region: the fat in the middle of a fissure
_CONE_COSINE = 0.85


@dataclass(frozen=True)
class Features:
    """Shares run from 0 to 1. docs/methods/lesions.md lists them."""

    diameter_mm: float
    contrast_hu: float
    bright_share: float
    leak: float
    roundness: float
    run_on: float
    run_through: float
    fat_hu: float
    fissure: float
    beside_vein: float
    rind: float
    beyond_liver: float
    bulge: float
    edge_mm: float
    veins: float
    unevenness: float

    @classmethod
    def of(cls, outline: Outline, level_hu: float) -> "Features":
        """Measure an outline in a liver whose parenchyma measures `level_hu`."""
        patch, region, membership = outline.patch, outline.region, outline.membership
        classes, ground, spacing, gap = membership.classes, membership.ground, patch.spacing, gap_mm(patch)
        distance = morphology.distance_to(region, spacing, gap + _SHELL_MM + 1)
        shell = (distance > gap) & (distance < gap + _SHELL_MM)
        own, offsets = classes.histogram(region, patch.weight + 1e-9), classes.nodes - ground
        shift, contrast = np.einsum("n,np", own, offsets), max(own @ np.linalg.norm(offsets, axis=1), 1)
        phases = np.array([filters.gaussian(each, spacing, _PLAIN_SIGMA_MM) for each in patch.excess_hu])
        plain, core = phases[0], clear if (clear := region & patch.clear).any() else region
        median = quantile(np.array([each[core] for each in phases]), 0.5) - ground
        height = (np.einsum("p...,p", phases, median) - ground @ median) / max(median @ median, 4)
        points = indices(region) * spacing
        points -= (center := points.sum(axis=0) / len(points))
        axes = np.linalg.eigvalsh(points.T @ points / len(points) + np.diag(spacing**2 / 12))
        ends = _open_ends(indices(shell) * spacing - center, ((height > 0.5) & patch.inside)[shell])
        ct_contrast = own @ abs(offsets[:, 0])
        in_ct = min(contrast, max(ct_contrast, VISIBLE_HU))  # which shows the veins
        darkest_hu = level_hu + float(quantile(plain[region], _DARKEST))
        dips = filters.closed(plain, spacing, VEIN_MM) - plain
        mass = MassSigns.of(outline, plain, dips) if 2 * outline.radius_mm > NODULE_MM else MassSigns()
        return cls(
            diameter_mm=2 * outline.radius_mm,
            contrast_hu=float(np.copysign(contrast, shift[abs(shift).argmax()])),
            bright_share=float(np.interp(shift[0] / in_ct, _BRIGHT_SHIFTS, (0, 1))),
            leak=float(membership.values[shell] @ patch.weight[shell] / (patch.weight[shell].sum() + 1e-9)),
            roundness=float(np.sqrt(axes[0] / axes[2])),
            run_on=max(ends),
            run_through=min(ends),
            fat_hu=max(min(_WATERY_HU, level_hu - VISIBLE_HU) - darkest_hu, 0),
            fissure=_share(dips > VISIBLE_HU, shell & patch.inside),
            beside_vein=_share(plain > _VEIN_HU, shell & patch.inside),
            rind=_share(morphology.dilate(~patch.inside, spacing, _RIND_MM), region),
            beyond_liver=_share((abs(height - 1) < 0.5) & ~patch.inside, shell),
            bulge=mass.bulge,
            edge_mm=float(contrast / mass.edge_slope),
            veins=mass.veins * float(ct_contrast / contrast),
            unevenness=mass.inner_slope,
        )


def _open_ends(rays: np.ndarray, abnormal: np.ndarray) -> list[float]:
    """Return the abnormal share of two opposite cones of the shell, along its most abnormal axis."""
    rays = rays / (np.linalg.norm(rays, axis=1, keepdims=True) + 1e-6)
    along = np.einsum("ni,i", rays, np.linalg.eigh(rays[abnormal].T @ rays[abnormal])[1][:, -1])
    return [_share(abnormal, side * along > _CONE_COSINE) for side in (-1, 1)]


def _share(condition: np.ndarray, among: np.ndarray) -> float:
    return int(np.count_nonzero(condition & among)) / max(int(np.count_nonzero(among)), 1)
