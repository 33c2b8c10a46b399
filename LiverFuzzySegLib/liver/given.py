"""From the mask that a user gives to the whole organ on the CT's lattice."""

from ..core.labels import LEAST_INSIDE, organ_labels
from ..core.volume import Volume, require_volume
from ..errors import InputError
from ..imaging.resampling import resample_mask
from .hollows import fill_hollows


def whole_organ(ct: Volume, mask: Volume) -> Volume:
    """Return the liver with its lesions and vessels, cropped, on the CT's lattice.

    Parameters
    ----------
    mask
        On any grid, with any of the values that `organ_labels` takes.

    Raises
    ------
    InputError
        If the mask is empty, holds several organs or does not overlap the CT.
    """
    require_volume(mask, "liver mask")
    labels = organ_labels(mask)
    grid = ct.canonical().grid.around(labels.grid, margin_mm=labels.spacing.max())
    placed = Volume(resample_mask(labels, grid), grid.ijk_to_ras) if min(grid.shape) else None
    if placed is None or placed.volume_ml < LEAST_INSIDE * labels.volume_ml:
        raise InputError("The liver mask does not overlap the CT. Check that it belongs to this scan.")
    return fill_hollows(ct, placed.trimmed())
