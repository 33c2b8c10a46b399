import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from LiverFuzzySegLib.followup.history import Entry, Status, Visit
from LiverFuzzySegLib.followup.recist import Course, Response
from LiverFuzzySegLib.result.findings import LesionType


def lesion(number, mm, links=None, **fields):
    links = (number,) if links is None else links
    usual = {"status": Status.PERSISTING if links else Status.NEW, "reviewed": True, "target": number <= 2}
    usual |= {"own_name": "", "note": "", "type": LesionType.NONE, "center_ras": (0, 0, 0)}
    volume_ml = mm and mm**3 / 1910
    return Entry(number=number, links=links, long_mm=mm, volume_ml=volume_ml, **(usual | fields))


def course(*dates):
    """A date lists entries, or diameters of lesions 1, 2 and so on, of which the first two are targets."""
    visits = []
    for date in dates:
        entries = (each if isinstance(each, Entry) else lesion(n, each) for n, each in enumerate(date, 1))
        visits.append(Visit(day=None, phase=None, slice_mm=2, measurable_from_mm=10, lesions=tuple(entries)))
    return Course(visits)


def response(*dates):
    return course(*dates).verdict(len(dates) - 1).response


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ([(30, 20), (20, 15)], Response.PARTIAL),
        ([(30, 20), (20, 15.1)], Response.STABLE),
        ([(30, 20), (36, 24)], Response.PROGRESSIVE),
        ([(30, 20), (36, 23.9)], Response.STABLE),
        ([(12,), (16.9,)], Response.STABLE),  # a fifth, but not 5 mm
        ([(12,), (17,)], Response.PROGRESSIVE),
        ([(60, 40), (20, 10), (24, 12)], Response.PROGRESSIVE),  # from the nadir, far under the baseline
        ([(60, 40), (20, 10), (22, 12)], Response.PARTIAL),
        ([(30, 20), (0, 0)], Response.COMPLETE),
        ([(30, 20, 8), (0, 0, 6)], Response.PARTIAL),
        ([(30, 20, 8), (0, 0, None)], Response.PARTIAL),
        ([(30, 20, 8), (0, 0, 0), (0, 0, 6)], Response.PROGRESSIVE),
        ([(30, 20), (0, 0), (3, 0)], Response.PROGRESSIVE),
        ([(30, 20), (10, None)], Response.NOT_EVALUABLE),
        ([(30, 20), (60, None)], Response.PROGRESSIVE),
        ([(30, 20), (10, None), (30, 20)], Response.STABLE),  # half a sum is no nadir
        ([(30, 20), (30, 20, lesion(3, 7, ()))], Response.PROGRESSIVE),
        ([(30, 20), (30, 20, lesion(3, 7, ())), (30, 20, 7)], Response.PROGRESSIVE),
        ([(30, 20), (30, 20, lesion(3, 7, (), type=LesionType.CYST))], Response.STABLE),
        ([(30, 20), (30, 20, lesion(3, 7, (), type=LesionType.INDETERMINATE))], Response.STABLE),
        ([(30, 20), (30, 20, lesion(3, 7, (), status=Status.PERSISTING))], Response.STABLE),
        ([(30, 20), (30, lesion(2, None, dropped=True))], Response.NOT_EVALUABLE),
        ([(lesion(3, 8),), (lesion(3, 6),)], Response.NEITHER),
        ([(lesion(3, 8),), (lesion(3, 0),)], Response.COMPLETE),
        ([(), ()], Response.NOT_EVALUABLE),
        ([(lesion(3, 0),), (lesion(3, 0),)], Response.NOT_EVALUABLE),  # a marker is no disease
        ([(lesion(3, 0),), (lesion(3, 9),)], Response.PROGRESSIVE),
        ([(30, 20, 0), (30, 20, 9)], Response.PROGRESSIVE),
        ([(30, 20), (30, 20, lesion(3, 0, (), status=Status.NOT_SEEN)), (30, 20, 9)], Response.PROGRESSIVE),
        ([(30, 20, 0), (lesion(1, 32, (1, 3)), 20)], Response.STABLE),
        ([(30, 20, 9), (30, 20, 9, lesion(4, 7, ())), (30, 20, lesion(3, 12, (3, 4)))], Response.PROGRESSIVE),
        ([(), (lesion(1, 9, ()),)], Response.PROGRESSIVE),
    ],
)
def test_the_category(dates, expected):
    assert response(*dates) is expected


