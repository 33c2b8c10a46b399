import csv
import json

import pytest
from library.report.test_files import Page, write_ct

from LiverFuzzySegLib import measure, review
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.phantom.abdomen import ARTERIAL_LESION
from LiverFuzzySegLib.report.signing import sign
from LiverFuzzySegLib.report.text import plain_text


@pytest.fixture(scope="module")
def out(true_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("phases")
    sign(review.accept_all(true_study), "A. Reader").save(folder)
    return folder


def test_every_output_has_the_same_enhancement(true_study, out):
    report, page = json.loads((out / "report.json").read_bytes()), Page(out / "report.html").text
    text = (out / "report.txt").read_text(encoding="utf-8")
    with (out / "lesions.csv").open(encoding="utf-8", newline="") as file:
        table = list(csv.DictReader(file))
    for row, cells in zip(report["lesions"], table, strict=True):
        assert [point["phase"] for point in row["enhancement"]["curve"]] == [
            "unenhanced",
            "arterial",
            "portal",
        ]
        for point in row["enhancement"]["curve"]:
            assert float(cells[f"{point['phase']}_lesion_hu"]) == point["lesion_hu"]
            assert f"{point['lesion_hu']:z.0f}/{point['liver_hu']:.0f}" in text
            assert f"{point['lesion_hu']:z.0f} / {point['liver_hu']:.0f}" in page
    bright = next(each for each in true_study.lesions if each.mask.holds(ARTERIAL_LESION.center_ras))
    for words in (page, text):
        assert f"Arterial hyperenhancement without washout: {bright.name}." in words
        assert "portal venous phase" in words
        assert not any(each in words for each in ("One contrast phase", "Without an arterial phase"))


def test_one_phase_has_the_caveats_of_one_phase(findings):
    text = plain_text(findings)
    assert measure(findings)["scan"]["phase"] == "portal"
    assert all(words in text for words in ("One contrast phase", "Without an arterial phase"))
    assert "LI-RADS" not in text


@pytest.mark.parametrize("given", [0, 2])
def test_measure_keeps_the_signed_figures_with_the_other_phases_or_without(study, out, tmp_path, given):
    phantom, scans = study
    words = [
        word for n in range(given) for word in ("--with-phase", write_ct(tmp_path / f"{n}.nii", scans[n]))
    ]
    assert (
        main(["measure", write_ct(tmp_path / "ct.nii", phantom.ct), str(out), "-o", str(tmp_path), *words])
        == 0
    )
    first, again = (json.loads((each / "report.json").read_bytes()) for each in (out, tmp_path))
    assert again["reading"]["signature"] == "signed"
    assert all(again[key] == first[key] for key in ("lesions", "phases", "summary"))
    assert (len(Page(tmp_path / "report.html").links) == len(Page(out / "report.html").links)) == bool(given)
