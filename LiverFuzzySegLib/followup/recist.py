"""The response of the liver by RECIST 1.1 (Eisenhauer et al., 2009), from the figures of all dates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise

from ..measurements.axes import MOST_TARGETS
from ..result.findings import LesionType
from ..result.listing import lesions_listed
from .history import Entry, Status, Visit

_PROGRESSION, _PROGRESSION_MM = 1.2, 5.0  # of the nadir, and over it
_PARTIAL = 0.7  # of the baseline
_SMALLEST_MM = 5.0  # what a target counts that is seen but too small to measure
_MUCH_MORE = 1.73  # the volume that goes with a fifth more diameter
# The origins of lesions that the baseline does not list: new, only marked by place, and overlooked on the
# baseline itself or on a later prior.
_NEW, _MARKED, _UNLISTED, _LATE = range(-3, 1)


class Response(StrEnum):
    """A category of RECIST 1.1."""

    COMPLETE = "complete response"
    PARTIAL = "partial response"
    STABLE = "stable disease"
    PROGRESSIVE = "progressive disease"
    NEITHER = "non-CR/non-PD"
    NOT_EVALUABLE = "not evaluable"


@dataclass(frozen=True)
class Verdict:
    """The response on one date: of the liver, of the targets alone, and a sentence that says why."""

    response: Response
    of_targets: Response | None
    reason: str


def progression_mm(nadir_mm: float) -> float:
    """Return the least sum that is progression."""
    return round(max(_PROGRESSION * nadir_mm, nadir_mm + _PROGRESSION_MM), 2)


def partial_response_mm(baseline_mm: float) -> float:
    """Return the greatest sum that is a partial response."""
    return round(_PARTIAL * baseline_mm, 2)


class Course:
    """The lesions over all dates, each traced back to the baseline. Dates are counted from 0.

    Attributes
    ----------
    targets
        Their numbers on the baseline, which fixes them. If none was marked there, they are those marked on
        the latest date, or else the largest.
    """

    def __init__(self, visits: Sequence[Visit]) -> None:
        self.visits = visits
        self._origins = [{each.number: {_origin(each, each.number)} for each in visits[0].lesions}]
        for visit in visits[1:]:
            before, overlooked = self._origins[-1], _UNLISTED if len(self._origins) == 1 else _LATE
            self._origins.append(
                {
                    entry.number: set().union(*(before[number] for number in entry.links))
                    or {_origin(entry, _NEW if entry.status is Status.NEW else overlooked)}
                    for entry in visit.lesions
                }
            )
        self._benign = [{each.number for each in visits[-1].lesions if each.type.is_benign}]
        for visit, later in reversed(list(pairwise(visits))):
            self._benign.insert(0, _benign_in_hindsight(visit, later, self._benign[0]))
        self._marked = [each.number for each in self.tumours(0) if each.target and each.long_mm][
            :MOST_TARGETS
        ]
        self.targets = self._marked or self._stand_ins()

    def tumours(self, date: int) -> list[Entry]:
        """Return the lesions of a date that are not benign."""
        return [each for each in self.visits[date].lesions if each.number not in self._benign[date]]

    def in_sum(self, date: int) -> list[Entry]:
        """Return the targets as they are on a date: all parts of a split one, and merged ones as one."""
        return [each for each in self.tumours(date) if self._origins[date][each.number] & {*self.targets}]

    def sum_mm(self, date: int) -> float | None:
        """Return the sum of the targets' diameters, or None unless there are some and all are measured."""
        targets = self.in_sum(date)
        return _sum_mm(targets) if targets and all(each.long_mm is not None for each in targets) else None

    def nadir_mm(self, date: int) -> float | None:
        """Return the least sum before a date."""
        return min((total for total in map(self.sum_mm, range(date)) if total is not None), default=None)

    def verdict(self, date: int) -> Verdict:
        """Judge a date after the baseline. Short of progression, say what is left to the reader."""
        verdict = self._category(date)
        if verdict.response is Response.PROGRESSIVE:
            return verdict
        remarks = self._others_growth(date), self._overlooked(date), self._late_targets(date)
        return replace(verdict, reason=" ".join(filter(None, (verdict.reason, *remarks))))

    def _category(self, date: int) -> Verdict:
        of_targets, reason = self._of_targets(date)
        tumours = [each for each in self.tumours(date) if not each.dropped]
        new = [each for each in self._new(date) if each.type is not LesionType.INDETERMINATE]
        seen = [each for each in tumours if each.long_mm and each not in self._new(date)]
        unmeasured = [each for each in tumours if each.long_mm is None]
        if of_targets is Response.PROGRESSIVE:
            return Verdict(of_targets, of_targets, reason)
        if new:
            return Verdict(Response.PROGRESSIVE, of_targets, _said(new, "new since the baseline"))
        if holding := self._holding_new(date):
            return Verdict(Response.PROGRESSIVE, of_targets, _said(holding, "merged with a new lesion"))
        if seen and any(self._all_gone(earlier) for earlier in range(1, date)):
            return Verdict(Response.PROGRESSIVE, of_targets, _said(seen, "back after a complete response"))
        if of_targets is Response.COMPLETE and (seen or unmeasured):
            remaining = _said(seen, "still seen") if seen else _said(unmeasured, Status.OUTSIDE)
            return Verdict(Response.PARTIAL, of_targets, f"{reason} {remaining}")
        if of_targets is not None:
            return Verdict(of_targets, of_targets, reason)
        if unmeasured or not self._has_disease:
            reason = _said(unmeasured, Status.OUTSIDE) if unmeasured else "The baseline shows no tumour."
            return Verdict(Response.NOT_EVALUABLE, None, reason)
        if seen:
            return Verdict(Response.NEITHER, None, "No lesion was measurable on the baseline.")
        return Verdict(Response.COMPLETE, None, "No lesion is seen any more.")

    def pending(self) -> list[str]:
        """Return why the latest verdict is provisional: nothing if it is final."""
        last, reasons = len(self.visits) - 1, []
        if any(not each.reviewed for each in self.visits[0].lesions):
            reasons.append("The baseline has lesions that were not reviewed.")
        if self.targets and not self._marked:
            names = _names(self.in_sum(0))
            reasons.append(f"No target was marked on the baseline, so the sum follows its {names}.")
        if any(self._waiting(date) for date in range(1, last)):
            reasons.append("An earlier follow-up has targets or new lesions that were not reviewed.")
        if waiting := self._waiting(last):
            reasons.append(_said(waiting, "not reviewed"))
        if equivocal := [each for each in self._new(last) if each.type is LesionType.INDETERMINATE]:
            reasons.append(_said(equivocal, "new but indeterminate, which the next scan has to settle"))
        return reasons

    def _of_targets(self, date: int) -> tuple[Response | None, str]:
        baseline, nadir, targets = self.sum_mm(0), self.nadir_mm(date), self.in_sum(date)
        if baseline is None or nadir is None:
            return None, ""
        total = _sum_mm(targets)  # those that are measured can be enough for progression
        if total >= progression_mm(nadir):
            return Response.PROGRESSIVE, "The sum is at least 20% and 5 mm over its smallest value."
        if lost := [each for each in targets if each.dropped]:
            advice = "Outline a target, or place a marker if it is gone."
            return Response.NOT_EVALUABLE, f"{_said(lost, 'rejected or deleted')} {advice}"
        if unmeasured := [each for each in targets if each.long_mm is None]:
            return Response.NOT_EVALUABLE, _said(unmeasured, Status.OUTSIDE)
        if not total:
            return Response.COMPLETE, "No target is seen any more."
        if total <= partial_response_mm(baseline):
            return Response.PARTIAL, "The sum is at least 30% under the baseline."
        return Response.STABLE, "The sum has changed too little for a response or for progression."

    def _others_growth(self, date: int) -> str:
        """Point to lesions outside the sum that grow, for only the reader can call that progression."""
        others = [
            [each for each in self.tumours(day) if each not in self.in_sum(day)] for day in range(date + 1)
        ]
        measured = [
            day for day in others[:-1] if all(each.dropped or each.long_mm is not None for each in day)
        ]
        *earlier, now = (sum(each.volume_ml or 0 for each in day) for day in (*measured, others[-1]))
        if not (least := min(filter(None, earlier), default=0)) or now < _MUCH_MORE * least:
            return ""
        return (
            f"The non-target lesions have {now / least:.1f} times their smallest volume so far: "
            "judge whether that is unequivocal progression."
        )

    def _overlooked(self, date: int) -> str:
        """Point to lesions that a prior showed without listing them, where that prior is not the baseline."""
        origins = self._origins[date]
        late = [each for each in self.tumours(date) if each.long_mm and origins[each.number] == {_LATE}]
        doubt = _said(late, "known only since a follow-up") if late else ""
        return doubt and f"{doubt} What the baseline does not show is new: if so, unlink it."

    def _late_targets(self, date: int) -> str:
        """Point to lesions that are marked as targets but are not in the sum."""
        marked = [each for each in self.tumours(date) if each.target and not each.dropped]
        late = [each for each in marked if each not in self.in_sum(date)]
        return _said(late, "not in the sum, whose targets the baseline fixes") if late else ""

    def _new(self, date: int) -> list[Entry]:
        """Return what is seen and was not on the baseline, be it at the place of a marker."""
        origins, unseen = self._origins[date], {_NEW, _MARKED}
        return [each for each in self.tumours(date) if each.long_mm and origins[each.number] <= unseen]

    def _holding_new(self, date: int) -> list[Entry]:
        """Return the older lesions that have grown together with a new one."""
        origins, new = self._origins[date], self._new(date)
        seen = (each for each in self.tumours(date) if each.long_mm and each not in new)
        return [each for each in seen if _NEW in origins[each.number]]

    @property
    def _has_disease(self) -> bool:
        return any(each.long_mm for each in self.tumours(0))

    def _all_gone(self, date: int) -> bool:
        gone = (each.long_mm == 0 or (each.dropped and not each.target) for each in self.tumours(date))
        return self._has_disease and all(gone)

    def _waiting(self, date: int) -> list[Entry]:
        """Return the unreviewed lesions on which the verdict of a date rests."""
        decisive = [*self.in_sum(date), *self._new(date), *self._holding_new(date)]
        all_count = not self.targets or self._all_gone(date) or not self.sum_mm(date)
        return [each for each in self.tumours(date) if not each.reviewed and (all_count or each in decisive)]

    def _stand_ins(self) -> list[int]:
        least_mm = self.visits[0].measurable_from_mm
        measurable = [each for each in self.tumours(0) if (each.long_mm or 0) >= least_mm]
        marked = set().union(
            *(self._origins[-1][each.number] for each in self.visits[-1].lesions if each.target)
        )
        chosen = [each for each in measurable if each.number in marked] or measurable
        largest = sorted(chosen, key=lambda each: -(each.long_mm or 0))[:MOST_TARGETS]
        return sorted(each.number for each in largest)


def _origin(entry: Entry, if_seen: int) -> int:
    return _MARKED if entry.long_mm == 0 else if_seen


def _benign_in_hindsight(visit: Visit, later: Visit, benign_later: set[int]) -> set[int]:
    """Return the numbers of a date's benign lesions. What a lesion proves to be, it was all along."""

    def is_benign(entry: Entry) -> bool:
        heirs = {each.number: each for each in later.lesions if entry.number in each.links}
        if heirs and heirs.keys() <= benign_later:
            return True
        itself = heirs.get(entry.number)
        retyped = itself is not None and len(itself.links) == 1 and itself.number not in benign_later
        return entry.type.is_benign and not retyped

    return {each.number for each in visit.lesions if is_benign(each)}


def _sum_mm(targets: list[Entry]) -> float:
    return round(sum((max(each.long_mm, _SMALLEST_MM) for each in targets if each.long_mm), 0.0), 1)


def _said(lesions: list[Entry], predicate: str) -> str:
    return f"{_names(lesions)} {'are' if len(lesions) > 1 else 'is'} {predicate}."


def _names(lesions: list[Entry]) -> str:
    return lesions_listed({each.number: each.name for each in lesions})
