"""After any edit the plan is up to date, the user's painting is kept, and confirmations lapse."""

from dataclasses import replace

import numpy as np
import pytest
from released import FOLDER

from LiverFuzzySegLib import read_findings
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.pipeline import update
from LiverFuzzySegLib.planning.couinaud import divide, reset
from LiverFuzzySegLib.planning.resection import ROLES, clear_resection, confirm, plan_resection, with_body
from LiverFuzzySegLib.planning.summary import refresh, summarise
from LiverFuzzySegLib.result.codec import decode, encode
from LiverFuzzySegLib.result.findings import Role, State

IN_VII, IN_II, BESIDE_LIVER = (105, -45, 40), (-35, 45, 38), (-12, 0, 30)


@pytest.fixture(scope="module")
def confirmed(divided):
    return confirm(plan_resection(divided, "right"), outline=True, cut=True)


def fills_the_organ_once(findings, *roles):
    grid = findings.ct.grid
    return np.array_equal(
        sum(each.mask.on(grid).astype(np.uint8) for each in findings.with_role(*roles)),
        findings.organ.on(grid),
    )


def moved(findings, name, offset):
    return divide(findings, {name: np.add(findings.plan["couinaud"]["landmarks"][name], offset)})


def remnant_ml(findings):
    return summarise(findings)["resection"]["remnant"]["functional_ml"]


def confirmations(findings):
    return tuple(summarise(findings)["resection"]["confirmed"].values())


@pytest.mark.parametrize(
    ("operation", "kept"),
    [
        ("right", "I II III IV"),
        ("extended-right", "I II III"),
        ("left", "I V VI VII VIII"),
        ("extended-left", "I VI VII"),
        ("left-lateral", "I IV V VI VII VIII"),
    ],
)
def test_a_standard_operation_leaves_its_segments(divided, operation, kept):
    planned = plan_resection(divided, operation)
    volumes = {each["segment"]: each["functional_ml"] for each in summarise(planned)["couinaud"]["segments"]}
    assert remnant_ml(planned) == pytest.approx(sum(volumes[numeral] for numeral in kept.split()))
    assert fills_the_organ_once(planned, *ROLES)


def test_findings_without_a_plan_are_left_alone(true_findings):
    assert refresh(true_findings) is true_findings
    assert summarise(true_findings) == {}


def test_saving_and_reopening_changes_nothing(confirmed):
    reopened = decode(confirmed.ct, encode(confirmed))
    assert refresh(reopened) is reopened
    assert summarise(reopened) == summarise(confirmed)
    assert not summarise(reopened)["resection"]["provisional"]
    assert reopened.liver.state is State.ACCEPTED


def test_a_second_run_keeps_the_landmarks_the_paint_and_the_cut(confirmed, paint):
    before = refresh(paint(moved(confirmed, "middle-tip", (5, 0, 0)), "couinaud-9", IN_VII, 8))
    after = update(before)
    assert after.plan["couinaud"]["landmarks"] == before.plan["couinaud"]["landmarks"]
    assert after["couinaud-9"].mask.holds(IN_VII)
    assert after[Role.REMNANT].mask.volume_ml == pytest.approx(before[Role.REMNANT].mask.volume_ml, abs=1)


@pytest.mark.parametrize(("center", "erase"), [(BESIDE_LIVER, False), (IN_II, True)])
def test_an_edit_of_the_liver_updates_everything_and_both_confirmations_lapse(
    confirmed, paint, center, erase
):
    edited = refresh(paint(confirmed, "liver", center, 10, erase))
    assert fills_the_organ_once(edited, Role.COUINAUD)
    assert fills_the_organ_once(edited, *ROLES)
    assert remnant_ml(edited) != remnant_ml(confirmed)
    assert confirmations(edited) == (False, False)
    assert not any(each.edited for each in edited.with_role(Role.COUINAUD, *ROLES))


@pytest.mark.parametrize("segment_id", ["lesion-3", "portal"])
def test_a_larger_lesion_or_vein_shrinks_the_remnant(confirmed, paint, segment_id):
    pinned = moved(confirmed, "cava", 0)
    assert remnant_ml(pinned) - remnant_ml(paint(pinned, segment_id, IN_II, 8)) == pytest.approx(2.1, abs=0.7)


def test_a_landmark_that_changes_the_cut_withdraws_only_that_confirmation(confirmed):
    assert confirmations(moved(confirmed, "middle-tip", (10, -10, 0))) == (True, False)
    assert confirmations(moved(confirmed, "right-portal", (0, 0, 10))) == (True, True)
    assert confirmations(plan_resection(confirmed, "right", segments=["I"])) == (True, False)
    assert confirmations(with_body(confirmed, 170, 70)) == (True, True)
    assert confirmations(confirm(confirmed, outline=False)) == (False, True)


def test_a_lapsed_confirmation_does_not_come_back(confirmed):
    assert confirmations(plan_resection(plan_resection(confirmed, "left"), "right")) == (True, False)


