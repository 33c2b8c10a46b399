"""A child process that fetches a file: `download URL SHA256 FILE`. It prints the share that has arrived."""

import hashlib
import sys
import urllib.request
from pathlib import Path

_SILENCE_SECONDS = 60
_CHUNK_BYTES = 1 << 20

if __name__ == "__main__":
    url, expected, name = sys.argv[1:]
    digest = hashlib.sha256()
    with urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as reply, Path(name).open("wb") as file:
        size = int(reply.headers.get("Content-Length") or sys.maxsize)
        while chunk := reply.read(_CHUNK_BYTES):
            file.write(chunk)
            digest.update(chunk)
            print(f"{min(file.tell() / size, 1):.2f}")
    if digest.hexdigest() != expected:
        sys.exit("The file that arrived is not the expected one.")
