"""The check that a volume is a 3D CT in Hounsfield units, and the grid on which it is worked."""

import math
from dataclasses import replace

import numpy as np

from ..core.grid import Grid
from ..core.source import MAY_BE_CT, Notice
from ..core.threads import slabs
from ..core.volume import AIR_HU, DENSEST_HU, Volume, require_volume
from ..errors import InputError

LEAST_SLICES = 3
_MODALITIES = {
    "MR": "an MR image",
    "PT": "a PET image",
    "NM": "a nuclear medicine image",
    "US": "an ultrasound image",
    "SEG": "a segmentation mask",
}
_FIELD_OF_VIEW_MM = (10, 3000)  # along the longest side; beyond these the file has the wrong unit
_WIDEST_MM = 1200  # across the patient: more than any gantry's opening, with padding
_MOST_TISSUE_LITRES = 400  # a table bears 300 kg
_MOST_SHEAR = 0.005  # direction cosines that were rounded to two or three decimals stay below this
_SAMPLES = 200_000
_FAT_HU = -20  # every abdomen has fat or air below this, and MR and PET have no such values
_LEAST_FAT_SHARE = 0.002
_MOST_METAL_SHARE = 0.05
_NARROWEST_WINDOW_HU = 50
_SOFT_TISSUE_HU = (20, 140)  # muscle to enhanced liver
_HIGHEST_WINDOW_HU = 400
_LEAST_CLIPPED_SHARE = 0.001  # bone and vessels pile up at the top of a soft-tissue window
_LEAST_FLAT_SHARE = 0.7  # of a mask's voxels equal their neighbour; noise leaves a scan far below


def prepare_ct(ct: Volume) -> Volume:
    """Return the CT on an orthogonal grid: the same object, unless it is sheared.

    Raises
    ------
    InputError
        If it is no 3D CT in Hounsfield units. The message says what it is.
    """
    require_volume(ct, "CT")
    if (modality := ct.source.modality) not in MAY_BE_CT:
        raise _not_ct(_MODALITIES.get(modality, f"an image of modality {modality}"))
    _check_extent(ct.grid)
    sample = _sample(ct)
    _check_values(ct, sample)
    _check_bulk(ct.grid, sample)
    if shear(ct.grid) <= _MOST_SHEAR:
        return ct
    return _straightened(ct, outside_hu=max(float(sample.min()), AIR_HU))


def shear(grid: Grid) -> float:
    """Return the largest cosine between two axes, which is 0 for an orthogonal grid."""
    lengths = np.maximum(grid.spacing, np.finfo(np.float32).tiny)
    return float(abs(np.triu(grid.steps @ grid.steps.T / np.outer(lengths, lengths), 1)).max())


def _not_ct(what: str) -> InputError:
    return InputError(f"This is {what}. Segmentation needs a 3D CT in Hounsfield units.")


def _check_extent(grid: Grid) -> None:
    if (slices := min(grid.shape)) < LEAST_SLICES:
        what = "one 2D slice" if slices == 1 else f"an image of only {slices} slices"
        raise InputError(f"This is {what}, and segmentation needs a 3D CT. 'cluster' works on single slices.")
    _, width_mm, length_mm = np.sort(grid.spacing * grid.shape)
    if not _FIELD_OF_VIEW_MM[0] <= length_mm <= _FIELD_OF_VIEW_MM[1] or width_mm > _WIDEST_MM:
        raise _wrong_size(grid)


def _check_bulk(grid: Grid, sample: np.ndarray) -> None:
    """Refuse more tissue than a body has. The stages work in millimetres, so it would cost gigabytes."""
    share = np.mean(sample > max(_FAT_HU, sample.min()))
    if share * math.prod(grid.shape) * grid.voxel_ml > 1000 * _MOST_TISSUE_LITRES:
        raise _wrong_size(grid)


def _wrong_size(grid: Grid) -> InputError:
    sides = " x ".join(f"{side:.4g}" for side in (grid.spacing * grid.shape)[::-1])
    return InputError(
        f"The field of view is {sides} mm, which fits no patient. "
        "The voxel spacing in the file must be in millimetres."
    )


