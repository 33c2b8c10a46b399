"""Comparisons in the form in which Slicer asks for them."""

import time
from dataclasses import replace
from typing import Any

from .. import pipeline
from ..core.progress import Progress, silent
from ..core.volume import Volume
from ..evaluation.scores import Figures, evaluate
from ..evaluation.structures import of_image
from ..result.codec import Record
from ..result.findings import Findings


def figures(
    findings: Findings, reference: Volume | list[Record], name: str, structure: str | None
) -> dict[str, Figures]:
    """Run `evaluate`. The name of a plain mask's node says what it shows, as the name of a file does."""
    if isinstance(reference, Volume) and structure is None:
        return evaluate(findings, of_image(reference, name))
    return evaluate(findings, reference, structure=structure)


def seconds_to_segment(ct: Volume, progress: Progress = silent, **options: Any) -> float:
    """Time the main job alone. Call it after a first run, or the time includes loading the kernels."""
    unseen = replace(ct)  # the stages keep caches for the very object
    started = time.perf_counter()
    pipeline.segment(unseen, progress=progress, **options)
    return time.perf_counter() - started
