"""The paper's refinement, on the scan's own voxels: fast marching from the core, then a level set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.volume import Volume, hounsfield
from ..imaging import filters, morphology
from ..imaging.marching import arrival_times
from ..imaging.resampling import resample
from ..settings import Settings
from .membership import Membership, cluster_around
from .patches import Patch, PatchSource, ball_radius_mm

_ROOM_MM = 10.0  # holds a rim and the parenchyma beyond it
_VOXELS_A_RADIUS, _FINEST_MM, _COARSEST_MM = 20, 1.0, 2.0
_SMOOTHING = 0.5  # of the outliner's: the level set smooths too
_CORE_MM = 1.0  # under the first outline; the front may run as far again beyond it
_STEPS = 4
_EDGE_WEIGHT, _EDGE_SIGMA_MM = 6.0, 1.5
_CURVATURE_SIGMA_MM = 2.3
_SHARPENING = 1.3  # undoes each step's blur of the level function
_UNCLEAR_FORCE = -0.1
_RINGS_MM, _RIM_RINGS = np.arange(0.5, _ROOM_MM - 1), 5  # a rim is brightest within the first five
_RIM_HU = (9.0, 15.0)  # from the overshoot of a sharp reconstruction to a plain rim
_MARGIN_MM = 0.4  # by which readers draw outside the level set
_FINISH_SHARE, _FINISH_MM = 0.1, (1.2, 3.0)  # the last smoothing: of the radius, within limits


def patch_around(source: PatchSource, mask: Volume) -> Patch:
    """Return the patch in which a lesion's outline is finished: as fine as the scan, within reason."""
    step = np.clip(ball_radius_mm(mask) / _VOXELS_A_RADIUS, _FINEST_MM, _COARSEST_MM)
    return source.around(mask.grid.corners(), _ROOM_MM, np.maximum(source.ct.spacing, step))


def sharper(settings: Settings) -> Settings:
    """Return the settings with which such a patch is clustered."""
    return replace(settings, smoothing_mm=_SMOOTHING * settings.smoothing_mm)


def refine(source: PatchSource, mask: Volume, settings: Settings, others: Sequence[Volume] = ()) -> Volume:
    """Return a lesion's outline on the CT's lattice, given a first one on any grid.

    Parameters
    ----------
    others
        Neighbouring lesions. It leaves them what lies deeper in them than in itself.
    """
    patch = patch_around(source, mask)
    region = patch.place(mask) & patch.inside
    if (rivals := patch.covered_by(others)).any():
        mine, theirs = (morphology.distance_to(~each, patch.spacing, _ROOM_MM) for each in (region, rivals))
        patch = replace(patch, inside=patch.inside & (mine >= theirs))
    region, margin_mm = region & patch.inside, _MARGIN_MM
    if settings.refine and (settled := _settled(patch, region, settings)).any():
        region, margin_mm = settled, _MARGIN_MM + _rim_mm(patch, settled)
    radius = patch.radius_mm(region)
    sigma = min(float(np.clip(_FINISH_SHARE * radius, *_FINISH_MM)), radius / 4)  # or a speck would melt
    distance = filters.gaussian(patch.signed_distance(region, abs(margin_mm) + 3), patch.spacing, sigma)
    own = source.ct.grid.around(mask.grid, _ROOM_MM)
    drawn = resample(patch.volume(distance), own) < margin_mm
    if source.liver is not None:
        drawn &= source.liver.on(own)
    return Volume(drawn, own.ijk_to_ras).trimmed()


def refine_mask(ct: Volume, mask: Volume, liver: Volume, settings: Settings) -> Volume:
    """Refine a mask of lesions from any source, by the memberships of the chosen method."""
    if not mask.voxels.any():
        return mask
    box, voxels = ct.overlap(liver.grid)
    level = float(np.median(hounsfield(voxels)[liver.voxels[box]]))
    source = PatchSource(ct.canonical(), liver.canonical(), liver.like(np.full((1, 1, 1), level)), level)
    patch = source.around(liver.grid.corners(), _CORE_MM)
    return patch.volume(_settled(patch, patch.place(mask), settings))


def _settled(patch: Patch, first: np.ndarray, settings: Settings) -> np.ndarray:
    """Cluster around a first outline, march out from its core, and evolve. Without classes, it stays."""
    if not first.any() or (membership := cluster_around(patch, first, sharper(settings))) is None:
        return first
    core = morphology.erode(first | ~patch.inside, patch.spacing, _CORE_MM) & first
    speed = np.where(patch.clear, membership.values**2, first)
    times = arrival_times(core if core.any() else first, speed, patch.spacing, 2 * _CORE_MM)
    return _evolved(patch, np.isfinite(times), first, membership)


def _evolved(patch: Patch, region: np.ndarray, first: np.ndarray, membership: Membership) -> np.ndarray:
    """Evolve a level set under the membership, the edge and its own curvature.

    The edge term is the image's negative Laplacian, which is zero where the slope is steepest.
    Curvature flow is a Gaussian blur of the level function, which is stable at any spacing.
    """
    edge = membership.height - filters.gaussian(membership.height, patch.spacing, _EDGE_SIGMA_MM)
    force = np.clip(2 * membership.values - 1 + _EDGE_WEIGHT * edge, -1, 1) * patch.tissue
    # Partial volume darkens the capsule, so there the first outline may neither spread nor be eaten away.
    held = np.where(first, np.maximum(force, _UNCLEAR_FORCE), np.minimum(force, _UNCLEAR_FORCE))
    force = np.where(patch.clear, force, held)
    level = np.where(region, np.float32(1), np.float32(-1))
    for _ in range(_STEPS):
        level = filters.gaussian(level, patch.spacing, min(_CURVATURE_SIGMA_MM, patch.radius_mm(first) / 3))
        level += force * (1 - level * level)
        np.clip(_SHARPENING * level, -1, 1, out=level)
    return morphology.fill_holes(morphology.connected_to(level > 0, region)) & patch.inside


def _rim_mm(patch: Patch, region: np.ndarray) -> float:
    """Return the width of a rim that enhances most of the way round a darker lesion."""
    if np.median(patch.excess_hu[0][region]) > 0:
        return 0.0
    distance = morphology.distance_to(region, patch.spacing, _ROOM_MM) - patch.spacing.min() / 2
    around = patch.clear & ~region & (distance < _RINGS_MM[-1] + 0.8)
    away, excess = distance[around], patch.excess_hu[0][around]
    rings = (excess[abs(away - each) <= 0.8] for each in _RINGS_MM)
    profile = np.array([np.median(ring) if ring.size else 0 for ring in rings])
    peak = int(profile[:_RIM_RINGS].argmax())
    height = profile[peak] - max(profile[-2:].mean(), 0)
    rim = np.interp(height / 2, profile[peak] - np.minimum.accumulate(profile[peak:]), _RINGS_MM[peak:])
    return float(np.interp(height, _RIM_HU, (0, rim)))
