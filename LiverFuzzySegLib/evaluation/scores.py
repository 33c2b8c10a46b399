"""How far a result agrees with a reference: by voxels, by surfaces and lesion by lesion."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..core.grid import Grid
from ..core.threads import thread_count
from ..core.volume import Volume
from ..errors import InputError
from ..imaging.morphology import components
from ..imaging.resampling import resample_mask
from ..measurements.distances import face_centres
from ..measurements.planes import framed
from .figures import STRUCTURES
from .structures import Segmentation, Structures, structures_of

Figures = dict[str, Any]

FOUND_SHARE = 0.2  # of a reference lesion must be covered: enough to draw a reader's eye to it
TRUE_SHARE = 0.1  # of a reported lesion must lie in the reference, or else it is false
_SIZES_MM = {"recall_5_to_10_mm": (5, 10), "recall_from_10_mm": (10, np.inf)}
_MOST_VOXELS = 512 * 512 * 1000  # more than a box around any liver and its veins


def evaluate(
    result: Segmentation, reference: Segmentation, *, structure: str | None = None
) -> dict[str, Figures]:
    """Return the figures of each structure that the reference shows, measured on its voxels.

    Parameters
    ----------
    result, reference
        Findings, a label map or mask, records, or the path of a file or of a case's folder.
        Their grids may differ.
    structure
        Compare only this one, and take a plain mask to show it. By default such a mask shows what
        its file name says, or else the only structure of the other side, or else the liver.

    Returns
    -------
    dict
        The keys of `figures.FIGURES` for each structure, with None for what is undefined, and
        ``within``: whether true negatives were counted in the ``liver`` or in the whole ``image``.
    """
    found, truth = _named(_side(result, "result"), _side(reference, "reference"), structure)
    names = [name for name in STRUCTURES if name in truth.masks and (found.whole or name in found.masks)]
    names = [name for name in names if structure in (None, name)]
    names = [name for name in names if found.trees or name not in ("portal", "hepatic")]
    if not names:
        raise InputError(
            f"There is nothing to compare: the result shows {', '.join(found.masks) or 'nothing'}, "
            f"and the reference {', '.join(truth.masks) or 'nothing'}."
        )
    grid, image_voxels = _common_grid(found, truth), truth.image_voxels or found.image_voxels
    organ = _united(grid, _parts(truth, "liver")) if "liver" in truth.masks else None
    scores = {}
    for name in names:
        mine, theirs = (_united(grid, _parts(side, name)) for side in (found, truth))
        if organ is not None and name not in ("liver", "lesions"):  # readers follow veins out unequally far
            mine, theirs = mine & organ, theirs & organ
        in_liver = organ is not None and name != "liver"
        region = np.count_nonzero(organ | mine | theirs) if in_liver else image_voxels or mine.size
        scores[name] = {
            **voxel_figures(mine, theirs, int(region), grid.voxel_ml),
            "within": "liver" if in_liver else "image",
            **surface_figures(Volume(mine, grid.ijk_to_ras), Volume(theirs, grid.ijk_to_ras)),
            **(lesion_figures(mine, theirs, grid.voxel_ml) if name == "lesions" else {}),
        }
    return scores


def voxel_figures(result: np.ndarray, reference: np.ndarray, region_voxels: int, voxel_ml: float) -> Figures:
    """Return Dice, the volumes, and the counts and rates of the vessel paper, within so many voxels."""
    tp, positive, true = (int(np.count_nonzero(each)) for each in (result & reference, result, reference))
    fp, fn = positive - tp, true - tp
    tn = max(region_voxels - tp - fp - fn, 0)
    return {
        "dice": 2 * tp / (positive + true) if true else None,  # else it would be 0 for any error at all
        "accuracy": _ratio(tp + tn, tp + tn + fp + fn),
        "sensitivity": _ratio(tp, true),
        "specificity": _ratio(tn, tn + fp),
        "tp": tp,
        "tn": tn,
        "fp": fp,
        "fn": fn,
        "result_ml": positive * voxel_ml,
        "reference_ml": true * voxel_ml,
        "volume_error_ml": (positive - true) * voxel_ml,
        "volume_error_percent": _ratio(100 * (positive - true), true),
    }


def surface_figures(result: Volume, reference: Volume) -> Figures:
    """Return the distances from each surface to the other, with every voxel face weighed by its area."""
    keys = ("mean_surface_mm", "hausdorff95_mm", "hausdorff_mm")
    if not result.voxels.any() or not reference.voxels.any():
        return dict.fromkeys(keys)
    faces = [face_centres(mask.trimmed()) for mask in (result, reference)]
    areas = np.concatenate([np.repeat(1 / reference.spacing, [*map(len, side)]) for side in faces])
    first, second = map(np.vstack, faces)
    distances = np.concatenate([_nearest_mm(first, second), _nearest_mm(second, first)])
    most = np.quantile(distances, 0.95, weights=areas, method="inverted_cdf")
    return dict(
        zip(keys, map(float, (np.average(distances, weights=areas), most, distances.max())), strict=True)
    )


def lesion_figures(result: np.ndarray, reference: np.ndarray, voxel_ml: float) -> Figures:
    """Count the connected lesions that were found, missed and made up."""
    sizes, covered = _coverage(reference, result)
    found, true = covered >= FOUND_SHARE, _coverage(result, reference)[1] >= TRUE_SHARE
    ball_mm = np.cbrt(6000 * sizes * voxel_ml / np.pi)
    classes = {name: found[(low <= ball_mm) & (ball_mm < high)] for name, (low, high) in _SIZES_MM.items()}
    return {
        "reference_lesions": len(found),
        "found_lesions": int(found.sum()),
        "false_lesions": int((~true).sum()),
        **{name: _ratio(int(hits.sum()), len(hits)) for name, hits in {"recall": found, **classes}.items()},
        "precision": _ratio(int(true.sum()), len(true)),
    }


def _side(segmentation: Segmentation, role: str) -> Structures:
    try:
        return structures_of(segmentation)
    except InputError as refusal:
        raise InputError(f"The {role} cannot be used. {refusal}") from refusal


def _named(found: Structures, truth: Structures, structure: str | None) -> tuple[Structures, Structures]:
    if structure not in (None, *STRUCTURES):
        raise InputError(f"There is no structure {structure!r}. Choose one of {', '.join(STRUCTURES)}.")
    single = [next(iter(side.masks)) for side in (truth, found) if len(side.masks) == 1]
    name = structure or next(iter(single), "liver" if found.unnamed and truth.unnamed else None)
    return (_showing(found, name, truth), _showing(truth, name, found)) if name else (found, truth)


def _showing(side: Structures, name: str, other: Structures) -> Structures:
    """Take a plain mask to show a structure, unless it is the label map of a liver with nothing in it."""
    if side.unnamed and not other.unnamed and "liver" in other.masks:
        own, liver, named = (
            sum(mask.volume_ml for mask in masks)
            for masks in (side.masks["liver"], other.masks["liver"], _parts(other, name))
        )
        if abs(own - liver) < abs(own - named):
            return side
    return side.showing(name)


def _parts(side: Structures, name: str) -> list[Volume]:
    """Return the masks of a structure. The liver holds its lesions, and the vessels both trees."""
    included = {"liver": ("liver", "lesions"), "vessels": ("vessels", "portal", "hepatic")}.get(name, (name,))
    return [mask for each in included for mask in side.masks.get(each, ())]


def _common_grid(found: Structures, truth: Structures) -> Grid:
    """Return the part of the reference's lattice that holds everything."""
    masks = [mask for side in (truth, found) for parts in side.masks.values() for mask in parts]
    lattice = masks[0].canonical().grid
    filled = [mask for mask in masks if mask.voxels.any()] or masks[:1]
    index = np.rint(lattice.to_index(np.vstack([framed(mask).grid.corners() for mask in filled]))).astype(int)
    grid = lattice.cropped(tuple(slice(*ends) for ends in zip(index.min(0), index.max(0) + 1, strict=True)))
    if np.prod(grid.shape, dtype=float) > max(_MOST_VOXELS, 2 * truth.image_voxels):
        raise InputError("The result lies far from the reference. Check that both belong to the same scan.")
    return grid


def _united(grid: Grid, masks: Iterable[Volume]) -> np.ndarray:
    united = np.zeros(grid.shape, bool)
    for mask in masks:
        box = grid.box_around(mask.grid.corners(), mask.spacing.max())
        if united[box].size:
            united[box] |= resample_mask(mask, grid.cropped(box))
    return united


def _nearest_mm(points: np.ndarray, surface: np.ndarray) -> np.ndarray:
    return KDTree(surface, leafsize=32, balanced_tree=False).query(points, workers=thread_count())[0]


def _coverage(pieces: np.ndarray, cover: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the voxels of each connected piece, and the share of them that is covered."""
    labels = components(pieces, corners=True)[0][pieces]
    sizes = np.bincount(labels)[1:]
    return sizes, np.bincount(labels, cover[pieces])[1:] / sizes


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
