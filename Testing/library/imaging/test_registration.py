import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from LiverFuzzySegLib.imaging.deformation import Deformation
from LiverFuzzySegLib.imaging.registration import register
from LiverFuzzySegLib.imaging.warping import pull, push
from LiverFuzzySegLib.phantom.abdomen import make_phantom

MOVE = np.eye(4)
MOVE[:3, :3] = Rotation.from_euler("zx", (5, 2), degrees=True).as_matrix() @ np.diag([1.03, 1, 0.97])
MOVE[:3, 3] = 40, -25, 300


def in_liver(phantom):
    return phantom.ct.grid.to_ras(np.argwhere(phantom.liver.voxels)[::200])


def errors_mm(registration, points):
    return np.linalg.norm(registration.to_moving(points) - points @ MOVE[:3, :3].T - MOVE[:3, 3], axis=1)


@pytest.fixture(scope="module")
def aligned(phantom, coarse):
    return register(phantom.ct, phantom.liver, coarse.ct.moved(MOVE), coarse.liver.moved(MOVE))


def test_a_turned_and_stretched_liver_is_aligned_wherever_its_origin_is(phantom, aligned):
    assert errors_mm(aligned, in_liver(phantom)).mean() < 1
    assert aligned.coverage == 1


def test_points_map_both_ways_also_after_storing(phantom, aligned):
    points, stored = in_liver(phantom), Deformation.from_json(json.loads(json.dumps(aligned.to_json())))
    assert abs(stored.to_fixed(aligned.to_moving(points)) - points).max() < 0.02


def test_volumes_go_both_ways(phantom, coarse, aligned):
    moved = coarse.liver.moved(MOVE)
    for found, truth in (
        (pull(moved, aligned, coarse.ct.grid) > 0.5, coarse.liver.voxels),
        (push(phantom.liver, aligned, moved.grid) > 0.5, moved.voxels),
    ):
        assert (found ^ truth).sum() < 0.06 * truth.sum()


def test_an_unenhanced_scan_of_half_the_liver_needs_no_outline(phantom):
    ct = make_phantom((5, 2, 2), enhanced=False).ct
    top = ct.cropped((slice(26, 50), *(slice(0, n) for n in ct.voxels.shape[1:])))
    registration, points = register(phantom.ct, phantom.liver, top.moved(MOVE)), in_liver(phantom)
    covered = top.grid.to_index(points)[:, 0] > 0
    assert errors_mm(registration, points[covered]).mean() < 1.5
    assert registration.aligns
    assert registration.coverage == pytest.approx(covered.mean(), abs=0.12)
    assert np.isnan(pull(top.moved(MOVE), registration, ct.grid)[:20]).all()


def test_a_mirrored_scan_does_not_align(phantom, coarse, aligned):
    mirrored = register(phantom.ct, phantom.liver, coarse.ct.moved(np.diag([-1, 1, 1, 1])))
    assert aligned.aligns
    assert not mirrored.aligns


def test_a_shifted_liver_keeps_its_volume(study):
    portal, (arterial, _) = study
    registration, points = register(portal.ct, portal.liver, arterial), in_liver(portal)
    strain = np.stack([registration.displacement(points + step) for step in np.eye(3)], axis=1)
    strain -= registration.displacement(points)[:, None]
    assert np.linalg.det(np.eye(3) + strain).mean() == pytest.approx(1, abs=0.025)
