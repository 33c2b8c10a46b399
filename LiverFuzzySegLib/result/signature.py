"""A signature holds for as long as the findings are what was signed, whoever or whatever changes them.

It guards against oversights, not against forgery.
"""

import hashlib
import json
from dataclasses import asdict, replace
from enum import StrEnum
from typing import Any

import numpy as np

from ..core.grid import Grid
from ..settings import Settings
from .findings import Findings, Segment, scan_digest

_SIGNED_FIELDS = ("id", "name", "state", "target", "type", "note", "calipers")


class Signature(StrEnum):
    """Whether the reader has signed the findings as they are now."""

    UNSIGNED = "unsigned"
    SIGNED = "signed"
    WITHDRAWN = "withdrawn"


def signature_of(findings: Findings) -> Signature:
    """Tell whether the findings were signed, and have changed since."""
    if not (signed := findings.reading.fingerprint):
        return Signature.UNSIGNED
    return Signature.SIGNED if signed == fingerprint(findings) else Signature.WITHDRAWN


def fingerprint(findings: Findings) -> str:
    """Return a digest of the scan, the outlines and all that is said of them, which saving leaves alone.

    The warnings are no part of it: they follow from the rest, and are renewed on opening.
    """
    scan = findings.ct.canonical().grid
    content = [
        scan_digest(findings.ct),
        scan.spacing.astype(np.float32).round(2).tolist(),
        [_content(segment, scan) for segment in findings.segments],
        [dict(each) for each in (findings.plan, findings.study, findings.history)],
        {
            name: value
            for name, value in asdict(findings.settings).items()
            if value != getattr(Settings, name)
        },
        asdict(replace(findings.reading, fingerprint="")),
    ]
    as_stored = json.loads(json.dumps(content, default=float))
    return hashlib.sha256(json.dumps(as_stored, sort_keys=True).encode()).hexdigest()[:32]


def _content(segment: Segment, scan: Grid) -> list[Any]:
    corner = np.rint(scan.to_index(segment.mask.ijk_to_ras[:3, 3])).astype(int).tolist()
    outline = [segment.digest, corner] if segment.mask.voxels.any() else None
    return [outline, dict(segment.attributes), *(getattr(segment, name) for name in _SIGNED_FIELDS)]
