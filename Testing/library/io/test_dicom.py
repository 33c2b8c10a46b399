import copy
import gc
import io
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet
from pydicom.tag import Tag
from scanfiles import (
    ORIENTATIONS,
    PATIENT,
    PATIENT_ID,
    assert_same,
    compressed,
    cut,
    dicom_slices,
    enhanced,
    noise_scan,
    reordered,
    tilted,
    write_dicom,
    write_image,
)

from LiverFuzzySegLib import InputError, Volume
from LiverFuzzySegLib.io.archives import Unpacked
from LiverFuzzySegLib.io.reading import read_volume
from LiverFuzzySegLib.measurements.axes import measurable_from_mm
from LiverFuzzySegLib.report.dicom_seg import source_images

SYNTAXES = [
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLosslessSV1,
    uid.JPEG2000Lossless,
    uid.JPEGLSLossless,
]
SLOPES = [1, 0.5, 0.25, 0.125, 1] * 2


def moved(volume, mm):
    return Volume(volume.voxels, volume.ijk_to_ras + np.outer([0, 0, mm, 0], [0, 0, 0, 1]))


def test_a_folder_of_unsorted_files_fills_the_source(tmp_path, scan):
    paths = write_dicom(tmp_path / "Quixote é 肝", dicom_slices(scan))
    read = read_volume(tmp_path)
    assert_same(read, scan)
    assert read.voxels.dtype == np.int16
    source = read.source
    assert (source.modality, source.patient_name, source.patient_id) == ("CT", PATIENT, PATIENT_ID)
    assert (source.files, source.image_numbers) == (tuple(paths), tuple(range(1, 11)))
    assert "Quixote" not in repr(read)


@pytest.mark.parametrize("orientation", ORIENTATIONS[::5])
def test_feet_first_prone_and_reformatted_series_keep_the_anatomy(tmp_path, scan, orientation):
    write_dicom(tmp_path, dicom_slices(reordered(scan, *orientation)))
    assert_same(read_volume(tmp_path), scan)


def test_nested_folders_stray_files_and_copies(tmp_path, scan):
    slices = dicom_slices(scan)
    first = write_dicom(tmp_path / "a", slices[:4])[0]
    write_dicom(tmp_path / "b" / "c", slices[4:])
    shutil.copy(first, tmp_path / "copy.dcm")
    for name, content in (("README", b"Open the viewer. " * 20), ("LOCKFILE", b""), ("._IM1", b"\0\5")):
        (tmp_path / "a" / name).write_bytes(content)
    assert_same(read_volume(tmp_path), scan)


def test_a_disc_is_read_from_its_folder_or_its_dicomdir(tmp_path, scan):
    disc = FileSet()
    for dataset in dicom_slices(scan, StudyTime="101500", StudyID="1"):
        disc.add(dataset)
    disc.write(tmp_path)
    assert_same(read_volume(tmp_path), scan)
    assert_same(read_volume(tmp_path / "DICOMDIR"), scan)


def test_one_slice_stands_for_its_own_series(tmp_path, scan):
    write_dicom(tmp_path, dicom_slices(noise_scan(12, seed=1), number=2), "A")
    assert_same(read_volume(write_dicom(tmp_path, dicom_slices(scan), "B")[4]), scan)


def test_a_lone_slice_is_read_but_not_segmented(tmp_path, scan, refusal):
    path = write_dicom(tmp_path, dicom_slices(scan)[:1])[0]
    np.testing.assert_array_equal(read_volume(path).voxels, scan.voxels[:1])
    assert "3D CT" in refusal(path)


def test_files_without_a_preamble(tmp_path, scan):
    for index, dataset in enumerate(dicom_slices(scan)):
        dataset.file_meta = FileMetaDataset()
        dataset.save_as(tmp_path / str(index), implicit_vr=True)
    assert_same(read_volume(tmp_path), scan)


