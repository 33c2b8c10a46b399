from dataclasses import replace

import numpy as np
import pytest
from library.shapes import ellipsoid

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib import Role
from LiverFuzzySegLib.core.volume import union_on
from LiverFuzzySegLib.result.findings import VESSEL_ROLES
from LiverFuzzySegLib.settings import METHODS


def test_progress_names_the_stages_in_order_and_can_cancel(phantom):
    seen = []
    lfs.segment(phantom.ct, progress=lambda *step: seen.append(step), couinaud=True)
    stages, shares = zip(*seen, strict=True)
    assert list(shares) == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert {"Finding the liver", "Finding lesions", "Tracing vessels"} <= set(stages)

    def stop(stage, done):
        if stage == "Finding lesions":
            raise lfs.Cancelled

    with pytest.raises(lfs.Cancelled):
        lfs.segment(phantom.ct, phantom.liver, progress=stop)


@pytest.mark.parametrize("method", METHODS)
def test_the_published_recipe_takes_the_darkest_and_brightest_classes(phantom, method):
    found = lfs.segment(phantom.ct, phantom.liver, method, as_published=True, refine=False)
    count = 6 if method == "ga-fcm" else 3
    labels = lfs.cluster(phantom.ct, found.liver.mask, method, count).labels.voxels
    grid = phantom.ct.grid
    np.testing.assert_array_equal(found[Role.VESSELS].mask.on(grid), labels == count)
    assert found.lesions
    assert all(np.all(labels[lesion.mask.on(grid)] == 1) for lesion in found.lesions)
    assert any("comparison" in warning for warning in found.warnings)


def test_the_published_recipe_refines_its_lesions(phantom):
    rough, refined = (
        lfs.segment(phantom.ct, phantom.liver, as_published=True, refine=each) for each in (False, True)
    )
    assert refined.lesions[0].digest != rough.lesions[0].digest


def test_a_point_on_plain_parenchyma_costs_a_warning_and_not_the_result():
    healthy = lfs.make_phantom((3, 2, 2), lesions=[])
    found = lfs.segment(healthy.ct, healthy.liver, lesion_at=[(72, -54, 12)])
    assert not found.lesions
    assert any(warning.startswith("At 72.0, -54.0, 12.0") for warning in found.warnings)


def test_a_second_run_and_an_update_keep_the_readers_decisions(phantom, findings):
    reviewed = lfs.review.mark(lfs.review.reject(findings, 2), 1, "target")
    for again in (lfs.segment(phantom.ct, phantom.liver, "fcm", previous=reviewed), lfs.update(reviewed)):
        assert again.lesion(2).state is lfs.State.REJECTED
        assert again.lesion(1).mark is lfs.Mark.TARGET
        assert len(again.lesions) == len(findings.lesions) - 1


def veins(findings):
    return union_on(findings.ct.grid, (each.mask for each in findings.with_role(*VESSEL_ROLES)))


@pytest.fixture(scope="module")
def on_a_vein(phantom, findings):
    """A lesion of 16 mm around a point of the portal vein, deep in the liver."""
    return lfs.Segment(Role.LESION, ellipsoid(phantom.ct.grid, (92, 20, 18), 16), findings.next_lesion_number)


@pytest.mark.parametrize("as_published", [False, True])
def test_no_vein_runs_through_a_lesion_that_the_reader_drew(phantom, findings, on_a_vein, as_published):
    inside = on_a_vein.mask.on(phantom.ct.grid)
    assert (veins(findings) & inside).sum() > 20
    drawn = findings.with_segments(replace(on_a_vein, edited=True))
    drawn = replace(drawn, settings=lfs.Settings.of(as_published=as_published, refine=False))
    second = lfs.segment(phantom.ct, phantom.liver, previous=drawn, as_published=as_published, refine=False)
    for again in (lfs.update(drawn), second):
        assert again.lesion(on_a_vein.number).digest == on_a_vein.digest
        assert veins(again).any()
        assert not (veins(again) & inside).any()


def test_a_rejected_lesion_no_longer_blocks_a_vein(phantom, findings, on_a_vein, monkeypatch):
    detected = [*findings.with_role(Role.LESION), on_a_vein]
    monkeypatch.setattr("LiverFuzzySegLib.pipeline.detect_lesions", lambda *_: detected)
    blocked = lfs.segment(phantom.ct, phantom.liver)
    assert not (veins(blocked) & on_a_vein.mask.on(phantom.ct.grid)).any()
    again = lfs.update(lfs.review.reject(blocked, on_a_vein.number))
    np.testing.assert_array_equal(veins(again), veins(findings))


def test_the_result_of_another_scan_is_refused_before_any_work(coarse, findings):
    stages = []
    with pytest.raises(lfs.InputError, match="another scan"):
        lfs.segment(coarse.ct, previous=findings, progress=lambda *step: stages.append(step))
    assert not stages


def test_every_exported_name_exists():
    assert all(getattr(lfs, name).__name__ == name for name in lfs.__all__)
