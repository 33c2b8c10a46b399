"""Making sure that the organ that was found is a liver."""

import numpy as np

from ..core.volume import Volume
from ..imaging import morphology
from .block import FAT_HU, GRID_MM, VOXEL_MM3, CoarseBlock, halved
from .locating import NoLiverFound

LARGE_ML = 700  # the smallest whole liver of an adult, and more than most spleens
_LEAST_ML = 300  # more than a kidney; a scan with less of the liver is of no use
_SKULL_HU, _SHELL_MM, _MOST_BONE = 200, 10.0, 0.3  # ribs make up a tenth of what lies around a liver
_RIGHT_MM, _FRONT_MM, _AWAY_MM = 20, 10, 55  # the least from the spine; muscles and kidneys hug it
_BEHIND_MM = -25  # a large organ may lie this far back
_CUT_SHARE = 0.1  # of tissue on a side of the scan: with more, its middle is not the body's
_ENHANCED_HU = 80  # muscle and brain never reach this
_MOST_TWINNED = 0.75  # a large spleen mirrors less of the right lobe; the other thigh mirrors all of a thigh
_RIGHT_PART = 33  # percent of the organ that is mirrored, since the lobes of a wide liver mirror each other


def require_liver(scan: Volume, block: CoarseBlock, organ: np.ndarray, spine: np.ndarray | None) -> None:
    """Raise `NoLiverFound` unless a mask of the block has the size and the place of a liver."""
    volume_ml = organ.sum() * VOXEL_MM3 / 1000
    if volume_ml < (LARGE_ML if spine is None else _LEAST_ML):  # or it could be the spleen
        raise NoLiverFound("its largest even organ is too small")
    shell = morphology.dilate(halved(organ), 2 * GRID_MM, _SHELL_MM) & ~halved(organ)
    if not shell.any():
        raise NoLiverFound("it shows the same tissue everywhere")
    if np.mean(halved(block.hu)[shell] > _SKULL_HU) > _MOST_BONE:
        raise NoLiverFound("its largest even organ is encased in bone")
    if spine is not None:
        front, right = (spine - 2 * np.argwhere(halved(organ)).mean(axis=0)[1:]) * GRID_MM
        in_front = front > _FRONT_MM and np.hypot(front, right) > _AWAY_MM
        if right < _RIGHT_MM or not (in_front or (front > _BEHIND_MM and volume_ml > LARGE_ML)):
            raise NoLiverFound("its largest even organ does not lie where the liver does")
    tissue = Volume(organ & block.calm, block.grid.ijk_to_ras)
    if block.level_hu < _ENHANCED_HU and _twinned(scan, tissue, block) > _MOST_TWINNED:
        raise NoLiverFound("its largest even organ is the same on both sides of the body")


def _twinned(scan: Volume, organ: Volume, block: CoarseBlock) -> float:
    """Return the share of the organ's right end that has its like across the midline, if that is known."""
    box, mask = organ.trimmed().overlap(scan.grid)
    slab = scan.voxels[box[0]]
    tissue = (slab > FAT_HU).mean(axis=(0, 1))
    if max(tissue[0], tissue[-1]) > _CUT_SHARE:
        return 0.0
    mask = mask & (np.arange(mask.shape[2]) <= np.percentile(np.nonzero(mask)[2], _RIGHT_PART))
    k, j, i = np.nonzero(mask)
    mirrored = np.rint(2 * np.average(np.arange(len(tissue)), weights=tissue + 1e-9) - i - box[2].start)
    twin = slab[k, j + box[1].start, np.clip(mirrored.astype(int), 0, len(tissue) - 1)]
    same, own = (
        np.mean(abs(hu - block.level_hu) < 2 * block.spread_hu) for hu in (twin, scan.voxels[box][mask])
    )
    return float(same / max(own, 1e-9))
