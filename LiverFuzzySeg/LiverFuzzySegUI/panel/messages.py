"""Errors in words for the user."""

import logging

from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import Cancelled, InputError

from ..jobs.queue import JobError
from ..setup.dependencies import SetupError


def explain(error: Exception) -> str:
    """Return what to tell the user about the error that ended a job."""
    if isinstance(error, Cancelled):
        return _("Cancelled. Nothing was changed.")
    if isinstance(error, InputError | JobError | SetupError):
        return str(error)
    logging.error("LiverFuzzySeg failed", exc_info=error)
    return _("Something went wrong ({kind}). Slicer's error log has the details.").format(
        kind=type(error).__name__
    )
