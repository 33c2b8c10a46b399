"""Axial pictures, as a radiologist sees them: from the feet, with the patient's right on the left."""

import base64
import functools
import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from ..core.grid import Grid
from ..core.volume import Volume, hounsfield
from ..measurements import planes
from ..measurements.lesion import ct_under
from ..result import appearance
from ..result.findings import VESSEL_ROLES, Findings, Role

Rgb = tuple[int, ...]

WINDOW_HU = 220  # narrow enough for faint lesions, wide enough to tell veins from bone
_LEVEL_BELOW_LIVER_HU = 20  # most lesions are darker than the liver
_SURROUNDINGS_MM = 25.0  # shown around the liver


@dataclass(frozen=True)
class View:
    """A square of an axial plane, `pixels` wide."""

    center_ras: tuple[float, ...]
    width_mm: float
    pixels: int

    @classmethod
    def around(cls, grid: Grid, s_mm: float, pixels: int = 400) -> "View":
        """Return the view of a grid and its surroundings at the height `s_mm`."""
        corners = grid.corners()[:, :2]
        return cls((*corners.mean(0), s_mm), np.ptp(corners, axis=0).max() + 2 * _SURROUNDINGS_MM, pixels)

    def to_pixel(self, ras: ArrayLike) -> np.ndarray:
        """Return the (x, y) of RAS points, from the top left corner."""
        return (0.5 + (self.center_ras - np.asarray(ras))[..., :2] / self.width_mm) * self.pixels

    def grey(self, ct: Volume, level_hu: float, width_hu: float = WINDOW_HU) -> Image.Image:
        """Return the CT in a window."""
        plane = self._plane(ct)
        shades = np.clip((hounsfield(plane.voxels) - level_hu) / width_hu + 0.5, 0, 1) * 255
        magnified = plane.spacing[1:].min() > 2 * self.width_mm / self.pixels
        return self._warped(plane.like(shades), Image.Resampling["BICUBIC" if magnified else "BILINEAR"])

    def inside(self, mask: Volume) -> np.ndarray:
        """Return the pixels that lie in a boolean mask."""
        mask = planes.framed(mask)
        if not mask.grid.corners()[:, 2].min() < self.center_ras[2] < mask.grid.corners()[:, 2].max():
            return np.zeros((self.pixels,) * 2, bool)
        plane = self._plane(mask)
        return np.asarray(self._warped(plane.like(plane.voxels * 255.0), Image.Resampling.BILINEAR)) > 127

    def _plane(self, volume: Volume) -> Volume:
        """Return the nearest slice where slices are axial, and else an interpolated one."""
        volume = volume.canonical()
        grid, centre = volume.grid, np.array(self.center_ras)
        if planes.has_axial_slices(grid):
            k = int(np.clip(np.rint(grid.to_index(centre)[0]), 0, grid.shape[0] - 1))
            return volume.cropped((slice(k, k + 1), slice(0, grid.shape[1]), slice(0, grid.shape[2])))
        corners = centre + np.array([[1, 1, 0], [-1, -1, 0]]) * self.width_mm / 2
        axial = planes.axial_grid(corners, centre, max(grid.spacing.min(), self.width_mm / self.pixels))
        index = planes.slice_indices(axial, round(axial.to_index(centre)[0]), grid)
        within = np.all((index > -0.5) & (index < np.array(grid.shape) - 0.5), axis=-1)
        with np.errstate(invalid="ignore"):  # a scan may hold infinities outside its field of view
            values = planes.interpolate(volume.voxels, index)
        return Volume(
            np.where(within, values, np.nan if volume.voxels.dtype != bool else 0), axial.ijk_to_ras
        )

    def _warped(self, plane: Volume, method: Image.Resampling) -> Image.Image:
        offsets = np.array([[0, 0, 0], [-1, 0, 0], [0, -1, 0]]) / self.pixels + (0.5, 0.5, 0)
        corner, right, down = plane.grid.to_index(self.center_ras + offsets * self.width_mm)[:, :0:-1]
        affine = np.column_stack([right - corner, down - corner, corner + 0.5]).ravel().tolist()
        image = Image.fromarray(np.rint(plane.voxels[0]).astype(np.uint8))
        return image.transform((self.pixels,) * 2, Image.Transform.AFFINE, affine, method)


def window_level_hu(findings: Findings) -> int:
    """Return the centre of a liver window that suits this scan's enhancement."""
    organ = findings.liver.mask
    sparse = (slice(None, None, 2), slice(None, None, 4), slice(None, None, 4))
    hu = hounsfield(ct_under(findings.ct, organ)[sparse][organ.voxels[sparse]])
    return int(round(float(np.median(hu)) - _LEVEL_BELOW_LIVER_HU, -1)) if hu.size else 0


def thumbnail(findings: Findings, pixels: int = 320) -> Image.Image:
    """Return one slice with every outline: through the largest lesion, or else where the liver is widest."""
    subject = max(findings.lesions, key=lambda lesion: lesion.mask.volume_ml, default=findings.liver)
    return outlined_slice(findings, _fullest_height(subject.mask), pixels)


def outlined_slice(
    findings: Findings, s_mm: float, pixels: int, level_hu: float | None = None
) -> Image.Image:
    """Return the slice at the height `s_mm` with the outlines of liver, vessels and lesions."""
    view = View.around(findings.liver.mask.grid, s_mm, pixels)
    image = view.grey(findings.ct, window_level_hu(findings) if level_hu is None else level_hu).convert("RGB")
    for segment in (*findings.with_role(Role.LIVER, *VESSEL_ROLES), *findings.lesions):
        draw_outline(image, view.inside(segment.mask), to_rgb(appearance.color(segment)), 1 + pixels // 300)
    draw_sides(image)
    return image


def data_uri(image: Image.Image) -> str:
    """Return a picture as the `src` of an HTML image that needs no other file."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def to_rgb(color: appearance.Color) -> Rgb:
    """Return a colour as bytes."""
    return tuple(round(255 * part) for part in color)


def draw_text(
    image: Image.Image,
    at: ArrayLike,
    text: str,
    *,
    color: Rgb = (255, 255, 255),
    anchor: str = "mm",
    size: int = 24,
) -> None:
    """Write with a contrasting rim, so that it can be read on any background."""
    x, y = np.asarray(at).tolist()
    rim = "black" if sum(color) > 380 else "white"
    ImageDraw.Draw(image).text((x, y), text, color, font(size), anchor, stroke_width=2, stroke_fill=rim)


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return the font that Pillow brings, which looks the same on every computer."""
    return ImageFont.load_default(size)


def _fullest_height(mask: Volume) -> float:
    k = np.count_nonzero(mask.voxels, axis=(1, 2)).argmax()
    return float(mask.grid.to_ras((k, *np.array(mask.voxels.shape[1:]) / 2))[2])


def draw_outline(image: Image.Image, inside: np.ndarray, color: Rgb, width: int) -> None:
    """Draw the line just outside, where it hides nothing of what it surrounds."""
    if not inside.any():
        return
    grown = inside
    for _ in range(width):
        framed = np.pad(grown, 1)
        grown = grown | framed[2:, 1:-1] | framed[:-2, 1:-1] | framed[1:-1, 2:] | framed[1:-1, :-2]
    image.paste(color, mask=Image.fromarray(grown & ~inside))


def draw_sides(image: Image.Image) -> None:
    """Mark the patient's right and front."""
    draw_text(image, (8, image.height / 2), "R", anchor="lm")
    draw_text(image, (image.width / 2, 8), "A", anchor="mt")
