"""The spatial term of Chuang et al. (2006): u' is proportional to u ** p * h ** q.

h sums the memberships in a window around each voxel. They are worked out a slab at a time, so no
class ever has a full-size membership array.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..core.jit import kernel
from ..core.progress import Progress
from ..core.threads import map_threads, slabs
from ..core.volume import bounding_box
from ..imaging import filters
from ..settings import Settings
from .levels import Levels
from .methods import Partition

_Result = TypeVar("_Result")
_SLAB_MEMBERSHIPS = 3_000_000
_TIE_BREAK = 1e-5  # far from every centre AFCM's memberships are equal, and the nearest class must win
_PLAIN_STEPS = 2  # before extrapolating, and again after an extrapolation that did not help


@dataclass(frozen=True, eq=False)
class SpatialTerm:
    """The spatial memberships of one image."""

    levels: Levels
    spacing: np.ndarray
    settings: Settings

    def converge(self, partition: Partition, progress: Progress) -> Partition:
        """Continue from a plain partition until the centres rest under the spatial memberships.

        A step costs a pass over the image, so the steps are extrapolated (Anderson mixing), which
        reaches the same fixed point in about a tenth as many.
        """
        centers = partition.centers
        history: list[float] = []
        trail: list[tuple[np.ndarray, np.ndarray]] = []
        for _ in range(self.settings.max_iterations):
            progress("Clustering with neighbours", 1 - 0.9 ** len(history))
            moved, objective = self.step(replace(partition, centers=centers))
            history.append(objective)
            residual = (moved - centers).ravel()
            if converged := bool(abs(residual).max() < self.settings.tolerance):
                break
            if trail and np.linalg.norm(residual) > np.linalg.norm(trail[-1][1]):
                trail.clear()
            trail = [*trail[-len(centers) :], (moved.ravel(), residual)]
            centers = _extrapolated(trail, self.levels.values)[:, None]
        return replace(
            partition, centers=np.sort(moved, axis=0), history=np.array(history), converged=converged
        )

    def step(self, partition: Partition) -> tuple[np.ndarray, float]:
        """Return the centres after one step, and the objective before it."""

        def pull_of(box: tuple[slice, ...], memberships: np.ndarray) -> np.ndarray:
            level = self.levels.table(np.arange(len(self.levels.used)))
            pull = np.zeros((len(memberships), len(self.levels.used)))
            codes, mask = (np.array(each[box]).ravel() for each in (self.levels.codes, self.levels.mask))
            _add_by_level(
                memberships.reshape(len(pull), -1), codes, mask, level, self.settings.fuzziness, pull
            )
            return pull

        pull = np.sum(self._over_slabs(partition, pull_of), axis=0)
        return partition.problem.moved(partition.centers, pull, partition.problem.terms(partition.centers)[1])

    def paint(
        self, partition: Partition, pick: Callable[[np.ndarray], np.ndarray], dtype: type
    ) -> np.ndarray:
        """Return an image of what `pick` makes of the memberships (classes, k, j, i), 0 outside the mask."""
        out: np.ndarray = np.zeros(self.levels.mask.shape, dtype)

        def write(box: tuple[slice, ...], memberships: np.ndarray) -> None:
            out[box] = pick(memberships) * (self.levels.mask[box] != 0)

        self._over_slabs(partition, write)
        return out

    def _over_slabs(
        self, partition: Partition, use: Callable[[tuple[slice, ...], np.ndarray], _Result]
    ) -> list[_Result]:
        plain, mask = partition.memberships.T.astype(np.float32), self.levels.mask
        plain[partition.labels, np.arange(plain.shape[1])] *= 1 + _TIE_BREAK
        reach = filters.box_reach(self.spacing, self.settings.window_mm)

        def run(slab: slice) -> _Result:
            held = bounding_box(mask[slab]) or (slice(0, 1),) * 3
            box = (slice(slab.start + held[0].start, slab.start + held[0].stop), *held[1:])
            inner = tuple(slice(r, r + part.stop - part.start) for part, r in zip(box, reach, strict=True))
            levels = self.levels.around(box, reach)
            memberships = np.empty((len(plain), *mask[box].shape), np.float32)
            for entries, weighted in zip(plain, memberships, strict=True):
                own = levels.paint(entries)
                around = filters.box_sum(own, self.spacing, self.settings.window_mm)
                p, q = self.settings.own_power, self.settings.neighbour_power
                np.multiply(_power(own[inner], p), _power(around[inner], q), out=weighted)
            memberships /= np.maximum(memberships.sum(axis=0), 1e-30)
            return use(box, memberships)

        return map_threads(
            run, slabs(mask.shape, max(_SLAB_MEMBERSHIPS // len(plain), 4 * reach[0] * mask[0].size))
        )


def _power(values: np.ndarray, exponent: float) -> np.ndarray:
    return values if exponent == 1 else values**exponent


def _extrapolated(trail: list[tuple[np.ndarray, np.ndarray]], values: np.ndarray) -> np.ndarray:
    """Mix the last steps so that their residuals cancel, if that gives ordered centres within the data."""
    moved, residuals = (np.array(column) for column in zip(*trail, strict=True))
    if len(trail) < _PLAIN_STEPS:
        return moved[-1]
    mix = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-6)[0]
    guess = moved[-1] - mix @ np.diff(moved, axis=0)
    return guess if np.all(np.diff([values[0], *guess, values[-1]]) > 0) else moved[-1]


@kernel
def _add_by_level(
    memberships: np.ndarray,
    codes: np.ndarray,
    mask: np.ndarray,
    level: np.ndarray,
    fuzziness: float,
    pull: np.ndarray,
) -> None:
    for n in range(len(codes)):
        if mask[n]:
            for c in range(len(pull)):
                share = memberships[c, n]
                pull[c, level[codes[n]]] += share * share if fuzziness == 2 else share**fuzziness
