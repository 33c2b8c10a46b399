"""The result: what is saved, edited, measured and shown. It needs only numpy."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.source import Notice
from ..core.volume import Volume, hounsfield, sparse_sample, union_on, united
from ..errors import InputError
from ..settings import Settings

Point = tuple[float, float, float]
"""RAS millimetres."""

NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII")
COUINAUD_NAMES = (*NUMERALS, "IVa", "IVb")
"""By a Couinaud segment's number, from 1."""

LINK = "follow_up"
"""The attribute of a lesion that follows an earlier date. `followup` owns its meaning."""


class Role(StrEnum):
    """What a segment is, whatever it is called."""

    LIVER = "liver"
    LESION = "lesion"
    PORTAL = "portal"
    HEPATIC = "hepatic"
    VESSELS = "vessels"
    COUINAUD = "couinaud"
    REMNANT = "remnant"
    RESECTED = "resected"


VESSEL_ROLES = (Role.PORTAL, Role.HEPATIC, Role.VESSELS)


class State(StrEnum):
    """Where a segment stands in the review. Suggested and rejected lesions are hidden and uncounted."""

    UNREVIEWED = "unreviewed"
    ACCEPTED = "accepted"
    SUGGESTED = "suggested"
    REJECTED = "rejected"


class Mark(StrEnum):
    """A short way to say that a lesion is a target, or of the type cyst."""

    NONE = "none"
    TARGET = "target"
    CYST = "cyst"


class LesionType(StrEnum):
    """What the reader, and only the reader, takes a lesion to be."""

    NONE = "none"
    METASTASIS = "metastasis"
    PRIMARY = "primary tumour"
    CYST = "cyst"
    HAEMANGIOMA = "haemangioma"
    TREATED = "treated"
    INDETERMINATE = "indeterminate"

    @property
    def is_benign(self) -> bool:
        """Whether such a lesion is left out of the tumour burden, and cannot be a target."""
        return self in (LesionType.CYST, LesionType.HAEMANGIOMA)


_NAMES = {
    Role.LIVER: "Liver",
    Role.PORTAL: "Portal vein",
    Role.HEPATIC: "Hepatic vein",
    Role.VESSELS: "Vessels",
    Role.REMNANT: "Remnant",
    Role.RESECTED: "Resected",
}
_UNCOUNTED_NAMES = {State.SUGGESTED: "Suggestion", State.REJECTED: "Rejected"}


@dataclass(frozen=True, eq=False)
class Segment:
    """One structure.

    Attributes
    ----------
    mask
        On the CT's lattice. It is stored boolean, trimmed, read-only and in canonical axis order.
    number
        Of a lesion (it stays the same through every state) or of a Couinaud segment; else 0.
    own_name
        The name that the user gave it, if any.
    target, type, note
        What the reader says of a lesion: that RECIST follows it, what it is, and a line of text.
    confidence, features
        Of a detected lesion: from 0 to 1, and the named figures behind that.
    cut
        The membership at which a lesion's outline is drawn.
    calipers
        The ends of the long axis and then the short axis, once the user has moved them.
    edited
        The user made or changed this outline, so a second run keeps it.
    annexed
        Of the liver: the voxels that it took in only to hold its lesions.
    attributes
        Further facts as JSON values. Each key belongs to one stage, which alone knows its meaning.
    """

    role: Role
    mask: Volume
    number: int = 0
    own_name: str = ""
    state: State = State.UNREVIEWED
    target: bool = False
    type: LesionType = LesionType.NONE
    note: str = ""
    confidence: float | None = None
    features: Mapping[str, float] = field(default_factory=dict)
    cut: float = 0.5
    calipers: tuple[Point, ...] = ()
    edited: bool = False
    annexed: Volume | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.mask, _StoredMask):
            trimmed = self.mask.trimmed().canonical()
            voxels = trimmed.voxels.astype(bool, order="C")
            voxels.flags.writeable = False
            object.__setattr__(self, "mask", _StoredMask(voxels, trimmed.ijk_to_ras))

    @property
    def id(self) -> str:
        """A key that no rename or change of state alters, such as ``liver`` or ``lesion-3``."""
        return f"{self.role}-{self.number}" if self.number else str(self.role)

    @property
    def default_name(self) -> str:
        """The name that follows from the role, the number and the state."""
        if self.role is Role.LESION:
            return f"{_UNCOUNTED_NAMES.get(self.state, 'Lesion')} {self.number}"
        if self.role is Role.COUINAUD:
            return f"Couinaud {COUINAUD_NAMES[self.number - 1]}"
        return _NAMES[self.role]

    @property
    def name(self) -> str:
        """The name to show."""
        return self.own_name or self.default_name

    @property
    def mark(self) -> Mark:
        """Whether it is a target or a cyst."""
        return Mark.TARGET if self.target else Mark.CYST if self.type is LesionType.CYST else Mark.NONE

    @property
    def counted(self) -> bool:
        """Whether it is shown and measured."""
        return self.state not in _UNCOUNTED_NAMES

    @property
    def settled(self) -> bool:
        """Whether its outline is the user's own or follows an earlier date, and so overrules detection."""
        return self.edited or LINK in self.attributes

    @property
    def decided(self) -> bool:
        """Whether the user has worked on it in any way, on this date or an earlier one."""
        reviewed = self.state in (State.ACCEPTED, State.REJECTED) or self.type is not LesionType.NONE
        return reviewed or self.target or self.settled or bool(self.calipers or self.own_name or self.note)

    @property
    def digest(self) -> str:
        """A fingerprint of the mask's shape, not of its position."""
        return self._stored.digest

    @property
    def place(self) -> Hashable:
        """A fingerprint of the mask's shape and position."""
        return self._stored.place

    @property
    def _stored(self) -> "_StoredMask":
        assert isinstance(self.mask, _StoredMask)
        return self.mask

    def lies_in(self, other: "Segment") -> bool:
        """Tell whether every voxel is also one of another segment."""
        mask = self._stored
        if other.place not in mask.holders and not (mask.voxels > other.mask.on(mask.grid)).any():
            mask.holders.add(other.place)
        return other.place in mask.holders

    def without_attributes(self, *keys: str) -> "Segment":
        """Return the segment without some of its attributes."""
        return replace(
            self, attributes={key: each for key, each in self.attributes.items() if key not in keys}
        )


