import highdicom
import numpy as np
import pytest
from PIL import Image
from pydicom.sr.codedict import codes
from scanfiles import dicom_slices, reordered, tilted, write_dicom, write_image, write_segmentation
from scipy import ndimage

from LiverFuzzySegLib import Findings, Grid, InputError, Role, Segment, Volume, cluster
from LiverFuzzySegLib.anatomy.scan import prepare_ct
from LiverFuzzySegLib.io.masks import read_liver, read_records
from LiverFuzzySegLib.io.reading import read_volume
from LiverFuzzySegLib.liver.given import whole_organ
from LiverFuzzySegLib.phantom.abdomen import Lesion, make_phantom
from LiverFuzzySegLib.report.dicom_seg import write_dicom_seg
from LiverFuzzySegLib.result import codec

LIVER_CODE = "TerminologyEntry:Anatomy~SCT^123037004^Anatomical Structure~SCT^10200004^Liver~^^~Codes~^^~^^|"


@pytest.fixture(scope="module")
def parts(coarse):
    """The liver, its lesions, and an organ elsewhere."""
    other = np.zeros_like(coarse.liver.voxels)
    other[10:20, 45:60, 90:105] = True
    return coarse.liver.voxels, coarse.lesions.voxels > 0, other


@pytest.fixture(scope="module")
def ct_file(tmp_path_factory, coarse):
    return write_image(tmp_path_factory.mktemp("ct") / "ct.nii", coarse.ct)


def organ(phantom, mask):
    return whole_organ(phantom.ct, mask).on(phantom.ct.grid)


def wrong_share(found, truth):
    return np.count_nonzero(found ^ truth) / np.count_nonzero(truth)


@pytest.mark.parametrize(
    ("inside", "outside", "kind"),
    [
        (1, 0, bool),
        (1, 0, "u1"),
        (255, 0, "u1"),
        (5, 0, "i2"),
        (1, 0, "f8"),
        (1, np.nan, "f4"),
        (0.9, 0.2, "f4"),
    ],
)
def test_a_clean_mask_is_unchanged_whatever_its_values(tmp_path, coarse, inside, outside, kind):
    path = write_image(
        tmp_path / "m.nii", coarse.ct.like(np.where(coarse.liver.voxels, inside, outside).astype(kind))
    )
    for read in (read_volume, read_liver):
        np.testing.assert_array_equal(organ(coarse, read(path)), coarse.liver.voxels)


def test_soft_edges_are_cut_at_one_half(coarse):
    soft = ndimage.gaussian_filter(255.0 * coarse.liver.voxels, 0.6).round().astype(np.uint8)
    assert wrong_share(organ(coarse, coarse.ct.like(soft)), coarse.liver.voxels) < 0.01


def test_a_mask_is_placed_by_geometry(coarse, phantom):
    for mask in (reordered(coarse.liver.trimmed(), (2, 0, 1), (-1, 1, -1)), tilted(coarse.liver, outside=0)):
        np.testing.assert_array_equal(organ(coarse, mask), coarse.liver.voxels)
    assert wrong_share(organ(coarse, phantom.liver), coarse.liver.voxels) < 0.04


def test_a_mask_on_a_coarser_grid_keeps_its_volume(coarse):
    every_second = Volume(coarse.liver.voxels[::2, ::2, ::2], coarse.liver.ijk_to_ras @ np.diag([2, 2, 2, 1]))
    assert whole_organ(coarse.ct, every_second).volume_ml == pytest.approx(every_second.volume_ml, rel=0.015)


def test_lits_labels_and_our_own_give_the_whole_organ(coarse, parts):
    liver, lesions, _ = parts
    for vessels in (False, coarse.portal.voxels & liver):
        labels = (liver * 1 + lesions + 2 * vessels).astype(np.float32) * 1.004
        np.testing.assert_array_equal(organ(coarse, coarse.ct.like(labels)), liver)


def test_cavities_and_vessel_tunnels_are_filled(phantom):
    liver = phantom.liver.voxels
    holed = liver & ~phantom.portal.voxels & ~phantom.hepatic.voxels & (phantom.lesions.voxels == 0)
    assert wrong_share(holed, liver) > 0.04
    assert wrong_share(organ(phantom, phantom.ct.like(holed)), liver) < 0.002


def test_the_bay_of_a_lesion_at_the_surface_is_filled():
    phantom = make_phantom((2.5, 2.5, 2.5), lesions=[Lesion((122, 10, 0), 44)])
    lesion = phantom.lesions.voxels > 0
    bitten = phantom.liver.voxels & ~lesion
    assert not ndimage.binary_fill_holes(bitten)[lesion].any()
    filled = organ(phantom, phantom.ct.like(bitten))
    assert filled[lesion].mean() > 0.85
    assert wrong_share(filled, phantom.liver.voxels) < 0.005


