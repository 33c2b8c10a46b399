"""The findings in a few sentences, with which every form of the report begins. They never diagnose."""

from collections import Counter
from collections.abc import Sequence

from ..result.findings import NUMERALS, LesionType
from .phrases import Report, Row, amount, joined, listed, number, segment_of, size_of, slice_name, type_of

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
    subjects = (_lesions, _burden, _targets, _liver)
    return [text for subject in subjects if (text := subject(report))]


def _lesions(report: Report) -> str:
    rows, searched = report["lesions"], report["settings"]["detect"]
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
        return " in every segment" * bool(held)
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


def _burden(report: Report) -> str:
    tumour = report["tumour"]
    if not tumour["count"]:
        return ""
    without = ", without the benign lesions" * bool(tumour["benign"])
    volume, share = amount(tumour["volume_ml"]), amount(tumour["burden_percent"])
    return f"Tumour burden{without}: {volume} ml, {share}% of the liver."


def _targets(report: Report) -> str:
    targets = report["targets"]
    if not targets["names"]:
        return ""
    return f"Sum of liver targets (RECIST 1.1): {targets['sum_mm']:.1f} mm ({listed(targets['names'])})."


def _liver(report: Report) -> str:
    liver = report["liver"]
    volume = f"Liver volume: {number(liver['volume_ml'])} ml."
    if liver["mean_hu"] is None:
        return volume
    return f"{volume} Parenchyma: {number(liver['mean_hu'])} HU (SD {number(liver['sd_hu'])})."
