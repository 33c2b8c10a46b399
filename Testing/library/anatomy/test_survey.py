import itertools

import numpy as np
import pytest

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.anatomy.orientation import Orientation
from LiverFuzzySegLib.anatomy.survey import Anatomy
from LiverFuzzySegLib.phantom.shapes import ellipsoid

SPACING_MM = (3, 2.5, 2.5)


@pytest.fixture(scope="module")
def body():
    return lfs.make_phantom(SPACING_MM)


def anatomy_of(ct, liver):
    return Anatomy.around(ct, liver.trimmed())


def test_the_spine_the_cava_and_the_gallbladder_are_where_they_were_drawn(body):
    anatomy = anatomy_of(body.ct, body.liver)
    assert np.hypot(*anatomy.spine[:2] - (0, -62)) < 20
    assert np.median(np.hypot(*(anatomy.cava[:, :2] - (28, -28)).T)) < 5.5  # half its radius
    assert anatomy.gallbladder[anatomy.scan.grid.voxel_at((62, 50, -46))] > 0.5


def test_a_cyst_within_the_liver_is_no_gallbladder(body):
    voxels = body.ct.voxels.copy()
    voxels[ellipsoid(body.ct.grid, (62, 50, -46), (16, 23, 25)) < 1] = -100  # after a cholecystectomy
    voxels[ellipsoid(body.ct.grid, (85, 20, -10), (20, 20, 20)) < 1] = 8
    anatomy = anatomy_of(body.ct.like(voxels), body.liver)
    assert anatomy.gallbladder[anatomy.liver].max() < 0.2


@pytest.mark.parametrize("flips", list(itertools.product((False, True), repeat=3)))
def test_every_reversal_is_recognised(body, flips):
    box = tuple(slice(None, None, -1 if flip else 1) for flip in flips)
    ct, liver = (each.like(each.voxels[box]) for each in (body.ct, body.liver))
    assert anatomy_of(ct, liver).orientation == Orientation(*flips)


@pytest.mark.parametrize("axis", [0, 2], ids=["head to foot", "mirrored"])
def test_a_reversed_scan_gets_the_right_veins_but_no_segments_and_no_plan(body, axis):
    findings = lfs.segment(body.ct.like(np.flip(body.ct.voxels, axis)), couinaud=True)
    portal = np.flip(findings[lfs.Role.PORTAL].mask.on(body.ct.grid), axis)
    assert (portal & body.portal.voxels).sum() > 10 * (portal & body.hepatic.voxels).sum()
    assert not findings.with_role(lfs.Role.COUINAUD)
    assert any("no Couinaud segments" in warning for warning in findings.warnings)
    for plan in (lfs.divide, lambda each: lfs.plan_resection(each, "right")):
        with pytest.raises(lfs.InputError, match="were swapped"):
            plan(findings)
