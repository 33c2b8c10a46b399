from dataclasses import replace

import numpy as np
import pytest

from LiverFuzzySegLib import InputError, Role, Segment, Settings, State
from LiverFuzzySegLib.core.source import Notice
from LiverFuzzySegLib.result import codec


def test_the_liver_grows_to_hold_a_lesion_but_not_a_suggestion(true_findings):
    outside = true_findings.ct.cropped((slice(2, 5),) * 3)
    lesion = Segment(Role.LESION, outside.like(np.ones((3, 3, 3))), 9)
    before = true_findings.liver.mask.voxels.sum()
    assert true_findings.with_segments(lesion).liver.mask.voxels.sum() == before + 27
    assert true_findings.with_segments(replace(lesion, state=State.SUGGESTED)).liver is true_findings.liver


def test_records_give_back_the_same_findings(true_findings):
    lesion = replace(
        true_findings.lesion(2), own_name="a|b", target=True, note="|", calipers=((1.0, 2.0, 3.0),) * 4
    )
    notices = (Notice("scan-odd", 'a | b \\ "c" := 5% \u00e9\n'),)
    original = replace(true_findings, notices=notices, settings=Settings(seed=4), plan={"cut": [5, 6]})
    records = codec.encode(original.with_segments(lesion))
    assert not any(set(value) & set("|\\\n") for record in records for value in record.tags.values())
    back = codec.decode(original.ct, records)
    assert (back.notices, back.settings, back.plan) == (notices, original.settings, original.plan)
    assert vars(back.lesion(2)) == vars(lesion)
    assert not any(segment.edited for segment in back.segments)


def test_voxels_changed_elsewhere_count_as_an_edit_and_drop_the_calipers(true_findings):
    lesion = replace(true_findings.lesion(1), calipers=((1.0, 2.0, 3.0),) * 4)
    liver, record, *_ = codec.encode(true_findings.with_segments(lesion))
    changed = replace(record, mask=record.mask.like(np.ones(record.mask.voxels.shape, bool)))
    back = codec.decode(true_findings.ct, [liver, changed]).lesion(1)
    assert back.edited
    assert back.calipers == ()


def test_untagged_segments_take_their_role_from_their_names(true_findings):
    liver, first, second, third, *_ = codec.encode(true_findings)
    names = {"Tumor": second, "Lesion 1": third, "Spleen": first}
    drawn = [codec.Record(name, name, record.mask) for name, record in names.items()]
    back = codec.decode(true_findings.ct, [*drawn, liver, first, replace(first, id="copy")])
    assert [segment.id for segment in back.segments] == ["liver", *(f"lesion-{n}" for n in (1, 2, 3, 4))]
    assert not back.lesion(1).edited


def test_a_drawn_lesion_takes_no_number_of_an_earlier_date(true_findings):
    records = codec.encode(replace(true_findings, history={"last_number": 11}))
    drawn = codec.Record("new", "Lesion", records[1].mask)
    assert codec.decode(true_findings.ct, [*records, drawn]).lesions[-1].number == 12


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({codec.FINDINGS_TAG: '{"format":99}'}, "newer"),
        ({codec.FINDINGS_TAG: '{"format":"x"}'}, "damaged"),
        ({codec.FINDINGS_TAG: '{"plan":3}'}, "damaged"),
        ({codec.SEGMENT_TAG: "{"}, "damaged"),
        ({codec.SEGMENT_TAG: '{"role":"spleen"}'}, "damaged"),
        ({}, "No segment is the liver"),
    ],
)
def test_records_that_cannot_be_read_are_refused(true_findings, tags, message):
    with pytest.raises(InputError, match=message):
        codec.decode(true_findings.ct, [codec.Record("a", "Segment_1", true_findings.liver.mask, tags)])
