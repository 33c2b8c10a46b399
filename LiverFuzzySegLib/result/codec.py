"""Findings as named masks with tags: the one form that a scene and a `.seg.nrrd` both hold."""

import base64
import json
import math
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from urllib.parse import unquote

import numpy as np

from ..core.source import Notice
from ..core.volume import Volume, united
from ..errors import InputError
from ..settings import Settings
from . import appearance
from .findings import COUINAUD_NAMES, Findings, LesionType, Mark, Reading, Role, Segment, State, scan_digest

FORMAT = 2
SEGMENT_TAG = "LiverFuzzySeg.Segment"
FINDINGS_TAG = "LiverFuzzySeg.Findings"  # on the liver, so that undo restores it with the voxels
TERMINOLOGY_TAG = "TerminologyEntry"
MARK_TAG = "LiverFuzzySeg.Mark"  # from a DICOM SEG, which holds no other tag of ours

_PLAIN_FIELDS = (
    "role", "number", "own_name", "state", "target", "type", "note", "confidence", "cut", "calipers",
    "edited",
)  # fmt: skip
_SHARED_FIELDS = ("plan", "study", "history")
_HISTORY_CHECKSUM = "history_checksum"  # a changed figure of an earlier date could not be told otherwise
_LESION_WORDS = (
    "lesion|tumou?r|mass|nodule|cyst|met|metastas[ie]s|neoplasm(,?.(primary|secondary|metastatic))?|gtv|hcc|fnh|"
    "(hepatocellular.|cholangio)?carcinoma|ha?emangioma|adenoma"
)
_ROLE_NAMES = {
    Role.LIVER: r"liver",
    Role.LESION: rf"((liver|hepatic).)?({_LESION_WORDS})s?([ _-]?\d+)?",
    Role.PORTAL: r"portal.?veins?(.and.splenic.vein)?",
    Role.HEPATIC: r"hepatic.?veins?",
    Role.VESSELS: r"(liver.)?vessels?",
    Role.COUINAUD: rf"couinaud ({'|'.join(COUINAUD_NAMES)})",
}
_STATE_NAMES = {"lesion": State.ACCEPTED, "suggestion": State.SUGGESTED, "rejected": State.REJECTED}
_DAMAGED_LIVER = "The LiverFuzzySeg tags of the liver are damaged."
_TYPE_NAMES = {
    "cyst": LesionType.CYST,
    "haemangioma": LesionType.HAEMANGIOMA,
    "hemangioma": LesionType.HAEMANGIOMA,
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
        own |= {"features": dict(segment.features), "attributes": dict(segment.attributes)}
        tags = {
            TERMINOLOGY_TAG: appearance.terminology(segment),
            SEGMENT_TAG: _to_tag({**own, "digest": segment.digest}),
        }
        if segment.role is Role.LIVER:
            notices = [asdict(notice) for notice in findings.notices]
            shared: dict[str, Any] = {"settings": asdict(findings.settings), "notices": notices}
            shared |= {name: dict(getattr(findings, name)) for name in _SHARED_FIELDS}
            shared["reading"] = asdict(findings.reading)
            if findings.history:
                shared[_HISTORY_CHECKSUM] = _checksum(shared["history"])
            if segment.annexed is not None:
                shared["annexed"] = _packed(findings.ct, segment.annexed)
            tags[FINDINGS_TAG] = _to_tag({"format": FORMAT, "scan": scan_digest(findings.ct), **shared})
        records.append(Record(segment.id, segment.name, segment.mask, tags, appearance.color(segment)))
    return records


def decode(ct: Volume, records: Iterable[Record]) -> Findings:
    """Return the findings that some records hold. See `decode_segments` for which of them count."""
    listed = list(records)
    shared = _shared(listed)
    by_id: dict[str, Segment] = {}
    for segment in decode_segments(listed).values():
        by_id[segment.id] = _united(ct, by_id[segment.id], segment) if segment.id in by_id else segment
    if Role.LIVER not in by_id:
        names = ", ".join(repr(record.name) for record in listed) or "none"
        raise InputError(f"No segment is the liver. Name one 'Liver'; the segments are: {names}.")
    try:
        notices = tuple(Notice(**notice) for notice in shared.get("notices", ()))
        settings = Settings.of(**shared.get("settings", {}))  # format 1 lacks `starts`, and used its default
    except TypeError as error:
        raise InputError(_DAMAGED_LIVER) from error
    liver = by_id.pop(Role.LIVER)
    if "annexed" in shared and not is_of_another_scan(ct, listed):
        liver = replace(liver, annexed=_unpacked(ct, shared["annexed"]))
    bare = Findings(ct, (), settings, notices, **{name: shared.get(name, {}) for name in _SHARED_FIELDS})
    findings = replace(bare, reading=_reading(shared)).with_segments(liver, *by_id.values())
    if findings.liver is liver or liver.digest == _liver_tag(listed, SEGMENT_TAG).get("digest"):
        return findings
    # An editor may have cut the lesions out of this liver, and then what it takes back is its own.
    return findings.with_segments(replace(findings.liver, annexed=liver.annexed))


def is_of_another_scan(ct: Volume, records: Iterable[Record]) -> bool:
    """Tell whether some records say that they were made on other voxels than those of `ct`."""
    return _liver_tag(records, FINDINGS_TAG).get("scan") not in (None, scan_digest(ct))


def decode_segments(records: list[Record], *, check_voxels: bool = True) -> dict[str, Segment]:
    """Return the segment for each record's id.

    A tag gives the role. A segment without one (drawn in Segment Editor, or from another program)
    takes it from its name or terminology, and one that is none of ours is left out. A new or
    copied lesion gets the number in its name if that is free, and else one that no date has used.
    Without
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
            highest = 1 + max(highest, _shared(records).get("history", {}).get("last_number", 0))
            segments[key] = replace(lesion, number=highest, edited=True)
        taken.add(lesion.number)
    return segments


def description(segment: Segment) -> str:
    """Return, say, ``Target, metastasis``: what `MARK_TAG` may hold."""
    words = [Mark.TARGET] * segment.target + [segment.type] * (segment.type is not LesionType.NONE)
    return ", ".join(words).capitalize()


def roles_named(name: str) -> list[Role]:
    """Return the roles that a name stands for: one or none."""
    return [role for role, pattern in _ROLE_NAMES.items() if re.fullmatch(pattern, name, re.IGNORECASE)]


def _tagged(record: Record, check_voxels: bool) -> Segment:
    stored = _from_tag(record, SEGMENT_TAG)
    try:
        digest = stored.pop("digest")
        if "mark" in stored:  # format 1
            stored |= _described(Mark(stored.pop("mark")))
        stored.update(
            role=Role(stored["role"]), state=State(stored["state"]), type=LesionType(stored["type"])
        )
        stored["calipers"] = tuple(tuple(point) for point in stored["calipers"])
        segment = _named(Segment(mask=record.mask, **stored), record.name)
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(record) from error
    if check_voxels and segment.digest != digest:  # the calipers belong to the outline as it was
        state = State.UNREVIEWED if segment.role is Role.LIVER else segment.state
        return replace(segment, state=state, edited=True, calipers=())
    return segment


def _foreign(record: Record) -> Segment | None:
    name = record.name.strip()
    roles = roles_named(name) + appearance.roles_coded(record.tags.get(TERMINOLOGY_TAG, ""))
    if not roles:
        return None
    number = 0
    if roles[0] is Role.COUINAUD:
        number = [each.upper() for each in COUINAUD_NAMES].index(name.split()[1].upper()) + 1
    elif roles[0] is Role.LESION and (digits := re.search(r"\d+$", name)):
        number = int(digits[0])
    said = _described(record.tags.get(MARK_TAG, ""))
    return _named(Segment(roles[0], record.mask, number, edited=True, **said), name)


def _described(text: str) -> dict[str, Any]:
    """Return the fields of a segment that a mark or a `description` stands for."""
    words = text.lower().split(", ")
    kind = next((kind for kind in LesionType if kind in words), LesionType.NONE)
    return {"target": Mark.TARGET in words and not kind.is_benign, "type": kind}


def _reading(shared: Mapping[str, Any]) -> Reading:
    try:
        return Reading(**{name: str(text) for name, text in shared.get("reading", {}).items()})
    except (AttributeError, TypeError) as error:
        raise InputError(_DAMAGED_LIVER) from error


def _named(segment: Segment, name: str) -> Segment:
    """Give a segment its name. A lesion that is newly called by a state or a benign type becomes that."""
    word = re.fullmatch(r"(?:liver.)?([a-z]+?)s?[ _-]?\d*", name.strip().lower())
    if word and segment.role is Role.LESION and name != segment.name:
        state = _STATE_NAMES.get(word[1])
        if word[1] in _TYPE_NAMES:
            state = segment.state if segment.counted else State.ACCEPTED
            segment = replace(segment, target=False, type=_TYPE_NAMES[word[1]], state=state)
        elif state is not None and not (state is State.ACCEPTED and segment.counted):
            segment = replace(segment, target=False, type=LesionType.NONE, state=state)
    return replace(segment, own_name="" if name == segment.default_name else name)


def _shared(records: Iterable[Record]) -> dict[str, Any]:
    """Return what the liver's tag says of the whole result."""
    shared = _liver_tag(records, FINDINGS_TAG)
    if isinstance(stored := shared.get("format", FORMAT), int) and stored > FORMAT:
        raise InputError("This segmentation was saved by a newer LiverFuzzySeg. Update to open it.")
    history = shared.get("history", {})
    if shared.get(_HISTORY_CHECKSUM) != (None if history == {} else _checksum(history)):
        raise InputError("The earlier dates in this segmentation are damaged.")
    if not (
        isinstance(stored, int) and all(isinstance(shared.get(name, {}), dict) for name in _SHARED_FIELDS)
    ):
        raise InputError(_DAMAGED_LIVER)
    return shared


def _checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content, default=float).encode())


