import datetime
from dataclasses import replace

import numpy as np
import pytest
from library.shapes import SAGITTAL, ball_liver, make_grid

from LiverFuzzySegLib import InputError, Role, measure, review, update
from LiverFuzzySegLib.adoption import adopt
from LiverFuzzySegLib.io.masks import read_records
from LiverFuzzySegLib.report.signing import sign
from LiverFuzzySegLib.report.voxel_files import write_segmentation
from LiverFuzzySegLib.result import codec
from LiverFuzzySegLib.result.signature import signature_of

IMPRESSION = "Two metastases | 5% \\ <b>\nNo ascites, caf\u00e9."


@pytest.fixture(scope="module")
def balls():
    return ball_liver(make_grid((4, 3, 3)))


@pytest.fixture(scope="module")
def signed(balls):
    read = review.set_note(review.set_type(review.accept_all(balls), 2, "haemangioma"), 2, "known")
    return sign(review.reject(read, 4), "A. Reader", impression=IMPRESSION, date="2031-02-03")


def test_the_reading_survives_a_file_another_axis_order_and_a_second_run(signed, balls, tmp_path):
    write_segmentation(tmp_path / "s.seg.nrrd", codec.encode(signed), signed.ct.grid)
    ct = signed.ct.oriented_like(make_grid(axes=SAGITTAL))
    opened = adopt(ct, read_records(tmp_path / "s.seg.nrrd", ct))
    again = review.keep_decisions(opened, balls)
    expected = {"impression": IMPRESSION, "reader": "A. Reader", "date": "2031-02-03", "signature": "signed"}
    assert measure(opened)["reading"] == measure(again)["reading"] == expected
    assert (again.lesion(2).type, again.lesion(2).note) == ("haemangioma", "known")


def test_a_second_run_that_finds_the_same_keeps_the_signature(findings):
    signed = sign(review.accept_all(findings), "A. Reader")
    assert signature_of(update(codec.decode(signed.ct, codec.encode(signed)))) == "signed"


def test_a_plan_that_is_behind_the_last_edit_is_signed_as_it_will_be_reported(findings):
    liver = findings.liver.mask
    shrunk = replace(findings.liver, mask=liver.like(liver.voxels & np.roll(liver.voxels, 2, 0)))
    assert findings.with_role(Role.COUINAUD)
    signed = sign(review.accept_all(findings.with_segments(shrunk)), "A. Reader")
    assert measure(codec.decode(signed.ct, codec.encode(signed)))["reading"]["signature"] == "signed"
    assert datetime.date.today() - datetime.date.fromisoformat(signed.reading.date) <= datetime.timedelta(1)


@pytest.mark.parametrize(
    "change",
    [
        lambda findings: review.reject(findings, 1),
        lambda findings: review.mark(findings, 1, "target"),
        lambda findings: review.set_type(findings, 1, "treated"),
        lambda findings: review.set_note(findings, 2, ""),
        lambda findings: review.set_impression(findings, "Normal."),
        lambda findings: review.move_calipers(findings, 1, [(5, 9, 2), (35, 9, 2), (20, 0, 2), (20, 20, 2)]),
        lambda findings: replace(findings, reading=replace(findings.reading, reader="Another")),
        lambda findings: replace(findings, history={"last_number": 9}),
        lambda findings: replace(findings, ct=findings.ct.like(findings.ct.voxels + 5)),
    ],
)
def test_any_change_withdraws_the_signature_until_it_is_signed_again(signed, change):
    assert signature_of(change(signed)) == "withdrawn"
    assert signature_of(sign(change(signed), "A. Reader")) == "signed"


def test_an_editors_change_to_any_segment_withdraws_the_signature(signed):
    records, rng = codec.encode(signed), np.random.default_rng(0)
    for place, record in enumerate(records):
        voxels, shift = record.mask.voxels.copy(), np.eye(4)
        voxels[tuple(rng.choice(np.argwhere(voxels)))], shift[0, 3] = False, 3
        masks = record.mask.like(voxels), record.mask.moved(shift)
        edits = [[replace(record, name="Other")], *([replace(record, mask=mask)] for mask in masks)]
        for edit in edits + [[]] * bool(place):
            edited = codec.decode(signed.ct, [*records[:place], *edit, *records[place + 1 :]])
            assert signature_of(edited) == "withdrawn", record.name


@pytest.mark.parametrize(
    ("reader", "options", "words"),
    [
        ("A. Reader", {}, "4 lesions still to review"),
        (" \n", {}, "name"),
        ("A" * 65, {}, "at most 64"),
        ("A. Reader", {"date": "3/2/2031"}, "YYYY-MM-DD"),
    ],
)
def test_what_cannot_be_signed_is_refused(balls, reader, options, words):
    with pytest.raises(InputError, match=words):
        sign(balls, reader, **options)
    assert signature_of(balls) == "unsigned"
