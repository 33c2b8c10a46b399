import json
import subprocess
import sys
from collections import OrderedDict
from dataclasses import replace

import numpy as np
import pytest
from library.shapes import SAGITTAL, ball_liver, block, ellipsoid, make_grid
from scipy.spatial.distance import cdist

from LiverFuzzySegLib import Role, Segment, State, Volume, review
from LiverFuzzySegLib.core.source import Source
from LiverFuzzySegLib.measurements import cache
from LiverFuzzySegLib.measurements.distances import face_centres, gap_mm
from LiverFuzzySegLib.summary import measure, measure_with


@pytest.fixture(scope="module")
def balls():
    return ball_liver()


@pytest.fixture
def empty_cache(monkeypatch):
    monkeypatch.setattr(cache, "_entries", OrderedDict())
    monkeypatch.setattr(cache, "_held_bytes", 0)
    return cache._entries


def ball_ml(diameter_mm):
    return np.pi / 6000 * diameter_mm**3


def test_the_numbers_match_the_analytic_ones(balls):
    report = json.loads(json.dumps(measure(balls), allow_nan=False))
    assert report["format"] == 2
    assert report["liver"]["volume_ml"] == pytest.approx(ball_ml(100), rel=0.005)
    assert (report["liver"]["mean_hu"], report["liver"]["sd_hu"]) == (100, 0)
    assert report["vessels"]["portal_ml"] == pytest.approx(0.64, abs=0.04)
    assert report["vessels"]["in_liver_ml"] < report["vessels"]["portal_ml"] + report["vessels"]["hepatic_ml"]
    burden_ml = sum(map(ball_ml, (24, 16, 12, 6)))
    assert report["tumour"]["burden_percent"] == pytest.approx(100 * burden_ml / ball_ml(100), rel=0.02)
    first = report["lesions"][0]
    assert first["center_ras"] == pytest.approx((20, 10, 1), abs=0.1)
    assert (first["mean_hu"], first["description"], first["measurable"]) == (40, "low attenuation", True)
    distances = [first[name] for name in ("capsule_mm", "portal_vein_mm", "hepatic_vein_mm")]
    assert distances == pytest.approx([50 - np.hypot(20, 10) - 12, 6, 16], abs=1)
    assert report["lesions"][3]["description"] == "low attenuation, non-measurable (under 10 mm)"


@pytest.mark.parametrize(
    ("hu", "words"), [(150, "high attenuation"), (95, "attenuation close to the liver's")]
)
def test_a_lesion_is_described_against_the_liver(hu, words):
    findings = ball_liver()
    findings.ct.voxels[findings.lesion(1).mask.on(findings.ct.grid)] = hu
    assert measure(findings)["lesions"][0]["description"] == words


def test_the_image_number_is_that_of_the_long_axis(balls):
    flipped = balls.ct.oriented_like(make_grid(axes=-balls.ct.grid.steps))
    numbered = replace(flipped, source=Source(image_numbers=tuple(range(101, 156))))
    row = measure(replace(balls, ct=numbered))["lesions"][1]
    assert row["slice_position_mm"] == pytest.approx(4, abs=1)
    assert row["image_number"] == 101 + (54 - row["slice_position_mm"]) / 2


def test_sagittal_images_give_an_axial_slice_no_number(balls):
    sagittal = balls.ct.oriented_like(make_grid(axes=SAGITTAL))
    numbered = replace(sagittal, source=Source(image_numbers=tuple(range(110))))
    rows, usual = measure(replace(balls, ct=numbered))["lesions"], measure(balls)["lesions"]
    assert [row | {"slice_index": 0} for row in rows] == [row | {"slice_index": 0} for row in usual]


def test_where_the_scan_ends_is_no_capsule():
    grid = make_grid()
    lower = ball_liver(grid.cropped((slice(0, 30), slice(0, 110), slice(0, 110))), {1: ((-10, 0, 2), 10)})
    assert measure(lower)["lesions"][0]["capsule_mm"] == pytest.approx(35, abs=1.5)


def test_gaps_equal_the_least_of_all_pairs():
    grid, rng = make_grid((2, 1, 1.5)), np.random.default_rng(0)
    for _ in range(8):
        first, second = (
            ellipsoid(grid, rng.uniform(-6, 6, 3) + side, rng.uniform(5, 24, 3)) for side in (-14, 14)
        )
        expected = cdist(np.vstack(face_centres(first)), np.vstack(face_centres(second))).min()
        assert gap_mm(first, second) == pytest.approx(expected, abs=1e-5)


