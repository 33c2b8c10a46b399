"""The paper's refinement, on the scan's own voxels: fast marching from the core, then a level set."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume, hounsfield
from ..imaging import filters, morphology
from ..imaging.resampling import resample
from ..settings import Settings
from .blobs import DARK
from .membership import Membership, cluster_around
from .outline import shell_mm
from .patches import Patch, PatchSource, ball_radius_mm

_ROOM_MM, _SHELL_MM = 8.0, 6.0
_MOST_VOXELS = 400_000  # bounds time and memory; a box of 6 cm on a thin-slice scan
_CORE_MM = 1.5  # under the first outline; the front may run as far again beyond it
_STEPS = 4
_EDGE_WEIGHT, _EDGE_SIGMA_MM, _HIGHEST = 4.0, 1.5, 3.0
_CURVATURE_SIGMA_MM = 1.3
_SHARPENING = 1.3  # undoes each step's blur of the level function
_UNCLEAR_FORCE = -0.1
_RINGS_MM, _RIM_RINGS = np.arange(1.5, _ROOM_MM), 4
_RIM_HU = 15.0
_HALO_HU, _HALO_SHARE, _HALO_MM = 8.0, 0.12, 1.5  # a full halo, and its width: of the radius, and at most
_SOFTNESS_MM = 1.5
_CUT_SIGMAS, _MOST_SIGMAS = 1.5, 2.5


def refine(
    source: PatchSource,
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
        The membership, softened across the border, at which to draw it.
    others
        Neighbouring lesions, which it must leave alone.
    """
    radius, own = ball_radius_mm(mask), source.ct.grid.around(mask.grid, _ROOM_MM)
    patch = source.around(mask.grid.corners(), _ROOM_MM, _affordable(own)).without(others)
    region, margin_mm = patch.place(mask) & patch.inside, 0.0
    if settings.refine and (settled := _settled(patch, region, sign, settings)).any():
        region, margin_mm = _with_rim(patch, settled) if sign == DARK else (settled, 0.0)
    sigma = min(_SOFTNESS_MM, radius / 4)
    soft = filters.masked_gaussian(region, patch.inside, patch.spacing, sigma) * patch.inside
    level = _CUT_SIGMAS * NormalDist().inv_cdf(cut) - margin_mm / sigma
    drawn = resample(patch.volume(soft), own) > NormalDist().cdf(np.clip(level, -_MOST_SIGMAS, _MOST_SIGMAS))
    if source.liver is not None:
        drawn &= source.liver.on(own)
    return Volume(drawn, own.ijk_to_ras).trimmed()


def refine_mask(ct: Volume, mask: Volume, liver: Volume) -> Volume:
    """Refine a mask of dark lesions from any source, with the default settings."""
    if not mask.voxels.any():
        return mask
    box, voxels = ct.overlap(liver.grid)
    level = float(np.median(hounsfield(voxels)[liver.voxels[box]]))
    source = PatchSource(ct.canonical(), liver.canonical(), liver.like(np.full((1, 1, 1), level)), level)
    patch = source.around(liver.grid.corners(), _CORE_MM)
    return patch.volume(_settled(patch, patch.place(mask), DARK, Settings()))


def _affordable(grid: Grid) -> np.ndarray | None:
    """Return a coarser spacing for a grid with too many voxels, taken from its finest axes."""
    coarser, extent = grid.spacing, grid.shape * grid.spacing
    while np.prod(extent / coarser) > _MOST_VOXELS:
        coarser = np.maximum(coarser, 1.05 * coarser.min())
    return None if np.array_equal(coarser, grid.spacing) else coarser


def _settled(patch: Patch, first: np.ndarray, sign: int, settings: Settings) -> np.ndarray:
    """Cluster around a first outline, march and evolve. Without two classes, it stays as it is."""
    shell = max(min(shell_mm(patch.radius_mm(first)), _SHELL_MM), patch.spacing.max())
    membership = cluster_around(patch, first, morphology.dilate(first, patch.spacing, shell), sign, settings)
    if membership is None:
        return first
    return _evolved(patch, _gathered(patch, first, membership), first, membership)


