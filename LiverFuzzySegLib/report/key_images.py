"""The pictures of one lesion: its place in the liver, and close up on the prior and in each phase."""

import numpy as np
from PIL import Image, ImageDraw

from ..core.volume import Volume
from ..followup.views import prior_view
from ..measurements.axes import Axes, axes_of
from ..phases.aligned import aligned_volumes
from ..phases.names import in_time
from ..result.findings import Findings, Segment
from ..result.markers import center_of, is_marker
from ..summary.phrases import phase_name
from .pictures import View, draw_outline, draw_sides, font

_PIXELS = 440
_LEAST_WIDTH_MM, _WIDTHS = 60.0, 1.6  # of a close-up: in all, and in diameters of its lesion
_RING_MM = 7.0  # the room between a lesion and a ring that points it out
_STRIP_PIXELS = 36
_LONG_COLOR, _SHORT_COLOR, _OUTLINE_COLOR = (255, 225, 40), (90, 220, 255), (255, 70, 60)


class KeyImages:
    """Draws the lesions of some findings, all in one window, so that phases and dates can be compared."""

    def __init__(self, findings: Findings, level_hu: float) -> None:
        self._findings, self._level_hu = findings, level_hu
        self._phase = findings.phase or ""
        scans = {**aligned_volumes(findings), self._phase: findings.ct}
        self._scans = {name: scans[name] for name in sorted(scans, key=lambda name: in_time(name or None))}

    def of(self, lesion: Segment) -> list[Image.Image]:
        """Return the slice of the long axis across the liver, and then the close-ups, all at one scale."""
        axes, prior = None if is_marker(lesion) else axes_of(lesion), prior_view(lesion)
        earlier = Axes(prior.calipers) if prior and prior.calipers else None
        middle = np.mean(axes.points[:2], axis=0) if axes else center_of(lesion.mask)
        long_mm = axes.long_mm if axes else 0
        width_mm = max(_LEAST_WIDTH_MM, _WIDTHS * long_mm, _WIDTHS * earlier.long_mm if earlier else 0)
        images = [self._in_liver(middle, long_mm)]
        if prior:
            view = View(tuple(prior.ct.grid.corners().mean(axis=0)), width_mm, _PIXELS)
            images.append(
                self._close_up(prior.ct, view, "Prior", prior.outline if earlier else None, earlier)
            )
        view = View(tuple(middle), width_mm, _PIXELS)
        for name, scan in self._scans.items():
            title = phase_name(name).capitalize() if len(self._scans) > 1 else "Current" * bool(prior)
            calipers = axes if name == self._phase else None
            images.append(self._close_up(scan, view, title, lesion.mask if axes else None, calipers))
        return images

    def _in_liver(self, middle: np.ndarray, long_mm: float) -> Image.Image:
        view = View.around(self._findings.liver.mask.grid, middle[2])
        image = view.grey(self._findings.ct, self._level_hu).convert("RGB")
        _draw_ring(image, view, middle, long_mm)
        draw_sides(image)
        return image

    def _close_up(
        self, scan: Volume, view: View, title: str, outline: Volume | None, axes: Axes | None
    ) -> Image.Image:
        """Without an outline, ring the place."""
        image = view.grey(scan, self._level_hu).convert("RGB")
        if outline is None:
            _draw_ring(image, view, np.array(view.center_ras), 0)
        else:
            draw_outline(image, view.inside(outline), _OUTLINE_COLOR, 2)
        _draw_scale(image, view)
        if axes:
            _draw_calipers(image, view, axes)
        if title:
            _draw_title(image, title)
        return image


def _draw_ring(image: Image.Image, view: View, middle: np.ndarray, long_mm: float) -> None:
    corners = view.to_pixel(middle + np.array([[1, 1, 0], [-1, -1, 0]]) * (0.55 * long_mm + _RING_MM))
    ImageDraw.Draw(image).ellipse(corners.ravel().tolist(), outline=_LONG_COLOR, width=2)


def _draw_title(image: Image.Image, title: str) -> None:
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, draw.textlength(title, font(26)) + 20, _STRIP_PIXELS), "black")
    draw.text((10, _STRIP_PIXELS / 2), title, "white", font(26), "lm")


def _draw_scale(image: Image.Image, view: View) -> None:
    draw, y, right = ImageDraw.Draw(image), image.height - _STRIP_PIXELS / 2, image.width - 12
    draw.rectangle((0, image.height - _STRIP_PIXELS, image.width, image.height), "black")
    left = right - 10 * view.pixels / view.width_mm
    draw.rectangle((left, y - 1, right, y + 1), "white")
    draw.text((left - 8, y), "1 cm", "white", font(20), "rm")


def _draw_calipers(image: Image.Image, view: View, axes: Axes) -> None:
    draw, ends = ImageDraw.Draw(image), view.to_pixel(axes.points)
    for (start, stop), color in ((ends[2:], _SHORT_COLOR), (ends[:2], _LONG_COLOR)):
        tick = (stop - start)[::-1] * (7, -7) / max(float(np.linalg.norm(stop - start)), 1)
        for line in ((start, stop), (start - tick, start + tick), (stop - tick, stop + tick)):
            draw.line(np.ravel(line).tolist(), color, width=3)
    for x, length_mm, color in ((10, axes.long_mm, _LONG_COLOR), (140, axes.short_mm, _SHORT_COLOR)):
        draw.text((x, image.height - _STRIP_PIXELS / 2), f"{length_mm:.1f} mm", color, font(24), "lm")
