"""The cut that a user chooses, checked. It needs only numpy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import InputError
from ..result.findings import COUINAUD_NAMES, Point
from .terms import MIDDLE_VEIN, OPERATIONS, WEDGE_MARGIN_MM, WEDGE_MARGINS_MM

FOSSA_DROP_MM = 40.0  # at least, under the middle vein, so that a drag of the fossa tilts the plane gently
IV, HALVES_OF_IV = 4, (9, 10)
SHOWN_SEGMENTS = (1, 2, 3, *HALVES_OF_IV, 5, 6, 7, 8)
"""The numbers of the segments that divide a liver, in the order in which they are listed."""


@dataclass(frozen=True, kw_only=True)
class Cut:
    """What is removed: all that any of these choices names.

    Attributes
    ----------
    operation
        A name in `OPERATIONS`.
    segments
        Couinaud segments, given as numbers or numerals and stored as numbers. IV means IVa and IVb.
    plane
        A RAS point on the plane, and a normal that points to the side that is removed.
    wedges
        The numbers of the lesions that are cut out with `wedge_margin_mm` of liver around them.
    middle_vein
        ``keep`` or ``take`` makes the cut pass beside the middle hepatic vein, on the one side or the other.
    """

    operation: str | None = None
    segments: tuple[int, ...] = ()
    plane: tuple[Point, Point] | None = None
    wedges: tuple[int, ...] = ()
    wedge_margin_mm: float = WEDGE_MARGIN_MM
    middle_vein: str | None = None

    def __post_init__(self) -> None:
        if self.operation is not None and str(self.operation) not in OPERATIONS:
            raise InputError(
                f"There is no operation {self.operation!r}. Choose one of {', '.join(OPERATIONS)}."
            )
        if self.middle_vein is not None and str(self.middle_vein) not in MIDDLE_VEIN:
            raise InputError(
                f"For the middle hepatic vein choose {' or '.join(MIDDLE_VEIN)}, not {self.middle_vein!r}."
            )
        checked = {
            "segments": as_chosen(map(_segment_number, _listed(self.segments))),
            "plane": None if self.plane is None else _plane(self.plane),
            "wedges": tuple(sorted({_lesion_number(each) for each in _listed(self.wedges)})),
            "wedge_margin_mm": within(self.wedge_margin_mm, WEDGE_MARGINS_MM, "The wedge margin", "mm"),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def removed_segments(self) -> tuple[int, ...]:
        """The segments of the operation together with those chosen singly. IV comes with its halves."""
        removed = as_chosen([*self.segments, *(OPERATIONS[self.operation][1] if self.operation else ())])
        return (*removed, *HALVES_OF_IV) if IV in removed else removed

    @property
    def is_empty(self) -> bool:
        """Whether nothing is removed."""
        return not (self.removed_segments or self.plane or self.wedges)


def as_chosen(numbers: Iterable[int]) -> tuple[int, ...]:
    """Return segments in their order, with IV in place of its two halves."""
    chosen = set(numbers)
    if IV in chosen or chosen.issuperset(HALVES_OF_IV):
        chosen = chosen.difference(HALVES_OF_IV) | {IV}
    return tuple(sorted(chosen, key=lambda number: (IV if number in HALVES_OF_IV else number, number)))


def upright(landmarks: Mapping[str, Point]) -> dict[str, Point]:
    """Return landmarks with the fossa straight under the middle vein, which makes the main plane upright."""
    root, tip = landmarks["middle-root"], landmarks["middle-tip"]
    return {**landmarks, "fossa": (tip[0], tip[1], min(root[2], tip[2]) - FOSSA_DROP_MM)}


def stored_landmarks(plan: Mapping[str, Any]) -> dict[str, Point]:
    """Return a plan's landmarks, if it has any. Version 0.1.0 stored no fossa."""
    stored = plan.get("couinaud", {}).get("landmarks", {})
    return {**upright(stored), **stored} if stored else {}


def revision(plan: Mapping[str, Any]) -> str:
    """Return a text that differs between two plans unless their masks were made from the same voxels."""
    return "".join(plan[part]["inputs"] for part in ("couinaud", "resection") if part in plan)


def within(value: Any, limits: tuple[float, float], subject: str, unit: str) -> float:
    """Return `value` as a float, or refuse it unless it is a number within the limits."""
    if not isinstance(value, Real) or not limits[0] <= float(value) <= limits[1]:
        raise InputError(f"{subject} must be from {limits[0]:g} to {limits[1]:g} {unit}, not {value!r}.")
    return float(value)


def _listed(values: Any) -> Iterable[Any]:
    return values if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _segment_number(given: Any) -> int:
    for number, numeral in enumerate(COUINAUD_NAMES, 1):
        if str(given).upper() in (str(number), numeral.upper(), numeral.upper().replace("IV", "4")):
            return number
    raise InputError(f"There is no Couinaud segment {given!r}. Give I to VIII, IVa or IVb, or 1 to 8.")


def _lesion_number(given: Any) -> int:
    if not isinstance(given, Integral):
        raise InputError(f"A wedge needs the number of a lesion, not {given!r}.")
    return int(given)


def _plane(given: Any) -> tuple[Point, Point]:
    refusal = "A plane is a point and a normal, each three numbers in RAS, and the normal is not zero."
    try:
        plane = np.asarray(given, float).reshape(2, 3)
    except (TypeError, ValueError) as error:
        raise InputError(refusal) from error
    if not np.isfinite(plane).all() or not plane[1].any():
        raise InputError(refusal)
    point, normal = plane.tolist()
    return tuple(point), tuple(normal)
