"""Whether the organ that was found is a liver."""

import numpy as np

from ..anatomy.coarse import GRID_MM, VOXEL_MM3, halved
from ..core.volume import centroid
from ..imaging import morphology
from .block import HALF_MM
from .estimate import Estimate
from .locating import NoLiverFound

LEAST_RESEMBLANCE = 0.3
# Each runs from where no liver is to where any may be, after a child's scan is scaled to an adult's.
_PART_ML = (200, 500)  # more than a kidney. A scan with less of the liver is of no use
_WHOLE_ML = (550, 1000)  # more than a heart or a spleen, which mirrored lie much like a liver
_RADIUS_MM = (22, 35)  # of the largest ball inside: muscles and the gut are thinner
_FROM_SPINE_MM = (10, 30, 160, 200)  # both in front of it and to its right
_RIB, _RIB_SHARE = (
    0.05,
    (0.002, 0.02),
)  # of its surroundings lie beside a rib, as nothing in a limb or the pelvis does
_RIBS_OR_SKULL = (0.18, 0.26)  # how bony the whole wall is
_SHELL_MM = 11


def resemblance(estimate: Estimate, *, as_stated: bool) -> float:
    """Return from 0 to 1 how much an organ has the size, the shape and the place of a liver.

    Parameters
    ----------
    as_stated
        The body lies as the file says. To overrule the file takes more.
    """
    try:
        block, organ, anatomy = estimate.block, estimate.organ, estimate.anatomy
    except NoLiverFound:
        return 0.0
    half = halved(organ) > 0.5
    shell = morphology.dilate(half, HALF_MM, _SHELL_MM) & ~half
    if not shell.any():
        return 0.0
    placed = as_stated and anatomy.spine is not None
    own = estimate.first_evidence[0]
    ribs = block.spread_out(own["rib"])
    grades = [
        np.interp(organ.sum() * VOXEL_MM3 / 1000, _PART_ML if placed else _WHOLE_ML, (0, 1)),
        np.interp(morphology.distance_to(~half, HALF_MM, _RADIUS_MM[1]).max(), _RADIUS_MM, (0, 1)),
        np.interp(np.mean(ribs[shell] > _RIB), _RIB_SHARE, (0, 1)),
        np.interp(np.average(own["rib"], weights=own["wall"] * block.sizes + 1e-9), _RIBS_OR_SKULL, (1, 0)),
        1 if anatomy.orientation.is_usual else 0.5,
    ]
    if anatomy.spine is not None:
        to_spine = (block.grid.to_index(anatomy.spine) - centroid(organ))[1:] * GRID_MM
        grades += np.interp(to_spine, _FROM_SPINE_MM, (0, 1, 1, 0)).tolist()
    return float(np.prod(grades))
