"""The lesions of a follow-up: the reader's own, then each prior one at its place, then the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from ..core.source import Notice
from ..result.findings import VESSEL_ROLES, Findings, Role, Segment, State
from ..result.markers import is_marker
from .history import History
from .links import Link, priors_of, settled, unfollowed
from .overlaps import without
from .search import Search
from .views import VIEW


def follow_lesions(prior: Findings, fresh: Findings, history: History) -> Findings:
    """Return the result of a plain run on the present scan, with its lesions numbered as on the prior.

    What the reader has decided on in `fresh` stays as it is, and is linked by its place.
    """
    search, (kept, numbers) = Search(prior, fresh, history), _decided(fresh, history)
    claimed = {each.number for each in kept}.union(*priors_of(kept, history).values())
    live = [number for number, entry in history.priors.items() if not entry.dropped]
    followed = _apart(search.followed(number for number in live if number not in claimed), kept)
    rejected = [each for each in search.rejected() if each.number not in claimed]
    others = [replace(each, number=next(numbers)) for each in search.others(followed, rejected)]
    findings = replace(fresh.without(*fresh.with_role(Role.LESION)), history=history.to_json())
    findings = settled(findings.with_segments(*kept, *followed, *others, *rejected), history, live)
    counted = [each.mask for each in findings.lesions if not is_marker(each)]
    return findings.with_segments(*(without(each, counted) for each in findings.with_role(*VESSEL_ROLES)))


def unlisted_notices(findings: Findings) -> list[Notice]:
    """Tell of what detection would have counted, had the prior not shown it too."""
    suggestions = (each for each in findings.with_role(Role.LESION) if each.state is State.SUGGESTED)
    names = ", ".join(each.name for each in suggestions if (Link.of(each) or Link()).unlisted)
    text = f"Seen on the prior too, where it was not counted, and so only suggested: {names}."
    if (history := History.of(findings)) and len(history.visits) > 1:
        text += " What the baseline does not show is new: if so, unlink it."
    return [Notice("followup-unlisted", text)] if names else []


def for_second_run(previous: Findings | None) -> Findings | None:
    """Return an earlier follow-up of the same scan in which only the reader's work counts as decided."""
    if previous is None:
        return None
    lesions = (each for each in previous.with_role(Role.LESION) if not (Link.of(each) or Link()).stated)
    return previous.with_segments(*(bare for bare in map(unfollowed, lesions) if not bare.decided))


def _decided(fresh: Findings, history: History) -> tuple[list[Segment], Iterator[int]]:
    """Return the lesions that the reader has decided on, and the numbers that no date has used.

    They keep their numbers and links if those come from the same prior, and it has not taken them since.
    Their pictures of the prior go, as its outlines may have been corrected.
    """
    decided = [each.without_attributes(VIEW) for each in fresh.with_role(Role.LESION) if each.decided]
    earlier = History.of(fresh)
    if earlier is None or earlier.prior != history.prior:
        numbers = count(history.last_number + 1)
        return [replace(unfollowed(each), number=next(numbers)) for each in decided], numbers
    numbers = count(max([history.last_number, *(each.number for each in decided)]) + 1)
    taken = range(earlier.last_number + 1, history.last_number + 1)
    return [
        replace(each, number=next(numbers)) if each.number in taken else each for each in decided
    ], numbers


def _apart(lesions: Iterable[Segment], kept: Sequence[Segment]) -> list[Segment]:
    """Give each voxel to one lesion: the reader's, or else the smallest."""
    taken, parted = [each.mask for each in kept if each.counted], []
    for lesion in sorted(lesions, key=lambda each: each.mask.volume_ml):
        if (free := without(lesion, taken)).mask.voxels.any():
            parted.append(free)
            taken.append(free.mask)
    return parted
