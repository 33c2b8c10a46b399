import numpy as np
import pytest
from scipy import ndimage

from LiverFuzzySegLib.lesions import classes
from LiverFuzzySegLib.lesions.refinement import arrival_times, refine_mask
from LiverFuzzySegLib.pipeline import segment
from LiverFuzzySegLib.result.findings import Role, Segment
from LiverFuzzySegLib.settings import Settings

SPACING = np.array([2.5, 0.8, 1.0])


def test_the_front_stops_at_a_wall_and_at_the_limit():
    speed, core = np.ones((1, 1, 12), np.float32), np.arange(12).reshape(1, 1, 12) == 5
    speed[..., 3] = 0
    assert (
        arrival_times(core, speed, SPACING, 3.5)[0, 0].tolist()
        == [np.inf] * 4 + [1, 0, 1, 2, 3] + [np.inf] * 3
    )


@pytest.mark.parametrize("spoil", [ndimage.binary_erosion, ndimage.binary_dilation])
def test_refinement_brings_a_wrong_outline_back_to_the_edge(scan, spoil):
    truth = scan.paint(scan.ball((15, 0, 0), 24) | scan.ball((-20, 0, 0), 16), 70)
    rough = scan.volume(spoil(truth))
    refined = refine_mask(scan.ct, rough, scan.findings().liver.mask, Settings())
    before, after = (scan.dice(truth, Segment(Role.LESION, each)) for each in (rough, refined))
    assert before < 0.88
    assert after > 0.93


def test_an_empty_mask_stays_empty(scan):
    empty = scan.volume(np.zeros(scan.grid.shape, bool))
    assert not refine_mask(scan.ct, empty, scan.findings().liver.mask, Settings()).voxels.any()


def test_the_published_recipe_refines_with_the_chosen_method_and_fuzziness(scan, monkeypatch):
    scan.paint(scan.ball((15, 0, 0), 40), 60)
    used, fit = [], classes.fit
    monkeypatch.setattr(classes, "fit", lambda *arguments: used.append(arguments[3]) or fit(*arguments))
    segment(scan.ct, scan.volume(scan.liver), "fcm", as_published=True, fuzziness=3)
    assert [(each.method, each.fuzziness) for each in used] == [("fcm", 3)]