def _gathered(patch: Patch, first: np.ndarray, membership: Membership) -> np.ndarray:
    """March out from the core at a speed that follows the membership."""
    core = morphology.erode(first | ~patch.inside, patch.spacing, _CORE_MM) & first
    speed = np.where(patch.clear, membership.values**2, first)
    return reached_from(core if core.any() else first, speed, patch.spacing, 2 * _CORE_MM)


def reached_from(core: np.ndarray, speed: np.ndarray, spacing: np.ndarray, limit_mm: float) -> np.ndarray:
    """Return where a front from `core` arrives by fast marching (Sethian, 1996) in `limit_mm` at speed 1."""
    import SimpleITK as sitk  # slow to load, and not needed without a lesion

    # ITK does not march on from the border of an image, hence the frame.
    image = sitk.GetImageFromArray(np.pad(np.where(core, 0, speed).astype(np.float32), 1))
    image.SetSpacing(spacing[::-1].tolist())
    rim = np.argwhere(core & (filters.minimum(core, 1, 2) == 0)) + 1
    times = sitk.FastMarching(image, rim[:, ::-1].tolist(), stoppingValue=limit_mm)
    return core | (sitk.GetArrayViewFromImage(times)[1:-1, 1:-1, 1:-1] <= limit_mm)


def _evolved(patch: Patch, region: np.ndarray, first: np.ndarray, membership: Membership) -> np.ndarray:
    """Evolve a level set under the membership, the edge and its own curvature.

    The edge term is the image's negative Laplacian, which is zero where the slope is steepest.
    Curvature flow is a Gaussian blur of the level function, which is stable at any spacing.
    """
    height = np.clip(membership.height, 0, _HIGHEST)
    edge = height - filters.gaussian(height, patch.spacing, _EDGE_SIGMA_MM)
    force = np.clip(2 * membership.values - 1 + _EDGE_WEIGHT * edge, -1, 1) * patch.tissue
    # Partial volume darkens the capsule, so there the first outline may neither spread nor be eaten away.
    held = np.where(first, np.maximum(force, _UNCLEAR_FORCE), np.minimum(force, _UNCLEAR_FORCE))
    force = np.where(patch.clear, force, held)
    level = np.where(region, np.float32(1), np.float32(-1))
    for _ in range(_STEPS):
        level = filters.gaussian(level, patch.spacing, min(_CURVATURE_SIGMA_MM, patch.radius_mm(first) / 3))
        level += force * (1 - level * level)
        np.clip(_SHARPENING * level, -1, 1, out=level)
    return morphology.fill_holes(level > 0) & patch.inside


def _with_rim(patch: Patch, region: np.ndarray) -> tuple[np.ndarray, float]:
    """Add a rim that enhances most of the way round. For a fainter halo, return a margin to add."""
    distance = morphology.distance_to(region, patch.spacing, _ROOM_MM)
    around = patch.clear & ~region & (distance < _ROOM_MM)
    away, excess = distance[around], patch.excess_hu[around]
    rings = (excess[abs(away - each) <= 1] for each in _RINGS_MM)
    profile = np.array([np.median(ring) if ring.size else 0 for ring in rings])
    peak = int(profile[:_RIM_RINGS].argmax())
    height = profile[peak] - max(profile[-1], 0)
    if height > _RIM_HU:
        fall = profile[peak] - np.minimum.accumulate(profile[peak:])
        return (distance <= np.interp(height / 2, fall, _RINGS_MM[peak:])) & patch.inside, 0.0
    width_mm = min(_HALO_SHARE * patch.radius_mm(region), _HALO_MM)
    return region, float(np.clip(profile[peak] / _HALO_HU, 0, 1) * width_mm)
