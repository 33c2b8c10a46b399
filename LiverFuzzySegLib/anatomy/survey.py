"""What the stages share about the body around a liver. Each part is found when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.volume import Volume
from ..imaging.resampling import resample_mask
from .cava import trace_cava
from .coarse import coarse_scan
from .gallbladder import find_gallbladder
from .orientation import Orientation, find_orientation
from .trunk import find_spine

_MARGIN_MM = 45  # the spine and the gallbladder lie within this of the liver's box


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A coarse scan, and a mask of the liver on its grid. The mask may be rough, but not empty."""

    scan: Volume
    liver: np.ndarray

    @classmethod
    def around(cls, ct: Volume, liver: Volume) -> "Anatomy":
        """Look at the surroundings of a trimmed mask on the CT's lattice."""
        ct, liver = ct.canonical(), liver.canonical()
        scan = coarse_scan(ct, ct.grid.around(liver.grid, _MARGIN_MM), liver.grid.corners()[0])
        inside = resample_mask(liver, scan.grid)
        if not inside.any():  # a speck
            inside[scan.grid.voxel_at(liver.grid.corners()[0])] = True
        return cls(scan, inside)

    @cached_property
    def spine(self) -> np.ndarray | None:
        """A RAS point in the spine beside the liver, if the scan shows it."""
        return find_spine(self.scan, self.liver)

    @cached_property
    def orientation(self) -> Orientation:
        """The body's sides and ends. What follows assumes that they are the usual ones."""
        return find_orientation(self.scan, self.liver, self.spine)

    @cached_property
    def cava(self) -> np.ndarray:
        """RAS points along the axis of the vena cava, from the feet up."""
        return trace_cava(self.scan, self.liver, self.spine)

    @cached_property
    def gallbladder(self) -> np.ndarray:
        """From 0 to 1, how surely each voxel is gallbladder."""
        return find_gallbladder(self.scan, self.liver)
