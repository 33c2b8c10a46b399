"""What a second run takes over from the first when it lacks some of the scans, and so sees less."""

from dataclasses import replace

from ..core.volume import union_on
from ..measurements.distances import shared_voxels
from ..result.findings import VESSEL_ROLES, Findings, Role, Segment


def with_earlier_lesions(previous: Findings, fresh: Findings) -> Findings:
    """Put the earlier lesions that still lie in the liver in place of those that were detected there."""
    earlier = [
        each
        for each in previous.with_role(Role.LESION)
        if not each.decided and shared_voxels(each.mask, fresh.liver.mask)
    ]
    found = fresh.with_role(Role.LESION)
    new = [each for each in found if not any(shared_voxels(each.mask, old.mask) for old in earlier)]
    numbered = (replace(each, number=number) for number, each in enumerate((*earlier, *new), 1))
    return fresh.without(*found).with_segments(*numbered)


def earlier_veins(previous: Findings, fresh: Findings) -> list[Segment]:
    """Return the earlier veins, outside the lesions that count now."""
    counted = [each.mask for each in fresh.lesions]
    return [
        replace(each, mask=each.mask.like(each.mask.voxels > union_on(each.mask.grid, counted)))
        for each in previous.with_role(*VESSEL_ROLES)
    ]
