"""Altered copies of a coarse scan, which show more kinds of liver than the references do."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from LiverFuzzySegLib.anatomy.coarse import GRID_MM
from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.core.volume import Volume
from LiverFuzzySegLib.imaging import filters, morphology
from LiverFuzzySegLib.imaging.grading import ramp
from LiverFuzzySegLib.imaging.resampling import resample


class Copy:
    """HU, and the shares of liver and of tumour in each voxel, after some random changes."""

    def __init__(self, hu, liver, tumour, rng):
        self.hu, self.liver, self.tumour, self.rng = hu.copy(), liver.copy(), tumour.copy(), rng
        self.smooth, self.noise = self.blurred(hu, 2), self.field(2.5)
        self.place = np.indices(hu.shape, np.float32) * np.float32(GRID_MM)
        self.inside = np.argwhere(liver > 0.5) * GRID_MM
        self.middle = self.inside.mean(axis=0).astype(np.float32)[:, None, None, None]
        self.shift = np.zeros_like(self.place)
        kinds = [self.unenhanced, self.fatty, self.other_dose, self.delayed, tuple]
        rng.choice(kinds, p=[0.15, 0.25, 0.2, 0.2, 0.2])()
        if rng.random() < 0.12:
            self.ascites()
        for _ in range(rng.choice([0, 1, 1, 2, 3])):
            self.mass()
        if rng.random() < 0.15:
            self.paint_tumour(self.field(rng.uniform(7, 10)) > rng.uniform(0.5, 1.3), self.darker(25, 60))
        self.warp()
        if rng.random() < 0.35:  # thick slices
            self.hu = self.blurred(self.hu, (rng.uniform(1.5, 4), 0, 0))
        self.hu = np.clip(self.hu + self.noise[: len(self.hu)] * rng.uniform(1, 7), hu.min(), hu.max())

    @property
    def level(self):
        return float(
            np.median(self.hu[(self.liver > 0.9) & (self.tumour < 0.1) | (self.liver == self.liver.max())])
        )

    def blurred(self, voxels, sigma_mm):
        return filters.gaussian(voxels, GRID_MM, sigma_mm)

    def darker(self, least, most):
        return max(self.level - self.rng.uniform(least, most), self.rng.uniform(12, 35))

    def field(self, size_mm):
        """Return smooth random values of unit spread."""
        if size_mm < 12:
            values = self.blurred(self.rng.standard_normal(self.hu.shape, np.float32), size_mm / 2)
        else:
            knots = self.rng.standard_normal((np.multiply(self.hu.shape, GRID_MM) // size_mm + 3).astype(int))
            knots = Volume(ndimage.zoom(knots, 3), np.diag([size_mm / 3] * 3 + [1]))
            values = resample(knots, Grid(self.hu.shape, np.diag([GRID_MM] * 3 + [1])))
        return (values - values.mean()) / values.std()

    def unenhanced(self):
        if (level := self.level) > 60:
            plain = -150, 38, self.rng.uniform(45, 60), self.rng.uniform(60, 68), 250
            self.hu = np.interp(self.hu, (-150, 40, level, min(level + 60, 240), 250), plain).astype(
                np.float32
            )

    def fatty(self):
        uniform, level = self.rng.uniform, self.level
        hu = uniform(20, 75) + uniform(-15, 30) * ramp(
            self.place[2] - self.middle[2] - uniform(-20, 40), -15, 15
        )
        veins = ramp(self.smooth, level + 10, level + 40) * (self.rng.random() < 0.5)
        self.hu += self.liver * (1 - veins) * (hu - level) * ramp(self.smooth, -20, 0.6 * level + 5)

    def other_dose(self):
        self.hu += np.maximum(self.hu - 40, 0) * np.float32(self.rng.uniform(-0.3, 0.5))

    def delayed(self):
        """Let the blood in the heart and the veins measure nearly like the liver."""
        over = np.clip(self.hu - self.level, 0, None) * ramp(self.smooth, 240, 200)
        self.hu -= over * np.float32(self.rng.uniform(0.6, 0.95))

    def ascites(self):
        """Turn a layer on the right side into fluid."""
        offset = self.place - self.middle
        width = (
            self.rng.uniform(6, 14) * ramp(np.linalg.norm(offset, axis=0), 50, 80) * ramp(offset[2], 20, -20)
        )
        layer = self.blurred(
            (self.liver > 0.5) & (morphology.distance_to(self.liver < 0.5, GRID_MM, 15) < width), 1.2
        )
        self.hu += layer * (self.rng.uniform(2, 18) + 3 * self.noise - self.hu)
        self.liver, self.tumour = self.liver * (1 - layer), self.tumour * (1 - layer)

    def mass(self):
        """Add a cyst or a tumour, often at an edge, with or without necrosis and calcium. It bulges."""
        uniform, chance = self.rng.uniform, self.rng.random
        radius, places = uniform(12, 62), self.rng.choice(self.inside, self.rng.choice([1, 2, 6]))
        center = max(places, key=lambda place: np.linalg.norm(place - self.middle.ravel()))
        if chance() < 0.25:  # the left lobe is thin, so a tumour there replaces or severs it
            center = max(self.rng.choice(self.inside, 12), key=lambda place: place[2])
        offset = self.place - center.astype(np.float32)[:, None, None, None]
        away = np.linalg.norm(offset, axis=0) / radius
        reach = away * (1 + 0.08 * self.field(radius))
        hu = self.darker(12, 60) if chance() < 0.7 else self.level + uniform(10, 50)
        hu = hu + uniform(2, 10) * self.field(uniform(5, 14))
        if chance() < 0.3 and radius < 32:
            hu[:] = uniform(0, 15)
        elif chance() < 0.5:
            hu[reach + 0.2 * self.field(0.6 * radius + 2) < uniform(0.4, 0.8)] = min(
                uniform(15, 40), self.level
            )
        if chance() < 0.2:
            hu[(self.field(uniform(5, 9)) > uniform(0.7, 2.2)) & (reach < 0.9)] = 300
        self.paint_tumour(reach < 1, self.blurred(hu, 1))
        self.shift -= offset * uniform(0, 0.25) * np.exp(-np.square(away) / 2)

    def paint_tumour(self, region, hu):
        share = self.blurred(region, 1.2) * self.liver
        self.hu += share * (hu + 3 * self.noise - self.hu) * ramp(self.smooth, -40, 20)
        self.tumour = np.maximum(self.tumour, share)

    def warp(self):
        turn = Rotation.from_rotvec(self.rng.normal(0, 0.05, 3)).as_matrix()
        matrix = (turn * self.rng.uniform(0.88, 1.14, 3) * self.rng.uniform(0.92, 1.1)).astype(np.float32)
        source = np.tensordot(matrix, self.place - self.middle, 1) + self.middle + self.shift
        source = (source + [7 * self.field(90) for _ in range(3)]) / GRID_MM
        seen = np.flatnonzero(
            (abs(source[0] - (len(self.hu) - 1) / 2) < len(self.hu) / 2).mean(axis=(1, 2)) > 0.5
        )
        self.hu, self.liver, self.tumour = (
            ndimage.map_coordinates(each, source[:, seen[0] : seen[-1] + 1], order=1, mode="nearest")
            for each in (self.hu, self.liver, self.tumour)
        )
