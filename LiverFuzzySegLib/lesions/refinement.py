"""The paper's refinement, on the scan's own voxels: fast marching from the core, then a level set."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ..imaging import filters, morphology
from ..imaging.resampling import resample
from ..settings import Settings
from ..volume import Volume, hounsfield
from .blobs import DARK
from .marching import arrival_times
from .membership import Membership, cluster_around
from .outline import shell_mm
from .patches import Patch, Scene, ball_radius_mm

_ROOM_MM = 8.0
_MOST_VOXELS = 500_000
_CORE_MM = 1.5
_MARCH_MM = 3.0
_STEPS = 4
_EDGE = 0.5
_PULL = 0.9
_SM = 0.12
_SMIN = 1.2
_SMAX = 1.5
_KEEP = -0.1
_OUT = -0.1
_HALO = 8
_H0 = 0
_HS = 0.12
_HM = 1.5
_D0 = 0
_DR = 0
_NEAR = 6
_FS = 1.5
_ZS = 1
_ZE = 0
_ZH = 0
_GAIN = 1.3
_RIM_HU = 15.0
_RING_MM = 1.0


def refine(
    scene: Scene,
    mask: Volume,
    sign: int,
    settings: Settings,
    *,
    cut: float = 0.5,
    others: Sequence[Volume] = (),
) -> Volume:
    """Return a lesion's outline on the CT's lattice, given a first one on any grid.

    Parameters
    ----------
    cut
        The membership at which to draw it.
    others
        Neighbouring lesions, which it must leave alone.
    """
    radius, corners = ball_radius_mm(mask), mask.grid.corners()
    own = scene.ct.grid.around(mask.grid, _ROOM_MM)
    patch = scene.around(corners, _ROOM_MM, _affordable(own.shape, own.spacing)).without(others)
    region, margin_mm = patch.place(mask) & patch.inside, 0.0
    if settings.refine and region.any():
        distance = morphology.distance_to(region, patch.spacing, _ROOM_MM)
        near = distance <= max(min(shell_mm(radius), _NEAR), patch.spacing.max())
        membership = cluster_around(patch, region, near, sign, settings)
        if membership is not None:
            settled = _level_set(patch, _gather(patch, region, membership), region, membership, radius)
            if settled.any():
                region, margin_mm = _with_rim(patch, settled, sign, radius)
    sigma = min(_FS, radius / 4)
    shift_mm = margin_mm - 1.5 * sigma * NormalDist().inv_cdf(cut)
    region = region | (
        morphology.dilate(morphology.erode(region, patch.spacing * [99, 1, 1], _ZE * radius), [1, 9, 9], 1)
        & patch.inside
        & (membership.height > _ZH)
        if _ZE and settings.refine and membership
        else False
    )
    soft = filters.masked_gaussian(region, patch.inside, patch.spacing, sigma) * patch.inside
    drawn = resample(patch.volume(soft), own) > NormalDist().cdf(-np.clip(shift_mm / sigma, -2, 2))
    if scene.liver is not None:
        drawn &= scene.liver.on(own)
    return Volume(drawn, own.ijk_to_ras).trimmed()


def refine_mask(ct: Volume, mask: Volume, liver: Volume) -> Volume:
    """Refine a mask of dark lesions from any source, with the default settings."""
    if not mask.voxels.any():
        return mask
    box, voxels = ct.overlap(liver.grid)
    level = float(np.median(hounsfield(voxels)[liver.voxels[box]]))
    scene = Scene(ct.canonical(), liver.canonical(), liver.like(np.full((1, 1, 1), level)), level)
    return refine(scene, mask.trimmed(), DARK, Settings())


def _affordable(shape: tuple[int, ...], spacing: np.ndarray) -> np.ndarray | None:
    """Return a coarser spacing for a box with too many voxels, taken from its finest axes."""
    if np.prod(shape) <= _MOST_VOXELS:
        return None
    coarser = spacing
    while np.prod(shape * spacing / coarser) > _MOST_VOXELS:
        coarser = np.maximum(coarser, 1.05 * coarser.min())
    return coarser


def _gather(patch: Patch, first: np.ndarray, membership: Membership) -> np.ndarray:
    """March from the core at the speed of the membership, for as long as pure lesion takes to pass the edge."""
    core = morphology.erode(first | ~patch.inside, patch.spacing, _CORE_MM) & first
    speed = np.where(patch.clear, membership.values**2, first)
    return np.isfinite(arrival_times(core if core.any() else first, speed, patch.spacing, _MARCH_MM))


def _level_set(
    patch: Patch, region: np.ndarray, first: np.ndarray, membership: Membership, radius_mm: float
) -> np.ndarray:
    spacing = patch.spacing
    height = np.clip(membership.height, 0, 1)
    edge = height - filters.gaussian(height, spacing, 1.5)
    force = _PULL * (2 * membership.values - 1 + _EDGE * edge) * patch.tissue
    force = np.where(patch.clear, force, np.where(first, np.maximum(force, _KEEP), np.minimum(force, _OUT)))
    sigma = np.clip(_SM * radius_mm, _SMIN, _SMAX) * np.array([_ZS, 1, 1])
    level = np.where(region, np.float32(1), np.float32(-1))
    for _ in range(_STEPS):
        level = filters.gaussian(level, spacing, sigma)
        level += force * np.maximum(1 - level * level, 0)
        np.clip(_GAIN * level, -1, 1, out=level)
    return morphology.fill_holes(level > 0) & patch.inside


def _with_rim(patch: Patch, region: np.ndarray, sign: int, radius_mm: float) -> tuple[np.ndarray, float]:
    """Add a rim that enhances most of the way round. For a fainter halo, return a margin to add."""
    if sign != DARK:
        return region, 0.0
    distance = morphology.distance_to(region, patch.spacing, _ROOM_MM)
    around = patch.clear & ~region & (distance < _ROOM_MM)
    away, hu = distance[around], patch.excess_hu[around]
    rings = np.arange(1.5, _ROOM_MM, _RING_MM)
    profile = np.array(
        [np.median(hu[ring]) if (ring := abs(away - each) <= _RING_MM).any() else 0 for each in rings]
    )
    peak = int(profile[:4].argmax())
    height = profile[peak] - max(profile[-1], 0)
    if height > _RIM_HU:
        outer = np.interp(height / 2, profile[peak] - np.minimum.accumulate(profile[peak:]), rings[peak:])
        return (distance <= outer) & patch.inside, 0.0
    return region, float(
        np.clip((profile[peak] - _H0) / _HALO, 0, 1) * min(_HS * radius_mm, _HM)
    ) + _D0 + _DR * min(radius_mm - 8, 12)