class _StoredMask(Volume):
    """A mask that is already in a segment's form, so that a change of state copies nothing."""

    @cached_property
    def digest(self) -> str:
        content = repr(self.voxels.shape).encode() + np.packbits(self.voxels).tobytes()
        return hashlib.sha256(content).hexdigest()[:16]

    @cached_property
    def place(self) -> Hashable:
        return self.digest, (self.ijk_to_ras.round(6) + 0.0).tobytes()

    @cached_property
    def holders(self) -> set[Hashable]:
        """The places of the masks that were found to hold this one."""
        return set()


@dataclass(frozen=True, eq=False)
class PhaseScan:
    """Another contrast phase, aligned with the CT.

    Attributes
    ----------
    name
        ``unenhanced``, ``arterial``, ``portal`` or ``delayed``.
    hu
        Around the liver, in the CT's space but on a grid of its own.
    covered
        On that grid: where the phase was scanned.
    """

    name: str
    hu: Volume
    covered: Volume


@dataclass(frozen=True)
class Reading:
    """The reader's conclusion.

    Attributes
    ----------
    reader, date
        Who signed last, and when, as YYYY-MM-DD.
    fingerprint
        Of all that was signed. See `result.signature`.
    """

    impression: str = ""
    reader: str = ""
    date: str = ""
    fingerprint: str = ""


