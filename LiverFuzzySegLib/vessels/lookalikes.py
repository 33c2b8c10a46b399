"""Bright things that may touch a vein and are none: calcifications, lipiodol, metal and enhancing nodules."""

import numpy as np

from ..anatomy.parenchyma import Parenchyma
from ..core.volume import indices
from ..imaging import filters, morphology
from .network import Pieces, ball_radius

_DENSER_HU = 120.0  # than portal blood; no hepatic vein differs from it by so much
_LEAST_CALCIUM_HU = 280.0
_BLOOM_MM = 2.6
_LEAST_FIELD_ML = 0.5  # clips and granulomas fill less
_FIELD_SIGMA_MM, _FIELD_SHARE = 8.0, 0.01  # a lone speck of 5 mm stays under this share
_NODULE_CORE_MM = 3.6  # a ball of this radius fits into a nodule that is worth telling from a fork
_NODULE_SPRAWL = 1.25
_NODULE_CONTACT = 0.06  # of a shell around it; a tube covers 0.2 of that shell and a blind end 0.1
_SHELL_RADII = (1.4, 1.7)


def deposits(parenchyma: Parenchyma, blood_hu: float) -> np.ndarray:
    """Return what is far denser than blood with its bloom, and the fainter specks around lipiodol."""
    grid, spacing = parenchyma.grid, parenchyma.grid.spacing
    least_hu = max(blood_hu + _DENSER_HU, _LEAST_CALCIUM_HU)
    dense = parenchyma.hu > least_hu
    found, specks = morphology.dilate(dense, spacing, _BLOOM_MM), dense & parenchyma.inside
    # A field is wide, so it takes specks that no blood could be, even if the portal trunk was missed.
    if np.count_nonzero(parenchyma.hu[specks] > least_hu + _DENSER_HU) * grid.voxel_ml > _LEAST_FIELD_ML:
        found |= filters.gaussian(specks, spacing, _FIELD_SIGMA_MM) > _FIELD_SHARE
    return found


def nodules(lumen: np.ndarray, roots: np.ndarray, step_mm: float) -> np.ndarray:
    """Return the balls of the lumen, the `roots` aside, that are far thicker than anything leaving them."""
    found = np.zeros(lumen.shape, bool)
    cores = Pieces.of(morphology.erode(lumen, step_mm, _NODULE_CORE_MM))
    voxels, round_ = indices(lumen), (cores.sprawl < _NODULE_SPRAWL) & (cores.share(cores.values(roots)) == 0)
    radii = ball_radius(cores.size[round_]) + _NODULE_CORE_MM / step_mm
    for center, radius in zip(cores.center[round_], radii, strict=True):
        near = voxels[slice(*np.searchsorted(voxels[:, 0], center[0] + np.array([-2, 2]) * radius))]
        distance = np.linalg.norm(near - center, axis=1) / radius
        inner, outer = _SHELL_RADII
        shell = 4 / 3 * np.pi * radius**3 * (outer**3 - inner**3)
        if np.count_nonzero((distance > inner) & (distance < outer)) < _NODULE_CONTACT * shell:
            found[tuple(near[distance <= inner].T)] = True
    return found
