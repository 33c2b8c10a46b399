import json
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
import scanfiles
import SimpleITK as sitk
from library.shapes import AXIAL, SAGITTAL, ball_liver, ellipsoid, make_grid, turned

from LiverFuzzySegLib import Findings, InputError, Role, Segment, Settings, Volume, review
from LiverFuzzySegLib.adoption import adopt
from LiverFuzzySegLib.anatomy.scan import prepare_ct
from LiverFuzzySegLib.io.masks import read_records
from LiverFuzzySegLib.io.reading import read_volume
from LiverFuzzySegLib.report.dicom_seg import write_dicom_seg

DCMQI = Path(sysconfig.get_path("scripts"), "segimage2itkimage" + ".exe" * (sys.platform == "win32"))
needs_dcmqi = pytest.mark.skipif(not DCMQI.exists(), reason="dcmqi has no wheel for this platform")


def from_dicom(folder, datasets, findings):
    scanfiles.write_dicom(folder / "ct", datasets)
    return replace(findings, ct=prepare_ct(read_volume(folder / "ct")))


def read_with_dcmqi(path):
    """Return the mask of each segment's label."""
    folder = path.parent / "dcmqi"
    folder.mkdir()
    subprocess.run(
        [DCMQI, "--inputDICOM", path, "--outputDirectory", folder], check=True, capture_output=True
    )
    masks = {}
    for (segment,) in json.loads((folder / "meta.json").read_bytes())["segmentAttributes"]:
        image, matrix = sitk.ReadImage(folder / f"{segment['labelID']}.nrrd"), np.eye(4)
        matrix[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
        matrix[:3, 3] = image.GetOrigin()
        masks[segment["SegmentLabel"]] = Volume(
            sitk.GetArrayFromImage(image) > 0, matrix * [[-1], [-1], [1], [1]]
        )
    return masks


@needs_dcmqi
@pytest.mark.parametrize(
    ("axes", "multiframe"),
    [(AXIAL, False), (-AXIAL, False), (SAGITTAL, False), (turned(AXIAL, 15, 0, 5), False), (AXIAL, True)],
)
def test_dcmqi_reads_it_back_voxel_for_voxel(tmp_path, axes, multiframe):
    findings = review.reject(ball_liver(make_grid((3.5, 2, 2.5), axes, field_mm=125)), 3)
    slices = scanfiles.dicom_slices(findings.ct)
    datasets = [scanfiles.enhanced(slices)] if multiframe else slices
    findings = from_dicom(tmp_path, datasets, findings)
    findings.save(tmp_path / "out", dicom_seg=True)
    masks, grid = read_with_dcmqi(tmp_path / "out" / "segmentation.dcm"), findings.ct.grid
    assert list(masks) == ["Liver", "Lesion 1", "Lesion 2", "Lesion 4", "Portal vein", "Hepatic vein"]
    for segment in findings.segments:
        assert not segment.counted or np.array_equal(masks[segment.name].on(grid), segment.mask.on(grid))
    seg = pydicom.dcmread(tmp_path / "out" / "segmentation.dcm")
    assert (seg.PatientID, seg.FrameOfReferenceUID) == (scanfiles.PATIENT_ID, slices[0].FrameOfReferenceUID)
    derivations = (frame.DerivationImageSequence[0] for frame in seg.PerFrameFunctionalGroupsSequence)
    referred = {each.SourceImageSequence[0].ReferencedSOPInstanceUID for each in derivations}
    assert referred <= {dataset.SOPInstanceUID for dataset in datasets}


@pytest.mark.parametrize("kind", ["tilted", "uneven"])
def test_a_resampled_scan_gets_its_seg_on_the_source_images(tmp_path, kind):
    ct = ball_liver(make_grid((4, 2, 2))).ct
    slices = scanfiles.dicom_slices(scanfiles.tilted(ct) if kind == "tilted" else ct)
    slices = slices if kind == "tilted" else slices[:14] + slices[14::2]
    scanfiles.write_dicom(tmp_path / "ct", slices)
    ct = prepare_ct(read_volume(tmp_path / "ct"))
    assert ct.source.notices
    liver = Segment(Role.LIVER, ellipsoid(ct.grid, (5, -8, 3), 60))
    write_dicom_seg(tmp_path / "seg.dcm", Findings(ct, (liver,)), [liver])
    seg = pydicom.dcmread(tmp_path / "seg.dcm")
    by_uid = {each.SOPInstanceUID: each for each in slices}
    for frame, pixels in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        source = by_uid[frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID]
        rows, columns = np.indices(pixels.shape)
        lps = np.array(source.ImagePositionPatient, float) + np.stack([2 * columns, 2 * rows, 0 * rows], -1)
        radius = np.linalg.norm(lps - (-5, 8, 3), axis=-1)
        assert pixels[radius < 27.5].all()
        assert not pixels[radius > 32.5].any()
    assert seg.NumberOfFrames > 10


def test_names_in_any_script_survive_and_no_warning_quotes_the_patient(tmp_path, recwarn):
    findings = ball_liver(make_grid((4, 4, 4)))
    slices = scanfiles.dicom_slices(findings.ct, SpecificCharacterSet="ISO_IR 100", PatientName="Müller")
    for dataset in slices:
        del dataset.AccessionNumber, dataset.PatientSex
    findings = from_dicom(tmp_path, slices, findings)
    findings = findings.with_segments(replace(findings.lesion(1), own_name="肝" * 30))
    write_dicom_seg(tmp_path / "seg.dcm", findings, findings.segments)
    assert not recwarn.list
    assert pydicom.dcmread(tmp_path / "seg.dcm").PatientName == "Müller"
    assert read_records(tmp_path / "seg.dcm", findings.ct)[1].name == "肝" * 21


def test_images_that_are_gone_are_a_clear_refusal(tmp_path):
    findings = ball_liver(make_grid((4, 4, 4)))
    findings = from_dicom(tmp_path, scanfiles.dicom_slices(findings.ct), findings)
    findings.ct.source.files[3].unlink()
    with pytest.raises(InputError, match="moved or deleted"):
        findings.save(tmp_path / "out", dicom_seg=True)


def test_marks_come_back_and_a_published_recipe_says_what_it_is_for(tmp_path):
    findings = review.mark(review.mark(ball_liver(make_grid((4, 3, 3))), 1, "target"), 2, "cyst")
    findings = from_dicom(tmp_path, scanfiles.dicom_slices(findings.ct), findings)
    write_dicom_seg(
        tmp_path / "seg.dcm", replace(findings, settings=Settings(as_published=True)), findings.segments
    )
    back = adopt(findings.ct, read_records(tmp_path / "seg.dcm", findings.ct))
    assert [lesion.mark for lesion in back.lesions][:3] == ["target", "cyst", "none"]
    assert "for comparison only" in pydicom.dcmread(tmp_path / "seg.dcm").SeriesDescription
