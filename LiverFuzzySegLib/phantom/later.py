"""The phantom's second date."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .abdomen import LESIONS, Lesion, Phantom, make_phantom

LATER_LESIONS = {
    1: replace(LESIONS[0], diameter_mm=44),
    2: replace(LESIONS[1], diameter_mm=15),
    4: LESIONS[3],
    5: Lesion((104, -8, 40), 16, -50),
}
"""By their numbers: the first has grown, the second has shrunk, the third has vanished, the fifth is new."""
BREATH_MM = (3.0, -4.0, 8.0)


def make_later(spacing_mm: Sequence[float] = (2.0, 1.25, 1.25), **options: Any) -> Phantom:
    """Generate the same abdomen on a later date and in another breath. The options are `make_phantom`'s."""
    later = make_phantom(spacing_mm, lesions=[*LATER_LESIONS.values()], shift_mm=BREATH_MM, **options)
    numbers = np.array([0, *LATER_LESIONS], np.uint8)
    return replace(later, lesions=later.lesions.like(numbers[later.lesions.voxels]))
