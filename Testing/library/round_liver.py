"""A small round liver in fat, into which tests paint what they need."""

import numpy as np
from scipy import ndimage

from LiverFuzzySegLib.anatomy.parenchyma import model_parenchyma
from LiverFuzzySegLib.core.grid import Grid
from LiverFuzzySegLib.core.volume import Volume, union_on
from LiverFuzzySegLib.lesions.detection import detect_lesions
from LiverFuzzySegLib.result.findings import Findings, PhaseScan, Role, Segment
from LiverFuzzySegLib.settings import Settings


class Scan:
    """A liver of 50 mm radius around the RAS origin."""

    def __init__(self, spacing=(2.0, 1.25, 1.25), liver_hu=110, noise_hu=12, seed=0):
        shape = np.ceil(130 / np.array(spacing))
        steps = np.array([[0, 0, 1], [0, -1, 0], [-1, 0, 0]]) * np.array(spacing)[:, None]
        self.grid = Grid.from_steps(shape, steps, -(shape - 1) / 2 @ steps)
        self.ras = self.grid.to_ras(np.moveaxis(np.indices(self.grid.shape), 0, -1))
        self.liver = self.ball((0, 0, 0), 100)
        self.hu = np.where(self.liver, liver_hu, -100).astype(np.float32)
        self.noise = noise_hu * np.random.default_rng(seed).standard_normal(self.grid.shape)

    def ball(self, center, diameter_mm):
        return np.linalg.norm(self.ras - center, axis=-1) <= diameter_mm / 2

    def tube(self, through, along, diameter_mm):
        across = np.cross(self.ras - through, np.divide(along, np.linalg.norm(along)))
        return (np.linalg.norm(across, axis=-1) <= diameter_mm / 2) & self.liver

    def paint(self, region, hu):
        self.hu[region] = hu
        return region

    def volume(self, voxels):
        return Volume(voxels, self.grid.ijk_to_ras)

    @property
    def ct(self):
        blurred = ndimage.gaussian_filter(self.hu, 0.7 / self.grid.spacing)
        return self.volume(np.rint(blurred + self.noise).astype(np.int16))

    def findings(self, phases=(), **settings):
        liver = Segment(Role.LIVER, self.volume(self.liver))
        return Findings(self.ct, (liver,), Settings(**settings), phases=phases)

    def as_phase(self, name):
        return PhaseScan(name, self.ct, self.volume(np.ones(self.grid.shape, bool)))

    def detect(self, phase=None, **settings):
        bare = self.findings(**settings)
        parenchyma = model_parenchyma(bare.ct, bare.liver.mask)
        return bare.with_segments(*detect_lesions(bare.ct, parenchyma, bare.settings, bare.phases, phase))

    def dice(self, truth, *segments):
        found = union_on(self.grid, (each.mask for each in segments))
        return 2 * (found & truth).sum() / (found.sum() + truth.sum())
