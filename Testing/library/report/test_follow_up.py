import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from library.report.test_files import Page

from LiverFuzzySegLib import InputError, evaluate, measure, review
from LiverFuzzySegLib.following import follow_up
from LiverFuzzySegLib.phantom.later import make_later
from LiverFuzzySegLib.report import course
from LiverFuzzySegLib.report.dicom_source import tracking
from LiverFuzzySegLib.report.key_images import KeyImages
from LiverFuzzySegLib.report.page import report_page
from LiverFuzzySegLib.report.signing import sign
from LiverFuzzySegLib.report.tables import lesion_cells
from LiverFuzzySegLib.report.text import plain_text
from LiverFuzzySegLib.report.voxel_files import label_map
from LiverFuzzySegLib.result import codec
from LiverFuzzySegLib.result.markers import place_marker


@pytest.fixture(scope="module")
def prior(true_findings):
    return review.mark(review.mark(review.accept_all(true_findings), 1, "target"), 2, "target")


@pytest.fixture(scope="module")
def later(prior):
    phantom = make_later((2.5, 1.5, 1.5))
    return follow_up(
        prior, phantom.ct, phantom.liver, prior_date="2030-01-07", date="2030-04-01", couinaud=False
    )


def test_every_output_has_the_same_changes_and_no_date(later, tmp_path):
    later.save(tmp_path)
    report, page = json.loads((tmp_path / "report.json").read_bytes()), Page(tmp_path / "report.html").text
    text = (tmp_path / "report.txt").read_text(encoding="utf-8")
    with (tmp_path / "lesions.csv").open(encoding="utf-8", newline="") as file:
        table = {int(cells["number"]): cells for cells in csv.DictReader(file)}
    assert [table[number]["status"] for number in (1, 3, 5)] == ["persisting", "not seen", "new"]
    grown = report["lesions"][0]
    assert float(table[1]["change_mm"]) == grown["change_mm"] == pytest.approx(8, abs=2)
    assert f"{grown['change_mm']:+.1f} mm" in page
    assert report["targets"]["sum_mm"] == round(
        grown["long_axis_mm"] + report["lesions"][1]["long_axis_mm"], 1
    )
    for words in (page, text):
        assert "progressive disease (provisional)" in words
        assert all(each in words for each in ("Lesion 5 new", "Lesion 3 not seen", "Day 84"))
        assert not re.search("2030-0", words)
    assert "2030-01-07" in plain_text(later, identified=True)


def test_a_key_image_shows_the_prior_at_the_same_scale(later):
    _, *pair = KeyImages(later, 90).of(later.lesion(1))
    widths = [np.ptp(np.argwhere((np.asarray(each) == (255, 70, 60)).all(-1))[:, 1]) for each in pair]
    row = measure(later)["lesions"][0]
    assert widths[1] / widths[0] == pytest.approx(row["long_axis_mm"] / row["prior_long_axis_mm"], abs=0.06)


def test_the_plot_holds_every_date_and_both_limits_and_no_labels_collide(later):
    report, rng = measure(later), np.random.default_rng(0)
    for count in (2, 3, 14):
        days = [0, *np.cumsum(rng.integers(1, 200, count - 1)).tolist()]
        sums = rng.uniform(0, 300, count).round(1).tolist()
        first = report["follow_up"]["dates"][-1]
        dates = [first | {"day": day, "sum_mm": total} for day, total in zip(days, sums, strict=True)]
        report["follow_up"] |= {"dates": dates, "baseline_mm": sums[0], "nadir_mm": min(sums[:-1])}
        plot = course.plot(report)
        top = float(plot["grid"][-1][0])
        assert [point["y"] * top for point in plot["points"]] == pytest.approx(sums)
        assert dict(plot["limits"])["partial response"] * top == pytest.approx(0.7 * sums[0])
        assert max(each for _, each in plot["limits"]) < 1
        assert np.all(np.diff([point["x"] for point in plot["points"] if point["labelled"]]) > 0.1)


def test_a_follow_up_is_signed_once_reviewed_and_its_lesions_are_tracked(prior, later):
    with pytest.raises(InputError, match="still to review"):
        sign(later, "A. Reader")
    opened = codec.decode(later.ct, codec.encode(sign(review.accept_all(later), "A. Reader")))
    assert measure(opened)["reading"]["signature"] == "signed"
    assert "provisional" not in plain_text(opened)
    assert tracking(opened, opened.lesion(2)) == tracking(prior, prior.lesion(2))


def test_the_report_names_the_baselines_targets_whatever_is_marked_later(later):
    marked = review.mark(review.mark(later, 2, "none"), 5, "target")
    text, table = plain_text(marked), map(lesion_cells, measure(marked)["lesions"])
    assert [cells["number"] for cells in table if cells["is_target"]] == [1, 2]
    assert re.findall(r"Lesion (\d) \(target", text) == ["1", "2"]
    assert "Lesion 5 is left out of the sum" in text


@pytest.mark.parametrize("key", ["history", "visits", "last_number", "links", "long_mm", "shifts_mm"])
@pytest.mark.parametrize("damage", ['"{key}":"x","other":', '"{key}":[7],"other":', '"other":'])
def test_damaged_earlier_dates_are_refused(later, key, damage):
    liver, *others = codec.encode(later)
    tag = liver.tags[codec.FINDINGS_TAG].replace(f'"{key}":', damage.format(key=key), 1)
    with pytest.raises(InputError, match="earlier dates"):
        codec.decode(later.ct, [replace(liver, tags={**liver.tags, codec.FINDINGS_TAG: tag}), *others])


def test_the_page_says_what_a_merged_lesion_was(later):
    report = measure(later)
    report["follow_up"]["lesions"][0] |= {"status": "merged", "prior_numbers": [1, 3]}
    report["follow_up"]["lesions"][0] |= {"prior_long_axis_mm": 50, "change_mm": -6}
    assert re.search(r"merged from 1 and 3\s*<br>all parts: 50.0 to 44.0 mm", report_page(later, report))


def test_a_rejected_lesion_is_not_reported_as_vanished(later):
    assert "Lesion 3 not seen; Lesion 4 rejected or deleted." in plain_text(review.reject(later, 4))


def test_a_marker_is_a_place_and_no_tumour(true_findings):
    rest = true_findings.without(true_findings.lesion(2))
    marked = place_marker(true_findings, number=2)
    report = measure(marked)
    assert [report["lesions"][1][key] for key in ("marker", "volume_ml", "mean_hu")] == [True, 0, None]
    assert report["tumour"] == measure(rest)["tumour"]
    assert "nothing to measure: Lesion 2." in plain_text(marked)
    assert np.array_equal(label_map(marked).voxels, label_map(rest).voxels)
    assert evaluate(marked, rest)["lesions"]["dice"] == 1
