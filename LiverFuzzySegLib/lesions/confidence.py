"""How much an outline looks like a lesion: one score, from features that a reader can check by eye."""

from dataclasses import dataclass

import numpy as np

from ..imaging import filters, morphology
from .membership import gap_mm
from .outline import Outline
from .patches import VEIN_MM

WEIGHTS = {
    "base": -3.38,
    "size": 4.14,
    "faintness": -6.33,
    "edge": 0.71,
    "solidity": 8.15,
    "leak": -7.41,
    "elongation": -7.13,
    "run_through": -2.02,
    "fat": -2.59,
    "dark_speck": -0.47,
    "fissure": -6.36,
    "beyond_liver": -8.73,
    "exposed_mass": -6.95,
    "bright_size": 2.78,
    "bright_run_on": -3.98,
    "bright_elongation": -13.59,
}
"""Log odds for a unit of each term, as fitted by Testing/benchmarks/lesion_weights.py."""

_PLAIN_SIGMA_MM = 1.2
_SHELL_MM = 3.5
_VISIBLE_HU = 20.0  # four times the usual unevenness of parenchyma
_EVENEST_HU = 4.0  # of a real liver
_WATERY_HU = 45.0  # darker than this, a part may be averaged with fat
_NODULE_MM, _MASS_MM, _LARGEST_MM = 20.0, 40.0, 50.0  # fissures and veins are thinner; size tells no more
_CONE_COSINE = 0.85


@dataclass(frozen=True)
class Features:
    """What speaks for and against an outline. Shares run from 0 to 1, and docs/methods/lesions.md has more.

    Attributes
    ----------
    contrast_hu, bright_share
        How far it is from the parenchyma around it, negative if mainly darker, and how much is brighter.
    edge_ratio
        The step across its border, over the unevenness of its shell.
    solidity, leak
        The share of it that is abnormal but not fatty, and the membership of its shell in the lesion.
    run_on, run_through
        How much it goes on beyond one of its ends, and beyond both, as veins and ducts do.
    fat_hu, dark_speck
        How far its darkest tenth falls towards fat, and its darkest speck under its median, in contrasts.
    fissure
        The share of its shell that is thin and dark.
    exposure, beyond_liver
        The share of its shell that is not liver, and that also looks like it, as at the gallbladder.
    """

    diameter_mm: float
    contrast_hu: float
    bright_share: float
    edge_ratio: float
    solidity: float
    leak: float
    roundness: float
    run_on: float
    run_through: float
    fat_hu: float
    dark_speck: float
    fissure: float
    exposure: float
    beyond_liver: float

    @classmethod
    def of(cls, outline: Outline, level_hu: float) -> "Features":
        """Measure an outline in a liver whose parenchyma measures `level_hu`."""
        patch, region, membership = outline.patch, outline.region, outline.membership
        spacing, gap = patch.spacing, gap_mm(patch)

        def mean(values: np.ndarray, part: np.ndarray) -> float:
            return float(np.average(values[part], weights=patch.weight[part] + 1e-9)) if part.any() else 0.0

        distance = morphology.distance_to(region, spacing, gap + _SHELL_MM + 1)
        shell, skin = (distance > gap) & (distance < gap + _SHELL_MM), (distance > 0) & (distance <= gap + 1)
        border = region & ~morphology.erode(region | ~patch.inside, spacing, max(gap, spacing.max()))
        offset = membership.classes.paint(membership.classes.nodes[:, 0] - membership.ground[0])
        contrast, shift = max(mean(abs(offset), region), 1), mean(offset, region)
        step = np.clip(mean(abs(offset), border) - np.sign(shift) * mean(offset, skin), 1, 1.5 * _VISIBLE_HU)
        unevenness = np.sqrt(max(mean(offset**2, shell) - mean(offset, shell) ** 2, _EVENEST_HU**2))
        plain = filters.gaussian(patch.excess_hu[0], spacing, _PLAIN_SIGMA_MM)
        core = region & patch.clear
        median = float(np.median(plain[core if core.any() else region])) - membership.ground[0]
        height = (plain - membership.ground[0]) / np.copysign(max(abs(median), 2), median)
        points = np.argwhere(region) * spacing
        axes = np.linalg.eigvalsh(np.cov(points.T, bias=True) + np.diag(spacing**2 / 12))
        ends = _open_ends(
            np.argwhere(shell) * spacing - points.mean(axis=0), ((height > 0.5) & patch.inside)[shell]
        )
        speck, tenth = np.quantile(plain[region], (0.03, 0.1)).tolist()
        return cls(
            diameter_mm=2 * outline.radius_mm,
            contrast_hu=float(np.copysign(contrast, shift)),
            bright_share=float(
                np.clip(0.25 + 1.25 * shift / contrast, 0, 1)
            ),  # none if under 40% is brighter
            edge_ratio=float(step / unevenness),
            solidity=_share((height > 0.5) & ~morphology.dilate(patch.fat & region, spacing, gap), region),
            leak=mean(membership.values, shell),
            roundness=float(np.sqrt(axes[0] / axes[2])),
            run_on=max(ends),
            run_through=min(ends),
            fat_hu=max(min(_WATERY_HU, level_hu - _VISIBLE_HU) - level_hu - tenth, 0),
            dark_speck=float(np.clip((median + membership.ground[0] - speck) / max(abs(median), 2), 0, 3)),
            fissure=_share(-patch.opened(-plain, VEIN_MM) - plain > _VISIBLE_HU, shell & patch.inside),
            exposure=_share(~patch.inside, shell),
            beyond_liver=_share((abs(height - 1) < 0.5) & ~patch.inside, shell),
        )

    @property
    def terms(self) -> dict[str, float]:
        """What `WEIGHTS` weigh. The signs of a fissure or a sliver count for less in what is large."""
        small, bright = min(_NODULE_MM / self.diameter_mm, 1), self.bright_share
        size = np.log(min(self.diameter_mm, _LARGEST_MM) / 10)
        return {
            "base": 1,
            "size": size,
            "faintness": np.log(max(_VISIBLE_HU / abs(self.contrast_hu), 1)),
            "edge": np.log(self.edge_ratio),
            "solidity": self.solidity,
            "leak": self.leak,
            "elongation": (1 - self.roundness) * small**0.5,
            "run_through": self.run_through,
            "fat": self.fat_hu / 30 * small,
            "dark_speck": self.dark_speck * small * (1 - bright),
            "fissure": self.fissure**0.5 * small,
            "beyond_liver": self.beyond_liver * small**0.5,
            "exposed_mass": self.exposure
            * float(np.interp(self.diameter_mm, (_NODULE_MM, _MASS_MM), (0, 1))),
            "bright_size": bright * size,
            "bright_run_on": bright * self.run_on,
            "bright_elongation": bright * (1 - self.roundness),
        }

    @property
    def log_odds(self) -> float:
        """The weighted evidence: 0 is an even chance."""
        return float(sum(WEIGHTS[name] * term for name, term in self.terms.items()))


def _open_ends(rays: np.ndarray, abnormal: np.ndarray) -> list[float]:
    """Return the abnormal share of two opposite cones of the shell, along its most abnormal axis."""
    rays = rays / (np.linalg.norm(rays, axis=1, keepdims=True) + 1e-6)
    along = np.einsum("ni,i", rays, np.linalg.eigh(rays[abnormal].T @ rays[abnormal])[1][:, -1])
    return [_share(abnormal, side * along > _CONE_COSINE) for side in (-1, 1)]


def _share(condition: np.ndarray, among: np.ndarray) -> float:
    return float(condition[among].mean()) if among.any() else 0.0
