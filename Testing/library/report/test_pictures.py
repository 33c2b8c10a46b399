import numpy as np
import pytest
from library.shapes import AXIAL, SAGITTAL, ball_liver, ellipsoid, make_grid, turned

from LiverFuzzySegLib import measure
from LiverFuzzySegLib.phantom.abdomen import ARTERIAL_LESION
from LiverFuzzySegLib.report.key_images import KeyImages
from LiverFuzzySegLib.report.pictures import WINDOW_HU, View, thumbnail
from LiverFuzzySegLib.report.projection import Solid, project


def middle(pixels):
    return np.argwhere(pixels).mean(0)[::-1] + 0.5


def where(image, channel):
    colors = np.asarray(image).astype(int)
    return colors[..., channel] > np.delete(colors, channel, -1).max(-1) + 80


@pytest.mark.parametrize("axes", [AXIAL, -AXIAL, SAGITTAL, turned(AXIAL, 0, 0, 30), turned(AXIAL, 20, 10, 5)])
def test_slices_have_the_patients_right_on_the_left_and_the_front_at_the_top(axes):
    findings = ball_liver(make_grid((1.5, 1.5, 1.5), axes), {1: ((20, 10, 1), 24)})
    view = View((0, 0, 1), 100, 200)
    assert view.to_pixel((20, 10, 1)) == pytest.approx((60, 80))
    inside, grey = view.inside(findings.lesion(1).mask), np.asarray(view.grey(findings.ct, 100, 200))
    assert middle(inside) == pytest.approx((60, 80), abs=1)
    assert inside.sum() == pytest.approx(np.pi * 24**2, rel=0.05)
    assert middle(abs(grey - 51.0) < 1) == pytest.approx((60, 80), abs=1.5)


def test_the_close_up_shows_outline_and_calipers_on_the_lesion():
    findings = ball_liver()
    close_up = np.asarray(KeyImages(findings, 80).of(findings.lesion(1))[1])[:400]
    radius = 12 / 60 * 440
    for color, nearest in (((255, 70, 60), radius), ((255, 225, 40), 0), ((90, 220, 255), 0)):
        distances = np.linalg.norm(np.argwhere((close_up == color).all(-1)) - 220, axis=1)
        assert (distances.min(), distances.max()) == pytest.approx((nearest, radius), abs=12)


def test_each_phase_has_its_own_close_up_in_the_order_of_time(true_study):
    lesion = next(each for each in true_study.lesions if each.mask.holds(ARTERIAL_LESION.center_ras))
    _, *close_ups = KeyImages(true_study, 90).of(lesion)
    shades = [np.median(np.asarray(each)[190:250, 190:250, 2]) for each in close_ups]
    curve = next(row for row in measure(true_study)["lesions"] if row["id"] == lesion.id)["enhancement"][
        "curve"
    ]
    assert shades == pytest.approx(
        [255 * ((each["lesion_hu"] - 90) / WINDOW_HU + 0.5) for each in curve], abs=12
    )


def test_the_thumbnail_goes_through_the_largest_lesion():
    assert middle(where(thumbnail(ball_liver(), 150), 0))[0] < 75


@pytest.mark.parametrize(
    ("view", "signs"),
    [
        ("front", (-1, -1)),
        ("back", (1, -1)),
        ("below", (-1, -1)),
        ("above", (1, -1)),
        ("right", (1, -1)),
        ("left", (-1, -1)),
    ],
)
def test_a_ball_at_the_right_front_top_is_seen_there(view, signs):
    grid = make_grid((2, 2, 2))
    solids = (
        Solid(ellipsoid(grid, (25, 25, 25), 20), (1, 0, 0)),
        Solid(ellipsoid(grid, (-25,) * 3, 20), (0, 0, 1)),
    )
    (image,) = project(solids, [view])
    assert tuple(np.sign(middle(where(image, 0)) - middle(where(image, 2)))) == signs


def test_what_is_nearer_hides_what_is_behind_but_glass_does_not():
    grid = make_grid((2, 2, 2))
    behind, before = Solid(ellipsoid(grid, (0, -25, 0), 16), (1, 0, 0)), ellipsoid(grid, (0, 25, 0), 30)
    front, back = project([behind, Solid(before, (0, 0, 1))], ["front", "back"])
    assert not where(front, 0).any()
    assert where(back, 0).any()
    assert where(project([behind, Solid(before, (0, 0, 1), 0.2)], ["front"])[0], 0).any()
