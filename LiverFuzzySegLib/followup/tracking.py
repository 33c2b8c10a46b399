"""Finding one prior lesion on the present scan, and measuring it as it was measured before.

There are two witnesses. The prior's picture, laid over the present scan, carries the reader's own outline and
changes only its size. The outliner sees a change of shape or density, and the margin by which the reader
differed from it on the prior is added to what it draws now. The mean of the two is better than either.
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
from ..measurements.axes import axes_of
from ..result.findings import Point, Segment
from ..result.markers import center_of
from ..settings import Settings
from .drawing import Sketch, drawn, long_axis_mm
from .links import REACH_MM
from .matching import Match, Placement, Template
from .reshaping import is_reshaped

_OTHER_SCALES = (0.6, 1.6)  # from these and 1, the match reaches a third to three times the size
_LEAST_STRENGTH = 0.17  # plain liver reaches 0.1 of a lesion's picture by chance
_OLD_STRENGTH, _OLD_SCALE = 0.45, 0.7  # what was much fainter or smaller on the prior is offered as new
_OLD_MM = 3.0  # and so is what has grown by this in radius, however large
_OLD_NEIGHBOUR_STRENGTH = 0.8  # of what only one date takes for liver; the capsule matches in any case
_INVISIBLE_HU = 6.0  # the usual unevenness of parenchyma
_UNLIKE = (0.03, 0.07)  # noisy copies lack the first of a full correlation, and changed lesions the second
_SAME_MM, _SAME_SLICES = 0.25, 0.05  # the noise of a radius: in all, and for each millimetre of a slice
_LIKENESS, _SHARES = (0.5, 0.8, 0.95), (0.15, 0.5, 0.65)  # the picture's say, by how well it matches
_SURE_STRENGTH = 0.8  # under it, a changed picture yields to a detected lesion that disagrees
_AGREEING = 0.3  # outlines with a lower Dice are of different things
_MASS_MM = 12.0  # the radius from which a lesion is outlined as a mass of any shape
_SMALL_MM = 8.0  # under this radius, a lesion cannot gain or lose a lobe and still look the same
_FAINT_ODDS, _SPOTS = -3.0, 2  # at the place of a known lesion, one chance in twenty is enough
_MOST_MARGIN_MM = 4.0  # a reader who differs by more has drawn something else
_HAND_MM = 1.0  # a smaller margin is mostly the unsteadiness of the reader or of the outliner


@dataclass(frozen=True, eq=False)
class Sighting:
    """A prior lesion's outline on the present scan, and its calipers if the reader had moved them."""

    mask: Volume
    calipers: tuple[Point, ...]


