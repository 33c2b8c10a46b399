"""From a coarse mask to a smooth outline on the scan's own voxels."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.coarse import GRID_MM, WINDOW_HU
from ..core.jit import kernel
from ..core.threads import map_threads, slabs, voxelwise
from ..core.volume import Volume, bounding_box
from ..imaging import filters, morphology
from ..imaging.resampling import exceeds, resample, resample_ct
from .block import CoarseBlock
from .walk import Evidence, Weights, weighed

_MARGIN_MM = 7.5
_FINEST_MM = 1.25  # finer pixels hold more noise, but no more of the capsule
_SHAPE_SIGMA_MM = 2.5
_DEEP_MM = 5.1  # further within, even a doubtful cyst is no part of the surface
_INSIDE_MM, _INSIDE_SIGMA_MM = 3.6, 4.0  # the tissue's own HU is read clear of partial volume
_OUTSIDE_MM = 11  # the width of the box in which the darkest neighbour is sought
_CONTRAST_HU = (40, 130)  # fainter contrast is as much noise, and with stronger the edge is no further out
_BRIGHTER_HU = 60  # a rib or a kidney
_MUSCLE_OVER_FATTY_HU = 25  # by so much the body wall is brighter than a fatty liver
_NOISE_SIGMA_MM = 1.0
_STEP_MM, _STEPS = 1.5, 3  # a slip of diaphragm or the wall of the gut lies this near the capsule
_LINE_HU = 30  # the depth of a plain fat plane at this resolution
BAND = (0.03, 0.95)  # of the smoothed shape: about 5 mm to either side of its surface
_NOTCH_MM = 4.0  # the radius of the dents and holes that small lesions under the capsule would leave
_NOTCH_SHAPE = 0.2  # where the smoothed shape is less, a dent is the groove of a neighbour
_DECIDED = 4.0  # log odds


@dataclass(frozen=True, eq=False)
class Capsule:
    """The scan around a coarse mask, and what the mask says there, on a fine grid.

    Attributes
    ----------
    guides
        The smoothed mask, the HU just inside it, their contrast to the outside, the blurred scan, and the
        results of `_look_inwards`.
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
        deep = morphology.erode(coarse.voxels, GRID_MM, _DEEP_MM)
        shape = filters.gaussian(np.maximum(chance[box], deep), GRID_MM, _SHAPE_SIGMA_MM)
        blurred = filters.gaussian(hu, GRID_MM, _SHAPE_SIGMA_MM)
        guides = tuple(resample(coarse.like(each), fine) for each in (shape, inside, contrast, blurred))
        scan = filters.gaussian(resample_ct(ct, fine, WINDOW_HU), fine.spacing, _NOISE_SIGMA_MM)
        inwards = np.zeros((2, *scan.shape), np.float32)
        map_threads(
            lambda slab: _look_inwards(scan, guides[0], fine.spacing, slab.start, slab.stop, inwards),
            slabs(scan.shape),
        )
        return cls(Volume(scan, fine.ijk_to_ras), (*guides, *inwards))

    def outline(self, ct: Volume, weights: Weights) -> Volume:
        """Return the mask on the lattice of the canonical CT."""

        def voted(hu: np.ndarray, shape: np.ndarray, *others: np.ndarray) -> np.ndarray:
            odds = np.copysign(np.float32(_DECIDED), shape - 0.5)
            band = np.flatnonzero((shape > BAND[0]) & (shape < BAND[1]))
            odds.ravel()[band] = weighed(
                weights, capsule_evidence(*(each.take(band) for each in (hu, shape, *others)))
            )
            return odds.clip(-_DECIDED, _DECIDED)

        odds = voxelwise(voted, np.float32, self.scan.voxels, *self.guides)
        odds = filters.gaussian(odds, self.scan.spacing, _NOISE_SIGMA_MM)
        dents = morphology.closing(odds > 0, self.scan.spacing, _NOTCH_MM) & (odds < 0)
        odds[dents & (self.guides[0] > _NOTCH_SHAPE)] = _DECIDED / 4
        field = self.scan.like(odds)
        box = bounding_box(field.voxels > 0)
        place = ct.grid.around((field if box is None else field.cropped(box)).grid, _FINEST_MM)
        return Volume(exceeds(field, place, 0), place.ijk_to_ras).trimmed()


def capsule_evidence(
    hu: np.ndarray,
    shape: np.ndarray,
    inside: np.ndarray,
    contrast: np.ndarray,
    blurred: np.ndarray,
    next_hu: np.ndarray,
    least_hu: np.ndarray,
) -> Evidence:
    """Return what speaks for and against voxels near the surface."""
    drop, rise = np.clip((inside - hu) / contrast, 0, 1.2), np.clip((hu - inside) / _BRIGHTER_HU, 0, 1.2)
    return {
        "shape": np.log(shape / (1 - shape)),
        "darker": drop,
        "much darker": np.square(drop),
        "unlike": np.clip((inside - hu) / _CONTRAST_HU[0], 0, 1),
        "dark inwards": np.clip((inside - next_hu) / contrast, 0, 1),
        "bright inwards": np.clip((next_hu - inside) / _MUSCLE_OVER_FATTY_HU, 0, 1),
        "beyond a line": np.clip((np.minimum(hu, inside) - least_hu) / _LINE_HU, 0, 1),
        "darker outside": drop * (1 - shape),
        "brighter outside": rise * (1 - shape),
        "inside the edge": np.clip(3 * (hu - blurred) / contrast, -1, 1),
    }


@kernel
def _look_inwards(
    hu: np.ndarray, shape: np.ndarray, spacing: np.ndarray, first: int, stop: int, seen: np.ndarray
) -> None:
    """Write, for the voxels of the band, the HU one step towards the liver and the least over all steps."""
    depth, height, width = hu.shape
    for k in range(first, stop):
        for j in range(height):
            for i in range(width):
                if not BAND[0] < shape[k, j, i] < BAND[1]:
                    continue
                up = (shape[min(k + 1, depth - 1), j, i] - shape[max(k - 1, 0), j, i]) / spacing[0]
                back = (shape[k, min(j + 1, height - 1), i] - shape[k, max(j - 1, 0), i]) / spacing[1]
                left = (shape[k, j, min(i + 1, width - 1)] - shape[k, j, max(i - 1, 0)]) / spacing[2]
                unit, least = _STEP_MM / (np.sqrt(up * up + back * back + left * left) + 1e-9), np.inf
                for step in range(_STEPS, 0, -1):
                    z = min(max(k + step * unit * up / spacing[0], 0), depth - 1)
                    y = min(max(round(j + step * unit * back / spacing[1]), 0), height - 1)
                    x = min(max(round(i + step * unit * left / spacing[2]), 0), width - 1)
                    lower = hu[int(z), y, x]  # only slices are thick enough to need interpolation
                    seen[0, k, j, i] = lower + (z - int(z)) * (hu[min(int(z) + 1, depth - 1), y, x] - lower)
                    least = min(least, seen[0, k, j, i])
                seen[1, k, j, i] = least
