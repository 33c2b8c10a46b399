"""Messages as lines of text, with their arrays in a file.

Names, dates and reports stay in the pipe: only bare voxels ever reach the disk. Arrays move a slab
at a time, so that Slicer can draw in between, and masks move as bits.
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
        self._arrays: list[np.ndarray] = []
        self.dump(message)
        # A pipe on Windows holds 4 KB, and Slicer empties it once a tick.
        self.line = base64.b64encode(zlib.compress(buffer.getvalue(), 1)) + b"\n"

    def reducer_override(self, item: object) -> Any:
        """Stand in for a large array."""
        if not isinstance(item, np.ndarray) or item.nbytes <= _SMALL_BYTES or item.dtype.kind not in "biuf":
            return NotImplemented
        self._arrays.append(item)
        return np.empty, (item.shape, item.dtype.str)

    def write_arrays(self, path: Path) -> Generator[None, None, None]:
        """Write the arrays, pausing after each slab."""
        with path.open("wb") as file:
            for slab in _slabs(self._arrays):
                file.write((np.packbits(slab) if slab.dtype == bool else np.ascontiguousarray(slab)).data)
                yield


class Incoming(pickle.Unpickler):
    """A `message`, which is whole once its arrays are read."""

    def __init__(self, line: bytes) -> None:
        super().__init__(io.BytesIO(zlib.decompress(base64.b64decode(line))))
        self._arrays: list[np.ndarray] = []
        self.message = self.load()

    def find_class(self, module: str, name: str) -> Any:
        """Keep track of the room that is made for large arrays."""
        found = super().find_class(module, name)
        return self._empty if found is np.empty else found

    def _empty(self, shape: tuple[int, ...], dtype: str) -> np.ndarray:
        self._arrays.append(np.empty(shape, dtype))
        return self._arrays[-1]

    def read_arrays(self, path: Path) -> Generator[None, None, None]:
        """Fill the arrays, pausing after each slab."""
        if not self._arrays:
            return
        with path.open("rb") as file:
            for slab in _slabs(self._arrays):
                stored = np.empty((slab.size + 7) // 8, np.uint8) if slab.dtype == bool else slab
                if file.readinto(stored.data) != stored.nbytes:
                    raise EOFError("A temporary file was cut short.")
                if stored is not slab:
                    slab[:] = np.unpackbits(stored, count=slab.size).view(bool).reshape(slab.shape)
                yield


def _slabs(arrays: list[np.ndarray]) -> Iterator[np.ndarray]:
    for array in arrays:
        step = max(1, _SLAB_BYTES * len(array) // array.nbytes)
        for start in range(0, len(array), step):
            yield array[start : start + step]
