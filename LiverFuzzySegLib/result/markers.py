"""Markers: lesions that are a place without a size, such as one that has vanished under treatment."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..core.grid import Grid
from ..core.volume import Volume, centroid
from ..errors import InputError
from .findings import Findings, Role, Segment, State

_MARKER = "marker"  # holds the ball's digest, so that a marker which is redrawn is a lesion again
_RADIUS_MM = 2.5  # enough to be seen and picked
_REACH_MM = 10.0  # beyond the liver, which may have drawn back over a scar


def is_marker(segment: Segment) -> bool:
    """Tell whether a segment only marks a place. It counts in a resection plan, and measures nothing."""
    return _MARKER in segment.attributes and segment.attributes[_MARKER] == segment.digest


def center_of(mask: Volume) -> np.ndarray:
    """Return the RAS centroid of a mask that is not empty."""
    return mask.grid.to_ras(centroid(mask.voxels))


def as_marker(lesion: Segment, scan: Grid, point: ArrayLike) -> Segment:
    """Return a lesion with a small ball at a point of the scan in place of its outline."""
    center = scan.to_ras(np.rint(scan.to_index(point)))
    grid = scan.cropped(scan.box_around(center, _RADIUS_MM))
    away = np.linalg.norm(grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1)) - center, axis=-1)
    ball = Volume(away <= _RADIUS_MM, grid.ijk_to_ras)
    marker = replace(lesion, mask=ball, calipers=(), confidence=None, features={})
    return replace(marker, attributes={**marker.attributes, _MARKER: marker.digest})


def place_marker(
    findings: Findings, point: ArrayLike | None = None, *, number: int | None = None
) -> Findings:
    """Put an accepted marker at a RAS point in the liver.

    Parameters
    ----------
    number
        The lesion that becomes the marker, by default at its own centre. Without it, one is added.
    """
    if number is None:
        lesion = Segment(Role.LESION, findings.liver.mask, findings.next_lesion_number)
    else:
        lesion = findings.lesion(number)
    if point is None and (number is None or not lesion.mask.voxels.any()):
        raise InputError("A marker needs a point, or the number of a lesion that has an outline.")
    at = center_of(lesion.mask) if point is None else findings.ct.grid.checked_point(point)
    organ = findings.organ
    if point is not None and not organ.voxels[organ.grid.box_around(at, _REACH_MM)].any():
        raise InputError("The point lies away from the liver. Put the marker within it.")
    marker = as_marker(lesion, findings.ct.canonical().grid, at)
    return findings.with_segments(replace(marker, state=State.ACCEPTED, edited=True))
