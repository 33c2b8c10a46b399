"""The lesions of a follow-up: each prior one at its place, and then what else detection has found."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from ..core.grid import Grid
from ..core.threads import map_threads
from ..core.volume import Volume, union_on, united
from ..imaging.resampling import resample_mask
from ..lesions.editing import source_of
from ..lesions.patches import ball_radius_mm
from ..measurements.axes import axes_of, find_axes
from ..measurements.distances import shared_voxels
from ..result.findings import VESSEL_ROLES, Findings, Point, Role, Segment, State
from ..result.markers import center_of, is_marker
from .history import History
from .links import REACH_MM, Link, expected_places, priors_of, settled, unfollowed
from .matching import Placement
from .novelty import was_there
from .tracking import Sighting, Tracker

_SAME = 0.5  # of one outline lies in another
_TOUCHING = 0.1
_CUT_OFF = 0.2  # of a lesion lies beyond the scan, and so may its longest diameter
_OUTGROWN = 4.0  # times the volume of what was rejected: that decision was not about this


def follow_lesions(prior: Findings, fresh: Findings, history: History) -> Findings:
    """Return the result of a plain run on the present scan, with its lesions numbered as on the prior.

    What the reader has decided on in `fresh` stays as it is, and is linked by its place.
    """
    scan, places = fresh.ct.canonical().grid, expected_places(history)
    tracker = Tracker(source_of(prior), source_of(fresh), history.deformation, fresh.settings)
    kept, numbers = _kept(fresh, history)
    detected = [each for each in fresh.with_role(Role.LESION) if not each.decided and each.mask.voxels.any()]
    claimed = {each.number for each in kept}.union(*priors_of(kept, history).values())
    sought = [
        number
        for number, entry in history.priors.items()
        if number not in claimed and not entry.dropped and scan.voxel_at(places[number])
    ]
    outlined = {each.number: each for each in prior.lesions if each.mask.voxels.any() and not is_marker(each)}

    def follow(number: int) -> Segment | None:
        earlier = outlined.get(number)
        near = _at(places[number], ball_radius_mm(earlier.mask) if earlier else 0, detected)
        if earlier is None:  # a marker, or what lay beyond the prior: there is no picture to look for
            sighting, mask = None, next((each.mask for each in near if each.counted), None)
        else:
            sighting = tracker.find(earlier, near)
            mask = sighting.mask if sighting else None
        if mask is None:
            return None
        lesion = Segment(Role.LESION, mask, number, **history.priors[number].marks)
        if earlier and sighting:
            lesion = replace(lesion, calipers=_calipers(earlier, sighting))
        return Link((number,), cut_off=bool(earlier and _is_cut_off(earlier, tracker))).on(lesion)

    followed = _apart(_merged(filter(None, map_threads(follow, sought)), scan), kept)
    rejected = _rejected(prior, tracker, claimed)
    others = _others(detected, followed, rejected, outlined, tracker)
    others = [replace(each, number=next(numbers)) for each in others]
    lesions = [*kept, *followed, *others, *rejected]
    findings = replace(fresh.without(*fresh.with_role(Role.LESION)), history=history.to_json())
    linked = [number for each in priors_of(kept, history).values() for number in each]
    findings = settled(findings.with_segments(*lesions), history, {*sought, *linked})
    counted = [each.mask for each in findings.lesions if not is_marker(each)]
    return findings.with_segments(*(_without(each, counted) for each in findings.with_role(*VESSEL_ROLES)))


def for_second_run(previous: Findings | None) -> Findings | None:
    """Return an earlier follow-up of the same scan in which only the reader's work counts as decided."""
    if previous is None:
        return None
    lesions = (each for each in previous.with_role(Role.LESION) if not (Link.of(each) or Link()).stated)
    return previous.with_segments(*(bare for bare in map(unfollowed, lesions) if not bare.decided))


def _kept(fresh: Findings, history: History) -> tuple[list[Segment], Iterator[int]]:
    """Return the lesions that the reader has decided on, and the numbers that no date has used.

    They keep their numbers and links if those come from the same prior, and it has not taken them since.
    """
    decided = [each for each in fresh.with_role(Role.LESION) if each.decided]
    earlier = History.of(fresh)
    if earlier is None or earlier.prior != history.prior:
        numbers = count(history.last_number + 1)
        return [replace(unfollowed(each), number=next(numbers)) for each in decided], numbers
    numbers = count(max([history.last_number, *(each.number for each in decided)]) + 1)
    taken = range(earlier.last_number + 1, history.last_number + 1)
    return [
        replace(each, number=next(numbers)) if each.number in taken else each for each in decided
    ], numbers


def _at(place: np.ndarray, radius_mm: float, detected: Sequence[Segment]) -> list[Segment]:
    """Return what is detected at a lesion's place: those that count first, and the largest of them."""
    reach = max(radius_mm, REACH_MM)
    close = (each for each in detected if each.mask.voxels[each.mask.grid.box_around(place, reach)].size)
    near = [
        each
        for each in close
        if each.mask.holds(place) or np.linalg.norm(center_of(each.mask) - place) <= reach
    ]
    return sorted(near, key=lambda each: (not each.counted, -each.mask.volume_ml))


