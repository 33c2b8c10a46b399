"""The segments against the phantom's anatomy, and against changes that must not matter."""

from dataclasses import replace

import numpy as np
import pytest

from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.phantom.shapes import Tube, paint_tubes
from LiverFuzzySegLib.phantom.trees import NAMED_VEINS
from LiverFuzzySegLib.planning.boundaries import label_segments, main_normal
from LiverFuzzySegLib.planning.couinaud import divide, reset
from LiverFuzzySegLib.planning.summary import refresh, summarise
from LiverFuzzySegLib.result.findings import VESSEL_ROLES, Findings, Role, Segment
from LiverFuzzySegLib.vessels.editing import rename_vein
from LiverFuzzySegLib.vessels.names import courses

SQUARE = {
    "cava": (-10, -20, 0),
    "right-vein": (30, -20, 0),
    "middle-root": (0, -20, 0),
    "middle-tip": (40, 20, 0),
    "fossa": (40, 20, -40),
    "left-portal": (-20, 0, -15),
    "umbilical": (-20, 30, -15),
    "right-portal": (20, 0, 10),
    "caudate": (0, 0, 200),
}


def landmarks(findings):
    return {name: np.array(point) for name, point in findings.plan["couinaud"]["landmarks"].items()}


def volumes(findings):
    return np.array([each["volume_ml"] for each in summarise(findings)["couinaud"]["segments"]])


def with_geometry(findings, change):
    """Return the findings with `change` applied to the scan and to each mask on the scan's grid."""
    masks = [(each, findings.ct.like(each.mask.on(findings.ct.grid))) for each in findings.segments]
    return Findings(change(findings.ct), ()).with_segments(
        *(replace(each, mask=change(mask)) for each, mask in masks)
    )


def test_planes_through_a_block_give_the_analytic_volumes(solids):
    labels = label_segments(solids.block((-40, -20, -40), 40), SQUARE)
    medial_cm2, anterior_cm2 = 2 * 6 + (6 + 2) / 2 * 4, 4 * 4 / 2
    expected = [0, 12 * 5.5, 12 * 2.5, 0, anterior_cm2 * 5, 0, 0, anterior_cm2 * 3]
    expected += [medial_cm2 * 5.5, medial_cm2 * 2.5]
    np.testing.assert_allclose(np.bincount(labels.ravel())[1:] / 1000, expected, rtol=0.03)
    behind = label_segments(solids.block((0, -40, -40), (40, -20, 40)), SQUARE)
    np.testing.assert_allclose(np.bincount(behind.ravel())[1:] / 1000, [0, 0, 0, 0, 0, 8 * 5, 8 * 3])


def test_the_main_plane_tilts_towards_the_fossa(solids):
    labels = solids.ct.like(label_segments(solids.block(-40, 40), {**SQUARE, "fossa": (50, 10, -40)}))
    sides = [labels.voxels[labels.grid.voxel_at(point)] for point in ((24, -3, -30), (16, 3, 30))]
    assert sides == [10, 8]


@pytest.mark.parametrize("seed", range(3))
def test_the_segments_fill_the_liver_once_wherever_the_landmarks_are(divided, seed):
    rng, grid = np.random.default_rng(seed), divided.ct.grid
    shaken = divide(
        divided, {name: point + rng.uniform(-10, 10, 3) for name, point in landmarks(divided).items()}
    )
    covered = sum(each.mask.on(grid).astype(np.uint8) for each in shaken.with_role(Role.COUINAUD))
    np.testing.assert_array_equal(covered, divided.organ.on(grid))


@pytest.mark.parametrize(
    ("number", "tip"),
    {
        1: (20, -8, 15),
        2: (-40, 36, 30),
        3: (-20, 60, 2),
        9: (30, 50, 35),
        10: (42, 68, 5),
        5: (105, 30, -38),
        6: (100, -40, -30),
        7: (98, -48, 22),
        8: (92, 20, 42),
    }.items(),
)
def test_each_segment_holds_the_end_of_its_portal_branch(divided, number, tip):
    assert divided[f"couinaud-{number}"].mask.holds(tip)


def test_lesions_are_listed_with_their_segments(divided):
    summary = summarise(divided)
    assert summary["lesion_segments"]["lesion-1"].startswith("VII")
    assert "Lesion 1" in summary["couinaud"]["segments"][6]["lesions"]
    level = divide(divided, {"right-portal": (70, 0, 8)})
    assert summarise(level)["lesion_segments"]["lesion-1"] == "VII/VI"


