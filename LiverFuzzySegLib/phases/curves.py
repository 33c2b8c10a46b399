"""How one lesion enhances: its HU and the nearby liver's in each phase, and its enhancing part."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume, union_on
from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_ct
from ..measurements.axes import find_axes
from ..result.findings import VESSEL_ROLES, Findings, Segment
from .names import VENOUS, Phase
from .scans import used_records

_GRID_MM = 1.5
_BORDER_MM = 2.5  # partial volume, and what is left of the movement between two breaths
_BORDER_WEIGHT = 0.02  # so that the border counts only where a lesion has no core
_SIGMA_MM = 2.0  # leaves a few HU of noise in the difference of two phases
_NEARBY_MM = 15.0
_LEAST_COVERED = 0.9  # of a lesion, for a phase to be measured in it
_VISIBLE_HU = 10.0  # a smaller difference from the liver is hardly seen
_ENHANCING_HU = 20.0  # the usual least rise, above what beam hardening and noise can feign
_SOLID_HU = 45.0  # of a solid tumour without contrast, where no unenhanced phase shows it
_OVER_BLOOD_HU = 40.0  # nothing enhances more than blood, so what is this much denser is lipiodol or calcium


@dataclass(frozen=True, eq=False)
class _View:
    """A lesion and its surroundings in one phase. `smooth` holds nothing from outside the lesion."""

    hu: np.ndarray
    smooth: np.ndarray
    liver_hu: float
    blood_hu: float


def measure_enhancement(findings: Findings, lesion: Segment) -> dict[str, Any]:
    """Return the figures of a lesion that is not empty, as JSON values. Lipiodol counts in none of them."""
    own = findings.ct.canonical().grid.around(lesion.mask.grid, _NEARBY_MM)
    grid = own.with_spacing(np.maximum(own.spacing, _GRID_MM))
    share = resample(Volume(lesion.mask.on(own), own.ijk_to_ras), grid)
    inside = share >= min(0.5, share.max())
    core = morphology.erode(inside, grid.spacing, _BORDER_MM)
    views = _views(findings, own, grid, inside, core)
    tissue = inside & ~_lipiodol(views, grid, inside)
    measured = next(each for each in (core & tissue, tissue, core, inside) if each.any())
    lesion_hu = {name: round(float(np.median(view.hu[measured])), 1) for name, view in views.items()}
    excess = {name: round(lesion_hu[name] - view.liver_hu, 1) for name, view in views.items()}
    figures: dict[str, Any] = {
        "curve": [
            {"phase": name, "lesion_hu": lesion_hu[name], "liver_hu": view.liver_hu}
            for name, view in views.items()
        ],
        **_pattern(lesion_hu, excess, has_tissue=bool(tissue.any())),
        "enhancing_ml": None,
        "enhancing_long_axis_mm": None,
    }
    if Phase.ARTERIAL in views and len(views) > 1:
        baseline = views[Phase.UNENHANCED].smooth if Phase.UNENHANCED in views else _SOLID_HU
        enhancing = tissue & (views[Phase.ARTERIAL].smooth - baseline >= _ENHANCING_HU)
        part = _part_of(lesion, grid, inside, enhancing)
        figures["enhancing_ml"] = round(part.volume_ml, 2)
        figures["enhancing_long_axis_mm"] = find_axes(part.trimmed()).long_mm if part.voxels.any() else 0.0
    return figures


def _views(
    findings: Findings, own: Grid, grid: Grid, inside: np.ndarray, core: np.ndarray
) -> dict[str, _View]:
    """Return the phases that cover the lesion, in the order of time."""
    others = [each.mask for each in (*findings.lesions, *findings.with_role(*VESSEL_ROLES))]
    parenchyma = Volume(findings.organ.on(own) & ~union_on(own, others), own.ijk_to_ras)
    away_mm = morphology.distance_to(inside, grid.spacing, _NEARBY_MM)
    nearby = (resample(parenchyma, grid) > 0.5) & (away_mm > _BORDER_MM) & (away_mm < _NEARBY_MM)
    weight = np.maximum(core, np.float32(_BORDER_WEIGHT) * inside)
    phases, views = {each.name: each for each in findings.phases}, {}
    for name, record in used_records(findings).items():
        if record.is_ct:
            hu, covered = resample_ct(findings.ct, grid), np.ones_like(inside)
        elif name in phases:
            hu, covered = resample(phases[name].hu, grid), resample(phases[name].covered, grid) > 0.5
        else:
            continue
        if covered[inside].mean() >= _LEAST_COVERED:
            around = hu[nearby & covered]
            liver_hu = round(float(np.median(around)), 1) if around.size else record.liver_hu
            smooth = filters.masked_gaussian(hu, weight * covered, grid.spacing, _SIGMA_MM)
            views[name] = _View(hu, smooth, liver_hu or 0.0, record.blood_hu or 0.0)
    return views


def _lipiodol(views: dict[str, _View], grid: Grid, inside: np.ndarray) -> np.ndarray:
    """Return what is denser than blood, or dense and alike in every phase, with the border that it blurs."""
    dense = np.any([view.smooth > view.blood_hu + _OVER_BLOOD_HU for view in views.values()], axis=0)
    dense = morphology.dilate(dense & inside, grid.spacing, _BORDER_MM)
    if len(views) == 1:
        return dense
    bright = np.all([view.smooth > view.liver_hu + _ENHANCING_HU for view in views.values()], axis=0)
    return dense | (bright & (np.ptp([view.smooth for view in views.values()], axis=0) < _ENHANCING_HU))


def _pattern(lesion_hu: dict[str, float], excess: dict[str, float], *, has_tissue: bool) -> dict[str, Any]:
    """Tell hyperenhancement and washout, each None without the phases that show it.

    What is dense without contrast is not hyperenhancing, and a cyst, which never enhances, cannot wash out.
    """
    arterial, hyperenhancement, washout = excess.get(Phase.ARTERIAL), None, None
    if arterial is not None and len(excess) > 1:
        hyperenhancement = has_tissue and arterial - max(excess.get(Phase.UNENHANCED, 0), 0) >= _VISIBLE_HU
    darkest = min((name for name in VENOUS if name in excess), key=excess.__getitem__, default=None)
    enhanced = [each for name, each in excess.items() if name != Phase.UNENHANCED]
    if darkest is not None and len(enhanced) > 1:
        enhances = (
            bool(hyperenhancement) or max(lesion_hu.values()) - min(lesion_hu.values()) >= _ENHANCING_HU
        )
        washout = has_tissue and enhances and min(enhanced[0], 0) - excess[darkest] >= _VISIBLE_HU
    return {
        "arterial_excess_hu": arterial,
        "hyperenhancement": hyperenhancement,
        "washout_hu": None if darkest is None else 0.0 - excess[darkest],
        "washout": washout,
    }


def _part_of(lesion: Segment, grid: Grid, inside: np.ndarray, enhancing: np.ndarray) -> Volume:
    """Return the enhancing part on the CT's lattice, without specks of noise."""
    share = Volume(filters.masked_gaussian(enhancing, inside, grid.spacing, _SIGMA_MM), grid.ijk_to_ras)
    return lesion.mask.like(lesion.mask.voxels & (resample(share, lesion.mask.grid) > 0.5))
