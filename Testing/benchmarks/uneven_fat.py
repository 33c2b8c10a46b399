"""Copies of a scan with uneven fat drawn into its liver. It darkens the parenchyma, and lesions less."""

import numpy as np

from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.imaging import filters
from LiverFuzzySegLib.imaging.grading import ramp
from LiverFuzzySegLib.imaging.resampling import resample

EVEN_HU, UNEVEN_HU = (0, 30), (18, 40)  # by which all of the liver darkens, and a part of it further
FATTY_SHARE = (0.2, 0.7)
KNOTS_MM, ROUNDING_MM = (35, 65), 12  # of the random field that gives the patches
BORDER_MM = (5, 14)  # half the width of the change
VEIN_HU = (12, 37)  # over the liver: from the edge of a vein to its lumen


def fatty_copies(ct, liver, rng):
    """Yield one with fat in patches, one with a fatty lobe, and one such whose veins have not enhanced."""
    grid, inside, box = liver.grid, liver.voxels, liver.overlap(ct.grid)[0]
    smooth = filters.gaussian(ct.voxels[box].astype(np.float32), grid.spacing, 1)
    level = np.median(smooth[inside])
    for field, enhanced in ((patches, True), (plane, True), (plane, False)):
        drop = darkening(field(grid, rng), liver, rng) * ramp(smooth, 0, 0.8 * level)
        if enhanced:
            drop *= 1 - ramp(smooth - level, *VEIN_HU)
        else:
            drop += np.maximum(smooth - level - VEIN_HU[0], 0)
        hu = ct.voxels.astype(np.float32)
        hu[box] -= filters.gaussian(inside, grid.spacing, 0.8) * drop
        yield ct.like(np.maximum(hu, ct.voxels.min()))


def patches(grid, rng):
    knots = grid.with_spacing(rng.uniform(*KNOTS_MM))
    field = resample(Volume(rng.standard_normal(knots.shape), knots.ijk_to_ras), grid)
    return filters.gaussian(field, grid.spacing, ROUNDING_MM)


def plane(grid, rng):
    return np.tensordot(rng.standard_normal(3) * grid.spacing, np.indices(grid.shape, np.float32), 1)


def darkening(field, liver, rng):
    """Return the HU that each voxel loses: more where the field is high."""
    slope = np.linalg.norm(np.gradient(field, *liver.spacing), axis=0)[liver.voxels].mean()
    across_mm = (field - np.quantile(field[liver.voxels], 1 - rng.uniform(*FATTY_SHARE))) / slope
    fatty = (1 + np.tanh(across_mm / rng.uniform(*BORDER_MM))) / 2
    return rng.uniform(*EVEN_HU) + rng.uniform(*UNEVEN_HU) * fatty
