"""Masses of one tissue, and which of them belong to the liver.

A lobe, a tumour, the heart and the stomach can all measure alike. What tells them apart is their contact with
the liver, taken as a whole: how wide it is, whether a dark line runs along it, and which way it faces.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..anatomy.coarse import GRID_MM, VOXEL_MM3
from ..core.forest import number, unite
from ..core.jit import kernel
from ..imaging import filters
from ..imaging.grading import bell, ramp
from .block import CoarseBlock
from .walk import Evidence

_MERGED_SPREADS = (*np.linspace(0.6, 2, 8), 2, 2, 2)  # the likest first, so that no chance step decides
_LEAST_MM3 = 1500
_RIM_REGIONS = 2  # partial volume keeps two masses this many regions apart
_LEAST_CONTACT_FACES = 15
_ROUNDS = 8
_SURE, _LARGE_VOXELS = 1.0, 300  # log odds. Sure masses join first, for they change how the rest lie
_DOUBTFUL, _UNTOUCHED = -1.0, -9.0


@dataclass(frozen=True, eq=False)
class Masses:
    """The masses of a block, numbered from 1.

    Attributes
    ----------
    cores, rimmed
        The mass of each region, without and with the small regions around it; 0 for none.
    """

    block: CoarseBlock
    cores: np.ndarray
    rimmed: np.ndarray

    @classmethod
    def of(cls, block: CoarseBlock) -> "Masses":
        """Merge regions for as long as the whole border between them shows no edge."""
        labels = _merged(block)
        large = np.bincount(labels, block.sizes) * VOXEL_MM3 >= _LEAST_MM3
        cores = (np.cumsum(large) * large)[labels]
        rimmed, (first, second) = cores.copy(), np.hstack([block.regions.pairs, block.regions.pairs[::-1]])
        pull = np.tile(
            block.inner_faces / (1 + np.square(block.border_contrast_hu / block.spread_hu) / 10), 2
        )
        for _ in range(_RIM_REGIONS):
            open_ = (rimmed[first] == 0) & (rimmed[second] > 0) & (pull > 0)
            shape = len(cores), large.sum() + 1
            votes = sparse.csr_array(
                (pull[open_], (first[open_], rimmed[second[open_]])), shape=shape
            ).tocoo()
            order = np.argsort(votes.data)
            rimmed[votes.row[order]] = votes.col[order]
        return cls(block, cores, rimmed)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The voxels in each core."""
        return np.bincount(self.cores, self.block.sizes).clip(1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the mean over each core of one value a region."""
        return np.bincount(self.cores, values * self.block.sizes) / self.sizes

    def join(
        self, own: Evidence, judge: Callable[[Evidence, np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Grow the liver from the mass with most of its core. Return which joined, and the last log odds.

        Parameters
        ----------
        judge
            Gives the log odds of all masses from their evidence, and is told which touch the liver.
        """
        means, held = (
            self._means(own),
            np.bincount(self.cores, own["core"] * self.block.sizes * (self.cores > 0)),
        )
        joined = (held == held.max()) & (held > 0)
        odds = np.where(joined, -_UNTOUCHED, _UNTOUCHED)
        for _ in range(_ROUNDS):
            evidence, touching = self._contact_evidence(means, joined)
            odds[touching] = judge(evidence, touching)[touching]
            sure = touching & (odds > _SURE)
            new = sure if (sure & (self.sizes > _LARGE_VOXELS)).any() else touching & (odds > 0)
            if not new.any():
                break
            joined = joined | new
        # A tumour in doubt must not hide the lobe beyond it.
        evidence, beyond = self._contact_evidence(means, joined | (odds > _DOUBTFUL))
        odds[beyond] = np.maximum(odds, np.minimum(judge(evidence, beyond), 0))[beyond]
        return joined, odds

    def open_contact(self, joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the voxel faces of each mass's contact with some others, and those without a dark line."""
        faces, open_faces = (each @ joined.astype(float) for each in self.contacts[:2])
        return faces, open_faces

    def _means(self, own: Evidence) -> dict[str, np.ndarray]:
        """Return the evidence that does not depend on which masses have joined."""
        names = "first walk", "wall", "medial", "gallbladder", "high", "over dome", "left lobe's place"
        means = {name: self.mean(own[name]) for name in names}
        return means | {
            "size": np.log(self.sizes / 1000),
            "hu": self.mean(self.block.region_hu),
        }

    def _contact_evidence(self, means: Evidence, joined: np.ndarray) -> tuple[Evidence, np.ndarray]:
        """Return the evidence on each mass, and which of them touch the joined ones."""
        block, liver = self.block, joined[self.rimmed].astype(np.float32)
        faces, open_faces, *sums = (each @ joined.astype(float) for each in self.contacts)
        dip, upwards, leftwards, beside_hu = (each / np.maximum(faces, 1) for each in sums)
        large = ramp(means["size"], -1.5, 1.5)
        evidence = {
            **means,
            "open contact": np.log((open_faces + 5) / 100),
            "open share": open_faces / np.maximum(faces, 1),
            "dip": np.log1p(dip / 8) * large,
            "large": large,
            "lobe runs on": ramp(leftwards, 0, 0.6) * means["left lobe's place"],
            "darker": ramp(beside_hu - means["hu"], 5, 60),
            "on top": ramp(upwards, 0, 0.5) * means["medial"],
            "under": ramp(-upwards, 0, 0.4) * (0.3 + means["medial"]),
            "heart": ramp(upwards, 0, 0.5) * means["high"] * large,
            "liver around": self.mean(block.at_centres(block.around(liver, 10))),
            "liver far around": self.mean(block.at_centres(block.around(liver, 20))),
        }
        return evidence, (faces > _LEAST_CONTACT_FACES) & ~joined & (np.arange(len(joined)) > 0)

    @cached_property
    def contacts(self) -> list[sparse.csr_array]:
        """Sums over the faces between each two masses, seen from the mass of the row."""
        block, regions = self.block, self.block.regions
        between = np.flatnonzero((np.subtract(*self.rimmed[regions.pairs]) != 0) & (block.inner_faces > 0))
        pairs, border_hu = regions.pairs[:, between], block.border_hu[between]
        masses, hu = self.rimmed[pairs], self.mean(block.region_hu)
        # The border may run beside a dark line and not along it.
        beside = regions.mean(filters.maximum(block.valley_hu, GRID_MM, 2 * GRID_MM))[pairs].mean(axis=0)
        valley = np.maximum(block.border_valley_hu[between], beside)
        dip = np.clip(
            hu[masses].min(axis=0) - np.minimum(border_hu, block.region_hu[pairs].min(axis=0)), 0, 40
        )
        across = np.subtract(*regions.centres[pairs])
        upwards, _, leftwards = across.T / np.maximum(np.linalg.norm(across, axis=1), 0.1)
        open_ = bell(valley, 8 + block.spread_hu / 2) * ramp(border_hu, -10, 15)
        values = [np.tile(each, 2) for each in (np.ones(len(dip)), open_, dip)]
        values += [np.r_[upwards, -upwards], np.r_[leftwards, -leftwards], hu[masses[::-1]].ravel()]
        faces, where = np.tile(block.inner_faces[between], 2), (masses.ravel(), masses[::-1].ravel())
        return [sparse.csr_array((each * faces, where), shape=(len(hu), len(hu))) for each in values]


def _merged(block: CoarseBlock) -> np.ndarray:
    """Return a label for each region, after rounds in which each piece joins its likest larger neighbour.

    The contrast keeps its sign while it is averaged along a border, so noise cancels and a faint edge stays.
    """
    inner, count = block.inner_faces > 0, len(block.sizes)
    edge = 0.5 * block.border_step_hu + 1.5 * block.border_valley_hu
    sums = (
        np.column_stack([np.ones_like(edge), block.border_contrast_hu, edge]) * block.inner_faces[:, None]
    )[inner]
    pairs, labels, sizes = np.ascontiguousarray(block.regions.pairs[:, inner]), np.arange(count), block.sizes
    exposed = np.bincount(block.regions.pairs[1, ~inner], block.regions.faces[~inner], count)
    for most in _MERGED_SPREADS:
        merged = np.arange(count)
        count = _join_likest(pairs, sums, exposed, sizes.astype(float), block.spread_hu, float(most), merged)
        pairs, sums = _contracted(merged[pairs], sums, count)
        pairs = np.ascontiguousarray(pairs)  # or the kernels would be compiled again
        labels, sizes, exposed = merged[labels], np.bincount(merged, sizes), np.bincount(merged, exposed)
    return labels


@kernel
def _join_likest(
    pairs: np.ndarray,
    sums: np.ndarray,
    exposed: np.ndarray,
    sizes: np.ndarray,
    spread_hu: float,
    most: float,
    merged: np.ndarray,
) -> int:
    """Join the pieces across each border that is the smaller one's cheapest. Number and count them."""
    surface, best, cost = exposed.copy(), np.full(len(sizes), np.inf), np.empty(len(sums))
    for n in range(len(sums)):
        surface[pairs[0, n]] += sums[n, 0]
        surface[pairs[1, n]] += sums[n, 0]
    for n in range(len(sums)):
        one, other, faces = pairs[0, n], pairs[1, n], sums[n, 0]
        cost[n] = 1 / np.sqrt(faces) + (abs(sums[n, 1]) + sums[n, 2]) / faces / spread_hu
        if cost[n] < most:  # A narrow contact says little, and is how a mass would leak into its neighbour.
            cost[n] -= 0.12 * np.log(faces / min(surface[one], surface[other]))
            best[one], best[other] = min(best[one], cost[n]), min(best[other], cost[n])
    for n in range(len(sums)):
        one, other = pairs[0, n], pairs[1, n]
        if cost[n] < most and cost[n] == best[one if sizes[one] < sizes[other] else other]:
            unite(merged, one, other)
    return number(merged)


@kernel
def _contracted(pairs: np.ndarray, sums: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Add up the borders that now join the same two pieces, the lower first, and drop those within one."""
    latest, earlier = np.full(count, -1), np.empty(len(sums), np.int64)
    for n in range(len(sums)):
        low = min(pairs[0, n], pairs[1, n])
        earlier[n], latest[low] = latest[low], n
    ends, totals, place, used = np.empty_like(pairs), np.zeros_like(sums), np.full(count, -1), 0
    for low in range(count):
        n, first = latest[low], used
        while n >= 0:
            high = max(pairs[0, n], pairs[1, n])
            if high > low:
                if place[high] < first:
                    place[high], ends[0, used], ends[1, used] = used, low, high
                    used += 1
                totals[place[high], 0] += sums[n, 0]
                totals[place[high], 1] += sums[n, 1] if pairs[0, n] == low else -sums[n, 1]
                totals[place[high], 2] += sums[n, 2]
            n = earlier[n]
    return ends[:, :used], totals[:used]
