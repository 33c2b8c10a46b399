import os
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scanfiles import ORIENTATIONS, assert_same, cut, reordered, tilted, write_image

from LiverFuzzySegLib import InputError, Volume, cluster
from LiverFuzzySegLib.io.reading import read_volume

FORMATS = [".nii", ".nii.gz", ".nrrd", ".mha"]


def nifti(volume, voxels=None, kind=nibabel.Nifti1Image):
    return kind((volume.voxels if voxels is None else voxels).T, volume.ijk_to_ras)


def saved(image, tmp_path):
    image.to_filename(tmp_path / "ct.nii")
    return tmp_path / "ct.nii"


@pytest.mark.parametrize("ending", [*FORMATS, ".mhd", ".nhdr", ".NII.GZ", ".Nii.Gz", ".NRRD", ".MHA"])
def test_every_format_reads_the_same_whatever_its_path(tmp_path, scan, ending):
    path = write_image(tmp_path / "Müller 肝臓" / f"foie é{ending}", scan)
    read = read_volume(str(path))
    assert_same(read, scan)
    assert read.voxels.dtype == np.int16
    assert read.voxels.flags.writeable
    assert path in read.source.files
    assert "Müller" not in repr(read)


@pytest.mark.parametrize("ending", FORMATS[1:])
def test_all_48_orientations_keep_the_anatomy_and_the_files_own_grid(tmp_path, scan, ending):
    for orientation in ORIENTATIONS:
        stored = reordered(scan, *orientation)
        read = read_volume(write_image(tmp_path / f"ct{ending}", stored))
        assert read.grid.matches(stored.grid)
        assert_same(read, scan)


@pytest.mark.parametrize("ending", FORMATS[1:])
def test_shear_and_nan_survive(tmp_path, scan, ending):
    sheared = tilted(scan.like(scan.voxels.astype(np.float32)), outside=np.nan)
    assert_same(read_volume(write_image(tmp_path / f"ct{ending}", sheared)), sheared)


@pytest.mark.parametrize(("slope", "kind"), [(1, np.int16), (0.25, np.float32)])
def test_nifti_scaling_is_applied_in_the_smallest_exact_type(tmp_path, scan, slope, kind):
    stored = (scan.voxels + 1024).astype(np.uint16)
    image = nifti(scan, stored)
    image.header.set_slope_inter(slope, -1024)
    read = read_volume(saved(image, tmp_path))
    assert_same(read, scan.like(stored * float(slope) - 1024))
    assert read.voxels.dtype == kind


def test_nifti_2_big_endian_and_double_precision(tmp_path, scan):
    assert_same(read_volume(saved(nifti(scan, kind=nibabel.Nifti2Image), tmp_path)), scan)
    assert_same(read_volume(saved(nifti(scan, scan.voxels + 0.5), tmp_path)), scan.like(scan.voxels + 0.5))
    header = nibabel.Nifti1Header(endianness=">")
    header.set_data_dtype(np.int16)
    read = read_volume(saved(nibabel.Nifti1Image(scan.voxels.T, scan.ijk_to_ras, header), tmp_path))
    assert_same(read, scan)
    assert read.voxels.dtype.isnative


def test_a_neighbouring_uncompressed_file_is_not_read_instead(tmp_path, scan):
    write_image(tmp_path / "ct.nii", scan.like(scan.voxels * 0))
    assert_same(read_volume(write_image(tmp_path / "ct.nii.gz", scan)), scan)


def test_metres_become_millimetres_if_stated_and_are_refused_if_not(tmp_path, scan, refusal):
    image = nifti(Volume(scan.voxels, np.diag([0.001, 0.001, 0.001, 1]) @ scan.ijk_to_ras))
    assert "field of view" in refusal(saved(image, tmp_path))
    image.header.set_xyzt_units("meter")
    assert_same(read_volume(saved(image, tmp_path)), scan)


@pytest.mark.parametrize(("sform_code", "qform_code"), [(1, 1), (2, 1), (2, 0), (0, 1), (0, 0)])
def test_qform_and_sform_are_chosen_as_in_slicer_with_a_warning_on_doubt(
    tmp_path, scan, sform_code, qform_code
):
    image = nifti(scan)
    image.set_qform(np.diag([-1, 1, 1, 1]) @ scan.ijk_to_ras, qform_code)
    image.set_sform(scan.ijk_to_ras, sform_code)
    path = saved(image, tmp_path)
    read, by_itk = read_volume(path), sitk.ReadImage(str(path))
    corner = np.multiply(by_itk.TransformIndexToPhysicalPoint((35, 31, 9)), (-1, -1, 1))
    np.testing.assert_allclose(read.grid.to_ras((9, 31, 35)), corner, atol=0.01)
    assert bool(read.source.notices) == (bool(sform_code) == bool(qform_code))


def test_a_sheared_sform_wins_over_the_qform_that_approximates_it(tmp_path, scan):
    image = nifti(tilted(scan))
    image.set_qform(image.affine, 1)
    assert_same(read_volume(saved(image, tmp_path)), tilted(scan))


@pytest.mark.parametrize("ending", FORMATS[1:])
def test_one_frame_of_4d_is_a_volume_and_several_are_refused(tmp_path, scan, refusal, ending):
    def write(frames):
        image = sitk.ReadImage(str(write_image(tmp_path / "3d.nrrd", scan)))
        sitk.WriteImage(sitk.JoinSeries([image] * frames), str(tmp_path / f"4d{ending}"))
        return tmp_path / f"4d{ending}"

    assert_same(read_volume(write(1)), scan)
    assert "4D image with 3 frames" in refusal(write(3))


