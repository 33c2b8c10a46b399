"""The figures of a result's own date, in the form in which earlier dates are kept."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ..measurements.axes import axes_of, measurable_from_mm, slice_mm
from ..result.findings import Findings, Point, Role, Segment, State
from ..result.markers import center_of, is_marker
from .history import Entry, History, Status, Visit
from .links import Link, expected_places, priors_of


def visit_of(findings: Findings) -> Visit:
    """Measure the lesions that count, and list those of the prior that have no heir among them."""
    history = History.of(findings)
    lesions = [lesion for lesion in findings.lesions if lesion.mask.voxels.any()]
    links = priors_of(findings.with_role(Role.LESION), history) if history else {}
    parts = Counter(
        number for each in lesions if not is_marker(each) for number in links.get(each.number, ())
    )
    entries = [_entry(lesion, links.get(lesion.number, ()), parts) for lesion in lesions]
    if history:
        followed = {number for entry in entries for number in entry.links}
        entries += [
            _absent(history.priors[number], place, findings)
            for number, place in expected_places(history).items()
            if number not in followed
        ]
    return Visit(
        day=history.day if history else 0,
        phase=findings.phase,
        slice_mm=round(slice_mm(findings.ct), 2),
        measurable_from_mm=measurable_from_mm(findings.ct),
        lesions=tuple(sorted(entries, key=lambda entry: entry.number)),
    )


def _entry(lesion: Segment, links: tuple[int, ...], parts: Counter[int]) -> Entry:
    link = Link.of(lesion) or Link()
    size: tuple[float | None, float | None] = axes_of(lesion).long_mm, round(lesion.mask.volume_ml, 4)
    if is_marker(lesion):
        status, size = Status.NOT_SEEN, (0.0, 0.0)
    elif link.cut_off and not lesion.calipers:
        status, size = Status.OUTSIDE, (None, None)
    elif len(links) > 1:
        status = Status.MERGED
    elif links and parts[links[0]] > 1:
        status = Status.SPLIT
    else:
        status = Status.PERSISTING if links or link.unlisted else Status.NEW
    return Entry(
        number=lesion.number,
        status=status,
        links=links,
        center_ras=_point(center_of(lesion.mask)),
        long_mm=size[0],
        volume_ml=size[1],
        reviewed=lesion.state is State.ACCEPTED,
        own_name=lesion.own_name,
        target=lesion.target,
        type=lesion.type,
        note=lesion.note,
    )


def _absent(prior: Entry, place: np.ndarray, findings: Findings) -> Entry:
    """Return the entry of a prior lesion that lies beyond the scan, or that the reader has taken out."""
    rejected = any(each.number == prior.number for each in findings.with_role(Role.LESION))
    dropped = prior.dropped or rejected or findings.ct.grid.voxel_at(place) is not None
    return replace(
        prior,
        status=Status.NOT_SEEN if dropped else Status.OUTSIDE,
        links=(prior.number,),
        center_ras=_point(place),
        long_mm=None,
        volume_ml=None,
        reviewed=True,
        dropped=dropped,
    )


def _point(ras: np.ndarray) -> Point:
    right, anterior, superior = ras.round(2).tolist()
    return right, anterior, superior
