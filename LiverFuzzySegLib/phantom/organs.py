"""The phantom's body and organs, with their HU in each contrast phase."""

import numpy as np

from ..core.grid import Grid
from ..core.volume import AIR_HU
from .shapes import coordinates, ellipsoid

FAT_HU, MUSCLE_HU, FLUID_HU = -100, 52, 10
PHASES = ("unenhanced", "arterial", "portal", "delayed")  # the order of every row of HU
_TALL = np.inf
_CAVA = (28, -28, 0), (11, 11, _TALL)
_GALLBLADDER = (62, 50, -46), (15, 22, 24)
_RIGHT_KIDNEY = (68, -48, -88), (28, 26, 52)
_KIDNEY_HU = (34, 170, 184, 130)


def liver_shape(grid: Grid, *, nodular: bool, shrunken: bool, long_left_lobe: bool) -> np.ndarray:
    """Return the liver: two lobes and a caudate, moulded by the wall, the diaphragm and their neighbours."""
    right, anterior, superior = coordinates(grid)
    lobes = [((82, -2, 4), (68, 88, 86)), ((2, 44, 26), (84, 42, 40)), ((26, -6, 34), (28, 24, 34))]
    if long_left_lobe:
        lobes.append(((-72, 22, 26), (48, 40, 17)))
    field = sum(np.exp(-6 * ellipsoid(grid, *lobe)) for lobe in lobes) * np.exp(np.float32(6))
    wall = _cavity(grid) * (1.09 if shrunken else 1.01)
    if nodular:
        bumps = np.sin(right / 2.6) * np.sin(anterior / 2.6) * np.sin(superior / 2.6)
        field, wall = field * (1 + 0.25 * bumps), wall + 0.02 * (1 + bumps)
    visceral_surface = superior > -32 - 0.75 * (right - 50) + 0.002 * (anterior - 10) ** 2
    inside = (
        (field > 1) & (wall < 1) & (superior < _diaphragm(grid) - 3) & (visceral_surface | (superior > -8))
    )
    for neighbour, room in ((_CAVA, 1.0), (_GALLBLADDER, 1.0), (_RIGHT_KIDNEY, 1.12)):
        inside &= ellipsoid(grid, *neighbour) > room
    return inside


def surroundings(grid: Grid, *, ascites: bool, phase: str, ribs_mm: float) -> np.ndarray:
    """Return the HU of all but the liver. The ribs lie lower by `ribs_mm`, as the organs slide past them."""
    right, anterior, superior = coordinates(grid)
    cavity, above = _cavity(grid), superior - _diaphragm(grid)
    hu = np.full(grid.shape, AIR_HU, np.float32)
    hu[cavity < 1.24] = FAT_HU
    hu[(cavity > 1) & (cavity < 1.11)] = MUSCLE_HU
    ribs = (abs(cavity - 1.05) < 0.04) & ((superior + ribs_mm + 0.45 * anterior) % 32 < 11)
    hu[ribs & (superior > -95) & ((anterior < 55) | (superior > 45))] = 520
    if ascites:
        hu[(cavity < 1) & (cavity > 0.72) & (right > 10)] = FLUID_HU
    hu[(cavity < 1) & (above > -3)] = MUSCLE_HU
    hu[(cavity < 1) & (above > 0)] = -820
    organs = (  # centre, radii, and HU in each phase
        ((-18, 30, 100), (58, 46, 40), (42, 260, 157, 104)),  # heart
        ((-104, -30, 2), (32, 50, 46), (46, 125, 116, 86)),  # spleen
        ((-52, 4, -28), (38, 30, 42), (36, 70, 76, 62)),  # wall of the stomach
        ((-52, 4, -28), (32, 24, 36), 18),  # its content
        ((-25, 52, -88), (62, 17, 17), (30, 55, 65, 52)),  # bowel
        ((-25, 55, -88), (54, 9, 11), -700),  # its gas
        ((-66, -50, -82), (28, 26, 52), _KIDNEY_HU),
        (*_RIGHT_KIDNEY, _KIDNEY_HU),
        (*_GALLBLADDER, 12),
        (*_CAVA, (42, 75, 154, 102)),
        ((-14, -28, 0), (11, 11, _TALL), (42, 320, 172, 104)),  # aorta
        ((0, -92, 0), (52, 17, _TALL), MUSCLE_HU),  # back muscles
        ((0, -62, 0), (21, 19, _TALL), 480),  # cortex of the spine
        ((0, -62, 0), (18, 16, _TALL), 190),  # its marrow
    )
    for center, radii, values in organs:
        hu[ellipsoid(grid, center, radii) < 1] = np.broadcast_to(values, len(PHASES))[PHASES.index(phase)]
    return hu


def _cavity(grid: Grid) -> np.ndarray:
    return ellipsoid(grid, (0, 0, 0), (143, 94, _TALL))


def _diaphragm(grid: Grid) -> np.ndarray:
    """Return the height of two domes, the right one higher, and of the tendon between them."""
    right, anterior, _ = coordinates(grid)
    domes = np.maximum(80 - 0.0075 * (right - 58) ** 2, 58 - 0.0055 * (right + 55) ** 2)
    return np.maximum(domes, 64 - 0.004 * right**2) - 0.005 * (anterior - 8) ** 2
