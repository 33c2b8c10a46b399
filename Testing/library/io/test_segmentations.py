"""The forms in which other programs give outlines, through every command that takes them."""

import io
import json
import shutil
import sys

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import Dataset, uid
from scanfiles import LPS, cut, noise_scan, reordered, write_image, write_segmentation
from skimage.measure import find_contours

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.adoption import adopt
from LiverFuzzySegLib.batch.discovery import find_cohort
from LiverFuzzySegLib.cli.main import main
from LiverFuzzySegLib.io.masks import read_records


def write_structure_set(path, grid, masks):
    content = Dataset()
    content.SOPClassUID, content.SOPInstanceUID = uid.RTStructureSetStorage, uid.generate_uid()
    content.Modality, content.StructureSetROISequence, content.ROIContourSequence = "RTSTRUCT", [], []
    for number, (name, mask) in enumerate(masks.items(), 1):
        region, drawn = Dataset(), Dataset()
        region.ROINumber, region.ROIName, drawn.ReferencedROINumber, drawn.ContourSequence = (
            number,
            name,
            number,
            [],
        )
        for k, plane in enumerate(mask):
            for line in find_contours(np.pad(plane, 1), 0.5):
                contour, points = Dataset(), grid.to_ras(np.insert(line[:-1] - 1, 0, k, axis=1)) * LPS
                contour.ContourGeometricType, contour.ContourData = (
                    "CLOSED_PLANAR",
                    points.round(2).ravel().tolist(),
                )
                drawn.ContourSequence.append(contour)
        content.StructureSetROISequence.append(region)
        content.ROIContourSequence.append(drawn)
    content.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path


@pytest.fixture(scope="module")
def masks(coarse):
    lesions, spleen = coarse.lesions.voxels > 0, np.zeros_like(coarse.liver.voxels)
    spleen[10:20, 45:60, 90:105] = True
    return {"spleen": spleen, "liver": coarse.liver.voxels & ~lesions, "liver_tumor": lesions}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, coarse, masks):
    folder = tmp_path_factory.mktemp("forms")
    write_image(folder / "ct.nii", coarse.ct)
    write_structure_set(folder / "liver.dcm", coarse.ct.grid, masks)
    for name, mask in masks.items():
        write_image(folder / "organs" / f"{name}.nii.gz", coarse.ct.like(mask))
    shutil.make_archive(folder / "organs", "zip", folder, "organs")
    labels = dict(zip((1, 5, 90), masks, strict=True))
    voxels = sum(label * masks[name] for label, name in labels.items()).astype(np.uint8)
    write_image(folder / "bare.nii.gz", coarse.ct.like(voxels))
    image = nibabel.load(folder / "bare.nii.gz")
    table = "".join(f'<Label Key="{key}" Red="1"><![CDATA[{name}]]></Label>' for key, name in labels.items())
    image.header.extensions.append(
        nibabel.nifti1.Nifti1Extension(0, f"<LabelTable>{table}</LabelTable>".encode())
    )
    image.to_filename(folder / "named.nii.gz")
    return folder


@pytest.mark.parametrize("form", ["liver.dcm", "organs", "organs.zip", "named.nii.gz"])
def test_each_form_gives_the_liver_and_its_lesions_to_each_reader(folder, coarse, form):
    found = adopt(coarse.ct, read_records(folder / form, coarse.ct))
    assert np.count_nonzero(found.organ.on(coarse.ct.grid) != coarse.liver.voxels) < 10
    np.testing.assert_array_equal(found.lesion(1).mask.on(coarse.ct.grid), coarse.lesions.voxels == 1)
    assert lfs.read_liver(folder / form).volume_ml == pytest.approx(coarse.liver.volume_ml, rel=0.005)
    assert lfs.read_liver(folder / form, label="Spleen").volume_ml == pytest.approx(2250 * 0.045, rel=0.01)
    assert lfs.evaluate(coarse.findings(), folder / form)["lesions"]["dice"] > 0.9


def test_a_named_label_is_still_chosen_by_its_value(folder, coarse):
    assert lfs.read_liver(folder / "named.nii.gz", label=5).volume_ml == coarse.liver.volume_ml


def test_a_batch_takes_a_structure_set_beside_its_scan(tmp_path, folder):
    for name in ("ct.nii", "liver.dcm"):
        shutil.copy(folder / name, tmp_path)
    (case,) = find_cohort(tmp_path, output=tmp_path / "out", masks=None, use_masks=True).cases
    assert case.liver == tmp_path / "liver.dcm"


