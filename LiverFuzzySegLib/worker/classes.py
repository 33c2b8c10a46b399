"""Tissue classes in a form that Slicer's own process can receive, which has no numba."""

import time
from typing import Any

import numpy as np

from ..clustering.images import TissueClasses, cluster
from ..clustering.methods import percent_above_last
from ..core.progress import Progress, silent
from ..core.volume import Volume
from ..lesions.editing import lesion_classes
from ..result.findings import Findings

_BINS = 200
_TAIL = 0.001  # the share of voxels left off each end of the plot, so that metal does not squeeze it


def tissue_classes(
    image: Volume, mask: Volume | None, *, progress: Progress = silent, **options: Any
) -> dict[str, Any]:
    """Run `cluster`, and return its centres, history, seconds, labels, memberships and curves."""
    started = time.perf_counter()
    found = cluster(image, mask, progress=progress, **options)
    seconds = time.perf_counter() - started
    generations, memberships = found.partition.generations, []
    for index in range(len(found.centers)):
        progress("Membership maps", (index + 1) / (len(found.centers) + 1))
        memberships.append(found.membership(index))
    return {
        "centers": found.centers,
        "history": found.history,
        "convergence": percent_above_last(found.history),
        "generations": percent_above_last(generations) if generations.size else None,
        "seconds": seconds,
        "labels": found.labels,
        "memberships": memberships,
        "histogram": _histogram(found),
    }


def classes_of_lesion(findings: Findings, number: int) -> dict[str, Any]:
    """Run `lesion_classes`, and return its fields by name."""
    return dict(vars(lesion_classes(findings, number)))


def _histogram(found: TissueClasses) -> np.ndarray:
    """Return columns: the intensity, the voxels relative to the peak, and a membership for each class."""
    values, counts = found.histogram
    ends = values[np.searchsorted(np.cumsum(counts) / counts.sum(), [_TAIL, 1 - _TAIL])]
    low, high = min(ends[0], found.centers[0]), max(ends[1], found.centers[-1])
    # Bins that hold whole numbers of levels, or the plot would show a comb.
    step = np.diff(values).min()
    width = step * np.ceil((high - low) / step / _BINS)
    edges = low - step / 2 + width * np.arange((high - low + step / 2) // width + 2)
    heights, middles = np.histogram(values, edges, weights=counts)[0], edges[:-1] + width / 2
    curves = [np.interp(middles, values, each) for each in found.partition.memberships.T]
    return np.column_stack([middles, heights / heights.max(), *curves])
