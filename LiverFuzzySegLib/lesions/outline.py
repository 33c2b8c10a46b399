"""From a spot to the outline of a lesion."""

from dataclasses import dataclass

import numpy as np

from ..imaging import filters, morphology
from ..settings import Settings
from ..volume import Volume
from .blobs import Blob
from .membership import cluster_around, equivalent_radius_mm
from .patches import Patch, Scene

_ROUNDS = 4
_SETTLED = 0.08
_NECK = 0.4
_REACH = 0.4


@dataclass(frozen=True, eq=False)
class Outline:
    """A region of a patch that is darker (`sign` -1) or brighter (+1) than the tissue around it."""

    patch: Patch
    region: np.ndarray
    sign: int

    @property
    def radius_mm(self) -> float:
        """The radius of a ball of the same volume."""
        return equivalent_radius_mm(self.region, self.patch.spacing)

    @property
    def mask(self) -> Volume:
        """The region, trimmed."""
        return self.patch.volume(self.region).trimmed()


def reach_mm(radius_mm: float) -> float:
    """Return the width of the shell of parenchyma against which a lesion is clustered."""
    return min(3 + _REACH * radius_mm, 12)


def _spacing_mm(radius_mm: float) -> float:
    return float(np.clip(radius_mm / 9, 1.0, 3.0))


def grow(scene: Scene, blob: Blob, settings: Settings) -> list[Outline]:
    radius = blob.radius_mm
    patch = scene.around(blob.center, radius + 1.5 * reach_mm(radius) + 2, _spacing_mm(radius))
    outline = Outline(patch, (patch.distance_from(blob.center) <= radius) & patch.tissue, blob.sign)
    steps = []
    for _ in range(_ROUNDS):
        following = redraw(outline, settings)
        if following is None:
            break
        steps.append(following)
        if abs(following.radius_mm / outline.radius_mm - 1) < _SETTLED:
            break
        outline = _with_room(scene, following)
    return steps


def redraw(outline: Outline, settings: Settings, cut: float = 0.5) -> Outline | None:
    patch, radius = outline.patch, outline.radius_mm
    near = morphology.dilate(outline.region, patch.spacing, reach_mm(radius))
    membership = cluster_around(patch, outline.region, near, outline.sign, settings)
    if membership is None:
        return None
    region = morphology.fill_holes(membership.values > cut)
    depth = morphology.distance_to(~region & patch.tissue | ~near, patch.spacing, min(radius, 12)) * region
    thickest = depth[outline.region].max()
    if not thickest:
        return None
    neck = min(_NECK * thickest, 5)
    labels, _ = morphology.components(depth > neck)
    core = labels == np.bincount(labels[outline.region & (labels > 0)]).argmax()
    region &= morphology.dilate(core, patch.spacing, neck + patch.spacing.max())
    return Outline(patch, region, outline.sign)


def _with_room(scene: Scene, outline: Outline) -> Outline:
    mask, radius = outline.mask, outline.radius_mm
    patch = scene.around(mask.grid.corners(), reach_mm(radius) + 3, _spacing_mm(radius))
    region = patch.place(mask)
    return Outline(patch, region, outline.sign) if region.any() else outline
