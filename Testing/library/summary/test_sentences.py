from dataclasses import replace

import pytest
from library.shapes import ball_liver, ellipsoid

from LiverFuzzySegLib import Role, Segment, measure, review
from LiverFuzzySegLib.core.source import Source
from LiverFuzzySegLib.liver.checks import check_outline
from LiverFuzzySegLib.report.tables import lesion_cells
from LiverFuzzySegLib.report.wording import veins_line
from LiverFuzzySegLib.summary.phrases import gap_mm
from LiverFuzzySegLib.summary.sentences import sum_up


@pytest.fixture(scope="module")
def balls():
    return ball_liver()


def test_a_single_lesion_is_described(balls):
    single = review.set_type(balls.without(*balls.lesions[1:]), 1, "metastasis")
    row = measure(single)["lesions"][0]
    size = f"{row['long_axis_mm']} x {row['short_axis_mm']} mm (slice position {row['slice_position_mm']} mm)"
    assert measure(single)["summary"][0] == f"1 lesion: metastasis, {size}, low attenuation."


def test_the_types_are_counted_and_a_large_cyst_is_not_the_headline(balls):
    for number, kind in ((1, "cyst"), (2, "metastasis"), (3, "metastasis")):
        balls = review.set_type(balls, number, kind)
    lesions, burden, _ = measure(balls)["summary"]
    assert lesions.startswith(
        "4 lesions: 2 metastases, 1 cyst and 1 not classified. Apart from the benign ones"
    )
    assert "the largest is Lesion 2" in lesions
    assert burden.endswith("It counts every lesion that is not classified as benign.")


@pytest.mark.parametrize(
    ("segments", "words"),
    [
        (["VIII", "V/VI", "V", "V"], " in the right lobe (segments V, VI and VIII)"),
        (["IVb", "IVa", "II", "II"], " in the left lobe (segments II, IVa and IVb)"),
        (["VII", "III", "I", "I"], " in both lobes (segments I, III and VII)"),
        (["I", "VII", "I", "I"], " in segments I and VII"),
        (["I/II", "III/IVa", "V/VI", "VII/VIII"], ", involving every segment"),
    ],
)
def test_the_spread_is_given_by_lobe_and_segment(balls, segments, words):
    report = measure(balls)
    for row, held in zip(report["lesions"], segments, strict=True):
        row["couinaud"] = held
    assert sum_up(report)[0].startswith(f"4 lesions{words}. The largest is Lesion 1 in segment")


def test_the_volume_of_a_liver_that_the_scan_cuts_off_is_not_given_as_the_whole(balls):
    lower = balls.ct.cropped((slice(0, 30), slice(0, 110), slice(0, 110)))
    cut_off = ball_liver(lower.grid, {})
    cut_off = cut_off.with_notices("liver", check_outline(cut_off.ct, cut_off.organ))
    assert measure(cut_off)["summary"][-1].startswith("Liver volume, as far as it was scanned:")
    assert measure(balls)["summary"][-1].startswith("Liver volume:")


def test_a_tumours_contact_with_a_named_vein_is_a_finding_and_a_cysts_is_not(true_findings):
    named = {each["vein"]: each for each in measure(true_findings)["vessels"]["named"]}
    ball = ellipsoid(true_findings.ct.grid, named["right-hepatic"]["middle_ras"], 20)
    touching = true_findings.without(*true_findings.lesions).with_segments(Segment(Role.LESION, ball, 1))
    assert "Contact with veins: right hepatic vein (Lesion 1)." in measure(touching)["summary"]
    assert lesion_cells(measure(touching)["lesions"][0])["veins_touched"] == "Right hepatic vein"
    assert "Contact" not in " ".join(measure(review.mark(touching, 1, "cyst"))["summary"])


def test_no_printed_volume_holds_the_cava(true_findings):
    report = measure(true_findings)
    vessels = report["vessels"]
    assert vessels["hepatic_veins_ml"] < vessels["hepatic_ml"] - 1
    assert f"hepatic {vessels['hepatic_veins_ml']:.1f} ml" in veins_line(report)
    vessels |= {"cava_ml": 0, "hepatic_veins_ml": vessels["hepatic_ml"]}
    assert "hepatic" not in veins_line(report)


def test_thick_slices_make_a_lesion_non_measurable_not_small(balls):
    thick = replace(balls, ct=replace(balls.ct, source=Source(widest_step_mm=12.5)))
    assert measure(thick)["lesions"][0]["description"].endswith("non-measurable at this slice thickness")


def test_a_lesion_that_touches_a_named_vein_is_at_no_distance_from_that_tree():
    veins = [{"vein": "cava", "contact_mm": 6}, {"vein": "left-portal", "contact_mm": 0}]
    row = {"veins": veins, "capsule_mm": 4, "portal_vein_mm": 9, "hepatic_vein_mm": 2}
    assert [gap_mm(row, key) for key in list(row)[1:]] == [4, 9, 0]
