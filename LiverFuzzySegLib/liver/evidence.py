"""What speaks for and against liver in each region and at each border.

The ends of each ramp only say where a quality begins and where it is plain. `weights` says what it is worth.
"""

import numpy as np
from scipy.spatial import ConvexHull

from ..anatomy.coarse import GRID_MM, halved
from ..anatomy.trunk import bone, depth_under_wall_mm
from ..imaging import filters, morphology
from ..imaging.grading import bell, ramp
from .block import HALF_MM, CoarseBlock
from .locating import solidity
from .tissues import tissue_odds
from .walk import Evidence

_CENTROID_MM = np.array([0, -7.5, 15])  # from the centre of the bulk, which lies in the right lobe
_PLACE_MM = 50  # the unit of positions
_MUSCLE_HU = 55  # to measure like a liver that is near this says nothing
_FATTY_HU, _OVER_FATTY_HU = (65, 40), (4, 20)  # a liver that is darker than the muscles, and by how much
_WALL_MM = 25  # the thickest body wall
_THICK_MM = 16  # from a fat plane: no wall of muscle or of gut is this deep
_BAY_MM, _POCKET_MM = 28, 16  # the radii of balls too large for the bed of a large tumour, and a small one
_LUNG_HU, _WITHIN_WALL_MM = (-125, -145), 10  # darker than any fat, and within the ribs
_LUNG_SHARES = (0.1, 0.45)  # of a slice through the trunk: at the recesses, and at the heart
_MIDLINE_MM = (-45, -5)  # the right atrium reaches this far over the middle of the trunk
_LOBE_MM = 15  # from the centre of the bulk: what lies further right is the right lobe
_FRONT_MM = (85, 45)  # behind the front of the trunk: where the stomach lies, and where the left lobe does
_UNDER_DOME_MM, _OVER_DOME_MM = (-50, 0), (-10, 15)  # where the heart's floor lies, and where no lobe does
_NECROSIS_HU = (35, 70)  # under the top class. What encloses such tissue is its viable rim
_VISCERAL = np.array([0.85, 0, -0.5], np.float32)  # from the bowel, the liver is up and to the right
_DENT_MM = (-1, 4)  # from the hull of the centres of voxels, which lies a little within the surface


def own_evidence(block: CoarseBlock) -> dict[str, np.ndarray]:
    """Return what each region shows before anything is known to be liver."""
    regions, hu = block.regions, halved(block.scan.voxels)
    over_fat, region_over_fat = (
        block.hu - np.float32(block.fat_hu),
        block.region_hu - np.float32(block.fat_hu),
    )
    fat, cortex = halved(ramp(over_fat, 35, -15)), halved(bone(block.scan.voxels, block.slope))
    under_wall = depth_under_wall_mm(hu, HALF_MM)
    wall = ramp(block.at_centres(under_wall), _WALL_MM, 0)
    planes = (over_fat < 15) | (block.valley_hu > max(10, 1.5 * block.spread_hu))
    depth = filters.maximum(morphology.distance_to(planes, GRID_MM, _THICK_MM), GRID_MM, _THICK_MM)
    up, back, left = (((regions.centres - block.center) * GRID_MM - _CENTROID_MM) / _PLACE_MM).T.astype(
        np.float32
    )
    own = {
        "solid": block.at_centres(solidity(hu)),
        "thick": regions.mean(depth) / _THICK_MM,
        "uneven": np.log1p(regions.mean(block.slope) / block.noise_slope),
        "dark line": np.log1p(regions.mean(block.valley_hu) / block.spread_hu),
        "fluid": ramp(region_over_fat, 65, 30),
        "fatty": ramp(region_over_fat, 35, 5),
        "fat beside": block.at_centres(filters.gaussian(fat, HALF_MM, 4)),
        "fat around": block.at_centres(filters.gaussian(fat, HALF_MM, 12)),
        "wall": np.square(wall),
        "rib": np.sqrt(block.at_centres(filters.gaussian(cortex, HALF_MM, 7))) * wall,
        "far": np.minimum(up**2 + back**2 + left**2, 12),
        "medial": ramp(left, -0.3, 0.5),
        # The liver runs from low at the back on the right to high at the front on the left.
        "back left": back * left,
        "high left": up * left,
        "heart's place": ramp(left, -0.3, 0.9) * ramp(up, 0.3, 1.4),
        "spleen's place": ramp(left, 0.8, 2) * ramp(back, -0.6, 0.4),
        "bowel's place": ramp(left, -0.8, 0.2) * ramp(up, -0.3, -1.3),
    }
    own["left lobe's place"] = own["medial"] * ramp(_behind_front_mm(block, under_wall > 0), *_FRONT_MM)
    own["left lobe"] = own["left lobe's place"] * _like(block, np.array([block.level_hu], np.float32))
    own["chest"] = _between_lungs(block, under_wall > _WITHIN_WALL_MM) * ramp(up, -0.2, 0.4) * own["thick"]
    core = np.square(own["solid"]) * np.exp(-own["far"])
    top_hu = np.quantile(block.region_hu, 0.85, weights=core * block.sizes + 1e-9, method="inverted_cdf")
    flank = ramp(left, -0.2, -0.8) * ramp(up, -1, -0.4)  # no neighbour that enhances lies here
    return own | {
        "core": core,
        "tissue": tissue_odds(block, core),
        "bright": ramp(block.region_hu - top_hu, 0, 50) * (1 - flank * own["thick"] * (1 - own["wall"])),
    }


