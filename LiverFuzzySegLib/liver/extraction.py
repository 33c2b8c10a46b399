"""Finding the whole liver in a CT: the steps in order. docs/methods/liver.md explains them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..anatomy.coarse import FAT_HU, coarse_scan
from ..anatomy.orientation import Orientation
from ..core.progress import Progress, silent
from ..core.source import Notice
from ..core.volume import Volume, bounding_box
from ..result.findings import Segment
from .block import CoarseBlock
from .doubts import doubtful_masses, notices_of
from .edges import Capsule
from .estimate import Estimate
from .identity import LEAST_RESEMBLANCE, resemblance
from .locating import NoLiverFound, body_scale, locate, overview
from .weights import MODEL

_STAGE = "Finding the liver"
_SAMPLE_MM = 35  # around the centre of the bulk
_REACH_MM = np.array([(-190, -170, -150), (140, 160, 240)])  # from there to the ends of a very large liver
_MARGIN_MM = 10
_CONVINCING = 0.75  # resemblance: with less, the liver may lie elsewhere, or the body be reversed


@dataclass(frozen=True, eq=False)
class FoundLiver:
    """The outcome of the search.

    Attributes
    ----------
    mask
        The whole organ with its tumours and veins, cropped and on the lattice of the CT.
    masses
        Suggestions for what lies against it and may be its tumour.
    """

    mask: Volume
    masses: tuple[Segment, ...]
    notices: tuple[Notice, ...]


@dataclass(frozen=True, eq=False)
class _Attempt:
    """An estimate in the CT as `transform` shows it."""

    transform: np.ndarray
    ct: Volume
    estimate: Estimate
    resemblance: float


def find_liver(ct: Volume, progress: Progress = silent) -> FoundLiver:
    """Outline the liver. Raises `NoLiverFound`, an `InputError`, if the scan shows none."""
    progress(_STAGE, 0)
    best = None
    for attempt in _attempts(ct.canonical(), progress):
        best = attempt if best is None or attempt.resemblance > best.resemblance else best
        if best.resemblance >= _CONVINCING:
            break
    if best is None or best.resemblance < LEAST_RESEMBLANCE:
        raise NoLiverFound("no organ in it has the size, the shape and the place of one")
    progress(_STAGE, 0.8)
    estimate, back = best.estimate, np.linalg.inv(best.transform)
    mask = Capsule.of(best.ct, estimate.block, estimate.shape).outline(best.ct, MODEL.capsule)
    masses = (replace(each, mask=each.mask.moved(back)) for each in doubtful_masses(best.ct, estimate, mask))
    return FoundLiver(mask.moved(back).canonical(), tuple(masses), notices_of(estimate))


def _attempts(ct: Volume, progress: Progress) -> Iterator[_Attempt]:
    """Bring the body to an adult's size and the usual orientation, for which the weights were fitted."""
    body = overview(ct)
    scale = np.diag([*[1 / body_scale(ct, body)] * 3, 1])

    def attempts(guess: Orientation) -> Iterator[_Attempt]:
        transform = guess.reflection @ scale
        seen = ct.moved(transform).canonical()
        seen_body = body if np.array_equal(transform, np.eye(4)) else overview(seen)
        for point in locate(seen_body):
            progress(_STAGE, 0.2)
            estimate = Estimate(surroundings(seen, seen_body, point), MODEL)
            yield _Attempt(transform, seen, estimate, resemblance(estimate, as_stated=guess.is_usual))

    others = []
    for attempt in attempts(Orientation()):
        yield attempt
        others += _suspected(attempt.estimate)
    for guess in dict.fromkeys([*others, Orientation(mirrored=True), Orientation(upside_down=True)]):
        yield from attempts(guess)


def surroundings(ct: Volume, body: Volume, point: np.ndarray) -> CoarseBlock:
    """Return the tissue that a liver around a RAS point could reach, so that a longer scan costs no more."""
    near = body.cropped(body.grid.box_around(point + _REACH_MM / body.spacing @ body.grid.steps))
    if (box := bounding_box(near.voxels > FAT_HU)) is not None:
        near = near.cropped(box)
    return CoarseBlock.of(coarse_scan(ct, ct.grid.around(near.grid, _MARGIN_MM), point), point, _SAMPLE_MM)


def _suspected(estimate: Estimate) -> list[Orientation]:
    """Return the unusual orientation that an estimate points to, if it does."""
    try:
        orientation = estimate.anatomy.orientation
    except NoLiverFound:
        return []
    return [] if orientation.is_usual else [orientation]
