"""What a cut does to the phantom's known veins."""

import json

import numpy as np
import pytest

from LiverFuzzySegLib import measure
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.phantom.shapes import ellipsoid
from LiverFuzzySegLib.planning.resection import plan_resection
from LiverFuzzySegLib.planning.summary import summarise
from LiverFuzzySegLib.result.findings import Role, Segment, State
from LiverFuzzySegLib.vessels.editing import rename_vein

ALONG_THE_MIDDLE_VEIN = ((40, 10, 45), (56, 32, 24), (64, 40, 9))


def resection(findings, *operation, **cut):
    return summarise(plan_resection(findings, *operation, **cut))["resection"]


def with_fate(result, fate):
    return {each["vein"] for each in result["veins"] if each["fate"] == fate}


@pytest.mark.parametrize(
    ("operation", "middle_vein", "divided_veins"),
    [
        ("right", "keep", {"right-hepatic", "right-portal"}),
        ("right", "take", {"right-hepatic", "middle-hepatic", "right-portal"}),
        ("extended-right", "take", {"right-hepatic", "middle-hepatic", "right-portal"}),
        ("left", "keep", {"left-hepatic", "left-portal"}),
        ("extended-left", None, {"left-hepatic", "middle-hepatic", "left-portal", "right-anterior"}),
    ],
)
def test_an_operation_divides_the_veins_that_a_surgeon_would(divided, operation, middle_vein, divided_veins):
    result = resection(divided, operation, middle_vein=middle_vein)
    assert with_fate(result, "divided") == divided_veins
    assert with_fate(result, "removed") == (
        {"right-anterior", "right-posterior"} if "right" in operation else set()
    )


def test_taking_the_middle_vein_costs_liver_and_the_outflow_of_iv(divided):
    plans = [plan_resection(divided, "right", middle_vein=choice) for choice in ("keep", "take")]
    for plan, holder in zip(plans, (Role.REMNANT, Role.RESECTED), strict=True):
        assert all(plan[holder].mask.holds(point) for point in ALONG_THE_MIDDLE_VEIN)
    kept, taken = (summarise(plan)["resection"] for plan in plans)
    assert 3 < kept["remnant"]["volume_ml"] - taken["remnant"]["volume_ml"] < 40
    assert taken["without_outflow"]["functional_ml"] > kept["without_outflow"]["functional_ml"] + 50
    assert taken["without_outflow"]["segments"][0].startswith("IV")
    assert taken["description"].endswith("taking the middle hepatic vein")


def test_a_wedge_through_a_portal_branch_parts_what_lies_beyond_it(divided):
    tumour = Segment(Role.LESION, divided.ct.like(ellipsoid(divided.ct.grid, (86, -24, -8), [5] * 3) <= 1), 9)
    summary = summarise(plan_resection(divided.with_segments(tumour), wedges=[9], wedge_margin_mm=5))
    result = summary["resection"]
    assert with_fate(result, "divided") == {"right-posterior"}
    assert result["without_inflow"]["functional_ml"] > 100
    assert {"VI", "VII"} <= set(result["without_inflow"]["segments"]) <= {"V", "VI", "VII", "VIII"}
    assert dict(summary["text"]["resection"])["Parted from portal supply"].startswith("About")


@pytest.mark.parametrize("seed", range(6))
def test_any_scraps_of_vein_give_a_whole_report(solids, seed):
    rng = np.random.default_rng(seed)

    def scraps():
        balls = [
            solids.ball(rng.uniform(-45, 45, 3), rng.choice([0.9, 4, 12])) for _ in range(1 + seed % 3 * 2)
        ]
        return solids.ct.like(np.any([each.voxels for each in balls], axis=0))

    findings = solids.findings(solids.block(-40, 40), solids.ball((20, 0, 0), 6))
    findings = findings.with_segments(Segment(Role.PORTAL, scraps()), Segment(Role.HEPATIC, scraps()))
    report = json.loads(json.dumps(measure(plan_resection(findings, "right")), allow_nan=False))
    result = report["planning"]["resection"]
    assert "main-portal" in [each["vein"] for each in report["lesions"][0]["veins"]]
    assert 0 <= result["without_inflow"]["functional_ml"] <= 1.1 * result["remnant"]["functional_ml"]


def test_a_missing_tree_is_not_assessed(divided):
    rows = dict(
        summarise(plan_resection(divided.without(divided[Role.HEPATIC]), "right"))["text"]["resection"]
    )
    assert rows["Parted from outflow"].startswith("Not assessed")
    assert rows["Veins divided"] == "Right portal vein"
    assert rows["Veins not identified"].startswith(
        "Right hepatic vein; Middle hepatic vein; Left hepatic vein"
    )


def test_a_choice_that_an_edit_undoes_is_no_longer_claimed(divided):
    unnamed = rename_vein(
        plan_resection(divided, "right", middle_vein="keep"), ALONG_THE_MIDDLE_VEIN[1], None
    )
    description = summarise(unnamed)["resection"]["description"]
    assert "keeping" not in description
    assert "The choice to keep the middle hepatic vein is not met" in description


def test_a_tumour_at_a_vein_that_stays_is_named(divided):
    ball = ellipsoid(divided.ct.grid, ALONG_THE_MIDDLE_VEIN[1], [8] * 3) <= 1
    findings = divided.with_segments(Segment(Role.LESION, divided.ct.like(ball), 9))
    rows = dict(summarise(plan_resection(findings, "right", middle_vein="keep"))["text"]["resection"])
    assert "Middle hepatic vein (touched by Lesion 9)" in rows["Veins kept"]


def test_a_pedicle_of_the_remnant_is_spared_where_it_crosses_the_plane(findings):
    assert resection(findings, "left-lateral")["without_inflow"]["functional_ml"] < 60


def test_a_suggestion_outside_the_liver_goes_with_the_part_beside_it(solids):
    beside = Segment(Role.LESION, solids.ball((38, 0, 0), 6), 1, state=State.SUGGESTED)
    findings = solids.findings(solids.block(-30, 30)).with_segments(beside)
    fates = [resection(findings, plane=((0, 0, 0), (side, 0, 0)))["lesions"][0]["fate"] for side in (1, -1)]
    assert fates == ["resected", "remnant"]


@pytest.mark.parametrize(
    "cut",
    [
        {"segments": [6], "middle_vein": "take"},
        {"segments": [2, 3, 4, 5, 7, 8, 1], "middle_vein": "keep"},
        {"operation": "extended-right", "middle_vein": "keep"},
    ],
)
def test_a_cut_far_from_the_middle_vein_cannot_keep_or_take_it(divided, cut):
    with pytest.raises(InputError, match="cannot"):
        plan_resection(divided, **cut)
