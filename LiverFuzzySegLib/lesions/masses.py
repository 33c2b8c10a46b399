"""Where to look for masses: thick regions of the classes of the whole liver that are far from parenchyma.

A tumour that fills a lobe has no surroundings to stand out from, but it has classes of its own.
"""

import numpy as np

from ..core.volume import Volume, bounding_box
from ..imaging import filters, morphology
from ..settings import Settings
from .classes import Classes
from .patches import Patch

_CLASSES = 6  # several are parenchyma, which is most of a liver
_FLATTENING = 0.35  # so that a mass of a hundredth of the liver has a class
_SIGMA_MM, _GATHERING_MM = 3.0, 4.0  # of the values before clustering, and of the memberships after it
_ABNORMAL_HU = (8.0, 16.0)  # from what perfusion does to parenchyma, to plainly something else
_CORE_MM = 8.0  # a ball of this radius fits into a mass; thinner things are left to the search for nodules
_MOST_MASSES = 8


def abnormal_tissue(liver: Patch, settings: Settings) -> np.ndarray:
    """Return where the classes that are far from parenchyma prevail, the veins aside."""
    classes = Classes.fit(liver.veinless.smoothed(_SIGMA_MM), liver.clear, _CLASSES, settings, _FLATTENING)
    if classes is None:
        return np.zeros_like(liver.inside)
    counts = classes.histogram(liver.clear, liver.weight)
    ground = classes.nearest_tissue(counts, _ABNORMAL_HU[0])
    away = np.linalg.norm(classes.centers - ground, axis=1)
    membership = classes.paint(classes.memberships @ np.interp(away, _ABNORMAL_HU, (0, 1)))
    return (
        filters.masked_gaussian(membership, liver.weight, liver.spacing, _GATHERING_MM) > 0.5
    ) & liver.tissue


def propose_masses(abnormal: Volume) -> list[Volume]:
    """Return the thick parts of the abnormal tissue with all that it encloses, the largest first."""
    if (box := bounding_box(abnormal.voxels)) is None:
        return []
    grid = abnormal.grid.cropped(tuple(slice(part.start - 1, part.stop + 1) for part in box))
    filled = Volume(morphology.fill_holes(abnormal.on(grid)), grid.ijk_to_ras)
    cores = morphology.erode(filled.voxels, grid.spacing, _CORE_MM)
    return [
        filled.like(morphology.dilate(core.on(grid), grid.spacing, 1.5 * _CORE_MM) & filled.voxels).trimmed()
        for core in morphology.pieces_of(filled.like(cores))[:_MOST_MASSES]
    ]
