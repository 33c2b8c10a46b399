"""Voxels that the worker keeps between requests. Losing them costs time and changes no result."""

import uuid
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.volume import Volume
from ..measurements import cache
from ..phases.aligned import aligned_volumes, with_aligned
from ..result import codec
from ..result.findings import Findings, PhaseScan, Role, Segment
from .differences import differences
from .erased import erased_places, places_tag, with_rejected
from .messages import (
    AlignedArgument,
    Changes,
    FindingsArgument,
    Key,
    LabelsArgument,
    MaskArgument,
    PriorArgument,
    RecordsArgument,
    Request,
    ScanArgument,
    SegmentArgument,
)


class Store:
    """The scan, its phases and the masks of the latest request."""

    def __init__(self) -> None:
        self._scan_key: Key = None
        self._checksum: Key = None
        self._scan: Volume | None = None
        self._prepared: Volume | None = None
        self._masks: dict[Key, Volume] = {}
        self._used: set[Key] = set()
        self._target: list[codec.Record] = []
        self._aligned: dict[Key, Volume] = {}
        self._phases: tuple[object, tuple[PhaseScan, ...]] = None, ()
        self._is_edit = False

    def held(self) -> frozenset[Key]:
        """Return the keys of what need not be sent again."""
        return frozenset([self._scan_key, (self._scan_key, self._checksum), *self._masks, *self._aligned])

    def resolve(self, request: Request) -> tuple[list[Any], dict[str, Any]]:
        """Return the arguments as the library takes them, and forget the masks that are not among them."""
        self._used, self._target, self._is_edit = set(), [], False
        args = [self._resolved(value) for value in request.args]
        kwargs = {name: self._resolved(value) for name, value in request.kwargs.items()}
        if self._used:
            self._masks = {key: self._masks[key] for key in self._used}
        return args, kwargs

    def changes(self, findings: Findings, into_blank: bool) -> Changes:
        """Return what must be written to make the request's segments hold `findings`, planning included."""
        from ..summary import up_to_date

        self._prepared = findings.ct  # the stages keep their own caches for this very object
        target = [] if into_blank else self._target
        erased = erased_places(target)
        findings = up_to_date(with_rejected(findings, erased))
        changes = differences(target, findings, places_tag(findings, erased), self._keep)
        return changes if self._is_edit else replace(changes, phases=aligned_volumes(findings))

    def _resolved(self, value: Any) -> Any:
        match value:
            case ScanArgument():
                return self._volume(value)
            case MaskArgument(parts):
                return _with_lesions(*(layer.like(layer.voxels == label).trimmed() for layer, label in parts))
            case LabelsArgument(scan, labels):
                from ..io.masks import placed_records

                return placed_records(labels, self._ct(scan))
            case RecordsArgument():
                return self._records(value)
            case AlignedArgument(phases):
                self._aligned = {key: volume or self._aligned[key] for key, volume in phases.values()}
                return {name: self._aligned[key] for name, (key, _volume) in phases.items()}
            case FindingsArgument(records, aligned):
                findings, self._is_edit = codec.decode(self._ct(records.scan), self._records(records)), True
                return self._rechecked(self._with_phases(findings, aligned))
            case PriorArgument(findings):
                return Store()._resolved(findings)
        return value

    def _with_phases(self, findings: Findings, aligned: AlignedArgument) -> Findings:
        """Give the findings the very phases that the last request had, for which the stages keep caches."""
        volumes = self._resolved(aligned)
        if (key := (list(self._aligned), findings.study)) != self._phases[0]:
            self._phases = key, with_aligned(findings, volumes).phases
        return replace(findings, phases=self._phases[1])

    def _rechecked(self, findings: Findings) -> Findings:
        """Renew the warnings about a liver that Segment Editor may have changed since they were stored."""
        from ..liver.checks import check_outline

        liver = findings.liver
        if not (liver.edited and liver.mask.voxels.any()):
            return findings
        key = "outline", self._scan_key, liver.place
        notices = cache.remembered(key, lambda: check_outline(findings.ct, liver.mask))
        renewed = findings.with_notices("liver", notices)
        return findings if set(renewed.notices) == set(findings.notices) else renewed

    def _volume(self, scan: ScanArgument) -> Volume:
        sent, known = scan.volume, self._scan if scan.key == self._scan_key else None
        if sent is not None and (
            known is None
            or (sent.voxels is not known.voxels and not np.array_equal(sent.voxels, known.voxels))
        ):
            known = sent
        assert known is not None
        if sent is not None:
            self._checksum = scan.checksum
        if known.source != scan.source:
            known = replace(known, source=scan.source)
        if known is not self._scan:
            self._scan_key, self._scan, self._prepared = scan.key, known, None
        return known

    def _ct(self, scan: ScanArgument) -> Volume:
        from ..anatomy.scan import prepare_ct

        volume = self._volume(scan)
        if self._prepared is None:
            self._prepared = prepare_ct(volume)
        return self._prepared

    def _records(self, argument: RecordsArgument) -> list[codec.Record]:
        layers: dict[int, list[SegmentArgument]] = {}
        for segment in argument.segments:
            if segment.key not in self._masks:
                layers.setdefault(id(segment.layer), []).append(segment)
        for sharing in layers.values():
            self._masks.update(_split(sharing, self._ct(argument.scan)))
        self._used.update(segment.key for segment in argument.segments)
        self._target = [
            codec.Record(each.id, each.name, self._masks[each.key], each.tags) for each in argument.segments
        ]
        return self._target

    def _keep(self, mask: Volume) -> Key:
        key = uuid.uuid4().hex
        self._masks[key] = mask
        return key


def _with_lesions(liver: Volume, *lesions: Volume) -> Volume:
    from ..io.liver_segment import liver_among

    beside = [lesion for lesion in lesions if lesion.shares_voxels_with(liver.grid)]
    records = [codec.Record(str(number), "Lesion", lesion) for number, lesion in enumerate(beside)]
    return liver_among([codec.Record("liver", "Liver", liver), *records])


def _split(sharing: list[SegmentArgument], ct: Volume) -> dict[Key, Volume]:
    """Cut the segments out of the layer that they share, in one pass, and put them on the CT's lattice."""
    from scipy import ndimage

    from ..imaging.resampling import resample_mask

    layer = sharing[0].layer
    assert layer is not None
    layer = layer.trimmed()
    labels = layer.voxels if layer.voxels.dtype.kind in "iu" else layer.voxels.astype(np.int32)
    boxes = ndimage.find_objects(labels, max(segment.label for segment in sharing))
    masks = {}
    for segment in sharing:
        part = layer.cropped(boxes[segment.label - 1] or (slice(0, 1),) * 3)
        grid = ct.grid.around(part.grid, margin_mm=part.spacing.max())
        if min(grid.shape) > 0:
            mask = Volume(resample_mask(part.like(part.voxels == segment.label), grid), grid.ijk_to_ras)
        else:
            mask = ct.like(np.zeros((1, 1, 1), bool))
        masks[segment.key] = Segment(Role.LIVER, mask).mask  # in the form that no later step copies
    return masks
