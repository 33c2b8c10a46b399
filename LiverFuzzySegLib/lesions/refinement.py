"""The paper's refinement, on the scan's own voxels: fast marching from the core, then a level set."""

import numpy as np

from ..imaging import filters, morphology
from ..settings import Settings
from ..volume import Volume, hounsfield
from .blobs import DARK
from .marching import arrival_times
from .membership import Membership, cluster_around, equivalent_radius_mm
from .outline import reach_mm
from .patches import Patch, Scene

_CORE_MM = 1.5
_MARCH_MM = 3.0
_STEPS = 6
_EDGE = 0.5
_PULL = 0.7
_SM = 0.12
_BIAS = 0.0


def refine(scene: Scene, mask: Volume, sign: int, settings: Settings, cut: float = 0.5) -> Volume:
    """Return the outline of a lesion on the CT's lattice, given a first one on any grid."""
    radius = equivalent_radius_mm(mask.voxels, mask.spacing)
    reach = min(reach_mm(radius), 6)
    patch = scene.around(mask.grid.corners(), reach + 1)
    region = patch.place(mask) & patch.inside
    if settings.refine and region.any():
        near = morphology.dilate(region, patch.spacing, max(reach, patch.spacing.max()))
        membership = cluster_around(patch, region, near, sign, settings)
        if membership is not None:
            gathered = _gather(patch, region, membership, cut)
            settled = _level_set(patch, gathered, membership, cut, radius)
            region = settled if settled.any() else region
    return patch.volume(region).trimmed()


def refine_mask(ct: Volume, mask: Volume, liver: Volume) -> Volume:
    """Refine a mask of dark lesions from any source, with the default settings."""
    box, voxels = ct.overlap(liver.grid)
    level = float(np.median(hounsfield(voxels)[liver.voxels[box]]))
    scene = Scene(ct.canonical(), liver.canonical(), liver.like(np.full((1, 1, 1), level)), level)
    return refine(scene, mask.trimmed(), DARK, Settings())


def _gather(patch: Patch, region: np.ndarray, membership: Membership, cut: float) -> np.ndarray:
    core = morphology.erode(region | ~patch.inside, patch.spacing, _CORE_MM) & region
    speed = np.minimum(membership.values / (2 * cut), 1) ** 2
    return np.isfinite(arrival_times(core if core.any() else region, speed, patch.spacing, _MARCH_MM))


def _level_set(
    patch: Patch, region: np.ndarray, membership: Membership, cut: float, radius: float
) -> np.ndarray:
    spacing = patch.spacing
    height = np.clip(membership.height, 0, 1)
    edge = height - filters.gaussian(height, spacing, 1.5)
    force = _PULL * (2 * (membership.values - cut) + _EDGE * edge + _BIAS) * patch.tissue
    sigma = np.clip(_SM * radius, 0.7, 1.5)
    level = np.where(region, np.float32(1), np.float32(-1))
    for _ in range(_STEPS):
        level = filters.gaussian(level, spacing, sigma)
        level += force * np.maximum(1 - level * level, 0)
        np.clip(1.3 * level, -1, 1, out=level)
    return morphology.fill_holes(level > 0) & patch.inside