def _sample(ct: Volume) -> np.ndarray:
    """Return whole rows from all over the scan, unclipped but with NaN as air."""
    stride = math.ceil(math.sqrt(ct.voxels.size / _SAMPLES))
    rows = ct.canonical().voxels[::stride, ::stride]
    with np.errstate(over="ignore"):
        return np.nan_to_num(rows.astype(np.float32), nan=AIR_HU, posinf=AIR_HU, neginf=AIR_HU)


def _check_values(ct: Volume, sample: np.ndarray) -> None:
    """Tell Hounsfield units from other values, since only DICOM states a modality."""
    low, high = float(sample.min()), float(sample.max())
    if low == high and not (ct.voxels > low).any():
        raise InputError("No liver was found: the image is blank, with the same value in every voxel.")
    if high - low >= _NARROWEST_WINDOW_HU:
        has_fat = np.mean(sample <= _FAT_HU) >= _LEAST_FAT_SHARE
        if has_fat and np.mean(sample > DENSEST_HU) <= _MOST_METAL_SHARE:
            return
    filled = sample[..., 1:] > low
    if low >= 0 and (sample[..., 1:] == sample[..., :-1])[filled].sum() >= _LEAST_FLAT_SHARE * filled.sum():
        raise _not_ct("a mask or label map, not a scan")
    if not _is_window_above_fat(sample, low, high):
        raise _not_ct(
            f"an image with values from {low:.4g} to {high:.5g}, which are not Hounsfield units: "
            "an MR, a PET, or a CT that was rescaled or has lost its intercept"
        )


def _is_window_above_fat(sample: np.ndarray, low: float, high: float) -> bool:
    """Tell a CT that was clipped to a window such as 0 to 200 HU. One of 0 to 255 is grey levels."""
    between = sample[(sample > low) & (sample < high)]
    return bool(
        low + _NARROWEST_WINDOW_HU <= high <= _HIGHEST_WINDOW_HU
        and high != np.iinfo(np.uint8).max
        and min(np.mean(sample == low), np.mean(sample == high)) >= _LEAST_CLIPPED_SHARE
        and between.size
        and _SOFT_TISSUE_HU[0] <= np.median(between) <= _SOFT_TISSUE_HU[1]
    )


def _straightened(ct: Volume, outside_hu: float) -> Volume:
    """Resample to an orthogonal grid that keeps the axial planes, so a tilted slice only slides."""
    from ..imaging.resampling import resample_ct  # needs numba, which the checks do not

    sheared = ct.canonical()
    grid = _orthogonal(sheared.grid)
    voxels = np.empty(grid.shape, np.int16)
    for slab in slabs(grid.shape, 4_000_000):
        across = (slice(0, length) for length in sheared.voxels.shape[1:])
        part = grid.cropped((slab, slice(0, grid.shape[1]), slice(0, grid.shape[2])))
        source = sheared.cropped((slab, *across))
        voxels[slab] = np.rint(resample_ct(source, part, outside_hu=outside_hu))
    straight = Volume(voxels, grid.ijk_to_ras).oriented_like(ct.grid)
    text = (
        f"The scan has a gantry tilt of {math.degrees(math.asin(shear(ct.grid))):.1f} degrees. "
        "It was resampled to an orthogonal grid, on which the results are written."
    )
    numbers = ct.source.image_numbers if ct.grid.axes_like()[0][0] == 0 else ()
    notices = (*ct.source.notices, Notice("scan-sheared", text))
    return replace(straight, source=replace(ct.source, image_numbers=numbers, notices=notices))


def _orthogonal(grid: Grid) -> Grid:
    axes, lengths = np.linalg.qr(grid.steps[::-1].T)  # Gram-Schmidt, starting from i
    steps = (axes * np.diag(lengths)).T[::-1]
    # The middle slice keeps its voxels, so that slices near it are interpolated least.
    anchor = grid.to_ras(np.array(grid.shape) // 2)
    corners = (grid.corners() - anchor) @ np.linalg.inv(steps)
    first, last = np.floor(corners.min(0) + 1e-3), np.ceil(corners.max(0) - 1e-3)
    return Grid.from_steps(last - first + 1, steps, anchor + first @ steps)
