"""Any kind of segmentation as masks of the structures that can be compared."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..core.labels import LESION, VESSEL
from ..core.volume import Volume
from ..errors import InputError
from ..io.reading import extension
from ..io.segmentations import read_outlines, stem
from ..result import codec
from ..result.findings import VESSEL_ROLES, Findings, Role, Segment
from ..result.markers import is_marker

_RESULT_FILES = ("segmentation.seg.nrrd", "labels.nii.gz")
_WORDS = {
    "lesions": "(liver.)?(lesion|tumou?r)s?",
    "portal": "portal(.?vein)?(.and.splenic.vein)?",
    "hepatic": "hepatic(.?veins?)?",
    "vessels": "(liver.)?vessels?",
    "liver": "liver",
}
_ROLES = {
    "liver": (Role.LIVER,),
    "lesions": (Role.LESION,),
    "vessels": VESSEL_ROLES,
    "portal": (Role.PORTAL,),
    "hepatic": (Role.HEPATIC,),
}


@dataclass(frozen=True, eq=False)
class Structures:
    """What one side of a comparison shows.

    Attributes
    ----------
    masks
        The trimmed parts of each structure. No parts mean that there is none of it in the scan,
        and a missing key that the segmentation does not say.
    image_voxels
        The size of the image that they were drawn on, or 0 if that is not known.
    whole
        It is a segmentation of everything, so a result that lacks a structure has missed it.
    unnamed
        It is one plain mask that does not say what it shows, and is taken for a label map.
    trees
        It can tell the portal from the hepatic veins, which a label map cannot.
    """

    masks: dict[str, list[Volume]] = field(default_factory=dict)
    image_voxels: int = 0
    whole: bool = True
    unnamed: bool = False
    trees: bool = True

    def showing(self, structure: str) -> "Structures":
        """Return a plain mask as that of `structure`, and anything else as it is."""
        if not self.unnamed:
            return self
        return Structures({structure: self.masks["liver"]}, self.image_voxels, whole=False)


Segmentation = str | os.PathLike[str] | Findings | Volume | Sequence[codec.Record] | Structures


def structures_of(segmentation: Segmentation) -> Structures:
    """Read a file or a case's folder, or sort out findings, a label map or records."""
    if isinstance(segmentation, Structures):
        return segmentation
    if isinstance(segmentation, Findings):
        return _of_segments(segmentation.segments, segmentation.ct.voxels.size)
    if isinstance(segmentation, Volume):
        return _of_labels(segmentation)
    if not isinstance(segmentation, str | os.PathLike):
        return _of_records(list(segmentation), 0)
    path = Path(segmentation)
    if not path.is_dir():
        return _of_file(path)
    files = case_files(path)
    if not files:
        raise InputError("The folder holds neither a result nor masks such as liver.nii.gz.")
    parts = [_of_file(file) for file in files]
    masks = {name: masks for part in parts for name, masks in part.masks.items()}
    return Structures(
        masks, parts[0].image_voxels, whole=any(part.whole for part in parts), trees=parts[0].trees
    )


def of_image(image: Volume, name: str) -> Structures:
    """Sort out a label map, or a plain mask that shows what the name of its file or node says."""
    labels = _of_labels(image)
    named = [each for each, word in _WORDS.items() if re.search(f"(?<![a-z]){word}(?![a-z])", name.lower())]
    return labels.showing(named[0]) if named else labels


def case_files(folder: Path) -> list[Path]:
    """Return the segmentation in a result's folder, or else the masks that are called after a structure."""
    results = [folder / name for name in _RESULT_FILES if (folder / name).is_file()]
    pattern = re.compile("|".join(_WORDS.values()), re.IGNORECASE)
    return results[:1] or sorted(
        path for path in folder.iterdir() if extension(path) and pattern.fullmatch(stem(path))
    )


def _of_file(path: Path) -> Structures:
    content, image_voxels, _ = read_outlines(path)
    if not isinstance(content, Volume):
        return _of_records(content, image_voxels)
    return of_image(content, stem(path))


def _of_labels(image: Volume) -> Structures:
    labels = image.trimmed()
    values = np.unique(labels.voxels[labels.voxels != 0])
    masks = {"liver": [labels.like(labels.voxels != 0)], "lesions": []}
    if len(values) < 2 and np.all(values > 0):
        return Structures(masks, image.voxels.size, unnamed=True, trees=False)
    if not np.isin(values, range(VESSEL + 1)).all():
        raise InputError(
            f"This image has {len(values)} values from {values[0]:g} to {values[-1]:g}. A segmentation is "
            "one mask, or a label map of 1 for liver, 2 for lesion and 3 for vessel."
        )
    for name, value in (("lesions", LESION), ("vessels", VESSEL)):
        if value in values:
            masks[name] = [labels.like(labels.voxels == value).trimmed()]
    return Structures(masks, image.voxels.size, trees=False)


def _of_records(records: list[codec.Record], image_voxels: int) -> Structures:
    if segments := codec.decode_segments(records):
        return _of_segments(segments.values(), image_voxels)
    if len(records) != 1:
        raise InputError("No segment says what it is. Name them 'Liver', 'Lesion 1', 'Vessels' and so on.")
    return Structures({"liver": [records[0].mask.trimmed()]}, image_voxels, unnamed=True)


def _of_segments(segments: Iterable[Segment], image_voxels: int) -> Structures:
    counted = [segment for segment in segments if segment.counted and not is_marker(segment)]
    masks = {name: [each.mask for each in counted if each.role in roles] for name, roles in _ROLES.items()}
    whole = bool(masks["liver"])
    shown = {name: parts for name, parts in masks.items() if parts or (whole and name == "lesions")}
    return Structures(shown, image_voxels, whole)
