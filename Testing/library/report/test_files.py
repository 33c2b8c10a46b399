import csv
import gzip
import importlib.util
import json
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from library.shapes import AXIAL, SAGITTAL, ball_liver, make_grid, turned

from LiverFuzzySegLib import Findings, InputError, Role, Segment, Volume, review
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.core.source import Notice, Source
from LiverFuzzySegLib.io.masks import read_records
from LiverFuzzySegLib.report import voxel_files
from LiverFuzzySegLib.report.folder import RESULT_FILES, WriteError
from LiverFuzzySegLib.report.signing import sign
from LiverFuzzySegLib.report.surfaces import write_stl
from LiverFuzzySegLib.report.tables import inert
from LiverFuzzySegLib.report.text import plain_text
from LiverFuzzySegLib.result import codec
from LiverFuzzySegLib.summary import measure

MARKUP = '=1+1</style><script>"é肝"</script>\\n'
PATIENT = Source(
    patient_name="Doe^Jane", patient_id="K4711", study_date="20010203", study_description=MARKUP,
    series_description="Venous of Doe", series_number="7",
)  # fmt: skip


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def reading():
    findings = ball_liver()
    findings = review.reject(review.mark(review.mark(findings, 1, "target"), 2, "cyst"), 3)
    findings = findings.with_segments(replace(findings.lesion(4), own_name=MARKUP))
    return replace(
        findings, ct=replace(findings.ct, source=PATIENT), notices=(Notice("vessels-x", "Faint | 5%."),)
    )


@pytest.fixture(scope="module")
def out(reading, tmp_path_factory):
    folder = tmp_path_factory.mktemp("result") / "résultat 肝"
    reading.save(folder)
    return folder


def write_ct(path, ct):
    nibabel.Nifti1Image(ct.voxels.T, ct.ijk_to_ras).to_filename(path)
    return str(path)


def test_every_output_has_the_same_numbers(reading, out):
    assert {path.name for path in out.iterdir()} == set(RESULT_FILES)
    report, page = json.loads((out / "report.json").read_bytes()), Page(out / "report.html").text
    assert report == measure(reading)
    text = (out / "report.txt").read_text(encoding="utf-8")
    assert text == plain_text(reading)
    with (out / "lesions.csv").open(encoding="utf-8", newline="") as file:
        table = list(csv.DictReader(file))
    for row, cells in zip(report["lesions"], table, strict=True):
        assert all(float(cells[key]) == row[key] for key in ("long_axis_mm", "volume_ml", "mean_hu"))
        assert f"{row['long_axis_mm']} x {row['short_axis_mm']} mm" in text
        assert f"{row['long_axis_mm']} \N{MULTIPLICATION SIGN} {row['short_axis_mm']} mm" in page
    for words in (page, text):
        assert f"{report['liver']['volume_ml']:.0f} ml" in words
        assert "Unreviewed: 1 of 3 lesions and the outline of the liver" in words
        assert all(each in words for each in ("Faint | 5%.", "Research software", "One contrast phase"))
        assert not any(each in words for each in ("Lesion 3", "Rejected"))


def test_the_page_needs_no_other_file_and_names_stay_text(out):
    page = Page(out / "report.html")
    assert all(link.startswith(("data:image/", "#")) for link in page.links)
    assert sum(link.startswith("data:") for link in page.links) == 2 + 2 * 3 + 6
    assert "script" not in page.tags
    assert MARKUP in page.text
    assert "'=1+1" in (out / "lesions.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@SUM(A1)", "\t=1", "\r1", "  =1"])
def test_no_text_becomes_a_formula(text):
    assert inert(text) == f"'{text}"
    assert [inert(cell) for cell in (-1.5, "Lesion-1", None)] == [-1.5, "Lesion-1", None]


def test_the_patient_is_named_only_on_request(reading, out, tmp_path):
    for path in out.iterdir():
        assert not any(
            word in path.read_bytes() for word in (b"Doe^", b"Doe,", b"of Doe", b"K4711", b"2001-02")
        )
    reading.save(tmp_path, identified=True)
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    for words in (page.text, plain_text(reading, identified=True)):
        assert all(each in words for each in ("Doe, Jane, ID K4711", "2001-02-03", "7, Venous of Doe"))


def test_a_liver_without_lesions_or_veins_has_a_report(reading, tmp_path):
    review.confirm_liver(Findings(reading.ct, (reading.liver,))).save(tmp_path)
    text = Page(tmp_path / "report.html").text
    assert "No lesion was found" in text
    assert not any(words in text for words in ("Unreviewed", "targets", "burden", "characterise", "vein"))


