"""The names of the veins, and a lesion's contacts, against the phantom's known veins."""

from dataclasses import replace

import numpy as np
import pytest

from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.phantom.shapes import Tube, ellipsoid, paint_tubes
from LiverFuzzySegLib.phantom.trees import NAMED_VEINS
from LiverFuzzySegLib.result.codec import decode, encode
from LiverFuzzySegLib.result.findings import Role, Segment
from LiverFuzzySegLib.review import keep_vessels_and_plan
from LiverFuzzySegLib.vessels.centrelines import centrelines
from LiverFuzzySegLib.vessels.contacts import contacts
from LiverFuzzySegLib.vessels.courses import Course
from LiverFuzzySegLib.vessels.editing import move_branch, rename_vein
from LiverFuzzySegLib.vessels.names import courses, name_veins
from LiverFuzzySegLib.vessels.summary import lesion_veins, measure_veins
from LiverFuzzySegLib.vessels.wording import describe_contacts

ON_MIDDLE, ON_LEFT, ON_RIGHT_PORTAL = (56, 32, 24), (-14, 44, 38), (54, 5, -8.5)


@pytest.fixture(scope="module")
def named(true_findings):
    return name_veins(true_findings)


def names_at(findings, point):
    return [name for name, vein in courses(findings).items() if vein.beyond_wall_mm(np.array(point)) < 0]


def erased(findings, role, center, radius_mm):
    mask = findings[role].mask
    rest = mask.voxels & (ellipsoid(mask.grid, center, [radius_mm] * 3) > 1)
    return findings.with_segments(replace(findings[role], mask=mask.like(rest)))


@pytest.mark.parametrize("source", ["true_findings", "findings"])
def test_every_vein_has_its_name_and_no_other(request, source):
    result = name_veins(request.getfixturevalue(source))
    for name, truth in NAMED_VEINS.items():
        assert names_at(result, np.average(truth[-2:], 0, (1, 3) if len(truth) == 2 else (3, 1))[:3]) == [
            name
        ]
        true_course = Course(np.array(truth, float)[:, :3], np.array(truth)[:, 3])
        assert np.mean(true_course.beyond_wall_mm(courses(result)[name].points) < 2) > 0.6
    assert names_at(result, (28, -28, 10)) == ["cava"]
    assert not [notice for notice in result.notices if notice.code == "veins-gap"]


def test_the_centrelines_carry_the_names(named):
    assert {branch.vein for branch in centrelines(named).branches} >= {None, *NAMED_VEINS}


def test_names_are_stored_and_follow_an_edit(named):
    reopened = decode(named.ct, encode(named))
    assert name_veins(reopened) is reopened
    without_middle = move_branch(reopened, (42, 14, 41), None)
    assert set(courses(named)) - set(courses(without_middle)) == {"middle-hepatic"}


def test_a_gap_in_a_trunk_is_reported_and_the_vein_beyond_it_keeps_its_name(named):
    parted = name_veins(erased(named, Role.PORTAL, ON_RIGHT_PORTAL, 8))
    assert [each.split(" is not seen")[0] for each in parted.warnings] == ["The right portal vein"]
    assert names_at(parted, (80, 10, -1)) == ["right-anterior"]
    assert not name_veins(parted.with_segments(named[Role.PORTAL])).warnings


def test_the_reader_s_name_outlasts_edits_and_a_second_run(named):
    renamed = rename_vein(named, ON_LEFT, "middle-hepatic")
    for later in (
        renamed,
        erased(renamed, Role.HEPATIC, (122, 0, -32), 9),
        keep_vessels_and_plan(renamed, named),
    ):
        assert (names_at(later, ON_LEFT), names_at(later, ON_MIDDLE)) == (["middle-hepatic"], [])
    assert [each["vein"] for each in measure_veins(renamed)["named"] if each["renamed"]] == ["middle-hepatic"]
    restored = rename_vein(rename_vein(renamed, ON_MIDDLE, "middle-hepatic"), ON_RIGHT_PORTAL, None)
    assert [names_at(restored, each) for each in (ON_LEFT, ON_MIDDLE, ON_RIGHT_PORTAL)] == [
        [],
        ["middle-hepatic"],
        [],
    ]


