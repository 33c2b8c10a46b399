"""Findings from a segmentation that was edited or made elsewhere."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .anatomy.survey import Anatomy
from .core.labels import LEAST_CONTACT, LESION, contact
from .core.source import Notice
from .core.volume import Volume, union_on
from .errors import InputError
from .followup.links import unfollowed
from .imaging.morphology import pieces_of
from .liver.checks import check_outline
from .liver.given import require_liver, whole_organ
from .measurements.distances import gap_mm, shared_voxels
from .phases.names import Stated
from .phases.scans import records_of
from .phases.study import with_phases
from .result import codec
from .result.codec import Record
from .result.findings import VESSEL_ROLES, Findings, Role, State
from .summary import FOREIGN

_MOST_GAP_MM = 5.0  # a tumour further from the liver than this is another organ's
_MOST_LISTED = 5
_OTHER_SCAN = Notice(
    "adoption-other-scan",
    "This segmentation was made on another scan, or this one has been altered since. "
    "Nothing counts as accepted or confirmed until you have checked it on these images.",
)


def adopt(
    ct: Volume, records: Sequence[Record], *, phases: Sequence[Volume] = (), phase: Stated = None
) -> Findings:
    """Return the findings that some records hold, with warnings that fit them as they are now.

    Another program's single segment for all tumours becomes a lesion for each connected piece.
    `phases` and `phase` are those of `pipeline.segment`.
    """
    segments = codec.decode_segments(list(records))
    livers = [segment.mask for segment in segments.values() if segment.role is Role.LIVER]
    if livers and not any(liver.voxels.any() for liver in livers):
        raise InputError("The liver of this segmentation is empty.")
    kept, left_out = [], [repr(record.name) for record in records if record.id not in segments]
    for record in records:
        if (
            record.id not in segments
            or segments[record.id].role is not Role.LESION
            or codec.SEGMENT_TAG in record.tags
        ):
            kept.append(record)
            continue
        pieces = list(_pieces(record)) if _is_pooled(record) else [record]
        near = [piece for piece in pieces if any(_adjoins(piece.mask, liver) for liver in livers)]
        kept += near
        left_out += [f"what of {record.name!r} lies away from the liver"] * (len(near) < len(pieces))
    inputs = dict.fromkeys(file for record in records for file in record.mask.source.files)
    findings = replace(codec.decode(ct, kept), inputs=tuple(inputs))
    names = [lesion.own_name for lesion in findings.lesions]
    twins = [lesion for lesion in findings.lesions if lesion.own_name and names.count(lesion.own_name) > 1]
    findings = findings.with_segments(*(replace(lesion, own_name="") for lesion in twins))
    notices = []
    is_foreign = not any(codec.FINDINGS_TAG in record.tags for record in records)
    if is_foreign or codec.is_of_another_scan(ct, records):
        require_liver(ct, findings.organ)
    if is_foreign:
        findings = _with_veins_in_liver(findings)
        notices.append(Notice(FOREIGN, "The outlines were taken from a file. They were only measured here."))
        notices += _barely_attached(findings)
    if codec.is_of_another_scan(ct, records):
        findings = replace(_unconfirmed(findings), study={}, history={})
        findings = findings.with_segments(*map(unfollowed, findings.with_role(Role.LESION)))
        findings = findings.with_notices("phase", ()).with_notices("followup", ())
        notices.append(_OTHER_SCAN)
    if left_out:
        listed = ", ".join(left_out[:_MOST_LISTED]) + " and others" * (len(left_out) > _MOST_LISTED)
        text = f"Not measured: {listed}. A lesion needs a name such as 'Lesion 3', and to touch the liver."
        notices.append(Notice("adoption-left-out", text))
    notices += [notice for notice in findings.notices if notice.code == FOREIGN]
    findings = findings.with_notices("adoption", notices).with_notices("scan", ct.source.notices)
    anatomy = Anatomy.around(ct, findings.organ)
    findings = findings.with_notices("liver", check_outline(ct, findings.organ, anatomy))
    if findings.reading.fingerprint and not (phases or phase):
        return findings
    return _keeping_figures(findings, with_phases(findings, phases, phase, anatomy))


def _keeping_figures(stored: Findings, aligned: Findings) -> Findings:
    """Keep the stored figures, which may be signed, if the phases are those that they were measured on."""

    def scans(findings: Findings) -> list[tuple[object, ...]]:
        return [(each.phase, each.digest, not each.left_out) for each in records_of(findings)]

    if scans(stored) != scans(aligned):
        return aligned
    return replace(stored, phases=aligned.phases, inputs=aligned.inputs)


def _barely_attached(findings: Findings) -> list[Notice]:
    """Warn of lesions that lie as a neighbouring organ does."""
    doubtful = []
    for lesion in findings.lesions:
        grid = findings.ct.canonical().grid.around(lesion.mask.grid, 2 * lesion.mask.spacing.max())
        labels = np.where(lesion.mask.on(grid), LESION, findings.organ.on(grid))
        if contact(labels, LESION) < LEAST_CONTACT:
            doubtful.append(lesion.name)
    text = f"Hardly attached to the liver: {', '.join(doubtful)}. Check that it belongs to no other organ."
    return [Notice("adoption-barely-attached", text)] if doubtful else []


def _unconfirmed(findings: Findings) -> Findings:
    if resection := findings.plan.get("resection"):
        findings = replace(findings, plan={**findings.plan, "resection": {**resection, "confirmed": {}}})
    accepted = [segment for segment in findings.segments if segment.state is State.ACCEPTED]
    return findings.with_segments(*(replace(segment, state=State.UNREVIEWED) for segment in accepted))


def _is_pooled(record: Record) -> bool:
    return not re.search(r"\d$", record.name.strip())


def _pieces(record: Record) -> Iterator[Record]:
    """Yield the connected pieces, the largest first."""
    for index, piece in enumerate(pieces_of(record.mask.trimmed().canonical())):
        yield replace(record, id=f"{record.id}/{index}", mask=piece)


def _adjoins(piece: Volume, liver: Volume) -> bool:
    gap = gap_mm(piece, liver)
    return gap is not None and gap <= _MOST_GAP_MM


def _with_veins_in_liver(findings: Findings) -> Findings:
    """Give the liver back its veins, where an editor allowed each voxel only one segment."""
    veins = [segment.mask for segment in findings.with_role(*VESSEL_ROLES) if segment.mask.voxels.any()]
    if not veins or any(shared_voxels(vein, findings.organ) for vein in veins):
        return findings
    filled = whole_organ(findings.ct, findings.organ)
    grid = filled.grid
    organ = filled.like(findings.organ.on(grid) | (filled.voxels & union_on(grid, veins)))
    return findings.with_segments(replace(findings.liver, mask=organ))