def test_the_findings_come_first_and_then_the_impression_and_the_signature(reading, tmp_path):
    noted = review.set_note(review.set_type(review.accept_all(reading), 1, "metastasis"), 1, MARKUP)
    signed = sign(noted, MARKUP, impression=f"One metastasis.\n{MARKUP}", date="2031-02-03")
    signed.save(tmp_path)
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    order = [
        *measure(signed)["summary"],
        f"One metastasis. {MARKUP}",
        f"Signed by {MARKUP} on 2031-02-03",
        f"Note: {MARKUP}",
    ]
    for text in (page.text.replace("\N{MULTIPLICATION SIGN}", "x"), " ".join(plain_text(signed).split())):
        assert sorted(order, key=text.index) == order
    assert f"metastasis,{inert(MARKUP)[:5]}" in (tmp_path / "lesions.csv").read_text("utf-8").replace('"', "")
    changed = plain_text(review.reject(signed, 2))
    assert "Not signed: the result was changed" in changed
    assert "Signed by" not in changed


@pytest.mark.parametrize("axes", [AXIAL, -AXIAL, SAGITTAL, turned(AXIAL, 20, 10, 5)])
def test_the_voxel_files_lie_on_the_grid_of_the_ct(axes, tmp_path, monkeypatch):
    monkeypatch.setattr(voxel_files, "_SLAB_VOXELS", 5000)
    findings = review.reject(ball_liver(make_grid((3, 2, 2), axes, field_mm=130, center=(3, -4, 5))), 3)
    findings.save(tmp_path / "out")
    ct, grid = sitk.ReadImage(write_ct(tmp_path / "ct.nii", findings.ct)), findings.ct.grid
    layered, labels = (sitk.ReadImage(tmp_path / "out" / name) for name in RESULT_FILES[:2])
    for image in (layered, labels):
        for part in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
            np.testing.assert_allclose(getattr(image, part)(), getattr(ct, part)(), atol=1e-4)
    for index, segment in enumerate(findings.segments):
        layer, value = (int(layered.GetMetaData(f"Segment{index}_{key}")) for key in ("Layer", "LabelValue"))
        assert (layer == 0) == (segment.role is Role.LIVER)
        assert np.array_equal(sitk.GetArrayViewFromImage(layered)[..., layer] == value, segment.mask.on(grid))
    expected = np.select([findings.ct.voxels == 40, findings.ct.voxels == 180], [2, 3], 1)
    expected[findings.lesion(3).mask.on(grid)] = 1
    assert np.array_equal(sitk.GetArrayViewFromImage(labels), expected * findings.organ.on(grid))
    assert len(gzip.decompress((tmp_path / "out" / "labels.nii.gz").read_bytes())) == 352 + expected.size


def test_more_segments_than_a_layer_has_values_and_overlapping_ones_read_back(tmp_path):
    ct = Volume(np.zeros((2, 2, 300), np.int16), np.eye(4))
    specks = [ct.like(np.broadcast_to(np.arange(300) == n % 290, (2, 2, 300))) for n in range(300)]
    records = [
        codec.Record(str(n), str(n), mask) for n, mask in enumerate([ct.like(ct.voxels == 0), *specks])
    ]
    voxel_files.write_segmentation(tmp_path / "many.seg.nrrd", records, ct.grid)
    for written, read in zip(records, read_records(tmp_path / "many.seg.nrrd", ct), strict=True):
        assert np.array_equal(read.mask.on(ct.grid), written.mask.voxels)


@pytest.mark.skipif(
    not importlib.util.find_spec("slicer"), reason="slicer-core has no wheel for this platform"
)
def test_slicer_loads_the_segmentation_with_names_colours_and_tags(reading, out):
    script = """if True:
        import json, sys, slicer, vtk
        from vtk.util.numpy_support import vtk_to_numpy
        node, storage = slicer.vtkMRMLSegmentationNode(), slicer.vtkMRMLSegmentationStorageNode()
        scene = slicer.vtkMRMLScene()
        scene.AddNode(node), scene.AddNode(storage), storage.SetFileName(sys.argv[1])
        assert storage.ReadData(node)
        loaded = {}
        for id in node.GetSegmentation().GetSegmentIDs():
            segment = node.GetSegmentation().GetSegment(id)
            image, tag = slicer.vtkOrientedImageData(), vtk.reference("")
            node.GetBinaryLabelmapRepresentation(id, image)
            tags = {name: str(tag) for name in sys.argv[2:] if segment.GetTag(name, tag)}
            voxels = int((vtk_to_numpy(image.GetPointData().GetScalars()) > 0).sum())
            loaded[id] = [segment.GetName(), segment.GetColor(), tags, voxels]
        print(json.dumps(loaded))
    """
    tags = codec.SEGMENT_TAG, codec.FINDINGS_TAG, codec.TERMINOLOGY_TAG
    printed = subprocess.check_output([sys.executable, "-c", script, out / RESULT_FILES[0], *tags])
    assert json.loads(printed.splitlines()[-1]) == {
        each.id: [each.name, pytest.approx(each.color), each.tags, each.mask.voxels.sum()]
        for each in codec.encode(reading)
    }