def test_there_is_nothing_to_confirm_without_a_cut(confirmed):
    cleared = clear_resection(confirmed)
    assert not cleared.with_role(*ROLES)
    with pytest.raises(InputError, match="no resection"):
        confirm(cleared, cut=True)


def test_painted_segments_survive_later_edits_and_landmark_moves_until_reset(confirmed, paint):
    edited = refresh(paint(confirmed, "couinaud-9", IN_VII, 8))
    assert edited[Role.REMNANT].mask.holds(IN_VII)
    assert confirmations(edited) == (True, False)
    edited = moved(refresh(paint(edited, "liver", BESIDE_LIVER, 10)), "right-portal", (0, 0, 10))
    assert edited["couinaud-9"].mask.holds(IN_VII)
    assert edited["couinaud-9"].edited
    assert fills_the_organ_once(edited, Role.COUINAUD)
    assert "repainted" in summarise(edited)["text"]["basis"]
    assert reset(edited)["couinaud-7"].mask.holds(IN_VII)


def test_the_later_of_two_overlapping_strokes_wins(divided, paint):
    edited = refresh(paint(refresh(paint(divided, "couinaud-9", IN_VII, 8)), "couinaud-7", IN_VII, 8))
    assert edited["couinaud-7"].digest == divided["couinaud-7"].digest
    assert not summarise(edited)["couinaud"]["painted"]


@pytest.mark.parametrize("segment_id", ["couinaud-7", "resected"])
def test_erasing_leaves_no_gap_and_says_so(confirmed, paint, segment_id):
    edited = refresh(paint(confirmed, segment_id, IN_VII, 8, erase=True))
    assert edited[segment_id].digest == confirmed[segment_id].digest
    assert any("filled in again" in warning for warning in edited.warnings)


def test_a_brush_that_strays_beyond_the_liver_adds_no_remnant_and_says_so(confirmed, paint):
    edited = refresh(paint(confirmed, "couinaud-2", (-40, -30, 30), 8))
    assert remnant_ml(edited) == remnant_ml(confirmed)
    assert any("outside the liver's outline" in warning for warning in edited.warnings)


def test_a_painted_cut_is_kept_and_named(confirmed, paint):
    edited = refresh(paint(refresh(paint(confirmed, "resected", IN_II, 8)), "liver", BESIDE_LIVER, 10))
    assert edited[Role.RESECTED].mask.holds(IN_II)
    assert fills_the_organ_once(edited, *ROLES)
    assert "repainted" in summarise(edited)["resection"]["description"]


def test_a_wedge_follows_its_lesion_and_goes_with_it(divided, paint):
    planned = plan_resection(divided, "right", wedges=[3])
    grown = summarise(paint(planned, "lesion-3", (-20, 58, 24), 8))["resection"]
    assert grown["lesions"][2]["margin_mm"] >= 10
    rejected = planned.with_segments(replace(planned.lesion(3), state=State.REJECTED))
    assert remnant_ml(rejected) > remnant_ml(planned)
    assert "wedge" not in summarise(rejected)["resection"]["description"]


def test_names_that_the_user_gave_stay(divided):
    renamed = divided.with_segments(replace(divided["couinaud-9"], own_name="Medial"))
    assert moved(renamed, "middle-tip", (5, 0, 0))["couinaud-9"].name == "Medial"


def test_deleting_every_segment_removes_the_division_unless_the_cut_needs_it(divided, confirmed):
    assert refresh(divided.without(*divided.with_role(Role.COUINAUD))).plan == {}
    assert remnant_ml(confirmed.without(*confirmed.with_role(Role.COUINAUD))) == remnant_ml(confirmed)


def test_iv_means_both_of_its_halves(divided):
    whole, halves, upper = (
        plan_resection(divided, segments=each) for each in (["IV"], ["IVb", "iva"], ["4a"])
    )
    assert whole.plan == halves.plan
    rows = summarise(upper)["couinaud"]
    assert rows["segments"][3]["volume_ml"] == pytest.approx(whole[Role.RESECTED].mask.volume_ml)
    assert rows["parts_of_iv"][0]["volume_ml"] == upper[Role.RESECTED].mask.volume_ml > 20


def test_a_released_plan_keeps_its_remnant_and_confirmation_when_iv_is_halved():
    stored = read_findings(FOLDER / "ct.nrrd", FOLDER / "segmentation.seg.nrrd")
    halved = refresh(divide(stored.with_segments(replace(stored["couinaud-4"], own_name="Medial"))))
    assert [each.name for each in halved.with_role(Role.COUINAUD)][-2:] == ["Medial a", "Medial b"]
    assert halved[Role.REMNANT].digest == stored[Role.REMNANT].digest
    assert confirmations(halved) == (True, True)
    assert not summarise(halved)["couinaud"]["painted"]
    assert plan_resection(stored, segments="IVa")[Role.RESECTED].digest == halved["couinaud-9"].digest


def test_segments_from_another_program_are_kept(divided):
    foreign = replace(moved(divided, "middle-tip", (15, -15, 0)), plan={})
    digests = [[each.digest for each in one.with_role(Role.COUINAUD)] for one in (foreign, refresh(foreign))]
    assert digests[0] == digests[1]