def _calipers(earlier: Segment, sighting: Sighting) -> tuple[Point, ...]:
    """Carry over calipers that the reader had moved, in proportion to the outline's long axis."""
    if not earlier.calipers:
        return ()
    own, automatic = find_axes(sighting.mask), find_axes(earlier.mask)
    ends = replace(sighting.placement, scale=own.long_mm / automatic.long_mm)(
        np.array(axes_of(earlier).points)
    )
    grid = sighting.mask.grid
    ends[:, 2] = grid.to_ras(np.rint(grid.to_index(ends[:2].mean(axis=0))))[2]
    return tuple(tuple(end) for end in ends.tolist())


def _placed(lesion: Segment, tracker: Tracker) -> Volume:
    return lesion.mask.moved(Placement.by(tracker.deformation, center_of(lesion.mask)).matrix)


def _is_cut_off(earlier: Segment, tracker: Tracker) -> bool:
    placed, scan = _placed(earlier, tracker), tracker.now.ct.grid
    index = np.rint(scan.to_index(placed.grid.to_ras(np.argwhere(placed.voxels))))
    return bool(((index < 0) | (index >= scan.shape)).any(axis=1).mean() > _CUT_OFF)


def _merged(lesions: Iterable[Segment], scan: Grid) -> list[Segment]:
    """Make one lesion of those that were found in the same place. A target, or the lowest number, leads."""
    merged: list[Segment] = []
    for lesion in sorted(lesions, key=lambda each: (not each.target, each.type.is_benign, each.number)):
        same = (n for n, each in enumerate(merged) if max(_shares(lesion.mask, each.mask)) >= _SAME)
        if (index := next(same, None)) is None:
            merged.append(lesion)
            continue
        first, link = merged[index], Link.of(merged[index]) or Link()
        whole = replace(first, mask=united(scan, first.mask, lesion.mask), calipers=())
        merged[index] = replace(link, priors=(*link.priors, lesion.number)).on(whole)
    return merged


def _apart(lesions: Iterable[Segment], kept: Sequence[Segment]) -> list[Segment]:
    """Give each voxel to one lesion: the reader's, or else the smallest."""
    taken, parted = [each.mask for each in kept if each.counted], []
    for lesion in sorted(lesions, key=lambda each: each.mask.volume_ml):
        if (free := _without(lesion, taken)).mask.voxels.any():
            parted.append(free)
            taken.append(free.mask)
    return parted


def _rejected(prior: Findings, tracker: Tracker, claimed: set[int]) -> list[Segment]:
    """Return what the reader has rejected, at its present place, so that later dates know of it too."""
    carried = []
    for lesion in prior.with_role(Role.LESION):
        if lesion.state is State.REJECTED and lesion.number not in claimed and lesion.mask.voxels.any():
            grid = tracker.now.ct.grid.around((placed := _placed(lesion, tracker)).grid)
            if min(grid.shape) and (voxels := resample_mask(placed, grid)).any():
                mask = Volume(voxels, grid.ijk_to_ras)
                same = Segment(Role.LESION, mask, lesion.number, state=lesion.state, note=lesion.note)
                carried.append(Link(unlisted=True).on(same))
    return carried


def _others(
    detected: Sequence[Segment],
    followed: Sequence[Segment],
    rejected: Sequence[Segment],
    outlined: dict[int, Segment],
    tracker: Tracker,
) -> list[Segment]:
    """Return what is detected but neither followed nor rejected: new lesions, parts, and suggestions."""
    taken = [each.mask for each in followed]
    footprints = {
        each.number: _placed(outlined[each.number], tracker) for each in followed if each.number in outlined
    }
    refused = {
        lesion
        for each in rejected
        for lesion in _at(center_of(each.mask), ball_radius_mm(each.mask), detected)
        if lesion.mask.volume_ml < _OUTGROWN * each.mask.volume_ml
    }

    def judged(found: Segment) -> Segment | None:
        lesion = _without(found, taken)
        covered = 1 - lesion.mask.volume_ml / found.mask.volume_ml
        if covered >= _SAME or found in refused:
            return None
        if not lesion.counted:
            return None if covered > _TOUCHING else lesion
        if was_there(found.mask, tracker.now, tracker.before, tracker.deformation):
            return Link(unlisted=True).on(replace(lesion, state=State.SUGGESTED))
        center = center_of(lesion.mask)
        parents = tuple(number for number, footprint in footprints.items() if footprint.holds(center))
        return Link(parents[:1]).on(lesion)

    return list(filter(None, map_threads(judged, detected)))


def _shares(first: Volume, second: Volume) -> np.ndarray:
    return shared_voxels(first, second) / np.array(
        [np.count_nonzero(each.voxels) for each in (first, second)]
    )


def _without(segment: Segment, masks: Sequence[Volume]) -> Segment:
    taken = union_on(segment.mask.grid, masks) & segment.mask.voxels
    return replace(segment, mask=segment.mask.like(segment.mask.voxels > taken)) if taken.any() else segment
