"""Bringing another phase into the CT's space."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.survey import Anatomy
from ..core.volume import Volume, hounsfield
from ..imaging.registration import register
from ..imaging.warping import pull
from .aligned import NOT_SCANNED_HU

_MARGIN_MM = 25.0  # around the liver: the trunks of the veins, and a tumour that the outline has missed
_FINEST_MM = 1.0  # two breaths align no better
_LEAST_COVERAGE = 0.25  # with less of the liver, neither its phase nor its parenchyma can be read
_SAMPLES = 500


@dataclass(frozen=True, eq=False)
class Alignment:
    """A scan that aligns with the CT.

    Attributes
    ----------
    hu
        Around the CT's liver, and `NOT_SCANNED_HU` beyond the scan.
    shifted
        The whole scan, not deformed but moved so that its liver lies on the CT's.
    shift_mm
        How far that is, on average.
    """

    hu: Volume
    shifted: Volume
    shift_mm: float
    coverage: float


def align(ct: Volume, anatomy: Anatomy, scan: Volume) -> Alignment | str:
    """Align a scan with a CT within the liver, or say why it cannot be."""
    liver = anatomy.scan.like(anatomy.liver).trimmed()
    registration = register(ct, liver, scan)
    if not registration.aligns:
        return "its liver does not align with the CT's. Check that it is of this patient and this study"
    if registration.coverage < _LEAST_COVERAGE:
        return f"it covers only {registration.coverage:.0%} of the liver"
    inside = np.argwhere(liver.voxels)
    shifts = registration.displacement(liver.grid.to_ras(inside[:: 1 + len(inside) // _SAMPLES]))
    move = np.eye(4)
    move[:3, 3] = -shifts.mean(axis=0)
    grid = ct.canonical().grid.around(liver.grid, _MARGIN_MM)
    grid = grid.with_spacing(np.maximum(grid.spacing, _FINEST_MM))
    part = scan.cropped(scan.grid.box_around(registration.to_moving(grid.corners()), _MARGIN_MM))
    hu = pull(part.like(hounsfield(part.voxels)), registration, grid, outside=NOT_SCANNED_HU)
    # Resampling repeats a border, so the border says that nothing is known beyond it.
    framed = grid.cropped(tuple(slice(-1, length + 1) for length in grid.shape))
    voxels = np.pad(np.rint(hu).astype(np.int16), 1, constant_values=NOT_SCANNED_HU)
    shift_mm = float(np.linalg.norm(shifts, axis=1).mean())
    return Alignment(Volume(voxels, framed.ijk_to_ras), scan.moved(move), shift_mm, registration.coverage)
