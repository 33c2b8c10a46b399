import subprocess
import sys
import tracemalloc

import nibabel
import numpy as np
import pytest
from scanfiles import dicom_slices, noise_scan, tilted, write_dicom, write_image

from LiverFuzzySegLib import InputError
from LiverFuzzySegLib.anatomy.scan import prepare_ct
from LiverFuzzySegLib.io import limits
from LiverFuzzySegLib.io.reading import read_volume

# Imports come first, since the address space that libraries reserve differs between machines.
CAPPED = """
import resource, sys, psutil
from LiverFuzzySegLib.cli.main import main
import LiverFuzzySegLib.pipeline, LiverFuzzySegLib.io.nifti, LiverFuzzySegLib.report.saving
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
sys.exit(main(sys.argv[1:]))
"""


def header_only(folder, size, ending):
    path, sizes = folder / f"huge{ending}", " ".join(map(str, size))
    if ending == ".nii":
        header = nibabel.Nifti2Header()
        header.set_data_shape(size)
        header.set_data_dtype(np.int16)
        header.set_data_offset(544)
        path.write_bytes(header.binaryblock + bytes(4000))
    elif ending == ".nrrd":
        path.write_text(
            f"NRRD0004\ntype: short\ndimension: 3\nsizes: {sizes}\nendian: little\nencoding: raw\n\n00"
        )
    elif ending == ".mha":
        path.write_text(f"NDims = 3\nDimSize = {sizes}\nElementType = MET_SHORT\nElementDataFile = LOCAL\n00")
    else:
        return write_dicom(folder, dicom_slices(noise_scan(3), Rows=60000, Columns=60000))[0]
    return path


@pytest.mark.parametrize("size", [(1024, 1024, 2001), (30000, 30000, 30000)])
@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha", ""])
def test_a_scan_past_the_limit_is_refused_from_its_header(tmp_path, refusal, size, ending):
    assert "the limit is 1024 x 1024 x 2000" in refusal(header_only(tmp_path, size, ending))


def test_the_largest_scan_is_accepted_where_the_memory_holds_it(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 16e9)
    limits.check_size((2000, 1024, 1024), 2)
    with pytest.raises(InputError, match="memory at hand"):
        limits.check_size((2000, 1024, 1024), 4)


def test_a_containers_cap_counts_but_its_file_cache_does_not(tmp_path, monkeypatch):
    (tmp_path / "memory.stat").write_text("anon 1000\nfile 3000\n")
    monkeypatch.setattr(limits, "_CONTAINER", tmp_path)
    for cap, free in (("5000\n", [4000]), ("max\n", [])):
        (tmp_path / "memory.max").write_text(cap)
        assert limits._free_in_container() == free


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on the address space")
def test_under_a_memory_cap_a_scan_that_does_not_fit_is_refused_from_its_header(tmp_path):
    path = header_only(tmp_path, (1024, 1024, 1500), ".nii")
    command = [sys.executable, "-c", CAPPED, "segment", path, "-o", tmp_path / "out"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 2
    assert "1024 x 1024 x 1500 voxels need 7.9 GB" in ended.stderr


def test_reading_and_straightening_make_no_float_copy(tmp_path, scan):
    large = scan.like(np.tile(scan.voxels[:1, :1], (400, 256, 7)))
    path = write_image(tmp_path / "ct.nii.gz", large)
    prepare_ct(tilted(read_volume(write_image(tmp_path / "small.nii.gz", scan))))  # for the imports
    tracemalloc.start()
    try:
        read = read_volume(path)
        assert tracemalloc.get_traced_memory()[1] < 1.2 * large.voxels.nbytes
        read.ijk_to_ras[1, 2] = 0.05
        assert prepare_ct(read).voxels.dtype == np.int16
        assert tracemalloc.get_traced_memory()[1] < 3.5 * large.voxels.nbytes
    finally:
        tracemalloc.stop()
