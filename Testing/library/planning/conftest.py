import numpy as np
import pytest

from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.result.findings import Findings, Role, Segment


class Solids:
    """Findings made of analytic shapes around the origin. No voxel centre lies on an axis."""

    def __init__(self, spacing=(1, 1, 1), turn_degrees=0):
        cos, sin = np.cos(np.radians(turn_degrees)), np.sin(np.radians(turn_degrees))
        steps = np.array([[0, sin, cos], [0, -cos, sin], [-1, 0, 0]]) * np.array(spacing)[:, None]
        shape = 2 * np.ceil(48 / np.array(spacing))
        grid = Grid.from_steps(shape, steps, -(shape - 1) / 2 @ steps)
        self.ct = Volume(np.zeros(grid.shape, np.int16), grid.ijk_to_ras)
        self.ras = grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1))

    def ball(self, center, radius):
        return self.ct.like(np.linalg.norm(self.ras - center, axis=-1) <= radius)

    def block(self, low, high):
        return self.ct.like(((self.ras >= low) & (self.ras <= high)).all(axis=-1))

    def findings(self, liver, *lesions):
        return Findings(self.ct, ()).with_segments(
            Segment(Role.LIVER, liver), *(Segment(Role.LESION, each, n) for n, each in enumerate(lesions, 1))
        )


@pytest.fixture(scope="session")
def make_solids():
    return Solids


@pytest.fixture(scope="session")
def solids():
    return Solids()


@pytest.fixture(scope="session")
def divided(true_findings):
    from LiverFuzzySegLib.planning.couinaud import divide

    return divide(true_findings)


@pytest.fixture(scope="session")
def paint():
    """Add a ball to a segment or erase it, and read the result back as if Segment Editor had done it."""
    from dataclasses import replace

    from LiverFuzzySegLib.result.codec import decode, encode

    def painted(findings, segment_id, center, radius, erase=False):
        grid = findings.ct.grid
        box = grid.box_around(center, radius)
        part = grid.cropped(box)
        ball = (
            np.linalg.norm(part.to_ras(np.moveaxis(np.indices(part.shape), 0, -1)) - center, axis=-1)
            <= radius
        )
        voxels = findings[segment_id].mask.on(grid)
        voxels[box][ball] = not erase
        changed = findings.ct.like(voxels)
        records = [
            replace(each, mask=changed) if each.id == segment_id else each for each in encode(findings)
        ]
        return decode(findings.ct, records)

    return painted
