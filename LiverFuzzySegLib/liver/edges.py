"""From a coarse mask to a smooth outline on the scan's own voxels."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.coarse import GRID_MM, windowed
from ..core.threads import voxelwise
from ..core.volume import Volume, bounding_box
from ..imaging import filters, morphology
from ..imaging.resampling import resample
from .block import CoarseBlock
from .walk import Evidence, Weights, weighed

_MARGIN_MM = 7.5
_FINEST_MM = 1.25  # finer pixels hold more noise, but no more of the capsule
_SHAPE_SIGMA_MM = 2.5
_INSIDE_MM, _INSIDE_SIGMA_MM = 3.6, 4.0  # the tissue's own HU is read clear of partial volume
_OUTSIDE_MM = 11  # the width of the box in which the darkest neighbour is sought
_CONTRAST_HU = (40, 130)  # fainter contrast is as much noise, and with stronger the edge is no further out
_BRIGHTER_HU = 60  # a rib or a kidney
_NOISE_SIGMA_MM = 1.0
BAND = (0.03, 0.95)  # of the smoothed shape: about 5 mm to either side of its surface
_DECIDED = 4.0  # log odds


@dataclass(frozen=True, eq=False)
class Capsule:
    """The scan around a coarse mask, and what the mask says there, on a fine grid.

    Attributes
    ----------
    guides
        The smoothed mask, the HU just inside it, their contrast to the outside, and the blurred scan.
    """

    scan: Volume
    guides: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, ct: Volume, block: CoarseBlock, chance: np.ndarray) -> "Capsule":
        """Take the canonical CT, and for each voxel of the block the chance of liver: over a half in some."""
        mask = chance > 0.5
        box = block.grid.box_around(block.scan.like(mask).trimmed().grid.corners(), _MARGIN_MM)
        coarse, hu = block.scan.like(mask).cropped(box), block.hu[box]
        place = ct.grid.around(coarse.grid)
        fine = place.with_spacing(np.maximum(place.spacing, _FINEST_MM))
        # Thin parts have no inside, and so fall back on all of their voxels.
        inner = morphology.erode(coarse.voxels, GRID_MM, _INSIDE_MM) + np.float32(1e-3) * coarse.voxels
        inside = filters.masked_gaussian(hu, inner, GRID_MM, _INSIDE_SIGMA_MM)
        contrast = np.clip(inside - filters.minimum(hu, GRID_MM, _OUTSIDE_MM), *_CONTRAST_HU)
        shape = filters.gaussian(chance[box], GRID_MM, _SHAPE_SIGMA_MM)
        blurred = filters.gaussian(hu, GRID_MM, _SHAPE_SIGMA_MM)
        guides = tuple(resample(coarse.like(each), fine) for each in (shape, inside, contrast, blurred))
        scan = filters.gaussian(resample(ct, fine, convert=windowed), fine.spacing, _NOISE_SIGMA_MM)
        return cls(Volume(scan, fine.ijk_to_ras), guides)

    def outline(self, ct: Volume, weights: Weights) -> Volume:
        """Return the mask on the lattice of the canonical CT."""

        def voted(hu: np.ndarray, shape: np.ndarray, *others: np.ndarray) -> np.ndarray:
            odds, band = np.where(shape > 0.5, _DECIDED, -_DECIDED), (shape > BAND[0]) & (shape < BAND[1])
            odds[band] = weighed(weights, capsule_evidence(*(each[band] for each in (hu, shape, *others))))
            return odds.clip(-_DECIDED, _DECIDED)

        odds = voxelwise(voted, np.float32, self.scan.voxels, *self.guides)
        field = self.scan.like(filters.gaussian(odds, self.scan.spacing, _NOISE_SIGMA_MM))
        box = bounding_box(field.voxels > 0)
        place = ct.grid.around((field if box is None else field.cropped(box)).grid, _FINEST_MM)
        return Volume(resample(field, place) > 0, place.ijk_to_ras).trimmed()


def capsule_evidence(
    hu: np.ndarray, shape: np.ndarray, inside: np.ndarray, contrast: np.ndarray, blurred: np.ndarray
) -> Evidence:
    """Return what speaks for and against voxels near the surface."""
    drop, rise = np.clip((inside - hu) / contrast, 0, 1.2), np.clip((hu - inside) / _BRIGHTER_HU, 0, 1.2)
    return {
        "shape": shape,
        "darker": drop,
        "much darker": np.square(drop),
        "darker outside": drop * (1 - shape),
        "brighter outside": rise * (1 - shape),
        "inside the edge": np.clip(3 * (hu - blurred) / contrast, -1, 1),
    }
