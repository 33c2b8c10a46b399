"""Whether two scans can be compared: one patient, in the right order, and alike in technique."""

import datetime
from dataclasses import replace

from ..core.source import Notice, Source
from ..core.volume import Volume
from ..errors import InputError
from ..imaging.registration import Registration
from ..phases.identity import of_two_patients
from ..result.findings import Findings, scan_digest
from .history import History, Visit

Date = str | datetime.date | None

_LONGEST_YEARS = 50  # a longer interval is a slip of the finger, or the stand-in date of an anonymiser
_THICKER = 1.25  # slices that differ by less show a lesion alike
_SURE_AGREEMENT = 0.6  # pairs of one patient in one phase gave 0.7 and more
_OVERRULE = "If they are of one patient, say so: tick Same patient, or give --same-patient."


class AnotherPatient(InputError):
    """The identifiers or the livers of two scans differ. The user can overrule this."""

    def __init__(self, message: str) -> None:
        super().__init__(f"These scans seem to be of two patients: {message}. {_OVERRULE}")


def check_prior(prior: Findings) -> None:
    """Refuse what is no result, or one that does not belong to its CT, as when two scans were swapped."""
    if not isinstance(prior, Findings):
        raise InputError(
            f"The prior must be a result, not {type(prior).__name__}. Read one with read_findings."
        )
    if not prior.organ.voxels.any():
        raise InputError("The liver of the prior is empty.")
    if any(notice.code == "adoption-other-scan" for notice in prior.notices):
        raise InputError(
            "The prior's segmentation was made on another scan than the prior CT. Give that scan as the "
            "prior, or first check the segmentation on this one and save it again."
        )


def dated(ct: Volume, date: Date) -> Volume:
    """Return a scan whose study has the date that the user gave, if any."""
    if date is None:
        return ct
    if (day := _parsed(date)) is None:
        raise InputError("A date is written as year, month and day, such as 2024-03-31.")
    return replace(ct, source=replace(ct.source, study_date=day.isoformat().replace("-", "")))


def interval(prior: Volume, present: Volume, previous: Findings | None, is_stated: bool) -> int | None:
    """Return the days between two scans. Unless the user states dates anew, those of an earlier run hold."""
    history = History.of(previous) if previous else None
    kept = history.interval if history and history.prior == scan_digest(prior) else None
    if kept is not None and not is_stated:
        return kept
    days = _days_between(prior.source, present.source)
    return kept if days is None else days


def _days_between(prior: Source, present: Source) -> int | None:
    """Return the interval, or None unless both have a date. Refuse a prior that is the later scan."""
    first, second = _parsed(prior.study_date), _parsed(present.study_date)
    if first is None or second is None:
        return None
    if (days := (second - first).days) < 0:
        raise InputError(
            f"The prior is the later scan, by {-days} day{'s' * (days < -1)}. Give the earlier scan as the "
            "prior, or correct the dates."
        )
    return days if days < _LONGEST_YEARS * 365 else None


def check_identifiers(prior: Source, present: Source, same_patient: bool) -> list[Notice]:
    """Refuse scans whose identifiers differ, or record that the user has overruled that."""
    if not of_two_patients(prior, present):
        return []
    if not same_patient:
        raise AnotherPatient("their names or IDs differ")
    text = "The patient's name or ID differs on the prior. The user has stated that it is the same patient."
    return [Notice("followup-identifiers", text)]


def check_alignment(
    registration: Registration, prior: Source, present: Source, same_patient: bool
) -> list[Notice]:
    """Refuse livers that do not match, unless the user or a common ID says that they are one."""
    vouched = same_patient or (prior.patient_id and prior.patient_id == present.patient_id)
    if not registration.aligns and not vouched:
        raise AnotherPatient("their livers do not match")
    text = "The livers of the two dates align poorly. Check the patient, and the link of every lesion."
    return [Notice("followup-alignment", text)] * (registration.agreement < _SURE_AGREEMENT)


def differences(prior: Findings, before: Visit, present: Findings, now: Visit) -> list[Notice]:
    """Warn of what makes a change in size doubtful: since the prior, or else since the baseline."""
    history, texts = History.of(prior), {}
    for name, earlier in [*([("baseline", history.visits[0])] if history else []), ("prior", before)]:
        if earlier.phase and now.phase and earlier.phase != now.phase:
            texts["phase"] = (
                f"The {name} is of the {earlier.phase} phase and this scan of the {now.phase} phase, "
                "in which a lesion can look larger or smaller."
            )
        if max(earlier.slice_mm, now.slice_mm) > _THICKER * min(earlier.slice_mm, now.slice_mm):
            texts["slices"] = (
                f"The {name} has slices of {earlier.slice_mm:g} mm and this scan of {now.slice_mm:g} mm, "
                "so small lesions may seem to come, go or change."
            )
    if (digest := scan_digest(present.ct)) == scan_digest(prior.ct):
        texts["same-scan"] = "The prior is this very scan, so nothing can have changed."
    elif history and digest in (history.baseline, history.prior):
        texts["same-scan"] = "This scan is already among the dates before the prior. Check their order."
    return [Notice(f"followup-{code}", text) for code, text in texts.items()]


def _parsed(date: Date) -> datetime.date | None:
    try:
        return datetime.datetime.fromisoformat(str(date)).date()
    except ValueError:
        return None
