"""Keeping each lesion's figures with it, for as long as they are true. Only measuring needs numba."""

import json
import zlib
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core.threads import map_threads
from ..result.findings import Findings, Role, Segment
from .scans import absent_phases, used_records

_KEY = "enhancement"


def lesion_enhancement(findings: Findings, lesion: Segment) -> dict[str, Any] | None:
    """Return a lesion's figures, or None with one phase, or if a new outline lacks the other scans."""
    if len(used_records(findings)) < 2 or not lesion.mask.voxels.any():
        return None
    if (stored := lesion.attributes.get(_KEY, {})).get("of") == _fingerprint(findings, lesion):
        return stored["figures"]
    if absent_phases(findings):
        return None
    from .curves import measure_enhancement

    return measure_enhancement(findings, lesion)


def with_enhancement(findings: Findings) -> Findings:
    """Store the figures of every lesion with it, so that they outlast the other scans."""
    renewed, lesions = [], findings.with_role(Role.LESION)
    for lesion, figures in zip(
        lesions, map_threads(partial(lesion_enhancement, findings), lesions), strict=True
    ):
        if figures is not None:
            stored = {"of": _fingerprint(findings, lesion), "figures": figures}
            if stored != lesion.attributes.get(_KEY):
                renewed.append(replace(lesion, attributes={**lesion.attributes, _KEY: stored}))
    return findings.with_segments(*renewed) if renewed else findings


def _fingerprint(findings: Findings, lesion: Segment) -> int:
    """Return a checksum of what the figures were measured on: the outline, its place, and the scans."""
    first = np.rint(findings.ct.canonical().grid.to_index(lesion.mask.ijk_to_ras[:3, 3])).astype(int)
    scans = [
        (name, each.digest, each.shift_mm, each.liver_hu) for name, each in used_records(findings).items()
    ]
    return zlib.crc32(json.dumps([lesion.digest, first.tolist(), scans]).encode())
