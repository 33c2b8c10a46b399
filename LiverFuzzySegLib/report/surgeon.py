"""The surgeon's slices: the cut, with the veins that run beside it and their names."""

import numpy as np
from PIL import Image

from ..core.threads import map_threads
from ..measurements.lesion import slice_at
from ..result import appearance
from ..result.findings import Findings, Role
from ..summary import phrases
from ..vessels.courses import Course
from ..vessels.names import courses
from ..vessels.terms import ABBREVIATIONS, VEINS
from . import pictures

_PIXELS = 440
_SHARES = (0.94, 0.8, 0.65, 0.5, 0.32, 0.12)  # of the resected part, below each slice
_TINT = 0.25
_LABEL_PIXELS, _LABEL_OFFSET = 15, (10, -10)
_LABEL_REACH_MM = 3.0  # beyond the vein's wall


def cut_slices(findings: Findings, level_hu: float) -> dict[str, object]:
    """Return axial ``slices`` through the cut from the dome down, and the ``key`` to their labels."""
    resected, named = findings[Role.RESECTED], courses(findings)
    below = resected.mask.voxels.sum(axis=(1, 2)).cumsum()
    numbers = dict.fromkeys(np.searchsorted(below, np.multiply(_SHARES, below[-1])).tolist())

    def picture(number: int) -> tuple[str, str]:
        point = resected.mask.grid.to_ras((number, *np.divide(resected.mask.voxels.shape[1:], 2)))
        view = pictures.View.around(findings.liver.mask.grid, point[2], _PIXELS)
        image, color = (
            pictures.outlined_slice(findings, point[2], _PIXELS, level_hu),
            pictures.to_rgb(appearance.color(resected)),
        )
        inside = view.inside(resected.mask)
        image.paste(color, mask=Image.fromarray(inside * np.uint8(255 * _TINT)))
        pictures.draw_outline(image, inside, color, 2)
        for name, vein in named.items():
            if (place := _crossing(vein, point[2])) is not None:
                pictures.draw_text(
                    image, view.to_pixel(place) + _LABEL_OFFSET, ABBREVIATIONS[name], size=_LABEL_PIXELS
                )
        return phrases.slice_name(slice_at(findings.ct, point)), pictures.data_uri(image)

    return {
        "slices": map_threads(picture, numbers),
        "key": "; ".join(f"{ABBREVIATIONS[name]}, {VEINS[name].lower()}" for name in named),
    }


def _crossing(vein: Course, s_mm: float) -> np.ndarray | None:
    """Return a RAS point at which a vein shows in the slice at this height, if it does."""
    shown = np.flatnonzero(abs(vein.points[:, 2] - s_mm) < vein.radii + _LABEL_REACH_MM)
    return vein.points[shown[len(shown) // 2]] if shown.size else None
