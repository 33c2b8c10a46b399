"""Candidates: what the classes of the liver and the search for nodules propose, outlined and scored."""

from dataclasses import dataclass

from scipy.special import expit

from ..core.volume import Volume
from ..settings import Settings
from .confidence import Features
from .nodules import Spot
from .outline import Outline, outline_mass, outline_nodule
from .patches import PatchSource

WHOLE_ODDS = 1.5  # the log odds that a candidate gains over a rival for each e-fold of its volume


@dataclass(frozen=True, eq=False)
class Candidate:
    """An outline with the evidence that it is a lesion. Log odds of 0 are an even chance."""

    outline: Outline
    features: Features
    log_odds: float

    @property
    def confidence(self) -> float:
        """From 0 to 1."""
        return float(expit(self.log_odds))


def examine(source: PatchSource, guess: Volume | Spot, settings: Settings) -> Candidate | None:
    """Outline and score a mass or a spot, or return None if nothing comes of it."""
    if isinstance(guess, Spot):
        outline = outline_nodule(source, guess.center, guess.radius_mm, settings)
    else:
        outline = outline_mass(source, guess, settings)
    if outline is None:
        return None
    features = Features.of(outline, source.level_hu)
    return Candidate(outline, features, features.log_odds)
