"""Finding one prior lesion on the present scan, and measuring it as it was measured before.

There are two witnesses. The prior's picture, laid over the present scan, carries the reader's own outline
and changes only its size. The outliner sees a change of shape or density, and its difference from the reader
on the prior is added to what it draws now. The more alike the pictures are, the more the first counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.volume import Volume
from ..imaging.deformation import Deformation
from ..imaging.resampling import resample_mask
from ..lesions.candidates import examine
from ..lesions.nodules import SEARCH_MM, Spot, distinct, find_spots
from ..lesions.patches import PatchSource, ball_radius_mm
from ..lesions.refinement import refine
from ..measurements.axes import find_axes
from ..result.findings import Segment
from ..result.markers import center_of
from ..settings import Settings
from .drawing import Sketch, drawn
from .links import REACH_MM
from .matching import Match, Placement, Template

_OTHER_SCALES, _GOOD_STRENGTH = (0.6, 1.6), 0.8
_LEAST_STRENGTH = 0.25  # plain liver reaches 0.16 of a lesion's picture by chance
_INVISIBLE_HU = 6.0
_SAME_LIKENESS, _SAME_MM, _SAME_SLICES = (0.93, 0.97), 0.25, 0.05
_LIKENESS, _SHARES = (0.5, 0.8, 0.95), (0.0, 0.4, 0.5)
_AGREEING = 0.4  # Dice
_MASS_MM = 12.0  # a radius from which a lesion is outlined as a mass of any shape
_FAINT_ODDS, _SPOTS = -3.0, 2
_STYLE, _MOST_MARGIN_MM = 0.5, 4.0


@dataclass(frozen=True, eq=False)
class Sighting:
    """A prior lesion's outline on the present scan, and how the prior's was laid over it."""

    mask: Volume
    placement: Placement


@dataclass(frozen=True, eq=False)
class Tracker:
    """Two scans, and the map from the prior to the present one."""

    before: PatchSource
    now: PatchSource
    deformation: Deformation
    settings: Settings

    def find(self, lesion: Segment, detected: Sequence[Segment]) -> Sighting | None:
        """Look for a lesion of the prior, given what detection has found at its place."""
        template = Template(self.before, lesion.mask)
        start = Placement.by(self.deformation, template.center)
        match = self._best_match(template, start, detected)
        sameness = self._sameness(template, match)
        if sameness == 1:
            return self._carried(lesion, replace(match.placement, scale=1))
        if match.strength < _LEAST_STRENGTH:
            return self._changed(lesion, template, start, detected)
        placement = replace(match.placement, scale=match.placement.scale ** (1 - sameness))
        placed = lesion.mask.moved(placement.matrix)
        outline = _most_like(placed, [each.mask for each in detected]) or self._outlined(self.now, placed)
        if outline is None:
            return self._carried(lesion, placement)
        share = sameness + (1 - sameness) * float(np.interp(match.likeness, _LIKENESS, _SHARES))
        carried = Sketch(placed, 0, placement.scale * find_axes(lesion.mask).long_mm, share)
        return self._drawn([carried, self._in_style(lesion, outline, 1 - share)], placement)

    def _best_match(self, template: Template, start: Placement, detected: Sequence[Segment]) -> Match:
        best = template.match(self.now, start)
        if best.strength >= _GOOD_STRENGTH and self._sameness(template, best):
            return best
        starts = [
            replace(start, center=center_of(each.mask), scale=ball_radius_mm(each.mask) / template.radius_mm)
            for each in detected[:1]
        ] or [replace(start, scale=scale) for scale in _OTHER_SCALES]
        return max(
            [best, *(template.match(self.now, each) for each in starts)], key=lambda each: each.strength
        )

    def _sameness(self, template: Template, match: Match) -> float:
        """Return from 0 to 1 how surely a lesion is unchanged: as alike as two scans are, and of one size."""
        noise_mm = _SAME_MM + _SAME_SLICES * max(each.ct.spacing.max() for each in (self.before, self.now))
        change = abs(match.placement.scale - 1) * template.radius_mm / noise_mm
        return float(np.interp(match.likeness, _SAME_LIKENESS, (0, 1)) * np.interp(change, (1, 2), (1, 0)))

    def _changed(
        self, lesion: Segment, template: Template, start: Placement, detected: Sequence[Segment]
    ) -> Sighting | None:
        """Look for a lesion that no longer looks as it did. What never stood out cannot be called gone."""
        outline = detected[0].mask if detected else self._remnant(start.center, template.radius_mm)
        if outline is not None:
            scale = ball_radius_mm(outline) / template.radius_mm
            placement = replace(start, center=center_of(outline), scale=scale)
            return self._drawn([self._in_style(lesion, outline, 1)], placement)
        return self._carried(lesion, start) if template.contrast_hu < _INVISIBLE_HU else None

    def _remnant(self, center: np.ndarray, radius_mm: float) -> Volume | None:
        reach = max(radius_mm, REACH_MM)
        spots = find_spots(self.now.around(center, 2 * reach + REACH_MM, SEARCH_MM))
        near = [spot for spot in spots if np.linalg.norm(spot.center - center) <= reach]
        found = (examine(self.now, spot, self.settings) for spot in distinct(near, _SPOTS))
        best = max(filter(None, found), key=lambda each: each.log_odds, default=None)
        return (
            refine(self.now, best.outline.mask, self.settings)
            if best and best.log_odds >= _FAINT_ODDS
            else None
        )

    def _outlined(self, source: PatchSource, guess: Volume) -> Volume | None:
        """Return what the outliner draws from a guess, unless that is something else."""
        radius = ball_radius_mm(guess)
        if source.ct.grid.voxel_at(center := center_of(guess)) is None:
            return None
        found = examine(source, guess if radius >= _MASS_MM else Spot(center, radius, 0), self.settings)
        return _most_like(guess, [refine(source, found.outline.mask, self.settings)] if found else [])

    def _in_style(self, lesion: Segment, outline: Volume, weight: float) -> Sketch:
        """Widen or tighten an outline by as much as the reader did on the prior."""
        margin = 0.0
        if (lesion.edited or lesion.confidence is None) and (own := self._outlined(self.before, lesion.mask)):
            margin = (find_axes(lesion.mask).long_mm - find_axes(own).long_mm) / 2
        margin = float(
            np.clip(_STYLE * margin, -min(_MOST_MARGIN_MM, ball_radius_mm(outline) / 2), _MOST_MARGIN_MM)
        )
        return Sketch(outline, margin, find_axes(outline).long_mm + 2 * margin, weight)

    def _carried(self, lesion: Segment, placement: Placement) -> Sighting | None:
        long_mm = placement.scale * find_axes(lesion.mask).long_mm
        return self._drawn([Sketch(lesion.mask.moved(placement.matrix), 0, long_mm, 1)], placement)

    def _drawn(self, sketches: list[Sketch], placement: Placement) -> Sighting | None:
        mask = drawn(sketches, self.now.ct.grid, None)
        return Sighting(mask, placement) if mask.voxels.any() else None


def _most_like(guess: Volume, outlines: Sequence[Volume]) -> Volume | None:
    def dice(outline: Volume) -> float:
        shared_ml = outline.like(resample_mask(guess, outline.grid) & outline.voxels).volume_ml
        return 2 * shared_ml / (guess.volume_ml + outline.volume_ml)

    best = max(outlines, key=dice, default=None)
    return best if best is not None and dice(best) >= _AGREEING else None
