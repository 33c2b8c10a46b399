import json
from dataclasses import replace

import nibabel
import numpy as np
import pytest

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.adoption import adopt
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.followup.checks import (
    AnotherPatient,
    check_alignment,
    check_identifiers,
    differences,
    interval,
)
from LiverFuzzySegLib.followup.summary import summarise
from LiverFuzzySegLib.followup.views import prior_view
from LiverFuzzySegLib.followup.visits import visit_of
from LiverFuzzySegLib.imaging.registration import register
from LiverFuzzySegLib.phantom.later import LATER_LESIONS
from LiverFuzzySegLib.result import codec

QUICK = {"couinaud": False}


def stating(ct, **source):
    return replace(ct, source=replace(ct.source, **source))


@pytest.fixture(scope="module")
def prior(true_findings):
    reviewed = lfs.review.mark(
        lfs.review.mark(lfs.review.accept_all(true_findings), 1, "target"), 2, "target"
    )
    return replace(reviewed, ct=stating(reviewed.ct, patient_id="QX-7731", study_date="20240105"))


@pytest.fixture(scope="module")
def second():
    return lfs.make_later((4, 2, 2))


@pytest.fixture(scope="module")
def later(prior, second):
    return lfs.follow_up(
        prior, stating(second.ct, patient_id="QX-7731"), second.liver, date="2024-03-29", **QUICK
    )


def test_the_second_date_is_read_as_it_was_drawn(later):
    summary = summarise(later)
    rows = {row["number"]: row for row in summary["lesions"]}
    assert [row["status"] for row in rows.values()] == ["persisting"] * 2 + ["not seen", "persisting", "new"]
    for number in (1, 2, 4):
        assert rows[number]["long_axis_mm"] == pytest.approx(LATER_LESIONS[number].diameter_mm, abs=2.5)
    assert rows[5]["prior_center_ras"] == pytest.approx(LATER_LESIONS[5].center_ras, abs=3)
    assert (summary["response"], summary["target_response"]) == ("progressive disease", "stable disease")
    assert [date["day"] for date in summary["dates"]] == [0, 84]
    assert [each.code for each in later.notices if each.code.startswith("followup")] == ["followup-slices"]


def test_nothing_that_is_stored_names_the_patient_or_a_date(later):
    stored = json.dumps([[record.tags for record in codec.encode(later)], summarise(later)])
    assert not [word for word in ("QX-7731", "20240105", "20240329", "2024-") if word in stored]


def test_the_prior_is_pictured_through_a_lesion_and_at_the_place_of_a_new_one(later):
    old, new = prior_view(later.lesion(1)), prior_view(later.lesion(5))
    assert np.median(old.ct.voxels[old.outline.voxels]) == pytest.approx(55, abs=6)
    assert np.linalg.norm(np.subtract(*old.calipers[:2])) == pytest.approx(36, abs=1.5)
    assert np.median(new.ct.voxels[0, 44:52, 44:52]) == pytest.approx(110, abs=10)
    assert not new.outline.voxels.any()


def test_a_second_run_keeps_the_readers_work(prior, second, later):
    worked = lfs.review.reject(lfs.link(later, 5, 3), 4)
    points = np.array(prior_view(later.lesion(1)).calipers)
    corrected = lfs.review.move_calipers(prior, 1, (points + points.mean(axis=0)) / 2)
    again = lfs.follow_up(corrected, second.ct, second.liver, previous=worked, **QUICK)
    (first, *rest), (old, *old_rest) = summarise(again)["lesions"], summarise(worked)["lesions"]
    assert [date["day"] for date in summarise(again)["dates"]] == [0, 84]
    assert (first["long_axis_mm"], rest) == (old["long_axis_mm"], old_rest)
    pictured_mm = np.linalg.norm(np.subtract(*prior_view(again.lesion(1)).calipers[:2]))
    assert pictured_mm == pytest.approx(first["prior_long_axis_mm"], abs=0.1)
    assert pictured_mm == pytest.approx(old["prior_long_axis_mm"] / 2, abs=0.1)


def test_on_another_scan_no_picture_of_the_prior_is_left(later):
    opened = adopt(later.ct.like(later.ct.voxels + 5), codec.encode(later))
    assert not any(map(prior_view, opened.lesions))


