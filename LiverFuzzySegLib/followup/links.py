"""Which lesion of the prior each lesion is, and the reader's say in that. Only numpy is needed.

A lesion is the prior lesion of its own number, and any others that its `Link` names. One that the reader
drew, split off or merged since has no link, and is told by its place.
"""

import operator
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

import numpy as np

from ..core.volume import equivalent_radius_mm
from ..errors import InputError
from ..result.findings import LINK, Findings, LesionType, Role, Segment, State
from ..result.markers import as_marker, center_of, is_marker
from .history import Entry, History
from .views import VIEW, with_view_of

REACH_MM = 6.0  # the registration misses a lesion's centre by less


@dataclass(frozen=True)
class Link:
    """What a lesion's attribute says.

    Attributes
    ----------
    priors
        Its numbers on the prior.
    unlisted
        The prior shows it too, but did not count it.
    cut_off
        Much of it lies beyond the scan.
    stated
        The reader has linked or unlinked it.
    """

    priors: tuple[int, ...] = ()
    unlisted: bool = False
    cut_off: bool = False
    stated: bool = False

    @classmethod
    def of(cls, lesion: Segment) -> "Link | None":
        """Read the link of a lesion."""
        if (stored := lesion.attributes.get(LINK)) is None:
            return None
        try:
            return cls(**{**stored, "priors": tuple(map(operator.index, stored["priors"]))})
        except (KeyError, TypeError) as error:
            raise InputError(f"The link of {lesion.name} to the prior is damaged.") from error

    def on(self, lesion: Segment) -> Segment:
        """Return the lesion with this link."""
        return replace(lesion, attributes={**lesion.attributes, LINK: asdict(self)})


def unfollowed(lesion: Segment) -> Segment:
    """Return a lesion as it would be outside a follow-up."""
    return lesion.without_attributes(LINK, VIEW)


def expected_places(history: History) -> dict[int, np.ndarray]:
    """Return where the centre of each prior lesion lies on the present scan."""
    centers = np.reshape([entry.center_ras for entry in history.priors.values()], (-1, 3))
    return dict(zip(history.priors, history.deformation.to_moving(centers), strict=True))


def priors_of(lesions: Iterable[Segment], history: History) -> dict[int, tuple[int, ...]]:
    """Return the prior numbers of each lesion that counts and has voxels."""
    listed, priors, places = list(lesions), history.priors, expected_places(history)
    taken = {lesion.number for lesion in listed}.union(*((Link.of(each) or Link()).priors for each in listed))
    open_places = {number: place for number, place in places.items() if not priors[number].dropped}
    found = {}
    for lesion in (each for each in listed if each.counted and each.mask.voxels.any()):
        link = Link.of(lesion)
        numbers = {lesion.number, *(link.priors if link else ())} & priors.keys()
        if link is None and not numbers:
            center = center_of(lesion.mask)
            numbers = {
                number
                for number, place in open_places.items()
                if lesion.mask.holds(place) or np.linalg.norm(place - center) <= _reach_mm(priors[number])
            }
        if numbers:  # it may have been merged with another, whose segment is gone since
            numbers |= {number for number in open_places.keys() - taken if lesion.mask.holds(places[number])}
        found[lesion.number] = tuple(sorted(numbers))
    return found


def link(findings: Findings, number: int, prior_number: int | None) -> Findings:
    """Say that a lesion is a lesion of the prior, or with None that it was there but not listed.

    It takes the number and the marks of a prior lesion that was not seen. Otherwise it is merged or split.
    """
    history, lesion = _history_and_lesion(findings, number)
    if prior_number is not None and prior_number not in history.priors:
        numbers = ", ".join(map(str, history.priors)) or "none"
        raise InputError(f"The prior has no lesion {prior_number!r}. Its lesions are: {numbers}.")
    priors = priors_of(findings.with_role(Role.LESION), history).get(lesion.number, ())
    if prior_number is None and priors:
        raise InputError(f"{lesion.name} is linked to a lesion of the prior. Unlink it first.")
    added = () if prior_number is None else (int(prior_number),)
    cut_off = (Link.of(lesion) or Link()).cut_off
    stated = Link(tuple(sorted({*priors, *added})), unlisted=not added, cut_off=cut_off, stated=True)
    lesion = stated.on(replace(lesion, state=lesion.state if lesion.counted else State.UNREVIEWED))
    return settled(findings.with_segments(lesion), history, added)


