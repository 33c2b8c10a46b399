"""Reading gzip in large steps.

`gzip.open` takes the interpreter's lock after every 8 KB, so it stands still while another thread imports.
"""

import io
import zlib
from typing import Any, BinaryIO

_CHUNK_BYTES = 1 << 19
_GZIP = zlib.MAX_WBITS | 16
_MEMBER_START = b"\x1f"


def inflated(file: BinaryIO) -> io.BufferedReader:
    """Return what a gzip stream holds, which starts at the file's position.

    Reading raises `zlib.error` if it is damaged, and `EOFError` if it is cut short.
    """
    return io.BufferedReader(_Inflating(file))


class _Inflating(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._start = file, file.tell()
        self._rewind()

    def _rewind(self) -> None:
        self._file.seek(self._start)
        self._inflater, self._waiting, self._position = zlib.decompressobj(_GZIP), b"", 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        wanted = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position}[whence]
        if wanted < self._position:
            self._rewind()
        while self._position < wanted and self._next(min(wanted - self._position, _CHUNK_BYTES)):
            pass
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _next(self, most: int) -> bytes:
        """Return at least one byte, unless the stream has ended."""
        data = b""
        while not data:
            packed = self._waiting or self._file.read(_CHUNK_BYTES)
            if self._inflater.eof:  # another member may follow, or padding, or bytes that ITK ignores too
                self._waiting = packed.lstrip(b"\0")
                if not packed or self._waiting[:1] not in (b"", _MEMBER_START):
                    break
                self._inflater = zlib.decompressobj(_GZIP) if self._waiting else self._inflater
                continue
            data = self._inflater.decompress(packed, most)
            self._waiting = (
                self._inflater.unused_data if self._inflater.eof else self._inflater.unconsumed_tail
            )
            if not (data or packed or self._inflater.eof):
                raise EOFError
        self._position += len(data)
        return data