def test_the_main_fissure_and_the_portal_level_follow_their_veins(true_findings):
    def found(middle_end, portal_level):
        courses = {
            Role.HEPATIC: [((28, -28, -20), (28, -28, 60), 11), ((28, -15, 55), (*middle_end, 35), 5)],
            Role.PORTAL: [((36, 12, portal_level), (80, -8, portal_level), 6)],
        }
        ct = true_findings.ct
        veins = [
            Segment(
                role, ct.like(paint_tubes(ct.grid, [Tube(np.array(a), np.array(b), r) for a, b, r in tubes]))
            )
            for role, tubes in courses.items()
        ]
        return divide(true_findings.with_segments(*veins))

    steep, flat = found((70, 55), -12), found((100, 25), 8)
    assert volumes(steep)[4:].sum() > volumes(flat)[4:].sum() + 50
    assert landmarks(steep)["right-portal"][2] == pytest.approx(-12, abs=2)
    assert landmarks(flat)["right-portal"][2] == pytest.approx(8, abs=2)


def test_the_main_plane_runs_along_the_vein_that_is_named_the_middle_one(divided):
    def off_plane_mm(findings, point):
        at = landmarks(findings)
        return abs((point - at["middle-root"]) @ main_normal(at))

    assert max(off_plane_mm(divided, point[:3]) for point in NAMED_VEINS["middle-hepatic"][1:]) < 4
    unnamed = refresh(rename_vein(divided, (56, 32, 24), None))
    assert "middle-hepatic" not in courses(unnamed)
    assert landmarks(unnamed)["middle-tip"].tolist() != landmarks(divided)["middle-tip"].tolist()


def test_without_veins_the_shape_is_used_and_the_result_says_so(true_findings, divided):
    bare = divide(true_findings.without(*true_findings.with_role(*VESSEL_ROLES)))
    assert [notice.code for notice in bare.notices] == ["planning-shape-alone"]
    assert not divided.notices
    assert "shape alone" in summarise(bare)["text"]["basis"]
    assert abs(volumes(bare) - volumes(divided)).max() < 0.06 * divided.organ.volume_ml
    assert not divide(bare, landmarks(bare)).notices


def test_veins_that_are_in_neither_tree_still_guide(true_findings, phantom, divided):
    veins = Segment(Role.VESSELS, phantom.ct.like(phantom.portal.voxels | phantom.hepatic.voxels))
    mixed = divide(true_findings.without(*true_findings.with_role(*VESSEL_ROLES)).with_segments(veins))
    assert not mixed.notices
    assert abs(volumes(mixed) - volumes(divided)).max() < 0.03 * divided.organ.volume_ml


def test_landmarks_follow_the_veins_until_the_user_moves_one(divided):
    def without_veins(findings):
        return refresh(findings.without(*findings.with_role(*VESSEL_ROLES)))

    assert (volumes(without_veins(divided)) != volumes(divided)).any()
    pinned = divide(divided, {"caudate": landmarks(divided)["caudate"] + 5})
    assert (volumes(without_veins(pinned)) == volumes(pinned)).all()
    assert (volumes(reset(pinned)) == volumes(divided)).all()


def test_axis_order_flips_and_origin_change_no_voxel(true_findings, divided):
    def stored_otherwise(volume):
        turned = volume.oriented_like(
            Grid.from_steps((1, 1, 1), [[0, 1, 0], [1, 0, 0], [0, 0, -1]], (0, 0, 0))
        )
        return Volume(turned.voxels, turned.ijk_to_ras + np.outer((311.3, -70.7, -900.1, 0), (0, 0, 0, 1)))

    other = divide(with_geometry(true_findings, stored_otherwise))
    for ours, theirs in zip(divided.segments, other.segments, strict=True):
        assert ours.digest == theirs.digest


def test_a_patient_who_lies_slightly_turned_gets_nearly_the_same_right_liver(true_findings, divided):
    cos, sin = np.cos(0.1), np.sin(0.1)
    turn = np.array([[cos, -sin, 0, 0], [sin, cos, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    turned = divide(with_geometry(true_findings, lambda each: Volume(each.voxels, turn @ each.ijk_to_ras)))
    assert abs((volumes(turned) - volumes(divided))[4:].sum()) < 0.03 * divided.organ.volume_ml


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ({"hilum": (0, 0, 0)}, "no landmark 'hilum'"),
        ({"cava": (0, 0, 900)}, "outside the scan"),
        ({"fossa": (60, 40, 90)}, "must lie below the middle"),
        ({"cava": "here"}, "three numbers"),
        ({"right-vein": (-20, -20, 40)}, "must lie to the right of 'Vena cava'"),
        ({"umbilical": (10, 30, 0), "left-portal": (10, 30, 20)}, "must lie in front of"),
    ],
)
def test_a_landmark_that_makes_no_sense_is_refused(divided, moves, message):
    with pytest.raises(InputError, match=message):
        divide(divided, moves)


def test_a_speck_of_liver_is_refused(solids):
    with pytest.raises(InputError, match="too small"):
        divide(solids.findings(solids.block(0, 1)))
