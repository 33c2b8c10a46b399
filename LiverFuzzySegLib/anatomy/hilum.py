"""The portal vein where it enters the liver: the thick, bright tube in the bay in front of the cava."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.parenchyma import Parenchyma
from ..core.grid import Grid
from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_mask
from ..imaging.tubularity import tubularity
from .cava import Cava

_SEARCH_MM = 2.5
_USUAL_PLACE_MM = np.array([-67.0, -27.0, -8.0])  # from the cava at the dome: up, back and to the left
_PLACE_SPREAD_MM = np.array([25.0, 18.0, 22.0])
_SEARCH_REACH_MM = np.array([55.0, 55.0, 65.0])
_TRUNK_SIGMAS_MM = (3.0, 5.0)
_WINDOW_HU = (-14.0, 90.0)  # around parenchyma: fat must not make a tube of the bowel or pancreas it wraps
_FAINTEST_HU = 14.0
_FAT_HU = -40.0  # below parenchyma, as thin fat appears
_LEAST_MERIT_HU = 7.0  # enhanced trunks reach 15 to 55, and veins within the liver 1 to 4
_CORE_SHARE = 0.35  # of the tubularity at the best place
_PEAK_SHARE = 0.5  # of the best merit
_TRUNK_LENGTH_MM = 50.0
_WALL_MM = 5.1  # from the core to a little beyond the wall
_FISSURE_REACH_MM = 65.0  # to the far end of the umbilical fissure


@dataclass(frozen=True, eq=False)
class Hilum:
    """The portal trunk on the working grid.

    Attributes
    ----------
    center
        The index of its most typical point, or of its usual place if it is not seen.
    core
        Voxels along its axis. There are none if it is not seen.
    zone
        Where portal branches may run outside the liver: around the trunk and in the fissures.
    blood_hu
        The median of the core, or the parenchyma's level without one.
    """

    center: np.ndarray
    core: np.ndarray
    zone: np.ndarray
    blood_hu: float


def find_hilum(parenchyma: Parenchyma, cava: Cava, excluded: np.ndarray) -> Hilum:
    """Find the portal trunk among the voxels that are not `excluded`."""
    grid, step = parenchyma.grid, parenchyma.grid.spacing[0]
    height = max(int(cava.top + _USUAL_PLACE_MM[0] / step), 0)
    place = np.array([cava.top * step, *cava.axis_mm[height]]) + _USUAL_PLACE_MM
    corners = grid.to_ras(np.array([place - _SEARCH_REACH_MM, place + _SEARCH_REACH_MM]) / step)
    search = grid.cropped(grid.box_around([*corners, grid.to_ras(cava.mouth)])).with_spacing(_SEARCH_MM)
    hu, liver, other = (
        resample(Volume(each, grid.ijk_to_ras), search)
        for each in (parenchyma.hu, parenchyma.inside, excluded | cava.mask)
    )
    contrast = (hu - parenchyma.level_hu) * (other < 0.1)
    position = _positions_mm(search, grid)
    behind = np.interp(position[:, :1, :1, 0], np.arange(grid.shape[0]) * step, cava.axis_mm[:, 0])
    front = position[..., 1] < behind - 2 * _SEARCH_MM
    bright = np.clip(contrast, *_WINDOW_HU)
    tubes = tubularity(bright, search.spacing, _TRUNK_SIGMAS_MM, (bright > _FAINTEST_HU) & front)

    # The trunk has liver around it, unlike the bowel, and fat beside it, unlike a hepatic vein.
    enclosed = filters.gaussian(liver, _SEARCH_MM, 10)
    exposed = filters.gaussian((liver < 0.5) | (contrast < _FAT_HU), _SEARCH_MM, 5)
    merit = filters.gaussian(tubes, _SEARCH_MM, 3) * (tubes > 0)
    merit *= np.minimum(enclosed / 0.35, 1) * np.minimum(0.3 + exposed / 0.2, 1)
    merit *= np.exp(-0.5 * np.square((position - place) / _PLACE_SPREAD_MM).sum(axis=-1))
    best = np.unravel_index(merit.argmax(), merit.shape)
    seen = merit[best] > _LEAST_MERIT_HU
    # At a small change of the scan the highest point jumps along the trunk, and the peak's middle does not.
    center = position[0, 0, 0] + _SEARCH_MM * morphology.peak_center(merit, _PEAK_SHARE) if seen else place
    distance = np.linalg.norm(position - center, axis=-1)
    trunk = seen & (tubes > _CORE_SHARE * tubes[best]) & (enclosed > 0.12) & (distance < _TRUNK_LENGTH_MM)
    peak = merit > _PEAK_SHARE * merit[best]
    core = morphology.connected_to(trunk & ((exposed > 0.08) | peak), peak & (distance < 4 * _WALL_MM))
    zone = morphology.dilate(core, _SEARCH_MM, _WALL_MM)
    zone |= (enclosed > 0.5) & front & (distance < _FISSURE_REACH_MM)
    blood_hu = float(np.median(hu[core])) if core.any() else parenchyma.level_hu
    core, zone = (resample_mask(Volume(each, search.ijk_to_ras), grid) for each in (core, zone))
    return Hilum(center / step, core, zone, blood_hu)


def _positions_mm(search: Grid, grid: Grid) -> np.ndarray:
    """Return for each voxel of `search` its index in `grid` times the spacing."""
    first = grid.to_index(search.to_ras(np.zeros(3))) * grid.spacing
    return (np.moveaxis(np.indices(search.shape), 0, -1) * search.spacing + first).astype(np.float32)
