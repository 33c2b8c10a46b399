import numpy as np
import pytest
from scanfiles import assert_same, noise_scan, reordered, tilted, write_image

from LiverFuzzySegLib import InputError, Volume
from LiverFuzzySegLib.anatomy.scan import prepare_ct, shear

NOISE = np.random.default_rng(0).normal(size=(50, 84, 120))


@pytest.mark.parametrize("window", [(-1024, 3071), (-160, 240), (-40, 160), (0, 200), (13, 163)])
def test_windowed_and_cropped_ct_is_accepted_as_it_is(coarse, window):
    clipped = coarse.ct.like(np.clip(coarse.ct.voxels, *window))
    around_liver = clipped.cropped(clipped.grid.box_around(coarse.liver.trimmed().grid.corners()))
    for ct in (clipped, around_liver):
        assert prepare_ct(ct) is ct


@pytest.mark.parametrize(
    ("said", "make"),
    [
        ("an MR", lambda ct, liver: abs(np.clip(ct + 200, 0, None) * 2 + 9 * NOISE)),
        ("an MR", lambda ct, liver: abs(np.clip(ct + 100, 0, 400) * 0.6 + 5 * NOISE).astype("i2")),
        ("a PET", lambda ct, liver: abs((ct > -500) * (0.5 + 2 * liver + 0.1 * NOISE))),
        ("a PET", lambda ct, liver: (ct > -500) * 3000 + liver * 6000 + 300 * NOISE),
        ("lost its intercept", lambda ct, liver: np.clip(ct + 1024, 0, None).astype("u2")),
        ("rescaled", lambda ct, liver: (ct - ct.mean()) / ct.std()),
        ("rescaled", lambda ct, liver: np.interp(ct, (-160, 240), (0, 255)).astype("u1")),
        ("a mask", lambda ct, liver: liver),
        ("a mask", lambda ct, liver: liver * np.uint8(255)),
        ("a mask", lambda ct, liver: (liver * 5 + (ct > 300) * 117).astype("f4")),
        ("No liver was found", lambda ct, liver: ct * 0 + 40),
        ("No liver was found", lambda ct, liver: ct * np.nan),
    ],
)
def test_what_is_no_ct_is_refused_even_from_nifti(tmp_path, coarse, refusal, said, make):
    image = coarse.ct.like(make(coarse.ct.voxels, coarse.liver.voxels))
    assert said in refusal(write_image(tmp_path / "ct.nii", image))


def test_a_head_and_legs_have_no_liver(tmp_path, coarse, refusal):
    z, y, x = np.ogrid[-125:125:5, -126:126:3, -180:180:3]
    radius = np.sqrt((x / 75) ** 2 + (y / 95) ** 2 + (z / 85) ** 2)
    head = np.select([radius < 0.9, radius < 1, radius < 1.07], [35, 900, 0], -1000)
    radius = np.hypot(abs(x) - 90, y) + 0 * z
    legs = np.select([radius < 15, radius < 62, radius < 76], [900, 55, -100], -1000)
    for part in (head, legs):
        path = write_image(tmp_path / "ct.nii", coarse.ct.like((part + 8 * NOISE).astype("i2")))
        assert "no liver" in refusal(path).lower()


@pytest.mark.parametrize("sides_mm", [(2900, 2900, 2900), (2900, 2900, 250), (1150, 1150, 2900)])
def test_a_field_of_view_of_metres_is_refused_before_anything_is_resampled(coarse, sides_mm):
    scale = np.divide(sides_mm, (coarse.ct.spacing * coarse.ct.voxels.shape)[::-1])
    with pytest.raises(InputError, match="{} x {} x {} mm, which fits no patient".format(*sides_mm)):
        prepare_ct(coarse.ct.moved(np.diag([*scale, 1])))


def test_the_whole_body_of_a_very_large_patient_is_accepted(coarse):
    scale = np.divide((700, 500, 2100), (coarse.ct.spacing * coarse.ct.voxels.shape)[::-1])
    ct = coarse.ct.moved(np.diag([*scale, 1]))
    assert prepare_ct(ct) is ct


def test_a_sheared_scan_is_resampled_once_and_says_so():
    scan = noise_scan()
    straight = prepare_ct(tilted(scan))
    assert shear(straight.grid) < 1e-9
    assert straight.grid.voxel_ml == pytest.approx(scan.grid.voxel_ml)
    np.testing.assert_array_equal(straight.on(scan.grid), scan.voxels)
    assert [notice.code for notice in straight.source.notices] == ["scan-sheared"]
    assert prepare_ct(straight) is straight
    assert_same(prepare_ct(reordered(tilted(scan), (1, 2, 0), (-1, 1, -1))), straight)


def test_cosines_that_were_only_rounded_keep_their_grid():
    scan = noise_scan()
    rounded = Volume(scan.voxels, (np.eye(4) + 0.002 * np.eye(4, k=1)) @ scan.ijk_to_ras)
    assert prepare_ct(rounded) is rounded
