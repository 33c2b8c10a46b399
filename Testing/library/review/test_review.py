from dataclasses import replace

import numpy as np
import pytest
from library.shapes import ball_liver, ellipsoid, make_grid

from LiverFuzzySegLib import InputError, Mark, Role, Segment, State, codec, review
from LiverFuzzySegLib.measurements.summary import measure

CALIPERS = [(5, 10, 2), (35, 10, 2), (20, 0, 2), (20, 20, 2)]


@pytest.fixture(scope="module")
def balls():
    return ball_liver()


def found(findings, *shapes, **fields):
    """What another run finds: these balls, numbered from 1."""
    lesions = [
        Segment(Role.LESION, ellipsoid(findings.ct.grid, *shape), number, **fields)
        for number, shape in enumerate(shapes, 1)
    ]
    return findings.without(*findings.with_role(Role.LESION)).with_segments(*lesions)


def sizes(findings):
    return {row["number"]: round(row["long_axis_mm"]) for row in measure(findings)["lesions"]}


def test_a_lesion_keeps_its_number_through_every_state(balls):
    rejected = review.reject(review.mark(balls, 2, "target"), 2)
    assert (rejected.lesion(2).name, rejected.lesion(2).mark) == ("Rejected 2", Mark.NONE)
    restored = review.promote(rejected, 2)
    assert (restored.lesion(2).name, restored.lesion(2).state) == ("Lesion 2", State.ACCEPTED)
    assert measure(review.reopen(restored, 2)) == measure(balls)
    assert measure(review.accept_all(rejected))["review"] == {"unreviewed": 0, "suggested": 0, "rejected": 1}


def test_the_sum_is_that_of_the_long_axes_as_they_are_shown(balls):
    report = measure(review.mark(review.mark(balls, 3, "target"), 1, "target"))
    assert report["targets"]["names"] == ["Lesion 1", "Lesion 3"]
    assert report["targets"]["sum_mm"] == round(sum(report["lesions"][n]["long_axis_mm"] for n in (0, 2)), 1)
    assert report["targets"]["sum_mm"] == pytest.approx(36, abs=1)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([(1, "target"), (2, "target"), (2, "target"), (3, "target")], "lesions 1 and 2 are targets"),
        ([(4, "target")], "needs 10 mm or more"),
        ([(1, "cyst"), (1, "target")], "a cyst cannot be a target"),
        ([(1, "metastasis")], "no mark"),
        ([(7, "cyst")], "no segment"),
    ],
)
def test_marks_follow_the_rules(balls, steps, words):
    for step in steps[:-1]:
        balls = review.mark(balls, *step)
    with pytest.raises(InputError, match=words):
        review.mark(balls, *steps[-1])


def test_moved_calipers_give_the_numbers_until_they_are_reset(balls):
    moved = review.move_calipers(review.mark(balls, 1, "target"), 1, CALIPERS)
    report = measure(codec.decode(balls.ct, codec.encode(moved)))
    assert [report["lesions"][0][key] for key in ("long_axis_mm", "short_axis_mm")] == [30, 20]
    assert report["targets"]["sum_mm"] == 30
    assert sizes(review.move_calipers(moved, 1, ())) == sizes(balls)


def test_the_longer_caliper_is_the_long_axis(balls):
    assert sizes(review.move_calipers(balls, 1, CALIPERS[::-1]))[1] == 30


@pytest.mark.parametrize(
    ("first", "words"),
    [
        ((5, 10, 12), "axial plane"),
        ((500, 10, 2), "outside the scan"),
        ((np.nan, 0, 0), "outside"),
        ((1,), "three numbers"),
    ],
)
def test_calipers_that_measure_nothing_are_refused(balls, first, words):
    with pytest.raises(InputError, match=words):
        review.move_calipers(balls, 1, [first, *CALIPERS[1:]])


def test_a_second_run_keeps_numbers_and_gives_new_ones(balls):
    fresh = found(balls, ((-25, -20, 15), 14), ((-20, 10, 4), 18), ((20, 10, 1), 22))
    merged = review.keep_decisions(balls, fresh)
    assert sizes(merged) == {1: 22, 2: 18, 5: 14}
    assert sizes(review.keep_decisions(merged, fresh)) == sizes(merged)


def test_a_second_run_keeps_decisions_with_their_outlines(balls):
    previous = review.reject(review.mark(review.move_calipers(balls, 1, CALIPERS), 3, "cyst"), 2)
    merged = review.keep_decisions(previous, found(balls, ((-20, 10, 4), 18), ((20, 10, 1), 22)))
    assert sizes(merged) == {1: 30, 3: 12}
    assert (merged.lesion(2).state, merged.lesion(3).mark) == (State.REJECTED, Mark.CYST)


def test_an_outline_that_the_reader_shrank_does_not_grow_back(balls):
    shrunk = Segment(Role.LESION, ellipsoid(balls.ct.grid, (20, 10, 1), 10), 1, edited=True)
    merged = review.keep_decisions(balls.with_segments(shrunk), balls)
    assert sizes(merged) == {**sizes(balls), 1: 10}


def test_a_rejected_speck_hides_no_large_lesion_around_it(balls):
    merged = review.keep_decisions(review.reject(balls, 4), found(balls, ((0, 28, -15), 20)))
    assert sizes(merged) == {5: 20}
    assert merged.lesion(4).state is State.REJECTED


def test_pointing_at_a_rejected_lesion_brings_it_back(balls):
    merged = review.keep_decisions(review.reject(balls, 2), found(balls, ((-20, 10, 4), 18), edited=True))
    assert sizes(merged) == {2: 18}


def test_a_second_run_keeps_an_edited_liver_and_edited_veins(balls):
    liver = Segment(Role.LIVER, ellipsoid(balls.ct.grid, (0, 0, 0), 90), edited=True)
    previous = balls.without(balls["portal"]).with_segments(liver, replace(balls["hepatic"], edited=True))
    merged = review.keep_decisions(previous, balls)
    assert merged.liver.digest == liver.digest
    assert not merged.with_role(Role.PORTAL)


def test_a_renamed_vein_is_traced_again_under_its_name(balls):
    previous = balls.with_segments(replace(balls["hepatic"], role=Role.PORTAL, own_name="Pfortader"))
    merged = review.keep_decisions(previous, balls)
    assert (merged["portal"].name, merged["portal"].digest) == ("Pfortader", balls["portal"].digest)


def test_runs_without_lesions_can_be_merged(balls):
    assert sizes(review.keep_decisions(found(balls), balls)) == sizes(balls)
    assert sizes(review.keep_decisions(review.accept(balls, 2), found(balls))) == {2: 16}
    assert sizes(review.keep_decisions(found(balls), found(balls))) == {}


def test_decisions_on_another_scan_are_refused(balls):
    with pytest.raises(InputError, match="another scan"):
        review.keep_decisions(balls, ball_liver(make_grid((4, 4, 4))))