def _liver_tag(records: Iterable[Record], tag: str) -> dict[str, Any]:
    return next((_from_tag(each, tag) for each in records if {FINDINGS_TAG, tag} <= each.tags.keys()), {})


def _packed(ct: Volume, mask: Volume) -> dict[str, Any]:
    """Return a canonical mask as JSON values: its box in the canonical scan, and its deflated bits."""
    first = np.rint(ct.canonical().grid.to_index(mask.ijk_to_ras[:3, 3])).astype(int)
    bits = base64.b64encode(zlib.compress(np.packbits(mask.voxels).tobytes())).decode()
    return {"box": np.column_stack([first, first + mask.voxels.shape]).tolist(), "bits": bits}


def _unpacked(ct: Volume, packed: Mapping[str, Any]) -> Volume:
    try:
        grid = ct.canonical().grid.cropped(tuple(slice(*ends) for ends in packed["box"]))
        bits = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(packed["bits"])), np.uint8))
        return Volume(bits[: math.prod(grid.shape)].reshape(grid.shape).view(bool), grid.ijk_to_ras)
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise InputError(_DAMAGED_LIVER) from error


def _united(ct: Volume, first: Segment, second: Segment) -> Segment:
    return replace(first, mask=united(ct.canonical().grid, first.mask, second.mask), edited=True)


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
