"""What a result remembers of earlier dates: figures and intervals, but no calendar date and no identifier."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from ..errors import InputError
from ..imaging.deformation import Deformation
from ..result.findings import Findings, LesionType, Point, scan_digest


class Status(StrEnum):
    """How a lesion relates to those of the date before."""

    PERSISTING = "persisting"
    NEW = "new"
    MERGED = "merged"
    SPLIT = "split"
    NOT_SEEN = "not seen"
    OUTSIDE = "outside the scan"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One lesion on one date.

    Attributes
    ----------
    links
        The numbers that it had on the date before.
    long_mm, volume_ml
        0 for a marker, and None if it could not be measured.
    dropped
        The reader has rejected or deleted it, so it is not looked for again.
    """

    number: int
    status: Status
    links: tuple[int, ...]
    center_ras: Point
    long_mm: float | None
    volume_ml: float | None
    reviewed: bool
    dropped: bool = False
    own_name: str
    target: bool
    type: LesionType
    note: str

    @property
    def name(self) -> str:
        """The name to show."""
        return self.own_name or f"Lesion {self.number}"

    @property
    def marks(self) -> dict[str, Any]:
        """What the reader has said of it, as fields of a segment."""
        return {name: getattr(self, name) for name in ("own_name", "target", "type", "note")}


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One date. `day` counts from the baseline, and is None once an interval is unknown."""

    day: int | None
    phase: str | None
    slice_mm: float
    measurable_from_mm: float
    lesions: tuple[Entry, ...]


@dataclass(frozen=True, kw_only=True)
class History:
    """The content of `Findings.history`.

    Attributes
    ----------
    visits
        The earlier dates, from the baseline to the prior.
    day
        Of the present scan.
    baseline, prior
        The digests of those scans.
    last_number
        The highest number that a lesion or a suggestion has had.
    deformation
        From the prior to the present scan.
    """

    visits: tuple[Visit, ...]
    day: int | None
    baseline: str
    prior: str
    last_number: int
    deformation: Deformation

    @classmethod
    def of(cls, findings: Findings) -> "History | None":
        """Read the history of a result, which has none unless it is a follow-up."""
        if not (stored := dict(findings.history)):
            return None
        try:
            stored["visits"] = tuple(map(_visit, stored["visits"]))
            stored["deformation"] = Deformation.from_json(stored["deformation"])
            return cls(**stored)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("The earlier dates in this segmentation are damaged.") from error

    @classmethod
    def after(cls, prior: Findings, visit: Visit, deformation: Deformation, days: int | None) -> "History":
        """Return the history of the scan that follows a prior, whose own figures are `visit`."""
        earlier, digest = cls.of(prior), scan_digest(prior.ct)
        return cls(
            visits=(*(earlier.visits if earlier else ()), visit),
            day=None if days is None or visit.day is None else visit.day + days,
            baseline=earlier.baseline if earlier else digest,
            prior=digest,
            last_number=prior.next_lesion_number - 1,
            deformation=deformation,
        )

    @property
    def priors(self) -> dict[int, Entry]:
        """The lesions of the date before, by number."""
        return {entry.number: entry for entry in self.visits[-1].lesions}

    @property
    def interval(self) -> int | None:
        """The days since the prior."""
        before = self.visits[-1].day
        return None if self.day is None or before is None else self.day - before

    def to_json(self) -> dict[str, Any]:
        """Undo `of`."""
        visits = [asdict(visit) for visit in self.visits]
        return {**vars(self), "visits": visits, "deformation": self.deformation.to_json()}


def deformation_of(findings: Findings) -> Deformation | None:
    """Return the map from the prior scan to that of a follow-up, or None for any other result."""
    history = History.of(findings)
    return history.deformation if history else None


def _visit(stored: dict[str, Any]) -> Visit:
    return Visit(**{**stored, "lesions": tuple(map(_entry, stored["lesions"]))})


def _entry(stored: dict[str, Any]) -> Entry:
    kinds = {"status": Status, "type": LesionType, "links": tuple, "center_ras": tuple}
    return Entry(**{**stored, **{name: kind(stored[name]) for name, kind in kinds.items()}})
