from dataclasses import replace

import numpy as np
import pytest

from LiverFuzzySegLib.phases.enhancement import with_enhancement
from LiverFuzzySegLib.phases.scans import records_of, with_records
from LiverFuzzySegLib.phases.summary import enhancement_warnings, lesion_enhancement
from LiverFuzzySegLib.result import codec


@pytest.fixture(scope="module")
def truth(study, study_findings):
    return replace(study[0].findings(), phases=study_findings.phases, study=study_findings.study)


def painted(findings, mask, hu, names):
    """Return the findings with only some phases, and with values of their own within a mask."""

    def paint(volume, name):
        return volume.like(np.where(mask.on(volume.grid), hu[name], volume.voxels))

    phases = [replace(each, hu=paint(each.hu, each.name)) for each in findings.phases if each.name in names]
    fewer = with_records(findings, [each for each in records_of(findings) if each.phase in names])
    return replace(fewer, ct=paint(findings.ct, "portal"), phases=tuple(phases))


def half_of(lesion):
    voxels = lesion.mask.voxels.copy()
    voxels[..., : voxels.shape[2] // 2] = False
    return lesion.mask.like(voxels)


def test_the_curves_are_those_that_were_drawn(truth):
    washing_out, dark, hidden = (lesion_enhancement(truth, truth.lesion(number)) for number in (1, 2, 5))
    curve = [(point["lesion_hu"], point["liver_hu"]) for point in washing_out["curve"]]
    np.testing.assert_allclose(curve, [(3, 58), (105, 70), (55, 110)], atol=3)
    patterns = [(each["hyperenhancement"], each["washout"]) for each in (washing_out, dark, hidden)]
    assert patterns == [(True, True), (False, False), (True, False)]
    assert dark["enhancing_ml"] == 0
    assert hidden["enhancing_ml"] == pytest.approx(truth.lesion(5).mask.volume_ml, rel=0.05)
    assert hidden["enhancing_long_axis_mm"] == pytest.approx(20, abs=1.5)


@pytest.mark.parametrize("names", [("arterial", "portal"), ("unenhanced", "arterial", "portal")], ids=len)
@pytest.mark.parametrize("hu", [5, 160, 450], ids=["fluid", "faint lipiodol", "lipiodol"])
def test_what_is_alike_in_every_phase_does_not_enhance(truth, names, hu):
    lesion, constant = truth.lesion(1), dict.fromkeys(names, hu)
    whole = lesion_enhancement(painted(truth, lesion.mask, constant, names), lesion)
    assert (whole["enhancing_ml"], whole["hyperenhancement"], whole["washout"]) == (0, False, False)
    half = lesion_enhancement(painted(truth, half_of(lesion), constant, names), lesion)
    assert 0.1 < half["enhancing_ml"] / lesion.mask.volume_ml < 0.6
    assert half["hyperenhancement"]


def test_figures_outlast_the_other_scans_but_never_their_outline(truth):
    reopened = codec.decode(truth.ct, codec.encode(with_enhancement(truth)))
    assert not reopened.phases
    assert lesion_enhancement(reopened, reopened.lesion(1)) == lesion_enhancement(truth, truth.lesion(1))
    assert not enhancement_warnings(reopened)

    trimmed = reopened.with_segments(replace(reopened.lesion(1), mask=half_of(reopened.lesion(1))))
    assert lesion_enhancement(trimmed, trimmed.lesion(1)) is None
    assert "given for Lesion 1:" in enhancement_warnings(trimmed)[0]
    renewed = replace(with_enhancement(replace(trimmed, phases=truth.phases)), phases=())
    figures = lesion_enhancement(renewed, renewed.lesion(1))
    assert figures["enhancing_ml"] == pytest.approx(trimmed.lesion(1).mask.volume_ml, rel=0.05)


def test_one_phase_gives_no_figures(findings):
    assert lesion_enhancement(findings, findings.lesions[0]) is None
    assert not enhancement_warnings(findings)
