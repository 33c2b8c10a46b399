"""Checks that tell the reader when an outline of the liver is doubtful, whoever drew it."""

import numpy as np

from ..core.source import Notice
from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.resampling import resample_mask
from .block import GRID_MM, VOXEL_MM3, coarse_scan, valleys

_USUAL_ML = (700, 3000)  # adults without hepatomegaly
_CUT_MM2 = 1000  # a dome or a tip that just touches the border covers less
_MARGIN_MM = 10
_SHAPE_SIGMA_MM = 3.0
_LEAST_SPHERICITY = 0.65  # the area of a ball of the same volume over the liver's own
_EDGE_HU_PER_MM, _LINE_HU = 3.0, 8  # the faintest step and the faintest dark line that a reader would follow
_MOST_UNSUPPORTED = 0.05  # where it touches the heart and the stomach, a true outline has up to 4%
_PARENCHYMA_PERCENTILE = 70  # above the tumours and below the veins
_LEFT_HEAVY_MM = 5  # the right lobe puts the centre of mass right of the middle
_MUSCLE_HU = 70  # up to here the liver measures much like muscle, the heart and the stomach
_ADVICE = "Check the outline for a leak or a missed lobe."


def is_cut_off(ct: Volume, mask: Volume) -> bool:
    """Tell whether the liver runs on beyond the scan, so that its volume is too small."""
    box, voxels = mask.overlap(ct.grid)
    for axis, (part, length) in enumerate(zip(box, ct.voxels.shape, strict=True)):
        ends = [0] * (part.start == 0) + [-1] * (part.stop == length)
        face_mm2 = 1000 * ct.grid.voxel_ml / ct.spacing[axis]
        if any(np.count_nonzero(np.moveaxis(voxels, axis, 0)[end]) * face_mm2 > _CUT_MM2 for end in ends):
            return True
    return False


def check_outline(ct: Volume, mask: Volume) -> list[Notice]:
    """Return what is doubtful about a mask on the CT's lattice: its extent, volume, shape and edges."""
    ct, volume_ml, cut_off = ct.canonical(), mask.volume_ml, is_cut_off(ct, mask)
    sphericity, unsupported, level_hu = _measure(ct, mask)
    doubts = {
        "liver-cut-off": (
            cut_off,
            "The scan cuts the liver off. Its volume is too small, and lesions beyond the scan are not seen.",
        ),
        "liver-volume": (
            volume_ml > _USUAL_ML[1] or (volume_ml < _USUAL_ML[0] and not cut_off),
            f"A liver of {volume_ml:.0f} ml is unusual in an adult. {_ADVICE}",
        ),
        "liver-shape": (
            sphericity < _LEAST_SPHERICITY and not cut_off,
            "The liver's outline is unusually irregular. Check it for a leak into a neighbouring organ.",
        ),
        "liver-on-left": (
            _leftwards_mm(mask) > _LEFT_HEAVY_MM and not cut_off,
            "The bulk of the liver lies on its left. Unless this is situs inversus or follows a resection, "
            "check the outline and that the file does not swap left and right.",
        ),
        "liver-edges": (
            unsupported > _MOST_UNSUPPORTED,
            f"{unsupported:.0%} of the liver's outline follows no visible edge. {_ADVICE}",
        ),
        "liver-low-contrast": (
            level_hu < _MUSCLE_HU,
            f"At {level_hu:.0f} HU the liver differs little from its neighbours. Check its outline at the "
            "heart, the stomach and the body wall.",
        ),
    }
    return [Notice(code, text) for code, (doubtful, text) in doubts.items() if doubtful]


def _leftwards_mm(mask: Volume) -> float:
    """Return how far the centre of mass lies to the left of the middle of the mask's width."""
    mask = mask.trimmed().canonical()
    profile = np.count_nonzero(mask.voxels, axis=(0, 1))
    return float(
        profile @ (np.arange(len(profile)) - (len(profile) - 1) / 2) / max(profile.sum(), 1) * mask.spacing[2]
    )


def _measure(ct: Volume, mask: Volume) -> tuple[float, float, float]:
    """Return the sphericity, the share of surface without an edge, and the HU; NaN for a speck."""
    scan = coarse_scan(ct, ct.grid.around(mask.trimmed().grid, _MARGIN_MM))
    inside = resample_mask(mask, scan.grid)
    surface = inside & ~morphology.erode(inside, GRID_MM, GRID_MM)
    if not surface.any():
        return np.nan, np.nan, np.nan
    shape = filters.gaussian(inside, GRID_MM, _SHAPE_SIGMA_MM)
    area_mm2 = filters.gradient_magnitude(shape, scan.spacing).sum(dtype=float) * VOXEL_MM3
    sphericity = (36 * np.pi * (inside.sum() * VOXEL_MM3) ** 2) ** (1 / 3) / area_mm2
    hu = filters.gaussian(scan.voxels, GRID_MM, GRID_MM)
    edges = (filters.gradient_magnitude(hu, scan.spacing) > _EDGE_HU_PER_MM) | (valleys(hu) > _LINE_HU)
    supported = morphology.dilate(edges, GRID_MM, GRID_MM)
    return (
        float(sphericity),
        float(1 - supported[surface].mean()),
        float(np.percentile(hu[inside], _PARENCHYMA_PERCENTILE)),
    )
