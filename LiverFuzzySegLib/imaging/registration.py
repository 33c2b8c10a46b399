"""Aligning the liver of one scan with another scan: across contrast phases, and across dates.

A masked cross-correlation (Padfield, 2012) finds the shift, wherever the files put their origins. A cubic
B-spline is then fitted by Gauss-Newton steps, from stiff and coarse to supple and fine. It matches the local
correlation of the two images, whose sign is free, for a vein is bright in one phase and dark in another; and
the livers' signed distance maps, if both outlines are known. Only the liver counts, as it slides on the ribs.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..core.blas import one_blas_thread
from ..core.grid import Grid
from ..core.threads import map_threads, together
from ..core.volume import Volume
from .deformation import Deformation, spline_weights
from .filters import derivative, gaussian
from .interpolation import sampled
from .morphology import distance_to
from .resampling import resample, resample_ct, resample_mask
from .warping import voxel_centres

_WINDOW_HU = (-100, 200)  # fat to enhanced veins; lung and bone would outweigh all else
_SEARCH_MM = 10.0
_LEAST_OVERLAP = 0.3  # of the most that any shift gives; slivers correlate by chance
_MARGIN_MM = 15.0  # around the liver, so that the search sees its neighbours
_REACH_MM = 24.0  # of the distance maps
_CAPSULE_MM = 4.0  # what lies this near outside the liver moves with it
_KNOT_MM = 60.0  # too far apart to bend a lesion into another size
_STAGES = ((8.0, 3.0, 4), (8.0, 0.3, 4), (4.0, 0.1, 5))  # voxel in mm, stiffness, steps
_BENDING, _STRETCHING = 0.05, 0.005  # the cost of a square millimetre between knots, against 1 ml of evidence
_DAMPING = 0.0005  # holds the spline where nothing pulls at it
_STRIDES = (0.5, 1.5)  # of a step. The local gains are underestimated until the scans align, and so is it
_STALE_VOXELS = 0.35  # the curvature is most of the work, and holds until the knots have moved so far
_NOISE_HU = 3.0  # what is left on the coarse grids
_OUTLINE_MM = 3.0  # how well two outlines of one liver agree
_DEEP_MM, _DEEP_WEIGHT = 6.0, 5.0  # any two capsules can be laid over each other, but not two trees of veins
_LEAST_AGREEMENT = 0.45  # livers of two patients reach 0.4; two scans of one patient gave 0.5 to 2.2
_INTERPOLATION_VOXELS = 0.47  # blurs the fixed image as interpolation does the moved one, which would shrink
_WINDOW_VOXELS = 2.0  # the sigma of the local correlation


@dataclass(frozen=True, eq=False)
class Registration(Deformation):
    """A deformation, and how well it aligns.

    Attributes
    ----------
    agreement
        The mean squared local correlation in the covered liver, plus five times that of its deep part.
    coverage
        The share of the fixed liver that the moving scan holds.
    """

    agreement: float
    coverage: float

    @property
    def aligns(self) -> bool:
        """Whether both scans show the same liver in the same place."""
        return self.agreement >= _LEAST_AGREEMENT


def register(
    fixed: Volume, liver: Volume, moving: Volume, moving_liver: Volume | None = None
) -> Registration:
    """Align the CT `moving` with the CT `fixed` within the latter's `liver`. Any grids will do."""
    fixed, moving = fixed.canonical(), moving.canonical()
    near, far = together(lambda: _Layers.of(fixed, liver), lambda: _Layers.of(moving, moving_liver))
    box = near.hu.grid
    spans = np.maximum(1, np.rint(box.spacing * box.shape / _KNOT_MM))
    steps = box.steps * (box.shape / spans)[:, None]
    knots = Grid.from_steps(spans + 3, steps, box.corners().mean(0) - (spans + 2) / 2 @ steps)
    shift, roughness = together(lambda: _best_shift(near, far), lambda: _roughness(knots.shape))
    shifts, sizes = np.broadcast_to(shift, (*knots.shape, 3)), {voxel_mm for voxel_mm, _, _ in _STAGES}
    matches = dict(map_threads(lambda mm: (mm, _Match(near.at(mm), far.at(mm), knots)), sizes))
    with one_blas_thread():
        for voxel_mm, stiffness, count in _STAGES:
            shifts = _fitted(matches[voxel_mm], shifts, stiffness * roughness, count)
    return Registration(knots, shifts, *matches[voxel_mm].quality(shifts))


