"""Checks that tell the reader when an outline of the liver is doubtful, whoever drew it."""

import numpy as np

from ..anatomy.coarse import GRID_MM, VOXEL_MM3, valleys
from ..anatomy.survey import Anatomy
from ..core.source import Notice
from ..core.volume import Volume
from ..imaging import filters, morphology

_USUAL_ML = (700, 3500)  # adults, also with a large tumour
_MOST_MISSING = 0.03  # of the volume: less than two readers differ by
_TAPER_MM = 10  # over which the narrowing towards a border is measured
_LEAST_TAPER_MM = 40  # mm² for each mm: as the tip of a right lobe narrows
_MARGIN_MM = 10
_SHAPE_SIGMA_MM = 3.0
_LEAST_SPHERICITY = 0.6  # the area of a ball of the same volume over the liver's own
_EDGE_HU_PER_MM, _LINE_HU = 3.0, 8  # the faintest step and the faintest dark line that a reader would follow
_MOST_UNSUPPORTED = 0.1  # where it touches the heart and the stomach, a true outline has no edge either
_ADVICE = "Check the outline for neighbouring tissue or a missed lobe."


def is_cut_off(ct: Volume, mask: Volume) -> bool:
    """Tell whether so much of the liver lies beyond the scan that its volume is too small.

    What is missing is estimated by letting its cross-section narrow on as it does towards the border.
    """
    (box, voxels), missing_mm3 = mask.overlap(ct.grid), 0.0
    for axis, (part, length) in enumerate(zip(box, ct.voxels.shape, strict=True)):
        layers, step = np.moveaxis(voxels, axis, 0), ct.spacing[axis]
        inwards = min(max(round(_TAPER_MM / step), 1), len(layers) - 1)
        for seen in [layers] * (part.start == 0) + [layers[::-1]] * (part.stop == length):
            face, inner = (np.count_nonzero(seen[n]) * 1000 * ct.grid.voxel_ml / step for n in (0, inwards))
            missing_mm3 += face**2 / (2 * max((inner - face) / (max(inwards, 1) * step), _LEAST_TAPER_MM))
    return bool(missing_mm3 > _MOST_MISSING * 1000 * mask.volume_ml)


def check_outline(ct: Volume, mask: Volume, anatomy: Anatomy | None = None) -> list[Notice]:
    """Return what is doubtful about a mask on the CT's lattice: its extent, volume, shape, edges and body."""
    ct, volume_ml, cut_off = ct.canonical(), mask.volume_ml, is_cut_off(ct, mask)
    anatomy = anatomy or Anatomy.around(ct, mask.trimmed())
    (sphericity, unsupported), orientation = _measure(anatomy), anatomy.orientation
    doubts = {
        "liver-cut-off": (
            cut_off,
            "The scan does not cover the whole liver. Its volume is underestimated, and lesions beyond the "
            "scan are not seen.",
        ),
        "liver-volume": (
            volume_ml > _USUAL_ML[1] or (volume_ml < _USUAL_ML[0] and not cut_off),
            f"A liver of {volume_ml:.0f} ml is unusual in an adult. {_ADVICE}",
        ),
        "liver-shape": (
            sphericity < _LEAST_SPHERICITY and not cut_off,
            "The liver's outline is unusually irregular. Check it for parts of neighbouring organs.",
        ),
        "liver-edges": (
            unsupported > _MOST_UNSUPPORTED,
            f"{unsupported:.0%} of the liver's outline follows no visible edge. {_ADVICE}",
        ),
        "liver-on-left" if orientation.mirrored else "liver-reversed": (
            not orientation.is_usual,
            f"The liver lies as if {orientation.description} were swapped, so there are no Couinaud "
            "segments and no plan. Unless this is situs inversus or follows a resection, export it again.",
        ),
    }
    return [Notice(code, text) for code, (doubtful, text) in doubts.items() if doubtful]


def _measure(anatomy: Anatomy) -> tuple[float, float]:
    """Return the sphericity, and the share of the surface that follows no edge."""
    box = anatomy.scan.grid.box_around(anatomy.scan.like(anatomy.liver).trimmed().grid.corners(), _MARGIN_MM)
    inside, spacing = anatomy.liver[box], anatomy.scan.spacing
    surface = inside & ~morphology.erode(inside, GRID_MM, GRID_MM)
    if not surface.any():
        return 1.0, 0.0
    shape = filters.gaussian(inside, GRID_MM, _SHAPE_SIGMA_MM)
    area_mm2 = filters.gradient_magnitude(shape, spacing).sum(dtype=float) * VOXEL_MM3
    sphericity = (36 * np.pi * (inside.sum() * VOXEL_MM3) ** 2) ** (1 / 3) / area_mm2
    hu = filters.gaussian(anatomy.scan.voxels[box], GRID_MM, GRID_MM)
    edges = (filters.gradient_magnitude(hu, spacing) > _EDGE_HU_PER_MM) | (valleys(hu) > _LINE_HU)
    return float(sphericity), float(1 - morphology.dilate(edges, GRID_MM, GRID_MM)[surface].mean())
