from dataclasses import replace

import pytest

from LiverFuzzySegLib import review
from LiverFuzzySegLib.followup.history import deformation_of
from LiverFuzzySegLib.followup.lesions import unlisted_notices
from LiverFuzzySegLib.followup.links import link
from LiverFuzzySegLib.followup.summary import summarise
from LiverFuzzySegLib.result.findings import Role, State
from LiverFuzzySegLib.result.markers import is_marker, place_marker

HERE, THERE = (-18, 0, 0), (22, 5, 0)


def rows(findings):
    return {row["number"]: row for row in summarise(findings)["lesions"]}


def statuses(findings):
    return {number: row["status"] for number, row in rows(findings).items()}


def test_unchanged_lesions_give_no_change_however_they_were_drawn(dates):
    balls = [(HERE, 30), (THERE, 16)]
    for row in rows(dates.follow(dates.prior(balls, margin_mm=2), balls)).values():
        assert row["status"] == "persisting"
        assert abs(row["change_percent"]) < 2
        assert abs(row["volume_change_percent"]) < 8


@pytest.mark.parametrize(
    ("before", "after", "margin_mm"), [(20, 30, 0), (20, 30, 3), (30, 18, 3), (10, 32, 0)]
)
def test_the_readers_margin_carries_over_a_change_of_size(dates, before, after, margin_mm):
    later = dates.follow(dates.prior([(HERE, before)], margin_mm=margin_mm), [(HERE, after)])
    assert statuses(later) == {1: "persisting"}
    assert rows(later)[1]["change_mm"] == pytest.approx(after - before, abs=2.2)


def test_a_new_lobe_of_a_mass_is_not_taken_for_no_change(dates):
    mass = ((-5, 0, 0), 56)
    assert rows(dates.follow(dates.prior([mass]), [mass, ((24, 0, 0), 22)]))[1]["change_mm"] > 4


def test_a_lesion_too_faint_to_be_detected_is_followed(dates):
    faint = [(HERE, 12, 100)]
    assert not dates.scan(faint, 1).detect().lesions
    later = dates.follow(dates.prior([(HERE, 12, 88)]), faint)
    assert rows(later)[1]["long_axis_mm"] == pytest.approx(12, abs=3)


def test_a_lesion_that_grows_where_the_liver_is_not_outlined_is_measured_whole(dates):
    later = dates.follow(dates.prior([((32, 0, 0), 14)]), [((32, 0, 0), 21)], left_out=((50, 0, 0), 50))
    assert rows(later)[1]["long_axis_mm"] == pytest.approx(21, abs=2)
    assert rows(later)[1]["volume_change_percent"] == pytest.approx(237, rel=0.25)


def test_a_lesion_that_has_turned_dense_is_the_same(dates):
    later = dates.follow(dates.prior([(HERE, 26)]), [(HERE, 22, 200)])
    assert statuses(later) == {1: "persisting"}
    assert rows(later)[1]["long_axis_mm"] == pytest.approx(22, abs=3)


def test_what_never_stood_out_is_not_called_gone(dates):
    assert statuses(dates.follow(dates.prior([(HERE, 20, 110)]), [])) == {1: "persisting"}


def test_lesions_that_grow_together_are_merged_under_the_target(dates):
    centers = (-11, 0, 0), (11, 0, 0)
    prior = review.mark(dates.prior([(each, 14) for each in centers]), 2, "target")
    later = dates.follow(prior, [(each, 34) for each in centers])
    assert statuses(later) == {2: "merged"}
    assert rows(later)[2]["prior_numbers"] == [1, 2]
    assert summarise(later)["sum_mm"] == pytest.approx(56, abs=5)


def test_the_parts_of_a_split_target_are_summed(dates):
    prior = review.mark(dates.prior([((0, 0, 0), 48)]), 1, "target")
    later = dates.follow(prior, [((-13, 0, 0), 16), ((13, 0, 0), 13)])
    assert statuses(later) == {1: "split", 2: "split"}
    assert summarise(later)["sum_mm"] == pytest.approx(29, abs=4)


def test_a_vanished_lesion_does_not_slide_onto_its_neighbour(dates):
    balls = [((0, 0, 0), 20), ((19, 0, 0), 12)]
    assert statuses(dates.follow(dates.prior(balls), balls[:1])) == {1: "persisting", 2: "not seen"}


