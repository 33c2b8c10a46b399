"""Whether a lesion has gained or lost a lobe, which a change of size alone cannot describe."""

import numpy as np

from ..core.volume import Volume
from ..imaging import morphology
from ..imaging.resampling import resample
from ..lesions.patches import PatchSource
from .matching import Placement

_GRID_MM = 2.0
_LOBE_MM, _LOBE_SLICES = 3.0, 0.7  # a lobe's least radius; two outlines of one edge differ by less
_LEAST_HU, _CONTRASTS = 12.0, 2.0  # by which a lobe stands out more on one date: in all, and as a factor


def is_reshaped(
    carried: Volume, outline: Volume, placement: Placement, before: PatchSource, now: PatchSource
) -> bool:
    """Tell whether an outline differs from the prior's by a thick part in which the scans differ too."""
    corners = np.vstack([each.grid.corners() for each in (carried, outline)])
    patch = now.around(corners, _GRID_MM, _GRID_MM)
    old, new = patch.place(carried), patch.place(outline)
    radius = max(_LOBE_MM, _LOBE_SLICES * max(each.ct.spacing.max() for each in (before, now)))
    gained, lost = (morphology.opening(each, patch.spacing, radius) for each in (new & ~old, old & ~new))
    if not (gained | lost).any():
        return False
    prior = before.around(placement.inverse(corners), _GRID_MM, _GRID_MM)
    earlier, clear = (
        resample(prior.volume(each).moved(placement.matrix), patch.grid)
        for each in (prior.excess_hu[0], prior.clear)
    )
    present, clear = patch.excess_hu[0], (clear > 0.5) & patch.clear
    for lobes, lesion, liver in ((gained, present, earlier), (lost, earlier, present)):
        labels, count = morphology.components(lobes)
        for lobe in ((labels == label) & clear for label in range(1, count + 1)):
            if lobe.any():
                strong, weak = abs(lesion[lobe].mean()), abs(liver[lobe].mean())
                if strong > max(weak + _LEAST_HU, _CONTRASTS * weak):
                    return True
    return False
