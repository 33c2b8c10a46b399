"""How large an image may be. Every reader asks here before it reads a voxel."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

from ..errors import InputError

LARGEST_SHAPE = (1024, 1024, 2000)
_COPIES = 2.5  # a decoder holds the voxels twice for a moment, and the stages need room after it
_CONTAINER = Path("/sys/fs/cgroup")


def check_size(shape: Sequence[int], itemsize: int) -> None:
    """Refuse an image of this shape, [k, j, i], that is past the limit or the memory at hand."""
    size = " x ".join(str(length) for length in reversed(shape))
    if min(shape) < 1:
        raise InputError(f"The image is empty: its header says {size} voxels.")
    if math.prod(shape) > math.prod(LARGEST_SHAPE):
        largest = " x ".join(str(length) for length in LARGEST_SHAPE)
        raise InputError(
            f"The image is too large: {size} voxels, where the limit is {largest}. Crop it to the abdomen."
        )
    needed, free = _COPIES * math.prod(shape) * itemsize, free_memory()
    if needed > free:
        raise InputError(
            f"The image is too large for the memory at hand: {size} voxels need {needed / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB are free. Close other programs, or crop it to the abdomen."
        )


def free_memory() -> int:
    """Return the bytes that this process can still take, within any cap on it or on its container."""
    free = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (cap := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                free.append(cap - taken)
        free += _free_in_container()
    return max(0, min(free))


def _free_in_container() -> list[int]:
    try:
        cap = int((_CONTAINER / "memory.max").read_text())
        use = dict(line.split() for line in (_CONTAINER / "memory.stat").read_text().splitlines())
    except (OSError, ValueError):  # no container, or its cap is the word "max"
        return []
    return [cap - int(use["anon"])]  # the rest is file cache, which gives way
