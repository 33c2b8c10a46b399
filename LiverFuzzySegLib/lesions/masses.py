"""Lesions that are no single nodule: gathering lobes and confluent disease, and parting it at necks."""

from dataclasses import replace

import numpy as np

from ..imaging import filters, morphology
from .confidence import Features
from .outline import Outline
from .patches import PatchSource

_LEAST_RADIUS_MM = 7.0  # a smaller nodule is taken to be round
_IRREGULAR_RADIUS_MM, _ROUND = 14.0, 0.9  # a larger one that is less round has corners that the surface cuts
_EDGE_HU = (11.0, 20.0)  # from twice the usual unevenness of parenchyma, to plainly abnormal
_CORE_EDGES = 1.6
_LOBE_SHARE, _LOBE_MM = 0.45, (3.0, 6.0)  # the least radius of a lobe; ducts and rinds are thinner
_BRIDGE_MM, _BRIDGE_EDGES = 3.0, 0.4  # nodules whose fading margins meet are confluent
_SIGMA_MM = 1.5
_ROUNDS = 5
_WORTH_ADDING = 0.15
_SMALL_RADIUS_MM, _FAR_LARGER, _BROAD_CONTACT = 10.0, 5, 0.4
_NECK_SHARE = 0.75
_SOLID = 0.6  # of the mass's own contrast: its fading margins would fill the necks
_DEEPEST_MM = 30.0
_MOST_PEAKS = 40
_LOBED = 1.3  # times the nodule's volume
_BETTER_ENCLOSED, _WELL_ENCLOSED = 0.04, 0.97  # real lobes explain what lay around the nodule
_GROUND_HU = 5.0  # beyond this, the shell was tumour too


def with_lobes(source: PatchSource, nodule: Outline) -> Outline:
    """Add the thick, equally abnormal tissue that adjoins a nodule.

    The levels stay those of the nodule's classes. Clustering anew as the mass grows would let them
    drift, and the mass would flood the liver.
    """
    ground, lesion = nodule.centers_hu
    edge = float(np.clip((lesion + min(ground, _GROUND_HU)) / 2, *_EDGE_HU))
    if nodule.radius_mm < _LEAST_RADIUS_MM or lesion < _CORE_EDGES * edge:
        return nodule
    mass, lobe_mm = nodule, float(np.clip(_LOBE_SHARE * nodule.radius_mm, *_LOBE_MM))
    for _ in range(_ROUNDS):
        wide = mass.with_room(source, 10 + mass.radius_mm / (2 if mass is nodule else 1), coarseness=1.5)
        grown = replace(wide, region=_adjoining(wide, edge, lobe_mm))
        settled = grown.region.sum() < (1 + _WORTH_ADDING) * wide.region.sum()
        mass = grown
        if settled:
            break
    return mass if _is_better(source, mass, nodule) else nodule


def _is_better(source: PatchSource, mass: Outline, nodule: Outline) -> bool:
    """Tell real lobes from a rind, a neighbouring tumour and a merely uneven liver."""
    if mass.mask.volume_ml < _LOBED * nodule.mask.volume_ml:
        return nodule.radius_mm >= _IRREGULAR_RADIUS_MM and nodule.roundness < _ROUND
    if _merely_touches(nodule, mass):
        return False
    alone, together = (Features.of(each, source.level_hu).enclosure for each in (nodule, mass))
    return together >= min(alone + _BETTER_ENCLOSED, _WELL_ENCLOSED)


def _adjoining(mass: Outline, edge_hu: float, lobe_mm: float) -> np.ndarray:
    patch = mass.patch
    smooth = patch.smoothed(mass.sign, _SIGMA_MM)
    alike = morphology.fill_holes((smooth > edge_hu) | mass.region) & patch.tissue
    cores = morphology.erode(alike & patch.clear, patch.spacing, lobe_mm) & (smooth > _CORE_EDGES * edge_hu)
    lobes = morphology.dilate(cores, patch.spacing, lobe_mm + 1 + patch.spacing.max()) & alike
    lobes |= mass.region
    lobes |= (
        morphology.closing(lobes, patch.spacing, _BRIDGE_MM)
        & (smooth > _BRIDGE_EDGES * edge_hu)
        & patch.clear
    )
    return morphology.fill_holes(morphology.connected_to(lobes, mass.region))


def _merely_touches(nodule: Outline, mass: Outline) -> bool:
    """Tell a small satellite from a part of a far larger mass, which that mass surrounds."""
    if nodule.radius_mm >= _SMALL_RADIUS_MM or mass.mask.volume_ml <= _FAR_LARGER * nodule.mask.volume_ml:
        return False
    distance = morphology.distance_to(nodule.region, nodule.patch.spacing, 5)
    shell = (distance > 2) & (distance <= 4) & nodule.patch.tissue
    return bool((nodule.patch.place(mass.mask) & shell).sum() < _BROAD_CONTACT * shell.sum())


def parted(mass: Outline) -> list[Outline]:
    """Part a mass wherever a neck is clearly narrower than the smaller nodule beside it."""
    if mass.radius_mm < _LEAST_RADIUS_MM:
        return [mass]
    spacing = mass.patch.spacing
    smooth = mass.patch.smoothed(mass.sign, _SIGMA_MM)
    solid = morphology.fill_holes(mass.region & (smooth > _SOLID * np.median(smooth[mass.region])))
    depth = morphology.distance_to(~solid, spacing, min(mass.radius_mm, _DEEPEST_MM))
    depth -= spacing.max() / 2  # the border lies between voxels
    peaks = np.flatnonzero((depth > _LOBE_MM[0]) & (-depth <= filters.minimum(-depth, 1, 4)))
    markers = np.zeros(depth.shape, np.int32)
    for _ in range(_MOST_PEAKS):
        if not peaks.size:
            break
        peak = peaks[depth.flat[peaks].argmax()]
        labels, _ = morphology.components(depth > _NECK_SHARE * depth.flat[peak], corners=True)
        body = labels == labels.flat[peak]
        if not markers[body].any():
            markers[body] = markers.max() + 1
        peaks = peaks[~body.flat[peaks]]
    if markers.max() < 2:
        return [mass]
    from skimage.segmentation import watershed  # slow to import, and most scans never come here

    labels = watershed(-depth, markers, mask=mass.region)
    return [replace(mass, region=labels == number) for number in np.unique(labels[labels > 0])]
