import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.phantom.abdomen import ARTERIAL_LESION, LESIONS


def run(*words):
    return main([str(word) for word in words])


def test_help_needs_no_heavy_library():
    code = (
        "import sys; from LiverFuzzySegLib.cli.main import build_parser; build_parser(); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "argparse" in loaded
    assert not {"numpy", "numba"} & set(loaded)


def test_the_demo_finds_the_phantoms_liver_and_lesions(tmp_path, true_findings):
    assert run("demo", "-o", tmp_path / "out") == 0
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["liver"]["volume_ml"] == pytest.approx(true_findings.organ.volume_ml, rel=0.04)
    diameters = [lesion["long_axis_mm"] for lesion in report["lesions"]]
    drawn = sorted((lesion.diameter_mm for lesion in (*LESIONS, ARTERIAL_LESION)), reverse=True)
    assert diameters == pytest.approx(drawn, abs=3)


def test_segment_outlines_only_the_lesion_pointed_at_and_replaces_only_on_request(
    tmp_path, phantom_files, capsys
):
    words = (
        "segment",
        phantom_files / "ct.nii.gz",
        "--liver",
        phantom_files / "liver.nii.gz",
        "-o",
        tmp_path,
        "--no-detect",
    )
    assert run(*words, "--method", "GA-FCM", "--lesion-at", *LESIONS[2].center_ras) == 0
    first = (tmp_path / "report.json").read_text()
    (lesion,) = json.loads(first)["lesions"]
    assert lesion["center_ras"] == pytest.approx(LESIONS[2].center_ras, abs=1)
    assert json.loads(first)["settings"]["method"] == "ga-fcm"
    assert run(*words) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "report.json").read_text() == first
    assert run(*words, "--overwrite") == 0
    assert "Lesions were not looked for" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (["--method", "kmeans"], "no method"),
        (["--sensitivity", "7"], "sensitivity"),
        (["--lesion-at", "900", "0", "0"], "outside the scan"),
        (["--liver", "absent.nii.gz"], "Mask: The .nii.gz file does not exist"),
        (["--dicom-seg"], "DICOM"),
    ],
)
def test_refused_input_gives_one_message_and_no_result(tmp_path, phantom_files, capsys, extra, cause):
    assert run("segment", phantom_files / "ct.nii.gz", "-o", tmp_path / "out", *extra) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not list(tmp_path.iterdir())


def test_cluster_colours_a_picture_red_green_and_blue(tmp_path):
    bands = np.repeat([40, 120, 200], 30) + np.random.default_rng(0).normal(0, 6, (60, 90))
    Image.fromarray(bands.astype(np.uint8)).save(tmp_path / "slice.png")
    assert run("cluster", tmp_path / "slice.png", "-o", tmp_path / "out", "--spatial", "--memberships") == 0
    centers = json.loads((tmp_path / "out/classes.json").read_text())["centers"]
    assert centers == pytest.approx([40, 120, 200], abs=2)
    picture = np.asarray(Image.open(tmp_path / "out/classes.png"))
    assert picture[200, [740, 960, 1180]].argmax(axis=1).tolist() == [0, 1, 2]
    total = sum(lfs.read_volume(tmp_path / f"out/membership-{n}.nii.gz").voxels for n in (1, 2, 3))
    np.testing.assert_allclose(total, 1, atol=1e-5)
    assert np.asarray(Image.open(tmp_path / "out/histogram.png")).std() > 10


def test_cluster_gives_the_librarys_classes_in_a_mask(tmp_path, phantom_files, phantom):
    assert (
        run(
            "cluster",
            phantom_files / "ct.nii.gz",
            "--mask",
            phantom_files / "liver.nii.gz",
            "-o",
            tmp_path,
            "--classes",
            4,
        )
        == 0
    )
    expected = lfs.cluster(phantom.ct, phantom.liver, classes=4).labels
    np.testing.assert_array_equal(
        lfs.read_volume(tmp_path / "classes.nii.gz").on(expected.grid), expected.voxels
    )
