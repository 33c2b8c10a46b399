"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the stage's name and the share of the job that is done. It may raise `Cancelled`."""


def silent(stage: str, done: float) -> None:
    """Report nothing."""


def within(progress: Progress, start: float, stop: float) -> Progress:
    """Return the callback for a part that takes up `start` to `stop` of the whole job."""
    return lambda stage, done: progress(stage, start + done * (stop - start))