@pytest.mark.parametrize("syntax", [None, *SYNTAXES])
@pytest.mark.parametrize("multi_frame", [False, True])
def test_every_compression_with_a_slope_for_each_slice(tmp_path, scan, syntax, multi_frame):
    exact = scan.like(scan.voxels + np.array(SLOPES)[:, None, None])
    datasets = dicom_slices(exact, slopes=SLOPES)
    if multi_frame:
        datasets = [enhanced([datasets[k] for k in np.random.default_rng(0).permutation(10)])]
    paths = write_dicom(tmp_path, [compressed(each, syntax) if syntax else each for each in datasets])
    assert_same(read_volume(paths[0]), exact)


def test_signed_padding_in_lossless_jpeg(tmp_path, scan):
    padded = scan.like(np.where(scan.voxels < -900, -3024, scan.voxels).astype(np.int16))
    datasets = dicom_slices(scan, RescaleIntercept=0)
    for dataset, pixels in zip(datasets, padded.voxels, strict=True):
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
    write_dicom(tmp_path, [compressed(dataset, uid.JPEGLosslessSV1) for dataset in datasets])
    assert_same(read_volume(tmp_path), padded)


def test_a_scout_a_dose_report_and_a_pet_do_not_hide_the_ct(tmp_path, scan):
    scouts = dicom_slices(
        reordered(scan, (1, 0, 2), (1, 1, 1)), number=1, ImageType=["ORIGINAL", "", "LOCALIZER"]
    )
    pages = dicom_slices(
        scan, number=999, SOPClassUID=uid.SecondaryCaptureImageStorage, ImageType=["DERIVED"]
    )
    for page in pages:
        del page.ImagePositionPatient, page.ImageOrientationPatient
    report = dicom_slices(scan, number=501, Modality="SR", SOPClassUID=uid.XRayRadiationDoseSRStorage)[0]
    del report.PixelData, report.Rows, report.Columns
    pet = dicom_slices(noise_scan(12), number=7, Modality="PT")
    write_dicom(tmp_path, [*scouts[:3], *pages[:4], report, *pet, *dicom_slices(scan)])
    assert_same(read_volume(tmp_path), scan)


def test_several_series_are_listed_and_chosen_by_number_uid_or_description(tmp_path, scan, refusal):
    portal = dicom_slices(scan, number=10, SeriesDescription="Portal", AcquisitionTime="101610.5")
    write_dicom(
        tmp_path, dicom_slices(noise_scan(12, seed=1), number=2, SeriesDescription="Arterial") + portal
    )
    assert refusal(tmp_path).splitlines()[1:] == [
        "  2: 'Arterial', CT, 12 slices, 10:15:00",
        "  10: 'Portal', CT, 10 slices, 10:16:10",
    ]
    assert "no series '4'. Choose one with --series" in refusal(tmp_path, "--series", 4)
    for choice in (10, "portal", portal[0].SeriesInstanceUID):
        assert_same(read_volume(tmp_path, series=choice), scan)


@pytest.mark.parametrize(
    ("shift_mm", "attributes", "numbers"),
    [
        (0, {"AcquisitionNumber": 2}, range(1, 11)),
        (0, {"AcquisitionTime": "101545"}, range(1, 11)),
        (1.25, {"AcquisitionNumber": 2}, range(11, 21)),
        (0, {}, range(11, 21)),
        (0, {}, range(20, 10, -1)),
        (7.5, {}, range(11, 21)),
        (1.25, {}, range(11, 21)),
        (0, {}, range(2, 21, 2)),
    ],
)
def test_two_phases_under_one_uid_are_never_interleaved(
    tmp_path, scan, refusal, shift_mm, attributes, numbers
):
    later = moved(noise_scan(seed=1), shift_mm)
    first, second = dicom_slices(scan), dicom_slices(later, **attributes)
    for early, late, number in zip(first, second, numbers, strict=True):
        late.InstanceNumber = number
        if numbers.step == 2:
            early.InstanceNumber = number - 1
    write_dicom(tmp_path, first + second)
    assert "3.2: 'Abdomen', CT, 10 slices" in refusal(tmp_path)
    assert "3.1: " in refusal(tmp_path, "--series", 3)
    assert_same(read_volume(tmp_path, series="3.1"), scan)
    assert_same(read_volume(tmp_path, series="3.2"), later)


