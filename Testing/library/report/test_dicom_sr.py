import json
import subprocess
from dataclasses import replace

import pydicom
import pytest
import scanfiles
from library.report.test_dicom_seg import DCMQI, from_dicom, needs_dcmqi
from library.shapes import ball_liver, make_grid

from LiverFuzzySegLib import InputError, measure, review
from LiverFuzzySegLib.report import dicom_seg
from LiverFuzzySegLib.report.dicom_source import tracking
from LiverFuzzySegLib.report.folder import ExportError
from LiverFuzzySegLib.report.signing import sign
from LiverFuzzySegLib.result.findings import scan_digest


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    findings = review.set_type(review.reject(ball_liver(make_grid((4, 3, 3))), 2), 3, "haemangioma")
    slices = scanfiles.dicom_slices(findings.ct)
    return from_dicom(tmp_path_factory.mktemp("scan"), slices, review.accept_all(findings))


@needs_dcmqi
def test_dcmqi_reads_each_group_with_its_figures_and_its_segment(read, tmp_path):
    read.save(tmp_path, dicom_sr=True)
    reader = DCMQI.with_stem("tid1500reader")
    arguments = ["--inputDICOM", tmp_path / "measurements.dcm", "--outputMetadata", tmp_path / "read.json"]
    subprocess.run([reader, *arguments], check=True, capture_output=True)
    content, seg = (
        json.loads((tmp_path / "read.json").read_bytes()),
        pydicom.dcmread(tmp_path / "segmentation.dcm"),
    )
    figures = {}
    for group in content["Measurements"]:
        segment = seg.SegmentSequence[group["ReferencedSegment"] - 1]
        assert group["segmentationSOPInstanceUID"] == seg.SOPInstanceUID
        assert group["TrackingUniqueIdentifier"] == segment.TrackingUID
        figures[segment.SegmentLabel] = {
            (item["quantity"]["CodeMeaning"], item["units"]["CodeValue"]): float(item["value"])
            for item in group["measurementItems"]
        }
    report = measure(read)
    assert figures.pop("Liver") == {("Volume", "ml"): report["liver"]["volume_ml"]}
    assert figures == {
        row["name"]: {
            ("Volume", "ml"): row["volume_ml"],
            ("Long axis", "mm"): row["long_axis_mm"],
            ("Short axis", "mm"): row["short_axis_mm"],
            ("Attenuation Coefficient", "[hnsf'U]"): row["mean_hu"],
        }
        for row in report["lesions"]
    }
    assert "Hemangioma" in str(content["Measurements"][2]["qualitativeEvaluations"])
    assert content["VerificationFlag"] == "UNVERIFIED"


def test_only_a_signed_report_is_verified_and_it_goes_with_its_result(read, tmp_path):
    signed = sign(read, "Ré=a\\der", impression="Stable.\nNo ascites.", date="2031-02-03")
    signed.save(tmp_path, dicom_sr=True)
    document = pydicom.dcmread(tmp_path / "measurements.dcm")
    (observer,) = document.VerifyingObserverSequence
    assert (observer.VerifyingObserverName, observer.VerificationDateTime) == ("Ré a/der^", "20310203")
    assert "Stable.\r\nNo ascites." in [
        each.TextValue for each in document.ContentSequence[-1].ContentSequence
    ]
    review.reject(signed, 1).save(tmp_path, overwrite=True, dicom_sr=True)
    document = pydicom.dcmread(tmp_path / "measurements.dcm")
    assert (document.VerificationFlag, document.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    signed.save(tmp_path, overwrite=True)
    assert not [*tmp_path.glob("*.dcm")]


def test_a_lesion_keeps_its_tracking_uid_across_dates_and_shares_it_with_no_other(read):
    other = replace(read, ct=read.ct.like(read.ct.voxels + 5))
    later = replace(other, history={"baseline": scan_digest(read.ct)})
    assert tracking(later, replace(later.lesion(1), own_name="Dome")) == tracking(read, read.lesion(1))
    uids = {tracking(each, segment)[1] for each in (read, other) for segment in each.segments}
    assert len(uids) == 2 * len(read.segments)


def test_there_is_no_structured_report_without_its_seg(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="read from DICOM"):
        ball_liver(make_grid((4, 4, 4))).save(tmp_path, dicom_sr=True)
    monkeypatch.setattr(dicom_seg, "_paint", None)
    with pytest.raises(ExportError, match="refers to the DICOM SEG"):
        read.save(tmp_path, dicom_sr=True)
    assert (tmp_path / "report.json").exists()
    assert not [*tmp_path.glob("*.dcm")]
