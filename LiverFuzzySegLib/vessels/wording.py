"""The named veins and a lesion's contacts with them, in words. It needs no other package."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .terms import GIVEN_NAMES, VEINS


def unidentified(named: Iterable[str]) -> list[str]:
    """Return the labels of the veins that have no name. A trifurcation has no right portal vein to miss."""
    seen = set(named)
    if seen >= {"right-anterior", "right-posterior"}:
        seen.add("right-portal")
    return [VEINS[name] for name in GIVEN_NAMES if name not in seen]


def describe_contacts(veins: Sequence[Mapping[str, Any]]) -> str:
    """Return the veins that a lesion touches and the nearest other one, given `summary.lesion_veins`."""
    touched = [
        f"the {each['name'].lower()} over {each['contact_mm']:.0f} mm and {each['degrees']} degrees"
        for each in veins
        if each["contact_mm"]
    ]
    sentences = [f"Touches {'; '.join(touched)}."] if touched else []
    if other := next((each for each in veins if not each["contact_mm"]), None):
        kind = "other" if touched else "named vein"
        sentences.append(f"Nearest {kind}: {other['name'].lower()}, {other['distance_mm']:.0f} mm.")
    return " ".join(sentences)
