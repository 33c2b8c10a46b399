"""What holds for the whole pipeline, however the scan is stored."""

import functools

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scanfiles import ORIENTATIONS, SHRINK, reordered, shrunk

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.core import threads
from LiverFuzzySegLib.io.masks import read_records
from LiverFuzzySegLib.phantom.abdomen import Lesion, make_phantom
from LiverFuzzySegLib.result import codec


def examples(count):
    return settings(
        max_examples=count, derandomize=True, database=None, deadline=None, phases=[Phase.generate]
    )


def masks_of(findings, grid):
    return {segment.name: segment.mask.on(grid) for segment in findings.segments}


def differences(first, second):
    return {name: int(np.sum(first.get(name, False) ^ second.get(name, False))) for name in first | second}


@functools.cache  # no fixture, which Hypothesis would print in full
def reference(has_liver):
    phantom = make_phantom((5, 3, 3))
    ct, liver = shrunk(phantom.ct), shrunk(phantom.liver)
    return ct, liver, lfs.segment(ct, liver if has_liver else None, couinaud=True)


@examples(5)
@given(
    orientation=st.sampled_from(ORIENTATIONS[::-1]),
    shift=st.tuples(*[st.floats(-1500, 1500)] * 3),
    kind=st.sampled_from(["f4", "i2", ">i2", "i4", "f8"]),
    order=st.sampled_from("FC"),
    count=st.sampled_from([3, 2, 1]),
    has_liver=st.booleans(),
)
def test_axis_order_flips_origin_storage_and_threads_change_nothing(
    orientation, shift, kind, order, count, has_liver
):
    scan, organ, expected = reference(has_liver)

    def shifted(volume):
        return lfs.Volume(volume.voxels, volume.ijk_to_ras + np.outer([*shift, 0], [0, 0, 0, 1]))

    ct = reordered(shifted(scan), *orientation)
    before = threads.thread_count()
    lfs.set_thread_count(count)
    try:
        liver = shifted(organ) if has_liver else None
        found = lfs.segment(ct.like(ct.voxels.astype(kind, order=order)), liver, couinaud=True)
    finally:
        lfs.set_thread_count(before)
    changed = differences(masks_of(found, shifted(scan).grid), masks_of(expected, scan.grid))
    assert changed == dict.fromkeys(changed, 0)
    report, wanted = lfs.measure(found), lfs.measure(expected)
    assert report["liver"] == pytest.approx(wanted["liver"], abs=0.011)
    for row, same in zip(report["lesions"], wanted["lesions"], strict=True):
        for name in ("volume_ml", "long_axis_mm", "short_axis_mm", "mean_hu", "capsule_mm"):
            assert row[name] == pytest.approx(same[name], abs=0.011)
        assert np.subtract(row["center_ras"], shift) == pytest.approx(same["center_ras"], abs=0.11)


@examples(3)
@given(
    center=st.tuples(st.floats(60, 125), st.floats(-40, 40), st.floats(-10, 30)),
    diameter=st.floats(20, 50),
    orientation=st.sampled_from(ORIENTATIONS[::-1]),
    method=st.sampled_from(["ga-fcm", "fcm", "afcm"]),
)
def test_lesions_lie_in_the_liver_and_what_is_written_reads_back_equal(
    tmp_path_factory, center, diameter, orientation, method
):
    phantom = make_phantom((5, 3, 3), lesions=[Lesion(center, diameter)])
    ct, center = reordered(shrunk(phantom.ct), *orientation), SHRINK * np.array(center)
    found = lfs.segment(ct, shrunk(phantom.liver), method, lesion_at=[center])
    masks = masks_of(found, ct.grid)
    lesions = np.any([masks[lesion.name] for lesion in found.lesions], axis=0)
    assert lesions[ct.grid.voxel_at(center)]
    assert masks["Liver"][lesions].all()

    folder = tmp_path_factory.mktemp("result")
    found.save(folder)
    back = codec.decode(ct, read_records(folder / "segmentation.seg.nrrd", ct))
    assert not any(differences(masks_of(back, ct.grid), masks).values())
    assert lfs.measure(back) == lfs.measure(found)
    labels = lfs.read_volume(folder / "labels.nii.gz")
    assert labels.grid.matches(ct.grid)
    np.testing.assert_array_equal(labels.voxels > 0, masks["Liver"])
    np.testing.assert_array_equal(labels.voxels == 2, lesions)


@examples(6)
@given(method=st.sampled_from(["fcm", "afcm", "ga-fcm"]), classes=st.integers(2, 5), seed=st.integers(0, 99))
def test_the_memberships_of_a_livers_voxels_sum_to_one(method, classes, seed):
    ct, liver, _ = reference(True)
    samples = ct.voxels[liver.voxels][seed::100, None]
    memberships = lfs.fuzzy_cmeans(samples, classes=classes, method=method).memberships
    assert memberships.min() >= 0
    np.testing.assert_allclose(memberships.sum(axis=1), 1, atol=1e-5)
