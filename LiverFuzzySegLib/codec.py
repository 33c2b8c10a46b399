"""Findings as named masks with tags: the one form that a scene and a `.seg.nrrd` both hold."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from . import appearance
from .errors import InputError
from .findings import NUMERALS, Findings, Mark, Role, Segment, State
from .settings import Settings
from .source import Notice
from .volume import Volume, union_on

FORMAT = 1
SEGMENT_TAG = "LiverFuzzySeg.Segment"
FINDINGS_TAG = "LiverFuzzySeg.Findings"  # on the liver, so that undo restores it with the voxels
TERMINOLOGY_TAG = "TerminologyEntry"

_PLAIN_FIELDS = ("role", "number", "state", "mark", "confidence", "cut", "calipers", "edited")
_ROLE_NAMES = {
    Role.LIVER: r"liver",
    Role.LESION: r"(liver.)?(lesion|tumou?r|mass|metastasis|cyst)s?([ _-]?\d+)?",
    Role.PORTAL: r"portal.?vein",
    Role.HEPATIC: r"hepatic.?veins?",
    Role.VESSELS: r"(liver.)?vessels?",
    Role.COUINAUD: rf"couinaud ({'|'.join(NUMERALS)})",
}


@dataclass(frozen=True, eq=False)
class Record:
    """A segment as Slicer sees it. Its mask is on the CT's lattice, in any crop and axis order."""

    id: str
    name: str
    mask: Volume
    tags: Mapping[str, str] = field(default_factory=dict)
    color: appearance.Color = (0.5, 0.5, 0.5)


def encode(findings: Findings) -> list[Record]:
    """Return a record for each segment."""
    records = []
    for segment in findings.segments:
        own = {name: getattr(segment, name) for name in _PLAIN_FIELDS}
        tags = {
            TERMINOLOGY_TAG: appearance.terminology(segment),
            SEGMENT_TAG: _to_tag({**own, "features": dict(segment.features), "digest": segment.digest}),
        }
        if segment.role is Role.LIVER:
            notices = [asdict(notice) for notice in findings.notices]
            shared = {"settings": asdict(findings.settings), "notices": notices, "plan": dict(findings.plan)}
            tags[FINDINGS_TAG] = _to_tag({"format": FORMAT, **shared})
        records.append(Record(segment.id, segment.name, segment.mask, tags, appearance.color(segment)))
    return records


def decode(ct: Volume, records: Iterable[Record]) -> Findings:
    """Return the findings that some records hold. See `decode_segments` for which of them count."""
    listed = list(records)
    shared = next((_from_tag(each, FINDINGS_TAG) for each in listed if FINDINGS_TAG in each.tags), {})
    if shared.get("format", FORMAT) > FORMAT:
        raise InputError("This segmentation was saved by a newer LiverFuzzySeg. Update to open it.")
    by_id: dict[str, Segment] = {}
    for segment in decode_segments(listed).values():
        by_id[segment.id] = _united(ct, by_id[segment.id], segment) if segment.id in by_id else segment
    if Role.LIVER not in by_id:
        names = ", ".join(repr(record.name) for record in listed) or "none"
        raise InputError(f"No segment is the liver. Name one 'Liver'; the segments are: {names}.")
    notices = tuple(Notice(**notice) for notice in shared.get("notices", ()))
    settings = Settings.of(**shared.get("settings", {}))
    return Findings(ct, (), settings, notices, shared.get("plan", {})).with_segments(*by_id.values())


def decode_segments(records: list[Record], *, check_voxels: bool = True) -> dict[str, Segment]:
    """Return the segment for each record's id.

    A tag gives the role. A segment without one (drawn in Segment Editor, or from another program)
    takes it from its name or terminology, and one that is none of ours is left out. A new or
    copied lesion gets the number in its name if that is free, and else the next one. Without
    `check_voxels` the masks may be placeholders, and no edit by another program is looked for.
    """
    segments: dict[str, Segment] = {}
    for record in sorted(records, key=lambda record: SEGMENT_TAG not in record.tags):
        if segment := _tagged(record, check_voxels) if SEGMENT_TAG in record.tags else _foreign(record):
            segments[record.id] = segment
    lesions = {key: segment for key, segment in segments.items() if segment.role is Role.LESION}
    taken, highest = {0}, max((lesion.number for lesion in lesions.values()), default=0)
    for key, lesion in lesions.items():
        if lesion.number in taken:
            highest += 1
            segments[key] = replace(lesion, number=highest, edited=True)
        taken.add(lesion.number)
    return segments


def _tagged(record: Record, check_voxels: bool) -> Segment:
    stored = _from_tag(record, SEGMENT_TAG)
    try:
        digest = stored.pop("digest")
        stored.update(role=Role(stored["role"]), state=State(stored["state"]), mark=Mark(stored["mark"]))
        stored["calipers"] = tuple(tuple(point) for point in stored["calipers"])
        segment = _named(Segment(mask=record.mask, **stored), record.name)
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(record) from error
    if check_voxels and segment.digest != digest:  # the calipers belong to the outline as it was
        return replace(segment, edited=True, calipers=())
    return segment


def _foreign(record: Record) -> Segment | None:
    name = record.name.strip()
    roles = [role for role, pattern in _ROLE_NAMES.items() if re.fullmatch(pattern, name, re.IGNORECASE)]
    roles += appearance.roles_coded(record.tags.get(TERMINOLOGY_TAG, ""))
    if not roles:
        return None
    number = 0
    if roles[0] is Role.COUINAUD:
        number = NUMERALS.index(name.split()[1].upper()) + 1
    elif roles[0] is Role.LESION and (digits := re.search(r"\d+$", name)):
        number = int(digits[0])
    return _named(Segment(roles[0], record.mask, number, edited=True), name)


def _named(segment: Segment, name: str) -> Segment:
    return segment if name == segment.default_name else replace(segment, own_name=name)


def _united(ct: Volume, first: Segment, second: Segment) -> Segment:
    scan = ct.canonical().grid
    grid = scan.cropped(scan.box_around([first.mask.grid.corners(), second.mask.grid.corners()]))
    return replace(
        first, mask=Volume(union_on(grid, [first.mask, second.mask]), grid.ijk_to_ras), edited=True
    )


def _to_tag(content: dict[str, Any]) -> str:
    # Slicer separates tags with "|", and NRRD gives a backslash and ":=" meanings of its own.
    text = json.dumps(content, separators=(",", ":"), default=float)
    return re.sub(r"[%|\\=]", lambda found: f"%{ord(found[0]):02X}", text)


def _from_tag(record: Record, tag: str) -> dict[str, Any]:
    try:
        return dict(json.loads(unquote(record.tags[tag])))
    except (TypeError, ValueError) as error:
        raise _damaged(record) from error


def _damaged(record: Record) -> InputError:
    return InputError(f"The LiverFuzzySeg tags of the segment {record.name!r} are damaged.")