@dataclass(frozen=True, eq=False)
class Findings:
    """The segments found in one CT. Every edit is a function that returns new findings.

    Attributes
    ----------
    ct
        The scan, on the grid on which results are written.
    plan
        The landmarks and the chosen resection, as JSON values. `planning` owns their meaning.
    inputs
        The files of the masks from which it was made. Saving never replaces them.
    phases
        The study's other phases. Like the CT, they are not stored with the segments.
    study
        What is known of the phases, as JSON values. `phases` owns their meaning.
    history
        The earlier dates, as JSON values. `followup` owns their meaning.
    """

    ct: Volume
    segments: tuple[Segment, ...]
    settings: Settings = field(default_factory=Settings)
    notices: tuple[Notice, ...] = ()
    plan: Mapping[str, Any] = field(default_factory=dict)
    inputs: tuple[Path, ...] = field(default=(), repr=False)
    phases: tuple[PhaseScan, ...] = field(default=(), repr=False)
    study: Mapping[str, Any] = field(default_factory=dict)
    history: Mapping[str, Any] = field(default_factory=dict, repr=False)
    reading: Reading = field(default=Reading(), repr=False)

    @property
    def liver(self) -> Segment:
        """The segment of the organ."""
        return self[Role.LIVER]

    @property
    def lesions(self) -> tuple[Segment, ...]:
        """The lesions that count: neither suggestions nor rejected ones."""
        return tuple(lesion for lesion in self.with_role(Role.LESION) if lesion.counted)

    @property
    def warnings(self) -> list[str]:
        """What the reader should know before relying on the result."""
        return [notice.text for notice in self.notices]

    @property
    def phase(self) -> str | None:
        """The contrast phase of the CT, or None if it was never read."""
        return next((each["phase"] for each in self.study.get("scans", ()) if each["is_ct"]), None)

    @property
    def next_lesion_number(self) -> int:
        """The number for a new lesion, which no earlier date has used."""
        numbers = (lesion.number for lesion in self.with_role(Role.LESION))
        return 1 + max(0, int(self.history.get("last_number", 0)), *numbers)

    @cached_property
    def organ(self) -> Volume:
        """The liver united with its lesions, also where an editor has cut them out of it."""
        liver = self.liver
        if all(lesion.lies_in(liver) for lesion in self.lesions):
            return liver.mask
        return united(self.ct.canonical().grid, liver.mask, *(lesion.mask for lesion in self.lesions))

    def __getitem__(self, segment_id: str) -> Segment:
        for segment in self.segments:
            if segment.id == segment_id:
                return segment
        raise InputError(f"The result has no segment {str(segment_id)!r}.")

    def lesion(self, number: int) -> Segment:
        """Return the lesion, suggestion or rejected lesion with this number."""
        return self[f"{Role.LESION}-{number}"]

    def with_role(self, *roles: Role) -> tuple[Segment, ...]:
        """Return the segments that have one of these roles, counted or not."""
        return tuple(segment for segment in self.segments if segment.role in roles)

    def with_segments(self, *segments: Segment) -> "Findings":
        """Add segments, or replace those of the same id.

        The liver grows to hold its lesions, and gives back what it took for one that no longer counts.
        """
        by_id = {segment.id: segment for segment in (*self.segments, *segments)}
        ordered = sorted(by_id.values(), key=lambda segment: (list(Role).index(segment.role), segment.number))
        findings = replace(self, segments=tuple(ordered))
        liver = _released(findings.liver, findings.lesions)
        findings = replace(self, segments=(liver, *ordered[1:]))
        organ = findings.organ
        if organ is liver.mask:
            return findings
        taken = organ.voxels > liver.mask.on(organ.grid)
        if liver.annexed is not None:
            taken |= liver.annexed.on(organ.grid)
        liver = replace(liver, mask=organ, annexed=_compact(organ.like(taken)))
        return replace(findings, segments=(liver, *ordered[1:]))

    def without(self, *segments: Segment) -> "Findings":
        """Remove the segments with the ids of these."""
        gone = {segment.id for segment in segments}
        return replace(self, segments=tuple(segment for segment in self.segments if segment.id not in gone))

    def with_notices(self, stage: str, notices: Iterable[Notice]) -> "Findings":
        """Replace the notices whose code starts with the name of `stage`."""
        kept = [notice for notice in self.notices if notice.code.split("-")[0] != stage]
        return replace(self, notices=(*kept, *notices))

    def save(self, folder: str | PathLike[str], **options: Any) -> None:
        """Write the segmentation, the label map and the reports. See `report.saving.save` for options."""
        from ..report.saving import save

        save(self, folder, **options)


def scan_digest(ct: Volume) -> str:
    """Return a fingerprint of a scan's HU, whatever its axis order, place, storage type or padding."""
    voxels = ct.canonical().voxels
    sample = np.rint(hounsfield(sparse_sample(voxels))).astype("<i2")
    return hashlib.sha256(repr(voxels.shape).encode() + sample.tobytes()).hexdigest()[:16]


def _released(liver: Segment, lesions: Iterable[Segment]) -> Segment:
    """Return the liver without the annexed voxels that none of these lesions holds."""
    if (annexed := liver.annexed) is None:
        return liver
    held = annexed.voxels & union_on(annexed.grid, (lesion.mask for lesion in lesions))
    freed = annexed.like(annexed.voxels > held)
    if not freed.voxels.any():
        return liver
    rest = liver.mask.voxels > freed.on(liver.mask.grid)
    if liver.edited:  # a lobe may have been added around the lesion since, and must get no hole
        rest |= liver.mask.voxels & _enclosed(rest)
    return replace(liver, mask=liver.mask.like(rest), annexed=_compact(annexed.like(held)))


def _enclosed(mask: np.ndarray) -> np.ndarray:
    """Return the voxels that have the mask on both sides along every axis."""
    enclosed = np.ones_like(mask)
    for axis in range(3):
        enclosed &= np.logical_or.accumulate(mask, axis)
        enclosed &= np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
    return enclosed


def _compact(mask: Volume) -> Volume | None:
    trimmed = mask.trimmed()
    return trimmed.like(trimmed.voxels.copy()) if trimmed.voxels.any() else None
