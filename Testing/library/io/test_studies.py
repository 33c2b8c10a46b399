import json
import shutil

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scanfiles import assert_same, dicom_slices, placed, write_dicom, write_image

from LiverFuzzySegLib.batch.case import Recipe, Status, run_case
from LiverFuzzySegLib.batch.discovery import find_cohort
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.io.reading import open_image, read_scans, read_study, read_volume
from LiverFuzzySegLib.phantom.study import make_study


@pytest.fixture(scope="module")
def scans():
    """The arterial and the portal phase."""
    phantom, (arterial,) = make_study((5, 3, 3), ["arterial"])
    return [each.like(each.voxels.clip(-1024)) for each in (arterial, phantom.ct)]


def write_frames(path, scans):
    voxels = np.array([scan.voxels for scan in scans])
    if path.suffix == ".gz":
        nibabel.Nifti1Image(voxels.T, scans[0].ijk_to_ras).to_filename(path)
    elif path.name.endswith(".seq.nrrd"):
        sitk.WriteImage(placed(sitk.GetImageFromArray(np.moveaxis(voxels, 0, -1), True), scans[0]), path)
    else:
        sitk.WriteImage(sitk.JoinSeries([placed(sitk.GetImageFromArray(s.voxels), s) for s in scans]), path)
    return path


def used_phases(folder):
    report = json.loads((folder / "report.json").read_bytes())
    return report["scan"]["phase"], [row["phase"] for row in report["phases"] if row["used"]]


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.seq.nrrd", "a.mha"])
def test_the_frames_of_a_4d_file_are_read_in_place(tmp_path, scans, name):
    for read, written in zip(
        read_scans(open_image(write_frames(tmp_path / name, scans))), scans, strict=True
    ):
        assert_same(read, written)


def test_a_4d_file_stands_for_its_portal_phase_unless_its_frames_are_no_phases(tmp_path, scans, refusal):
    assert_same(read_volume(write_frames(tmp_path / "a.nrrd", scans)), scans[1])
    message = refusal(write_frames(tmp_path / "b.nrrd", [scans[1]] * 2))
    assert "cannot be told apart" in message
    assert "4D image with 2 frames" in message


def test_phases_under_one_uid_are_found_in_an_archive_and_series_picks_one(tmp_path, scans):
    slices = [each for n, scan in enumerate(scans) for each in dicom_slices(scan, AcquisitionNumber=n + 1)]
    tracking = dicom_slices(scans[0], number=200, ImagePositionPatient=[0, 0, 0])[:5]
    write_dicom(tmp_path / "study", slices + tracking)
    portal, arterial = read_study(shutil.make_archive(tmp_path / "study", "zip", tmp_path / "study"))
    assert_same(portal, scans[1])
    assert_same(arterial, scans[0])
    assert portal.source.files[0].exists()
    (picked,) = read_study(tmp_path / "study", series="3.1")
    assert_same(picked, scans[0])


def test_two_studies_are_listed_and_another_patients_phase_is_refused(tmp_path, scans, refusal):
    write_dicom(tmp_path / "all/a", dicom_slices(scans[1]))
    write_dicom(tmp_path / "all/b", dicom_slices(scans[0], number=4, StudyInstanceUID="1.2.3", PatientID="2"))
    assert "Choose one with --series" in refusal(tmp_path / "all")
    assert "another patient" in refusal(tmp_path / "all/a", "--with-phase", tmp_path / "all/b")


def test_the_command_and_the_batch_take_the_same_phases(tmp_path, scans):
    arterial, portal = map(write_image, (tmp_path / "in/p_arterial.nii", tmp_path / "in/p_portal.nii"), scans)
    words = [portal, "--with-phase", arterial, "--phase", "delayed,auto", "--no-couinaud", "--no-detect"]
    assert main(["segment", *map(str, words), "-o", str(tmp_path / "one")]) == 0
    assert used_phases(tmp_path / "one") == ("delayed", ["arterial", "delayed"])
    (case,) = find_cohort(tmp_path / "in", output=tmp_path / "out", masks=None, use_masks=True).cases
    exports = {"stl": False, "dicom_seg": False}
    recipe = Recipe(settings={"couinaud": False, "detect": False}, exports=exports, liver_label=None)
    assert run_case(case, recipe, tmp_path / "out", False).status is Status.DONE
    assert used_phases(tmp_path / "out") == ("portal", ["arterial", "portal"])
