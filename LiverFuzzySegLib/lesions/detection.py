"""Finding the lesions of a liver."""

from ..findings import Role, Segment, State
from ..parenchyma import Parenchyma
from ..settings import Settings
from ..volume import Volume
from .blobs import DARK, SEARCH_MM, find_blobs
from .confidence import confidence, describe
from .outline import Outline, grow
from .patches import Scene
from .refinement import refine


def detect_lesions(ct: Volume, parenchyma: Parenchyma, settings: Settings) -> list[Segment]:
    """Return the lesions, numbered from 1 by size, and then the suggestions."""
    scene = Scene.of(ct, parenchyma)
    outlines: list[Outline] = []
    found = []
    for blob in find_blobs(scene.around(parenchyma.grid.corners(), 0, SEARCH_MM), 7)[:150]:
        if blob.sign != DARK or any(each.mask.holds(blob.center) for each in outlines):
            continue
        for outline in grow(scene, blob, settings)[-1:]:
            outlines.append(outline)
            features = describe(outline, blob.strength)
            if (
                confidence(features) > 0.7 - settings.sensitivity
                and 2 * outline.radius_mm >= settings.min_lesion_mm
            ):
                found.append(
                    (refine(scene, outline.mask, blob.sign, settings), confidence(features), features)
                )
    cut = 1 - settings.sensitivity
    found.sort(key=lambda each: (each[1] < cut, -each[0].volume_ml))
    return [
        Segment(
            Role.LESION,
            mask,
            number,
            state=State.UNREVIEWED if sure >= cut else State.SUGGESTED,
            confidence=sure,
            features=features,
        )
        for number, (mask, sure, features) in enumerate(found, 1)
    ]
