"""The vessel stage: from the parenchyma model to the portal and hepatic trees on the CT's lattice."""

from collections.abc import Sequence

import numpy as np

from ..anatomy.cava import Cava, draw_cava
from ..anatomy.hilum import Hilum, find_hilum
from ..anatomy.parenchyma import Parenchyma
from ..anatomy.survey import Anatomy
from ..core.source import Notice
from ..core.threads import together
from ..core.volume import Volume
from ..imaging import morphology
from ..imaging.resampling import union_resampled
from ..result.findings import Segment
from ..settings import Settings
from .blood import Blood, find_blood
from .evidence import sheet_zone, weigh_evidence
from .lookalikes import deposits
from .outlines import outline
from .trees import HEPATIC, PORTAL, grow_trees

_MOUTHS_MM = 26.0  # around the point at which the hepatic veins meet
_OUTSIDE_MM = 10.0  # further from the liver lies the heart
_SLOT_MM = 5.1  # half the width of a vein that an outline has left out
_SLOTS_REACH_MM = 50.0
_CAVA_LENGTH_MM = 80.0  # along which accessory veins join it
_LEAST_TREE_SHARE = 0.08  # of the veins within the liver, the cava aside

_NOT_ENHANCED = Notice(
    "vessels-not-enhanced",
    "The liver's veins are not enhanced in this scan, so no vessels were segmented. "
    "They need a portal venous phase.",
)
_MISSING_TREE = {
    PORTAL: Notice(
        "vessels-no-portal",
        "Little or nothing of the portal vein could be followed into the liver. Check it for thrombus, "
        "and check that none of its branches is shown as a hepatic vein.",
    ),
    HEPATIC: Notice(
        "vessels-no-hepatic",
        "Little or nothing of the hepatic veins was found. They may not be enhanced yet in this phase.",
    ),
}


def extract_vessels(
    ct: Volume, parenchyma: Parenchyma, anatomy: Anatomy, lesions: Sequence[Segment], settings: Settings
) -> tuple[list[Segment], list[Notice]]:
    """Return the vein segments that are not empty, and what the reader should know about them.

    The segments overlap neither each other nor the `lesions`. Their trunks run on beyond the liver.
    """
    grid, inside = parenchyma.grid, parenchyma.inside
    cava, lesional = together(
        lambda: draw_cava(anatomy.cava, Volume(parenchyma.hu, grid.ijk_to_ras), inside),
        lambda: union_resampled(grid, (each.mask for each in lesions)),
    )
    hilum, mouths = together(
        lambda: find_hilum(parenchyma, cava, lesional), lambda: _mouths(parenchyma, cava)
    )
    if (blood := _blood(parenchyma, cava, hilum, mouths, lesional, settings)) is None:
        return [], [_NOT_ENHANCED]
    trees = grow_trees(parenchyma, blood, cava, hilum, settings)
    counts = np.bincount(trees.labels[inside & ~cava.mask & (trees.labels > 0)], minlength=HEPATIC + 1)
    notices = [
        notice for tree, notice in _MISSING_TREE.items() if counts[tree] < _LEAST_TREE_SHARE * counts.sum()
    ]
    return outline(ct, grid, trees, lesions), notices


def _blood(
    parenchyma: Parenchyma,
    cava: Cava,
    hilum: Hilum,
    mouths: np.ndarray,
    lesional: np.ndarray,
    settings: Settings,
) -> Blood | None:
    """Weigh and scale the evidence wherever veins may run, or return None if none are enhanced."""
    inside, passages = parenchyma.inside, hilum.zone | mouths
    free, sheets = together(
        lambda: ~(lesional | deposits(parenchyma, hilum.blood_hu)),
        lambda: sheet_zone(parenchyma, lesional, passages),
    )
    tissue, beyond = inside & free, passages & free & ~inside
    if not tissue.any():
        return None
    evidence = weigh_evidence(parenchyma, tissue, beyond, sheets, hilum.blood_hu, settings.smoothing_mm)
    return find_blood(parenchyma, evidence, tissue, cava.mask & free)


def _mouths(parenchyma: Parenchyma, cava: Cava) -> np.ndarray:
    """Return where hepatic veins may run outside the liver: up to the cava, and in slots of the outline."""
    grid, spacing = parenchyma.grid, parenchyma.grid.spacing
    box = grid.box_around(grid.to_ras(cava.mouth), _SLOTS_REACH_MM)
    box = (slice(max(0, cava.top - int(_CAVA_LENGTH_MM / spacing[0])), cava.top + 1), *box[1:])
    inside = parenchyma.inside[box]
    offsets = [
        (np.arange(part.start, part.stop) - at) * spacing[0] for part, at in zip(box, cava.mouth, strict=True)
    ]
    squared = sum(np.square(each, dtype=np.float32) for each in np.ix_(*offsets))
    near = morphology.dilate(inside, spacing, _OUTSIDE_MM)
    slots = morphology.closing(inside, spacing, _SLOT_MM) & ~inside & (squared < _SLOTS_REACH_MM**2)
    zone = np.zeros(grid.shape, bool)
    zone[box] = near & ((squared < _MOUTHS_MM**2) | morphology.dilate(cava.mask[box], spacing, _SLOT_MM))
    zone[box] |= morphology.dilate(slots, spacing, 2 * spacing[0])
    return zone
