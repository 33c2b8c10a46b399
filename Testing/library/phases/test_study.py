from dataclasses import replace

import numpy as np
import pytest

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.adoption import adopt
from LiverFuzzySegLib.core.source import Source
from LiverFuzzySegLib.imaging.resampling import resample
from LiverFuzzySegLib.phantom.study import BREATHS_MM
from LiverFuzzySegLib.phases.aligned import aligned_volumes, with_aligned
from LiverFuzzySegLib.phases.study import with_phases
from LiverFuzzySegLib.phases.summary import lesion_enhancement, study_rows
from LiverFuzzySegLib.result import codec
from LiverFuzzySegLib.result.findings import VESSEL_ROLES

QUICK = {"detect": False, "couinaud": False}


@pytest.fixture(scope="module")
def truth(study):
    return study[0].findings()


def codes(findings):
    return [notice.code for notice in findings.notices]


def test_the_phases_are_named_and_the_breath_is_taken_out(study, study_findings):
    rows = study_rows(study_findings)
    assert [(row["phase"], row["is_ct"]) for row in rows] == [
        ("unenhanced", False), ("arterial", False), ("portal", True),
    ]  # fmt: skip
    for row in rows[:2]:
        assert row["shift_mm"] == pytest.approx(np.linalg.norm(BREATHS_MM[row["phase"]]), abs=1)
    assert not study_findings.warnings
    hidden = study[0].lesions.voxels == 5
    bright = resample(study_findings.phases[1].hu, study[0].ct.grid)[hidden] > 70 + 55 / 2
    assert bright.mean() > 0.9


def test_aligned_phases_come_back_exactly_from_plain_volumes(study_findings):
    restored = with_aligned(replace(study_findings, phases=()), aligned_volumes(study_findings))
    for old, new in zip(study_findings.phases, restored.phases, strict=True):
        assert old.name == new.name
        np.testing.assert_array_equal(old.hu.voxels, new.hu.voxels)
        np.testing.assert_array_equal(old.covered.voxels, new.covered.voxels)


def test_a_short_scan_of_thick_slices_is_used_where_it_reaches(study, truth):
    arterial = study[1][0]
    upper = arterial.cropped((slice(42, 84), *(slice(0, n) for n in arterial.voxels.shape[1:])))
    grid = upper.grid.with_spacing((6, 2, 2))
    found = with_phases(truth, [lfs.Volume(resample(upper, grid), grid.ijk_to_ras)])
    (phase,) = found.phases
    assert (phase.name, codes(found)) == ("arterial", ["phase-short"])
    assert phase.covered.holds((80, 0, 40))
    assert not phase.covered.holds((90, 0, -40))
    assert phase.hu.voxels[phase.hu.grid.voxel_at((90, 0, -40))] == pytest.approx(70, abs=3)


def test_a_scan_that_does_not_align_and_a_second_of_one_phase_are_left_out_and_named(study, truth):
    noise = np.random.default_rng(0).normal(0, 80, (30, 60, 80))
    stranger = lfs.Volume(noise, np.diag([4, 4, 5, 1]), Source(series_number="7"))
    found = with_phases(truth, [stranger, replace(truth.ct, source=Source(series_number="8"))])
    assert not found.phases
    twin, unaligned = found.warnings
    assert "(series 8) was left out: another scan is the portal phase" in twin
    assert "(series 7) was left out: its liver does not align" in unaligned


def test_the_users_names_overrule_and_outlast_a_second_run(study, truth):
    named = with_phases(truth, study[1][:1], [None, "delayed"])
    assert [(row["phase"], row["stated"]) for row in study_rows(named)] == [
        ("portal", False),
        ("delayed", True),
    ]
    overruled = with_phases(truth, phase="arterial")
    again = lfs.segment(truth.ct, truth.liver.mask, previous=overruled, **QUICK)
    assert again.phase == "arterial"
    assert not again.with_role(*VESSEL_ROLES)
    assert {"phase-not-venous", "vessels-not-enhanced"} <= set(codes(again))
    assert with_phases(again, phase="auto").phase == "portal"


def test_an_arterial_ct_takes_its_liver_and_its_veins_from_the_portal_phase(study):
    phantom, (arterial, _) = study
    walled = arterial.voxels.copy()
    walled[..., 110:] = np.minimum(walled[..., 110:], -100)  # the tip of the left lobe cannot be seen
    found = lfs.segment(arterial.like(walled), phases=[phantom.ct], **QUICK)
    assert found.phase == "arterial"
    assert found.liver.mask.holds(np.add((-55, 50, 26), BREATHS_MM["arterial"]))
    assert found[lfs.Role.PORTAL].mask.holds(np.add((52, 6, -9), BREATHS_MM["arterial"]))
    assert "phase-not-venous" not in codes(found)


@pytest.fixture(scope="module")
def on_arterial(study):
    phantom, (arterial, _) = study
    return lfs.segment(arterial, phases=[phantom.ct], couinaud=False)


def test_the_dark_veins_of_an_arterial_ct_are_no_lesions(study, on_arterial):
    drawn = study[0].findings().lesions
    assert len(on_arterial.lesions) == len(drawn)
    assert sum(each.mask.volume_ml for each in on_arterial.lesions) == pytest.approx(
        sum(each.mask.volume_ml for each in drawn), rel=0.1
    )


def test_a_second_run_without_the_other_scans_says_so_and_loses_nothing(on_arterial):
    again = lfs.update(replace(on_arterial, phases=()))
    assert any("lacked the portal phase" in text for text in again.warnings)
    assert "vessels-not-enhanced" not in codes(again)
    for lesion in on_arterial.lesions:
        assert again[lesion.id].digest == lesion.digest
        assert lesion_enhancement(again, again[lesion.id]) == lesion_enhancement(on_arterial, lesion)
    portal = lfs.Role.PORTAL
    assert again[portal].mask.volume_ml == pytest.approx(on_arterial[portal].mask.volume_ml, rel=0.05)


def test_another_scan_of_the_same_phase_renews_the_figures(study, on_arterial):
    portal = study[0].ct
    brighter = portal.like(np.where(portal.voxels > 0, portal.voxels + 20, portal.voxels))
    again = adopt(on_arterial.ct, codec.encode(on_arterial), phases=[brighter])
    old, new = (lesion_enhancement(each, each.lesion(1))["curve"][1] for each in (on_arterial, again))
    assert new["liver_hu"] - old["liver_hu"] == pytest.approx(20, abs=2)


@pytest.mark.parametrize(
    ("source", "phase", "cause"),
    [
        (Source(patient_id="B2"), None, "another patient"),
        (Source(patient_name="Panza^Sancho"), None, "another patient"),
        (Source(patient_id="a-1", patient_name="QUIXOTE ALONSO", study_date="20190601"), None, "another day"),
        (Source(modality="MR"), None, "other phases: This is an MR"),
        (Source(), "venous", "no phase 'venous'"),
        (Source(), 3, "no phase 3"),
        (Source(), ["portal", "portal"], "same phase"),
        (Source(), ["portal", "arterial", "delayed"], "3 phases are named"),
    ],
)
def test_scans_and_names_that_do_not_fit_are_refused_before_any_work(coarse, source, phase, cause):
    own, stages = Source(patient_id="A1", patient_name="Quixote^Alonso", study_date="20190304"), []
    scans = {"phases": [replace(coarse.ct, source=source)], "phase": phase}
    with pytest.raises(lfs.InputError, match=cause):
        lfs.segment(replace(coarse.ct, source=own), progress=lambda *step: stages.append(step), **scans)
    assert not stages
