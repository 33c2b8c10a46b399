"""From the mask that a user gives to the whole organ on the CT's lattice."""

import numpy as np

from ..core.labels import LEAST_INSIDE, organ_labels
from ..core.volume import Volume, hounsfield, require_volume, sparse_sample
from ..errors import InputError
from ..imaging.resampling import resample_mask
from .hollows import fill_hollows

_LONGEST_MM = 600  # twice the width of a large liver
_SAMPLES = 100_000
_FAT_HU = -60  # the fattiest liver stays above this, with its noise
_BONE_HU = 350  # above a liver that stores iron or iodine
_MOST_FAT = 1 / 3  # a rough outline takes in far less
_MOST_BONE = 0.5  # a tumour may be calcified or hold lipiodol
_MOST_BLANK = 0.75  # at the lower end of a window, which may clip half of a fatty liver too


def whole_organ(ct: Volume, mask: Volume) -> Volume:
    """Return the liver with its lesions and vessels, cropped, on the CT's lattice.

    Parameters
    ----------
    mask
        On any grid, with any of the values that `organ_labels` takes.

    Raises
    ------
    InputError
        If the mask is empty, holds several organs, does not overlap the CT or lies on no liver.
    """
    require_volume(mask, "liver mask")
    labels = organ_labels(mask)
    grid = ct.canonical().grid.around(labels.grid, margin_mm=labels.spacing.max())
    placed = Volume(resample_mask(labels, grid), grid.ijk_to_ras) if min(grid.shape) else None
    if placed is None or placed.volume_ml < LEAST_INSIDE * labels.volume_ml:
        raise InputError("The liver mask does not overlap the CT. Check that it belongs to this scan.")
    placed = placed.trimmed()
    require_liver(ct, placed)
    return fill_hollows(ct, placed)


def require_liver(ct: Volume, mask: Volume) -> None:
    """Refuse a mask on the CT's lattice whose size or tissue no liver has, however sick."""
    box, inside = mask.overlap(ct.grid)
    inside = inside.astype(bool, copy=False)
    layers = [np.count_nonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    if (longest_mm := (ct.spacing * layers).max()) > _LONGEST_MM:
        raise InputError(
            f"The liver mask is {longest_mm:.0f} mm long, which no liver is. "
            "Check that it holds only the liver, and the voxel spacing in the files."
        )
    values = ct.voxels[box][inside]
    if not values.size:
        return
    hu, lowest = (
        hounsfield(values[:: 1 + values.size // _SAMPLES]),
        hounsfield(sparse_sample(ct.voxels)).min(),
    )
    for tissue, share, most in (
        ("air or fat", np.mean(hu < _FAT_HU), _MOST_FAT),
        ("bone or metal", np.mean(hu > _BONE_HU), _MOST_BONE),
        ("the scan's lowest value, as air and fat have it", np.mean(hu <= lowest), _MOST_BLANK),
    ):
        if share > most:
            raise InputError(
                f"The liver mask does not lie on liver: {share:.0%} of it lies on {tissue}. "
                "Check that it belongs to this scan, and that it is neither flipped nor inverted."
            )
