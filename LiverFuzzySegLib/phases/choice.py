"""Which of the scans of a study the result lies on."""

from collections.abc import Sequence

from ..anatomy.scan import prepare_ct
from ..core.volume import Volume
from ..errors import InputError
from ..liver.extraction import find_liver
from ..liver.locating import NoLiverFound
from ..measurements.axes import slice_mm
from .identity import require_one_study
from .names import Phase, in_time
from .naming import Bolus

_PREFERRED = (Phase.PORTAL, Phase.DELAYED, Phase.ARTERIAL, Phase.UNENHANCED)
_WHOLE = 0.7  # of the largest outline: those of one liver differ by less, and a chest scan holds less


def portal_first(scans: Sequence[Volume], *, must_choose: bool = False) -> list[int]:
    """Return the indices of a study's scans: the portal phase, and then the others in the order of time.

    Without a portal phase that holds the whole liver, the nearest to one comes first.

    Raises
    ------
    InputError
        If they are not the contrast phases of one liver. With `must_choose`, scans that are all of one
        phase are no fault, and the first with the thinnest slices is taken.
    """
    require_one_study([scan.source for scan in scans])
    boluses, volumes_ml = {}, {}
    for index, ct in enumerate(map(prepare_ct, scans)):
        try:
            liver = find_liver(ct).mask
        except NoLiverFound:
            continue
        boluses[index], volumes_ml[index] = Bolus.of(ct, liver), liver.volume_ml
    if not boluses:
        raise InputError("No liver was found in any of the scans.")
    names = {index: bolus.phase_among(boluses.values()) for index, bolus in boluses.items()}
    ranks = {
        index: (_PREFERRED.index(name), round(slice_mm(scans[index]), 1))
        for index, name in names.items()
        if volumes_ml[index] >= _WHOLE * max(volumes_ml.values())
    }
    first = min(ranks, key=ranks.__getitem__)
    is_tied = list(ranks.values()).count(ranks[first]) > 1
    if not must_choose and len(ranks) > 1 and (is_tied or len(set(names.values())) == 1):
        raise InputError(f"Several scans are the {names[first]} phase, and cannot be told apart.")
    return sorted(range(len(scans)), key=lambda n: (n != first, in_time(names.get(n))))
