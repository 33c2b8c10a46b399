"""The colour and the DICOM terminology of each kind of segment."""

import colorsys
from collections.abc import Iterable, Mapping
from typing import Any

from .findings import COUINAUD_NAMES, NUMERALS, VESSEL_ROLES, Role, Segment, State
from .markers import is_marker

Color = tuple[float, float, float]
Code = tuple[str, str]
"""A SNOMED CT value and its meaning."""

# Neighbours differ in lightness as well as hue, for readers who do not tell red from green.
COLORS: dict[Role, Color] = {
    Role.LIVER: (0.55, 0.85, 0.55),
    Role.LESION: (0.85, 0.12, 0.12),
    Role.PORTAL: (0.50, 0.16, 0.76),
    Role.HEPATIC: (0.25, 0.70, 1.00),
    Role.VESSELS: (0.50, 0.56, 0.68),
    Role.REMNANT: (0.20, 0.62, 0.45),
    Role.RESECTED: (0.95, 0.70, 0.30),
}
_LESION_COLORS = {
    State.ACCEPTED: COLORS[Role.LESION],
    State.UNREVIEWED: (1.00, 0.55, 0.05),
    State.SUGGESTED: (1.00, 0.95, 0.55),
    State.REJECTED: (0.55, 0.55, 0.55),
}
_MOST_NUMBERED = 10  # in a 3D view, where more numbers would cover each other
_MARKER_COLOR = (1.00, 0.65, 0.85)  # once it is accepted, so that it does not pass for a small tumour
_COUINAUD_COLORS = (
    (0.95, 0.90, 0.35), (0.90, 0.60, 0.10), (0.80, 0.47, 0.65), (0.00, 0.62, 0.45),
    (0.98, 0.75, 0.70), (0.55, 0.35, 0.20), (0.72, 0.68, 0.95), (0.45, 0.25, 0.60),
    (0.00, 0.62, 0.45), (0.45, 0.80, 0.72),
)  # fmt: skip

LIVER: Code = ("10200004", "Liver")
_STRUCTURE: Code = ("123037004", "Anatomical Structure")
# Mass, lesion, nodule, neoplasm (plain, primary under two codes, and secondary), metastasis, carcinoma,
# adenoma and haemangioma.
_LESION_VALUES = (
    "4147007", "52988006", "27925004", "108369006", "86049000", "372087000", "14799000", "128462008",
    "1187425009", "1187375007", "400210000",
)  # fmt: skip
_CODES: dict[Role, tuple[Code, Code, Code | None]] = {
    Role.LIVER: (_STRUCTURE, LIVER, None),
    Role.LESION: (("49755003", "Morphologically Altered Structure"), ("4147007", "Mass"), LIVER),
    Role.PORTAL: (_STRUCTURE, ("32764006", "Portal vein"), None),
    Role.HEPATIC: (_STRUCTURE, ("8993003", "Hepatic vein"), None),
    Role.VESSELS: (("85756007", "Tissue"), ("59820001", "Blood vessel"), LIVER),
    Role.REMNANT: (("85756007", "Tissue"), ("85756007", "Tissue"), LIVER),
    Role.RESECTED: (("85756007", "Tissue"), ("85756007", "Tissue"), LIVER),
}
_COUINAUD_VALUES = (
    "71133005", "277956007", "277957003", "277958008", "277959000", "277960005", "277961009", "277962002",
)  # fmt: skip


def color(segment: Segment) -> Color:
    """Return red, green and blue from 0 to 1."""
    if segment.role is Role.COUINAUD:
        return _COUINAUD_COLORS[segment.number - 1]
    if segment.state is State.ACCEPTED and is_marker(segment):
        return _MARKER_COLOR
    return _LESION_COLORS[segment.state] if segment.role is Role.LESION else COLORS[segment.role]


def class_colors(count: int) -> list[Color]:
    """Return a colour for each tissue class, from red for the darkest through green to blue."""
    return [colorsys.hsv_to_rgb(2 / 3 * index / (count - 1), 0.85, 0.9) for index in range(count)]


def codes(segment: Segment) -> tuple[Code, Code, Code | None]:
    """Return the category, the type and, where one applies, the anatomical region."""
    if segment.role is not Role.COUINAUD:
        return _CODES[segment.role]
    index = NUMERALS.index(COUINAUD_NAMES[segment.number - 1].rstrip("ab"))
    meaning = f"Couinaud hepatic segment {NUMERALS[index]}" if index else "Caudate lobe of liver"
    return _STRUCTURE, (_COUINAUD_VALUES[index], meaning), None


def terminology(segment: Segment) -> str:
    """Return the codes as Slicer's `TerminologyEntry` tag holds them."""
    category, kind, region = (f"SCT^{code[0]}^{code[1]}" if code else "^^" for code in codes(segment))
    context = "Segmentation category and type - DICOM master list"
    return "~".join([context, category, kind, "^^", "Anatomic codes - DICOM master list", region, "^^"])


def roles_coded(entry: str) -> list[Role]:
    """Return the roles that another program's `TerminologyEntry` stands for: one or none."""
    parts = [part.split("^")[1] if "^" in part else "" for part in entry.split("~")]
    if len(parts) != 7:
        return []
    kind, region = parts[2], parts[5]
    if kind in _LESION_VALUES:
        return [Role.LESION] if region in ("", LIVER[0]) else []
    return [
        role
        for role in (Role.LIVER, *VESSEL_ROLES)
        if _CODES[role][1][0] == kind and (_CODES[role][2] is None or region == LIVER[0])
    ]


def numbered_in_3d(rows: Iterable[Mapping[str, Any]]) -> list[int]:
    """Return the numbers that a 3D view shows, given the lesions' rows: the targets', then the largest's."""
    ranked = sorted(rows, key=lambda row: (not row["is_target"], -row["volume_ml"]))
    return [row["number"] for row in ranked[:_MOST_NUMBERED]]
