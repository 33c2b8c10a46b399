"""Signing the report."""

import datetime
from dataclasses import replace

from .. import review
from ..errors import InputError
from ..result.findings import Findings, State
from ..result.signature import fingerprint
from ..summary import up_to_date
from .wording import counted

LONGEST_NAME = 64  # as in DICOM


def sign(
    findings: Findings, reader: str, *, impression: str | None = None, date: str | None = None
) -> Findings:
    """Sign the findings as they are now. Any later change withdraws the signature.

    Parameters
    ----------
    impression
        Replaces the one that the findings hold.
    date
        As YYYY-MM-DD; by default today.
    """
    if not (name := review.checked_line(reader, "The reader's name", LONGEST_NAME)):
        raise InputError("Give the reader's name to sign.")
    try:
        day = datetime.date.today() if date is None else datetime.date.fromisoformat(str(date))
    except ValueError as error:
        raise InputError("Give the date of the signature as YYYY-MM-DD.") from error
    if left := sum(
        each.state is State.UNREVIEWED and bool(each.mask.voxels.any()) for each in findings.lesions
    ):
        raise InputError(f"{counted(left, 'lesion')} still to review. Accept or reject each, and then sign.")
    if impression is not None:
        findings = review.set_impression(findings, impression)
    reading = replace(findings.reading, reader=name, date=day.isoformat())
    findings = replace(up_to_date(findings), reading=reading)
    return replace(findings, reading=replace(reading, fingerprint=fingerprint(findings)))
