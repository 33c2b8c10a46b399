"""What a result keeps of each scan of its study, in `Findings.study`. It needs only numpy."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from ..result.findings import Findings
from .names import in_time

_WHOLE_PERCENT = 95  # the liver's tips come and go with the breath


@dataclass(frozen=True, kw_only=True)
class ScanRecord:
    """One scan.

    Attributes
    ----------
    phase
        None for a scan that was left out and shows no liver by which to name it.
    stated
        The user named it.
    left_out
        Why it was not used, if so.
    shift_mm
        How far the liver had moved from its place in the CT, on average.
    digest
        Tells its images from any other scan's.
    """

    phase: str | None = None
    stated: bool = False
    is_ct: bool = False
    series_number: str = ""
    slice_mm: float = 0.0
    left_out: str = ""
    shift_mm: float | None = None
    covered_percent: float = 100.0
    liver_hu: float | None = None
    blood_hu: float | None = None
    digest: str = ""

    @property
    def is_short(self) -> bool:
        """Whether it ends within the liver."""
        return self.covered_percent < _WHOLE_PERCENT


def records_of(findings: Findings) -> list[ScanRecord]:
    """Return the scans in the order of time: none, if the phase of the CT was never read."""
    return [ScanRecord(**each) for each in findings.study.get("scans", ())]


def used_records(findings: Findings) -> dict[str, ScanRecord]:
    """Return the scans that were used, the CT too, by their phases."""
    return {each.phase: each for each in records_of(findings) if each.phase and not each.left_out}


def absent_phases(findings: Findings) -> list[str]:
    """Return the phases that the result was made with, and whose scans are not at hand."""
    at_hand = {each.name for each in findings.phases}
    return [name for name, each in used_records(findings).items() if not each.is_ct and name not in at_hand]


def with_records(findings: Findings, records: Iterable[ScanRecord]) -> Findings:
    """Replace what is known of the scans."""
    ordered = sorted(records, key=lambda each: in_time(each.phase))
    return replace(findings, study={"scans": [asdict(each) for each in ordered]})