def test_masks_that_touch_or_hold_each_other_have_no_gap():
    grid = make_grid((1, 1, 1), field_mm=20)
    left, right = block(grid, (-8, -8, -8), (0, 8, 8)), block(grid, (0, -2, -2), (4, 2, 2))
    assert gap_mm(left, right) == pytest.approx(0, abs=1e-6)
    assert gap_mm(left, ellipsoid(grid, (-4, 0, 0), 3)) == 0
    assert gap_mm(left, left.like(np.zeros_like(left.voxels))) is None


def test_cysts_suggestions_and_rejected_lesions_leave_the_burden(balls):
    findings = review.reject(review.mark(balls, 2, "cyst"), 3)
    findings = findings.with_segments(replace(findings.lesion(4), state=State.SUGGESTED))
    report = measure(findings)
    assert [row["number"] for row in report["lesions"]] == [1, 2]
    assert report["tumour"]["volume_ml"] == report["lesions"][0]["volume_ml"]
    assert report["review"] == {"unreviewed": 1, "suggested": 1, "rejected": 1}
    assert [row["name"] for row in measure_with(findings, list(State))[1]][2:] == [
        "Rejected 3",
        "Suggestion 4",
    ]


def test_a_copied_lesion_adds_no_burden_and_no_third_target(balls):
    findings = review.mark(review.mark(balls, 1, "target"), 2, "target")
    report = measure(findings.with_segments(replace(findings.lesion(1), number=9)))
    assert report["tumour"]["volume_ml"] == measure(balls)["tumour"]["volume_ml"]
    assert report["targets"] == measure(findings)["targets"]
    assert "Lesion 9 is left out of the sum" in report["warnings"][0]


def test_a_target_that_was_edited_too_small_gives_a_warning(balls):
    report = measure(balls.with_segments(replace(balls.lesion(4), target=True)))
    assert "too small to be measurable" in report["warnings"][0]


def test_erased_segments_are_not_measured(balls):
    nothing = Volume(np.zeros((1, 1, 1), bool), balls.ct.ijk_to_ras)
    report = measure(balls.with_segments(Segment(Role.LESION, nothing, 1), Segment(Role.PORTAL, nothing)))
    assert [row["number"] for row in report["lesions"]] == [2, 3, 4]
    assert report["lesions"][0]["portal_vein_mm"] is None


def test_only_what_changed_is_measured_again(balls, empty_cache):
    measure(balls)
    before = set(empty_cache)
    measure(review.mark(review.accept(balls, 1), 2, "target"))
    assert set(empty_cache) == before
    measure(balls.with_segments(Segment(Role.LESION, ellipsoid(balls.ct.grid, (0, -25, -9), 14), 3)))
    kinds = [key[0] for key in set(empty_cache) - before]
    assert [kinds.count(kind) for kind in ("axes", "attenuation", "gap", "capsule")] == [1, 1, 2, 0]


def test_the_same_shape_in_another_place_is_measured_again(balls):
    before = measure(balls)["lesions"][2]
    moved = Segment(Role.LESION, ellipsoid(balls.ct.grid, (-10, -25, -9), 12), 3)
    assert moved.digest == balls.lesion(3).digest
    after = measure(balls.with_segments(moved))["lesions"][2]
    assert after["center_ras"][0] == before["center_ras"][0] - 10
    assert after["hepatic_vein_mm"] > before["hepatic_vein_mm"] + 9
    assert after["mean_hu"] > 90


def test_a_scan_that_is_changed_in_place_is_measured_again():
    findings = ball_liver()
    measure(findings)["lesions"][0]["center_ras"].clear()
    findings.ct.voxels[...] += 7
    report = measure(findings)
    assert (report["liver"]["mean_hu"], report["lesions"][0]["mean_hu"]) == (107, 47)
    assert len(report["lesions"][0]["center_ras"]) == 3


def test_the_cache_drops_what_was_used_longest_ago(empty_cache, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 35_000)
    for key in "abcad":
        cache.remembered(key, lambda: np.zeros(10_000, np.uint8))
    assert list(empty_cache) == ["c", "a", "d"]


def test_reviewing_and_measuring_need_only_numpy():
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["numba", "scipy", "skimage", "PIL", "jinja2", "SimpleITK"]))
        import numpy as np
        from LiverFuzzySegLib import Findings, Role, Segment, Volume, review
        from LiverFuzzySegLib.report.text import plain_text
        ct = Volume(np.zeros((3, 20, 20)), np.eye(4))
        mask = ct.like(ct.voxels == 0)
        findings = Findings(ct, (Segment(Role.LIVER, mask), Segment(Role.LESION, mask, 1)))
        print(plain_text(review.keep_decisions(review.mark(findings, 1, "target"), findings)))
    """
    assert "Lesion 1 (target)" in subprocess.check_output([sys.executable, "-c", script], text=True)
