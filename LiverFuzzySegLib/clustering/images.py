"""Clustering the intensities of an image."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.grid import Grid
from ..core.labels import organ_labels
from ..core.progress import Progress, silent
from ..core.source import MAY_BE_CT
from ..core.volume import AIR_HU, Volume, bounding_box, require_volume, sparse_sample
from ..errors import InputError
from ..imaging.filters import masked_gaussian
from ..imaging.resampling import resample_mask
from ..settings import Settings
from .levels import Levels
from .methods import Partition, fit
from .spatial import SpatialTerm

_PADDING_HU = -1200  # noise in air stays above this; scanners pad with -1500 and less


@dataclass(frozen=True, eq=False)
class _PaddedLevels(Levels):
    """The levels of a CT. The first is air, and stands for all the codes in `air`."""

    air: np.ndarray

    @classmethod
    def merging(cls, levels: Levels) -> Levels:
        """Merge the levels at and below that of air, without a pass over the voxels."""
        count = int(np.count_nonzero(levels.values <= AIR_HU))
        if not count:
            return levels
        values, counts = (
            np.r_[AIR_HU, levels.values[count:]],
            np.r_[levels.counts[:count].sum(), levels.counts[count:]],
        )
        return cls(levels.codes, levels.mask, levels.used[count - 1 :], values, counts, levels.used[:count])

    def table(self, entries: np.ndarray) -> np.ndarray:
        table = np.zeros(max(self.used.max(), self.air.max()) + 1, entries.dtype)
        table[self.used], table[self.air] = entries, entries[0]
        return table


@dataclass(frozen=True, eq=False)
class ImageClasses:
    """The classes of an array of voxels. Memberships are worked out when they are asked for."""

    partition: Partition
    levels: Levels
    spatial: SpatialTerm | None

    @property
    def centers(self) -> np.ndarray:
        """The centres, ascending."""
        return self.partition.centers[:, 0]

    def labels(self) -> np.ndarray:
        """Return uint8 classes, counted from 1 in the order of the centres, and 0 outside the mask."""
        if self.spatial is None:
            return self.levels.paint((self.partition.labels + 1).astype(np.uint8))
        return self.spatial.paint(self.partition, _strongest, np.uint8)

    def membership(self, index: int) -> np.ndarray:
        """Return the float32 membership in the class of `centers[index]`, and 0 outside the mask."""
        if self.spatial is None:
            return self.levels.paint(self.partition.memberships[:, index].astype(np.float32))
        return self.spatial.paint(self.partition, lambda each: each[index], np.float32)


def _strongest(memberships: np.ndarray) -> np.ndarray:
    """Return `argmax` over the classes plus 1, several times faster."""
    best = memberships.max(axis=0)
    labels, pending = np.ones(best.shape, np.uint8), np.ones(best.shape, bool)
    for each in memberships[:-1]:
        pending &= each < best
        labels += pending
    return labels


def classify(
    voxels: np.ndarray,
    mask: np.ndarray,
    spacing: np.ndarray,
    classes: int,
    settings: Settings,
    *,
    start: ArrayLike | None = None,
    padded: bool = False,
    progress: Progress = silent,
) -> ImageClasses:
    """Cluster finite voxels in a boolean mask as they are, with the method and spatial term of `settings`.

    If `padded`, values below air count as air.
    Raises `InputError` if the mask holds fewer different values than `classes`.
    """
    levels = Levels.of(voxels, mask)
    if not levels.used.size:
        raise InputError("The mask is empty, or does not overlap the image.")
    if padded:
        levels = _PaddedLevels.merging(levels)
    partition = fit(levels.values[None], levels.counts, classes, settings, start)
    if not settings.spatial:
        return ImageClasses(partition, levels, None)
    term = SpatialTerm(levels, spacing, settings)
    return ImageClasses(term.converge(partition, progress), levels, term)


@dataclass(frozen=True, eq=False)
class TissueClasses:
    """The result of `cluster`.

    Attributes
    ----------
    centers
        Ascending.
    labels
        On the image's grid: 1 for the darkest class and so on, and 0 outside the mask.
    history
        The objective at each step.
    """

    centers: np.ndarray
    labels: Volume
    history: np.ndarray = field(repr=False)
    settings: Settings = field(repr=False)
    classes: ImageClasses = field(repr=False)
    region: Grid = field(repr=False)

    @property
    def histogram(self) -> tuple[np.ndarray, np.ndarray]:
        """The clustered values, ascending, and how many voxels have each."""
        return self.classes.levels.values, self.classes.levels.counts

    @property
    def partition(self) -> Partition:
        """The clustering of the histogram, with the memberships of each of its values."""
        return self.classes.partition

    def membership(self, index: int) -> Volume:
        """Return the membership in the class of `centers[index]`, cropped to hold the mask."""
        return Volume(self.classes.membership(index), self.region.ijk_to_ras)


def cluster(
    image: Volume,
    mask: Volume | None = None,
    method: str = "afcm",
    classes: int = 3,
    *,
    progress: Progress | None = None,
    **settings: Any,
) -> TissueClasses:
    """Cluster an image as the papers do: the Gaussian pre-filter, then FCM, AFCM or GA-FCM.

    Parameters
    ----------
    mask
        The voxels to cluster, on any grid. Without it, all that are finite.
        A mask of floats is read like a liver mask: NaN is outside, and probabilities are cut at one half.
    **settings
        Fields of `Settings`, such as `smoothing_mm` and `spatial`.
    """
    chosen, progress = Settings.of(method=method, **settings), progress or silent
    progress("Clustering", 0)
    require_volume(image, "image")
    inside, padded = _inside(image, mask), _is_padded_ct(image)
    as_stored = image.voxels.dtype == np.int16 and not chosen.smoothing_mm and not chosen.spatial
    box = None if as_stored else bounding_box(inside)
    part = image if box is None else image.cropped(box)
    voxels, inside = part.voxels, inside[box or ...]
    if voxels.dtype.kind == "f":
        inside = np.isfinite(voxels) & (inside != 0)
        voxels = np.where(inside, voxels, 0)
    if padded and (chosen.smoothing_mm or voxels.dtype != np.int16):
        voxels, padded = np.maximum(voxels, AIR_HU), False
    if chosen.smoothing_mm:
        _refuse_constant(voxels, inside)
        voxels = masked_gaussian(voxels, inside != 0, image.spacing, chosen.smoothing_mm)
    found = classify(voxels, inside, image.spacing, classes, chosen, padded=padded, progress=progress)
    found.partition.refuse_collapse()
    labels = found.labels() if box is None else part.like(found.labels()).on(image.grid)
    return TissueClasses(found.centers, image.like(labels), found.partition.history, chosen, found, part.grid)


def _inside(image: Volume, mask: Volume | None) -> np.ndarray:
    """Return the mask on the image's grid, as boolean or 8-bit voxels and without a needless copy."""
    if mask is None:
        return np.ones(image.voxels.shape, bool)
    require_volume(mask, "mask")
    if (shape := mask.source.picture_shape) and (
        shape != image.voxels.shape or not mask.shares_voxels_with(image.grid)
    ):
        raise InputError("A PNG or JPEG mask has no scale, so it fits only a picture of the same size.")
    if mask.voxels.dtype.kind == "f":
        mask = organ_labels(mask)
    if mask.voxels.itemsize == 1 and mask.grid.matches(image.grid):
        return mask.voxels
    return resample_mask(mask, image.grid)


def _is_padded_ct(image: Volume) -> bool:
    """Tell padding, which is one value far below air, from the spread of another signed image."""
    sample = sparse_sample(image.canonical().voxels)
    counts = np.unique(sample[sample < _PADDING_HU], return_counts=True)[1]
    return image.source.modality in MAY_BE_CT and bool(2 * counts.max(initial=0) > max(counts.sum(), 2))


def _refuse_constant(voxels: np.ndarray, inside: np.ndarray) -> None:
    """Smoothing would turn a constant image into rounding noise, which has classes of a kind."""
    values = voxels[inside != 0]
    if values.size and values.min() == values.max():
        raise InputError("The image has the same value everywhere in the mask, so it holds no classes.")
