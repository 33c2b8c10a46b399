"""What a command shows while it works."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.progress import Progress, silent


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """Yield a callback that keeps one line up to date on a terminal, and says when kernels compile."""
    from ..core.jit import on_first_compilation
    from ..io.stored import STDERR_LOCK

    def show(stage: str, done: float) -> None:
        print(f"\r{done:4.0%} {stage:<40}", end="", file=sys.stderr, flush=True)

    def announce() -> None:
        with STDERR_LOCK:
            print(
                "\rCompiling kernels for this computer. Later runs will not have to wait.",
                file=sys.stderr,
                flush=True,
            )

    visible = sys.stderr.isatty()
    with on_first_compilation(announce):
        try:
            yield show if visible else silent
        finally:
            if visible:
                print(f"\r{'':45}\r", end="", file=sys.stderr, flush=True)
