"""How much an outline looks like a lesion: one score from its features."""

import numpy as np

from .features import NODULE_MM, VISIBLE_HU, Features

WEIGHTS = {
    "base": -0.36,
    "size": 4.26,
    "faintness": -5.08,
    "solidity": 5.81,
    "leak": -17.27,
    "elongation": -5.04,
    "run_through": -3.43,
    "fat": -2.7,
    "fissure": -2.79,
    "beside_vein": -11.08,
    "beyond_liver": -16.75,
    "rind": -13.59,
    "wedge": -4.11,
    "bright": -0.38,
    "bright_run_on": -4.91,
    "bright_elongation": -3.31,
}
"""Log odds for a unit of each term, as fitted by Testing/benchmarks/lesion_weights.py."""

_MASS_MM, _LARGEST_MM = 40.0, 50.0  # plainly a mass; and so large that size tells no more
_PLAIN_BULGE = 0.8  # that of nearly half a ball


def terms_of(features: Features) -> dict[str, float]:
    """Return what `WEIGHTS` weigh. The signs of a fissure or a sliver count for less in what is large."""
    small, bright = min(NODULE_MM / features.diameter_mm, 1), features.bright_share
    large = float(np.interp(features.diameter_mm, (NODULE_MM, _MASS_MM), (0, 1)))
    faint = VISIBLE_HU / abs(features.contrast_hu)
    return {
        "base": 1,
        "size": np.log(min(features.diameter_mm, _LARGEST_MM) / 10),
        "faintness": np.log(max(faint, 1)),
        "solidity": features.solidity,
        "leak": features.leak * small,
        "elongation": (1 - features.roundness) * small**0.5,
        "run_through": features.run_through,
        "fat": features.fat_hu / 30 * small,
        "fissure": features.fissure**0.5 * small,
        "beside_vein": features.beside_vein * small * (1 - bright),
        "beyond_liver": features.beyond_liver * small**0.5,
        "rind": (features.rind * min(faint, 2)) ** 0.5 * large,  # partial volume alone gives a faint rind
        "wedge": max(_PLAIN_BULGE - features.bulge, 0) * min(faint, 1.5) ** 2 * large,
        "bright": bright,
        "bright_run_on": bright * features.run_on,
        "bright_elongation": bright * (1 - features.roundness),
    }


def log_odds(features: Features) -> float:
    """Return the weighted evidence: 0 is an even chance."""
    return float(sum(WEIGHTS[name] * term for name, term in terms_of(features).items()))
