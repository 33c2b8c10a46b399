"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the stage's name and the share of the job that is done. It may raise `Cancelled`."""


def silent(stage: str, done: float) -> None:
    """Report nothing."""
