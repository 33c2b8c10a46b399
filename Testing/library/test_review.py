from dataclasses import replace

import numpy as np
import pytest
from library.shapes import SAGITTAL, ball_liver, ellipsoid, make_grid

from LiverFuzzySegLib import InputError, Mark, Role, Segment, State, review
from LiverFuzzySegLib.adoption import adopt
from LiverFuzzySegLib.core.source import Notice
from LiverFuzzySegLib.result import codec
from LiverFuzzySegLib.result.findings import LesionType
from LiverFuzzySegLib.summary import measure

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


def test_the_cyst_mark_and_that_type_are_one_fact(balls):
    marked, typed = review.mark(balls, 1, "cyst"), review.set_type(balls, 1, "cyst")
    assert measure(marked) == measure(typed)
    assert review.set_type(marked, 1, "metastasis").lesion(1).mark is Mark.NONE
    assert review.mark(typed, 1, "none").lesion(1).type is LesionType.NONE


@pytest.mark.parametrize("kind", list(LesionType))
def test_only_a_benign_type_leaves_the_burden_and_the_targets(balls, kind):
    typed = reopened(review.set_type(review.mark(balls, 1, "target"), 1, kind))
    report, benign = measure(typed), kind in ("cyst", "haemangioma")
    assert (report["lesions"][0]["type"], report["tumour"]["count"]) == (kind, 4 - benign)
    assert (report["tumour"]["volume_ml"] < measure(balls)["tumour"]["volume_ml"]) == benign
    assert report["targets"]["names"] == ["Lesion 1"] * (not benign)
    assert review.mark(typed, 1, "none").lesion(1).type == ("none" if kind == "cyst" else kind)


def test_a_note_is_one_line_and_keeps_its_lesion_through_a_second_run(balls):
    noted = review.set_note(balls, 2, " seen\x00on\r\nMRI ")
    assert review.keep_decisions(noted, found(balls)).lesion(2).note == "seen on MRI"
    with pytest.raises(InputError, match="at most 500"):
        review.set_note(balls, 2, "x" * 501)


def test_the_next_unreviewed_lesion_follows_the_order_given_and_goes_round(balls):
    lesions = review.reject(review.accept(balls, 2), 4).with_role(Role.LESION)
    assert [review.next_unreviewed(lesions, after) for after in (None, 1, 2, 3, 4)] == [1, 3, 3, 1, 1]
    assert review.next_unreviewed(lesions[::-1], 2) == 1
    assert review.next_unreviewed(review.accept_all(balls).lesions, 1) is None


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


@pytest.mark.parametrize("origin", [{"edited": True}, {"attributes": {"follow_up": {}}}])
def test_an_outline_that_the_reader_shrank_does_not_grow_back(balls, origin):
    shrunk = Segment(Role.LESION, ellipsoid(balls.ct.grid, (20, 10, 1), 10), 1, **origin)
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


def test_a_second_run_keeps_the_earlier_dates_and_a_lesion_that_was_followed(balls):
    followed = balls.with_segments(replace(balls.lesion(2), attributes={"follow_up": {}}))
    notices = (Notice("followup-slices", "Thicker slices."),)
    merged = review.keep_decisions(
        replace(followed, history={"last_number": 7}, notices=notices), found(balls)
    )
    assert [lesion.number for lesion in merged.lesions] == [2]
    assert (merged.next_lesion_number, merged.notices) == (8, notices)


def test_decisions_on_another_scan_are_refused(balls):
    with pytest.raises(InputError, match="another scan"):
        review.keep_decisions(balls, ball_liver(make_grid((4, 4, 4))))


def reopened(findings, **changes):
    """Save and open again, with some fields of some records changed as an editor would."""
    records = [replace(each, **changes.get(each.id.replace("-", ""), {})) for each in codec.encode(findings)]
    return codec.decode(findings.ct, records)


@pytest.mark.parametrize("between", [lambda findings: findings, reopened])
def test_the_liver_gives_back_what_it_took_only_for_a_rejected_lesion(balls, between):
    first, second = (Segment(Role.LESION, ellipsoid(balls.ct.grid, (44, y, 0), 20), y) for y in (5, 14))
    grown = between(between(balls.with_segments(first)).with_segments(second))
    one_left = between(review.reject(grown, 5))
    assert one_left.liver.digest == balls.with_segments(second).liver.digest != balls.liver.digest
    none_left = between(review.reject(one_left, 14))
    assert none_left.liver.digest == balls.liver.digest
    assert review.accept(review.accept(none_left, 5), 14).liver.digest == grown.liver.digest


def test_a_lesion_that_an_editor_cut_out_of_the_liver_leaves_no_hole_when_rejected(balls):
    liver = balls.liver.mask
    cut = reopened(balls, liver={"mask": liver.like(liver.voxels > balls.lesion(1).mask.on(liver.grid))})
    assert review.reject(reopened(cut), 1).liver.digest == balls.liver.digest


def test_a_confirmed_liver_is_unreviewed_again_after_an_edit(balls):
    confirmed = review.confirm_liver(balls)
    assert reopened(confirmed).liver.state is State.ACCEPTED
    edited = reopened(confirmed, liver={"mask": ellipsoid(balls.ct.grid, (0, 0, 0), 96)})
    assert edited.liver.state is State.UNREVIEWED


def test_a_lesion_takes_its_state_from_a_new_name_only(balls):
    names = {"lesion1": "Cyst", "lesion2": "Rejected 2", "lesion3": "Lesion 9", "lesion4": "Dome"}
    renamed = reopened(review.reject(balls, 3), **{key: {"name": name} for key, name in names.items()})
    assert [each.number for each in renamed.lesions] == [1, 3, 4]
    assert renamed.lesion(1).mark is Mark.CYST
    later = reopened(review.reject(review.mark(renamed, 1, "none"), 3))
    assert (later.lesion(1).mark, later.lesion(3).state) == (Mark.NONE, State.REJECTED)


def test_decisions_do_not_pass_to_another_scan_of_the_same_grid(balls):
    checked, ct = review.confirm_liver(review.accept_all(balls)), balls.ct
    checked = replace(checked, plan={"resection": {"confirmed": {"cut": "x"}}})
    copy = ct.like(ct.voxels.astype(np.float32)).oriented_like(make_grid(axes=SAGITTAL))
    assert adopt(copy, codec.encode(checked)).liver.state is State.ACCEPTED
    other = adopt(ct.like(np.roll(ct.voxels, 3, 0)), codec.encode(checked))
    assert {each.state for each in other.segments} == {State.UNREVIEWED}
    assert not other.plan["resection"]["confirmed"]
    assert any("another scan" in warning for warning in other.warnings)
    with pytest.raises(InputError, match="another scan"):
        review.keep_decisions(checked, other)


def test_a_lobe_that_was_added_around_a_lesion_gets_no_hole_when_that_is_rejected(balls):
    small = replace(balls.liver, mask=ellipsoid(balls.ct.grid, (-20, 0, 0), 40))
    completed = reopened(balls.with_segments(small), liver={"mask": balls.liver.mask})
    assert review.reject(completed, 1).liver.digest == balls.liver.digest
