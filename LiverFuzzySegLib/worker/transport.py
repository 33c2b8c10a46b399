"""Messages as lines of text, with their arrays in a file.

Names, dates and reports stay in the pipe: only bare voxels ever reach the disk. Arrays move a slab
at a time, so that Slicer can draw in between.
"""

import base64
import io
import pickle
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np

_SMALL_BYTES = 256  # matrices and points stay in the line
_SLAB_BYTES = 16_000_000  # some 10 ms of copying


class Outgoing(pickle.Pickler):
    """A message, ready to be sent as `line` once its arrays are written."""

    def __init__(self, message: object) -> None:
        buffer = io.BytesIO()
        super().__init__(buffer)
        self._arrays: dict[int, np.ndarray] = {}
        self.dump(message)
        # A pipe on Windows holds 4 KB, and Slicer empties it once a tick.
        self.line = base64.b64encode(zlib.compress(buffer.getvalue(), 1)) + b"\n"

    def persistent_id(self, item: object) -> Any:
        """Stand in for a large array."""
        if not isinstance(item, np.ndarray) or item.nbytes <= _SMALL_BYTES or item.dtype.kind not in "biuf":
            return None
        self._arrays[id(item)] = item
        return id(item), item.shape, item.dtype.str

    def write_arrays(self, path: Path) -> Generator[None, None, None]:
        """Write the arrays, pausing after each slab."""
        with path.open("wb") as file:
            for slab in _slabs(self._arrays):
                file.write(np.ascontiguousarray(slab).data)
                yield


class Incoming(pickle.Unpickler):
    """A `message`, which is whole once its arrays are read."""

    def __init__(self, line: bytes) -> None:
        super().__init__(io.BytesIO(zlib.decompress(base64.b64decode(line))))
        self._arrays: dict[int, np.ndarray] = {}
        self.message = self.load()

    def persistent_load(self, name: Any) -> np.ndarray:
        """Make room for a large array."""
        identity, shape, dtype = name
        if identity not in self._arrays:
            self._arrays[identity] = np.empty(shape, dtype)
        return self._arrays[identity]

    def read_arrays(self, path: Path) -> Generator[None, None, None]:
        """Fill the arrays, pausing after each slab."""
        if not self._arrays:
            return
        with path.open("rb") as file:
            for slab in _slabs(self._arrays):
                if file.readinto(slab.data) != slab.nbytes:
                    raise EOFError("A temporary file was cut short.")
                yield


def _slabs(arrays: dict[int, np.ndarray]) -> Iterator[np.ndarray]:
    for array in arrays.values():
        step = max(1, _SLAB_BYTES * len(array) // array.nbytes)
        for start in range(0, len(array), step):
            yield array[start : start + step]
