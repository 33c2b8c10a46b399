"""A slice of the prior for each key image. It is kept with the lesion, so a report needs no second scan."""

import base64
import zlib
from dataclasses import dataclass, replace

import numpy as np

from ..core.grid import Grid
from ..core.threads import map_threads
from ..core.volume import AIR_HU, Volume, hounsfield
from ..errors import InputError
from ..measurements import planes
from ..measurements.axes import axes_of
from ..result.findings import Findings, Point, Role, Segment, scan_digest
from ..result.markers import center_of, is_marker
from .history import History

VIEW = "prior_view"
_MOST_VIEWS, _PIXELS = 24, 96  # 10 kB each
_LEAST_WIDTH_MM, _WIDTHS = 100.0, 1.6  # of a view: in all, and in diameters of its lesion
_DARKEST_HU, _STEP_HU = -160, 2  # a byte holds the soft-tissue window


@dataclass(frozen=True, eq=False)
class PriorView:
    """One axial slice in the prior's space. A lesion that is new has an empty outline and no calipers."""

    ct: Volume
    outline: Volume
    calipers: tuple[Point, ...]


def prior_view(lesion: Segment) -> PriorView | None:
    """Return a lesion as the prior showed it, or the same place if it was not there."""
    if (stored := lesion.attributes.get(VIEW)) is None:
        return None
    try:
        packed = zlib.decompressobj().decompress(base64.b64decode(stored["pixels"]), 2 * _PIXELS**2)
        grey, outline = np.frombuffer(packed, np.uint8).reshape(2, _PIXELS, _PIXELS)
        ct = Volume(grey.astype(np.int16) * _STEP_HU + _DARKEST_HU, stored["ijk_to_ras"])
        ends = np.array(stored["calipers"], float).reshape(4 * bool(stored["calipers"]), 3)
        return PriorView(ct, ct.like(outline > 0), tuple(map(tuple, ends.tolist())))
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"The picture of the prior that {lesion.name} holds is damaged.") from error


def with_view_of(giver: Segment, lesion: Segment) -> Segment:
    """Return a lesion with the view of another, if that has one."""
    view = {key: value for key, value in giver.attributes.items() if key == VIEW}
    return replace(lesion, attributes={**lesion.attributes, **view})


def with_prior_views(findings: Findings, prior: Findings) -> Findings:
    """Give a view to the lesions that lack one: the targets first, then the new ones, then the largest."""
    history = History.of(findings)
    if history is None or history.prior != scan_digest(prior.ct):
        raise InputError("This result is not the follow-up of that prior.")
    earlier = {each.number: each for each in prior.lesions if each.mask.voxels.any()}

    def rank(lesion: Segment) -> tuple[bool, bool, bool, float]:
        volume_ml = max(lesion.mask.volume_ml, earlier.get(lesion.number, lesion).mask.volume_ml)
        return not lesion.counted, not lesion.target, lesion.number in earlier, -volume_ml

    lesions = sorted((each for each in findings.with_role(Role.LESION) if each.mask.voxels.any()), key=rank)
    viewed = map_threads(
        lambda each: _viewed(each, earlier.get(each.number), prior.ct, history), lesions[:_MOST_VIEWS]
    )
    return findings.with_segments(*viewed)


def _viewed(lesion: Segment, earlier: Segment | None, ct: Volume, history: History) -> Segment:
    if VIEW in lesion.attributes:
        return lesion
    calipers = axes_of(earlier).points if earlier and not is_marker(earlier) else ()
    if earlier:
        center = np.mean(calipers[:2], axis=0) if calipers else center_of(earlier.mask)
    else:
        center = history.deformation.to_fixed(np.mean(axes_of(lesion).points[:2], axis=0))
    if ct.grid.voxel_at(center) is None:
        return lesion
    long_mm = max(axes_of(each).long_mm for each in (lesion, earlier or lesion))
    pixel = max(_LEAST_WIDTH_MM, _WIDTHS * long_mm) / _PIXELS
    steps = np.diag([-pixel, -pixel, pixel])[::-1]
    grid = Grid.from_steps((1, _PIXELS, _PIXELS), steps, center - (_PIXELS - 1) / 2 * steps[1:].sum(axis=0))
    near = ct.cropped(ct.grid.box_around(grid.corners(), ct.spacing.max()))
    hu = _sliced(near.like(hounsfield(near.voxels) - AIR_HU), grid) + AIR_HU
    outline = _sliced(earlier.mask, grid) > 0.5 if earlier else np.zeros_like(hu)
    pixels = np.array([np.rint((hu - _DARKEST_HU) / _STEP_HU).clip(0, 255), outline], np.uint8)
    view = {
        "ijk_to_ras": grid.ijk_to_ras.round(4).tolist(),
        "calipers": np.round(calipers, 2).tolist(),
        "pixels": base64.b64encode(zlib.compress(pixels.tobytes())).decode(),
    }
    return replace(lesion, attributes={**lesion.attributes, VIEW: view})


def _sliced(volume: Volume, grid: Grid) -> np.ndarray:
    framed = planes.framed(volume)
    return planes.interpolate(framed.voxels.astype(np.float32), planes.slice_indices(grid, 0, framed.grid))
