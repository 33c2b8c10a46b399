"""The stages of a follow-up, in order."""

from dataclasses import replace
from typing import Any

from .core.progress import Progress, silent, within
from .core.volume import Volume, require_volume
from .followup import checks
from .followup.history import History
from .followup.lesions import follow_lesions, for_second_run, unlisted_notices
from .followup.views import with_prior_views
from .followup.visits import visit_of
from .imaging.registration import register
from .phases.enhancement import with_enhancement
from .pipeline import segment
from .planning.summary import refresh
from .result.findings import Findings


def follow_up(
    prior: Findings,
    ct: Volume,
    liver: Volume | None = None,
    method: str = "afcm",
    progress: Progress | None = None,
    *,
    date: checks.Date = None,
    prior_date: checks.Date = None,
    same_patient: bool = False,
    previous: Findings | None = None,
    **options: Any,
) -> Findings:
    """Segment a later scan, with each lesion of the prior under its own number.

    Parameters
    ----------
    date, prior_date
        As YYYY-MM-DD; by default those of `previous`, or else of DICOM.
        Only the days between them are kept in the result.
    same_patient
        Go on although the identifiers differ, or the livers do not match.
    previous
        An earlier result on this CT. What the user decided or edited in it is kept.
    **options
        The other keywords of `segment`.
    """
    checks.check_prior(prior)
    require_volume(ct, "CT")
    progress, before = progress or silent, visit_of(prior)
    scans = checks.dated(prior.ct, prior_date), checks.dated(ct, date)
    earlier, later = (each.source for each in scans)
    notices = checks.check_identifiers(earlier, later, same_patient)
    days = checks.interval(*scans, previous, is_stated=date is not None or prior_date is not None)
    fresh = segment(
        ct,
        liver,
        method,
        _unfinished(within(progress, 0, 0.65)),
        previous=for_second_run(previous),
        **options,
    )
    progress("Aligning the prior", 0.65)
    registration = register(prior.ct, prior.organ, fresh.ct, fresh.organ)
    notices += checks.check_alignment(registration, earlier, later, same_patient)
    progress("Following the lesions", 0.75)
    findings = follow_lesions(prior, fresh, History.after(prior, before, registration, days))
    notices += checks.differences(prior, before, findings, visit_of(findings)) + unlisted_notices(findings)
    findings = replace(findings, ct=checks.dated(findings.ct, date)).with_notices("followup", notices)
    inputs = (*findings.inputs, *prior.inputs, *prior.ct.source.files)
    findings = refresh(with_enhancement(with_prior_views(replace(findings, inputs=inputs), prior)))
    progress("Done", 1)
    return findings


def _unfinished(progress: Progress) -> Progress:
    """Keep a part of the job from announcing its end."""
    return lambda stage, done: progress(stage, done) if done < 1 else None
