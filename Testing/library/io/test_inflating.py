import gzip
import io
import zlib

import numpy as np
import pytest

from LiverFuzzySegLib.io import inflating


@pytest.mark.parametrize("seed", range(6))
def test_any_reads_and_seeks_give_what_gzip_gives(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(inflating, "_CHUNK_BYTES", int(rng.integers(1, 3000)))
    members = (rng.integers(0, 1 + seed**2, rng.integers(0, 40_000), np.uint8).tobytes() for _ in range(3))
    packed = b"".join(gzip.compress(each) + bytes(seed % 3) for each in members)
    file = io.BytesIO(b"header" + packed)
    file.seek(6)
    ours, theirs = inflating.inflated(file), gzip.open(io.BytesIO(packed))  # noqa: SIM115
    for position, count in rng.integers(0, 70_000, (8, 2)).tolist():
        assert (ours.seek(position), ours.read(count)) == (theirs.seek(position), theirs.read(count))
    assert ours.read() == theirs.read()


def test_a_stream_that_is_cut_or_changed_anywhere_is_refused():
    packed = gzip.compress(bytes(range(40)) * 20)
    cut = [packed[:end] for end in range(len(packed))]
    changed = [packed[:at] + bytes([packed[at] ^ 1]) + packed[at + 1 :] for at in range(10, len(packed))]
    for damaged in cut + changed:
        with pytest.raises((EOFError, zlib.error)):
            inflating.inflated(io.BytesIO(damaged)).read()


@pytest.mark.parametrize("tail", [b"\n", b"\0\0the end of a longer file"])
def test_what_follows_a_whole_stream_is_ignored_as_in_slicer(tail):
    assert inflating.inflated(io.BytesIO(gzip.compress(b"voxels") + tail)).read() == b"voxels"
