import numpy as np
import pytest

from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.core.threads import set_thread_count, thread_count
from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.liver.extraction import find_liver
from LiverFuzzySegLib.liver.locating import NoLiverFound
from LiverFuzzySegLib.phantom.abdomen import Lesion, make_phantom
from LiverFuzzySegLib.phantom.shapes import ellipsoid

SPACING_MM = (3, 2.5, 2.5)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def outline(ct):
    return find_liver(ct).mask.on(ct.grid)


def test_the_liver_is_found_with_its_lesions_and_its_thin_left_lobe(coarse, found):
    left_tip = coarse.liver.voxels & (ellipsoid(coarse.ct.grid, (-80, 44, 26), (35, 50, 50)) < 1)
    assert dice(found, coarse.liver.voxels) > 0.97
    assert found[coarse.lesions.voxels > 0].mean() > 0.99
    assert found[left_tip].mean() > 0.9


@pytest.mark.parametrize(
    ("center", "radii"),
    [((62, 50, -46), (12, 19, 21)), ((28, -28, 0), (8, 8, 60)), ((-18, 30, 100), (58, 46, 38))],
    ids=["gallbladder", "cava", "heart"],
)
def test_neighbours_stay_out(coarse, found, center, radii):
    organ = (ellipsoid(coarse.ct.grid, center, radii) < 1) & ~coarse.liver.voxels
    assert found[organ].mean() < 0.05


def test_a_cava_as_bright_as_the_liver_stays_out_wherever_a_wall_shows(coarse):
    cava = ellipsoid(coarse.ct.grid, (28, -28, 0), (11, 11, np.inf))
    voxels = coarse.ct.voxels - np.int16(40) * (cava < 1)
    assert outline(coarse.ct.like(voxels))[(cava < 0.5) & ~coarse.liver.voxels].mean() < 0.2


@pytest.mark.parametrize(
    "variant",
    [
        {"ascites": True, "nodular": True},
        {"touching_spleen": True},
        {"enhanced": False},
        {"liver_hu": 50},
        {"noise_hu": 0},
        {"noise_hu": 25},
        {"spacing_mm": (8, 2.5, 2.5)},
    ],
    ids=str,
)
def test_difficult_livers(variant):
    phantom = make_phantom(**{"spacing_mm": SPACING_MM, **variant})
    assert dice(outline(phantom.ct), phantom.liver.voxels) > 0.96


@pytest.mark.parametrize("contrast_hu", [-80, -55, 45], ids=["necrotic", "like muscle", "enhancing"])
def test_a_large_tumour_under_the_ribs_is_inside(coarse, contrast_hu):
    tumour = coarse.liver.voxels & (ellipsoid(coarse.ct.grid, (125, 0, 5), (45, 45, 45)) < 1)
    found = outline(coarse.ct.like(coarse.ct.voxels + np.int16(contrast_hu) * tumour))
    assert found[tumour].mean() > 0.93
    assert dice(found, coarse.liver.voxels) > 0.96


def test_a_cyst_where_the_cava_runs_is_inside(coarse):
    cyst = ellipsoid(coarse.ct.grid, (28, -22, 5), (18, 18, 24)) < 1
    assert outline(coarse.ct.like(np.where(cyst, np.int16(5), coarse.ct.voxels)))[cyst].mean() > 0.85


def test_lesions_darker_than_water_in_a_fatty_liver_are_inside():
    phantom = make_phantom(SPACING_MM, liver_hu=30)
    assert outline(phantom.ct)[phantom.lesions.voxels > 0].mean() > 0.9


def test_a_tumour_that_bulges_from_the_left_lobe_is_inside():
    phantom = make_phantom(SPACING_MM, lesions=[Lesion((-25, 62, 22), 44)])
    assert outline(phantom.ct)[phantom.lesions.voxels > 0].mean() > 0.9


