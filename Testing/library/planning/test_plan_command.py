"""`liverfuzzyseg plan`, from files to files."""

import json

import nibabel
import pytest

from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.phantom.abdomen import make_phantom
from LiverFuzzySegLib.report.voxel_files import write_nifti


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, phantom = tmp_path_factory.mktemp("plan"), make_phantom((4, 3, 3))
    labels = phantom.liver.voxels.astype("u1")
    labels[(phantom.portal.voxels | phantom.hepatic.voxels) & phantom.liver.voxels] = 3
    labels[phantom.lesions.voxels > 0] = 2
    nibabel.save(nibabel.Nifti1Image(phantom.ct.voxels.T, phantom.ct.ijk_to_ras), folder / "ct.nii.gz")
    write_nifti(folder / "labels.nii.gz", phantom.ct.like(labels))
    return folder


def plan(folder, segmentation, output, options):
    return main(
        [
            "plan",
            str(folder / "ct.nii.gz"),
            str(folder / segmentation),
            "-o",
            str(folder / output),
            *options.split(),
        ]
    )


def read(folder):
    return json.loads((folder / "report.json").read_text()), (folder / "report.html").read_text()


def test_a_plan_is_provisional_until_a_second_command_confirms_it(folder, capsys):
    options = "--operation right --segments I --wedge 3 --height 180 --weight 80 --landmark cava 28 -28 40"
    assert plan(folder, "labels.nii.gz", "first", options) == 0
    report, page = read(folder / "first")
    first = report["planning"]["resection"]
    assert first["description"].startswith("Right hepatectomy (V, VI, VII, VIII) plus segment I plus a wedge")
    assert report["planning"]["couinaud"]["landmarks"]["cava"] == [28, -28, 40]
    assert report["lesions"][0]["couinaud"].startswith("VII")
    remnant = f"{first['remnant']['functional_ml']:.0f} ml"
    for text in (page, capsys.readouterr().out):
        for words in (remnant, "(provisional)", "of 1741 ml", "sFLR", "Couinaud segments"):
            assert words in text.replace("\N{NO-BREAK SPACE}", " ")

    assert plan(folder, "first/segmentation.seg.nrrd", "second", "--confirm") == 0
    report, page = read(folder / "second")
    assert report["planning"]["resection"]["remnant"] == first["remnant"]
    assert "Resection (provisional)" not in page and "liver (provisional)" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--operation right --confirm", "before it is seen"),
        ("--confirm", "no resection"),
        ("--segments IX", "no Couinaud segment"),
        ("--vein aorta 56 32 24", "cannot be named"),
        ("--vein none 56 32 24", "to the right tree first"),
        ("--operation right --middle-vein keep", "Name it first"),
        ("--wedge 12", "no lesion 12"),
        ("--plane 0 0 900 0 0 -1", "does not pass through"),
        ("--operation left --height 170", "both the height and the weight"),
        ("--landmark cava x y z", "three numbers"),
    ],
)
def test_bad_choices_are_refused_and_nothing_is_written(folder, capsys, options, message):
    assert plan(folder, "labels.nii.gz", "refused", options) == 2
    assert message in capsys.readouterr().err
    assert not (folder / "refused").exists()


def test_options_change_the_stored_cut_unless_a_new_one_is_asked_for(folder):
    cuts, stored = [], "labels.nii.gz"
    for step, options in enumerate(
        ["--operation right", "--wedge 3", "--wedge-margin 20", "--new-cut --wedge 2"]
    ):
        assert plan(folder, stored, f"step{step}", options) == 0
        cut = read(folder / f"step{step}")[0]["planning"]["resection"]["cut"]
        cuts.append((cut["operation"], cut["wedges"], cut["wedge_margin_mm"]))
        stored = f"step{step}/segmentation.seg.nrrd"
    assert cuts == [("right", [], 10), ("right", [3], 10), ("right", [3], 20), (None, [2], 10)]
