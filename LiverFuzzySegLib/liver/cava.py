"""The spine, and the vena cava in front of it, which can look just like the liver that wraps it."""

import numpy as np
from scipy import ndimage

from ..imaging import filters, morphology
from ..imaging.paths import best_upright_path
from .block import GRID_MM, CoarseBlock

_BONE_HU = 130  # the thin cortex of a frail vertebra still reaches this
_BONE_SLOPE = 6.0  # HU/mm: bone is rugged, and an enhanced organ is not
_VERTEBRA_MM = 10.0
_PRESENT_PERCENTILE = 25  # the spine is in every slice; ribs and kidneys come and go
_LEAST_BONE_SHARE = 0.06
_SPINE_REACH_MM = 40  # of slices above and below the liver

_FRONT_MM, _RIGHT_MM = (15, 90), (5, 55)  # where the cava runs, from the centre of the spine
_LUMEN_MM, _WALL_MM = 5.0, (10.0, 12.5, 15.0)  # radii at which it is even, and at which it may end
_RAYS = 12
_CONTRAST_HU, _UNEVEN_HU = 25, 20
_DARKEST_BLOOD_HU, _BELOW_LIVER_HU = 25, 50  # a round lesion is darker than blood ever is
_NEAR_LIVER_MM = 25
_SWERVE_COST = 0.5  # for each voxel sideways from slice to slice, where a perfect disc scores 1
_FRONT_COST = 0.004  # 1/mm: the portal vein runs in front of it
_LEAST_SCORE = 0.3  # slices where the track is a guess keep their liver
_TRACK_SIGMA_MM = 6.0
_RADIUS_MM = 10.5


def find_spine(block: CoarseBlock, liver: np.ndarray) -> np.ndarray | None:
    """Return the [j, i] index of the column of bone behind the liver, or None if the scan shows none."""
    slices, reach = np.flatnonzero(liver.any(axis=(1, 2))), int(_SPINE_REACH_MM / GRID_MM)
    part = slice(max(slices[0] - reach, 0), slices[-1] + reach, 3)
    bone = (block.hu[part] > _BONE_HU) & (block.slope[part] > _BONE_SLOPE) & ~liver[part]
    shares = filters.gaussian(bone, GRID_MM, (0, _VERTEBRA_MM, _VERTEBRA_MM))
    present = np.percentile(shares, _PRESENT_PERCENTILE, axis=0)
    if present.max() < _LEAST_BONE_SHARE:
        return None
    return np.array(np.unravel_index(present.argmax(), present.shape))


def find_cava(block: CoarseBlock, liver: np.ndarray, spine: np.ndarray | None) -> np.ndarray:
    """Return the mask of the best chain of even discs that runs past the liver, to the right of the spine."""
    cava = np.zeros(liver.shape, bool)
    if spine is None:
        return cava
    slices = np.flatnonzero(liver.any(axis=(1, 2)))
    part = slice(slices[0], slices[-1] + 1)
    rows, columns = (
        np.arange(centre - int(far / GRID_MM), centre - int(near / GRID_MM))
        for centre, (near, far) in zip(spine, (_FRONT_MM, _RIGHT_MM), strict=True)
    )
    gap = _sample(morphology.distance_to(liver[part], GRID_MM, _NEAR_LIVER_MM), rows, columns)
    scores = _disc_scores(block, part, rows, columns) * np.clip((_NEAR_LIVER_MM - gap) / 10, 0.3, 1)
    merit = scores - _FRONT_COST * GRID_MM * (rows[-1] - rows)[:, None]
    track = best_upright_path(merit, _SWERVE_COST, _SWERVE_COST * 2**0.5)
    along = np.column_stack(
        [track + np.array([rows[0], columns[0]]), scores[np.arange(len(track)), *track.T]]
    )
    j, i, score = ndimage.gaussian_filter1d(along, _TRACK_SIGMA_MM / GRID_MM, axis=0, mode="nearest").T
    all_j, all_i = np.arange(liver.shape[1])[:, None], np.arange(liver.shape[2])
    for k in np.flatnonzero(score > _LEAST_SCORE):
        cava[part][k] = np.hypot(all_j - j[k], all_i - i[k]) < _RADIUS_MM / GRID_MM
    return cava


def _sample(voxels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return voxels.take(rows, axis=1, mode="clip").take(columns, axis=2, mode="clip")


def _disc_scores(block: CoarseBlock, part: slice, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Score each place from 1, an even disc with an edge all round, down to -1."""
    angles = np.arange(_RAYS) * 2 * np.pi / _RAYS

    def ring(radius_mm: float) -> np.ndarray:
        steps = np.rint(np.column_stack([np.sin(angles), np.cos(angles)]) * radius_mm / GRID_MM).astype(int)
        return np.array([_sample(block.hu[part], rows + down, columns + across) for down, across in steps])

    lumen = ring(_LUMEN_MM)
    blood = lumen.mean(axis=0)
    drops = blood - np.array([ring(radius) for radius in _WALL_MM])
    walled = np.minimum(np.maximum(drops, -drops / 2).max(axis=0) / _CONTRAST_HU, 1).mean(axis=0)
    # Contrast streams unevenly in a bright cava.
    uneven = np.minimum(lumen.std(axis=0) / np.maximum(_UNEVEN_HU, 0.6 * (blood - block.level_hu)), 1)
    return np.where(blood < max(_DARKEST_BLOOD_HU, block.level_hu - _BELOW_LIVER_HU), -0.5, walled - uneven)