def test_axis_order_origin_type_and_threads_change_nothing(coarse, found):
    grid = coarse.ct.grid
    steps, origin = grid.steps[[2, 0, 1]] * [[-1], [1], [1]], grid.to_ras((0, 0, grid.shape[2] - 1)) + 321
    voxels = coarse.ct.voxels.transpose(2, 0, 1)[::-1].astype(np.float64)
    turned = Volume(voxels, Grid.from_steps(voxels.shape, steps, origin).ijk_to_ras)
    threads = thread_count()
    set_thread_count(threads % 2 + 1)
    try:
        again = outline(turned)
    finally:
        set_thread_count(threads)
    assert np.array_equal(again[::-1].transpose(1, 2, 0), found)


def test_a_windowed_scan_gives_the_same_liver(coarse, found):
    assert np.array_equal(outline(coarse.ct.like(coarse.ct.voxels.clip(-160, 260))), found)


def test_a_long_scan_gives_the_same_liver(coarse, found):
    long = coarse.ct.like(np.concatenate([np.repeat(coarse.ct.voxels[:1], 200, axis=0), coarse.ct.voxels]))
    assert dice(outline(long), np.pad(found, ((200, 0), (0, 0), (0, 0)))) > 0.99


def test_a_brain_in_the_same_scan_does_not_hide_the_liver(coarse, found):
    head = painted(coarse.ct.grid, ((0, 0, 0), (85, 100, 90), 900), ((0, 0, 0), (78, 93, 83), 38))
    neck = np.repeat(coarse.ct.voxels[-1:], 40, axis=0)
    sick = coarse.ct.voxels + coarse.liver.voxels * np.random.default_rng(0).normal(0, 25, found.shape)
    whole = outline(coarse.ct.like(np.concatenate([sick, neck, head])))
    assert dice(whole, np.pad(found, ((0, len(neck) + len(head)), (0, 0), (0, 0)))) > 0.97


@pytest.mark.parametrize("slices", [slice(None, 50), slice(48, None)], ids=["no dome", "no tip"])
def test_a_liver_that_is_cut_off_is_found(coarse, slices):
    assert dice(outline(coarse.ct.like(coarse.ct.voxels[slices])), coarse.liver.voxels[slices]) > 0.96


def test_a_liver_on_the_left_is_found(coarse, found):
    assert dice(outline(coarse.ct.like(coarse.ct.voxels[..., ::-1]))[..., ::-1], found) > 0.99


def painted(grid, *parts):
    voxels = np.full(grid.shape, -1000.0)
    for center, radii, hu in parts:
        voxels[ellipsoid(grid, center, radii) < 1] = hu
    return voxels + np.random.default_rng(0).normal(0, 8, grid.shape)


def thigh(right, scale=1):
    layers = ((80, -100), (68, 55), (13, 800))
    return [((right, 0, 0), (scale * radius, scale * radius, np.inf), hu) for radius, hu in layers]


@pytest.mark.parametrize(
    "scan",
    [
        lambda ct: painted(ct.grid, ((0, 0, 0), (78, 95, 80), 900), ((0, 0, 0), (70, 87, 72), 35)),
        lambda ct: painted(ct.grid, *thigh(85), *thigh(-85)),
        lambda ct: painted(ct.grid, *thigh(-90), *thigh(80, 1.25), ((105, 20, 0), (55, 60, 95), 95)),
        lambda ct: painted(ct.grid),
        lambda ct: np.full((20, 40, 40), 60),
        lambda ct: ct.voxels[:16],
        lambda ct: ct.voxels[:, :, 100:],
        lambda ct: ct.voxels[40:41, 40:42, 30:33],
    ],
    ids=["head", "thighs", "sarcoma", "air", "constant", "below the liver", "spleen", "six voxels"],
)
def test_a_scan_without_a_liver_is_refused(coarse, scan):
    with pytest.raises(NoLiverFound, match="No liver was found"):
        find_liver(coarse.ct.like(scan(coarse.ct)))
