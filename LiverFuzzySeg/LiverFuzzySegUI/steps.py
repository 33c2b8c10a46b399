"""The form of all long work: a generator of small steps."""

from collections.abc import Generator
from typing import Any

Steps = Generator[tuple[str, float] | None, None, Any]
"""Yields None to wait for the next tick, or a stage and the share that is done to carry on when it can.

A cancel closes the generator at a yield, so steps change the scene only after their last one.
"""


def finish(steps: Steps) -> Any:
    """Take steps that never wait, all at once, and return their value."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