def test_phases_that_nothing_tells_apart_are_refused(tmp_path, scan, refusal):
    write_dicom(tmp_path, dicom_slices(scan) + dicom_slices(noise_scan(seed=1)))
    assert "positions repeat" in refusal(tmp_path)


def test_acquisitions_that_continue_each_other_are_one_scan(tmp_path, scan):
    write_dicom(tmp_path, dicom_slices(scan)[:5] + dicom_slices(scan, AcquisitionNumber=2)[5:])
    assert_same(read_volume(tmp_path), scan)


def test_gantry_tilt_is_kept_as_a_shear(tmp_path, scan):
    write_dicom(tmp_path, dicom_slices(tilted(scan)))
    read = read_volume(tmp_path)
    assert_same(read, tilted(scan))
    assert read.grid.voxel_ml == pytest.approx(scan.grid.voxel_ml)


def test_rounded_positions_and_cosines_are_not_resampled(tmp_path, scan):
    datasets = dicom_slices(scan, ImageOrientationPatient=[1, 0.002, 0, 0.002, 1, 0])
    for k, dataset in enumerate(datasets[1:-1]):
        dataset.ImagePositionPatient[2] += 0.1 * (-1) ** k
    write_dicom(tmp_path, datasets)
    read = read_volume(tmp_path)
    np.testing.assert_array_equal(read.voxels, scan.voxels)
    assert not read.source.notices


@pytest.mark.parametrize(
    "steps",
    [
        [2] * 8 + [4] * 8,
        [5] * 5 + [2] * 9 + [5] * 5,
        [2, 3, 2, 3, 3, 2, 3],
        [2, 4] * 6,
        [3] * 5 + [4] + [3] * 5,
    ],
)
def test_uneven_slices_are_resampled_from_their_true_positions(tmp_path, scan, steps):
    levels = np.cumsum([0, *steps])
    datasets = dicom_slices(scan.like(np.zeros((len(levels), 4, 4), np.int16) + 10 * levels[:, None, None]))
    for dataset, level in zip(datasets, levels, strict=True):
        dataset.ImagePositionPatient[2] = float(level)
    write_dicom(tmp_path, datasets)
    read = read_volume(tmp_path)
    heights = read.grid.to_ras(np.outer(range(len(read.voxels)), (1, 0, 0)))[:, 2]
    assert heights[[0, -1]] == pytest.approx(levels[[0, -1]])
    np.testing.assert_allclose(read.voxels[:, 0, 0], 10 * heights, atol=0.51)
    assert len(read.source.image_numbers) == len(read.voxels)
    assert [notice.code for notice in read.source.notices] == ["scan-uneven-slices"]


@pytest.mark.parametrize("lost", [[1], [9], [18], [5, 6, 7], [4, 6], [3, 9, 15]])
@pytest.mark.parametrize("renumbered", [False, True])
def test_missing_slices_are_refused_and_the_gap_is_named(tmp_path, refusal, lost, renumbered):
    kept = [dataset for k, dataset in enumerate(dicom_slices(noise_scan(20))) if k not in lost]
    for number, dataset in enumerate(kept if renumbered else [], 1):
        dataset.InstanceNumber = number
    write_dicom(tmp_path, kept)
    message = refusal(tmp_path)
    assert "missing" in message
    assert f"between images {lost[0]} and" in message


def test_a_missing_frame_is_refused(tmp_path, scan, refusal):
    datasets = dicom_slices(scan)
    assert "gap of 5 mm" in refusal(write_dicom(tmp_path, [enhanced(datasets[:4] + datasets[5:])])[0])


