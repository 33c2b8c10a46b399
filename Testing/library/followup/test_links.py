import json

import numpy as np
import pytest

from LiverFuzzySegLib import review
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.followup.links import link, unlink
from LiverFuzzySegLib.followup.summary import summarise
from LiverFuzzySegLib.followup.wording import describe_change, describe_response
from LiverFuzzySegLib.lesions.clicks import outline_across
from LiverFuzzySegLib.lesions.editing import split_lesion
from LiverFuzzySegLib.result.findings import Role, State
from LiverFuzzySegLib.result.markers import is_marker, place_marker

KEPT, GONE, NEW = (-20, 0, 0), (20, 20, 0), (20, -20, 0)


@pytest.fixture(scope="module")
def later(dates):
    """Targets 1 and 2, of which the second is not seen, and the new lesion 3."""
    prior = review.mark(review.mark(dates.prior([(KEPT, 26), (GONE, 16)]), 1, "target"), 2, "target")
    return dates.follow(review.set_note(prior, 2, "biopsied"), [(KEPT, 26), (NEW, 16)])


def statuses(findings):
    return {row["number"]: row["status"] for row in summarise(findings)["lesions"]}


def test_not_seen_and_new_wait_for_the_reader(later):
    assert statuses(later) == {1: "persisting", 2: "not seen", 3: "new"}
    assert "progressive disease (provisional)" in describe_response(summarise(later))
    final = summarise(review.accept_all(review.reject(later, 3)))
    assert (final["response"], final["provisional"]) == ("partial response", False)


def test_a_linked_lesion_takes_the_number_and_the_marks(later):
    linked = link(later, 3, 2)
    assert statuses(linked) == {1: "persisting", 2: "persisting"}
    assert (linked.lesion(2).target, linked.lesion(2).note) == (True, "biopsied")
    assert summarise(linked)["response"] == "stable disease"


def test_unlinking_leaves_a_new_lesion_and_one_that_is_not_seen(later):
    parted = unlink(later, 1)
    assert statuses(parted) == {1: "not seen", 2: "not seen", 3: "new", 4: "new"}
    assert [each.number for each in parted.lesions if each.target] == [1, 2]
    assert summarise(link(parted, 4, 1)) == summarise(later)


def test_further_links_split_and_merge(later):
    assert statuses(link(later, 3, 1)) == {1: "split", 2: "not seen", 3: "split"}
    assert statuses(link(later, 1, 2)) == {1: "merged", 3: "new"}
    assert statuses(unlink(link(later, 3, 1), 1)) == {1: "persisting", 2: "not seen", 4: "new"}
    row = json.loads(json.dumps(summarise(link(later, np.int64(1), np.int64(2)))))["lesions"][0]
    assert describe_change(row).startswith(f"merged from 1 and 2, {row['prior_long_axis_mm']} to ")


def test_the_reader_can_say_that_a_lesion_was_there_unlisted(later):
    assert summarise(link(later, 3, None))["response"] == "partial response"


def test_a_rejected_or_deleted_target_is_no_response(later):
    for changed in (review.reject(later, 1), later.without(later.lesion(1))):
        changed = review.reject(changed, 3)
        assert summarise(changed)["response"] == "not evaluable"
        assert summarise(place_marker(changed, KEPT))["response"] == "complete response"


def test_what_the_reader_draws_or_splits_is_told_by_its_place(later):
    redrawn = outline_across(later, (16.5, 19, 2), (26.5, 19, 2))
    assert statuses(redrawn)[2] == "persisting"
    split = split_lesion(later, 1, (-27, 0, 0), (-13, 0, 0))
    assert statuses(split) == {1: "split", 2: "not seen", 3: "new", 4: "split"}


def test_any_run_of_links_accounts_for_every_prior_lesion_and_loses_no_outline(later):
    rng, findings = np.random.default_rng(0), later
    for _ in range(40):
        number = int(rng.choice([each.number for each in findings.lesions if not is_marker(each)]))
        findings = (
            unlink(findings, number)
            if rng.random() < 0.4
            else link(findings, number, int(rng.integers(1, 3)))
        )
        rows = summarise(findings)["lesions"]
        assert {number for row in rows for number in row["prior_numbers"]} == {1, 2}
        assert all(row["has_segment"] for row in rows)
        assert sum(not is_marker(each) for each in findings.with_role(Role.LESION)) == 2


def test_links_that_make_no_sense_are_refused(later, dates):
    for arguments, words in (((3, 9), "no lesion 9"), ((2, 1), "no outline"), ((1, None), "Unlink it first")):
        with pytest.raises(InputError, match=words):
            link(later, *arguments)
    with pytest.raises(InputError, match="no follow-up"):
        unlink(dates.prior([(KEPT, 20)]), 1)


def test_a_marker_replaces_an_outline_and_belongs_in_the_liver(later):
    gone = place_marker(later, number=1).lesion(1)
    assert is_marker(gone)
    assert (gone.target, gone.state) == (True, State.ACCEPTED)
    for arguments, words in ((((60, 60, 60),), "away from the liver"), ((), "needs a point")):
        with pytest.raises(InputError, match=words):
            place_marker(later, *arguments)
