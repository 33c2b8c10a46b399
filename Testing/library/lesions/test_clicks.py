from dataclasses import replace

import numpy as np
import pytest

from LiverFuzzySegLib import review
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.lesions import pointing
from LiverFuzzySegLib.lesions.clicks import NothingStandsOut, outline_across, outline_at
from LiverFuzzySegLib.measurements.axes import axes_of
from LiverFuzzySegLib.phantom.abdomen import Lesion, make_phantom
from LiverFuzzySegLib.result.findings import Findings, Role, Segment, State

CENTER = (0, 0, 0)


@pytest.fixture(scope="module")
def clicked(make_scan):
    scan = make_scan()
    scan.paint(scan.ball(CENTER, 24), 65)
    return outline_at(scan.findings(), CENTER)


@pytest.mark.parametrize(("diameter", "hu"), [(10, 60), (24, 92), (18, 160), (70, 60)])
def test_a_click_off_centre_outlines_the_lesion(scan, diameter, hu):
    truth, point = scan.paint(scan.ball(CENTER, diameter), hu), (0.3 * diameter, 0, 0)
    (lesion,) = outline_at(scan.findings(), point).lesions
    assert scan.dice(truth, lesion) > 0.85
    assert lesion.edited
    assert lesion.mask.holds(point)


@pytest.mark.parametrize("point", [(41, 0, 0), (55, 0, 0)])
def test_a_lesion_partly_outside_the_mask_is_whole_and_the_liver_grows(scan, point):
    truth = scan.paint(scan.ball((46, 0, 0), 30), 55)
    findings = outline_at(scan.findings(), point)
    assert scan.dice(truth, *findings.lesions) > 0.9
    assert findings.liver.mask.holds((57, 0, 0))


def test_a_lesion_against_muscle_does_not_run_into_it(scan):
    scan.paint(~scan.liver, 55)
    truth = scan.paint(scan.ball((44, 0, 0), 26) & scan.liver, 55)
    assert scan.dice(truth, *outline_at(scan.findings(), (42, 0, 0)).lesions) > 0.9


def test_a_click_takes_one_of_two_balls_that_touch(scan):
    first, _ = (scan.paint(scan.ball(*each), 52) for each in [((-10, 0, 0), 22), ((10, 0, 0), 20)])
    assert scan.dice(first, *outline_at(scan.findings(), (-10, 0, 0)).lesions) > 0.85


@pytest.mark.parametrize("point", [(20, -15, -20), (9, 0, 0), (-47, 0, 0), (55, 55, 55)])
def test_nothing_stands_out_in_parenchyma_beside_a_vein_at_the_capsule_or_outside(scan, point):
    scan.paint(scan.tube(CENTER, (0, 1, 0), 8), 180)
    with pytest.raises(NothingStandsOut, match="Nothing stands out"):
        outline_at(scan.findings(), point)


def test_a_click_on_or_just_beside_a_lesion_neither_duplicates_nor_alters_it(clicked):
    assert outline_at(clicked, (5, 0, 0)) is clicked
    assert not clicked.lesions[0].mask.holds((14, 0, 0))
    with pytest.raises(NothingStandsOut, match="Nothing stands out"):
        outline_at(clicked, (14, 0, 0))


def test_a_click_on_a_neighbour_leaves_an_accepted_lesion_as_it_is(scan):
    _, second = (scan.paint(scan.ball(*each), 52) for each in [((-12, 0, 0), 28), ((7, 0, 0), 14)])
    before = review.accept(outline_across(scan.findings(), (-12, -14, 0), (-12, 14, 0)), 1)
    after = outline_at(before, (10, 0, 0))
    assert after.lesion(1) is before.lesion(1)
    assert scan.dice(second, after.lesion(2)) > 0.75


def test_a_click_on_a_small_lesion_under_the_heart_stays_local(scan):
    scan.paint(scan.ball((0, 0, 66), 36) & ~scan.liver, 60)
    scan.paint(scan.ball((0, 0, 45), 8), 60)
    (lesion,) = outline_at(scan.findings(), (0, 0, 45)).lesions
    assert axes_of(lesion).long_mm < 12


@pytest.mark.parametrize("hu", [55, 80, 150])
def test_a_click_outlines_a_large_mass_that_the_mask_leaves_out(scan, hu):
    mass = scan.paint(scan.ball((22, 0, 0), 80), hu)
    scan.liver &= ~mass
    assert scan.dice(mass, *outline_at(scan.findings(), (30, 8, -5)).lesions) > 0.9


def test_a_diameter_that_ends_in_the_body_wall_yields_no_ball_through_it(scan):
    radius = np.linalg.norm(scan.ras, axis=-1)
    wall = scan.paint((radius > 53) & (radius < 60), 55)
    scan.paint(scan.ball((57, 0, 12), 8), 700)
    (lesion,) = outline_across(scan.findings(), (10, 0, 0), (62, 0, 0)).lesions
    assert (lesion.mask.on(scan.grid) & wall).sum() == 0
    assert lesion.mask.volume_ml > 30


