"""The spatial term of Chuang et al. (2006): u' is proportional to u ** p * h ** q.

h sums the memberships in a window around each voxel. They are worked out a tile at a time, so no
class ever has a full-size membership array.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeVar

import numpy as np

from ..core.grid import box_between
from ..core.jit import kernel
from ..core.lazy import cached_property
from ..core.progress import Progress
from ..core.threads import map_threads
from ..core.volume import bounding_box
from ..imaging import filters
from ..settings import Settings
from .levels import Levels
from .methods import Partition

_Result = TypeVar("_Result")
_TILE = (12, 48)  # slices and rows: it fits the cache, and hugs the mask
_LEAST_REACHES = 4  # across a tile, or most work would go to its frame
_BLOCK = 1024  # voxels that stay in the first-level cache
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

        levels = self.levels
        level = levels.table(np.arange(len(levels.used), dtype=np.uint16))

        def pull_of(corner: np.ndarray, memberships: np.ndarray) -> np.ndarray:
            pull = np.zeros((len(levels.used), len(memberships)))
            _add_by_level(
                memberships,
                levels.codes,
                levels.mask,
                corner,
                self._reach,
                level,
                self.settings.fuzziness,
                pull,
            )
            return pull

        pull = np.ascontiguousarray(sum(self._over_tiles(partition, pull_of), np.zeros(1)).T)
        return partition.problem.moved(partition.centers, pull, partition.problem.terms(partition.centers)[1])

    def paint(
        self, partition: Partition, pick: Callable[[np.ndarray], np.ndarray], dtype: type
    ) -> np.ndarray:
        """Return an image of what `pick` makes of the memberships (classes, k, j, i), 0 outside the mask."""
        out: np.ndarray = np.zeros(self.levels.mask.shape, dtype)

        def write(corner: np.ndarray, memberships: np.ndarray) -> None:
            inner = box_between(self._reach, memberships.shape[1:] - self._reach)
            box = box_between(corner + self._reach, corner + memberships.shape[1:] - self._reach)
            out[box] = pick(memberships)[inner] * (self.levels.mask[box] != 0)

        self._over_tiles(partition, write)
        return out

    @cached_property
    def _reach(self) -> np.ndarray:
        return filters.box_reach(self.spacing, self.settings.window_mm)

    @cached_property
    def _tiles(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The first index and the shape of boxes that hold the mask, each with a frame for the window."""
        mask, tiles = self.levels.mask, []
        depth, height = np.maximum(_TILE, _LEAST_REACHES * self._reach[:2]).tolist()
        for k, j in product(range(0, len(mask), depth), range(0, mask.shape[1], height)):
            if box := bounding_box(mask[k : k + depth, j : j + height]):
                start, stop = np.array([(part.start, part.stop) for part in box]).T
                tiles.append((np.add(start, (k, j, 0)) - self._reach, stop - start + 2 * self._reach))
        return tiles

    def _over_tiles(
        self, partition: Partition, use: Callable[[np.ndarray, np.ndarray], _Result]
    ) -> list[_Result]:
        """Call `use` with the first index and the memberships of each tile, which are wrong in its frame."""
        plain, levels, settings = partition.memberships.T.astype(np.float32), self.levels, self.settings
        plain[partition.labels, np.arange(plain.shape[1])] *= 1 + _TIE_BREAK
        tables = np.array([levels.table(each) for each in plain])

        def run(tile: tuple[np.ndarray, np.ndarray]) -> _Result:
            corner, shape = tile
            own = np.zeros((len(plain), *shape), np.float32)
            levels.paint_part(tables, corner, own)
            stacked = own.reshape(-1, *shape[1:])  # their frames keep the classes apart
            around = filters.box_sum(stacked, self.spacing, settings.window_mm)
            _weigh(
                own.reshape(len(own), -1),
                around.reshape(len(own), -1),
                settings.own_power,
                settings.neighbour_power,
            )
            return use(corner, own)

        return map_threads(run, self._tiles)


def _extrapolated(trail: list[tuple[np.ndarray, np.ndarray]], values: np.ndarray) -> np.ndarray:
    """Mix the last steps so that their residuals cancel, if that gives ordered centres within the data."""
    moved, residuals = (np.array(column) for column in zip(*trail, strict=True))
    if len(trail) < _PLAIN_STEPS:
        return moved[-1]
    mix = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-6)[0]
    guess = moved[-1] - mix @ np.diff(moved, axis=0)
    return guess if np.all(np.diff([values[0], *guess, values[-1]]) > 0) else moved[-1]


@kernel
def _weigh(own: np.ndarray, around: np.ndarray, p: float, q: float) -> None:
    """Turn plain memberships, (classes, n), into spatial ones."""
    total = np.empty(_BLOCK, np.float32)
    for first in range(0, own.shape[1], _BLOCK):
        at, count = np.uint64(first), np.uint64(min(_BLOCK, own.shape[1] - first))
        total.fill(1e-30)
        for c in range(len(own)):
            for n in range(np.uint64(0 if p == q == 1 else count)):
                own[c, at + n] **= np.float32(p)
                around[c, at + n] **= np.float32(q)
            for n in range(count):
                total[n] += own[c, at + n] * around[c, at + n]
        for c in range(len(own)):
            for n in range(count):
                own[c, at + n] *= around[c, at + n] / total[n]


@kernel
def _add_by_level(
    memberships: np.ndarray,
    codes: np.ndarray,
    mask: np.ndarray,
    corner: np.ndarray,
    frame: np.ndarray,
    level: np.ndarray,
    fuzziness: float,
    pull: np.ndarray,
) -> None:
    classes, depth, height, width = memberships.shape
    for z in range(frame[0], depth - frame[0]):
        for y in range(frame[1], height - frame[1]):
            k, j, i = corner[0] + z, corner[1] + y, np.uint64(corner[2])
            for c in range(classes):
                for x in range(np.uint64(frame[2]), np.uint64(width - frame[2])):
                    if mask[k, j, i + x]:
                        share = memberships[c, z, y, x]
                        pull[level[codes[k, j, i + x]], c] += (
                            share * share if fuzziness == 2 else share**fuzziness
                        )
