from dataclasses import replace

import numpy as np
import pytest
from library.round_liver import Scan

from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.followup.history import History
from LiverFuzzySegLib.followup.lesions import follow_lesions
from LiverFuzzySegLib.followup.visits import visit_of
from LiverFuzzySegLib.imaging.deformation import Deformation
from LiverFuzzySegLib.result.findings import Role, Segment, State

SPACING = (2.5, 1.5, 1.5)
MISREGISTERED = Deformation(Grid((4, 4, 4), np.eye(4)), np.broadcast_to([1.5, -1.0, 2.0], (4, 4, 4, 3)))


class Dates:
    """Balls of (centre, diameter) or (centre, diameter, HU) in a round liver, on two dates."""

    @staticmethod
    def scan(balls, seed):
        scan = Scan(SPACING, seed=seed)
        for center, diameter_mm, *hu in balls:
            scan.paint(scan.ball(center, diameter_mm) & scan.liver, hu[0] if hu else 60)
        return scan

    def prior(self, balls, *, margin_mm=0, listed=None):
        scan = self.scan(balls, 0)
        masks = [scan.ball(center, diameter + 2 * margin_mm) for center, diameter, *_ in balls[:listed]]
        lesions = (Segment(Role.LESION, scan.volume(mask), n) for n, mask in enumerate(masks, 1))
        return scan.findings().with_segments(*(replace(each, state=State.ACCEPTED) for each in lesions))

    def follow(self, prior, balls, *, seed=1, slices=None, left_out=None):
        scan = self.scan(balls, seed)
        if left_out:
            scan.liver = scan.liver & ~scan.ball(*left_out)
        if slices:
            box = (slices, *(slice(0, length) for length in scan.grid.shape[1:]))
            scan.grid, scan.hu, scan.liver = scan.grid.cropped(box), scan.hu[box], scan.liver[box]
            scan.noise = scan.noise[box]
        return follow_lesions(
            prior, scan.detect(), History.after(prior, visit_of(prior), MISREGISTERED, None)
        )


@pytest.fixture(scope="session")
def dates():
    return Dates()
