"""The check that scans are of one patient and one study, as far as their files tell."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import combinations

from ..core.source import Source
from ..errors import InputError


def require_one_study(sources: Sequence[Source]) -> None:
    """Refuse scans of two patients or two dates."""
    pairs = list(combinations(sources, 2))
    if any(of_two_patients(*pair) for pair in pairs):
        raise InputError("One of the phases is a scan of another patient. Give the scans of one study.")
    if any(_days_apart(*pair) > 1 for pair in pairs):  # a study may run past midnight
        raise InputError("One of the phases was scanned on another day. To compare two dates, use follow-up.")


def of_two_patients(first: Source, second: Source) -> bool:
    """Tell whether the IDs or the names differ. What a file does not state cannot differ."""
    return _differ(first.patient_id, second.patient_id) or _differ(first.patient_name, second.patient_name)


def _days_apart(first: Source, second: Source) -> int:
    with suppress(ValueError):  # no date
        return abs(date.fromisoformat(first.study_date) - date.fromisoformat(second.study_date)).days
    return 0


def _differ(first: str, second: str) -> bool:
    """Compare letters and digits only, since systems pad and punctuate names differently."""
    plain = {re.sub(r"\W", "", each).casefold() for each in (first, second)}
    return len(plain - {""}) > 1
