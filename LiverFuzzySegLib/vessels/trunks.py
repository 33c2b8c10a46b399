"""The trunks where they leave the liver: the portal vein in the hilum, and the mouths of the hepatic veins."""

from dataclasses import dataclass

import numpy as np

from ..clustering.images import classify
from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_mask
from ..parenchyma import Parenchyma
from ..settings import Settings
from ..volume import Volume
from .cava import Cava
from .tubularity import tubularity

_SEARCH_MM = 2.5
_USUAL_PLACE_MM = np.array(
    [-67.0, -27.0, -8.0]
)  # of the portal fork, from the top of the cava: up, back, left
_PLACE_SPREAD_MM = np.array([25.0, 18.0, 22.0])
_REACH_MM = np.array([55.0, 55.0, 65.0])
_TRUNK_SIGMAS_MM = (3.0, 5.0)


@dataclass(frozen=True, eq=False)
class Hilum:
    center_mm: np.ndarray
    core: np.ndarray
    zone: np.ndarray
    blood_hu: float


def find_hilum(parenchyma: Parenchyma, cava: Cava, lesions: np.ndarray, contrast_hu: float) -> Hilum:
    grid, step = parenchyma.grid, parenchyma.grid.spacing[0]
    height = int(np.clip(cava.top + _USUAL_PLACE_MM[0] / step, 0, None))
    place = np.array([cava.top * step, *cava.axis_mm[height]]) + _USUAL_PLACE_MM
    search = grid.cropped(
        grid.box_around(grid.to_ras((place + [-_REACH_MM, _REACH_MM]) / step))
    ).with_spacing(_SEARCH_MM)
    hu, liver, other, caval = (
        resample(Volume(each, grid.ijk_to_ras), search)
        for each in (parenchyma.hu, parenchyma.inside, lesions, cava.mask)
    )
    position = (
        np.moveaxis(np.indices(search.shape), 0, -1) * _SEARCH_MM
        + grid.to_index(search.to_ras(np.zeros(3))) * step
    )
    front = (
        position[..., 1]
        < np.interp(position[:, :1, :1, 0], np.arange(len(cava.axis_mm)) * step, cava.axis_mm[:, 0]) - 5
    )
    free = (other < 0.5) & ~morphology.dilate(caval > 0.5, _SEARCH_MM, 2.5)
    bright = np.clip(hu - parenchyma.level_hu, -0.3 * contrast_hu, 2 * contrast_hu) * free
    tubes = tubularity(bright, search.spacing, _TRUNK_SIGMAS_MM, (bright > 0.3 * contrast_hu) & front)
    enclosed = filters.gaussian(liver, _SEARCH_MM, 10)
    exposed = filters.gaussian((liver < 0.5) | (free & (hu < parenchyma.level_hu - 40)), _SEARCH_MM, 5)
    merit = (
        filters.gaussian(tubes, _SEARCH_MM, 3)
        * np.minimum(enclosed / 0.35, 1)
        * np.minimum(0.3 + exposed / 0.2, 1)
    )
    merit *= np.exp(-0.5 * (((position - place) / _PLACE_SPREAD_MM) ** 2).sum(axis=-1))
    best = np.unravel_index((merit * (tubes > 0)).argmax(), merit.shape)
    seed = np.zeros(search.shape, bool)
    seed[best] = True
    distance = np.linalg.norm(position - position[best], axis=-1)
    core = morphology.connected_to(
        (tubes > 0.35 * tubes[best])
        & (enclosed > 0.12)
        & (distance < 50)
        & ((exposed > 0.08) | (distance < 12)),
        seed,
    )
    zone = morphology.dilate(core, _SEARCH_MM, 5.1) | ((enclosed > 0.5) & front & (distance < 65))
    up = lambda a: resample_mask(Volume(a, search.ijk_to_ras), grid)
    return Hilum(position[best], up(core), up(zone), float(np.median(hu[core])) if core.any() else 0)
