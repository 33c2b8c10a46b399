"""The three estimates of the liver on the coarse grid, each of which starts from the one before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from ..anatomy.cava import draw_cava
from ..anatomy.coarse import GRID_MM
from ..anatomy.gallbladder import find_gallbladder
from ..anatomy.survey import Anatomy
from ..core.threads import together
from ..imaging import filters, morphology
from .block import CoarseBlock
from .evidence import border_evidence, context_evidence, height_evidence, own_evidence, roof_evidence
from .locating import NoLiverFound
from .masses import Masses
from .walk import Evidence, Walk, Weights, weighed

_MOST_ODDS = 5.0  # beyond these, the first walk is no surer
_SURE_ODDS = 1.0
_FARTHEST = 3.0  # the square of 85 mm from the bulk: further out, a border is no less open
_FOREIGN_DOUBT = 0.6  # the references often hold part of the cava, but the liver is to be without it
_LEAST_CHANCE = 0.45  # under a half, for a tumour that is left out is worse than a sliver that is taken in
_UNDECIDED = (0.4, 0.6)  # no voxel of `shape` lies between these, so smoothing keeps to the organ
_VEIN_MM = 5.0  # the radius of a groove that a vein leaves


@dataclass(frozen=True)
class Model:
    """All that was fitted. `Testing/benchmarks/liver_weights.py` writes the one in use."""

    first_walk: Walk
    joining: Weights
    second_walk: Walk
    capsule: Weights


@dataclass(frozen=True, eq=False)
class Estimate:
    """The liver in a block. Each step is worked out when it is first asked for."""

    block: CoarseBlock
    model: Model

    @cached_property
    def first_evidence(self) -> tuple[Evidence, Evidence]:
        """On regions and on borders, with nothing known but where the bulk lies."""
        own = own_evidence(self.block)
        return own, border_evidence(self.block, own | {"far": np.minimum(own["far"], _FARTHEST)}, "far")

    @cached_property
    def first_odds(self) -> np.ndarray:
        """The log odds of each region after the first walk."""
        return self.model.first_walk.log_odds(self.block, *self.first_evidence)

    @cached_property
    def mass_evidence(self) -> Evidence:
        """On regions, with the first walk and the gallbladder that it reveals."""
        own, liver = self.first_evidence[0], self._mask(self.first_odds > 0)
        return {
            **own,
            **height_evidence(self.block, own, expit(self.first_odds - _SURE_ODDS)),
            "first walk": self.first_odds.clip(-_MOST_ODDS, _MOST_ODDS),
            "gallbladder": self.block.regions.mean(find_gallbladder(self.block.scan, liver)),
        }

    @cached_property
    def masses(self) -> Masses:
        """The masses of one tissue."""
        return Masses.of(self.block)

    @cached_property
    def joining(self) -> tuple[np.ndarray, np.ndarray]:
        """Which masses belong to the liver, and their log odds."""
        together(lambda: self.block.regions, lambda: self.block.valley_hu)
        together(lambda: self.mass_evidence, lambda: self.masses.contacts)
        return self.masses.join(self.mass_evidence, lambda evidence, _: weighed(self.model.joining, evidence))

    @cached_property
    def anatomy(self) -> Anatomy:
        """The body around the joined masses."""
        rough = self._mask(self.joining[0][self.masses.rimmed])
        return Anatomy(self.block.scan, morphology.closing(rough, GRID_MM, _VEIN_MM))

    @cached_property
    def second_evidence(self) -> tuple[Evidence, Evidence]:
        """On regions and on borders, beside the joined masses and the cava."""
        block, (joined, odds), masses = self.block, self.joining, self.masses
        held = joined[masses.cores].astype(np.float32)
        liver = np.maximum(held, joined[masses.rimmed] * expit(self.first_odds))
        cava, context, roof = together(
            lambda: block.regions.mean(draw_cava(self.anatomy.cava, block.scan, self.anatomy.liver).mask),
            lambda: context_evidence(block, self.mass_evidence, liver),
            lambda: roof_evidence(block, self.mass_evidence),
        )
        regions = {
            **self.mass_evidence,
            **context,
            "joined": held,
            "mass": expit(odds + 1).astype(np.float32)[masses.rimmed],
            "other mass": (expit(-odds - 1) * ~joined).astype(np.float32)[masses.cores] * (masses.cores > 0),
            "cava": cava * (1 - self.mass_evidence["fluid"]),  # no cyst at its place
        }
        borders = border_evidence(block, regions, "wall", "liver around", "visceral")
        return regions, borders | {"roof": roof}

    @cached_property
    def chance(self) -> np.ndarray:
        """From 0 to 1, how likely each region is liver."""
        return expit(self.model.second_walk.log_odds(self.block, *self.second_evidence))

    @cached_property
    def foreign(self) -> np.ndarray:
        """From 0 to 1, how surely each region is the cava or the gallbladder."""
        return np.minimum(self.second_evidence[0]["cava"] + self.mass_evidence["gallbladder"], 1)

    @cached_property
    def organ(self) -> np.ndarray:
        """The mask of the liver, in one piece and without holes."""
        chance = self.block.regions.paint(self.chance * (1 - _FOREIGN_DOUBT * self.foreign))
        organ = _some(filters.gaussian(chance, GRID_MM, GRID_MM) > _LEAST_CHANCE)
        return morphology.fill_holes(morphology.largest_component(organ))

    @cached_property
    def shape(self) -> np.ndarray:
        """The chance of liver in each voxel, which is over a half in `organ` and nowhere else."""
        chance = self.block.regions.paint(self.chance * (1 - self.foreign))
        near = morphology.dilate(self.organ, GRID_MM, _VEIN_MM)
        low, high = _UNDECIDED
        return np.where(self.organ, high + (1 - high) * chance, np.minimum(chance / 2, low) * near)

    def _mask(self, regions: np.ndarray) -> np.ndarray:
        return _some(self.block.regions.paint(regions))


def _some(mask: np.ndarray) -> np.ndarray:
    if not mask.any():
        raise NoLiverFound("it shows no large organ")
    return mask
