"""Following a child process in steps that never block."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..steps import Steps
from . import dependencies


def watch(
    start: Callable[..., subprocess.Popen[Any]], folder: Path, status: Callable[[str], tuple[str, float]]
) -> Steps:
    """Run a process to its end, and return its output if it failed.

    Its temporary files go into `folder`, so that a cancel leaves none.
    """
    log = folder / "log.txt"
    environment = {**os.environ, "TMPDIR": str(folder), "PYTHONIOENCODING": "utf-8"}
    with log.open("wb") as stream:
        process = start(stdout=stream, stderr=subprocess.STDOUT, env=environment)
    try:
        while process.poll() is None:
            yield status(log.read_text("utf-8", "replace"))
            yield None
    finally:
        if process.poll() is None:
            dependencies.kill(process)
    if process.returncode == 0:
        return None
    return log.read_text("utf-8", "replace")


def share_in(output: str) -> float:
    """Return the highest share that a process has printed on a line of its own."""
    return max(map(float, re.findall(r"(?m)^[01](?:\.\d+)?$", output)), default=0.0)
