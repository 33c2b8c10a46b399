"""Finding the lesions of a liver: propose, outline, score, choose and refine."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
from scipy.special import logit

from ..anatomy.parenchyma import Parenchyma
from ..core.threads import map_threads, together
from ..core.volume import Volume, union_on
from ..result.findings import PhaseScan, Role, Segment, State
from ..settings import Settings
from .candidates import WHOLE_ODDS, Candidate, consensus, examine
from .masses import abnormal_tissue, propose_masses
from .nodules import SEARCH_MM, distinct, find_spots
from .patches import PatchSource, ball_radius_mm
from .refinement import refine

_LEAST_MERIT = 3.5  # a liver has some forty such spots, and hundreds if the scan is noisy
_MOST_SPOTS, _BATCH = 400, 8
_PARTS_ODDS = 6.0  # for each e-fold of the equal parts that fill a whole, which hide each other's edge
_SURE = 2.0  # log odds from which the spots within an outline are not looked at
_BURDEN_ODDS, _FULL_BURDEN = 0.5, 10  # the log odds for each e-fold of the other lesions, up to so many
_SMALL_MM = (6.0, 12.0)  # radii from which the burden has less say, and none
_SUGGESTED = 1.5  # log odds under the cut
_MOST_SUGGESTIONS = 8
_RIVALS = 0.4  # of one outline lies in the other; neighbours share less
_SENSITIVITIES = (0.01, 0.95)  # even the extremes keep some judgement


def detect_lesions(
    ct: Volume,
    parenchyma: Parenchyma,
    settings: Settings,
    phases: Sequence[PhaseScan] = (),
    phase: str | None = None,
) -> list[Segment]:
    """Return the lesions, numbered from 1 by size, and then the suggestions, by confidence."""
    source = PatchSource.of(ct, parenchyma, phases, phase)
    return lesions_among(source, find_candidates(source, settings), settings)


def find_candidates(source: PatchSource, settings: Settings) -> list[Candidate]:
    """Outline and score all that the classes of the liver and the search for nodules propose."""
    liver, look = source.whole_liver(SEARCH_MM), partial(examine, source, settings=settings)
    masses, spots = together(
        lambda: map_threads(look, propose_masses(abnormal_tissue(liver, settings))),
        lambda: distinct([spot for spot in find_spots(liver) if spot.merit >= _LEAST_MERIT], _MOST_SPOTS),
    )
    found = [each for each in masses if each]
    while spots:
        batch, spots = [each for each in map_threads(look, spots[:_BATCH]) if each], spots[_BATCH:]
        found += batch
        for sure in (each.outline for each in batch if each.log_odds >= _SURE):
            spots = [
                spot for spot in spots if spot.radius_mm > sure.radius_mm or not sure.mask.holds(spot.center)
            ]
    return found


def lesions_among(source: PatchSource, candidates: list[Candidate], settings: Settings) -> list[Segment]:
    """Choose among the candidates, and refine those that are chosen."""
    cut = -float(logit(np.clip(settings.sensitivity, *_SENSITIVITIES)))
    candidates = _with_burden(candidates)
    lesions = _chosen([each for each in candidates if each.log_odds >= cut])
    doubtful = _chosen([each for each in candidates if cut - _SUGGESTED <= each.log_odds < cut])
    chosen = lesions + [each for each in doubtful if _covered(each, lesions) < _RIVALS][:_MOST_SUGGESTIONS]
    outlines = map_threads(partial(consensus, candidates=candidates), chosen)

    def refined(n: int) -> Volume:
        return refine(source, outlines[n], settings, outlines[:n] + outlines[n + 1 : len(lesions)])

    masks = map_threads(refined, range(len(chosen)))
    return _numbered(chosen, masks, cut, settings.min_lesion_mm)


def _with_burden(candidates: list[Candidate]) -> list[Candidate]:
    """Where there are several lesions, a small dark spot is more likely another."""
    count = sum(each.confidence for each in _chosen([each for each in candidates if each.log_odds > 0]))

    def lent(each: Candidate) -> float:
        others = np.clip(count - each.confidence, 0, _FULL_BURDEN)
        share = np.interp(each.outline.radius_mm, _SMALL_MM, (1, 0)) * (1 - each.features.bright_share)
        return float(_BURDEN_ODDS * np.log1p(others) * share)

    return [replace(each, log_odds=each.log_odds + lent(each)) for each in candidates]


def _chosen(candidates: list[Candidate]) -> list[Candidate]:
    """Give each place to its surest candidate, unless one nearly as sure explains much more.

    So a tumour takes the place of its necrosis, but not of two nodules that make up all of it.
    """
    chosen: list[Candidate] = []
    for each in sorted(candidates, key=lambda each: each.outline.radius_mm):
        covered = _covered(each, chosen)
        parts = [other for other in chosen if covered and _covered(other, [each]) >= _RIVALS]
        if parts:
            ml = np.array([part.outline.mask.volume_ml for part in parts])
            odds = np.average([part.odds_as_whole for part in parts], weights=ml)
            odds += _PARTS_ODDS * covered**4 * np.log(ml.sum() ** 2 / np.square(ml).sum())
            if each.odds_as_whole + WHOLE_ODDS * np.log(each.outline.mask.volume_ml / ml.sum()) > odds:
                chosen = [*(other for other in chosen if other not in parts), each]
        elif covered < _RIVALS:
            chosen.append(each)
    return sorted(chosen, key=lambda each: -each.log_odds)


def _covered(one: Candidate, others: list[Candidate]) -> float:
    return one.outline.share_in([each.outline.mask for each in others])


def _numbered(parts: list[Candidate], masks: list[Volume], cut: float, least_mm: float) -> list[Segment]:
    def rank(pair: tuple[Candidate, Volume]) -> tuple[int, float]:
        return (0, -pair[1].volume_ml) if pair[0].log_odds >= cut else (1, -pair[0].log_odds)

    segments: list[Segment] = []
    for part, mask in sorted(zip(parts, masks, strict=True), key=rank):
        free = mask.like(mask.voxels & ~union_on(mask.grid, (each.mask for each in segments)))
        if 2 * ball_radius_mm(free) >= least_mm:
            segments.append(
                Segment(
                    Role.LESION,
                    free,
                    len(segments) + 1,
                    state=State.UNREVIEWED if part.log_odds >= cut else State.SUGGESTED,
                    confidence=part.confidence,
                    features={name: round(value, 2) for name, value in asdict(part.features).items()},
                )
            )
    return segments
