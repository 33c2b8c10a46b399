"""The aligned phases as plain volumes, for a viewer to show and to hand back. It needs only numpy."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..core.volume import Volume
from ..result.findings import Findings, PhaseScan
from .scans import ScanRecord, used_records

NOT_SCANNED_HU = -2048


def aligned_volumes(findings: Findings) -> dict[str, Volume]:
    """Return the other phases by their names, in the CT's space, and black where they were not scanned."""
    return {
        each.name: each.hu.like(np.where(each.covered.voxels, each.hu.voxels, np.int16(NOT_SCANNED_HU)))
        for each in findings.phases
    }


def with_aligned(findings: Findings, volumes: Mapping[str, Volume]) -> Findings:
    """Give reopened findings back their `aligned_volumes`. Those that they did not use are passed over."""
    records = [each for name, each in used_records(findings).items() if name in volumes and not each.is_ct]
    return replace(findings, phases=tuple(phase_scan(each, volumes[str(each.phase)]) for each in records))


def phase_scan(record: ScanRecord, volume: Volume) -> PhaseScan:
    """Fill what was not scanned with the HU of parenchyma, so that the end of a scan is no edge."""
    volume = volume.canonical()
    covered = volume.voxels > NOT_SCANNED_HU
    hu = np.where(covered, volume.voxels, np.int16(round(record.liver_hu or 0)))
    return PhaseScan(str(record.phase), volume.like(hu), volume.like(covered))
