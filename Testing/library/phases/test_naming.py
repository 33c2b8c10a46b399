import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.anatomy.aorta import trace_aorta
from LiverFuzzySegLib.anatomy.survey import Anatomy
from LiverFuzzySegLib.phases.names import Phase
from LiverFuzzySegLib.phases.naming import Bolus

SPACING_MM = (5, 3, 3)


@pytest.mark.parametrize("phase", Phase)
def test_each_phase_is_named_also_when_windowed_or_mirrored(phase):
    body = lfs.make_phantom(SPACING_MM, phase=phase)
    ct, liver, mirror = body.ct, body.liver.trimmed(), np.diag([-1, 1, 1, 1])
    assert Bolus.of(ct, liver).phase is phase
    assert Bolus.of(ct.like(ct.voxels.clip(-160, 240)), liver).phase is phase
    assert Bolus.of(ct.moved(mirror), liver.moved(mirror)).phase is phase


def test_a_fatty_liver_in_the_portal_phase_is_no_earlier_phase():
    body = lfs.make_phantom(SPACING_MM, liver_hu=35)
    assert Bolus.of(body.ct, body.liver.trimmed()).phase is Phase.PORTAL


def test_the_unenhanced_aorta_is_found_beside_brighter_marrow():
    body = lfs.make_phantom(SPACING_MM, enhanced=False)
    liver = body.liver.trimmed()
    for spine in (Anatomy.around(body.ct, liver).spine, None):
        assert np.median(np.hypot(*(trace_aorta(body.ct, liver, spine)[:, :2] - (-14, -28)).T)) < 5


def test_scans_that_each_look_portal_are_told_apart_within_their_study():
    late_arterial, portal, again, late = study = [
        Bolus(200, 110, 135, 95), Bolus(160, 140, 150, 120), Bolus(156, 142, 147, 119),
        Bolus(120, 115, 118, 95),
    ]  # fmt: skip
    assert {each.phase for each in study} == {Phase.PORTAL}
    assert late_arterial.phase_among(study) is Phase.ARTERIAL
    assert portal.phase_among(study) is again.phase_among(study) is Phase.PORTAL
    assert late.phase_among(study) is Phase.DELAYED


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.builds(Bolus, *[st.floats(0, 400)] * 4), min_size=1, max_size=4))
def test_company_never_takes_the_last_portal_phase_from_a_study(study):
    alone, together = [each.phase for each in study], [each.phase_among(study) for each in study]
    assert (Phase.PORTAL in alone) == (Phase.PORTAL in together)
