import csv
import json

import numpy as np
import pytest
from library.shapes import SAGITTAL, ball_liver, block, ellipsoid, make_grid, turned
from PIL import Image

from LiverFuzzySegLib import InputError, review
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.evaluation.figures import FIGURES
from LiverFuzzySegLib.evaluation.scores import evaluate
from LiverFuzzySegLib.evaluation.structures import of_image
from LiverFuzzySegLib.report.voxel_files import label_map, write_nifti, write_segmentation
from LiverFuzzySegLib.result import codec

GRID = make_grid((2, 2, 2))


@pytest.fixture(scope="module")
def truth():
    return ball_liver(GRID)


def write_masks(folder, findings):
    folder.mkdir(parents=True)
    labels = label_map(findings)
    for name, voxels in (
        ("liver", labels.voxels > 0),
        ("lesion", labels.voxels == 2),
        ("ct", labels.voxels * 9),
    ):
        write_nifti(folder / f"{name}.nii.gz", labels.like(voxels), GRID)


def write_result(folder, findings):
    folder.mkdir(parents=True)
    write_segmentation(folder / "segmentation.seg.nrrd", codec.encode(findings), GRID)


def test_counts_and_rates_of_two_boxes():
    grid = make_grid((1, 1, 1), field_mm=20)
    scores = evaluate(block(grid, (-3, -5, -5), (9, 5, 5)), block(grid, (-5, -5, -5), (5, 5, 5)))
    expected = {
        "tp": 800, "fp": 400, "fn": 200, "tn": 6600, "dice": 16 / 22, "accuracy": 0.925, "sensitivity": 0.8,
        "specificity": 66 / 70, "volume_error_percent": 20, "volume_error_ml": 0.2, "hausdorff_mm": 4,
    }  # fmt: skip
    assert list(scores) == ["liver"]
    assert {key: scores["liver"][key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("axes", [SAGITTAL, turned(SAGITTAL, 10, 20, 30)])
def test_balls_on_different_grids_differ_by_their_radii(axes):
    small, large = (
        ellipsoid(make_grid((1.5, 1, 1), axes), (1, 2, 3), 40),
        ellipsoid(make_grid((1, 1, 1)), (1, 2, 3), 50),
    )
    figures = evaluate(small, large)["liver"]
    assert figures["dice"] == pytest.approx(2 * 40**3 / (40**3 + 50**3), abs=0.015)
    assert (figures["mean_surface_mm"], figures["hausdorff95_mm"]) == pytest.approx((5, 5), abs=0.6)


def test_lesions_are_counted_one_by_one(truth):
    result = ball_liver(
        GRID, {1: ((20, 10, 1), 20), 2: ((-20, 10, 4), 16), 3: ((-25, -20, 15), 10), 4: ((0, 30, -15), 6)}
    )
    figures = evaluate(review.reject(result, 2), truth)["lesions"]
    assert set(FIGURES) < set(figures)
    assert [figures[key] for key in ("reference_lesions", "found_lesions", "false_lesions")] == [4, 2, 1]
    assert [figures[key] for key in ("recall_5_to_10_mm", "recall_from_10_mm", "precision")] == [
        1,
        1 / 3,
        2 / 3,
    ]
    assert sum(figures[key] for key in ("tp", "tn", "fp", "fn")) == truth.liver.mask.voxels.sum()


def test_every_form_of_a_segmentation_gives_the_same_figures(truth, tmp_path):
    result = review.reject(truth, 2)
    write_result(tmp_path / "result", result)
    write_masks(tmp_path / "reference", truth)
    expected = evaluate(result, truth)
    assert evaluate(tmp_path / "result", codec.encode(truth)) == expected
    assert evaluate(label_map(result), tmp_path / "reference") == {
        key: expected[key] for key in ("liver", "lesions")
    }
    assert evaluate(result, label_map(truth))["vessels"]["dice"] == 1
    alone = evaluate(result, tmp_path / "reference" / "lesion.nii.gz")
    assert (list(alone), alone["lesions"]["dice"]) == (["lesions"], expected["lesions"]["dice"])


def test_a_plain_mask_shows_what_its_name_says(truth):
    assert list(evaluate(truth, of_image(truth.lesion(1).mask, "Liver_tumour 2"))) == ["lesions"]


def test_what_is_undefined_is_none(truth):
    healthy = ball_liver(GRID, {})
    missed, made_up = evaluate(healthy, truth)["lesions"], evaluate(truth, healthy)["lesions"]
    assert (missed["dice"], missed["recall"], missed["mean_surface_mm"]) == (0, 0, None)
    assert (made_up["false_lesions"], made_up["dice"], made_up["volume_error_percent"]) == (4, None, None)


def test_a_mask_far_from_the_reference_is_refused(truth):
    far = make_grid(center=(2000, 2000, 2000), field_mm=20)
    with pytest.raises(InputError, match="same scan"):
        evaluate(ellipsoid(far, (2000, 2000, 2000), 10), truth)


def test_a_scan_is_no_segmentation(truth):
    with pytest.raises(InputError, match="label map"):
        evaluate(truth.ct, truth)
    with pytest.raises(InputError, match="nothing to compare"):
        evaluate(truth, label_map(truth), structure="portal")


def test_two_folders_give_tables_and_a_plot(truth, tmp_path, capsys):
    healthy = ball_liver(GRID, {})
    pairs = {
        "a": (truth, truth),
        "=b": (healthy, truth),
        "healthy": (truth, healthy),
        "broken": (truth, truth),
    }
    for name, (result, reference) in pairs.items():
        write_result(tmp_path / "results" / name, result)
        write_masks(tmp_path / "references" / name, reference)
    write_masks(tmp_path / "references" / "lonely", truth)
    (tmp_path / "references" / "broken" / "liver.nii.gz").write_bytes(b"no image")
    arguments = [
        "evaluate",
        str(tmp_path / "results"),
        str(tmp_path / "references"),
        "-o",
        str(tmp_path / "out"),
    ]
    assert main(arguments) == 0
    assert "Left out, lonely: no result" in capsys.readouterr().out
    saved = json.loads((tmp_path / "out" / "evaluation.json").read_bytes())
    assert set(saved["skipped"]) == {"lonely", "broken"}
    lesions = saved["summary"]["lesions"]
    assert (lesions["dice"]["cases"], lesions["dice"]["mean"], lesions["false_lesions"]["max"]) == (2, 0.5, 4)
    with (tmp_path / "out" / "evaluation.csv").open() as file:
        assert [row["case"] for row in csv.DictReader(file)][::2] == ["'=b", "a", "healthy"]
    with Image.open(tmp_path / "out" / "dice.png") as plot:
        assert np.asarray(plot).std() > 0
    assert main(arguments) == 2


def test_one_pair_is_printed(truth, tmp_path, capsys):
    write_masks(tmp_path / "case", truth)
    mask = str(tmp_path / "case" / "lesion.nii.gz")
    assert main(["evaluate", mask, mask]) == 0
    assert "Dice 1.000" in " ".join(capsys.readouterr().out.split())
    assert main(["evaluate", mask, str(tmp_path / "case"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cases"]["case"]["lesions"]["recall"] == 1
    assert main(["evaluate", mask, str(tmp_path / "missing")]) == 2


def test_a_label_map_without_lesions_is_not_taken_for_a_mask_of_lesions(truth):
    missed = evaluate(truth.liver.mask, label_map(truth), structure="lesions")["lesions"]
    assert (missed["result_ml"], missed["recall"]) == (0, 0)
    assert evaluate(truth.lesion(1).mask, label_map(truth), structure="lesions")["lesions"]["recall"] == 0.25


def test_a_label_map_is_not_judged_on_the_two_trees(truth):
    assert list(evaluate(label_map(truth), truth)) == ["liver", "lesions", "vessels"]


@pytest.mark.parametrize("exists", [False, True])
def test_a_refusal_names_the_side_and_not_the_folder(truth, tmp_path, exists):
    if exists:
        (tmp_path / "Quixote").mkdir()
    with pytest.raises(InputError, match="The reference cannot be used") as refusal:
        evaluate(truth, tmp_path / "Quixote")
    assert "Quixote" not in str(refusal.value)