def test_what_was_rejected_is_not_offered_again_unless_it_outgrows_that(dates):
    prior = review.reject(review.reject(dates.prior([(HERE, 16), (THERE, 10)]), 1), 2)
    later = dates.follow(prior, [(HERE, 17), (THERE, 26)])
    assert statuses(later) == {3: "new"}
    assert [each.state for each in later.with_role(Role.LESION)[:2]] == [State.REJECTED] * 2
    assert statuses(dates.follow(later, [(HERE, 17), (THERE, 26)], seed=2)) == {3: "persisting"}


def test_what_the_prior_shows_too_is_not_new(dates):
    balls = [(HERE, 20), (THERE, 16)]
    later = dates.follow(dates.prior(balls, listed=1), balls)
    assert statuses(later) == {1: "persisting"}
    assert "Suggestion 2" in unlisted_notices(later)[0].text
    assert summarise(review.accept(later, 2))["response"] == "stable disease"


def test_what_the_prior_did_not_count_is_put_before_the_reader_once_it_grows(dates):
    assert statuses(dates.follow(dates.prior([(HERE, 36)], listed=0), [(HERE, 45)])) == {1: "new"}


def test_a_lesion_beyond_the_scan_is_found_again_on_the_next(dates):
    balls = [((0, 0, -20), 20), ((0, 0, 28), 18)]
    prior = review.mark(dates.prior(balls), 2, "target")
    short = dates.follow(prior, balls, slices=slice(0, 30))
    assert statuses(short) == {1: "persisting", 2: "outside the scan"}
    assert summarise(short)["response"] == "not evaluable"
    third = dates.follow(short, balls, seed=2)
    assert third.lesion(2).target
    assert summarise(third)["response"] == "stable disease"


def test_a_lesion_that_the_scan_cuts_is_neither_measured_nor_new(dates):
    balls = [((0, 0, 14), 36)]
    prior = review.move_calipers(dates.prior(balls), 1, [(-17, 0, 14), (17, 0, 14), (0, -9, 14), (0, 9, 14)])
    later = dates.follow(prior, balls, slices=slice(0, 31))
    assert statuses(later) == statuses(link(later, 1, 1)) == {1: "outside the scan"}
    measured = review.move_calipers(later, 1, [(-16, 0, 8), (16, 0, 8), (0, -9, 8), (0, 9, 8)])
    assert rows(measured)[1]["long_axis_mm"] == 32


def test_a_marker_follows_and_names_what_comes_back_there(dates):
    prior = place_marker(dates.prior([]), HERE)
    quiet = dates.follow(prior, [])
    assert is_marker(quiet.lesion(1))
    assert rows(quiet)[1]["center_ras"] == pytest.approx(deformation_of(quiet).to_moving(HERE), abs=2.5)
    back = dates.follow(prior, [(HERE, 15)])
    assert not is_marker(back.lesion(1))
    assert rows(back)[1]["change_mm"] == pytest.approx(15, abs=2)


def test_moved_calipers_carry_over_in_proportion(dates):
    prior = dates.prior([((0, 0, 0), 30)])
    prior = review.move_calipers(prior, 1, [(-12, 0, 0), (12, 0, 0), (0, -8, 0), (0, 8, 0)])
    assert rows(dates.follow(prior, [((0, 0, 0), 30)]))[1]["long_axis_mm"] == pytest.approx(24, abs=0.5)
    assert rows(dates.follow(prior, [((0, 0, 0), 40)]))[1]["long_axis_mm"] == pytest.approx(32, abs=2)


def test_an_empty_lesion_of_the_prior_is_passed_over(dates):
    prior = dates.prior([(HERE, 20)])
    erased = replace(
        prior.lesion(1), number=2, mask=prior.lesion(1).mask.like(prior.lesion(1).mask.voxels * 0)
    )
    assert statuses(dates.follow(prior.with_segments(erased), [(HERE, 20)])) == {1: "persisting"}


def test_unchanged_surroundings_do_not_hide_that_a_lesion_is_gone(dates):
    vein = ((-5, 0, 0), 12, 260)
    prior = dates.prior([((-16, 0, 0), 10, 85), vein], listed=1)
    assert statuses(dates.follow(prior, [vein])) == {1: "not seen"}
