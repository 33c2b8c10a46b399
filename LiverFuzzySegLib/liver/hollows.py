"""Giving back to a liver mask the lesions and vessels that were cut out of it.

A cavity is plain. A tunnel or a bay opens to the outside like the hilum, the fissures and the
gallbladder's bed, and differs from them in two ways: it is denser, and most of its surface lies
against the mask.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from ..core.volume import Volume
from ..imaging import filters, morphology
from ..imaging.resampling import resample, resample_ct, resample_mask

_SPACING_MM = 2.5
_ONE_VOXEL_MM = 1.01 * _SPACING_MM
_DENOISE_MM = 1.5
_FAT_HU = -10  # cysts lie above this
_BILE_HU = 15  # a bay of lower density may be the gallbladder or ascites
_SOLID_SHARE = 0.4  # of the liver's HU; above it lies enhancing tumour, without bowel and fluid
_ABOVE_LIVER_HU = 10  # a brighter bay may be the heart, the kidney or the vena cava
_FILM_MM = 3.6  # the radius of a ball that does not fit into the diaphragm or a fissure
# Enclosure counts how many of 26 rays from a voxel meet the mask: 9 beside a flat wall.
_BAY_ENCLOSURES = (12, 15, 18)
_TUNNEL_ENCLOSURE, _MOUTH_ENCLOSURE = 25, 20
_BAY_CONTACT = 0.6  # half a ball has 0.67; neighbouring organs in their impressions reach about 0.5
# A tumour merges into the liver, where a neighbour is parted from it by capsule and fat. So less
# contact will do for a dark lump whose lining is nearly as dense as liver.
_MERGING_CONTACT, _LINING_SHARE, _CORE_SHARE = 0.4, 0.83, 0.8
_TUNNEL_CONTACT = 0.8
_POCKET_ENCLOSURE, _POCKET_CONTACT = 20, 0.8  # behind so small a mouth, a cyst or a bright lesion counts too
_BLOOD_SHARE, _BLOOD_MARGIN_HU = 0.7, 30  # unenhanced blood is this close to liver, and a fissure is darker
_MOUTH_MM = 6.0
_LEAST_TUNNEL_VOXELS = 8


def fill_hollows(ct: Volume, mask: Volume) -> Volume:
    """Fill the cavities, vessel tunnels and lesion bays of a cropped boolean mask on the CT's lattice."""
    closed = morphology.fill_holes(mask.voxels)
    framed = mask.grid.cropped(tuple(slice(-1, length + 1) for length in closed.shape))
    grid = framed.with_spacing(_SPACING_MM)
    share = resample(Volume(np.pad(closed, 1), framed.ijk_to_ras), grid)
    wall = share > 0.5001  # a hair over, so that rounding never decides
    if not wall.any():
        return mask.like(closed)
    hu, enclosure = resample_ct(ct, grid), _enclosure(wall)
    liver_hu = float(np.median(hu[wall]))
    blood = hu > min(_BLOOD_SHARE * liver_hu, liver_hu - _BLOOD_MARGIN_HU)
    bays = _bays(wall | _tunnels(wall, blood, hu, enclosure), hu, enclosure, liver_hu)
    solid = morphology.fill_holes(wall | bays | _tunnels(wall | bays, blood, hu, enclosure))
    # The inside takes in what is too thin for this grid, and the seam the voxels that straddle a wall.
    inside = morphology.erode(np.pad(solid, 1), _SPACING_MM, np.sqrt(3) * _ONE_VOXEL_MM)[1:-1, 1:-1, 1:-1]
    added = solid & ~wall & (blood | morphology.fill_holes(bays))
    seam = morphology.dilate(added, _SPACING_MM, 2 * _ONE_VOXEL_MM) & solid
    given_back = (inside | seam) & (blood | morphology.dilate(bays, _SPACING_MM, 2 * _ONE_VOXEL_MM))
    filled = closed | resample_mask(Volume(given_back | added, grid.ijk_to_ras), mask.grid)
    return mask.like(filled)


