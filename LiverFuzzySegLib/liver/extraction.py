"""Finding the whole liver in a CT: the steps in order. docs/methods/liver.md explains them."""

import numpy as np

from ..core.progress import Progress, silent
from ..core.volume import Volume, bounding_box
from ..imaging import morphology
from .bays import Bearings, fill_bays
from .block import FAT_HU, GRID_MM, CoarseBlock, coarse_scan
from .cava import find_cava, find_spine
from .edges import draw_outline
from .gallbladder import find_gallbladder
from .growth import grow
from .identity import LARGE_ML, require_liver
from .lobes import find_cores
from .locating import NoLiverFound, locate

_STAGE = "Finding the liver"
_SAMPLE_MM = 50  # around the located point
_REACH_MM = np.array([(-200, -190, -190), (170, 190, 240)])  # from there to the ends of a very large liver
_SMALL_VEIN_MM, _VEIN_MM = 3.6, 5.0  # the radii of the grooves that are filled, before and after the tumours
_MOSTLY_TUMOUR = 1.2  # when tumours add this much, they may form the gallbladder's bed
_TREND_MM = 15  # the trend of the HU is read this far beyond the first outline, which may stop short of it
_FISSURE_HU = -15  # a darker groove holds fat


def find_liver(ct: Volume, progress: Progress = silent) -> Volume:
    """Return the mask of the whole organ, with its tumours and veins, cropped and on the lattice of the CT.

    Raises `NoLiverFound`, an `InputError`, if the scan shows no liver.
    """
    progress(_STAGE, 0)
    ct = ct.canonical()
    scan = coarse_scan(ct, ct.grid)
    try:
        block, organ = outline_coarsely(scan, progress)
    except NoLiverFound:
        if (on_the_left := _mirrored_liver(ct, scan)) is None:
            raise
        return on_the_left
    progress(_STAGE, 0.8)
    return draw_outline(ct, block, organ)


def _mirrored_liver(ct: Volume, scan: Volume) -> Volume | None:
    """Return the liver of situs inversus or of a file with left and right swapped. A spleen is too small."""
    try:
        block, organ = outline_coarsely(scan.like(scan.voxels[..., ::-1]))
    except NoLiverFound:
        return None
    mask = draw_outline(ct.like(ct.voxels[..., ::-1]), block, organ)
    return ct.like(mask.on(ct.grid)[..., ::-1]).trimmed() if mask.volume_ml > LARGE_ML else None


def outline_coarsely(scan: Volume, progress: Progress = silent) -> tuple[CoarseBlock, np.ndarray]:
    """Return the liver's surroundings in a coarse scan, and its mask there."""
    point, level_hu = locate(scan)
    block = CoarseBlock.of(_within_reach(scan, point), point, _SAMPLE_MM, level_hu)
    progress(_STAGE, 0.2)
    cores = find_cores(block, point, _SAMPLE_MM)
    rough = grow(block, cores, cores.liver) | cores.liver
    spine = find_spine(block, rough)
    progress(_STAGE, 0.5)
    cava = find_cava(block, rough, spine)
    normal = morphology.opening(
        grow(block, cores, morphology.dilate(rough, GRID_MM, _TREND_MM), cava), GRID_MM, GRID_MM
    )
    normal = morphology.fill_holes(morphology.closing(normal, GRID_MM, _SMALL_VEIN_MM))
    normal = morphology.connected_to(normal | cores.liver, cores.liver)
    organ = morphology.connected_to(_with_tumours(block, normal, cava, spine) & ~cava, cores.liver)
    require_liver(scan, block, organ, spine)
    return block, organ


def _with_tumours(
    block: CoarseBlock, normal: np.ndarray, cava: np.ndarray, spine: np.ndarray | None
) -> np.ndarray:
    bearings = Bearings.of(block, normal)
    bile = find_gallbladder(block, normal, bearings, spine)
    organ = fill_bays(block, normal, bearings, cava | bile)
    if not bile.any() and organ.sum() > _MOSTLY_TUMOUR * normal.sum():
        bile = find_gallbladder(block, normal, Bearings.of(block, organ), spine)
        organ = fill_bays(block, normal, bearings, cava | bile) if bile.any() else organ
    grooves = morphology.closing(organ, GRID_MM, _VEIN_MM) & (block.hu > _FISSURE_HU) & ~cava & ~bile
    return morphology.fill_holes(organ | grooves)


def _within_reach(scan: Volume, point: np.ndarray) -> Volume:
    """Crop to the tissue that a liver around this point could reach, so a longer scan costs no more."""
    corners = scan.grid.to_ras(scan.grid.to_index(point) + _REACH_MM / GRID_MM)
    near = scan.cropped(scan.grid.box_around(corners))
    box = bounding_box(near.voxels > FAT_HU)
    return near if box is None else near.cropped(near.grid.box_around(near.cropped(box).grid.corners(), 10))