def height_evidence(block: CoarseBlock, own: Evidence, liver: np.ndarray) -> dict[str, np.ndarray]:
    """Return how high the medial regions lie against the right dome of a first estimate of the liver."""
    heights, _, lefts = block.regions.centres.T
    right_lobe = liver * block.sizes * (lefts < block.center[2] + _LOBE_MM / GRID_MM) + 1e-9
    over_mm = (heights - np.quantile(heights, 0.99, weights=right_lobe, method="inverted_cdf")) * GRID_MM
    return {
        "high": ramp(over_mm, *_UNDER_DOME_MM) * own["medial"],
        "over dome": ramp(over_mm, *_OVER_DOME_MM) * own["medial"],
    }


def roof_evidence(block: CoarseBlock, regions: Evidence) -> np.ndarray:
    """Return how much each border lies like the diaphragm under the heart: level, medial and high."""
    across = np.square(np.subtract(*block.regions.centres[block.regions.pairs]))
    return across[:, 0] / (across.sum(axis=1) + 1e-3) * regions["high"][block.regions.pairs].mean(axis=0)


def border_evidence(block: CoarseBlock, regions: Evidence, *shared: str) -> dict[str, np.ndarray]:
    """Return what each border shows, and for each `shared` name the mean of its two regions."""
    unit, (first, second) = block.spread_hu, block.regions.pairs
    return {
        "step": np.log1p(np.square(block.border_step_hu / unit)),
        "steep": np.log1p(np.square(block.border_step_hu / 15)),
        "contrast": np.log1p(np.square(block.border_contrast_hu / unit)),
        "dark line": np.log1p(np.square(block.border_valley_hu / unit)),
        "fat plane": np.log1p(np.square(block.border_valley_hu / 10)),
        **{name: (regions[name][first] + regions[name][second]) / 2 for name in shared},
    }


def context_evidence(block: CoarseBlock, own: Evidence, liver: np.ndarray) -> dict[str, np.ndarray]:
    """Return how each region lies and looks beside a first estimate, from 0 to 1, of the liver."""
    image, towards = block.spread_out(liver), _towards(block, liver)
    near, expected = filters.gaussian(image, HALF_MM, 5), _expected_hu(block, own, liver)
    excess = block.region_hu - expected
    parenchyma = _like(block, expected)
    visceral = _visceral(towards)
    muscle = ramp(block.regions.mean(block.hu) - expected, *_OVER_FATTY_HU) * ramp(expected, *_FATTY_HU)
    necrosis = liver * ramp(block.top_hu - block.region_hu, *_NECROSIS_HU)
    necrosis *= own["thick"] * (1 - own["gallbladder"])
    return {
        "liver beside": block.at_centres(near),
        "liver around": block.at_centres(filters.gaussian(image, HALF_MM, 10)),
        "excess": excess,
        "thin parenchyma": parenchyma * own["fat beside"],
        "left tip": parenchyma * own["medial"] * ramp(-towards[2], 0.3, 0.8),
        "lobe runs on": own["left lobe's place"] * ramp(-towards[2], 0.2, 0.8) * (1 - own["high"] ** 2 / 2),
        "beside gallbladder": block.at_centres(block.around(own["gallbladder"], 6)),
        "wall": own["wall"] * (1 - parenchyma),
        "muscle": muscle * own["wall"] ** 0.25,
        "visceral": visceral,
        "on top": own["medial"] * ramp(-towards[0], 0.2, 0.8) * (1 - liver),
        "bright below": ramp(excess, 5, 70) * visceral,
        "dark mass": ramp(-excess, 5, 60) * np.sqrt(own["solid"]),
        "thick bay": _closed(block, near >= 0.4 * near.max(), _BAY_MM) * own["thick"] * (1 - liver),
        "around necrosis": np.sqrt(block.at_centres(block.around(necrosis, 8))) * (1 - own["fluid"]),
        "dent": _dents(block, own, liver),
    }


def _like(block: CoarseBlock, parenchyma_hu: np.ndarray) -> np.ndarray:
    """Return from 0 to 1 how plainly each region measures like parenchyma, and unlike muscle."""
    alike = bell(block.region_hu - parenchyma_hu, 2.5 * block.spread_hu)
    return alike * ramp(abs(parenchyma_hu - _MUSCLE_HU), 5, 30)


