"""The graph and the edits on it, on a tree of five straight tubes."""

import json

import numpy as np
import pytest

from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.core.volume import Volume, union_on
from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.phantom.shapes import Tube, paint_tubes
from LiverFuzzySegLib.result.findings import VESSEL_ROLES, Findings, Role, Segment
from LiverFuzzySegLib.vessels.centrelines import centrelines
from LiverFuzzySegLib.vessels.editing import move_branch

ROOT, FORK, LEFT_TIP, SECOND_FORK, FRONT_TIP, BACK_TIP = np.array(
    [(0, 0, -45), (0, 0, 0), (-40, 0, 25), (32, 0, 22), (48, 26, 42), (48, -26, 42)], float
)
TUBES = (
    Tube(ROOT, FORK, 6),
    Tube(FORK, LEFT_TIP, 3),
    Tube(FORK, SECOND_FORK, 4),
    Tube(SECOND_FORK, FRONT_TIP, 2),
    Tube(SECOND_FORK, BACK_TIP, 2),
)
MIDDLES = [(tube.start + tube.end) / 2 for tube in TUBES]


def tree(spacing=(1, 0.8, 0.8), tubes=TUBES):
    shape, steps = np.ceil(120 / np.array(spacing)), np.diag(spacing)[:, ::-1]
    grid = Grid.from_steps(shape, steps, (-59.7, -59.7, -59.7))
    veins = Volume(paint_tubes(grid, list(tubes)), grid.ijk_to_ras)
    whole = veins.like(np.ones(grid.shape, np.int16))
    return Findings(whole, (Segment(Role.LIVER, whole), Segment(Role.PORTAL, veins)))


def branch_at(graph, point):
    return min(graph.branches, key=lambda branch: np.linalg.norm(branch.points_ras - point, axis=1).min())


def veins_of(findings):
    return union_on(findings.ct.grid, (segment.mask for segment in findings.with_role(*VESSEL_ROLES)))


@pytest.mark.parametrize("spacing", [(1, 0.8, 0.8), (0.6, 0.6, 0.6), (3, 0.7, 0.7), (5, 1, 1)])
def test_parents_radii_and_lengths_are_those_of_the_tubes(spacing):
    graph = centrelines(tree(spacing))
    branches = [branch_at(graph, middle) for middle in MIDDLES]
    trunk, _, right, *_ = (branch.number for branch in branches)
    assert len(graph.branches) == 5
    assert [branch.parent for branch in branches] == [None, trunk, trunk, right, right]
    assert [branch.generation for branch in branches] == [0, 1, 1, 2, 2]
    assert np.linalg.norm(branches[0].points_ras[0] - ROOT) < 6
    for branch, tube in zip(branches, TUBES, strict=True):
        assert np.median(branch.radii_mm) == pytest.approx(tube.radius_mm, abs=0.5)
        assert branch.length_mm == pytest.approx(
            np.linalg.norm(tube.end - tube.start), abs=tube.radius_mm + 5
        )


@pytest.mark.parametrize("seed", range(12))
def test_any_painted_mask_gives_a_finite_graph_that_holds_every_voxel(seed):
    rng = np.random.default_rng(seed)
    voxels = rng.random(rng.integers(1, 14, 3)) < rng.choice([0.02, 0.2, 1])
    voxels.flat[0] = True
    mask = Volume(voxels, np.diag([*rng.uniform(0.4, 6, 3), 1]))
    graph = centrelines(Findings(mask, (Segment(Role.LIVER, mask), Segment(VESSEL_ROLES[seed % 3], mask))))
    assert sum(len(branch.voxels) for branch in graph.branches) == voxels.sum()
    assert all(np.isfinite(branch.points_ras).all() for branch in graph.branches)
    assert all(0 < radius < 80 for branch in graph.branches for radius in branch.radii_mm)


def test_a_gap_in_the_mask_is_a_gap_in_the_graph():
    beyond = Tube(np.array([0.0, 0, 20]), np.array([0.0, 0, 50]), 3)
    first, second = centrelines(tree(tubes=(TUBES[0], beyond))).branches
    assert first.parent is None and second.parent is None
    assert second.points_ras[0, 2] < second.points_ras[-1, 2]


def test_the_phantoms_trees_are_rooted_in_their_trunks_and_every_voxel_has_one_branch(true_findings):
    graph = centrelines(true_findings)
    for role, upwards in ((Role.PORTAL, -1), (Role.HEPATIC, 1)):
        branches, mask = graph.of(role), true_findings[role].mask.voxels
        voxels = np.vstack([branch.voxels for branch in branches])
        assert len(np.unique(voxels, axis=0)) == len(voxels) == mask.sum() == mask[tuple(voxels.T)].sum()
        assert graph.downstream(branches[0].number) == branches
        assert branches[0].radii_mm.max() > 5.5
        assert upwards * branches[0].points_ras[0, 2] > 50
    rows = json.loads(json.dumps(graph.as_json(), allow_nan=False))
    assert all(len(row["points_ras"]) == len(row["radii_mm"]) for row in rows)
    assert all(row["parent"] is None or row["parent"] < row["number"] for row in rows)


@pytest.mark.parametrize("to", [Role.HEPATIC, "vessels"])
def test_a_branch_moves_with_all_downstream_of_it(to):
    before = tree()
    after = move_branch(before, MIDDLES[2], to)
    assert [after[to].mask.holds(middle) for middle in MIDDLES] == [False, False, True, True, True]
    assert [after[Role.PORTAL].mask.holds(middle) for middle in MIDDLES] == [True, True, False, False, False]
    assert after[to].edited and after[Role.PORTAL].edited
    np.testing.assert_array_equal(veins_of(after), veins_of(before))


def test_a_click_beside_a_twig_removes_only_that_twig():
    after = move_branch(tree(), MIDDLES[3] + (-2.5, 0, 2.5), None)
    assert [after[Role.PORTAL].mask.holds(middle) for middle in MIDDLES] == [True, True, True, False, True]
    assert len(after.segments) == 2


def test_moving_the_trunk_moves_the_whole_tree():
    before = tree()
    after = move_branch(before, MIDDLES[0], Role.HEPATIC)
    assert not after.with_role(Role.PORTAL)
    assert after[Role.HEPATIC].digest == before[Role.PORTAL].digest


@pytest.mark.parametrize(
    ("point", "to", "words"),
    [
        ((-40, 40, -40), None, "no vein at that point"),
        ((0, 0, 900), None, "outside the scan"),
        (FORK, Role.PORTAL, "already"),
        (FORK, "liver", "not to 'liver'"),
    ],
)
def test_a_move_that_makes_no_sense_is_refused(point, to, words):
    with pytest.raises(InputError, match=words):
        move_branch(tree((2, 2, 2)), point, to)
