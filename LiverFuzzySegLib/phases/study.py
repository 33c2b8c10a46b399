"""Giving a result its phases: each is named and aligned, or left out with the reason."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

from ..anatomy.scan import prepare_ct
from ..anatomy.survey import Anatomy
from ..core.threads import map_threads
from ..core.volume import Volume, require_volume
from ..errors import InputError
from ..imaging.resampling import resample
from ..liver.extraction import find_liver
from ..measurements.axes import slice_mm
from ..result.findings import Findings, PhaseScan, scan_digest
from .aligned import phase_scan, with_aligned
from .alignment import Alignment, align
from .identity import require_one_study
from .names import AUTO, MOST_SCANS, VENOUS, Stated, stated_names
from .naming import Bolus
from .notices import phase_notices
from .scans import ScanRecord, absent_phases, records_of, used_records, with_records


def prepare_phases(ct: Volume, scans: Sequence[Volume], phase: Stated) -> list[Volume]:
    """Return the other phases of a CT ready for work, or refuse them or their names."""
    if not isinstance(scans, Sequence) or isinstance(scans, str):
        raise InputError("Give the other phases as a list of volumes.")
    if len(scans) >= MOST_SCANS:
        raise InputError(f"These are {len(scans) + 1} scans, and a study may have {MOST_SCANS} at most.")
    stated_names(phase, 1 + len(scans))
    for scan in scans:
        require_volume(scan, "other phase")
    require_one_study([each.source for each in (ct, *scans)])
    try:
        return [prepare_ct(scan) for scan in scans]
    except InputError as refusal:
        raise InputError(f"One of the other phases: {refusal}") from refusal


def with_phases(
    findings: Findings, scans: Sequence[Volume] = (), phase: Stated = None, anatomy: Anatomy | None = None
) -> Findings:
    """Name the phase of the CT, and name and align the other `scans` of its study.

    Without scans, what is known of the other phases is kept. So is a name that the user gave the CT.
    """
    scans = prepare_phases(findings.ct, scans, phase)
    stated, known = stated_names(phase, 1 + len(scans)), records_of(findings)
    if scans or stated[0] or not known:
        stated[0] = stated[0] or next((each.phase for each in known if each.is_ct and each.stated), None)
        anatomy = anatomy or Anatomy.around(findings.ct, findings.organ)
        findings = _with_scans(findings, scans, stated, anatomy)
    return findings.with_notices("phase", phase_notices(findings))


def venous_scan(findings: Findings) -> Volume | None:
    """Return the scan that shows the veins best, on the CT's lattice, or None if none shows them."""
    others = {each.name: each.hu for each in findings.phases}
    for name in VENOUS:
        if name in others:
            grid = findings.ct.canonical().grid.around(others[name].grid)
            return Volume(resample(others[name], grid), grid.ijk_to_ras)
        if (record := used_records(findings).get(name)) and record.is_ct:
            return findings.ct
    return None


def beside_venous(findings: Findings, venous: Volume) -> tuple[PhaseScan, ...] | None:
    """Return the phases other than `venous_scan`, the CT too, or None if that one ends within the liver."""
    used = used_records(findings)
    name = next(each for each in VENOUS if each in used and each not in absent_phases(findings))
    if used[name].is_short:
        return None
    own = findings.ct.canonical()
    own = own.cropped(own.grid.box_around(venous.grid.corners()))
    others = (each for each in findings.phases if each.name != name)
    return (*others, *(phase_scan(each, own) for each in used.values() if each.is_ct))


def _with_scans(
    findings: Findings, scans: list[Volume], stated: list[str | None], anatomy: Anatomy
) -> Findings:
    def aligned(scan: Volume) -> tuple[Alignment | str, Bolus | None]:
        outcome = align(findings.ct, anatomy, scan)
        return outcome, _bolus(scan, outcome, anatomy)

    own, others = Bolus.within(findings.ct, anatomy), map_threads(aligned, scans)
    outcomes, boluses = [each for each, _ in others], [each for _, each in others]
    study = [own, *filter(None, compress(boluses, (isinstance(each, Alignment) for each in outcomes)))]
    records = [replace(_named(findings.ct, own, stated[0], study), is_ct=True)]
    for scan, bolus, name, outcome in zip(scans, boluses, stated[1:], outcomes, strict=True):
        records.append(_placed(_named(scan, bolus, name, study), outcome))
    if not scans:
        earlier = [each for each in records_of(findings) if not each.is_ct]
        if any(each.phase == records[0].phase and not each.left_out for each in earlier):
            raise InputError(f"Another scan is the {records[0].phase} phase. Give all the scans again.")
        return with_records(findings, [*records, *earlier])
    records = _one_of_each(records)
    volumes = {
        str(record.phase): outcome.hu
        for record, outcome in zip(records[1:], outcomes, strict=True)
        if isinstance(outcome, Alignment) and not record.left_out
    }
    inputs = (*findings.inputs, *(file for scan in scans for file in scan.source.files))
    return with_aligned(with_records(replace(findings, inputs=inputs), records), volumes)


def _bolus(scan: Volume, outcome: Alignment | str, anatomy: Anatomy) -> Bolus | None:
    """Measure a scan in the CT's anatomy or, only to name it in a warning, in its own."""
    if isinstance(outcome, Alignment):
        return Bolus.within(outcome.shifted, anatomy)
    with suppress(InputError):
        return Bolus.of(scan, find_liver(scan).mask)
    return None


def _named(scan: Volume, bolus: Bolus | None, stated: str | None, study: list[Bolus]) -> ScanRecord:
    record = ScanRecord(
        series_number=scan.source.series_number, slice_mm=round(slice_mm(scan), 1), digest=scan_digest(scan)
    )
    if bolus is not None:
        liver_hu, blood_hu = round(bolus.liver_hu, 1), round(bolus.blood_hu, 1)
        record = replace(record, phase=str(bolus.phase_among(study)), liver_hu=liver_hu, blood_hu=blood_hu)
    return record if stated in (None, AUTO) else replace(record, phase=str(stated), stated=True)


def _placed(record: ScanRecord, outcome: Alignment | str) -> ScanRecord:
    if isinstance(outcome, str):
        return replace(record, left_out=outcome, covered_percent=0.0)
    covered_percent = round(100 * outcome.coverage, 1)
    return replace(record, shift_mm=round(outcome.shift_mm, 1), covered_percent=covered_percent)


def _one_of_each(records: list[ScanRecord]) -> list[ScanRecord]:
    """Of two scans of one phase prefer the CT, a stated name, the whole liver, and thinner slices.

    Failing those, the brighter liver is the late arterial phase, which shows tumours best.
    """

    def merit(each: ScanRecord) -> tuple[float, ...]:
        return each.is_ct, each.stated, not each.is_short, -each.slice_mm, each.liver_hu or 0

    best = {each.phase: each for each in sorted(records, key=merit) if not each.left_out}
    return [
        each
        if each.left_out or best[each.phase] is each
        else replace(each, left_out=f"another scan is the {each.phase} phase too")
        for each in records
    ]
