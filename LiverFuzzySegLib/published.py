"""The papers' own recipes, from end to end. They are here for comparison, not for use on patients."""

from dataclasses import asdict

import numpy as np

from .clustering.images import cluster
from .core.source import Notice
from .core.volume import Volume, hounsfield, union_on
from .imaging import morphology
from .lesions.refinement import refine_mask
from .result.findings import Findings, Role, Segment

_CLASSES, _GENES = 3, 6
_NOTICE = Notice(
    "published-recipe",
    "This result follows the published methods and is for comparison only: they call much of a "
    "healthy liver lesion or vessel.",
)


def apply_recipe(findings: Findings) -> Findings:
    """Cluster the whole liver from random centres: the darkest class is lesion and the brightest vessel."""
    liver, settings = findings.liver.mask, findings.settings
    image = liver.like(hounsfield(findings.ct.overlap(liver.grid)[1]))
    count = _GENES if settings.method == "ga-fcm" else _CLASSES
    labels = cluster(image, liver, classes=count, **asdict(settings)).labels.voxels
    dark = liver.like(labels == 1)
    if settings.refine and settings.detect:
        dark = liver.like(refine_mask(findings.ct, dark, liver, settings).on(liver.grid))
    lesions = _pieces(dark, settings.min_lesion_mm) if settings.detect else []
    bright = (labels == count) & ~union_on(liver.grid, (lesion.mask for lesion in lesions))
    return findings.with_segments(*lesions, Segment(Role.VESSELS, liver.like(bright))).with_notices(
        "published", [_NOTICE]
    )


def _pieces(mask: Volume, least_diameter_mm: float) -> list[Segment]:
    """Return the pieces that are as large as a ball of the least diameter, largest first."""
    least_ml = np.pi / 6000 * least_diameter_mm**3
    large = (piece for piece in morphology.pieces_of(mask) if piece.volume_ml >= least_ml)
    return [Segment(Role.LESION, piece, number) for number, piece in enumerate(large, 1)]
