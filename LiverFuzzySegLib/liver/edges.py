"""From a coarse mask to a smooth outline on the scan's own voxels."""

import numpy as np

from ..core.threads import voxelwise
from ..core.volume import Volume, bounding_box
from ..imaging import filters, morphology
from ..imaging.resampling import resample
from .block import GRID_MM, CoarseBlock, windowed

_MARGIN_MM = 7.5
_FINEST_MM = 1.0  # finer pixels hold more noise, but no more of the capsule
_SHAPE_SIGMA_MM = 3.5
_INSIDE_MM, _INSIDE_SIGMA_MM = 3.6, 4.0  # the tissue's own HU is read clear of partial volume
_OUTSIDE_MM = 11  # the width of the box in which the darkest neighbour is sought
_EDGE_SHARE, _EDGE_HU = 0.4, (15, 50)  # the edge lies this far down towards it, within limits
_BRIGHTER_HU = 45  # and where a rib or a kidney is brighter by this
_CLEAR_HU = 80  # a contrast at which the scan has its full say
_PUSH, _PULL = 0.1, 0.4  # against a shape from -0.5 to 0.5: about 1 mm outwards and 4 mm inwards
_NOISE_SIGMA_MM = 1.0


def draw_outline(ct: Volume, block: CoarseBlock, mask: np.ndarray) -> Volume:
    """Return a mask of the block, which must not be empty, on the lattice of the canonical CT."""
    coarse = Volume(mask, block.grid.ijk_to_ras)
    coarse = coarse.cropped(block.grid.box_around(coarse.trimmed().grid.corners(), _MARGIN_MM))
    place = ct.grid.around(coarse.grid)
    fine = place.with_spacing(np.maximum(place.spacing, _FINEST_MM))
    hu = Volume(block.hu, block.grid.ijk_to_ras).on(coarse.grid)
    shape, inside, drop, push = (resample(coarse.like(each), fine) for each in _guides(coarse.voxels, hu))
    scan = filters.gaussian(resample(ct, fine, convert=windowed), fine.spacing, _NOISE_SIGMA_MM)

    shape = voxelwise(_voted, np.float32, shape, scan, inside, drop, push)
    field = Volume(filters.gaussian(shape, fine.spacing, _NOISE_SIGMA_MM), fine.ijk_to_ras)
    if (box := bounding_box(field.voxels > 0)) is not None:
        place = place.around(field.cropped(box).grid, _FINEST_MM)
    return Volume(resample(field, place) > 0, place.ijk_to_ras).trimmed()


def _voted(
    shape: np.ndarray, hu: np.ndarray, inside: np.ndarray, drop: np.ndarray, push: np.ndarray
) -> np.ndarray:
    """Raise the shape where the scan looks like the tissue inside, and lower it where it does not."""
    off = hu - inside
    belongs = np.clip(np.minimum(1 + off / drop, 2 - off * (2 / _BRIGHTER_HU)), -1, 1)
    return shape + np.minimum(belongs * push, belongs * _PULL)


def _guides(mask: np.ndarray, hu: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the smoothed shape, the HU just inside it, the drop to its edge, and how far it may swell."""
    inner = morphology.erode(mask, GRID_MM, _INSIDE_MM)
    # Thin parts have no inside, and so fall back on all of their voxels.
    inside = filters.masked_gaussian(hu, inner + np.float32(1e-3) * mask, GRID_MM, _INSIDE_SIGMA_MM)
    contrast = inside - filters.minimum(hu, GRID_MM, _OUTSIDE_MM)
    shape = filters.gaussian(mask, GRID_MM, _SHAPE_SIGMA_MM) - np.float32(0.5)
    return (
        shape,
        inside,
        np.clip(_EDGE_SHARE * contrast, *_EDGE_HU),
        _PUSH * np.clip(contrast / _CLEAR_HU, 0, 1),
    )
