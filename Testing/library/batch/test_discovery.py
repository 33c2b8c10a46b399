import os
import shutil
import sys

import numpy as np
import pytest
from scanfiles import cut, dicom_slices, noise_scan, write_dicom, write_image

from LiverFuzzySegLib.batch.discovery import find_cohort

SCAN = noise_scan()
MASK = SCAN.like((SCAN.voxels > 0).astype(np.int16))


def write(root, volume, *names):
    for name in names:
        write_image(root / name, volume)


def search(root, masks=None, use_masks=True):
    return find_cohort(root, output=root / "out", masks=masks, use_masks=use_masks)


def pairs(cohort):
    return {case.name: case.liver and case.liver.name for case in cohort.cases}


def test_scans_are_paired_with_the_liver_beside_them_and_masks_are_no_cases(tmp_path):
    write(
        tmp_path, SCAN, "p2/ct.nii.gz", "p10/portal.nrrd", "p1.mha", "p3.nii", "out/p1/x.nii", ".trash/p4.nii"
    )
    write(
        tmp_path, MASK, "p2/liver.nii.gz", "p2/lesion.nii.gz", "p10/Liver.nii", "p1_liver.nrrd", "p3_seg.nii"
    )
    cohort = search(tmp_path)
    assert list(pairs(cohort).items()) == [
        ("p1", "p1_liver.nrrd"), ("p2", "liver.nii.gz"), ("p3", None), ("p10_portal", "Liver.nii"),
    ]  # fmt: skip
    assert {path.name for path in cohort.passed_over} == {"lesion.nii.gz", "p3_seg.nii"}
    assert {case.size_bytes for case in cohort.cases} == {SCAN.voxels.nbytes}
    assert set(pairs(search(tmp_path, use_masks=False)).values()) == {None}


def test_masks_in_a_folder_of_their_own(tmp_path):
    write(tmp_path, SCAN, "liver_1.nii.gz", "volume-2.nii", "volume-12.nii")
    write(tmp_path / "truth", MASK, "liver_1.nii.gz", "segmentation-2.nii")
    cohort = search(tmp_path, tmp_path / "truth")
    assert pairs(cohort) == {"liver_1": "liver_1.nii.gz", "volume-2": "segmentation-2.nii", "volume-12": None}
    assert "No mask was given" in cohort.cases[-1].note


def test_a_mask_is_never_guessed_and_a_broken_one_never_ignored(tmp_path):
    write(tmp_path, SCAN, "a/first.nii", "a/second.nii", "b/ct.nii", "c/ct.nii")
    write(tmp_path, MASK, "a/liver.nii", "b/liver.nii", "b/liver.nrrd", "c/liver.nii")
    cut(tmp_path / "c/liver.nii", 50)
    first, second, twice, broken = search(tmp_path).cases
    assert (first.liver, second.liver) == (None, None)
    assert "several scans" in second.note
    assert "several liver masks" in twice.refusal
    assert broken.liver == tmp_path / "c/liver.nii"


def test_a_broken_scan_with_a_masks_name_is_reported(tmp_path):
    write(tmp_path, SCAN, "liver_1.nii", "liver_2.nii")
    cut(tmp_path / "liver_2.nii", 50)
    assert [bool(case.refusal) for case in search(tmp_path).cases] == [False, True]


def test_each_dicom_study_is_a_case(tmp_path):
    phases = dicom_slices(SCAN, number=4) + dicom_slices(
        SCAN.like(SCAN.voxels + 1), number=4, AcquisitionNumber=2
    )
    scout = dicom_slices(SCAN, number=1, ImageType=["", "", "LOCALIZER"])[:1]
    write_dicom(tmp_path / "a", scout + dicom_slices(SCAN, number=2) + phases)
    write_dicom(tmp_path / "b/DICOM", dicom_slices(SCAN, number=5))
    shutil.copytree(tmp_path / "b/DICOM", tmp_path / "copy")
    write(tmp_path, MASK, "b/liver.nii")
    write_dicom(tmp_path / "spread/1", dicom_slices(SCAN, number=6)[:8])
    write_dicom(tmp_path / "spread/2", dicom_slices(SCAN, number=6)[8:])
    cut(write_dicom(tmp_path / "truncated", dicom_slices(SCAN, number=7))[-1], 400)
    cohort = search(tmp_path)
    plain = ["a", "copy", "spread", "truncated"]
    assert pairs(cohort) == dict.fromkeys(plain) | {"b": "liver.nii"}
    assert [len(case.files) for case in cohort.cases[:-1]] == [30, 10, 10, 10]
    assert [scan.series for scan in cohort.cases[0].scans] == ["2", "4.1", "4.2"]
    assert [case.name for case in cohort.cases if case.refusal] == ["truncated"]


def test_the_series_of_a_study_are_joined_across_folders_but_never_across_studies_or_patients(tmp_path):
    coronal = SCAN.moved(np.eye(4)[[0, 2, 1, 3]])
    for place, scan, attributes in (
        ("p1/se2", SCAN, {"number": 2}),
        ("p1/se3", SCAN, {"number": 3}),
        ("p1/coronal", coronal, {"number": 4}),
        ("later", SCAN, {"number": 5, "StudyInstanceUID": "1.2.3"}),
        ("other", SCAN, {"number": 6, "PatientID": "2"}),
    ):
        write_dicom(tmp_path / place, dicom_slices(scan, **attributes))
    cohort = search(tmp_path)
    assert {case.name: case.series for case in cohort.cases} == {"later": "5", "other": "6", "p1": "2+3"}
    assert [path.parent.name for path in cohort.passed_over] == ["coronal"]


def test_files_whose_names_differ_only_in_a_phase_are_one_case(tmp_path):
    write(tmp_path, SCAN, "p1_arterial.nii", "p1_Portal-phase.nii", "p11_arterial.nii", "p2/ct.nii")
    write(tmp_path, SCAN, "p2/arterial.nii", "p2/unenhanced.nii", "p3_native.nii", "p3_venous.nii")
    write(tmp_path, MASK, "p2/liver.nii", "p3_native_liver.nii", "p3_venous_liver.nii")
    cohort = search(tmp_path)
    assert pairs(cohort) == {"p1": None, "p2": "liver.nii", "p3": "p3_venous_liver.nii", "p11_arterial": None}
    assert [len(case.files) for case in cohort.cases] == [2, 3, 2, 1]


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that other systems do not allow")
def test_names_never_clash_and_links_never_loop(tmp_path):
    write(
        tmp_path,
        SCAN,
        "a.nii",
        "A.nrrd",
        "a/ct.nii",
        "cases.csv/ct.nii",
        "x" * 200 + ".nii",
        os.fsdecode(b"\xe9.nii"),
    )
    (tmp_path / "a/up").symlink_to(tmp_path)
    names = {name.casefold().encode() for name in pairs(search(tmp_path))}
    assert len(names) == 6
    assert b"cases.csv" not in names
    assert max(map(len, names)) <= 60