@dataclass(frozen=True, eq=False)
class Tracker:
    """Two scans, and the map from the prior to the present one."""

    before: PatchSource
    now: PatchSource
    deformation: Deformation
    settings: Settings

    def find(self, lesion: Segment, detected: Sequence[Segment]) -> Sighting | None:
        """Look for a lesion of the prior, given what is detected at its place, the likeliest first."""
        template = Template(self.before, lesion.mask)
        start = Placement.by(self.deformation, template.center)
        if template.contrast_hu < _INVISIBLE_HU:
            return self._unseen(lesion, template, start, detected)
        match = self._best_match(template, start, detected)
        in_pieces = sum(each.counted for each in detected) > 1 and match.likeness < _LIKENESS[1]
        if match.strength < _LEAST_STRENGTH or in_pieces:
            return self._changed(lesion, template, start, detected)
        sameness = self._sameness(template, match)
        placement = replace(match.placement, scale=match.placement.scale ** (1 - sameness))
        carried = _carried(lesion, placement)
        if sameness == 1 and template.radius_mm < _SMALL_MM:
            return self._drawn(lesion, [carried], placement)
        outline = _most_like(carried.mask, [each.mask for each in detected])
        is_doubtful = not sameness and match.strength < _SURE_STRENGTH
        if outline is None and is_doubtful and any(each.counted for each in detected):
            return self._changed(lesion, template, start, detected)
        if outline is None and sameness < 1:
            outline = self._outlined(self.now, carried.mask)
        say = (1 - sameness) * (1 - float(np.interp(match.likeness, _LIKENESS, _SHARES)))
        if outline is not None and is_reshaped(carried.mask, outline, placement, self.before, self.now):
            say = 1
        sketches = [carried]
        if outline is not None and say:
            sketches = [replace(carried, weight=1 - say), self._in_style(lesion, outline, say)]
        return self._drawn(lesion, sketches, placement, 1 - sameness)

    def was_there(self, mask: Volume) -> bool:
        """Tell whether the prior shows the same picture at the place of a finding, of about the same size."""
        start = Placement.by(self.deformation, self.deformation.to_fixed(center_of(mask))).inverse
        if self.before.ct.grid.voxel_at(start.center) is None:
            return False

        least_scale = max(_OLD_SCALE, 1 - _OLD_MM / ball_radius_mm(mask))

        def shows(now: PatchSource, before: PatchSource, least_strength: float) -> bool:
            match = Template(now, mask).match(before, start)
            return match.strength >= least_strength and match.placement.scale >= least_scale

        unmasked = replace(self.now, liver=None), replace(self.before, liver=None)
        return shows(self.now, self.before, _OLD_STRENGTH) or shows(*unmasked, _OLD_NEIGHBOUR_STRENGTH)

    def _best_match(self, template: Template, start: Placement, detected: Sequence[Segment]) -> Match:
        first = template.match(self.now, start)
        if self._sameness(template, first):
            return first
        starts = [_onto(start, template, each.mask) for each in detected[:1]]
        starts = starts or [replace(start, scale=scale) for scale in _OTHER_SCALES]
        matches = (first, *(template.match(self.now, each) for each in starts))
        return max(matches, key=lambda each: each.strength)

    def _sameness(self, template: Template, match: Match) -> float:
        """Return from 0 to 1 how surely a lesion is unchanged: as alike as two scans are, and of one size."""
        noise_mm = _SAME_MM + _SAME_SLICES * max(each.ct.spacing.max() for each in (self.before, self.now))
        change = abs(match.placement.scale - 1) * template.radius_mm / noise_mm
        return float(np.interp(1 - match.likeness, _UNLIKE, (1, 0)) * np.interp(change, (1, 2), (1, 0)))

    def _changed(
        self, lesion: Segment, template: Template, start: Placement, detected: Sequence[Segment]
    ) -> Sighting | None:
        """Look for a lesion that no longer looks as it did."""
        outline = detected[0].mask if detected else self._remnant(start.center, template.radius_mm)
        if outline is None:
            return None
        return self._drawn(lesion, [self._in_style(lesion, outline, 1)], _onto(start, template, outline))

    def _unseen(
        self, lesion: Segment, template: Template, start: Placement, detected: Sequence[Segment]
    ) -> Sighting | None:
        """Follow what the prior's CT does not show, as when drawn on another phase. It is never gone."""
        least_mm = _OTHER_SCALES[0] * template.radius_mm
        if found := [each for each in detected if each.counted and ball_radius_mm(each.mask) > least_mm]:
            return self._changed(lesion, template, start, found)
        return self._drawn(lesion, [_carried(lesion, start)], start)

    def _remnant(self, center: np.ndarray, radius_mm: float) -> Volume | None:
        """Return the likeliest faint spot within a lesion's former extent."""
        reach = max(radius_mm, REACH_MM)
        spots = find_spots(self.now.around(center, 2 * reach + REACH_MM, SEARCH_MM))
        near = [spot for spot in spots if np.linalg.norm(spot.center - center) <= reach]
        found = filter(None, (examine(self.now, spot, self.settings) for spot in distinct(near, _SPOTS)))
        best = max(found, key=lambda each: each.log_odds, default=None)
        if best is None or best.log_odds < _FAINT_ODDS:
            return None
        mask = refine(self.now, best.outline.mask, self.settings)
        return mask if mask.voxels.any() else None

    def _outlined(self, source: PatchSource, guess: Volume) -> Volume | None:
        """Return what the outliner draws from a guess, unless that is something else."""
        radius, center = ball_radius_mm(guess), center_of(guess)
        if source.ct.grid.voxel_at(center) is None:
            return None
        found = examine(source, guess if radius >= _MASS_MM else Spot(center, radius, 0), self.settings)
        return _most_like(guess, [refine(source, found.outline.mask, self.settings)] if found else [])

    def _in_style(self, lesion: Segment, outline: Volume, weight: float) -> Sketch:
        """Widen or tighten an outline by as much as the reader did on the prior."""
        margin = 0.0
        if (lesion.edited or lesion.confidence is None) and (own := self._outlined(self.before, lesion.mask)):
            wider_mm = ball_radius_mm(lesion.mask) - ball_radius_mm(own)
            margin = float(np.clip(wider_mm, -_MOST_MARGIN_MM, _MOST_MARGIN_MM))
        margin = max(margin**3 / (margin**2 + _HAND_MM**2), -ball_radius_mm(outline) / 2)
        return Sketch(outline, margin, long_axis_mm(outline) + 2 * margin, weight)

    def _drawn(
        self, lesion: Segment, sketches: list[Sketch], placement: Placement, freedom: float = 0
    ) -> Sighting | None:
        mask = drawn(sketches, self.now, freedom)
        return Sighting(mask, _calipers(lesion, mask, placement)) if mask.voxels.any() else None


def _carried(lesion: Segment, placement: Placement) -> Sketch:
    long_mm = placement.scale * long_axis_mm(lesion.mask)
    return Sketch(lesion.mask.moved(placement.matrix), 0, long_mm, 1)


def _calipers(earlier: Segment, mask: Volume, placement: Placement) -> tuple[Point, ...]:
    """Carry over calipers that the reader had moved, in proportion to the outline's long axis."""
    if not earlier.calipers:
        return ()
    scale = long_axis_mm(mask) / long_axis_mm(earlier.mask)
    ends = replace(placement, scale=scale)(np.array(axes_of(earlier).points))
    ends[:, 2] = mask.grid.to_ras(np.rint(mask.grid.to_index(ends[:2].mean(axis=0))))[2]
    return tuple(map(tuple, ends.tolist()))


def _onto(start: Placement, template: Template, outline: Volume) -> Placement:
    return replace(start, center=center_of(outline), scale=ball_radius_mm(outline) / template.radius_mm)


def _most_like(guess: Volume, outlines: Sequence[Volume]) -> Volume | None:
    def dice(outline: Volume) -> float:
        shared_ml = outline.like(resample_mask(guess, outline.grid) & outline.voxels).volume_ml
        return 2 * shared_ml / (guess.volume_ml + outline.volume_ml)

    best = max(outlines, key=dice, default=None)
    return best if best is not None and dice(best) >= _AGREEING else None