def test_a_sequence_of_frames_stored_as_components_is_refused(tmp_path, scan, refusal):
    sitk.WriteImage(sitk.GetImageFromArray(np.stack([scan.voxels] * 2, -1)), str(tmp_path / "ct.seq.nrrd"))
    assert "2 frames" in refusal(tmp_path / "ct.seq.nrrd")


@pytest.mark.parametrize("ending", [*FORMATS[1:], ".png"])
def test_a_colour_image_is_refused(tmp_path, refusal, ending):
    colours = np.random.default_rng(0).integers(0, 255, (8, 8, 8, 3), np.uint8)
    path = tmp_path / f"colour{ending}"
    sitk.WriteImage(sitk.GetImageFromArray(colours[0] if ending == ".png" else colours, True), str(path))
    if ending == ".nii.gz":
        nibabel.Nifti1Image(colours.view([(name, "u1") for name in "RGB"])[..., 0], np.eye(4)).to_filename(
            path
        )
    assert "colour" in refusal(path)


@pytest.mark.parametrize("keep", [0, 100, 0.6, -30])
@pytest.mark.parametrize("ending", FORMATS)
def test_a_truncated_file_is_refused(tmp_path, scan, refusal, ending, keep):
    path = cut(write_image(tmp_path / "Quixote" / f"ct{ending}", scan), keep)
    assert f"{ending} file is truncated" in refusal(path)


@pytest.mark.parametrize("ending", [".nrrd", ".mha"])
def test_truncated_raw_data_is_refused(tmp_path, scan, refusal, ending):
    sitk.WriteImage(sitk.GetImageFromArray(scan.voxels), str(tmp_path / f"ct{ending}"))
    assert "truncated" in refusal(cut(tmp_path / f"ct{ending}", -2))


@pytest.mark.parametrize("ending", FORMATS[1:])
def test_one_flipped_bit_in_compressed_data_is_refused(tmp_path, scan, refusal, ending):
    path = write_image(tmp_path / f"ct{ending}", scan)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)
    assert "damaged" in refusal(path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_name_that_is_not_unicode_does_not_abort_the_interpreter(tmp_path, scan, refusal):
    name = os.fsdecode(b"foie \xe9")
    assert "Unicode" in refusal(write_image(tmp_path / f"{name}.nrrd", scan))
    assert_same(read_volume(write_image(tmp_path / f"{name}.nii", scan)), scan)


def test_what_is_no_image_is_refused(tmp_path, scan, refusal):
    (tmp_path / "notes.txt").write_text("No image. " * 50)
    assert "does not exist" in refusal(tmp_path / "absent.nii")
    assert "none of these formats" in refusal(tmp_path / "notes.txt")
    assert "no DICOM" in refusal(tmp_path)
    with pytest.raises(InputError, match="no series to choose"):
        read_volume(write_image(tmp_path / "ct.nii", scan), series=2)


@pytest.mark.parametrize(
    ("name", "mode"), [("a.png", "L"), ("a.PNG", "RGB"), ("a.jpg", "L"), ("a.jpeg", "RGB")]
)
def test_a_picture_can_be_clustered_but_not_segmented(tmp_path, refusal, name, mode):
    Image.fromarray(np.tile(np.repeat(np.uint8([30, 120, 220]), 16), (24, 1))).convert(mode).save(
        tmp_path / name
    )
    picture = read_volume(tmp_path / name)
    assert picture.voxels.shape == (1, 24, 48)
    assert cluster(picture, classes=3, smoothing_mm=0).centers == pytest.approx([30, 120, 220], abs=2)
    assert "needs a 3D CT" in refusal(tmp_path / name)
    assert "truncated" in refusal(cut(tmp_path / name, 0.6))


def test_nifti_needs_neither_itk_nor_numba(tmp_path, scan):
    code = "import sys, LiverFuzzySegLib as lfs; lfs.read_volume(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, write_image(tmp_path / "ct.nii", scan)]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "nibabel" in loaded
    assert not loaded & {"SimpleITK", "highdicom", "numba"}


@pytest.mark.parametrize("name", ["ct.nrrd", "ct.mhd", "ct.nhdr", "Leber é.nrrd", "肝.mha"])
def test_nrrd_and_metaimage_are_read_where_itk_opens_only_ascii_names(tmp_path, scan, monkeypatch, name):
    (tmp_path / "Müller").mkdir()
    path, before = write_image(tmp_path / "Müller" / name, scan), Path.cwd()
    named = sitk.ImageFileReader.SetFileName
    monkeypatch.setattr("LiverFuzzySegLib.io.itk._OPENS_ONLY_ASCII", True)
    monkeypatch.setattr(
        sitk.ImageFileReader, "SetFileName", lambda reader, text: named(reader, ascii(text)[1:-1])
    )
    assert_same(read_volume(path), scan)
    assert Path.cwd() == before


@pytest.mark.parametrize("ending", FORMATS)
def test_a_refusal_does_not_repeat_the_name_of_a_file_but_says_which_input_it_is(
    tmp_path, scan, refusal, ending
):
    whole, broken = (
        write_image(tmp_path / "ct.nii", scan),
        cut(write_image(tmp_path / f"Quixote{ending}", scan), 0.5),
    )
    assert f"liverfuzzyseg: The {ending} file is truncated" in refusal(broken)
    assert f"Mask: The {ending} file is truncated" in refusal(whole, "--liver", broken)
    assert "no series to choose" in refusal(broken, "--series", 1)
    assert "does not exist" in refusal(broken.with_name(f"Quixote 2{ending}"))
