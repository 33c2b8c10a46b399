"""Shaded 3D views without OpenGL.

Each mask is smoothed on a grid along the patient's axes. Rays run along one of these axes, so the
depth at which each meets the surface is one `argmax`, and the slope of the depths gives the light.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..core.grid import Grid
from ..core.threads import map_threads
from ..core.volume import Volume
from ..imaging import filters
from ..imaging.resampling import resample
from ..measurements.planes import axial_grid, framed
from ..result import appearance
from ..result.findings import Role, Segment
from .pictures import draw_text

# The RAS direction away from the viewer, down the picture and to its right.
_VIEWS = {
    "front": ((0, -1, 0), (0, 0, -1), (-1, 0, 0)),
    "back": ((0, 1, 0), (0, 0, -1), (1, 0, 0)),
    "below": ((0, 0, 1), (0, -1, 0), (-1, 0, 0)),
    "above": ((0, 0, -1), (0, -1, 0), (1, 0, 0)),
    "right": ((-1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "left": ((1, 0, 0), (0, 0, -1), (0, -1, 0)),
}
_PIXELS = 720  # along the longest extent
_MARGIN_MM = 14.0
_BULKY_ML = 100.0  # a larger structure has no detail that a coarser grid would lose
_SURFACE_LEVEL = 0.4  # under one half, since smoothing thins the small veins
_LIGHT = np.array([-0.35, -0.45, 0.82], np.float32)  # from the upper left, beside the viewer
_TIE_MM = 3.0
_LEAST_SEEN = 0.15
_SMALL_PIXELS = 20
_INK = (40, 48, 58)


@dataclass(frozen=True, eq=False)
class Solid:
    """Something to draw. Its label is written over its middle."""

    mask: Volume
    color: appearance.Color
    opacity: float = 1.0
    label: str = ""


@dataclass(frozen=True, eq=False)
class _Relief:
    """One solid in a box of the picture."""

    box: tuple[slice, slice]
    cover: np.ndarray
    depth_mm: np.ndarray
    light: np.ndarray
    gloss: np.ndarray


def solid_of(segment: Segment, within: Grid, opacity: float = 1.0) -> Solid:
    """Return what of a segment lies within a part of the scan, in its colour and with its number."""
    labels = {Role.LESION: str(segment.number), Role.COUINAUD: segment.default_name.split()[-1]}
    box, voxels = segment.mask.overlap(within)
    mask = Volume(voxels, within.cropped(box).ijk_to_ras)
    return Solid(mask, appearance.color(segment), opacity, labels.get(segment.role, ""))


def project(solids: Sequence[Solid], views: Sequence[str] = ("front", "below")) -> list[Image.Image]:
    """Return a picture from each side: front, back, below, above, right or left. All are of one size."""
    solids = sorted((solid for solid in solids if solid.mask.voxels.any()), key=lambda solid: -solid.opacity)
    corners = np.vstack([solid.mask.grid.corners() for solid in solids])
    fields = map_threads(_smooth_field, (solid.mask for solid in solids))
    frames = np.array([_VIEWS[view] for view in views])
    extent_mm = (abs(frames[:, 1:]) @ np.ptp(corners, axis=0)).max(axis=0) + 2 * _MARGIN_MM
    scale = _PIXELS / extent_mm.max()
    centre, shape = (corners.min(0) + corners.max(0)) / 2, np.ceil(extent_mm * scale).astype(int)
    return map_threads(lambda frame: _picture(solids, fields, _Camera(frame, centre, scale, shape)), frames)


@dataclass(frozen=True, eq=False)
class _Camera:
    frame: np.ndarray
    center_ras: np.ndarray
    pixels_per_mm: float
    shape: np.ndarray

    def to_pixel(self, ras: np.ndarray) -> np.ndarray:
        """Return the row and column of RAS points."""
        return (ras - self.center_ras) @ self.frame[1:].T * self.pixels_per_mm + self.shape / 2


def _smooth_field(mask: Volume) -> Volume:
    """Return values that are 0 on a smooth surface around the mask, and positive inside."""
    cell_mm = 2.0 if mask.volume_ml > _BULKY_ML and mask.voxels.mean() > 0.1 else 1.1
    sigma_mm = np.maximum(cell_mm * (1.3 if cell_mm > 1.5 else 0.8), 0.45 * mask.spacing)
    mask = framed(mask)
    corners = mask.grid.corners()
    reach = np.array([corners.min(0) - 2 * cell_mm, corners.max(0) + 2 * cell_mm])
    grid = axial_grid(reach, corners.mean(0), cell_mm)
    values = resample(mask, grid)
    values = filters.gaussian(values, grid.spacing, sigma_mm)
    values *= max(1, 1.5 * _SURFACE_LEVEL / max(values.max(), 1e-6))  # so that a speck stays visible
    values -= _SURFACE_LEVEL
    return Volume(values, grid.ijk_to_ras)


def _picture(solids: Sequence[Solid], fields: Sequence[Volume], camera: _Camera) -> Image.Image:
    """Draw the opaque solids, which must come first, and then the glass ones over them."""
    canvas = np.ones((3, *camera.shape), np.float32)
    nearest, owner = np.full(camera.shape, np.inf, np.float32), np.full(camera.shape, -1, np.int32)
    reliefs = [_relief(solid, field, camera) for solid, field in zip(solids, fields, strict=True)]
    for index, (solid, relief) in enumerate(zip(solids, reliefs, strict=True)):
        # Where a lesion reaches the capsule, both surfaces lie at one depth but for the smoothing.
        cover = relief.cover * (relief.depth_mm < nearest[relief.box] + (solid.opacity < 1) * _TIE_MM)
        for channel, tint in zip(canvas, solid.color, strict=True):
            channel[relief.box] += cover * (
                relief.light * np.float32(tint) + relief.gloss - channel[relief.box]
            )
        if solid.opacity == 1:
            np.copyto(nearest[relief.box], relief.depth_mm, where=cover > 0.5)
            np.copyto(owner[relief.box], index, where=cover > 0.5)
    image = Image.merge("RGB", [*map(Image.fromarray, (np.clip(canvas, 0, 1) * 255).astype(np.uint8))])
    for index, (solid, relief) in enumerate(zip(solids, reliefs, strict=True)):
        if solid.label:
            _draw_label(image, solid.label, relief, owner[relief.box] == index)
    for direction, at, anchor in ((1, (image.width / 2, 4), "mt"), (2, (4, image.height / 2), "lm")):
        axis = abs(camera.frame[direction]).argmax()
        side = ("RAS" if camera.frame[direction, axis] < 0 else "LPI")[axis]
        draw_text(image, at, side, color=_INK, anchor=anchor)
    return image


def _draw_label(image: Image.Image, label: str, relief: _Relief, seen: np.ndarray) -> None:
    """Write on the part that is seen. A hidden lesion gets its number in brackets, at its place."""
    whole = relief.cover >= relief.cover.max() / 2
    hidden = seen.sum() < _LEAST_SEEN * whole.sum()
    if hidden and not label.isdecimal():
        return
    pixels = np.argwhere(whole if hidden else seen)
    middle = pixels[np.square(pixels - pixels.mean(0)).sum(1).argmin()] + [part.start for part in relief.box]
    beside = _SMALL_PIXELS * (max(whole.shape) < 2.5 * _SMALL_PIXELS)  # so as not to cover a small one
    size = 24 if label.isdecimal() else 36
    draw_text(
        image, np.add(middle[::-1], (beside, -beside / 2)), f"({label})" if hidden else label, size=size
    )


def _relief(solid: Solid, field: Volume, camera: _Camera) -> _Relief:
    field = field.oriented_like(Grid.from_steps((1, 1, 1), camera.frame, np.zeros(3)))
    grid, peak = field.grid, field.voxels.max(axis=0)
    depth = _depths(field.voxels, peak)
    down, right = np.gradient(depth)
    length = np.sqrt(1 + down**2 + right**2)
    light = np.clip((right * _LIGHT[0] + down * _LIGHT[1] + _LIGHT[2]) / length, 0, 1)
    first, last = camera.to_pixel(grid.to_ras([(0, -0.5, -0.5), np.array(grid.shape) - 0.5]))
    start, stop = np.ceil(np.maximum(first, 0)).astype(int), np.minimum(last, camera.shape).astype(int)
    stop = np.maximum(stop, start + 1)
    zoom = grid.spacing[0] * camera.pixels_per_mm
    window = np.clip((np.array([start, stop]) - first) / zoom, 0, grid.shape[1:])[:, ::-1].ravel().tolist()

    def enlarged(values: np.ndarray, method: Image.Resampling = Image.Resampling.BILINEAR) -> np.ndarray:
        image = Image.fromarray(np.ascontiguousarray(values, np.float32))
        return np.asarray(image.resize(tuple((stop - start)[::-1].tolist()), method, window))

    # The field falls by about a third from one cell to the next, which blurs the edge over one pixel.
    cover = np.clip(0.5 + enlarged(peak, Image.Resampling.BICUBIC) * np.float32(3 * zoom), 0, 1)
    if solid.opacity < 1:  # glass is densest where it is seen edge-on
        cover *= enlarged(solid.opacity + (1 - solid.opacity) * 0.7 * (1 - 1 / length) ** 2)
    depth_mm = enlarged(depth * grid.spacing[0] + grid.to_ras(np.zeros(3)) @ camera.frame[0])
    return _Relief(
        (slice(start[0], stop[0]), slice(start[1], stop[1])),
        cover,
        depth_mm,
        enlarged(0.42 + 0.62 * light),
        enlarged(0.25 * light**24),
    )


def _depths(values: np.ndarray, peak: np.ndarray) -> np.ndarray:
    """Return the fractional index at which each ray enters, or comes closest if it misses."""
    first = np.maximum((values >= np.minimum(peak, 0)).argmax(axis=0), 1)[None]
    before, after = (np.take_along_axis(values, each, 0)[0] for each in (first - 1, first))
    return (first[0] - np.clip(after / np.maximum(after - before, 1e-6), 0, 1)).astype(np.float32)