def unlink(findings: Findings, number: int) -> Findings:
    """Say that a lesion is new. It gets a new number, and what it was taken for is then not seen."""
    history, lesion = _history_and_lesion(findings, number)
    priors = priors_of(findings.with_role(Role.LESION), history).get(lesion.number, ())
    new = Link(stated=True).on(replace(lesion, state=State.UNREVIEWED, target=False))
    if lesion.number in history.priors:
        new = replace(new, number=findings.next_lesion_number, own_name="", type=LesionType.NONE, note="")
    findings = settled(findings.without(lesion).with_segments(new), history, priors)
    markers = (each for each in findings.lesions if each.number == lesion.number and is_marker(each))
    return findings.with_segments(*(with_view_of(lesion, marker) for marker in markers))


def settled(findings: Findings, history: History, numbers: Iterable[int]) -> Findings:
    """Give each of these prior lesions' marks and number to its largest heir, or else to a marker."""
    scan, places, priors = findings.ct.canonical().grid, expected_places(history), history.priors
    lesions = {lesion.number: lesion for lesion in findings.with_role(Role.LESION)}
    heirs = priors_of(lesions.values(), history)
    for entry in sorted((priors[number] for number in numbers), key=lambda each: not each.target):
        number = entry.number
        seen = [lesions[each] for each in heirs if number in heirs[each] and not is_marker(lesions[each])]
        if not seen and number not in lesions and scan.voxel_at(places[number]):
            marker = Segment(Role.LESION, findings.liver.mask, number, **entry.marks)
            lesions[number] = Link((number,)).on(as_marker(marker, scan, places[number]))
        elif seen and all(each.number != number for each in seen):
            heir = max(seen, key=lambda each: (each.number not in priors, each.mask.volume_ml))
            replaced, links = lesions.pop(number, None), heirs[heir.number]
            heirs.pop(number, None)
            heir = replace(Link.of(heir) or Link(), priors=links).on(_with_marks(heir, replaced or entry))
            if heir.number not in priors:
                del lesions[heir.number], heirs[heir.number]
                heir = replace(with_view_of(replaced, heir) if replaced else heir, number=number)
            lesions[heir.number], heirs[heir.number] = heir, links
    return findings.without(*findings.with_role(Role.LESION)).with_segments(*lesions.values())


def _with_marks(lesion: Segment, earlier: Entry | Segment) -> Segment:
    """Fill in what the reader has not said of a lesion. A benign part does not make a merged one benign."""
    inherits_type = lesion.type is LesionType.NONE and not lesion.target
    kind = earlier.type if inherits_type or (earlier.target and lesion.type.is_benign) else lesion.type
    words = {name: getattr(lesion, name) or getattr(earlier, name) for name in ("own_name", "note", "target")}
    return replace(lesion, type=kind, **words)


def _reach_mm(entry: Entry) -> float:
    """Return the radius of a ball of a lesion's volume, or the registration's error if that is more."""
    return max(equivalent_radius_mm(entry.volume_ml or 0), REACH_MM)


def _history_and_lesion(findings: Findings, number: int) -> tuple[History, Segment]:
    if (history := History.of(findings)) is None:
        raise InputError("This result is no follow-up, so there is no prior to link a lesion to.")
    lesion = findings.lesion(number)
    if is_marker(lesion) or not lesion.mask.voxels.any():
        raise InputError(f"{lesion.name} has no outline. Choose the lesion that is seen on this scan.")
    return history, lesion
