"""A lesion's contacts with the named veins, in words. It imports nothing of the library."""

from collections.abc import Mapping, Sequence
from typing import Any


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
