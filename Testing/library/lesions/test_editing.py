from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib import Role, Segment, recut

CENTER, LEFT, RIGHT = (0, 0, 0), (-14, 0, 0), (9, 0, 0)


def drawn(scan, *masks):
    return scan.findings().with_segments(
        *(Segment(Role.LESION, scan.volume(each), n) for n, each in enumerate(masks, 1))
    )


@pytest.fixture(scope="module")
def clicked(make_scan):
    scan = make_scan()
    scan.paint(scan.ball(CENTER, 24), 65)
    return lfs.outline_at(scan.findings(), CENTER)


@pytest.fixture
def balls(scan):
    return scan.paint(scan.ball(LEFT, 30), 60), scan.paint(scan.ball(RIGHT, 20), 60)


def test_the_cut_tightens_and_loosens_step_by_step_and_comes_back(clicked):
    findings = clicked.with_segments(replace(clicked.lesions[0], calipers=((0, 0, 0),) * 4))
    for cuts, grows in [((0.6, 0.7, 0.9), False), ((0.4, 0.3, 0.1), True)]:
        steps = [findings]
        for cut in cuts:
            steps.append(recut(steps[-1], 1, cut))
        volumes = [step.lesion(1).mask.volume_ml for step in steps]
        assert all((after > before) == grows and after != before for before, after in pairwise(volumes))
        assert (steps[-1].lesion(1).cut, steps[-1].lesion(1).calipers) == (cuts[-1], ())
        assert recut(steps[-1], 1, 0.5).lesion(1).mask.volume_ml == pytest.approx(volumes[0], rel=0.12)


def test_the_cut_moves_a_fading_border_further_than_a_sharp_one(scan):
    scan.paint(scan.ball(CENTER, 30) & (scan.ras[..., 0] < 0), 60)
    scan.hu -= 50 * np.clip((23 - np.linalg.norm(scan.ras, axis=-1)) / 16, 0, 1) * (scan.ras[..., 0] >= 0)
    findings = drawn(scan, scan.ball(CENTER, 30))
    loose, tight = (recut(findings, 1, cut).lesion(1).mask.on(scan.grid) for cut in (0.2, 0.8))
    moved = scan.ras[loose & ~tight][:, 0]
    assert (moved > 3).sum() > 1.5 * (moved < -3).sum() > 0


def test_a_split_parts_at_the_neck_wherever_the_points_lie(scan, balls):
    marked = lfs.review.mark(drawn(scan, balls[0] | balls[1]), 1, "target")
    first, second = lfs.split_lesion(marked, 1, (-22, 4, 0), (6, 0, 0)).lesions
    assert scan.dice(balls[0], first) > 0.95
    assert scan.dice(balls[1], second) > 0.9
    assert (first.mark, second.mark, second.number) == ("target", "none", 2)


@pytest.mark.parametrize("seed", range(5))
def test_a_split_loses_no_voxel_and_a_merge_undoes_it(scan, seed):
    rng = np.random.default_rng(seed)
    whole = np.any([scan.ball(rng.uniform(-8, 8, 3), rng.uniform(18, 30)) for _ in range(3)], axis=0)
    points = rng.choice(scan.ras[whole], 2, replace=False)
    split = lfs.split_lesion(drawn(scan, whole), 1, *points)
    parts = [each.mask.on(scan.grid) for each in split.lesions]
    assert np.array_equal(parts[0] ^ parts[1], whole)
    assert all(each.mask.holds(point) for each, point in zip(split.lesions, points, strict=True))
    (merged,) = lfs.merge_lesions(split, [2, 1]).with_role(Role.LESION)
    assert merged.number == 1
    assert scan.dice(whole, merged) > 0.995


def test_a_merge_bridges_a_small_gap_and_refuses_a_wide_one(scan):
    findings = drawn(scan, *(scan.ball((right, 0, 0), 12) for right in (-30, -12, 30)))
    merged = lfs.merge_lesions(findings, [1, 2])
    assert [each.number for each in merged.lesions] == [1, 3]
    assert merged.lesion(1).mask.holds((-21, 0, 0))
    with pytest.raises(lfs.InputError, match="apart"):
        lfs.merge_lesions(findings, [1, 3])


def test_this_too_adds_a_lobe_and_not_this_takes_it_away(scan, balls):
    both = lfs.extend_lesion(drawn(scan, balls[0]), 1, (12, 0, 0))
    assert scan.dice(balls[0] | balls[1], *both.lesions) > 0.93
    (lesion,) = lfs.trim_lesion(both, 1, (12, 0, 0)).lesions
    assert scan.dice(balls[0], lesion) > 0.93
    assert lesion.edited


def test_in_plain_tissue_the_points_move_the_border_only_nearby(scan, balls):
    findings, before = drawn(scan, balls[0]), scan.volume(balls[0]).volume_ml
    grown = lfs.extend_lesion(findings, 1, (-14, 22, 0)).lesion(1).mask
    shrunk = lfs.trim_lesion(findings, 1, (-14, 12, 0)).lesion(1).mask
    assert (grown.holds((-14, 22, 0)), shrunk.holds((-14, 12, 0))) == (True, False)
    assert 0.8 * before < shrunk.volume_ml < before < grown.volume_ml < 1.2 * before


def test_the_classes_of_a_necrotic_tumour_are_those_of_its_tissues(scan):
    tumour = scan.paint(scan.ball(CENTER, 44), 78)
    scan.paint(scan.ball(CENTER, 22), 20)
    found = lfs.lesion_classes(drawn(scan, tumour), 1)
    for point, hu, share in [(CENTER, 20, 1), ((17, 0, 0), 78, 1), ((28, 0, 0), 110, 0)]:
        at = found.labels.grid.voxel_at(point)
        assert found.centers_hu[found.labels.voxels[at] - 1] == pytest.approx(hu, abs=12)
        assert found.lesion.voxels[at] == pytest.approx(share, abs=0.15)
        assert sum(each.voxels[at] for each in found.memberships) == pytest.approx(1)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda each: recut(each, 1, 1.5), "membership cut"),
        (lambda each: recut(each, 1, float("nan")), "membership cut"),
        (lambda each: recut(each, 7, 0.4), "no segment"),
        (lambda each: lfs.split_lesion(each, 1, LEFT, LEFT), "same place"),
        (lambda each: lfs.split_lesion(each, 1, LEFT, (30, 0, 0)), "outside Lesion 1"),
        (lambda each: lfs.merge_lesions(each, [1, 1]), "two or more"),
        (lambda each: lfs.extend_lesion(each, 1, RIGHT), "merge them"),
        (lambda each: lfs.extend_lesion(each, 1, (45, 0, 0)), "new lesion"),
        (lambda each: lfs.trim_lesion(each, 2, RIGHT), "Nothing would be left"),
    ],
)
def test_bad_requests_are_refused(scan, balls, edit, words):
    with pytest.raises(lfs.InputError, match=words):
        edit(drawn(scan, balls[0], balls[1] & ~balls[0]))
