from dataclasses import replace

import numpy as np
import pytest

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.liver.correction import correct_liver
from LiverFuzzySegLib.phantom.abdomen import make_phantom
from LiverFuzzySegLib.phantom.shapes import coordinates, ellipsoid
from LiverFuzzySegLib.result.findings import Findings, Role, Segment, State
from LiverFuzzySegLib.review import confirm_liver

SPLEEN = (-104, -30, 2), (32, 50, 46)


@pytest.fixture(scope="module")
def touching():
    return make_phantom((3, 2.5, 2.5), touching_spleen=True)


def with_liver(phantom, mask, *others):
    return Findings(phantom.ct, ()).with_segments(Segment(Role.LIVER, phantom.ct.like(mask)), *others)


def spleen_of(phantom):
    return (ellipsoid(phantom.ct.grid, *SPLEEN) < 1) & ~phantom.liver.voxels


def mask_of(findings):
    return findings.liver.mask.on(findings.ct.grid)


@pytest.mark.parametrize("point", [(-104, -35, 0), (-112, -60, -15)], ids=["centre", "rim"])
def test_a_point_removes_a_whole_leak_and_nothing_else(touching, point):
    liver, spleen = touching.liver.voxels, spleen_of(touching)
    corrected = correct_liver(confirm_liver(with_liver(touching, liver | spleen)), point, include=False)
    assert corrected.liver.state is State.UNREVIEWED
    assert mask_of(corrected)[spleen].mean() < 0.1
    assert mask_of(corrected)[liver].mean() > 0.98
    assert corrected.liver.edited


def test_a_point_adds_a_missed_lobe_and_lifts_the_doubt(coarse):
    liver = coarse.liver.voxels
    lobe = liver & (coordinates(coarse.ct.grid)[0] < 10)
    corrected = correct_liver(with_liver(coarse, liver & ~lobe), (-35, 40, 30), include=True)
    assert mask_of(corrected)[lobe].mean() > 0.93
    assert mask_of(corrected)[liver & ~lobe].all()
    assert (mask_of(corrected) & ~liver).sum() < 0.1 * lobe.sum()
    assert not corrected.notices


def test_a_point_adds_a_missed_tumour_but_not_the_wall_beside_it(coarse):
    liver = coarse.liver.voxels
    tumour = liver & (ellipsoid(coarse.ct.grid, (125, 0, 5), (35, 35, 35)) < 1)
    sick = replace(coarse, ct=coarse.ct.like(coarse.ct.voxels - np.int16(75) * tumour))
    corrected = mask_of(correct_liver(with_liver(sick, liver & ~tumour), (120, 0, 5), include=True))
    assert corrected[tumour].mean() > 0.93
    assert (corrected & ~liver).sum() < 0.2 * tumour.sum()


@pytest.mark.parametrize(("point", "include"), [((90, 0, 10), True), (SPLEEN[0], False)])
def test_a_point_that_is_right_already_changes_nothing(coarse, point, include):
    findings = with_liver(coarse, coarse.liver.voxels)
    assert correct_liver(findings, point, include=include) is findings


@pytest.mark.parametrize(
    ("point", "include", "message"),
    [
        ((90, 0, 10), False, "No edge or neck"),
        ((-170, 115, 0), True, "fat or gas"),
        ((900, 0, 0), True, "outside"),
    ],
)
def test_a_point_without_a_region_is_refused(coarse, point, include, message):
    with pytest.raises(InputError, match=message):
        correct_liver(with_liver(coarse, coarse.liver.voxels), point, include=include)


@pytest.mark.parametrize(("state", "kept"), [(State.UNREVIEWED, 0), (State.ACCEPTED, 1)])
def test_a_lesion_goes_with_the_leak_unless_the_user_has_accepted_it(touching, state, kept):
    ball = touching.ct.like(ellipsoid(touching.ct.grid, (-104, -55, 0), (8, 8, 8)) < 1)
    leaky = with_liver(
        touching, touching.liver.voxels | spleen_of(touching), Segment(Role.LESION, ball, 1, state=state)
    )
    assert len(correct_liver(leaky, (-104, -30, 0), include=False).lesions) == kept
    if kept:
        with pytest.raises(InputError, match="Reject it first"):
            correct_liver(leaky, (-104, -55, 0), include=False)