def _fitted(match: "_Match", shifts: np.ndarray, penalty: np.ndarray, count: int) -> np.ndarray:
    """Take some Gauss-Newton steps. The stride shortens, by the secant rule, when one undoes the last."""
    moved_voxels, last, stride = np.inf, None, max(_STRIDES)
    for _ in range(count):
        terms = match.terms(shifts)
        if moved_voxels > _STALE_VOXELS:
            curvature = match.curvature(terms, penalty + _DAMPING * np.eye(len(penalty)))
            factors, moved_voxels = linalg.cho_factor(curvature.T, overwrite_a=True, check_finite=False), 0
        slope = match.slope(terms) - shifts.reshape(-1, 3).T @ penalty
        step = linalg.cho_solve(factors, slope.ravel(), check_finite=False)
        if last is not None and (undone := last @ (last - step)) > 0:
            stride = np.clip(stride * (last @ last) / undone, *_STRIDES)
        change, last = stride * step.reshape(3, -1).T.reshape(shifts.shape), step
        shifts = shifts + change
        moved_voxels += np.linalg.norm(change, axis=-1).mean() / match.grid.spacing.mean()
    return shifts


@dataclass(frozen=True)
class _Layers:
    """What is matched of a scan: its windowed HU, and the depth in its liver if that is known."""

    hu: Volume
    depth: Volume | None

    @classmethod
    def of(cls, ct: Volume, liver: Volume | None) -> "_Layers":
        box = ct.grid if liver is None else ct.grid.around(liver.trimmed().grid, _MARGIN_MM)
        grid = box.with_spacing(box.spacing * box.shape / np.ceil(box.spacing * box.shape / _STAGES[-1][0]))
        hu = Volume(np.clip(resample_ct(ct, grid), *_WINDOW_HU), grid.ijk_to_ras)
        if liver is None:
            return cls(hu, None)
        share = resample(Volume(resample_mask(liver, box), box.ijk_to_ras), grid)
        inside, half = share > 0.5, grid.spacing.mean() / 2
        below, above = (distance_to(side, grid.spacing, _REACH_MM) for side in (~inside, inside))
        depth = np.where(inside, below - 2 * half * (1.5 - share) + half, 2 * half * share - above)
        return cls(hu, hu.like(depth.astype(np.float32)))

    def at(self, voxel_mm: float) -> "_Layers":
        if voxel_mm == _STAGES[-1][0]:
            return self
        grid = self.hu.grid.with_spacing(voxel_mm)
        hu = Volume(resample(self.hu, grid), grid.ijk_to_ras)
        return _Layers(hu, self.depth and hu.like(resample(self.depth, grid)))


def _best_shift(near: _Layers, far: _Layers) -> np.ndarray:
    """Return the RAS shift at which the livers, or else the images, correlate best."""
    from skimage.registration import phase_cross_correlation  # slow to import, and one scan needs none

    ours, theirs = (near.depth, far.depth) if near.depth and far.depth else (near.hu, far.hu)
    own = ours.grid.with_spacing(_SEARCH_MM)
    corners = own.to_index(theirs.grid.corners())
    start = corners.min(0)
    other = Grid.from_steps(np.ceil(corners.max(0) - start), own.steps, own.to_ras(start))
    first, second = resample(ours, own), resample(theirs, other, outside=np.nan)
    masks = {"reference_mask": np.isfinite(first), "moving_mask": np.isfinite(second)}
    shift = phase_cross_correlation(first, np.nan_to_num(second), overlap_ratio=_LEAST_OVERLAP, **masks)[0]
    return other.corners().mean(0) - own.corners().mean(0) - shift @ own.steps


def _roughness(shape: tuple[int, ...]) -> np.ndarray:
    """Return the quadratic form that sums the squared first and second differences between knots."""
    total = np.zeros((np.prod(shape),) * 2)
    for orders in np.ndindex(3, 3, 3):
        if weight := {1: _STRETCHING, 2: _BENDING * (1 if 2 in orders else 2)}.get(sum(orders)):
            differences = [np.diff(np.eye(n), order, axis=0) for n, order in zip(shape, orders, strict=True)]
            total += weight * reduce(np.kron, [each.T @ each for each in differences])
    return total


class _Term(NamedTuple):
    """A mismatch at every voxel, and its change along R, A and S."""

    weight: np.ndarray
    residual: np.ndarray
    gradient: np.ndarray


