"""Analytic shapes on any grid, and small findings made of them."""

import numpy as np
from scipy.spatial.transform import Rotation

from LiverFuzzySegLib import Findings, Grid, Role, Segment, Volume

AXIAL = np.array([[0, 0, 1], [0, -1, 0], [-1, 0, 0]])
SAGITTAL = np.array([[1, 0, 0], [0, 0, -1], [0, -1, 0]])
CORONAL = np.array([[0, 1, 0], [0, 0, -1], [-1, 0, 0]])


def turned(axes, *degrees):
    return axes @ Rotation.from_euler("xyz", degrees, degrees=True).as_matrix().T


def make_grid(spacing=(2, 1, 1), axes=AXIAL, field_mm=110, center=(0, 0, 0)):
    shape, steps = np.ceil(field_mm / np.array(spacing)), axes * np.array(spacing)[:, None]
    return Grid.from_steps(shape, steps, center - (shape - 1) / 2 @ steps)


def ellipsoid(grid, center, diameters, turn_degrees=0):
    """Its diameters lie along R, A and S before it is turned about S."""
    part = grid.cropped(grid.box_around(center, np.max(diameters) / 2))
    offsets = part.to_ras(np.moveaxis(np.indices(part.shape), 0, -1)) - center
    own = offsets @ turned(np.eye(3), 0, 0, turn_degrees).T
    return Volume(np.square(2 * own / diameters).sum(-1) <= 1, part.ijk_to_ras)


def block(grid, low, high):
    points = grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1))
    return Volume(np.all((points > low) & (points < high), axis=-1), grid.ijk_to_ras)


BALLS = {1: ((20, 10, 1), 24), 2: ((-20, 10, 4), 16), 3: ((0, -25, -9), 12), 4: ((0, 30, -15), 6)}


def ball_liver(grid=None, balls=BALLS):
    """A liver of 100 mm at 100 HU, with balls at 40 HU and two upright veins at 180 HU."""
    grid = grid or make_grid()
    segments = [
        Segment(Role.LIVER, ellipsoid(grid, (0, 0, 0), 100)),
        Segment(Role.PORTAL, block(grid, (-2, 8, -20), (2, 12, 20))),
        Segment(Role.HEPATIC, block(grid, (18, -22, -20), (22, -18, 54))),
        *(Segment(Role.LESION, ellipsoid(grid, *ball), number) for number, ball in balls.items()),
    ]
    hu = np.full(grid.shape, -100, np.int16)
    for segment in segments:
        hu[segment.mask.on(grid)] = {Role.LIVER: 100, Role.LESION: 40}.get(segment.role, 180)
    return Findings(Volume(hu, grid.ijk_to_ras), ()).with_segments(*segments)