def test_a_click_anywhere_in_a_trunk_means_the_trunk_and_not_a_twig(named):
    for point in np.linspace((40, 10, 45), ON_MIDDLE, 6) + np.random.default_rng(0).uniform(
        -1.5, 1.5, (6, 3)
    ):
        assert "middle-hepatic" not in courses(rename_vein(named, point, None))


@pytest.mark.parametrize(
    ("point", "name", "message"),
    [
        (ON_MIDDLE, "cava", "cannot be named"),
        (ON_MIDDLE, "left-portal", "right tree first"),
        ((28, -28, 54), "left-hepatic", "on the vena cava"),
        ((-100, -30, 0), None, "no vein at that point"),
    ],
)
def test_a_name_that_makes_no_sense_is_refused(named, point, name, message):
    with pytest.raises(InputError, match=message):
        rename_vein(named, point, name)


def test_the_cava_is_left_out_of_the_hepatic_veins_volume(named):
    cava = named.ct.like(
        paint_tubes(named.ct.grid, [Tube(np.array([28, -28, 0]), np.array([28, -28, 50]), 10)])
    )
    both = cava.like(cava.voxels | named[Role.HEPATIC].mask.on(cava.grid))
    before, after = measure_veins(named), measure_veins(named.with_segments(Segment(Role.HEPATIC, both)))
    assert after["hepatic_veins_ml"] == pytest.approx(before["hepatic_veins_ml"], abs=1)
    assert after["hepatic_veins_ml"] + after["cava_ml"] == pytest.approx(both.volume_ml, abs=0.02)


@pytest.mark.parametrize(("seed", "degrees"), [(0, 90), (1, 180), (2, 360)])
def test_a_cuff_around_a_vein_gives_its_length_and_angle(phantom, seed, degrees):
    along, first, second = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    grid = phantom.ct.grid.cropped(phantom.ct.grid.box_around((0, 0, 0), 25)).with_spacing(0.7)
    ras = grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1))
    across = ras @ first + 1j * (ras @ second)
    cuff = (
        (abs(ras @ along) < 10)
        & (abs(abs(across) - 9) < 4)
        & (abs(np.angle(across, deg=True)) <= degrees / 2)
    )
    vein = Course(np.array([-30 * along, 30 * along]), np.full(2, 5.0))
    away = Course(vein.points + 30 * first, vein.radii)
    found = contacts(Volume(cuff, grid.ijk_to_ras), {"touched": vein, "other": away})
    assert found["touched"] == {
        "distance_mm": 0,
        "contact_mm": pytest.approx(20, abs=1),
        "degrees": pytest.approx(degrees, abs=20),
    }
    assert found["other"] == {"distance_mm": pytest.approx(12, abs=0.7), "contact_mm": 0, "degrees": 0}


def test_a_tumour_that_hides_a_vein_encases_it(named):
    center = (89, -18, 27)
    tumour = Segment(Role.LESION, named.ct.like(ellipsoid(named.ct.grid, center, [9] * 3) <= 1), 9)
    veins = lesion_veins(courses(erased(named, Role.HEPATIC, center, 9).with_segments(tumour)), tumour)
    assert veins[0]["vein"] == "right-hepatic" and veins[0]["degrees"] > 330
    assert veins[0]["contact_mm"] == pytest.approx(17, abs=4)
    assert all(each["distance_mm"] > 5 for each in veins[1:])
    assert describe_contacts(veins).startswith("Touches the right hepatic vein over")
    assert describe_contacts(veins[1:]).startswith("Nearest named vein: right")