def test_surfaces_are_closed_in_lps_and_go_with_their_result(reading, tmp_path):
    reading.save(tmp_path, stl=True)
    assert not (tmp_path / "surfaces" / "lesion-3.stl").exists()
    record = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    for segment in (reading.liver, reading.lesion(1)):
        corners = np.fromfile(tmp_path / "surfaces" / f"{segment.id}.stl", record, offset=84)["corners"]
        assert np.linalg.det(corners).sum() / 6000 == pytest.approx(segment.mask.volume_ml, rel=0.02)
    assert corners.mean((0, 1)) == pytest.approx((-20, -10, 1), abs=0.2)
    (tmp_path / "surfaces" / "lesion-9.stl").write_text("the user's own")
    reading.save(tmp_path, overwrite=True)
    assert [path.name for path in (tmp_path / "surfaces").iterdir()] == ["lesion-9.stl"]


@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, 1, 1), (1, 1, -1), (-1, -1, -1)])
def test_a_surface_faces_outwards_however_its_mask_is_stored(tmp_path, signs):
    write_stl(tmp_path / "box.stl", Volume(np.ones((10, 12, 14), bool), np.diag([*signs, 1.0])))
    record = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    corners = np.fromfile(tmp_path / "box.stl", record, offset=84)["corners"]
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(10 * 12 * 14, rel=0.1)


@pytest.mark.parametrize("stl", [False, True])
def test_running_out_of_room_is_said_and_spoils_no_earlier_result(reading, tmp_path, stl):
    resource = pytest.importorskip("resource", reason="only POSIX can limit the size of a file")
    reading.save(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000 if stl else 100_000, limits[1]))
    try:
        with pytest.raises(WriteError, match="The disk is full"):
            review.reject(reading, 1).save(tmp_path, overwrite=True, stl=stl)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_dicom_seg_needs_dicom_input(reading, tmp_path):
    with pytest.raises(InputError, match="read from DICOM"):
        reading.save(tmp_path / "out", dicom_seg=True)
    assert not [*tmp_path.iterdir()]


def test_measure_gives_the_saved_report_again(reading, out, tmp_path):
    ct = write_ct(tmp_path / "ct.nii", reading.ct)
    assert main(["measure", ct, str(out / RESULT_FILES[0]), "-o", str(tmp_path / "again")]) == 0
    first, again = (json.loads((each / "report.json").read_bytes()) for each in (out, tmp_path / "again"))
    assert all(again[key] == first[key] for key in ("lesions", "liver", "targets", "review", "foreign"))
    assert "Faint | 5%." in again["warnings"]


def test_measure_reads_a_label_map_and_never_replaces_it(reading, out, tmp_path, capsys):
    arguments = ["measure", write_ct(tmp_path / "ct.nii", reading.ct), str(out / "labels.nii.gz"), "-o"]
    assert main([*arguments, str(out), "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err
    assert main([*arguments, str(tmp_path)]) == 0
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert [row["volume_ml"] for row in report["lesions"]] == [
        row["volume_ml"] for row in measure(reading)["lesions"]
    ]
    assert "AFCM" not in Page(tmp_path / "report.html").text


def test_measure_sorts_out_another_programs_segments(tmp_path):
    truth = ball_liver()
    grid, hu = truth.ct.grid, truth.ct.voxels
    far = np.zeros(grid.shape, bool)
    far[:2, :3, :3] = True
    masks = {
        "liver": hu == 100,
        "tumor": (hu == 40) | far,
        "portal vein": truth["portal"].mask.on(grid),
        "Segment_5": far,
    }
    records = [codec.Record(name, name, truth.ct.like(mask)) for name, mask in masks.items()]
    voxel_files.write_segmentation(tmp_path / "theirs.seg.nrrd", records, grid)
    ct = write_ct(tmp_path / "ct.nii", truth.ct)
    assert main(["measure", ct, str(tmp_path / "theirs.seg.nrrd"), "-o", str(tmp_path)]) == 0
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert [(row["name"], round(row["long_axis_mm"])) for row in report["lesions"]] == [
        ("Lesion 1", 24), ("Lesion 2", 16), ("Lesion 3", 12), ("Lesion 4", 6),
    ]  # fmt: skip
    assert report["lesions"][1]["capsule_mm"] == measure(truth)["lesions"][1]["capsule_mm"]
    assert any("'Segment_5', what of 'tumor' lies away" in warning for warning in report["warnings"])


def test_an_erased_liver_is_refused(reading, tmp_path):
    nothing = Segment(Role.LIVER, reading.ct.like(np.zeros((1, 1, 1), bool)))
    with pytest.raises(InputError, match="liver"):
        Findings(reading.ct, (nothing,)).save(tmp_path)
