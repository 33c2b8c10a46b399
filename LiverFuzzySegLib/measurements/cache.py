"""Measurements remembered by what they were made from, so that none can be stale."""

import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

_Value = TypeVar("_Value")

MOST_BYTES = 64 * 2**20  # the surfaces of a few livers with their veins
_ENTRY_BYTES = 1024  # what a key and a handful of numbers are taken to cost

_entries: OrderedDict[Hashable, Any] = OrderedDict()
_held_bytes = 0
_lock = threading.Lock()


def remembered(key: Hashable, compute: Callable[[], _Value]) -> _Value:
    """Return `compute()`, or what it returned before for this key.

    The key must name the measurement and everything that it depends on. A value counts with its
    `nbytes`, if it has that attribute, and those that were used longest ago make room.
    """
    global _held_bytes
    with _lock:
        if key in _entries:
            _entries.move_to_end(key)
            return _entries[key]
    value = compute()
    with _lock:
        if key not in _entries:
            _entries[key] = value
            _held_bytes += _cost(value)
        while _held_bytes > MOST_BYTES:
            _held_bytes -= _cost(_entries.popitem(last=False)[1])
    return value


def content(voxels: np.ndarray) -> Hashable:
    """Return a key for the values in an array, which its owner may have changed in place."""
    checksum = 0
    for plane in voxels:
        checksum = zlib.crc32(np.ascontiguousarray(plane).data, checksum)
    return voxels.shape, voxels.dtype.str, checksum


def _cost(value: object) -> int:
    return _ENTRY_BYTES + getattr(value, "nbytes", 0)
