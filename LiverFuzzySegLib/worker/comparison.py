"""What a comparison of the methods needs besides the figures."""

import time
from dataclasses import replace
from typing import Any

from .. import pipeline
from ..progress import Progress
from ..volume import Volume


def seconds_to_segment(ct: Volume, progress: Progress, **options: Any) -> float:
    """Time the main job alone. Call it after a first run, or the time includes loading the kernels."""
    unseen = replace(ct)  # the stages keep caches for the very object
    started = time.perf_counter()
    pipeline.segment(unseen, progress=progress, **options)
    return time.perf_counter() - started
