"""The vessel stage: from the parenchyma model to the portal and hepatic trees on the CT's lattice."""

from collections.abc import Sequence

import numpy as np

from ..findings import VESSEL_ROLES, Segment
from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_mask
from ..parenchyma import Parenchyma
from ..settings import Settings
from ..source import Notice
from ..volume import Volume, union_on
from .cava import find_cava
from .fronts import HEPATIC, PORTAL, compete
from .lumen import find_lumen
from .network import indices
from .trunks import find_hilum

_NOT_ENHANCED = Notice(
    "vessels-not-enhanced", "The liver's veins are not enhanced in this scan, so no vessels were segmented."
)


def extract_vessels(
    ct: Volume, parenchyma: Parenchyma, lesions: Sequence[Segment], settings: Settings
) -> tuple[list[Segment], list[Notice]]:
    """Return the vein segments that are not empty, and what the reader should know about them."""
    grid, spacing = parenchyma.grid, parenchyma.grid.spacing
    step = float(spacing[0])
    taken = np.zeros(grid.shape, bool)
    for lesion in lesions:
        taken |= resample_mask(lesion.mask, grid)
    cava = find_cava(parenchyma, indices(parenchyma.inside).mean(axis=0) * step)
    hilum = find_hilum(parenchyma, cava, taken, 45.0)
    mouths = cava.mask.copy()
    mouths[: max(cava.top - 24, 0)] = False
    mouths = morphology.dilate(mouths, spacing, 14)
    beyond = (
        (hilum.zone | (mouths & morphology.dilate(parenchyma.inside, spacing, 4)))
        & ~parenchyma.inside
        & ~taken
    )
    found = find_lumen(parenchyma, parenchyma.inside & ~taken, beyond, hilum.blood_hu, settings)
    if found is None or parenchyma.level_hu + found.contrast_hu < 75:
        return [], [_NOT_ENHANCED]
    lumen = found.membership > 0.5
    calibre = filters.gaussian(np.clip(found.strength, 0, 1), spacing, 1.2) * (found.membership > 0.2)
    calibre[cava.mask] = 1
    seeds = np.zeros(grid.shape, np.uint8)
    seeds[hilum.core & lumen], seeds[cava.mask] = PORTAL, HEPATIC
    roots = np.array([hilum.center_mm / step, [cava.top, *cava.axis_mm[cava.top] / step]])
    tree = compete(calibre, lumen | cava.mask, seeds, roots, step).tree
    lumen |= cava.mask
    pieces, _ = morphology.components(lumen, corners=True)
    lumen &= (np.bincount(pieces[lumen], minlength=1) > 60)[pieces]
    labels = np.where(tree == 0, 3, tree) * lumen
    scan = ct.canonical().grid.around(grid)
    free = ~union_on(scan, (lesion.mask for lesion in lesions))
    segments = []
    for number, role in enumerate(VESSEL_ROLES, 1):
        mask = (resample(Volume(labels == number, grid.ijk_to_ras), scan) > 0.45) & free
        free &= ~mask
        if mask.any():
            segments.append(Segment(role, Volume(mask, scan.ijk_to_ras)))
    return segments, []