def test_the_command_chains_saved_results(tmp_path, later, second, capsys):
    lfs.review.accept_all(later).save(tmp_path / "second")
    turn = np.array([[0.9976, -0.0698, 0, 3], [0.0698, 0.9976, 0, -2], [0, 0, 1, 40], [0, 0, 0, 1]])
    noise = np.random.default_rng(0).normal(0, 8, second.ct.voxels.shape)
    third = second.ct.like(second.ct.voxels + noise).moved(turn)
    for name, volume in (("second", second.ct), ("third", third), ("liver", second.liver.moved(turn))):
        nibabel.Nifti1Image(volume.voxels.T.astype("i2"), volume.ijk_to_ras).to_filename(
            tmp_path / f"{name}.nii"
        )
    words = ["second.nii", "second", "third.nii", "--liver", "liver.nii", "-o", "third"]
    words = [word if word.startswith("-") else str(tmp_path / word) for word in words]
    assert (
        main(["follow-up", *words, "--no-couinaud", "--prior-date", "2024-03-29", "--date", "2024-05-01"])
        == 0
    )
    assert "RECIST 1.1, liver only: progressive disease" in capsys.readouterr().out
    summary = summarise(lfs.read_findings(tmp_path / "third.nii", tmp_path / "third"))
    assert summary == json.loads((tmp_path / "third/report.json").read_text())["follow_up"]
    assert [date["day"] for date in summary["dates"]] == [0, 84, 117]
    assert [row["status"] for row in summary["lesions"]] == ["persisting"] * 2 + ["not seen"] + [
        "persisting"
    ] * 2
    assert summary["sum_mm"] == pytest.approx(summary["dates"][1]["sum_mm"], rel=0.02)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ({"patient_id": "ZZ-1"}, {}, "two patients"),
        ({"study_date": "20231224"}, {}, "later scan, by 12 days"),
        (
            {},
            {"date": "2024-02-01", "prior_date": "2024-02-02", "same_patient": True},
            "later scan, by 1 day",
        ),
        ({}, {"date": "01/02/2024"}, "year, month and day"),
    ],
)
def test_another_patient_and_a_wrong_order_are_refused(prior, second, source, options, words):
    with pytest.raises(lfs.InputError, match=words) as refusal:
        lfs.follow_up(prior, stating(second.ct, **source), **options)
    assert "QX" not in str(refusal.value)


def test_a_segmentation_of_another_scan_is_no_prior(prior, second):
    swapped = adopt(prior.ct.like(np.roll(prior.ct.voxels, 1, axis=2)), codec.encode(prior))
    with pytest.raises(lfs.InputError, match="another scan than the prior CT"):
        lfs.follow_up(swapped, second.ct)


def test_another_phase_is_named(prior, later):
    before, now = replace(visit_of(prior), phase="arterial"), visit_of(later)
    assert "arterial phase and this scan of the portal" in differences(prior, before, later, now)[0].text


def test_a_third_date_is_compared_with_the_baseline_too(prior, later):
    alike = visit_of(later)
    slices, order = differences(later, alike, prior, alike)
    assert slices.text.startswith("The baseline has slices")
    assert "already among the dates" in order.text


def test_dates_that_are_stated_anew_overrule_the_interval_of_an_earlier_run(prior, later):
    present = stating(later.ct, study_date="20240115")
    assert [interval(prior.ct, present, later, is_stated) for is_stated in (False, True)] == [84, 10]
    assert interval(prior.ct.like(prior.ct.voxels + 1), present, later, is_stated=False) is None


def test_overruled_identifiers_are_recorded(prior):
    assert check_identifiers(prior.ct.source, stating(prior.ct, patient_id="ZZ-1").source, same_patient=True)


def test_a_liver_that_does_not_match_is_refused_unless_something_vouches_for_it(prior, coarse):
    mirror = np.diag([-1, 1, 1, 1])
    registration = register(prior.ct, prior.organ, coarse.ct.moved(mirror), coarse.liver.moved(mirror))
    with pytest.raises(AnotherPatient, match="livers do not match"):
        check_alignment(registration, prior.ct.source, coarse.ct.source, same_patient=False)
    assert check_alignment(registration, prior.ct.source, coarse.ct.source, same_patient=True)
    assert check_alignment(registration, prior.ct.source, prior.ct.source, same_patient=False)


def test_a_damaged_history_is_named(later):
    with pytest.raises(lfs.InputError, match="earlier dates"):
        summarise(replace(later, history={**later.history, "visits": [{"day": 0}]}))


@pytest.mark.parametrize("stored", [7, [], {}, {"priors": 1}, {"priors": [[1]]}, {"priors": [], "more": 1}])
def test_a_damaged_link_is_named(later, stored):
    damaged = later.with_segments(replace(later.lesion(1), attributes={"follow_up": stored}))
    with pytest.raises(lfs.InputError, match="link of Lesion 1"):
        summarise(damaged)