@pytest.mark.parametrize(("content_hu", "shares"), [(5, (0.75, 1)), (-90, (0, 0))])
def test_behind_a_small_mouth_a_cyst_is_filled_and_fat_is_not(content_hu, shares):
    k, j, i = np.ogrid[-20:20, -20:20, -20:20]
    ball, pocket = k**2 + j**2 + i**2 < 17**2, k**2 + j**2 + (i - 10) ** 2 < 7.5**2
    ct = Volume(np.select([ball & pocket, ball], [content_hu, 100], -90), np.diag([2.5, 2.5, 2.5, 1]))
    filled = whole_organ(ct, ct.like(ball & ~pocket)).on(ct.grid)
    assert shares[0] <= filled[ball & pocket].mean() <= shares[1]


@pytest.mark.parametrize(("liver_label", "other_label"), [(5, 1), (2, 1), (1, 2)])
def test_a_map_of_several_organs_is_listed_until_one_is_chosen(
    tmp_path, coarse, parts, ct_file, refusal, liver_label, other_label
):
    liver, _, other = parts
    path = write_image(
        tmp_path / "organs.nii", coarse.ct.like((liver_label * liver + other_label * other).astype("u1"))
    )
    listing = f"{liver_label} ({coarse.liver.volume_ml:.0f} ml)"
    assert listing in refusal(ct_file, "--liver", path)
    with pytest.raises(InputError, match="several organs"):
        organ(coarse, read_volume(path))
    np.testing.assert_array_equal(organ(coarse, read_liver(path, label=str(liver_label))), liver)
    assert "no voxel has the label 9" in refusal(ct_file, "--liver", path, "--liver-label", 9)


@pytest.mark.parametrize(("name", "tags"), [("LIVER", ""), ("Leber", LIVER_CODE)])
@pytest.mark.parametrize("layer", [0, 1])
def test_a_segmentation_gives_the_segment_named_or_coded_liver(tmp_path, coarse, parts, name, tags, layer):
    liver, lesions, other = parts
    segments = [
        ("Spleen", 0, 1, other, ""),
        (name, layer, 2 - layer, liver & ~lesions, tags),
        ("Tumor", 0, 3, lesions | np.roll(other, 15, 0), ""),
        ("Empty", 0, 4, other & False, ""),
    ]
    path = write_segmentation(tmp_path / "organs.seg.nrrd", coarse.ct, segments)
    for read in (read_volume, read_liver):
        np.testing.assert_array_equal(read(path).on(coarse.ct.grid), liver)
    assert [record.name for record in read_records(path, coarse.ct)] == ["Spleen", name, "Tumor"]


def test_unnamed_segments_are_listed_unless_there_is_one(tmp_path, coarse, parts, ct_file, refusal):
    segments = [("Segment_1", 0, 1, parts[0], ""), ("Segment_2", 0, 2, parts[2], "")]
    path = write_segmentation(tmp_path / "a.seg.nrrd", coarse.ct, segments)
    assert "1 'Segment_1', 2 'Segment_2'" in refusal(ct_file, "--liver", path)
    for label in (2, "segment_2"):
        np.testing.assert_array_equal(read_liver(path, label=label).on(coarse.ct.grid), parts[2])
    write_segmentation(path, coarse.ct, segments[:1])
    np.testing.assert_array_equal(read_liver(path).on(coarse.ct.grid), parts[0])
    assert "segmentation mask" in refusal(path)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_dicom_seg_gives_the_segment_coded_liver(tmp_path, coarse, parts, kind):
    liver, _, other = parts
    islands = other | np.roll(other, 22, 0)
    described = [
        highdicom.seg.SegmentDescription(number, label, codes.SCT.Organ, code, "MANUAL")
        for number, label, code in ((1, "Milz", codes.SCT.Spleen), (2, "Leber", codes.SCT.Liver))
    ]
    ids = highdicom.UID(), 9, highdicom.UID(), 1, "Maker", "Model", "1", "1"
    for masks, label in (((other, liver), None), ((islands, liver & False), 1)):
        seg = highdicom.seg.Segmentation(dicom_slices(coarse.ct), np.stack(masks, -1), kind, described, *ids)
        path = write_dicom(tmp_path, [seg])[0]
        np.testing.assert_array_equal(
            read_liver(path, label=label).on(coarse.ct.grid), islands if label else liver
        )