@pytest.mark.parametrize("syntax", [None, uid.JPEGLosslessSV1])
def test_an_end_slice_that_is_cut_anywhere_is_refused_by_name(tmp_path, syntax, refusal):
    datasets = dicom_slices(noise_scan(4), ImageType="")
    last = write_dicom(tmp_path, [compressed(each, syntax) if syntax else each for each in datasets])[-1]
    whole = last.read_bytes()
    for keep in (*range(0, 1200, 17), len(whole) - 40):
        last.write_bytes(whole[:keep])
        with pytest.raises(InputError, match=f"'{last.name}'. is truncated"):
            read_volume(tmp_path)
    assert last.name in refusal(tmp_path)
    last.rename(last.with_name("Quixote_4.dcm"))
    assert "DICOM image 4 is truncated" in refusal(tmp_path)


def test_frames_without_positions_are_refused(tmp_path, scan, refusal):
    film = dicom_slices(scan)[0]
    film.set_pixel_data(scan.voxels, "MONOCHROME2", 16)
    assert "films" in refusal(write_dicom(tmp_path, [film])[0])


def test_a_broken_slice_of_another_series_does_no_harm(tmp_path, scan):
    cut(write_dicom(tmp_path / "other", dicom_slices(scan, number=2))[0], 300)
    write_dicom(tmp_path / "own", dicom_slices(scan))
    assert_same(read_volume(tmp_path, series=3), scan)


@pytest.mark.parametrize(("modality", "said"), [("MR", "an MR image"), ("PT", "a PET image")])
def test_other_modalities_are_refused_by_name(tmp_path, scan, refusal, modality, said):
    write_dicom(tmp_path, dicom_slices(scan, Modality=modality))
    assert said in refusal(tmp_path)


def test_a_long_run_of_missing_slices_does_not_pass_for_uneven_spacing(tmp_path, refusal):
    kept = [each for k, each in enumerate(dicom_slices(noise_scan(40))) if not 8 < k < 32 or k % 4 == 0]
    write_dicom(tmp_path, kept)
    assert "gap of 10 mm between images 9 and 13" in refusal(tmp_path)
    for number, dataset in enumerate(kept, 1):
        dataset.InstanceNumber = number
    write_dicom(tmp_path, kept)
    uneven = read_volume(tmp_path)
    assert (uneven.spacing[0], measurable_from_mm(uneven)) == pytest.approx((2.5, 20))


@pytest.mark.parametrize(
    ("again", "attributes"), [([4], {}), ([2, 3, 4], {"AcquisitionNumber": 2}), (range(10), {})]
)
def test_images_that_were_sent_again_are_no_phase(tmp_path, scan, again, attributes):
    copies = dicom_slices(scan, **attributes)
    write_dicom(tmp_path, dicom_slices(scan) + [copies[k] for k in again])
    assert_same(read_volume(tmp_path), scan)


def test_phases_that_share_only_blank_slices_stay_whole(tmp_path, scan):
    later = noise_scan(seed=1)
    later.voxels[:3] = scan.voxels[:3]
    write_dicom(tmp_path, dicom_slices(scan) + dicom_slices(later, AcquisitionNumber=2))
    assert_same(read_volume(tmp_path, series="3.2"), later)


def test_a_series_uid_for_each_slice(tmp_path, scan):
    datasets = dicom_slices(scan)
    for dataset in datasets:
        dataset.SeriesInstanceUID = uid.generate_uid()
    paths = write_dicom(tmp_path, datasets)
    for path in (tmp_path, paths[3]):
        assert_same(read_volume(path), scan)


@pytest.mark.parametrize(
    ("keyword", "text"),
    [
        ("PixelSpacing", b"0,75\\0,875"),
        ("SliceThickness", b"2,5 "),
        ("SliceThickness", b"thin"),
        ("InstanceNumber", b"n/a "),
    ],
)
def test_a_decimal_comma_and_a_needless_tag_that_is_no_number(tmp_path, scan, keyword, text):
    datasets = dicom_slices(scan)
    for each in datasets:
        each[keyword] = RawDataElement(Tag(keyword), each[keyword].VR, len(text), text, 0, False, True)
        each.set_original_encoding(False, True, each._character_set)  # or pydicom would parse it to write it
    write_dicom(tmp_path, datasets)
    assert_same(read_volume(tmp_path), scan)


