"""The phantom as a study of several contrast phases, each in a breath of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.volume import Volume
from .abdomen import ARTERIAL_LESION, LESIONS, Lesion, Phantom, make_phantom

BREATHS_MM = {"unenhanced": (1, -2, 6), "arterial": (-1, 2, -8), "delayed": (0, 1, -4)}  # RAS
STUDY_LESIONS = (replace(LESIONS[0], arterial_hu=35), *LESIONS[1:], ARTERIAL_LESION)
"""The first washes out, and the last shows only in the arterial phase."""


def make_study(
    spacing_mm: Sequence[float] = (2.0, 1.25, 1.25),
    phases: Sequence[str] = ("arterial", "unenhanced"),
    *,
    lesions: Sequence[Lesion] = STUDY_LESIONS,
    seed: int = 0,
    noise_hu: float = 12,
    **options: Any,
) -> tuple[Phantom, list[Volume]]:
    """Return the phantom in the portal phase, and scans of other phases. `options` go to `make_phantom`."""
    options |= {"lesions": lesions, "seed": seed}
    rng, scans = np.random.default_rng([seed, 1]), []
    for phase in phases:
        shift_mm = BREATHS_MM.get(phase, (0, 0, 0))
        clean = make_phantom(spacing_mm, phase=phase, shift_mm=shift_mm, noise_hu=0, **options).ct
        noise = np.rint(noise_hu * rng.standard_normal(clean.voxels.shape, np.float32)).astype(np.int16)
        scans.append(replace(clean, voxels=clean.voxels + noise))
    return make_phantom(spacing_mm, noise_hu=noise_hu, **options), scans
