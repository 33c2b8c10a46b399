"""Where to look for masses: thick regions of the classes of the whole liver that are far from parenchyma.

A tumour that fills a lobe has no surroundings to stand out from, but it has classes of its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.grading import ramp
from ..settings import Settings
from .classes import Classes
from .nodules import Spot, distinct
from .patches import VEIN_MM, Patch

_CLASSES = 6  # several are parenchyma, which is most of a liver
_FLATTENING = 0.35  # so that a mass of a hundredth of the liver has a class
_SIGMA_MM, _GATHERING_MM = 3.0, 4.0  # of the values before clustering, and of the memberships after it
_FAINT_HU = (8.0, 16.0)  # from what perfusion does to parenchyma, to something else
_PLAIN_HU = (20.0, 36.0)  # parts a tumour from the starved liver around it
_ENHANCING_HU = (4.0, 12.0)  # in the arterial phase, where only brightness counts and so less will do
_DENSE_HU = 150.0  # over the liver: specks of calcium or lipiodol are as thin as veins, but denser
_CORE_MM = 8.0  # a ball of this radius fits into a mass; thinner things are left to the search for nodules
_THICKEST_MM = 60.0  # the largest radius that is told apart
_SUMMIT = 0.8  # of the greatest depth: the middle of what is deeper is a body's centre
_NECK, _REGROWTH = 0.5, 1.3  # of its radius; and times that, for a body is no union of balls
_MOST_MASSES = 8


def abnormal_tissue(liver: Patch, settings: Settings) -> list[Volume]:
    """Return where those classes prevail that differ from parenchyma: faintly, plainly, and by enhancing."""
    arterial = np.array(liver.signs) > 0  # its bright threads are the vessels of tumours
    values = np.where(arterial[:, None, None, None], liver.excess_hu, liver.veinless.excess_hu)
    smooth = replace(liver, excess_hu=values).smoothed(_SIGMA_MM)
    classes = Classes.fit(smooth, liver.clear, _CLASSES, settings, _FLATTENING)
    if classes is None:
        return []
    ground = classes.nearest_tissue(classes.histogram(liver.clear, liver.weight), _FAINT_HU[0])
    dense = filters.maximum(liver.excess_hu[0] * liver.clear, liver.spacing, VEIN_MM) > _DENSE_HU
    offsets, found = classes.centers - ground, []
    shares = [ramp(np.linalg.norm(offsets, axis=1), *ends) for ends in (_FAINT_HU, _PLAIN_HU)]
    for share in [*shares, *ramp(offsets.T[arterial], *_ENHANCING_HU)]:
        membership = np.maximum(classes.paint(classes.memberships @ share), dense)
        prevails = filters.masked_gaussian(membership, liver.weight, liver.spacing, _GATHERING_MM) > 0.5
        found.append(liver.volume(prevails & liver.tissue).trimmed())
    return [each for each in found if each.voxels.any()]


def propose_masses(abnormal: list[Volume], neck: float = _NECK) -> list[Volume | Spot]:
    """Return the bodies of each abnormal tissue with all that they enclose, and the largest ball in each.

    The ball stands for a round tumour in a lobe whose perfusion it has altered. A body ends where it
    narrows to the share `neck` of its radius.
    """
    bodies = [body for each in abnormal for body in islice(_bodies(each, neck), _MOST_MASSES)]
    return [*(mass for mass, _ in bodies), *distinct([spot for _, spot in bodies], len(bodies))]


def depth_in(mask: Volume) -> Volume:
    """Return each voxel's distance to the outside."""
    return mask.like(
        morphology.distance_to(~np.pad(mask.voxels, 1), mask.spacing, _THICKEST_MM)[1:-1, 1:-1, 1:-1]
    )


def _bodies(abnormal: Volume, neck: float) -> Iterator[tuple[Volume, Spot]]:
    """Yield the thickest part first, as far as its necks. What hangs on it may be a body of its own."""
    grid = abnormal.grid.cropped(tuple(slice(-1, length + 1) for length in abnormal.voxels.shape))
    filled = Volume(morphology.fill_holes(abnormal.on(grid)), grid.ijk_to_ras)
    depth = depth_in(filled).voxels
    while (radius := float(depth.max())) > _CORE_MM:
        neck_mm = max(_CORE_MM, neck * radius)
        core = morphology.connected_to(depth > neck_mm, depth == radius)
        body = morphology.dilate(core, grid.spacing, _REGROWTH * neck_mm) & (depth > 0)
        center = grid.to_ras(morphology.peak_center(depth, _SUMMIT))
        yield filled.like(body).trimmed(), Spot(center, radius, 0)
        depth = depth * ~body
