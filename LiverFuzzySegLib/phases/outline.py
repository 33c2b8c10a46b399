"""The liver's outline, from the phase that shows it best.

That is a venous phase. Before it the liver is as dense as the heart, the stomach and the body wall, and
adding such a phase to the portal one, as an image or as an outline, brings more leaks than tumour.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..core.progress import Progress
from ..core.volume import Volume
from ..imaging.registration import register
from ..imaging.warping import push
from ..liver.checks import is_cut_off
from ..liver.extraction import FoundLiver, find_liver
from ..liver.locating import NoLiverFound
from .names import AUTO, VENOUS, Phase, Stated, stated_names
from .naming import Bolus

_MARGIN_MM = 20.0  # more than a breath deforms the liver


def find_liver_in_study(ct: Volume, scans: Sequence[Volume], phase: Stated, progress: Progress) -> FoundLiver:
    """Outline the liver on the CT's lattice: in the CT, unless only another scan is a venous phase."""
    found, (own, *stated) = find_liver(ct, progress), stated_names(phase, 1 + len(scans))
    if not scans or _phase(ct, found, own) in VENOUS:
        return found
    venous = {}
    for scan, name in zip(scans, stated, strict=True):
        with suppress(NoLiverFound):
            if not is_cut_off(scan, (other := find_liver(scan)).mask):
                venous[_phase(scan, other, name)] = scan, other
    for scan, other in (venous[name] for name in VENOUS if name in venous):
        if (registration := register(scan, other.mask, ct)).aligns:
            lattice = ct.canonical().grid
            corners = registration.to_moving(other.mask.grid.corners())
            grid = lattice.cropped(lattice.box_around(corners, _MARGIN_MM))
            whole = scan.like(other.mask.on(scan.grid).view(np.uint8))
            mask = Volume(push(whole, registration, grid, outside=0) > 0.5, grid.ijk_to_ras)
            return replace(found, mask=mask.trimmed(), notices=other.notices)
    return found


def _phase(scan: Volume, found: FoundLiver, stated: str | None) -> Phase:
    return Bolus.of(scan, found.mask).phase if stated in (None, AUTO) else Phase(str(stated))