def _between_lungs(block: CoarseBlock, trunk: np.ndarray) -> np.ndarray:
    """Return from 0 to 1 how plainly each region lies left of the right lung, in a slice with much lung."""
    lung = halved(ramp(block.scan.voxels, *_LUNG_HU)) * trunk
    shares = lung.sum(axis=(1, 2)) / (trunk.sum(axis=(1, 2)) + 1)
    columns = np.arange(trunk.shape[2])
    left_mm = (columns - np.average(columns, weights=trunk.sum(axis=(0, 1)) + 1e-9)) * HALF_MM
    image = ramp(shares, *_LUNG_SHARES)[:, None, None] * ramp(left_mm, *_MIDLINE_MM)
    return block.at_centres(np.broadcast_to(image, trunk.shape).astype(np.float32))


def _behind_front_mm(block: CoarseBlock, trunk: np.ndarray) -> np.ndarray:
    """Return how far each region lies behind the foremost row of a `halved` trunk in its slice."""
    rows = np.arange(trunk.shape[1]) - trunk.any(axis=2).argmax(axis=1)[:, None]
    return block.at_centres(np.broadcast_to(rows[..., None] * HALF_MM, trunk.shape).astype(np.float32))


def _dents(block: CoarseBlock, own: Evidence, liver: np.ndarray) -> np.ndarray:
    """Return from 0 to 1 how plainly each region lies in a dent of the side that is convex by nature.

    Under the ribs and the right dome, tissue within the liver's convex hull is liver, whatever it measures.
    Towards the heart, only a narrow pocket is.
    """
    towards, near = _towards(block, liver), block.around(liver, 3)
    body = near >= 0.45 * near.max()
    convex = np.maximum(ramp(towards[2], 0.2, 0.6), ramp(-towards[0], 0.5, 0.8) * ramp(own["medial"], 0.3, 0))
    depth_mm = np.full(len(convex), -np.inf, np.float32)
    depth_mm[convex > 0] = _depth_in_hull_mm(body, block.regions.centres[convex > 0])
    pocket = (
        _closed(block, body, _POCKET_MM)
        * (1 - _visceral(towards))
        * ramp(own["fluid"] + own["fatty"], 1.2, 0.3)
    )
    return np.maximum(ramp(depth_mm, *_DENT_MM) * convex * (1 - own["fatty"] * ramp(depth_mm, 12, 4)), pocket)


def _closed(block: CoarseBlock, body: np.ndarray, radius_mm: float) -> np.ndarray:
    """Return how much of each region lies in a `halved` mask, or where no ball outside it reaches."""
    room = int(radius_mm / HALF_MM) + 1
    closed = morphology.closing(np.pad(body, room), HALF_MM, radius_mm)[room:-room, room:-room, room:-room]
    return block.at_centres(filters.gaussian(closed, HALF_MM, 3))


def _visceral(towards: np.ndarray) -> np.ndarray:
    return ramp((_VISCERAL[:, None] * towards).sum(axis=0), 0, 0.6)


def _towards(block: CoarseBlock, liver: np.ndarray) -> np.ndarray:
    """Return the unit [k, j, i] vector from each region towards more liver: (3, regions)."""
    wide = block.around(liver, 20)
    rise = np.stack([block.at_centres(filters.derivative(wide, np.ones(3), axis)) for axis in range(3)])
    return rise / (np.linalg.norm(rise, axis=0) + 1e-3)


def _expected_hu(block: CoarseBlock, own: Evidence, liver: np.ndarray) -> np.ndarray:
    """Return the HU of the even liver around each region, which follow uneven fat and perfusion."""
    weight = liver * np.exp(-2 * own["uneven"])
    mean = np.average(block.region_hu, weights=weight * block.sizes + 1e-9)
    total, near = (block.around(each, 18) for each in (weight * (block.region_hu - np.float32(mean)), weight))
    return block.at_centres(total / (near + 0.01 * near.max() + 1e-9)) + np.float32(mean)


def _depth_in_hull_mm(body: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return how far some indices lie within the convex hull of a `halved` mask; negative outside."""
    rim = np.argwhere(body & ~morphology.erode(np.pad(body, 1), 1, 1)[1:-1, 1:-1, 1:-1]) * 2 + 0.5
    solid = np.vstack([rim, rim[0] + np.eye(3) / 10])  # a flat mask would have no hull
    beyond, (k, j, i) = np.full(len(centres), -np.inf, np.float32), np.ascontiguousarray(centres.T)
    for facet in np.unique(ConvexHull(solid).equations.round(4), axis=0).astype(np.float32):
        np.maximum(beyond, facet[0] * k + facet[1] * j + facet[2] * i + facet[3], out=beyond)
    return beyond * np.float32(-GRID_MM)
