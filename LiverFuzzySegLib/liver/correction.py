"""Adding a missed part to the liver, or removing a leak, with one point."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..findings import Findings
from ..imaging import filters, morphology
from ..imaging.resampling import resample_ct, resample_mask
from ..volume import Volume, union_on
from .checks import check_outline


def correct_liver(findings: Findings, point: ArrayLike, *, include: bool) -> Findings:
    """Add the region at a RAS point to the liver, or remove it."""
    ct = findings.ct.canonical()
    point = ct.grid.checked_point(point)
    if findings.organ.holds(point) == include:
        return findings
    grid = ct.grid.cropped(ct.grid.box_around(point, 60)).with_spacing(2.5)
    smooth = filters.gaussian(resample_ct(ct, grid), grid.spacing, 2)
    seed = grid.voxel_at(point)
    like = (abs(smooth - smooth[seed]) < 20) & (resample_mask(findings.organ, grid) != include)
    labels, _ = morphology.components(like)
    if not labels[seed]:
        raise InputError("The point lies on the outline of the liver. Place it amid the region to change.")
    region = Volume(morphology.dilate(labels == labels[seed], grid.spacing, 2.5), grid.ijk_to_ras)
    old, changed = union_on(ct.grid, [findings.organ]), resample_mask(region, ct.grid)
    mask = ct.like(old | changed if include else old & ~changed)
    corrected = findings.with_segments(replace(findings.liver, mask=mask, edited=True))
    return corrected.with_notices("liver", check_outline(ct, corrected.liver.mask))
