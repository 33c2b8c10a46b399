"""Liver masks and segmentations from files."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..core.labels import LEAST_INSIDE, LESION, VESSEL, organ_labels
from ..core.source import Source
from ..core.volume import Volume
from ..errors import InputError
from ..imaging.morphology import pieces_of
from ..imaging.resampling import resample_mask
from ..result import codec
from ..result.codec import Record
from ..result.findings import Role
from .liver_segment import liver_among, number_of
from .reading import AnyPath
from .segmentations import read_outlines
from .stored import concerning, labelled_records

_SAME_SPACING = 0.02


def read_liver(path: AnyPath, *, label: str | int | None = None, scan: Volume | None = None) -> Volume:
    """Read a liver mask on the file's own grid. `segment` places it on the CT and fills its holes.

    Parameters
    ----------
    path
        A mask, a label map, a `.seg.nrrd`, a DICOM SEG, an RTSTRUCT, a folder of masks, or a ZIP of one.
    label
        The liver's value in a label map, or its name or number (from 1) in a segmentation. Needed
        only where the file holds several organs and does not say which is the liver.
    scan
        The CT that it is for. A mask that has its matrix size but another spacing is then refused.
    """
    with concerning("Mask"):
        content, _, files = read_outlines(path, [str(label)])
        _check_spacing(content, scan)
    if not isinstance(content, Volume):
        return replace(liver_among(content, label), source=Source(modality="SEG", files=files))
    if label is None:
        labels = organ_labels(content)
        return Volume(labels.voxels > 0, labels.ijk_to_ras, content.source)
    if not str(label).isdecimal() or not int(label):
        raise InputError(f"The labels of this mask have no names. Give the liver's number, not {label!r}.")
    chosen = content.like((content.voxels > int(label) - 0.5) & (content.voxels < int(label) + 0.5)).trimmed()
    if not chosen.voxels.any():
        raise InputError(f"The liver mask is empty: no voxel has the label {label}.")
    return Volume(chosen.voxels.copy(), chosen.ijk_to_ras, content.source)


def read_records(path: AnyPath, ct: Volume, names: Mapping[str, str] | None = None) -> list[Record]:
    """Read the segments of anything that `read_liver` takes, on the lattice of a CT.

    A label map is numbered 1 liver, 2 lesion, 3 vessel, and each connected piece of 2 is one
    lesion, the largest first. Segments with no voxel inside the CT are left out.

    Parameters
    ----------
    names
        What some segments are, such as ``lesion``, by their own names or numbers. Of a label map, only
        the labels that are named here are then taken.
    """
    with concerning("Segmentation"):
        content, _, files = read_outlines(path, names or ())
        _check_spacing(content, ct)
    records = placed_records(_renamed(content, names) if names else content, ct)
    return [replace(each, mask=replace(each.mask, source=Source(files=files))) for each in records]


def _renamed(content: Volume | list[Record], names: Mapping[str, str]) -> list[Record]:
    if unknown := [name for name in names.values() if not codec.roles_named(name)]:
        raise InputError(
            f"{unknown[0]!r} is no structure. "
            "Choose liver, lesion, cyst, portal-vein, hepatic-vein or vessels."
        )
    if isinstance(content, Volume):
        labels = {int(key): name for key, name in names.items() if key.isdecimal() and 0 < int(key) < 2**16}
        content = labelled_records(content, labels) if labels else []
    records, unused = [], {key.casefold() for key in names}
    for place, record in enumerate(content, 1):
        own = {record.name.casefold(), number_of(record, place)}
        name = next((name for key, name in names.items() if key.casefold() in own), None)
        records.append(record if name is None else replace(record, name=name, tags={}))
        unused -= own
    if unused:
        raise InputError(f"The segmentation has no segment or label {min(unused)!r}.")
    return records


def _check_spacing(content: Volume | list[Record], scan: Volume | None) -> None:
    """Refuse a mask that was drawn on the scan's voxels and saved with the wrong geometry."""
    if scan is not None and isinstance(content, Volume) and not content.source.picture_shape:
        own, theirs = content.canonical(), scan.canonical()
        if own.voxels.shape == theirs.voxels.shape and not np.allclose(
            own.spacing, theirs.spacing, rtol=_SAME_SPACING
        ):
            mask_mm, scan_mm = (
                " x ".join(f"{step:.3g}" for step in each.spacing[::-1]) for each in (own, theirs)
            )
            raise InputError(
                f"It has as many voxels as the CT, but they measure {mask_mm} mm and not {scan_mm} mm. "
                "Save it again with the geometry of the CT."
            )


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
