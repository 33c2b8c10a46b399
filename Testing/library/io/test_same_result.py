"""From the file to the report: a scan that is merely stored differently gives the same numbers."""

import json

import numpy as np
import pytest
from scanfiles import PATIENT_ID, dicom_slices, reordered, tilted, write_dicom, write_image
from scipy import ndimage

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.imaging.resampling import resample_ct, resample_mask
from LiverFuzzySegLib.phantom.abdomen import make_phantom


def segmented(folder, *words):
    assert main(["segment", *map(str, words), "-o", str(folder / "out")]) == 0
    return json.loads((folder / "out/report.json").read_text())


@pytest.fixture(scope="module")
def clean(tmp_path_factory, coarse):
    folder = tmp_path_factory.mktemp("clean")
    return segmented(folder, write_image(folder / "ct.nii", coarse.ct))


def padded(folder, ct):
    rows, columns = np.indices(ct.voxels.shape[1:])
    voxels = ct.voxels.astype(np.float32)
    voxels[(ct.voxels < -900) & (columns < 40)] = -3024
    voxels[(ct.voxels < -900) & (columns > 80)] = np.nan
    voxels[(ct.voxels > 300) & (rows % 8 == 0)] = 30000
    return write_image(folder / "ct.mha", ct.like(voxels))


def oblique(folder, ct):
    turn = np.array([[1, 0, 0], [0, np.cos(0.25), np.sin(0.25)], [0, -np.sin(0.25), np.cos(0.25)]])
    steps, shape = ct.grid.steps @ turn * 0.7, np.array([85, 135, 172])
    grid = lfs.Grid.from_steps(shape, steps, ct.grid.corners().mean(0) - (shape - 1) / 2 @ steps)
    return write_image(folder / "ct.nrrd", lfs.Volume(resample_ct(ct, grid), grid.ijk_to_ras))


def uneven(folder, ct):
    slices = dicom_slices(ct)
    return write_dicom(folder / "dicom", slices[:22:2] + slices[22:])[0].parent


def whole_body(folder, ct):
    chest = np.where(
        (ct.voxels[-1] > -200) & (ct.voxels[-1] < 200) & (np.arange(120) % 60 // 10 % 5 > 0),
        -800,
        ct.voxels[-1],
    )
    voxels = np.concatenate([np.repeat(ct.voxels[:1], 60, 0), ct.voxels, np.repeat(chest[None], 40, 0)])
    grid = ct.grid.cropped((slice(-60, 90), slice(0, 84), slice(0, 120)))
    return write_image(folder / "ct.nii", lfs.Volume(voxels.astype(np.int16), grid.ijk_to_ras))


def sliced(thickness_mm):
    def write(folder, ct):
        grid = ct.grid.with_spacing((thickness_mm, *ct.spacing[1:]))
        return write_image(folder / "ct.nii", lfs.Volume(resample_ct(ct, grid), grid.ijk_to_ras))

    return write


VARIANTS = {
    "0.5 mm": sliced(0.5),
    "8 mm": sliced(8),
    "turned": lambda folder, ct: write_image(folder / "é 肝.NRRD", reordered(ct, (2, 0, 1), (-1, 1, -1))),
    "tilted": lambda folder, ct: write_dicom(folder / "dicom", dicom_slices(tilted(ct)))[0].parent,
    "windowed": lambda folder, ct: write_image(folder / "ct.nii", ct.like(np.clip(ct.voxels, -160, 240))),
    **{make.__name__: make for make in (padded, oblique, uneven, whole_body)},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_same_anatomy_and_numbers_on_the_inputs_own_grid(tmp_path, coarse, clean, variant):
    path = VARIANTS[variant](tmp_path, coarse.ct)
    report = segmented(tmp_path, path)
    is_exact = variant == "turned"
    # Interpolating this coarse phantom blurs it by several millimetres, so the truth is the yardstick there.
    is_blurred = variant in ("0.5 mm", "8 mm", "oblique")
    volume_ml = coarse.liver.volume_ml if is_blurred else clean["liver"]["volume_ml"]
    tolerance = 1e-4 if is_exact else 0.05 if is_blurred else 0.03
    assert report["liver"]["volume_ml"] == pytest.approx(volume_ml, rel=tolerance)
    assert report["lesions"][0]["center_ras"] == pytest.approx(clean["lesions"][0]["center_ras"], abs=2)
    assert report["lesions"][0]["long_axis_mm"] == pytest.approx(
        clean["lesions"][0]["long_axis_mm"], abs=0.01 if is_exact else 4
    )
    labels = lfs.read_volume(tmp_path / "out/labels.nii.gz")
    assert labels.grid.matches(lfs.read_volume(path).grid) == (variant != "tilted")
    assert any("resampled" in warning for warning in report["warnings"]) == (variant in ("tilted", "uneven"))
    found, truth = resample_mask(labels, coarse.ct.grid), coarse.liver.voxels
    assert 2 * np.sum(found & truth) / (found.sum() + truth.sum()) > 0.94


def test_a_liver_that_is_cut_off_is_measured_with_a_warning(tmp_path, coarse, clean):
    lower = coarse.ct.cropped((slice(0, 32), slice(0, 84), slice(0, 120)))
    report = segmented(tmp_path, write_image(tmp_path / "ct.nii", lower))
    assert report["liver"]["volume_ml"] == pytest.approx(
        coarse.liver.on(lower.grid).sum() * lower.grid.voxel_ml, rel=0.06
    )
    assert any("does not cover" in warning for warning in set(report["warnings"]) - set(clean["warnings"]))


@pytest.mark.parametrize("phase", ["unenhanced", "arterial"])
def test_a_scan_without_venous_contrast_gets_a_warning_and_no_vessels(tmp_path, coarse, phase):
    voxels = make_phantom((5, 3, 3), enhanced=False).ct.voxels
    if phase == "arterial":  # heart, aorta, spleen and kidneys are bright, and the liver's veins not yet
        dark = ndimage.binary_dilation(coarse.liver.voxels | coarse.portal.voxels | coarse.hepatic.voxels)
        voxels = np.where(dark, voxels, coarse.ct.voxels)
    report = segmented(tmp_path, write_image(tmp_path / "ct.nii", coarse.ct.like(voxels)))
    assert report["vessels"]["in_liver_ml"] == 0
    assert any("enhance" in warning for warning in report["warnings"])


def test_the_command_leaves_no_identifier_and_no_temporary_file(tmp_path, coarse, capfd, caplog, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    caplog.set_level("INFO")
    write_dicom(tmp_path / "Quixote", dicom_slices(coarse.ct))
    mask = write_image(tmp_path / "Quixote.nii", coarse.liver)
    segmented(tmp_path, tmp_path / "Quixote", "--liver", mask, "--no-detect")
    texts = [
        *capfd.readouterr(),
        caplog.text,
        *(path.read_text("latin-1") for path in (tmp_path / "out").iterdir()),
    ]
    assert not [
        secret
        for secret in ("Quixote", PATIENT_ID, "20190304", "2019-03-04")
        for text in texts
        if secret in text
    ]
    assert not list(scratch.iterdir())