@pytest.mark.parametrize("state", [State.SUGGESTED, State.REJECTED])
def test_a_click_brings_back_an_uncounted_lesion(clicked, state):
    hidden = clicked.with_segments(replace(clicked.lesions[0], state=state, edited=False))
    (lesion,) = outline_at(hidden, CENTER).with_role(Role.LESION)
    assert (lesion.number, lesion.counted, lesion.edited) == (1, True, True)


def test_a_clicked_lesion_leaves_the_vessels(scan):
    bright = scan.paint(scan.ball(CENTER, 16), 170)
    mistaken = Segment(Role.VESSELS, scan.volume(bright | scan.ball((30, 0, 0), 6)))
    vessels = outline_at(scan.findings().with_segments(mistaken), CENTER)[Role.VESSELS].mask
    assert (vessels.holds(CENTER), vessels.holds((30, 0, 0))) == (False, True)


def oval(scan, long_mm, short_mm):
    return np.linalg.norm(scan.ras / (long_mm, short_mm, short_mm), axis=-1) <= 0.5


def test_a_diameter_across_nothing_makes_an_oval_of_that_length(scan):
    (lesion,) = outline_across(scan.findings(), (-10, 0, 0), (10, 0, 0)).lesions
    assert scan.dice(oval(scan, 20, 15), lesion) > 0.97
    assert lesion.edited


def test_a_diameter_follows_an_oval_lesion_and_bounds_a_larger_one(scan):
    truth = scan.paint(oval(scan, 30, 20), 85)
    drawn = outline_across(scan.findings(), (-15, 0, 0), (15, 0, 0))
    assert scan.dice(truth, *drawn.lesions) > 0.88
    (redrawn,) = outline_across(drawn, (-6, 0, 0), (6, 0, 0)).lesions
    assert redrawn.number == 1
    assert scan.dice(oval(scan, 12, 9), redrawn) > 0.9


def test_a_diameter_redraws_a_small_outline_beside_its_middle(scan):
    small = outline_across(scan.findings(), (4, 0, 0), (11, 0, 0))
    (redrawn,) = outline_across(small, (-15, 0, 0), (15, 0, 0)).lesions
    assert redrawn.number == 1
    assert redrawn.mask.holds((-12, 0, 0))


def test_a_diameter_replaces_the_unreviewed_outlines_within_it_but_no_accepted_one(scan):
    truth = scan.paint(scan.ball(CENTER, 40), 60)
    outlines = {
        1: ((-11, 0, 0), {"target": True, "note": "As in March."}),
        2: (CENTER, {}),
        3: ((11, 0, 0), {"state": State.SUGGESTED}),
        4: ((0, 12, 0), {"state": State.ACCEPTED}),
        5: ((0, -12, 0), {}),
        6: ((0, 0, 32), {}),
    }
    before = scan.findings().with_segments(
        *(
            Segment(Role.LESION, scan.volume(scan.ball(at, 9)), n, **said)
            for n, (at, said) in outlines.items()
        )
    )
    whole, *others = outline_across(before, (-20, 0, 0), (20, 0, 0)).with_role(Role.LESION)
    assert others == [before.lesion(4), before.lesion(6)]
    assert (whole.number, whole.target, whole.note) == (1, True, "As in March.")
    assert scan.dice(truth, whole) > 0.9
    assert [whole.mask.holds(at) for at, _ in outlines.values()] == [True, True, True, False, True, False]


def test_a_diameter_makes_a_lesion_even_in_fat(scan):
    assert outline_across(scan.findings(), (50, 50, 0), (54, 50, 0)).lesions[0].mask.holds((52, 50, 0))


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda each: outline_at(each, (500, 0, 0)), "outside the scan"),
        (lambda each: outline_across(each, CENTER, CENTER), "Drag a diameter"),
    ],
)
def test_bad_requests_are_refused(clicked, edit, words):
    with pytest.raises(InputError, match=words):
        edit(clicked)


def test_a_click_deep_in_a_mass_outlines_it_also_where_no_spot_shows(monkeypatch):
    monkeypatch.setattr(pointing, "find_spots", lambda *_: [])
    phantom = make_phantom((4, 2.5, 2.5), lesions=[Lesion((85, 0, 5), 116, -40)], noise_hu=20)
    (mass,) = outline_at(Findings(phantom.ct, (Segment(Role.LIVER, phantom.liver),)), (85, 0, 5)).lesions
    assert mass.mask.volume_ml == pytest.approx(phantom.lesions.volume_ml, rel=0.15)