@pytest.mark.parametrize("variant", ["even", "uneven", "tilted"])
def test_our_own_dicom_seg_reads_back_as_the_liver(tmp_path, coarse, variant):
    slices = dicom_slices(tilted(coarse.ct) if variant == "tilted" else coarse.ct)
    write_dicom(tmp_path / "ct", slices[:22:2] + slices[22:] if variant == "uneven" else slices)
    ct = prepare_ct(read_volume(tmp_path / "ct"))
    findings = Findings(ct, (Segment(Role.LIVER, whole_organ(ct, coarse.liver)),))
    write_dicom_seg(tmp_path / "seg.dcm", findings, findings.segments)
    assert wrong_share(organ(coarse, read_liver(tmp_path / "seg.dcm")), coarse.liver.voxels) < 0.04


def test_an_empty_a_distant_and_a_swapped_mask_are_each_named(tmp_path, coarse, ct_file, refusal):
    far = Grid.from_steps(coarse.ct.voxels.shape, coarse.ct.grid.steps, (0, 0, 900))
    empty = write_image(tmp_path / "empty.nii", coarse.ct.like(coarse.liver.voxels & False))
    distant = write_image(tmp_path / "far.nii", Volume(coarse.liver.voxels, far.ijk_to_ras))
    for path, said in ((empty, "is empty"), (distant, "does not overlap"), (ct_file, "not a mask")):
        assert said in refusal(ct_file, "--liver", path)
        with pytest.raises(InputError, match=said):
            read_records(path, coarse.ct)


def test_a_label_map_gives_its_lesions_by_size(tmp_path, coarse, parts):
    labels = coarse.ct.like((parts[0] * 1 + parts[1] + 2 * (coarse.portal.voxels & parts[0])).astype("u1"))
    path = write_image(tmp_path / "labels.nii.gz", reordered(labels, (1, 2, 0), (-1, 1, 1)))
    findings = codec.decode(coarse.ct, read_records(path, coarse.ct))
    assert [segment.name for segment in findings.segments[-2:]] == ["Lesion 4", "Vessels"]
    np.testing.assert_array_equal(findings.liver.mask.on(coarse.ct.grid), parts[0])
    for lesion in findings.lesions:
        np.testing.assert_array_equal(lesion.mask.on(coarse.ct.grid), coarse.lesions.voxels == lesion.number)


def test_an_interpolated_label_map_keeps_its_lesions_or_is_refused(tmp_path, coarse, parts):
    labels = parts[0] * 1.0 + parts[1]
    path = write_image(tmp_path / "soft.nii", coarse.ct.like(ndimage.gaussian_filter(labels, 0.4)))
    lesions = codec.decode(coarse.ct, read_records(path, coarse.ct)).lesions
    assert sum(each.mask.voxels.sum() for each in lesions) == pytest.approx(parts[1].sum(), rel=0.05)
    labels[coarse.portal.voxels & parts[0]] = 3
    write_image(path, coarse.ct.like(ndimage.gaussian_filter(labels, 0.4)))
    with pytest.raises(InputError, match="nearest-neighbour"):
        read_records(path, coarse.ct)


def test_a_label_map_of_organs_of_lesions_alone_or_barely_in_the_scan_is_not_measured(
    tmp_path, coarse, parts
):
    liver, lesions, other = parts
    shift = coarse.ct.voxels.shape[0] - np.nonzero(liver)[0].min() - 4
    barely = coarse.ct.grid.cropped((slice(shift, shift + 1), slice(0, 1), slice(0, 1))).ijk_to_ras
    for labels, said in (
        (coarse.ct.like(liver + 2.0 * other), "several organs"),
        (coarse.ct.like(2.0 * lesions), "no liver"),
        (Volume(liver, barely), "does not overlap"),
    ):
        with pytest.raises(InputError, match=said):
            read_records(write_image(tmp_path / "labels.nii", labels), coarse.ct)


def test_a_palette_mask_is_read_by_its_indices_and_must_have_the_size_of_the_picture(tmp_path):
    pixels = np.arange(120, dtype=np.uint8).reshape(10, 12)
    Image.fromarray(pixels).save(tmp_path / "slice.png")
    mask, image = Image.fromarray((pixels > 59).astype(np.uint8)), read_volume(tmp_path / "slice.png")
    mask.putpalette([0, 0, 90, 128, 0, 0])
    mask.save(tmp_path / "mask.png")
    labels = cluster(image, read_liver(tmp_path / "mask.png")).labels.voxels[0]
    np.testing.assert_array_equal(labels > 0, pixels > 59)
    mask.resize((14, 12)).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match="same size"):
        cluster(image, read_liver(tmp_path / "mask.png"))


def test_a_liver_that_is_no_volume_and_a_label_without_a_mask_are_refused(coarse, ct_file, refusal):
    with pytest.raises(InputError, match="liver mask must be a Volume, not ndarray"):
        whole_organ(coarse.ct, coarse.liver.voxels)
    assert "with --liver." in refusal(ct_file, "--liver-label", 5)
