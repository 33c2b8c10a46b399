"""Lesions that the reader points at, draws across or redraws."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..findings import Findings, Role, Segment
from ..parenchyma import model_parenchyma
from .blobs import BRIGHT, DARK, SEARCH_MM, find_blobs
from .outline import grow
from .patches import Scene
from .refinement import refine


class NothingStandsOut(InputError):
    """The tissue at a point looks like the liver around it."""


def outline_at(findings: Findings, point: ArrayLike) -> Findings:
    """Add the lesion at a point."""
    scene = _scene(findings)
    for blob in find_blobs(scene.around(point, 60, SEARCH_MM), 5):
        if np.linalg.norm(blob.center - point) < blob.radius_mm + 2:
            for outline in grow(scene, blob, findings.settings)[-1:]:
                mask = refine(scene, outline.mask, blob.sign, findings.settings)
                if mask.holds(point):
                    return findings.with_segments(
                        Segment(Role.LESION, mask, findings.next_lesion_number, edited=True)
                    )
    raise NothingStandsOut(
        "Nothing stands out from the liver here. To add a faint lesion, drag a diameter across it."
    )


def outline_across(findings: Findings, start: ArrayLike, end: ArrayLike) -> Findings:
    """Add the lesion that has this diameter."""
    center, radius = np.add(start, end) / 2, float(np.linalg.norm(np.subtract(end, start))) / 2
    patch = _scene(findings).around(center, radius)
    mask = patch.volume(patch.distance_from(center) <= radius)
    return findings.with_segments(Segment(Role.LESION, mask, findings.next_lesion_number, edited=True))


def recut(findings: Findings, number: int, cut: float) -> Findings:
    """Draw a lesion's outline at another membership."""
    lesion, scene = findings.lesion(number), _scene(findings)
    patch = scene.around(lesion.mask.grid.corners(), 0)
    sign = DARK if patch.excess_hu[patch.place(lesion.mask)].mean() < 0 else BRIGHT
    mask = refine(scene, lesion.mask, sign, findings.settings, cut)
    return findings.with_segments(replace(lesion, mask=mask, cut=cut, edited=True))


def _scene(findings: Findings) -> Scene:
    return Scene.of(findings.ct, model_parenchyma(findings.ct, findings.liver.mask, 2.5))
