"""What the reader is told about the phases of a study."""

from ..core.source import Notice
from ..result.findings import Findings
from .names import VENOUS, Phase
from .scans import ScanRecord, absent_phases, records_of, used_records

_DEEPEST_BREATH_MM = 30  # two breath-holds seldom differ by more, and two dates often do
NO_VEINS = Notice(
    "vessels-not-enhanced",
    "The liver's veins are enhanced only in a portal or delayed phase, so no vessels were segmented. "
    "If the phase is named wrongly, state it and run again.",
)


def phase_notices(findings: Findings) -> list[Notice]:
    """Return what the phases leave unreliable, and which were left out or end too soon."""
    used, notices = used_records(findings), []
    if used.keys().isdisjoint(VENOUS):
        text = (
            f"There is only an {' and an '.join(used)} scan. Many lesions and the veins show only in the "
            "portal venous phase, and the outline is less sure at the heart and the stomach."
        )
        notices.append(Notice("phase-not-venous", text))
    elif Phase.PORTAL not in used:
        text = "The contrast has faded, as in a delayed phase. Faint lesions and small veins may be missed."
        notices.append(Notice("phase-delayed", text))
    for record in records_of(findings):
        if record.left_out:
            notices.append(Notice("phase-left-out", f"{_called(record)} was left out: {record.left_out}."))
        elif record.is_short:
            text = f"{_called(record)} covers only {record.covered_percent:.0f}% of the liver."
            notices.append(Notice("phase-short", f"{text} What shows only in it is not seen in the rest."))
        if (record.shift_mm or 0) > _DEEPEST_BREATH_MM and not record.left_out:
            text = (
                f"{_called(record)} lay {record.shift_mm:.0f} mm from the CT. Check that it is of this study."
            )
            notices.append(Notice("phase-far", text))
    return notices


def absence_notices(findings: Findings) -> list[Notice]:
    """Warn that a second run lacks phases that the first one had."""
    absent = absent_phases(findings)
    text = f"This run lacked the {' and '.join(absent)} phase. The earlier lesions were kept as they were."
    return [Notice("run-lacks-phases", text)] if absent else []


def _called(record: ScanRecord) -> str:
    name = f"The {record.phase} scan" if record.phase else "A scan that shows no liver"
    return f"{name} (series {record.series_number})" if record.series_number else name
