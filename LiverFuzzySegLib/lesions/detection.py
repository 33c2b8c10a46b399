"""Finding the lesions of a liver."""

from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy.special import logit

from ..anatomy.parenchyma import Parenchyma
from ..core.threads import map_threads
from ..core.volume import Volume, union_on
from ..result.findings import Role, Segment, State
from ..settings import Settings
from .blobs import SEARCH_MM, Blob, dark_bulks, find_blobs, shortlist
from .confidence import Features, confidence
from .masses import parted, with_lobes
from .outline import Outline, find_nodule
from .patches import PatchSource, ball_radius_mm
from .refinement import refine

_LEAST_STRENGTH = 5.0
_BATCH = 12
_PATIENCE, _PATIENCE_A_LESION, _MOST_PATIENCE = 24, 4, 60  # blobs in a row without a lesion
_SURE = 1.5  # log odds
_COMPANY, _FULL_COMPANY = 3.6, 6  # the log odds that this many sure lesions lend to the rest
_SUGGESTED = 1.5  # log odds under the cut
_MOST_SUGGESTIONS = 8
_COVERED = 0.3
_ENCLOSED = 0.92
_SENSITIVITIES = (0.01, 0.95)  # even the extremes keep some judgement


@dataclass(frozen=True, eq=False)
class _Candidate:
    outline: Outline
    features: Features
    log_odds: float


def detect_lesions(ct: Volume, parenchyma: Parenchyma, settings: Settings) -> list[Segment]:
    """Return the lesions, numbered from 1 by size, and then the suggestions, by confidence."""
    source = PatchSource.of(ct, parenchyma)
    liver = source.around(parenchyma.liver.grid.corners(), 2 * SEARCH_MM, SEARCH_MM)
    candidates = _search(source, shortlist(find_blobs(liver, _LEAST_STRENGTH)), settings)
    candidates += _masses(source, dark_bulks(liver), candidates, settings)
    company = _COMPANY * min(len(_distinct(candidates, _SURE)) / _FULL_COMPANY, 1)
    cut = -float(logit(np.clip(settings.sensitivity, *_SENSITIVITIES)))
    chosen = _chosen(source, [replace(each, log_odds=each.log_odds + company) for each in candidates], cut)
    parts = [
        part for each in chosen for part in _parts(source, each, company) if part.log_odds >= cut - _SUGGESTED
    ]

    def finish(part: _Candidate) -> Volume:
        rivals = (each for each in parts if each is not part and each.log_odds >= min(cut, part.log_odds))
        others = [each.outline.mask for each in rivals]
        return refine(source, part.outline.mask, part.outline.sign, settings, others=others)

    return _numbered(parts, map_threads(finish, parts), cut, settings.min_lesion_mm)


def _judged(source: PatchSource, outline: Outline) -> _Candidate:
    features = Features.of(outline, source.level_hu)
    return _Candidate(outline, features, features.log_odds)


def _search(source: PatchSource, blobs: list[Blob], settings: Settings) -> list[_Candidate]:
    """Outline the best blobs, and go on to weaker ones for as long as they yield lesions."""

    def examine(blob: Blob) -> _Candidate | None:
        nodule = find_nodule(source, blob, settings)
        return None if nodule is None else _judged(source, nodule)

    found: list[_Candidate] = []
    lesions = idle = 0
    while blobs and idle < min(_PATIENCE + _PATIENCE_A_LESION * lesions, _MOST_PATIENCE):
        batch, blobs = map_threads(examine, blobs[:_BATCH]), blobs[_BATCH:]
        for each in batch:
            idle += 1
            if each is not None:
                found.append(each)
                if each.log_odds >= _SURE:
                    lesions, idle = lesions + 1, 0
                    blobs = [blob for blob in blobs if not _explains(each, blob)]
    return found


def _explains(lesion: _Candidate, blob: Blob) -> bool:
    """Tell whether a blob only shows a known lesion, and not a tumour of which that is the necrotic part."""
    whole = lesion.features.enclosure >= _ENCLOSED or blob.radius_mm < lesion.outline.radius_mm
    return whole and lesion.outline.mask.holds(blob.center)


def _masses(
    source: PatchSource, bulks: list[Blob], candidates: list[_Candidate], settings: Settings
) -> list[_Candidate]:
    """Judge the bulks that are no lesion yet, each with its lobes."""
    known = [each.outline for each in candidates if each.log_odds >= _SURE]
    masses: list[Outline] = []
    for bulk in bulks:
        if any(each.mask.holds(bulk.center) for each in known + masses):
            continue
        if nodule := find_nodule(source, bulk, settings):
            masses.append(with_lobes(source, nodule))
    return [_judged(source, mass) for mass in masses]


def _distinct(candidates: list[_Candidate], least_odds: float) -> list[Outline]:
    kept: list[Outline] = []
    for each in candidates:
        if len(kept) < _FULL_COMPANY and each.log_odds >= least_odds and not _is_covered(each.outline, kept):
            kept.append(each.outline)
    return kept


def _chosen(source: PatchSource, candidates: list[_Candidate], cut: float) -> list[_Candidate]:
    """Give each place to its most confident candidate, and let lesions take their lobes."""
    chosen: list[_Candidate] = []
    for each in sorted(candidates, key=lambda each: -each.log_odds):
        taken = [other.outline for other in chosen]
        if (
            each.log_odds < cut - _SUGGESTED
            or sum(other.log_odds < cut for other in chosen) == _MOST_SUGGESTIONS
        ):
            break
        if not _is_covered(each.outline, taken):
            whole = with_lobes(source, each.outline) if each.log_odds >= cut else each.outline
            if each.log_odds >= cut:
                chosen = [other for other in chosen if not _is_part(other, whole)]
            if (free := _free(whole, [other.outline for other in chosen])).any():
                chosen.append(replace(each, outline=replace(whole, region=free)))
    return chosen


def _is_part(lesion: _Candidate, whole: Outline) -> bool:
    """Tell whether a lesion is only the darkest part of a larger one."""
    if lesion.features.enclosure >= _ENCLOSED or lesion.outline.radius_mm >= whole.radius_mm:
        return False
    return bool(_free(lesion.outline, [whole]).sum() < _COVERED * lesion.outline.region.sum())


def _parts(source: PatchSource, whole: _Candidate, company: float) -> list[_Candidate]:
    """Part a mass at its necks. All but the largest part must stand on their own evidence."""
    largest, *rest = sorted(parted(whole.outline), key=lambda each: -each.radius_mm)
    parts = [replace(whole, outline=largest)]
    for part in rest:
        patch = replace(part.patch, inside=part.patch.inside & (part.region | ~whole.outline.region))
        features = Features.of(replace(part, patch=patch), source.level_hu)
        features = replace(features, beyond_liver=whole.features.beyond_liver)
        parts.append(_Candidate(part, features, features.log_odds + company))
    return parts


def _free(outline: Outline, taken: list[Outline]) -> np.ndarray:
    return outline.region & outline.patch.without([each.mask for each in taken]).inside


def _is_covered(outline: Outline, taken: list[Outline]) -> bool:
    return bool(_free(outline, taken).sum() < (1 - _COVERED) * outline.region.sum())


def _numbered(parts: list[_Candidate], masks: list[Volume], cut: float, least_mm: float) -> list[Segment]:
    def rank(pair: tuple[_Candidate, Volume]) -> tuple[int, float]:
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
                    confidence=confidence(part.log_odds),
                    features={name: round(value, 2) for name, value in asdict(part.features).items()},
                )
            )
    return segments
