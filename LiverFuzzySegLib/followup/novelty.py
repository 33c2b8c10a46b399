"""Whether something that is found on the present scan was on the prior already."""

from ..core.volume import Volume
from ..imaging.deformation import Deformation
from ..lesions.patches import PatchSource
from .matching import Placement, Template

_STRENGTH = 0.45  # of its picture; a lesion that is new leaves under 0.3
_LEAST_SCALE = 0.7  # what was much smaller on the prior is put before the reader


def was_there(mask: Volume, now: PatchSource, before: PatchSource, deformation: Deformation) -> bool:
    """Tell whether the prior shows the same picture at the same place, of about the same size."""
    template = Template(now, mask)
    start = Placement.by(deformation, deformation.to_fixed(template.center)).inverse
    if before.ct.grid.voxel_at(start.center) is None:
        return False
    match = template.match(before, start)
    return match.strength >= _STRENGTH and match.placement.scale >= _LEAST_SCALE
