"""What the estimate of the liver leaves in doubt, and how the reader is told."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..anatomy.coarse import FACE_MM2, GRID_MM
from ..core.source import Notice
from ..core.volume import Volume, share_within, union_on
from ..imaging import filters, morphology
from ..imaging.grading import ramp
from ..imaging.resampling import resample
from ..result.findings import Findings, Role, Segment, State
from .estimate import Estimate

_LEAST_CERTAINTY = 0.87  # nine in ten good outlines have more; nearly all with a Dice under 0.88, less
_LEAST_CHANCE = 0.08
_MERGING_CHANCE = 0.3  # of a mass that merges into the liver, however unusual its place
_OPEN_MM2, _OPEN_SHARE = (50, 250), (0.15, 0.5)  # of its contact, which a fat plane would close
_BRIGHT_SHARE = 0.4  # most of what is bright beside the liver is a kidney, the heart or a vein
_RADIUS_MM, _THICK = 7.6, 0.45  # the walls of the trunk and of the gut are thinner
_LEAST_ML = 3.0  # its volume times its chance
_UNLIKE_SPREADS = 2.0  # what measures like the parenchyma is no tumour that a reader could see
_SEAM_MM = 5.1
_MOST_MASSES = 2
_UNSURE = Notice(
    "outline-unsure",
    "The liver's border is indistinct in places. Check its outline.",
)


def notices_of(estimate: Estimate) -> tuple[Notice, ...]:
    """Return a warning if the mean chance of what was taken for liver is low."""
    certainty = np.average(estimate.chance, weights=estimate.chance * estimate.block.sizes)
    return (_UNSURE,) if certainty < _LEAST_CERTAINTY else ()


def doubtful_masses(ct: Volume, estimate: Estimate, liver: Volume) -> list[Segment]:
    """Return the masses against the liver that may be its tumours, as suggestions without a number."""
    block, evidence = estimate.block, estimate.second_evidence[0]
    chance = np.maximum(estimate.chance, _MERGING_CHANCE * _merging(estimate)) * (1 - estimate.foreign)
    chance *= np.where(evidence["excess"] > 0, _BRIGHT_SHARE, 1)
    possible = (abs(evidence["excess"]) > _UNLIKE_SPREADS * block.spread_hu) & (evidence["thick"] > _THICK)
    tissue = morphology.closing(block.regions.paint(possible & (chance > _LEAST_CHANCE)), GRID_MM, GRID_MM)
    thick = morphology.opening(tissue & ~estimate.organ, GRID_MM, _RADIUS_MM)
    organ, chances, masses = block.scan.like(estimate.organ), block.scan.like(block.regions.paint(chance)), []
    for piece in morphology.pieces_of(block.scan.like(thick).trimmed()):
        grid = block.grid.around(piece.grid, 2 * _SEAM_MM)
        near = morphology.dilate(piece.on(grid), GRID_MM, _SEAM_MM)
        confidence = round(float(chances.on(piece.grid)[piece.voxels].mean()), 2)
        if confidence * piece.volume_ml >= _LEAST_ML and (near & organ.on(grid)).any():
            # It reaches up to the liver, so that the two are one organ once it is accepted.
            seamed = morphology.closing(piece.on(grid) | organ.on(grid), GRID_MM, _SEAM_MM) & near
            place, shape = ct.grid.around(grid), filters.gaussian(seamed, GRID_MM, GRID_MM)
            mask = (resample(Volume(shape, grid.ijk_to_ras), place) > 0.4) & ~liver.on(place)
            mass = Volume(morphology.largest_component(mask), place.ijk_to_ras)
            masses.append(Segment(Role.LESION, mass, state=State.SUGGESTED, confidence=confidence))
    return sorted(masses, key=lambda each: -each.mask.volume_ml * (each.confidence or 0))[:_MOST_MASSES]


def _merging(estimate: Estimate) -> np.ndarray:
    """Return from 0 to 1 how widely and openly the mass of each region touches the liver."""
    masses = estimate.masses
    faces, open_faces = masses.open_contact(masses.mean(estimate.chance) > 0.5)
    merging = ramp(open_faces * FACE_MM2, *_OPEN_MM2) * ramp(open_faces / np.maximum(faces, 1), *_OPEN_SHARE)
    return merging[masses.rimmed]


def masses_of(findings: Findings | None) -> list[Segment]:
    """Return the suggestions that lie mostly outside the liver, which no search within it finds again."""
    if findings is None:
        return []
    suggestions = (each for each in findings.with_role(Role.LESION) if each.state is State.SUGGESTED)
    return [each for each in suggestions if share_within(each.mask, [findings.liver.mask]) < 0.5]


def with_suggestions(findings: Findings, masses: Iterable[Segment]) -> Findings:
    """Offer the masses that the liver and its lesions do not hold already. Accepting one takes it in."""
    taken = [findings.organ, *(each.mask for each in findings.with_role(Role.LESION))]
    for mass in masses:
        if mass.mask.voxels.any() and share_within(mass.mask, taken) < 0.5:
            free = mass.mask.like(mass.mask.voxels & ~union_on(mass.mask.grid, taken[1:]))
            findings = findings.with_segments(replace(mass, mask=free, number=findings.next_lesion_number))
    return findings
