"""The findings in a few sentences, with which every form of the report begins. They never diagnose."""

from collections import Counter
from collections.abc import Sequence

from ..followup.history import Status
from ..followup.wording import describe_response, status_of
from ..result.findings import NUMERALS, LesionType
from ..result.listing import listed
from ..vessels.terms import VEINS
from .phrases import (
    Report,
    Row,
    amount,
    counted,
    joined,
    names,
    number,
    pattern_of,
    segment_of,
    size_of,
    slice_name,
    type_of,
    veins_touched,
)

_TYPE_NOUNS = {
    LesionType.METASTASIS: ("metastasis", "metastases"),
    LesionType.PRIMARY: ("primary tumour", "primary tumours"),
    LesionType.TREATED: ("treated", "treated"),
    LesionType.INDETERMINATE: ("indeterminate", "indeterminate"),
    LesionType.CYST: ("cyst", "cysts"),
    LesionType.HAEMANGIOMA: ("haemangioma", "haemangiomas"),
    LesionType.NONE: ("not classified", "not classified"),
}
_LOBES = {"the left lobe": {"II", "III", "IV"}, "the right lobe": {"V", "VI", "VII", "VIII"}}


def sum_up(report: Report) -> list[str]:
    """Return what a radiologist would dictate first, a subject an item."""
    subjects = (_response, _changes, _lesions, _markers, _enhancement, _contacts, _burden, _targets, _liver)
    return [text for subject in subjects if (text := subject(report))]


def _response(report: Report) -> str:
    return describe_response(report["follow_up"]) if report["follow_up"] else ""


def _lesions(report: Report) -> str:
    rows, searched = [row for row in report["lesions"] if not row["marker"]], report["settings"]["detect"]
    if not rows and report["lesions"]:
        return "No lesion is visible."
    if not rows and (report["review"]["rejected"] or report["foreign"]):
        return "No lesion is reported."
    if not rows:
        return "No lesion was found." if searched else "Lesions were not looked for."
    rest = "" if searched else " Other lesions were not looked for."
    if len(rows) == 1:
        (row,) = rows
        return f"1 lesion{_place(row)}: {joined(type_of(row), _particulars(row))}.{rest}"
    suspect = [row for row in rows if not LesionType(row["type"]).is_benign] or rows
    largest = max(suspect, key=lambda row: row["long_axis_mm"])
    outgrown = any(row["long_axis_mm"] > largest["long_axis_mm"] for row in rows)
    which = "Apart from the benign ones, the largest" if outgrown else "The largest"
    return (
        f"{len(rows)} lesions{_spread(rows)}{_types(rows)}. "
        f"{which} is {largest['name']}{_place(largest)}: {_particulars(largest)}.{rest}"
    )


def _place(row: Row) -> str:
    return row["couinaud"] and f" in {segment_of(row)}"


def _particulars(row: Row) -> str:
    return joined(f"{size_of(row)} ({slice_name(row)})", row["description"])


def _spread(rows: Sequence[Row]) -> str:
    """Say which lobes and segments hold lesions."""
    held = {name for row in rows for name in row["couinaud"].split("/") if name}
    whole = {name.rstrip("ab") for name in held}
    if not held or whole == set(NUMERALS):
        return ", involving every segment" * bool(held)
    ordered = sorted(held, key=lambda name: (NUMERALS.index(name.rstrip("ab")), name))
    segments = f"segment{'s' * (len(held) > 1)} {listed(ordered)}"
    lobes = [lobe for lobe, parts in _LOBES.items() if parts & whole]
    if len(lobes) == len(_LOBES):
        return f" in both lobes ({segments})"
    return f" in {lobes[0]} ({segments})" if lobes and whole <= _LOBES[lobes[0]] else f" in {segments}"


def _types(rows: Sequence[Row]) -> str:
    counts = Counter(row["type"] for row in rows)
    if counts[LesionType.NONE] == len(rows):
        return ""
    return ": " + listed(
        f"{counts[kind]} {nouns[counts[kind] > 1]}" for kind, nouns in _TYPE_NOUNS.items() if counts[kind]
    )


def _changes(report: Report) -> str:
    """Count the lesions that persist, and name the others."""
    rows = report["follow_up"]["lesions"] if report["follow_up"] else []
    groups: dict[str, list[Row]] = {status: [] for status in Status}
    for row in rows:
        groups.setdefault(status_of(row), []).append(row)
    persisting = len(groups.pop(Status.PERSISTING))
    parts = [f"{counted(persisting, 'lesion')} persisting"] * bool(persisting)
    parts += [f"{names(group)} {status}" for status, group in groups.items() if group]
    if not parts:
        return ""
    days = report["follow_up"]["dates"][-2]["days_before"]
    interval = f" of {counted(days, 'day')} earlier" if days else ""
    return f"Compared with the prior{interval}: {'; '.join(parts)}."


def _markers(report: Report) -> str:
    rows = [row for row in report["lesions"] if row["marker"] and row["status"] != Status.NOT_SEEN]
    return f"Marked by place only, with nothing to measure: {names(rows)}." if rows else ""


def _enhancement(report: Report) -> str:
    groups: dict[str, list[Row]] = {}
    for row in filter(pattern_of, report["lesions"]):
        groups.setdefault(pattern_of(row), []).append(row)
    return " ".join(f"{pattern.capitalize()}: {names(rows)}." for pattern, rows in groups.items())


def _contacts(report: Report) -> str:
    """Name the veins that a tumour touches."""
    touching: dict[str, list[Row]] = {name: [] for name in VEINS.values()}
    for row in report["lesions"]:
        for vein in veins_touched(row) if not (row["marker"] or LesionType(row["type"]).is_benign) else ():
            touching[vein].append(row)
    parts = [f"{vein.lower()} ({names(rows)})" for vein, rows in touching.items() if rows]
    return f"Contact with veins: {'; '.join(parts)}." if parts else ""


def _burden(report: Report) -> str:
    tumour = report["tumour"]
    if not tumour["count"]:
        return ""
    if any(not (type_of(row) or row["marker"]) for row in report["lesions"]):
        scope = " It counts every lesion that is not classified as benign."
    else:
        scope = " Benign lesions are not counted." * bool(tumour["benign"])
    volume, share = amount(tumour["volume_ml"]), amount(tumour["burden_percent"])
    before = (
        f" (prior: {amount(report['follow_up']['dates'][-2]['tumour_ml'])} ml)" if report["follow_up"] else ""
    )
    return f"Tumour burden: {volume} ml{before}, {share}% of the liver.{scope}"


def _targets(report: Report) -> str:
    targets = report["targets"]
    if not targets["names"] or report["follow_up"]:
        return ""
    return f"Sum of liver targets (RECIST 1.1): {targets['sum_mm']:.1f} mm ({listed(targets['names'])})."


def _liver(report: Report) -> str:
    liver = report["liver"]
    volume = (
        f"Liver volume{', as far as it was scanned' * liver['cut_off']}: {number(liver['volume_ml'])} ml."
    )
    if liver["mean_hu"] is None:
        return volume
    return f"{volume} Parenchyma: {number(liver['mean_hu'])} HU (SD {number(liver['sd_hu'])})."
