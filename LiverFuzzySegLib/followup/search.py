"""The prior's lesions laid over the present scan, and set against what detection has found there."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..core.threads import map_threads, together
from ..core.volume import Volume, united
from ..imaging import morphology
from ..imaging.resampling import resample_mask
from ..lesions.editing import source_of
from ..lesions.patches import ball_radius_mm
from ..measurements.distances import gap_mm
from ..result.findings import Findings, Role, Segment, State
from ..result.markers import center_of, is_marker
from .history import History
from .links import REACH_MM, Link, expected_places
from .matching import Placement
from .overlaps import may_meet, may_reach, share, without
from .tracking import Tracker

_SAME, _TOUCHING = 0.5, 0.1  # of one outline lies in another
_APART_MM = 3.0  # lesions that were closer on the prior were told apart without liver between them
_CUT_OFF = 0.2  # of a lesion lies beyond the scan, and so may its longest diameter
_MISSED = 0.25  # of a lesion lies beyond the liver's outline: more than the registration explains
_BED_MM = 8.0  # of liver around a lesion, against which it is matched and outlined
_OUTGROWN = 4.0  # times the volume of a rejected or followed lesion: this is more than that


class Search:
    """Finds the lesions of `prior` on the scan of `fresh`, which is a plain run's result."""

    def __init__(self, prior: Findings, fresh: Findings, history: History) -> None:
        self._scan, self._entries = fresh.ct.canonical().grid, history.priors
        self._places = expected_places(history)
        self._detected = [each for each in _outlined(fresh) if not each.decided]
        self._earlier = {each.number: each for each in _outlined(prior) if each.state is not State.SUGGESTED}
        self._moves = {
            number: Placement.by(history.deformation, center_of(each.mask)).matrix
            for number, each in self._earlier.items()
        }
        before, now = together(lambda: source_of(prior), lambda: source_of(fresh))
        missed = map_threads(lambda each: self._missed_bed(each, prior, fresh.organ), self._earlier.values())
        now = replace(now, liver=united(self._scan, fresh.organ, *filter(None, missed)))
        self._tracker = Tracker(before, now, history.deformation, fresh.settings)

    def followed(self, numbers: Iterable[int]) -> list[Segment]:
        """Return those of some prior lesions that are seen. Of merged ones, a target or the first leads."""
        seen, lesions = filter(None, map_threads(self._follow, numbers)), dict[int, Segment]()
        for lesion in sorted(seen, key=lambda each: (not each.target, each.type.is_benign, each.number)):
            merged = next(filter(None, (self._merged(first, lesion) for first in lesions.values())), lesion)
            lesions[merged.number] = merged
        return list(lesions.values())

    def rejected(self) -> list[Segment]:
        """Return what the reader has rejected, at its present place, so that later dates know of it too."""
        return [
            Link(unlisted=True).on(Segment(Role.LESION, mask, number, state=each.state, note=each.note))
            for number, each in self._earlier.items()
            if each.state is State.REJECTED and (mask := self._shadow(each.mask, number))
        ]

    def others(self, followed: Sequence[Segment], rejected: Sequence[Segment]) -> list[Segment]:
        """Return what is detected but neither followed nor rejected: new lesions, parts, and suggestions."""
        refused = {
            found
            for each in rejected
            for found in self._detected_at(center_of(each.mask), each.mask)
            if found.mask.volume_ml < _OUTGROWN * each.mask.volume_ml
        }
        offered = (each for each in self._detected if each not in refused)
        return list(filter(None, map_threads(lambda each: self._judged(each, followed), offered)))

    def _follow(self, number: int) -> Segment | None:
        if self._scan.voxel_at(self._places[number]) is None:
            return None
        earlier, marks = self._earlier.get(number), self._entries[number].marks
        near = self._detected_at(self._places[number], earlier.mask if earlier else None)
        if earlier is None:  # a marker, or what lay beyond the prior: there is no picture to look for
            masks = [each.mask for each in near if each.counted]
            return self._link(number).on(Segment(Role.LESION, masks[0], number, **marks)) if masks else None
        if (seen := self._tracker.find(earlier, near)) is None:
            return None
        link = self._link(number)
        calipers = () if link.cut_off else seen.calipers  # only the reader can measure half a lesion
        return link.on(Segment(Role.LESION, seen.mask, number, calipers=calipers, **marks))

    def _merged(self, first: Segment, second: Segment) -> Segment | None:
        """Return two lesions as one if they lie in the same place, or have grown together."""
        masks = [first.mask, second.mask]
        if not may_meet(*masks):
            return None
        if max(share(*masks), share(*masks[::-1])) < _SAME:
            before = [
                self._earlier[each.number].mask for each in (first, second) if each.number in self._earlier
            ]
            if gap_mm(*masks) or (len(before) == 2 and (gap_mm(*before) or 0) < _APART_MM):
                return None
            centers = [center_of(each) for each in masks]
            common = [
                each.mask for each in self._detected if each.counted and all(map(each.mask.holds, centers))
            ]
            if not common:
                return None
            masks += common
        link = Link.of(first) or Link()
        whole = replace(first, mask=united(self._scan, *masks), calipers=())
        return replace(link, priors=(*link.priors, second.number)).on(whole)

    def _judged(self, found: Segment, followed: Sequence[Segment]) -> Segment | None:
        lesion = without(found, [each.mask for each in followed])
        if 1 - share(found.mask, lesion.mask) >= (_SAME if found.counted else _TOUCHING):
            return None
        if not lesion.counted:
            return lesion
        held = [each for each in followed if share(each.mask, found.mask) >= _SAME]
        if sum(each.mask.volume_ml for each in held) * _OUTGROWN > found.mask.volume_ml:
            return None  # the same lesion, drawn wider
        center = center_of(lesion.mask)
        parents = [each.number for each in held] or [
            number
            for number, each in self._earlier.items()
            if each.counted and each.mask.moved(self._moves[number]).holds(center)
        ]
        is_measured = any(each.number in parents for each in followed)
        if (is_measured or not parents) and self._tracker.was_there(found.mask):
            return Link(unlisted=True).on(replace(lesion, state=State.SUGGESTED))
        return (self._link(parents[0]) if parents else Link()).on(lesion)

    def _detected_at(self, place: np.ndarray, extent: Volume | None) -> list[Segment]:
        """Return what is detected within a lesion's radius of a place: counted ones first, then by size."""
        reach = max(ball_radius_mm(extent) if extent else 0, REACH_MM)
        near = (
            each
            for each in self._detected
            if may_reach(each.mask, place, reach)
            and (each.mask.holds(place) or np.linalg.norm(center_of(each.mask) - place) <= reach)
        )
        return sorted(near, key=lambda each: (not each.counted, -each.mask.volume_ml))

    def _missed_bed(self, earlier: Segment, prior: Findings, organ: Volume) -> Volume | None:
        """Return a prior lesion with the liver around it, if the liver's present outline leaves it out."""
        shadow = self._shadow(earlier.mask, earlier.number) if earlier.counted else None
        if shadow is None or 1 - share(shadow, organ) <= _MISSED:
            return None
        grid = prior.ct.canonical().grid.around(earlier.mask.grid, _BED_MM)
        bed = morphology.dilate(earlier.mask.on(grid), grid.spacing, _BED_MM) & prior.organ.on(grid)
        return self._shadow(Volume(bed, grid.ijk_to_ras), earlier.number)

    def _shadow(self, mask: Volume, number: int) -> Volume | None:
        """Carry a mask along with a prior lesion onto the present lattice, unless it has no voxel there."""
        moved = mask.moved(self._moves[number])
        grid = self._scan.around(moved.grid)
        if not min(grid.shape) or not (voxels := resample_mask(moved, grid)).any():
            return None
        return Volume(voxels, grid.ijk_to_ras)

    def _link(self, number: int) -> Link:
        if number not in self._earlier:
            return Link((number,))
        footprint = self._earlier[number].mask.moved(self._moves[number])
        index = np.rint(self._scan.to_index(footprint.grid.to_ras(np.argwhere(footprint.voxels))))
        beyond = ((index < 0) | (index >= self._scan.shape)).any(axis=1)
        return Link((number,), cut_off=bool(beyond.mean() > _CUT_OFF))


def _outlined(findings: Findings) -> list[Segment]:
    return [
        each for each in findings.with_role(Role.LESION) if each.mask.voxels.any() and not is_marker(each)
    ]
