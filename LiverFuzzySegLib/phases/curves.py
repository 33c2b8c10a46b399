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
_SPECK_MM = 3.0  # the radius of a part that noise or a blurred border can make
_NEARBY_MM = 15.0
_LEAST_COVERED = 0.9  # of a lesion, for a phase to be measured in it
_VISIBLE_HU = 10.0  # a smaller difference from the liver is hardly seen
_ENHANCING_HU = 20.0  # the usual least rise, above what beam hardening and noise can feign
_LEAST_BRIGHT_SHARE = 0.25  # of the enhancing part, for hyperenhancement; vessels and noise make up less
_SOLID_HU = 45.0  # of a solid tumour without contrast, where no unenhanced phase shows it
_OVER_BLOOD_HU = 40.0  # nothing enhances more than blood, so what is this much denser is lipiodol or calcium
_SPECKLED_MM, _SPECKLED_SHARE = 4.0, 0.02  # fainter lipiodol lies between such specks; noise makes fewer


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
        "arterial_excess_hu": excess.get(Phase.ARTERIAL),
        **dict.fromkeys(
            ("hyperenhancement", "hyperenhancing_percent", "enhancing_ml", "enhancing_long_axis_mm")
        ),
    }
    if Phase.ARTERIAL in views and len(views) > 1:
        figures |= _arterial(lesion, views, grid, inside, tissue)
    has_enhanced = bool(tissue.any()) and (
        figures["hyperenhancement"] or np.ptp([*lesion_hu.values()]) >= _ENHANCING_HU
    )
    return figures | _washout(excess, has_enhanced=bool(has_enhanced))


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
    """Return what is speckled with something denser than blood, or is dense and alike in every phase."""
    specks = np.any([view.hu > view.blood_hu + _OVER_BLOOD_HU for view in views.values()], axis=0)
    dense = filters.masked_gaussian(specks, inside, grid.spacing, _SPECKLED_MM) > _SPECKLED_SHARE
    if len(views) == 1:
        return dense
    bright = np.all([view.smooth > view.liver_hu + _ENHANCING_HU for view in views.values()], axis=0)
    return dense | (bright & (np.ptp([view.smooth for view in views.values()], axis=0) < _ENHANCING_HU))


def _arterial(
    lesion: Segment, views: dict[str, _View], grid: Grid, inside: np.ndarray, tissue: np.ndarray
) -> dict[str, Any]:
    """Measure the part that enhances, and how much of the lesion then outshines the liver."""
    arterial, plain = views[Phase.ARTERIAL], views.get(Phase.UNENHANCED)
    rises = tissue & (arterial.smooth - (plain.smooth if plain else _SOLID_HU) >= _ENHANCING_HU)
    thick = rises & ~morphology.dilate(inside & ~rises, grid.spacing, _SPECK_MM)
    enhancing = morphology.connected_to(rises, thick)
    share = Volume(filters.masked_gaussian(enhancing, inside, grid.spacing, _GRID_MM), grid.ijk_to_ras)
    part = lesion.mask.like(lesion.mask.voxels & (resample(share, lesion.mask.grid) > 0.5))
    bright = enhancing & (arterial.smooth >= arterial.liver_hu + _VISIBLE_HU)
    return {
        "hyperenhancement": bool(bright.sum() > _LEAST_BRIGHT_SHARE * enhancing.sum()),
        "hyperenhancing_percent": round(100 * float(bright[inside].mean())),
        "enhancing_ml": round(part.volume_ml, 2),
        "enhancing_long_axis_mm": find_axes(part.trimmed()).long_mm if part.voxels.any() else 0.0,
    }


def _washout(excess: dict[str, float], *, has_enhanced: bool) -> dict[str, Any]:
    """Tell whether a lesion has fallen under the liver since the first enhanced phase, which no cyst does."""
    darkest = min((excess[name] for name in VENOUS if name in excess), default=None)
    if darkest is None:
        return {"washout_hu": None, "washout": None}
    first, *later = (each for name, each in excess.items() if name != Phase.UNENHANCED)
    washout = has_enhanced and min(first, 0) - darkest >= _VISIBLE_HU
    return {"washout_hu": 0.0 - darkest, "washout": washout if later else None}
