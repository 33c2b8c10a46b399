"""The measurements of one lesion."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.volume import Volume, hounsfield
from ..result.findings import Point, Segment
from ..result.markers import is_marker
from . import cache
from .axes import MEASURABLE_MM, Axes, axes_of, measurable_from_mm
from .distances import Surface, shared_voxels

_VISIBLE_HU = 10.0  # a smaller difference from the liver is hardly seen in a liver window
_FIGURES: dict[str, Callable[[np.ndarray], Any]] = {
    "mean_hu": np.mean, "sd_hu": np.std, "median_hu": np.median, "min_hu": np.min, "max_hu": np.max,
}  # fmt: skip


def measure_lesion(
    ct: Volume, lesion: Segment, *, organ: Segment, trees: dict[str, Segment | None], liver_hu: float | None
) -> dict[str, Any]:
    """Return the row of a lesion that is not empty, as JSON values. A marker has no size and no HU.

    Parameters
    ----------
    organ
        The liver with its lesions; its surface is the capsule.
    trees
        The name of each distance, and the vein tree to which it is measured, if there is one.
    liver_hu
        The mean of the parenchyma, against which the lesion is described.
    """
    volume_ml, centre = cache.remembered(("size", lesion.place), lambda: _size(lesion.mask))
    marker = is_marker(lesion)
    axes = Axes((centre,) * 4) if marker else axes_of(lesion)
    attenuation = dict.fromkeys(_FIGURES) if marker else _attenuation(ct, lesion)
    measurable = axes.long_mm >= measurable_from_mm(ct)
    shortfall = "" if measurable or marker or lesion.type.is_benign else _why_non_measurable(axes.long_mm)
    return {
        "id": lesion.id,
        "number": lesion.number,
        "name": lesion.name,
        "state": str(lesion.state),
        "mark": str(lesion.mark),
        "type": str(lesion.type),
        "note": lesion.note,
        "marker": marker,
        "edited": lesion.edited,
        "confidence": None if lesion.confidence is None else round(float(lesion.confidence), 2),
        "features": {name: round(float(value), 3) for name, value in lesion.features.items()},
        "description": ", ".join(filter(None, (_appearance(attenuation["median_hu"], liver_hu), shortfall))),
        "volume_ml": 0.0 if marker else volume_ml,
        "long_axis_mm": axes.long_mm,
        "short_axis_mm": axes.short_mm,
        "calipers_ras": [[round(each, 3) for each in point] for point in axes.points],
        "calipers_moved": bool(lesion.calipers),
        "measurable": measurable,
        **slice_at(ct, np.mean(axes.points[:2], axis=0)),
        "center_ras": list(centre),
        **attenuation,
        "capsule_mm": _to_capsule(ct, lesion, organ),
        **{name: tree and _to_tree(lesion, tree) for name, tree in trees.items()},
    }


def ct_under(ct: Volume, mask: Volume) -> np.ndarray:
    """Return a view of the CT's voxels in the box of a segment's mask."""
    return ct.overlap(mask.grid)[1]


def places(segments: Sequence[Segment]) -> tuple[object, ...]:
    """Return a cache key for several segments."""
    return tuple(segment.place for segment in segments)


def _attenuation(ct: Volume, lesion: Segment) -> Mapping[str, Any]:
    under = ct_under(ct, lesion.mask)

    def figures() -> dict[str, float]:
        hu = hounsfield(under[lesion.mask.voxels]).astype(np.float64)
        return {name: round(float(figure(hu)), 1) for name, figure in _FIGURES.items()}

    return cache.remembered(("attenuation", lesion.place, cache.content(under)), figures)


def _size(mask: Volume) -> tuple[float, Point]:
    profiles = [np.count_nonzero(mask.voxels, axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    centre = mask.grid.to_ras([np.average(np.arange(len(each)), weights=each) for each in profiles])
    return round(mask.volume_ml, 4), tuple(centre.round(2).tolist())


def slice_at(ct: Volume, ras: np.ndarray) -> dict[str, Any]:
    """Name the axial slice of a point. Only an image that is stored as roughly axial has a number to give."""
    axis = ct.grid.axes_like()[0][0]
    index = int(np.clip(np.rint(ct.grid.to_index(ras)[axis]), 0, ct.grid.shape[axis] - 1))
    numbers = ct.source.image_numbers
    return {
        "slice_index": index,
        "image_number": int(numbers[index]) if axis == 0 and len(numbers) == ct.grid.shape[0] else None,
        "slice_position_mm": round(float(ras[2]), 1),
    }


def _appearance(median_hu: float | None, liver_hu: float | None) -> str:
    """Describe by the median, which a vein or a calcification within the outline does not move."""
    if median_hu is None or liver_hu is None:
        return ""
    if abs(median_hu - liver_hu) < _VISIBLE_HU:
        return "attenuation close to the liver's"
    return "low attenuation" if median_hu < liver_hu else "high attenuation"


def _why_non_measurable(long_mm: float) -> str:
    if long_mm < MEASURABLE_MM:
        return f"non-measurable (under {MEASURABLE_MM:g} mm)"
    return "non-measurable at this slice thickness"


def _to_capsule(ct: Volume, lesion: Segment, organ: Segment) -> float | None:
    key = ("capsule", organ.place, ct.voxels.shape, ct.ijk_to_ras.tobytes())

    def distance() -> float | None:
        if shared_voxels(lesion.mask, organ.mask) < np.count_nonzero(lesion.mask.voxels):
            return 0.0
        return _distance(lesion, cache.remembered(key, lambda: Surface.of(organ.mask, ct.grid)))

    return cache.remembered((key, lesion.place), distance)


def _to_tree(lesion: Segment, tree: Segment) -> float | None:
    def distance() -> float | None:
        return 0.0 if shared_voxels(lesion.mask, tree.mask) else _distance(lesion, _surface(tree))

    return cache.remembered(("gap", lesion.place, tree.place), distance)


def _surface(segment: Segment) -> Surface:
    return cache.remembered(("surface", segment.place), lambda: Surface.of(segment.mask))


def _distance(lesion: Segment, surface: Surface) -> float | None:
    distance = _surface(lesion).distance_mm(surface)
    return None if distance is None else round(distance, 1)
