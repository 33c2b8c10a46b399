import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from LiverFuzzySegLib import Volume
from LiverFuzzySegLib.core.source import Source
from LiverFuzzySegLib.worker.transport import Incoming, Outgoing

_TYPES = st.sampled_from(["?", "u1", "<i2", ">i2", "<f4"])


def sent(message, path):
    outgoing = Outgoing(message)
    list(outgoing.write_arrays(path))
    assert outgoing.line.count(b"\n") == 1
    return Incoming(outgoing.line)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    arrays.arrays(_TYPES, arrays.array_shapes(min_dims=3, max_dims=3, max_side=12)), st.permutations(range(3))
)
def test_any_view_of_an_array_arrives_equal_and_only_once(tmp_path_factory, voxels, axes):
    path, view = tmp_path_factory.getbasetemp() / "arrays", voxels.transpose(axes)[::-1]
    incoming = sent({"first": view, "again": view, "other": voxels}, path)
    list(incoming.read_arrays(path))
    np.testing.assert_array_equal(incoming.message["first"], view)
    np.testing.assert_array_equal(incoming.message["other"], voxels)
    assert incoming.message["again"] is incoming.message["first"]


def test_a_large_scan_moves_in_slabs_and_its_patient_stays_off_the_disk(tmp_path):
    ct = Volume(np.ones((80, 512, 512), np.int16), np.eye(4), Source(patient_name="Quixote"))
    incoming = sent(ct, tmp_path / "arrays")
    assert len(list(incoming.read_arrays(tmp_path / "arrays"))) == 3
    assert incoming.message.voxels.min() == 1
    assert incoming.message.source.patient_name == "Quixote"
    assert (tmp_path / "arrays").read_bytes() == ct.voxels.tobytes()


def test_a_file_that_is_cut_short_is_noticed(tmp_path):
    incoming = sent(np.ones(1000), tmp_path / "arrays")
    (tmp_path / "arrays").write_bytes(b"short")
    with pytest.raises(EOFError):
        list(incoming.read_arrays(tmp_path / "arrays"))