def test_what_the_targets_count():
    assert course((30, 20), (3, 0)).sum_mm(1) == 5
    assert course((30, 20), (12, 20, lesion(3, 11, (1,)))).sum_mm(1) == 43
    assert course((30, 20), (lesion(1, 55, (1, 2)),), (50,)).sum_mm(2) == 50


def test_a_target_that_proves_a_cyst_leaves_the_baseline_too():
    dates = course((30, 20), (30, lesion(2, 20, type=LesionType.CYST, target=False)))
    assert (dates.sum_mm(0), dates.sum_mm(1)) == (30, 30)


def test_the_latest_type_holds_for_every_date():
    cyst = {"type": LesionType.CYST, "target": False}
    doubted = course((30, 20), (30, lesion(2, 20, **cyst)), (30, 20))
    assert (doubted.nadir_mm(2), doubted.verdict(2).response) == (50, Response.STABLE)
    cleared = course((30, 20), (30, 20, lesion(3, 7, ())), (30, 20, lesion(3, 7, **cyst)))
    assert cleared.verdict(1).response is Response.STABLE
    engulfed = course((30, 20, lesion(3, 9, **cyst)), (lesion(1, 33, (1, 3)), 20))
    assert [each.number for each in engulfed.tumours(0)] == [1, 2]


def test_without_targets_the_largest_stand_in_provisionally():
    date = [lesion(n, mm) for n, mm in ((3, 15), (4, 40), (5, 25))]
    assert course(date, date).targets == [4, 5]
    assert "No target was marked" in course(date, date).pending()[0]
    assert course(date, [lesion(3, 15, target=True), *date[1:]]).targets == [3]


def test_it_is_provisional_until_what_decides_is_reviewed():
    assert not course((30, 20, 8), (30, 20, lesion(3, 8, reviewed=False))).pending()
    assert course((30, 20), (30, lesion(2, 20, reviewed=False))).pending() == ["Lesion 2 is not reviewed."]
    both = [lesion(number, 8, (), reviewed=False) for number in (3, 4)]
    assert course((30, 20), (30, 20, *both)).pending() == ["Lesions 3 and 4 are not reviewed."]
    assert course((30, 20), (30, 20, lesion(3, 8, (), reviewed=False))).pending()
    assert course((30, 20, 8), (0, 0, lesion(3, 0, reviewed=False))).pending()
    assert course((30, 20, lesion(3, 8, reviewed=False)), (30, 20, 8)).pending()
    assert course((30, 20), (30, lesion(2, 20, reviewed=False)), (30, 20)).pending()


def test_growth_outside_the_sum_is_put_to_the_reader():
    assert "unequivocal progression" in course((30, 20, 10), (30, 20, 18)).verdict(1).reason
    assert "unequivocal" not in course((30, 20, 10), (30, 20, 11)).verdict(1).reason
    assert "unequivocal" in course((30, 20, 20), (20, 10, 8), (20, 10, 16)).verdict(2).reason
    assert "unequivocal" in course((30, 20, 10), (0, 0, 18)).verdict(1).reason
    assert "unequivocal" not in course((30, 20, 9, 20), (30, 20, 9, None), (30, 20, 9, 20)).verdict(2).reason


def test_what_was_overlooked_on_a_follow_up_may_still_be_new():
    overlooked = (30, 20, lesion(3, 9, (), status=Status.PERSISTING))
    assert "baseline does not show" in course((30, 20), (30, 20), overlooked).verdict(2).reason
    assert "baseline does not show" not in course((30, 20), overlooked, (30, 20, 9)).verdict(2).reason


def test_a_target_that_is_marked_after_the_baseline_is_said_not_to_count():
    dates = course((30, lesion(2, 20, target=False)), (30, 20))
    assert dates.sum_mm(1) == 30
    assert "Lesion 2 is not in the sum" in dates.verdict(1).reason
    assert "not in the sum" not in course((30, 20), (30, 20)).verdict(1).reason


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(10, 80), st.integers(10, 80)), min_size=2, max_size=4), st.integers(1, 20)
)
def test_a_larger_target_never_reads_better(dates, more):
    order = [Response.PARTIAL, Response.STABLE, Response.PROGRESSIVE]
    *earlier, (first, second) = dates
    assert order.index(response(*earlier, (first + more, second))) >= order.index(response(*dates))