def test_the_user_maps_labels_and_names_that_say_nothing(tmp_path, folder, coarse, masks, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))  # as a log on Windows
    words = ["measure", folder / "ct.nii", folder / "bare.nii.gz", "-o", tmp_path / "肝"]
    assert main([*map(str, words), "--map", "5", "liver", "--map", "90", "lesion"]) == 0
    assert json.loads((tmp_path / "肝/report.json").read_text())["tumour"]["count"] == 4
    segments = [("Leber", 0, 1, masks["liver"], ""), ("Herd", 0, 2, masks["liver_tumor"], "")]
    path = write_segmentation(tmp_path / "a.seg.nrrd", coarse.ct, segments)
    assert len(adopt(coarse.ct, read_records(path, coarse.ct, {"leber": "liver", "2": "cyst"})).lesions) == 4
    for names, said in (({"Milz": "liver"}, "no segment or label 'milz'"), ({"1": "spleen"}, "no structure")):
        with pytest.raises(lfs.InputError, match=said):
            read_records(path, coarse.ct, names)


@pytest.mark.parametrize(
    ("name", "code"),
    [("HCC", ""), ("GTV_1", ""), ("Hepatic metastases", ""), ("Herd", "SCT^86049000^Neoplasm")],
)
def test_a_tumour_is_known_by_its_usual_names_and_codes_if_it_is_at_the_liver(
    tmp_path, coarse, masks, name, code
):
    tags = f"TerminologyEntry:~^^~{code or '^^'}~^^~~^^~^^|"
    for tumour, count in ((coarse.lesions.voxels == 1, 1), (masks["spleen"], 0)):
        segments = [("Liver", 0, 1, coarse.liver.voxels, ""), (name, 1, 1, tumour, tags)]
        path = write_segmentation(tmp_path / "a.seg.nrrd", coarse.ct, segments)
        assert len(adopt(coarse.ct, read_records(path, coarse.ct)).lesions) == count


def test_a_tumour_on_a_narrow_base_is_measured_with_a_warning(tmp_path, coarse):
    labels = coarse.liver.voxels.astype(np.uint8)
    k, j, i = max(np.argwhere(labels).tolist(), key=lambda index: index[2])
    labels[k - 3 : k + 4, j - 5 : j + 6, i + 1 : i + 12] = 2
    found = adopt(coarse.ct, read_records(write_image(tmp_path / "a.nii", coarse.ct.like(labels)), coarse.ct))
    assert len(found.lesions) == 1
    assert "Hardly attached to the liver: Lesion 1." in " ".join(found.warnings)


def test_a_mask_with_the_matrix_of_the_ct_but_another_spacing_is_refused(tmp_path, folder, coarse, refusal):
    stretched = lfs.Volume(coarse.liver.voxels, coarse.ct.ijk_to_ras @ np.diag([1.5, 1.5, 1.5, 1]))
    path = write_image(tmp_path / "mask.nii", stretched)
    assert "4.5 x 4.5 x 7.5 mm and not 3 x 3 x 5 mm" in refusal(folder / "ct.nii", "--liver", path)
    with pytest.raises(lfs.InputError, match="geometry of the CT"):
        read_records(path, coarse.ct)


@pytest.mark.parametrize("layers", [1, 3])
def test_a_deflated_segmentation_is_read_as_itk_reads_it_unless_it_is_cut(tmp_path, layers):
    scan, rng = reordered(noise_scan(), (1, 0, 2), (-1, 1, -1)), np.random.default_rng(layers)
    masks = np.zeros((layers, *scan.voxels.shape), bool)
    masks[:, [2, 5]] = rng.random(masks[:, :2].shape) < 0.5
    segments = [(f"Lesion {layer}", layer, 2, mask, "") for layer, mask in enumerate(masks)]
    deflated = write_segmentation(tmp_path / "deflated.seg.nrrd", scan, segments)
    sitk.WriteImage(sitk.ReadImage(deflated), raw := tmp_path / "raw.seg.nrrd", useCompression=False)
    for path in (deflated, raw):
        np.testing.assert_array_equal([each.mask.on(scan.grid) for each in read_records(path, scan)], masks)
    for missing in (3, 40):
        with pytest.raises(lfs.InputError, match="truncated"):
            read_records(cut(deflated, 1 - missing / deflated.stat().st_size), scan)
