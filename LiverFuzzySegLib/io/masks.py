"""Liver masks and segmentations from files."""

from dataclasses import replace
from pathlib import Path

from ..core.labels import LEAST_INSIDE, LESION, VESSEL, organ_labels
from ..core.source import Source
from ..core.volume import Volume
from ..errors import InputError
from ..imaging.morphology import pieces_of
from ..imaging.resampling import resample_mask
from ..result import codec
from ..result.codec import Record
from ..result.findings import Role
from .liver_segment import liver_among
from .reading import AnyPath, open_image, read_content, read_stored
from .stored import concerning


def read_liver(path: AnyPath, *, label: str | int | None = None) -> Volume:
    """Read a liver mask on the file's own grid. `segment` places it on the CT and fills its holes.

    Parameters
    ----------
    path
        A mask, a label map, a `.seg.nrrd` or a DICOM SEG.
    label
        The liver's value in a label map, or its name or number (from 1) in a segmentation. Needed
        only where the file holds several organs and does not say which is the liver.
    """
    with concerning("Mask"):
        stored = open_image(path)
        content = read_stored(replace(stored, read=stored.read_as_mask or stored.read))
    if not isinstance(content, Volume):
        return replace(liver_among(content, label), source=Source(modality="SEG", files=(Path(path),)))
    if label is None:
        labels = organ_labels(content)
        return Volume(labels.voxels > 0, labels.ijk_to_ras, content.source)
    if not str(label).isdecimal() or not int(label):
        raise InputError(f"The labels of this mask have no names. Give the liver's number, not {label!r}.")
    chosen = content.like((content.voxels > int(label) - 0.5) & (content.voxels < int(label) + 0.5)).trimmed()
    if not chosen.voxels.any():
        raise InputError(f"The liver mask is empty: no voxel has the label {label}.")
    return Volume(chosen.voxels.copy(), chosen.ijk_to_ras, content.source)


def read_records(path: AnyPath, ct: Volume) -> list[Record]:
    """Read the segments of a `.seg.nrrd`, a DICOM SEG or a label map, on the lattice of a CT.

    A label map is numbered 1 liver, 2 lesion, 3 vessel, and each connected piece of 2 is one
    lesion, the largest first. Segments with no voxel inside the CT are left out.
    """
    with concerning("Segmentation"):
        content = read_content(path)
    return placed_records(content, ct)


def placed_records(content: Volume | list[Record], ct: Volume) -> list[Record]:
    """Return the segments of a label map, or some records, on the lattice of a CT. See `read_records`."""
    records = _labelled(organ_labels(content, numbered=True)) if isinstance(content, Volume) else content
    if not any(record.mask.voxels.any() for record in records):
        raise InputError("The segmentation is empty.")
    scan, placed = ct.canonical().grid, []
    for record in records:
        grid = scan.around(record.mask.grid, margin_mm=record.mask.spacing.max())
        if min(grid.shape) and (voxels := resample_mask(record.mask, grid)).any():
            placed.append(replace(record, mask=Volume(voxels, grid.ijk_to_ras).trimmed()))
    livers = {
        key
        for key, each in codec.decode_segments(records, check_voxels=False).items()
        if each.role is Role.LIVER
    }
    given_ml, inside_ml = (
        sum(each.mask.volume_ml for each in side if each.id in livers) for side in (records, placed)
    )
    if not placed or inside_ml < LEAST_INSIDE * given_ml:
        raise InputError("The segmentation does not overlap the CT. Check that it belongs to this scan.")
    return placed


def _labelled(labels: Volume) -> list[Record]:
    labels = labels.canonical()
    lesions = pieces_of(labels.like(labels.voxels == LESION))
    masks = {"Liver": labels.like(labels.voxels > 0)}
    masks |= {f"Lesion {number}": lesion for number, lesion in enumerate(lesions, 1)}
    masks["Vessels"] = labels.like(labels.voxels == VESSEL).trimmed()
    return [Record(name, name, mask) for name, mask in masks.items()]
