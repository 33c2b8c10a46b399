"""The four contrast phases. It needs only numpy."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from ..errors import InputError

AUTO = "auto"
MOST_SCANS = 8  # four phases, each in thin and in thick slices
Stated = str | Sequence[str | None] | None
"""The user's name for the CT's phase, or one for each scan with the CT first. `AUTO` reads the images."""


class Phase(StrEnum):
    """When a scan was taken, in the order of time."""

    UNENHANCED = "unenhanced"
    ARTERIAL = "arterial"
    PORTAL = "portal"
    DELAYED = "delayed"


VENOUS = (Phase.PORTAL, Phase.DELAYED)  # these show the veins, the first best


def in_time(name: str | None) -> int:
    """Return a phase's place in the order of time. A scan without a name comes last."""
    return len(Phase) if name is None else list(Phase).index(Phase(name))


def stated_names(stated: Stated, scans: int) -> list[str | None]:
    """Return for each scan a phase, `AUTO` or None, and refuse what is no phase."""
    names = list(stated) if isinstance(stated, Iterable) and not isinstance(stated, str) else [stated]
    if len(names) > scans:
        raise InputError(f"{len(names)} phases are named, but the scans are only {scans}.")
    for name in names:
        if name not in (None, AUTO, *Phase):
            raise InputError(f"There is no phase {name!r}. Choose one of {', '.join(Phase)}, or {AUTO}.")
    phases = [name for name in names if name not in (None, AUTO)]
    if len(set(phases)) < len(phases):
        raise InputError("Two scans are named as the same phase. Give one scan of each phase.")
    return [*names, *[None] * (scans - len(names))]