class _Match:
    """The mismatch of two scans at one resolution, as a function of the spline."""

    def __init__(self, near: _Layers, far: _Layers, knots: Grid) -> None:
        assert near.depth is not None
        self.far, self.grid, self.depth = far, near.hu.grid, near.depth.voxels
        self.hu = gaussian(near.hu.voxels, 1, _INTERPOLATION_VOXELS)
        self.region = self.depth > -max(_CAPSULE_MM, self.grid.spacing.mean())
        first, steps = knots.to_index(self.grid.to_ras(np.zeros(3))), self.grid.spacing / knots.spacing
        self.bases = [
            spline_weights(start + step * np.arange(length), count).astype(np.float32)
            for start, step, length, count in zip(first, steps, self.grid.shape, knots.shape, strict=True)
        ]
        self.index = np.moveaxis(far.hu.grid.to_index(voxel_centres(self.grid)), -1, 0).astype(np.float32)

    def terms(self, shifts: np.ndarray) -> list[_Term]:
        """Return what differs between the images, and between the outlines if there are two."""
        index, depth = self._moved(shifts), self.far.depth
        jobs = [lambda: self._image_term(*sampled(self.far.hu.voxels, index), self.region)[0]]
        if depth:
            jobs.append(lambda: self._outline_term(*sampled(depth.voxels, index)))
        return together(*jobs)

    def slope(self, terms: list[_Term]) -> np.ndarray:
        """Return the right-hand side of Gauss-Newton for a change of the R, A and S shifts: (3, knots)."""
        pulls = reduce(np.add, (each.weight * each.residual * each.gradient for each in terms))
        return self.grid.voxel_ml * np.array([_summed(each, self.bases).ravel() for each in pulls])

    def curvature(self, terms: list[_Term], penalty: np.ndarray) -> np.ndarray:
        """Return the lower half of its matrix, with a penalty on each of the three."""
        pairs = [(each[:, :, None] * each[:, None]).reshape(len(each), -1) for each in self.bases]
        shape, count = np.repeat([each.shape[1] for each in self.bases], 2).tolist(), len(penalty)
        matrix = np.zeros((3, count, 3, count))

        def fill(axes: tuple[int, int]) -> None:
            a, b = axes
            products = reduce(np.add, (each.weight * each.gradient[a] * each.gradient[b] for each in terms))
            block = _summed(products, pairs).reshape(shape).transpose(0, 2, 4, 1, 3, 5)
            matrix[a, :, b] = self.grid.voxel_ml * block.reshape(count, count)
            if a == b:
                matrix[a, :, b] += penalty

        map_threads(fill, ((a, b) for a in range(3) for b in range(a + 1)))
        return matrix.reshape(3 * count, -1)

    def quality(self, shifts: np.ndarray) -> tuple[float, float]:
        """Return the agreement and the coverage."""
        hu, covered = sampled(self.far.hu.voxels, self._moved(shifts))

        def agreement(region: np.ndarray) -> float:
            counted = region & covered
            return self._image_term(hu, covered, region)[1][counted].sum() / max(counted.sum(), 1)

        whole, deep = map_threads(agreement, (self.region, self.depth > _DEEP_MM))
        inside = self.depth > 0
        return float(whole + _DEEP_WEIGHT * deep), float(covered[inside].sum() / max(inside.sum(), 1))

    def _moved(self, shifts: np.ndarray) -> np.ndarray:
        in_voxels = np.moveaxis(shifts @ self.far.hu.grid.inverse_steps, -1, 0).astype(np.float32)
        return self.index + np.array([_summed(each, [basis.T for basis in self.bases]) for each in in_voxels])

    def _image_term(
        self, hu: np.ndarray, covered: np.ndarray, region: np.ndarray
    ) -> tuple[_Term, np.ndarray]:
        """Regress the fixed image on the moved one around each voxel. Return the squared correlation too."""
        counted = covered & region
        total = np.maximum(gaussian(counted, 1, _WINDOW_VOXELS), 1e-6)

        def mean(values: np.ndarray) -> np.ndarray:
            return gaussian(values * counted, 1, _WINDOW_VOXELS) / total

        ours, theirs = (each - mean(each) for each in (self.hu, hu))
        own, other = (mean(each**2) + _NOISE_HU**2 for each in (ours, theirs))
        common = mean(ours * theirs)
        gain, explained = common / other, common**2 / (own * other)
        gradient = gain * self._gradient(hu)
        return _Term(counted / (own * (1 - explained)), ours - gain * theirs, gradient), explained

    def _outline_term(self, depth: np.ndarray, covered: np.ndarray) -> _Term:
        """Compare the depths near the surface. Where they differ much, one is wrong and they count less."""
        residual = self.depth - depth
        near_surface = covered & (abs(self.depth) < self.grid.spacing.mean())
        return _Term(near_surface / (_OUTLINE_MM**2 + residual**2), residual, self._gradient(depth))

    def _gradient(self, values: np.ndarray) -> np.ndarray:
        along_axes = np.array([derivative(values, np.ones(3), axis) for axis in range(3)])
        return np.tensordot(self.grid.inverse_steps.astype(np.float32), along_axes, 1)


def _summed(values: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    """Contract each axis of a 3D array with the rows of its matrix."""
    for matrix in matrices:
        values = np.tensordot(values, matrix, (0, 0))
    return values
