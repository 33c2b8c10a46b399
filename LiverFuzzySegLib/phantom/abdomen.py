"""The phantom scan and its truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..core.source import Source
from ..core.volume import Volume
from ..errors import InputError
from ..imaging import filters, morphology
from ..result.findings import Findings, Point, Role, Segment
from .organs import PHASES, liver_shape, surroundings
from .shapes import Tube, ellipsoid, paint_tubes
from .trees import grow_trees

_FIELD_MM = np.array([250.0, 250.0, 360.0])
_CENTER_RAS = np.array([0.0, 0.0, -8.0])
_BLUR_MM = 0.7  # a soft-tissue kernel
_TWIG_TARGETS = 160
_LIVER_HU = {"unenhanced": 58, "arterial": 70, "portal": 110, "delayed": 92}
_VEINS_HU = {"unenhanced": (42, 42), "arterial": (105, 50), "portal": (180, 180), "delayed": (104, 104)}


@dataclass(frozen=True)
class Lesion:
    """A ball whose HU differ from the parenchyma's by `contrast_hu`, but in the arterial phase."""

    center_ras: Point
    diameter_mm: float
    contrast_hu: float = -55
    arterial_hu: float | None = None

    def contrast_in(self, phase: str) -> float:
        """Return its HU less the parenchyma's."""
        return self.arterial_hu if phase == "arterial" and self.arterial_hu is not None else self.contrast_hu


LESIONS = (
    Lesion((72, -54, 12), 36),
    Lesion((92, 52, 18), 22, -45),
    Lesion((-12, 58, 24), 13, -60),
    Lesion((118, 22, -8), 9, -85),
)
ARTERIAL_LESION = Lesion((60, -4, 21), 20, contrast_hu=0, arterial_hu=55)


@dataclass(frozen=True, eq=False)
class Phantom:
    """A CT and, on the same grid, what it shows.

    Attributes
    ----------
    liver
        The whole organ, with its lesions and vessels.
    lesions
        Numbered from 1, in the order in which they were asked for.
    portal, hepatic
        They run on outside the liver.
    """

    ct: Volume
    liver: Volume
    lesions: Volume
    portal: Volume
    hepatic: Volume

    def findings(self) -> Findings:
        """Return the truth as a result."""
        numbers = range(1, self.lesions.voxels.max() + 1)
        return Findings(self.ct, ()).with_segments(
            Segment(Role.LIVER, self.liver),
            *(Segment(Role.LESION, self.ct.like(self.lesions.voxels == n), n) for n in numbers),
            Segment(Role.PORTAL, self.portal),
            Segment(Role.HEPATIC, self.hepatic),
        )


def make_phantom(
    spacing_mm: Sequence[float] = (2.0, 1.25, 1.25),
    *,
    seed: int = 0,
    lesions: Sequence[Lesion] = LESIONS,
    liver_hu: float | None = None,
    noise_hu: float = 12,
    enhanced: bool = True,
    phase: str = "portal",
    shift_mm: Sequence[float] = (0, 0, 0),
    ascites: bool = False,
    nodular: bool = False,
    touching_spleen: bool = False,
    touching_trees: bool = False,
) -> Phantom:
    """Generate an upper abdomen.

    Parameters
    ----------
    spacing_mm
        Between slices, rows and columns.
    seed
        Varies the small veins and the noise.
    liver_hu
        By default that of the phase: 110 in the portal one, and 58 without contrast.
    phase
        ``unenhanced``, ``arterial``, ``portal`` or ``delayed``. It is the first unless `enhanced`.
    shift_mm
        How far another breath has moved the organs, in RAS.
    """
    if phase not in PHASES:
        raise InputError(f"There is no phase {phase!r}. Choose one of {', '.join(PHASES)}.")
    phase = phase if enhanced else "unenhanced"
    rng, spacing = np.random.default_rng(seed), np.asarray(spacing_mm, float)
    shape, steps = (
        np.ceil(_FIELD_MM / spacing),
        np.array([[0, 0, 1], [0, -1, 0], [-1, 0, 0]]) * spacing[:, None],
    )
    scanned = Grid.from_steps(shape, steps, _CENTER_RAS - (shape - 1) / 2 @ steps)
    grid = Grid.from_steps(shape, steps, scanned.to_ras((0, 0, 0)) - shift_mm)
    build = {"nodular": nodular, "shrunken": ascites, "long_left_lobe": touching_spleen}
    at_rest = liver_shape(scanned, **build)
    liver = liver_shape(grid, **build) if any(shift_mm) else at_rest
    level = _LIVER_HU[phase] if liver_hu is None else liver_hu
    hu = surroundings(grid, ascites=ascites, phase=phase, ribs_mm=shift_mm[2])
    hu[liver] = level
    trees = _veins(scanned, at_rest, lesions, rng, touching_trees)
    portal, hepatic = (paint_tubes(grid, tree) for tree in trees)
    brighter = max(level - _LIVER_HU[phase], 0) * (phase != "unenhanced")  # the veins keep their contrast
    hu[portal], hu[hepatic] = np.add(_VEINS_HU[phase], brighter)
    numbers = np.zeros(grid.shape, np.uint8)
    for number, lesion in enumerate(lesions, 1):
        box = grid.box_around(lesion.center_ras, lesion.diameter_mm / 2)
        ball = ellipsoid(grid.cropped(box), lesion.center_ras, [lesion.diameter_mm / 2] * 3) <= 1
        numbers[box][ball], hu[box][ball] = number, level + lesion.contrast_in(phase)
    hu = filters.gaussian(hu, spacing, _BLUR_MM) + noise_hu * rng.standard_normal(grid.shape, np.float32)
    ct = Volume(
        np.rint(hu).astype(np.int16), scanned.ijk_to_ras, Source(modality="CT", series_description="Phantom")
    )
    free = numbers == 0
    return Phantom(
        ct, *(ct.like(each) for each in (liver | ~free, numbers, portal & free, hepatic & free & ~portal))
    )


def _veins(
    grid: Grid, liver: np.ndarray, lesions: Sequence[Lesion], rng: np.random.Generator, touching: bool
) -> Sequence[list[Tube]]:
    # Drawn in millimetres, so that a seed gives nearly the same trees at every spacing.
    deep = Volume(morphology.erode(liver, grid.spacing, 6), grid.ijk_to_ras)
    drawn = rng.uniform((-80, -85, -80), (140, 85, 75), (6 * _TWIG_TARGETS, 3))
    targets = np.array([point for point in drawn if deep.holds(point)][:_TWIG_TARGETS])
    obstacles = np.array([(*each.center_ras, each.diameter_mm / 2) for each in lesions]).reshape(-1, 4)
    return grow_trees(targets, obstacles, touching=touching)
