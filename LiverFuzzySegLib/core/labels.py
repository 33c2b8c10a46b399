"""The values of a label map of the liver, and reading any mask as such a map."""

import numpy as np

from ..errors import InputError
from .volume import Volume, bounding_box

LIVER, LESION, VESSEL = 1, 2, 3
"""The values in a label map of the liver: 1 and 2 as in LiTS."""

HOW_TO_CHOOSE = "Choose one (--liver-label on the command line, label= in read_liver)."
_HOW_TO_NUMBER = "Give a .seg.nrrd, or 1 for the liver with 2 for the lesions and 3 for the vessels in it."

LEAST_CONTACT = 0.2  # of a lesion's surface lies against liver; a neighbouring organ has less
LEAST_INSIDE = 0.1  # of a mask lies in its CT, even if that was cropped; less is a chance overlap
_MOST_LABELS = 200  # whole-body label maps have about 120; more values than this are an image
_MOST_LISTED = 30
_FULL_SCALES = (100, 255)
_SCALING_ERROR = 0.05  # labels saved from floats as 8-bit with a slope come back this far off


def organ_labels(mask: Volume, *, numbered: bool = False) -> Volume:
    """Return a mask of the liver alone as cropped uint8 labels: `LIVER`, `LESION` and `VESSEL`.

    It may have one value of any type, shares of a voxel from 0 to that value, or those labels.

    Parameters
    ----------
    numbered
        The lesions and vessels are wanted too, so what leaves them in doubt is refused.
    """
    box = bounding_box(mask.voxels if mask.voxels.dtype.kind in "bu" else mask.voxels > 0)
    if box is None:
        raise InputError("The liver mask is empty.")
    mask = mask.cropped(box)
    inside = mask.voxels > 0
    values = mask.voxels[inside]
    top = values.max()
    if values.min() == top:
        if numbered and np.rint(top) in (LESION, VESSEL):
            raise InputError(f"The label map has no liver: its only label is {top:.0f}. {_HOW_TO_NUMBER}")
        return mask.like(inside.view(np.uint8))
    if values.dtype.kind == "f":
        return organ_labels(mask.like(_whole_numbers(mask, values, numbered)), numbered=numbered)
    if top <= VESSEL and values.min() == LIVER:
        labels = np.where(inside, mask.voxels, 0).astype(np.uint8)
        lesion, vessel = (contact(labels, label) for label in (LESION, VESSEL))
        # A tumour may hang from the liver by a narrow base. Where it is measured, a warning says so.
        if vessel >= LEAST_CONTACT and (lesion >= LEAST_CONTACT or (numbered and lesion > 0)):
            return mask.like(labels)
    found, counts = np.unique(values, return_counts=True)
    if (
        len(found) > _MOST_LISTED
        and mask.voxels.min() >= 0
        and top in _FULL_SCALES
        and counts.argmax() == len(found) - 1
    ):
        return organ_labels(mask.like(mask.voxels >= top / 2))  # soft edges
    if len(found) > (_MOST_LABELS if mask.voxels.min() >= 0 else _MOST_LISTED):
        raise InputError(
            "The liver mask is a grey image, not a mask. Check that the CT and the mask are not swapped."
        )
    raise _several_organs(found, counts * mask.grid.voxel_ml, _HOW_TO_NUMBER if numbered else HOW_TO_CHOOSE)


def _whole_numbers(mask: Volume, values: np.ndarray, numbered: bool) -> np.ndarray:
    """Round labels that were scaled or interpolated, and cut probabilities at one half."""
    with np.errstate(invalid="ignore"):
        if values.max() < VESSEL + 0.5 and abs(values - np.rint(values)).max() > _SCALING_ERROR:
            if numbered and values.max() >= LESION + 0.5:
                raise InputError(
                    "The label map was interpolated, so the rim of every vessel would pass for a lesion. "
                    "Resample it with nearest-neighbour interpolation."
                )
            return (mask.voxels >= 0.5).astype(np.uint8) + (numbered & (mask.voxels >= LESION - 0.5))
        return np.rint(np.nan_to_num(mask.voxels, posinf=0, neginf=0)).astype(np.int32)


def contact(labels: np.ndarray, label: int) -> float:
    """Return the share of a label's surface that lies against other labels; 1 if it has none."""
    touching = surface = 0.0
    for axis in range(3):
        first, second = np.moveaxis(labels, axis, 0)[:-1], np.moveaxis(labels, axis, 0)[1:]
        faces = (first == label) != (second == label)
        surface += np.count_nonzero(faces) + np.count_nonzero(labels.take([0, -1], axis) == label)
        touching += np.count_nonzero(np.minimum(first[faces], second[faces]))
    return touching / surface if surface else 1.0


def _several_organs(labels: np.ndarray, volumes_ml: np.ndarray, advice: str) -> InputError:
    largest = np.sort(np.argsort(-volumes_ml, kind="stable")[:_MOST_LISTED])
    listed = ", ".join(f"{int(labels[each])} ({volumes_ml[each]:.0f} ml)" for each in largest)
    rest = f", and {len(labels) - len(largest)} smaller ones" if len(labels) > len(largest) else ""
    return InputError(
        f"The mask holds several organs and does not say which is the liver. Its labels are {listed}{rest}. "
        f"{advice}"
    )
