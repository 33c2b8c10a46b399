"""Checks that tell the reader when an outline of the liver is doubtful."""

import numpy as np

from ..source import Notice
from ..volume import Volume

_USUAL_ML = (700, 3500)
_CUT_MM2 = 1000  # a dome or a tip that just touches the border covers less


def is_cut_off(ct: Volume, mask: Volume) -> bool:
    """Tell whether the liver runs on beyond the scan, so that its volume is too small."""
    box, voxels = mask.overlap(ct.grid)
    for axis, (part, length) in enumerate(zip(box, ct.voxels.shape, strict=True)):
        ends = [0] * (part.start == 0) + [-1] * (part.stop == length)
        face_mm2 = 1000 * ct.grid.voxel_ml / ct.spacing[axis]
        if any(np.count_nonzero(np.moveaxis(voxels, axis, 0)[end]) * face_mm2 > _CUT_MM2 for end in ends):
            return True
    return False


def check_outline(ct: Volume, mask: Volume) -> list[Notice]:
    """Return what is doubtful about an outline."""
    if is_cut_off(ct, mask):
        return [Notice("liver-cut-off", "The scan cuts the liver off, so its volume is too small.")]
    if not _USUAL_ML[0] <= mask.volume_ml <= _USUAL_ML[1]:
        return [Notice("liver-volume", "The liver's volume is unusual. Check its outline.")]
    return []
