"""Where the liver is: the thickest bulk of soft tissue that no fat plane divides, whatever it measures."""

import numpy as np

from ..anatomy.coarse import FAT_HU, GRID_MM, WINDOW_HU
from ..core.volume import Volume, bounding_box, centroid
from ..errors import InputError
from ..imaging import filters, morphology
from ..imaging.grading import ramp
from ..imaging.resampling import resample_ct
from .block import HALF_MM

_BULK_SIGMA_MM = 22.0  # the size of a right lobe
_EVEN_HU_PER_MM = 4.0
_FLUID_HU, _FLUID_WEIGHT = (5, 35), 0.4  # near water it is more likely ascites, urine or a cyst
_SIDE_MM, _SIDE_WEIGHT = (-20, 40), (1, 0.7)  # left of the midline it is more likely the spleen or the heart
_PEAK = 0.7
_MOST_PLACES, _OTHER_SHARE, _APART_MM = 4, 0.4, 150
_ADULT_CM2 = 400.0  # the trunk of a slight adult in cross-section
_LEAST_SCALE = 0.35  # a newborn
_CUT_SHARE = 0.1  # of tissue on a side of the scan: with more, the trunk's size is not known


class NoLiverFound(InputError):
    """The scan shows nothing that could be a liver."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"No liver was found in this scan: {reason}. Choose a CT of the abdomen, or give a liver mask."
        )


def overview(ct: Volume) -> Volume:
    """Return the body in a canonical CT, windowed, on a grid of 5 mm that the air around it does not move."""
    strides = np.maximum(GRID_MM / ct.spacing + 1e-3, 1).astype(int)
    step = 4 * strides[0]
    middle = ct.voxels[min(step, len(ct.voxels)) // 2 :: step]
    if (box := bounding_box(middle > FAT_HU)) is None:
        raise NoLiverFound("it shows no soft tissue")
    thinned = ct.cropped((slice(0, len(ct.voxels)), *box[1:])).thinned(strides)
    grid = thinned.grid.with_spacing(HALF_MM)
    return Volume(resample_ct(thinned, grid, WINDOW_HU), grid.ijk_to_ras)


def body_scale(ct: Volume, body: Volume) -> float:
    """Return the size of a child's trunk over a slight adult's, and 1 for an adult or if it is not known."""
    sides = (ct.voxels[::4, ::4, end] > FAT_HU for end in (0, -1))
    if max(side.mean() for side in sides) > _CUT_SHARE:
        return 1.0
    area_cm2 = (body.voxels > WINDOW_HU[0] + 20).sum(axis=(1, 2)).max() * HALF_MM**2 / 100
    return float(np.clip(np.sqrt(area_cm2 / _ADULT_CM2), _LEAST_SCALE, 1))


def solidity(hu: np.ndarray) -> np.ndarray:
    """Return from 0 to 1 how much each voxel of a 5 mm grid lies amid even soft tissue."""
    soft = filters.gaussian(ramp(hu, FAT_HU, 5) * ramp(hu, 240, 190), HALF_MM, 4)
    slope = filters.gradient_magnitude(filters.gaussian(hu, HALF_MM, 3), np.full(3, HALF_MM))
    solid = ramp(soft, 0.85, 1) * (_FLUID_WEIGHT + (1 - _FLUID_WEIGHT) * ramp(hu, *_FLUID_HU))
    return solid / (1 + np.square(slope / _EVEN_HU_PER_MM))


def locate(body: Volume) -> list[np.ndarray]:
    """Return the RAS centre of the likeliest liver in an `overview`, and in a long scan those of the next.

    The brain, a full bladder and a thigh can be bulkier than a sick liver.
    """
    solid = solidity(body.voxels)
    if not solid.any():
        raise NoLiverFound("it shows no large organ")
    bulk = filters.gaussian(np.pad(solid, 1), HALF_MM, _BULK_SIGMA_MM)[1:-1, 1:-1, 1:-1]
    leftwards_mm = (np.arange(bulk.shape[2]) - centroid(body.voxels > FAT_HU)[2]) * HALF_MM
    bulk *= np.interp(leftwards_mm, _SIDE_MM, _SIDE_WEIGHT)
    places: list[np.ndarray] = []
    least = _OTHER_SHARE * bulk.max()
    while bulk.max() > least and len(places) < _MOST_PLACES:
        places.append(morphology.peak_center(bulk, _PEAK))
        bulk[abs(np.arange(len(bulk)) - places[-1][0]) * HALF_MM < _APART_MM] = 0
    return [body.grid.to_ras(place) for place in places]
