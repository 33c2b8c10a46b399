"""From the lumen to trees: which voxels are portal, hepatic or unclear, and which are no vein at all."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.cava import Cava
from ..anatomy.hilum import Hilum
from ..anatomy.parenchyma import Parenchyma
from ..core.threads import together, voxelwise
from ..imaging import filters, morphology
from ..settings import Settings
from .blood import Blood
from .evidence import CALIBRE_SIGMA_MM
from .fronts import Arrival, compete
from .lookalikes import nodules
from .lumen import lumen_membership
from .network import Pieces
from .pruning import prune
from .starts import find_starts

PORTAL, HEPATIC, UNCLEAR = 1, 2, 3

_FAINTEST_STRENGTH = 0.3  # no front passes through anything fainter
_SURE_NOISES = 3.0  # the best path through pure noise stays below this
_SURE_HU = 15.0  # in a scan with little noise, the texture of parenchyma sets the limit
_SURE_STRENGTH = 0.2  # and beside very bright veins, their streaks do
_BRANCH_FEE = 1.0  # a side branch has to gain what a clear voxel does
_GAP_FEE = 0.3  # at least, for each voxel outside the lumen
_WALL_MM = 1.9  # from a path that is kept
_SPINE_MM = 6.0  # a path that ends sooner runs to the wall of its vein, not along it
_BODY_CALIBRE = 0.7  # this is the inside of a vein, whichever way the paths run
_TRUNK_CALIBRE = 0.85  # no thread is drawn across a gap to anything as thick
_BALL_SPRAWL = 1.25
_SPECK_ML = 0.05  # smaller pieces have no shape to judge by
_LEAST_LOOSE_ML = 0.15
_LOOSE_SPRAWL = 1.6
_LOOSE_DEPTH_MM = 5.0  # nearer the capsule, long bright pieces are the partial volume of ribs and heart
_CONTESTED_SHARE = 0.3
_LARGE_ML = 1.0  # a larger piece with both labels is two veins that touch, and no piece so large is noise


@dataclass(frozen=True, eq=False)
class Trees:
    """The veins on the working grid.

    Attributes
    ----------
    labels
        uint8: 0, `PORTAL`, `HEPATIC` or `UNCLEAR`.
    links
        (n, 2, 3): pairs of neighbouring voxels along the thin veins, which must stay joined on any grid.
    membership
        In the lumen, whose wall lies at one half.
    """

    labels: np.ndarray
    links: np.ndarray
    membership: np.ndarray


def grow_trees(parenchyma: Parenchyma, blood: Blood, cava: Cava, hilum: Hilum, settings: Settings) -> Trees:
    """Tell the trees apart on a first outline, cluster each, and keep what stands out from noise."""
    spacing, step = parenchyma.grid.spacing, float(parenchyma.grid.spacing[0])
    first, roots = blood.first_outline(), hilum.core | cava.mask
    tubular, (smooth, calibre) = together(
        lambda: ~nodules(first, roots, step), lambda: _calibre(blood, cava, step)
    )
    first &= tubular
    least = max(_SURE_NOISES * blood.noise, _SURE_HU / blood.vein_hu, _SURE_STRENGTH)
    sure = first & (smooth > least)
    arrival = compete(calibre, first | cava.mask, find_starts(smooth, sure, cava, hilum, step), step)
    prize = smooth.ravel()[arrival.taken] / np.float32(least) - 1
    del smooth  # the job's memory peaks here
    sorted_ = arrival.front * (sure > cava.mask)
    membership = lumen_membership(blood.levels, sorted_ == PORTAL, sorted_ == HEPATIC, spacing, settings)
    lumen = (membership > 0.5) & tubular
    (labels, links), pieces = together(
        lambda: _pruned(arrival, lumen, calibre, prize, step), lambda: Pieces.of(lumen)
    )
    _settle_loose(labels, parenchyma, pieces, sure, roots)
    crumbs = Pieces.of(labels > 0)
    volume = crumbs.size * parenchyma.grid.voxel_ml
    labels[crumbs.voxels_of(volume < np.where(crumbs.sprawl < _LOOSE_SPRAWL, _LARGE_ML, _LEAST_LOOSE_ML))] = 0
    links = links[(labels.ravel()[links] > 0).all(axis=1)]
    return Trees(labels, np.stack(np.unravel_index(links, labels.shape), axis=-1), membership)


def _calibre(blood: Blood, cava: Cava, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the smoothed strength, and the calibre that it tells wherever a front may pass."""
    smooth = filters.gaussian(blood.strength, step, CALIBRE_SIGMA_MM)
    calibre = voxelwise(
        lambda around, own: np.minimum(around, own) * (own > _FAINTEST_STRENGTH),
        np.float32,
        smooth,
        blood.strength,
    )
    calibre[cava.mask] = 1
    return smooth, calibre


def _pruned(
    arrival: Arrival, lumen: np.ndarray, calibre: np.ndarray, prize: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Label the paths of the fronts that stand out from noise as a whole, and the lumen around them.

    A faint stretch is kept for the sake of what lies beyond it, and is drawn unless that is a trunk.
    The links along the thin paths are returned too, as pairs of flat indices.
    """
    taken = arrival.taken
    prize = np.where(lumen.ravel()[taken], prize, np.minimum(prize, -_GAP_FEE))
    reach, widest = prune(arrival.parent, prize, calibre.ravel()[taken], _BRANCH_FEE)
    paths = calibre > _BODY_CALIBRE
    paths.ravel()[taken[reach > 0]] = True
    veins = lumen & morphology.dilate(paths, step, _WALL_MM)
    spine = reach * step > _SPINE_MM
    veins.ravel()[taken[spine & (widest < _TRUNK_CALIBRE)]] = True
    thin = spine & (arrival.parent >= 0) & (calibre.ravel()[taken] <= _BODY_CALIBRE)
    return arrival.front * veins, np.column_stack([taken[thin], taken[arrival.parent[thin]]])


def _settle_loose(
    labels: np.ndarray, parenchyma: Parenchyma, pieces: Pieces, sure: np.ndarray, roots: np.ndarray
) -> None:
    """Of the pieces of lumen that touch no root, drop the strays and mark those without a clear tree."""
    label, volume = pieces.values(labels), pieces.size * parenchyma.grid.voxel_ml
    portal, hepatic = pieces.share(label == PORTAL), pieces.share(label == HEPATIC)
    loose = pieces.share(pieces.values(roots)) == 0
    ball = (volume > _SPECK_ML) & (pieces.sprawl < _BALL_SPRAWL)
    outside = pieces.share(pieces.values(parenchyma.inside)) < 0.5
    deep = pieces.share(pieces.values(parenchyma.depth_mm) > _LOOSE_DEPTH_MM) > 0.5
    long = (volume * pieces.share(pieces.values(sure)) > _LEAST_LOOSE_ML) & (pieces.sprawl > _LOOSE_SPRAWL)
    contested = (np.minimum(portal, hepatic) > _CONTESTED_SHARE) & (volume < _LARGE_ML)
    labels[pieces.voxels_of(loose & long & deep & (contested | (portal + hepatic < _CONTESTED_SHARE)))] = (
        UNCLEAR
    )
    labels[pieces.voxels_of(loose & (ball | outside))] = 0