def _enclosure(wall: np.ndarray) -> np.ndarray:
    """Count the directions, of 26, in which each voxel sees the wall."""
    total = np.zeros(wall.shape, np.uint8)
    for direction in itertools.product((-1, 0, 1), repeat=3):
        if not any(direction):
            continue
        shadow, reach = wall.copy(), 1
        while reach < min(length for length, sign in zip(wall.shape, direction, strict=True) if sign):
            parts = {0: slice(None), 1: slice(reach, None), -1: slice(None, -reach)}
            shadow[tuple(parts[sign] for sign in direction)] |= shadow[
                tuple(parts[-sign] for sign in direction)
            ]
            reach *= 2
        total += shadow
    return total


def _bays(wall: np.ndarray, hu: np.ndarray, enclosure: np.ndarray, liver_hu: float) -> np.ndarray:
    """Find lesions at the surface. One that touches a neighbour comes free when deeper or denser."""
    smooth = filters.masked_gaussian(hu, ~wall, _SPACING_MM, _DENOISE_MM)
    tissue = ~wall & (smooth > _BILE_HU) & (smooth < liver_hu + _ABOVE_LIVER_HU)
    solid = tissue & (smooth > _SOLID_SHARE * liver_hu)
    deep = morphology.opening(
        ~wall & (smooth > _FAT_HU) & (enclosure >= _POCKET_ENCLOSURE), _SPACING_MM, _FILM_MM
    )
    pockets = _Pieces.of(deep, wall, hu)
    bays = (pockets.contact >= _POCKET_CONTACT)[pockets.labels]
    for content, least in itertools.product((tissue, solid), _BAY_ENCLOSURES):
        lumps = morphology.opening(content & (enclosure >= least), _SPACING_MM, _FILM_MM)
        pieces = _Pieces.of(lumps, wall, hu)
        merges = (pieces.lining_hu >= _LINING_SHARE * liver_hu) & (pieces.mean_hu < _CORE_SHARE * liver_hu)
        bays |= (pieces.contact >= np.where(merges, _MERGING_CONTACT, _BAY_CONTACT))[pieces.labels]
    rim = morphology.dilate(bays, _SPACING_MM, _FILM_MM)
    return bays | (rim & tissue & (enclosure >= _BAY_ENCLOSURES[1]))


def _tunnels(wall: np.ndarray, blood: np.ndarray, hu: np.ndarray, enclosure: np.ndarray) -> np.ndarray:
    """Find vessels among the voxels that are dense enough to be `blood`."""
    tissue = ~wall & blood
    pieces = _Pieces.of(tissue & (enclosure >= _TUNNEL_ENCLOSURE), wall, hu)
    deep = ((pieces.contact >= _TUNNEL_CONTACT) & (pieces.size >= _LEAST_TUNNEL_VOXELS))[pieces.labels]
    return morphology.dilate(deep, _SPACING_MM, _MOUTH_MM) & tissue & (enclosure >= _MOUTH_ENCLOSURE)


@dataclass(frozen=True)
class _Pieces:
    """The connected pieces of a region, and figures indexed by their labels.

    Attributes
    ----------
    contact
        The share of a piece's surface that lies against the wall.
    lining_hu
        Its mean density along the wall.
    """

    labels: np.ndarray
    size: np.ndarray
    contact: np.ndarray
    mean_hu: np.ndarray
    lining_hu: np.ndarray

    @classmethod
    def of(cls, region: np.ndarray, wall: np.ndarray, hu: np.ndarray) -> "_Pieces":
        labels, count = morphology.components(region, corners=True)
        padded = np.ascontiguousarray(np.pad(region, 1))
        neighbours = np.flatnonzero(padded) + np.outer([-1, 1], padded.strides).reshape(6, 1)
        open_faces, wall_faces = (each.ravel()[neighbours].sum(0) for each in (~padded, np.pad(wall, 1)))
        owners, values = labels[region], hu[region]
        size, surface, touching, total, lining = (
            np.bincount(owners, weights, count + 1)
            for weights in (None, open_faces, wall_faces, values, values * wall_faces)
        )
        means = (touching, surface), (total, size), (lining, touching)
        return cls(labels, size, *(part / np.maximum(whole, 1) for part, whole in means))