def test_a_dicom_seg_gets_a_thickness_that_the_images_lack(tmp_path, scan):
    write_dicom(tmp_path, dicom_slices(scan, SliceThickness=None))
    assert {image.SliceThickness for image in source_images(read_volume(tmp_path))} == {2.5}


def test_signed_pixels_in_a_jpeg_2000_stream_that_is_marked_unsigned(tmp_path, scan):
    datasets = dicom_slices(scan, RescaleIntercept=0)
    for dataset, pixels in zip(datasets, scan.voxels, strict=True):
        stream = io.BytesIO()
        # Pillow writes only 16 bits, so make up for its level shift and then declare 13.
        Image.fromarray(pixels.view(np.uint16) % 2**13 + 2**15 - 2**12).save(stream, "JPEG2000", no_jp2=True)
        stream.getbuffer()[42] = 13 - 1
        dataset.set_pixel_data(pixels, "MONOCHROME2", 13)
        compressed(dataset, uid.RLELossless).PixelData = encapsulate([stream.getvalue()])
        dataset.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    write_dicom(tmp_path, datasets)
    assert_same(read_volume(tmp_path), scan)


def test_a_file_that_is_whole_is_not_called_damaged(tmp_path, scan, refusal):
    datasets = [compressed(each, uid.RLELossless) for each in dicom_slices(scan)]
    unplaced = copy.deepcopy(datasets)
    del unplaced[0].ImagePositionPatient
    write_dicom(tmp_path / "unplaced", unplaced)
    assert "does not say where it lies" in refusal(tmp_path / "unplaced")
    for dataset in datasets:
        dataset.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    write_dicom(tmp_path / "film", datasets)
    assert "compressed as 'MPEG2 Main Profile" in refusal(tmp_path / "film")


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, file in files.items():
            archive.writestr(name, file.read_bytes())
    return path


def test_an_archive_is_unpacked_in_one_folder_for_as_long_as_its_scan_lives(tmp_path, scan, monkeypatch):
    (temporary := tmp_path / "deep" / "temporary").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    paths = write_dicom(tmp_path / "files", dicom_slices(scan))
    read = read_volume(zipped(tmp_path / "study.ZIP", {f"../../{path.name}": path for path in paths}))
    assert_same(read, scan)
    assert len(source_images(read)) == len(paths)
    del read
    assert list((tmp_path / "deep").rglob("*")) == [temporary]
    image = write_image(tmp_path / "ct.nii", scan)
    assert_same(
        read_volume(zipped(tmp_path / "one.zip", {"a/ct.nii": image, "__MACOSX/a/ct.nii": image})), scan
    )


def test_what_a_killed_run_unpacked_is_removed_by_the_next(tmp_path, scan, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    archive = zipped(tmp_path / "one.zip", {"ct.nii": write_image(tmp_path / "ct.nii", scan)})
    living = Unpacked(archive)
    code = "import os, sys, LiverFuzzySegLib.io.archives as a; kept = a.Unpacked(sys.argv[1]); os._exit(0)"
    subprocess.run(
        [sys.executable, "-c", code, archive], env=os.environ | {"TMPDIR": str(temporary)}, check=True
    )
    assert len(list(temporary.iterdir())) == 2
    read_volume(archive)
    gc.collect()
    assert list(temporary.iterdir()) == [living.folder]


def test_an_archive_that_is_cut_ambiguous_or_too_large_is_refused(tmp_path, scan, refusal, monkeypatch):
    image = write_image(tmp_path / "ct.nii", scan)
    two = zipped(tmp_path / "two.zip", {"Quixote 1.nii": image, "Quixote 2.nii": image})
    assert "2 other scans" in refusal(two)
    assert "truncated" in refusal(cut(zipped(tmp_path / "cut.zip", {"ct.nii": image}), 0.5))
    monkeypatch.setattr("LiverFuzzySegLib.io.archives._MOST_BYTES", image.stat().st_size)
    assert "too large to unpack" in refusal(two)
