"""Finding the whole liver in a CT."""

import numpy as np

from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_mask
from ..progress import Progress, silent
from ..settings import Settings
from ..volume import Volume, hounsfield
from .locating import NoLiverFound, locate
from .regions import Regions

_GRID_MM = 2.5


def find_liver(ct: Volume, settings: Settings, progress: Progress = silent) -> Volume:
    """Return the mask of the whole organ, cropped, on the lattice of the CT."""
    progress("Finding the liver", 0)
    ct = ct.canonical()
    grid = ct.grid.with_spacing(_GRID_MM)
    hu = resample(ct, grid, convert=lambda voxels: np.clip(hounsfield(voxels), -150, 250))
    centre, level = locate(Volume(hu, grid.ijk_to_ras))
    smooth = filters.gaussian(hu, grid.spacing, 1.5)
    slope = filters.gradient_magnitude(smooth, grid.spacing)
    near = np.zeros(grid.shape, bool)
    near[grid.box_around(centre, 40)] = True
    like = abs(smooth - level) < 15
    core = morphology.erode(filters.gaussian(like, grid.spacing, 2.5) > 0.6, grid.spacing, 7.5)
    core = morphology.largest_component(morphology.connected_to(core, near))
    if core.sum() * grid.voxel_ml < 50:
        raise NoLiverFound("it shows no large, even organ")
    regions = Regions.of(slope, smooth > -25)
    excess = np.maximum(regions.strength / max(np.median(slope[core]), 0.7) - 1.5, 0)
    borders = regions.faces * _GRID_MM**2 * np.exp(-(excess**2) / 8) * (regions.pairs[0] > 0)
    weight = 1 / (slope + 1) ** 2
    off = abs(regions.mean((smooth - level) * weight) / np.maximum(regions.mean(weight), 1e-9)) / 6
    costs = regions.sizes * _GRID_MM**3 * (0.002 + 0.01 * np.maximum(off - 1.5, 0) ** 2)
    mask = regions.paint(regions.cut(borders, costs, regions.mean(core) > 0.5))
    mask = morphology.fill_holes(morphology.closing(mask, grid.spacing, 7.5))
    liver = Volume(morphology.largest_component(mask), grid.ijk_to_ras).trimmed()
    place = ct.grid.around(liver.grid, _GRID_MM)
    return Volume(resample_mask(liver, place), place.ijk_to_ras).trimmed()
