"""Candidates: what the classes of the liver and the search for nodules propose, outlined and scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ..core.volume import Volume
from ..settings import Settings
from .confidence import log_odds
from .features import Features
from .nodules import Spot
from .outline import Outline, outline_mass, outline_nodule
from .patches import PatchSource

WHOLE_ODDS = 1.5  # the log odds that a candidate gains over a rival for each e-fold of its volume
_CORE_ODDS, _CORE_HU = 3.0, (8.0, 24.0)  # against a part whose surroundings differ so much from parenchyma
_VOTE_ODDS, _LEAST_VOTE = 1.5, 0.1  # a rival's vote falls e-fold for so many log odds, down to this
_RIVAL_OFFSET = 1.2  # radii: further off, it is another lesion
_RIVAL_RADII = 1.25  # twice the volume: from there, one is only a part of the other, such as its necrosis
_VOTE_MM = 8.0  # so far off, a rival disagrees as much as it can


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

    @property
    def odds_as_whole(self) -> float:
        """The log odds that it is all of a lesion. Necrosis, which lies in abnormal tissue, is not."""
        around_hu = np.linalg.norm(self.outline.membership.ground)
        return self.log_odds - float(np.interp(around_hu, _CORE_HU, (0, _CORE_ODDS)))

    @property
    def standing(self) -> float:
        """The log odds by which it compares with its rivals."""
        return self.odds_as_whole + WHOLE_ODDS * float(np.log(self.outline.mask.volume_ml))


def examine(source: PatchSource, guess: Volume | Spot, settings: Settings) -> Candidate | None:
    """Outline and score a mass or a spot, or return None if nothing comes of it."""
    if isinstance(guess, Spot):
        outline = outline_nodule(source, guess.center, guess.radius_mm, settings)
    else:
        outline = outline_mass(source, guess, settings)
    if outline is None:
        return None
    features = Features.of(outline, source.level_hu)
    if source.liver is None:  # what bulges from the liver lies in fat, and is no fissure or rind for that
        features = replace(features, fat_hu=0, rind=0)
    return Candidate(outline, features, log_odds(features))


def consensus(best: Candidate, candidates: Sequence[Candidate]) -> Volume:
    """Return the mean shape of a candidate and its close rivals, so that a near tie changes little."""
    patch, radius, top = best.outline.patch, best.outline.radius_mm, best.standing
    offsets = np.linalg.norm([each.outline.center - best.outline.center for each in candidates], axis=1)
    votes = []
    for rival in (candidates[n] for n in np.flatnonzero(offsets < _RIVAL_OFFSET * radius).tolist()):
        vote = np.exp(min(rival.standing - top, 0) / _VOTE_ODDS)
        if vote > _LEAST_VOTE and 1 / _RIVAL_RADII < rival.outline.radius_mm / radius < _RIVAL_RADII:
            votes.append((vote, rival.outline.mask))
    if len(votes) < 2:
        return best.outline.mask
    distance = sum(vote * patch.signed_distance(patch.place(mask), _VOTE_MM) for vote, mask in votes)
    region = np.less(distance, 0) & patch.inside
    return patch.volume(region).trimmed() if region.any() else best.outline.mask
