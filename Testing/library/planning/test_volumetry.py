"""Volumes and margins against analytic values, and the rules that keep a remnant from being overstated."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.planning.resection import confirm, plan_resection, with_body
from LiverFuzzySegLib.planning.summary import summarise
from LiverFuzzySegLib.result.findings import LesionType, Role, Segment, State
from LiverFuzzySegLib.result.markers import place_marker
from LiverFuzzySegLib.review import accept, reject

RIGHT_OF_10 = ((10, 0, 0), (1, 0, 0))


def ball_ml(radius):
    return 4 / 3 * np.pi * radius**3 / 1000


def cap_ml(radius, height):
    return np.pi * height**2 * (3 * radius - height) / 3000


def resection(findings, **cut):
    return summarise(plan_resection(findings, **cut))["resection"]


@pytest.fixture(scope="module")
def cube(solids):
    """512 ml, with 8 ml lesions beyond the plane, across it and before it, and 3.2 ml of vein."""
    lesions = [solids.block((x, y, -10), (x + 20, y + 20, 10)) for x, y in ((16, -35), (5, -10), (-35, 15))]
    findings = solids.findings(solids.block(-40, 40), *lesions)
    return findings.with_segments(Segment(Role.PORTAL, solids.block((-30, -30, -48), (-26, -20, 48))))


@pytest.mark.parametrize(("spacing", "turn"), [((1, 1, 1), 0), ((2.5, 0.8, 0.8), 0), ((2, 1, 1), 20)])
def test_a_plane_through_a_ball_gives_the_analytic_volumes_and_margin(make_solids, spacing, turn):
    solids, rng = make_solids(spacing, turn), np.random.default_rng(3)
    for normal in rng.normal(size=(3, 3)):
        normal /= np.linalg.norm(normal)
        findings = solids.findings(solids.ball(0, 44), solids.ball(27 * normal, 10))
        result = resection(findings, plane=(5 * normal, 7 * normal))
        remnant_ml = ball_ml(44) - cap_ml(44, 39)
        assert result["remnant"]["functional_ml"] == pytest.approx(remnant_ml, rel=0.005)
        assert result["resected"]["volume_ml"] == pytest.approx(cap_ml(44, 39), rel=0.005)
        assert result["remnant"]["share"] == pytest.approx(
            remnant_ml / (ball_ml(44) - ball_ml(10)), abs=0.003
        )
        assert 12 - max(spacing) <= result["smallest_margin_mm"] <= 12


def test_both_volumes_of_the_share_leave_out_lesions_and_vessels(cube):
    result = resection(cube, plane=RIGHT_OF_10)
    assert result["remnant"]["volume_ml"] == pytest.approx(320)
    assert result["remnant"]["functional_ml"] == pytest.approx(320 - 8 - 2 - 3.2)
    assert result["remnant"]["share"] == pytest.approx(306.8 / (512 - 24 - 3.2))


def test_each_lesion_is_resected_cut_through_or_left(cube):
    result = resection(cube, plane=RIGHT_OF_10)
    fates = [(each["fate"], each["margin_mm"]) for each in result["lesions"]]
    assert fates == [("resected", pytest.approx(6)), ("cut", 0), ("remnant", None)]
    assert result["smallest_margin_mm"] == 0


def test_suggestions_are_listed_but_rejected_lesions_are_not(cube):
    findings = cube.with_segments(
        replace(cube.lesion(2), state=State.REJECTED), replace(cube.lesion(3), state=State.SUGGESTED)
    )
    rows = dict(summarise(plan_resection(findings, plane=RIGHT_OF_10))["text"]["resection"])
    assert rows["Left in the remnant"] == "Suggestion 3"
    assert rows["Cut through"] == "No outlined tumour or suggestion."
    assert (
        rows["Smallest margin"] == "6.0 mm, at Lesion 1 (provisional: a lesion at or near it is unreviewed)"
    )


def test_a_margin_is_provisional_until_its_lesion_and_those_near_it_are_reviewed(solids):
    tumour, between, far = (
        solids.ball((30, 0, 0), 7),
        solids.ball((16, 0, 0), 6),
        solids.ball((-30, 30, 30), 4),
    )
    findings = accept(solids.findings(solids.block(-40, 40), tumour, between, far), 1)
    findings = findings.with_segments(replace(findings.lesion(2), state=State.SUGGESTED))
    before, after = (resection(each, plane=RIGHT_OF_10) for each in (findings, reject(findings, 2)))
    assert before["smallest_margin_mm"] == after["smallest_margin_mm"] == pytest.approx(13)
    assert before["smallest_margin_provisional"] and before["lesions"][0]["margin_provisional"]
    assert not after["smallest_margin_provisional"] and not after["lesions"][0]["margin_provisional"]


def test_a_marker_counts_as_tumour_and_a_cyst_does_not(cube):
    findings = place_marker(cube, (-20, -10, 20))
    findings = findings.with_segments(*(replace(findings.lesion(n), type=LesionType.CYST) for n in (2, 3)))
    text = summarise(plan_resection(findings, plane=RIGHT_OF_10))["text"]
    assert text["resection"][:2] == [
        ["Left in the remnant", "Lesion 4 (marker)"],
        ["Cut through", "No outlined tumour or suggestion."],
    ]
    assert [heading for heading, _ in text["resection"][2:4]] == ["FLR", "sFLR"]
    assert dict(text["resection"])["Smallest margin"].startswith("6.0 mm")
    assert dict(text["resection"])["Margins"].startswith("Lesion 1, 6.0 mm (provisional); Lesion 2")
    assert text["margins"][1][:2] == ["Lesion 2 (benign)", "Cut through"]


def test_a_gap_across_a_fissure_is_no_margin(solids):
    liver = solids.block(-40, 40).voxels & ~solids.block((8, -20, -48), (12, 48, 48)).voxels
    findings = solids.findings(solids.ct.like(liver), solids.block((12, 0, -5), (22, 10, 5)))
    assert resection(findings, plane=RIGHT_OF_10)["smallest_margin_mm"] == pytest.approx(20, abs=0.3)


def test_a_wedge_keeps_its_margin_and_opens_to_the_nearest_capsule(make_solids):
    solids = make_solids((0.6, 0.6, 0.6))
    findings = solids.findings(solids.block(-42, 42), solids.ball((0, 12, 0), 8))
    planned = plan_resection(findings, wedges=[1], wedge_margin_mm=10)
    result = summarise(planned)["resection"]
    least, most = (ball_ml(radius) / 2 + np.pi * radius**2 * 30 / 1000 for radius in (18, 18.7))
    assert least <= result["resected"]["volume_ml"] <= most
    assert 10 - 1e-6 <= result["smallest_margin_mm"] <= 10.6
    assert planned[Role.RESECTED].mask.holds((0, 41.5, 0))


def test_the_standardised_share_follows_vauthey(cube):
    result = resection(with_body(cube, 180, 80), plane=RIGHT_OF_10)["standardised"]
    assert result["body_surface_m2"] == pytest.approx(2)
    assert result["share"] == pytest.approx(306.8 / 1740.56)


def test_a_liver_that_the_scan_cuts_off_gets_no_share_of_any_kind(solids):
    findings = with_body(solids.findings(solids.block((-40, -40, -60), 40)), 180, 80)
    summary = summarise(confirm(plan_resection(findings, "right"), outline=True, cut=True))
    shares = re.findall(r'"share": ([^,}]+)', json.dumps(summary))
    assert set(shares) == {"null"}
    rows = dict(summary["text"]["resection"])
    assert "no share is given" in rows["FLR"]
    assert "%" not in rows["FLR"]
    assert "sFLR" not in rows


def test_the_words_give_the_caveats_and_no_verdict(solids):
    planned = plan_resection(solids.findings(solids.block(-40, 40)), plane=RIGHT_OF_10)
    text = "\n".join(summarise(planned)["lines"])
    assert "320 ml, 62.5% of 512 ml of functional liver (provisional)" in text
    for words in ("20% in a normal liver", "Arteries, bile ducts", "may hold disease"):
        assert words in text
    assert not re.search(r"\b(pass|fail|clear|free|safe|adequate|sufficient)", text, re.IGNORECASE)


def test_a_share_just_under_a_minimum_is_not_rounded_up_to_it(solids):
    findings = solids.findings(solids.block(-40, 40), solids.block((-30, 0, 0), (-26, 4, 4)))
    rows = dict(summarise(plan_resection(findings, plane=((-16, 0, 0), (1, 0, 0))))["text"]["resection"])
    assert "29.9%" in rows["FLR"]


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ({}, "Nothing is removed"),
        ({"operation": "whipple"}, "no operation"),
        ({"segments": ["IX"]}, "no Couinaud segment"),
        ({"segments": range(1, 9)}, "removes all"),
        ({"plane": ((0, 0, 0), (0, 0, 0))}, "normal is not zero"),
        ({"plane": ((0, 0, np.nan), (0, 0, 1))}, "A plane is"),
        ({"plane": ((0, 0), (0, 1))}, "A plane is"),
        ({"plane": ((45, 0, 0), (1, 0, 0))}, "does not pass through"),
        ({"operation": "right", "middle_vein": "tie"}, "keep or take"),
        ({"wedges": [9]}, "no lesion 9"),
        ({"wedges": ["one"]}, "number of a lesion"),
        ({"wedges": [1], "wedge_margin_mm": -1}, "from 1 to 30 mm"),
    ],
)
def test_a_cut_that_makes_no_sense_is_refused(cube, cut, message):
    with pytest.raises(InputError, match=message):
        plan_resection(cube, **cut)


@pytest.mark.parametrize("body", [(1.8, 80), (100, 16), (180, None), (180, float("nan"))])
def test_metres_a_child_or_half_a_body_are_refused(cube, body):
    with pytest.raises(InputError):
        with_body(cube, *body)
