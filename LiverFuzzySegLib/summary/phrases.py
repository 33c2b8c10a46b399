"""Numbers, lists and a lesion's particulars, as a report writes them."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..phases.names import Phase
from ..result.findings import LesionType
from ..result.listing import lesions_listed
from ..vessels.terms import VEINS_OF

Report = Mapping[str, Any]
Row = Mapping[str, Any]
"""A lesion of a report."""

# By hyperenhancement and washout, each of which is None without the phases that show it.
_PATTERNS = {
    (True, True): "arterial hyperenhancement with washout",
    (True, False): "arterial hyperenhancement without washout",
    (True, None): "arterial hyperenhancement",
    (False, True): "washout without arterial hyperenhancement",
    (False, False): "neither arterial hyperenhancement nor washout",
    (False, None): "no arterial hyperenhancement",
    (None, True): "washout",
    (None, False): "no washout",
    (None, None): "",
}


def number(value: float | None, digits: int = 0) -> str:
    """Return a figure with so many decimals, or a dash if there is none."""
    return "\N{EN DASH}" if value is None else f"{value:z.{digits}f}"


def amount(value: float) -> str:
    """Return a volume or a share with as many decimals as its size deserves."""
    return (
        "<0.01"
        if 0 < value < 0.005
        else number(value, 0 if value >= 100 or not value else 1 if value >= 1 else 2)
    )


def change(percent: float | None) -> str:
    """Return a change in whole per cent with its sign, or nothing."""
    return "" if percent is None else f"{round(percent):+}%".replace("+0", "0")


def phase_name(phase: str | None) -> str:
    """Return what a radiologist calls a phase, or nothing."""
    return "portal venous" if phase == Phase.PORTAL else phase or ""


def counted(count: int, noun: str) -> str:
    """Return, say, ``1 lesion`` or ``3 lesions``."""
    return f"{count} {noun}{'s' * (count != 1)}"


def joined(*parts: str | None) -> str:
    """Put commas between the parts that are not empty."""
    return ", ".join(filter(None, parts))


def names(rows: Iterable[Row]) -> str:
    """Return the names of some lesions, for a sentence."""
    return lesions_listed({row["number"]: row["name"] for row in rows})


def type_of(row: Row) -> str:
    """Return the type that the reader gave a lesion, if any."""
    return "" if row["type"] == LesionType.NONE else row["type"]


def size_of(row: Row) -> str:
    """Return a lesion's long and short axis."""
    return f"{row['long_axis_mm']:.1f} x {row['short_axis_mm']:.1f} mm"


def segment_of(row: Row) -> str:
    """Name the Couinaud segments of a lesion, if the liver is divided."""
    return row["couinaud"] and f"segment{'s' * ('/' in row['couinaud'])} {row['couinaud']}"


def slice_name(row: Row) -> str:
    """Say where a lesion's long axis is: by its image number, or else by its position."""
    if row["image_number"] is not None:
        return f"image {row['image_number']}"
    return f"slice position {number(row['slice_position_mm'], 1)} mm"


def pattern_of(row: Row) -> str:
    """Say whether a lesion shows hyperenhancement and washout, as far as the phases tell."""
    figures = row["enhancement"]
    return _PATTERNS[figures["hyperenhancement"], figures["washout"]] if figures else ""


def gap_mm(row: Row, key: str) -> float | None:
    """Return a lesion's distance of this key: 0 if it touches a named vein, whose outline may end sooner."""
    of_tree = VEINS_OF.get(key.removesuffix("_vein_mm"), ())
    return 0 if any(vein["contact_mm"] and vein["vein"] in of_tree for vein in row["veins"]) else row[key]


def veins_touched(row: Row) -> list[str]:
    """Name the veins that a lesion touches."""
    return [vein["name"] for vein in row.get("veins", ()) if vein["contact_mm"]]
