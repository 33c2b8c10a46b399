"""The two ways in which a job ends early without a fault of the program."""


class InputError(ValueError):
    """The input is refused. The message names the cause and the remedy, and no patient."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the job."""
