"""Where the liver is: the largest mass of even soft tissue, favouring the patient's right."""

import numpy as np
from scipy import ndimage

from ..core.volume import Volume
from ..errors import InputError
from ..imaging import filters
from ..imaging.resampling import resample

_GRID_MM = 5.0
_SOFT_HU = (-10, 200)  # from the fattiest liver to one loaded with iron and contrast
_EVEN_HU_PER_MM = 1.5  # parenchyma is at least this even; noisy scans use their flattest quarter
_CELL = 4  # voxels; votes are counted in cells of 20 mm and bins of 5 HU
_BIN_HU = 5
_VOTE_SIGMAS = (1.3, 1.3, 1.3, 1.2)  # cells and bins: the size and the spread of a right lobe
_SIDE_MM, _SIDE_WEIGHT = (-30, 30), (1, 0.3)  # left of the midline it is more likely the spleen
_LEVEL_HU, _LEVEL_WEIGHT = (15, 70), (0.3, 1)  # near water it is more likely fluid or necrosis


class NoLiverFound(InputError):
    """The scan shows nothing that could be a liver."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"No liver was found in this scan: {reason}. Choose a CT of the abdomen, or give a liver mask."
        )


def locate(scan: Volume) -> tuple[np.ndarray, float]:
    """Return a RAS point amid the likeliest parenchyma of a canonical scan, and its rough HU."""
    grid = scan.grid.with_spacing(_GRID_MM)
    hu = filters.gaussian(resample(scan, grid), grid.spacing, _GRID_MM / 2)
    slope = filters.gradient_magnitude(hu, grid.spacing)
    soft = (hu > _SOFT_HU[0]) & (hu < _SOFT_HU[1])
    if not soft.any():
        raise NoLiverFound("it shows no soft tissue")
    even = soft & (slope <= max(_EVEN_HU_PER_MM, np.percentile(slope[soft], 25)))
    levels = np.arange(_SOFT_HU[0], _SOFT_HU[1] + 1, _BIN_HU) + _BIN_HU / 2
    shape = (*(length // _CELL + 1 for length in hu.shape), len(levels))
    voters = (*(index // _CELL for index in np.nonzero(even)), (hu[even] - _SOFT_HU[0]) // _BIN_HU)
    ballots = np.ravel_multi_index([each.astype(np.intp) for each in voters], shape)
    votes = np.bincount(ballots, minlength=np.prod(shape)).reshape(shape).astype(np.float32)
    votes = ndimage.gaussian_filter(votes, _VOTE_SIGMAS, mode="constant")
    leftwards_mm = ((np.arange(shape[2]) + 0.5) * _CELL - 0.5 - np.nonzero(soft)[2].mean()) * _GRID_MM
    votes *= np.interp(leftwards_mm, _SIDE_MM, _SIDE_WEIGHT)[:, None]
    votes *= np.interp(levels, _LEVEL_HU, _LEVEL_WEIGHT)
    *cell, level = np.unravel_index(votes.argmax(), shape)
    centre = np.minimum((np.array(cell) + 0.5) * _CELL - 0.5, np.array(hu.shape) - 1)
    return grid.to_ras(centre), float(levels[level])
