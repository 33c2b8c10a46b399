"""How much an outline looks like a lesion: one score from its features."""

import numpy as np

from .features import NODULE_MM, VISIBLE_HU, Features

WEIGHTS = {
    "base": 2.55,
    "size": 4.43,
    "faintness": -5.73,
    "solidity": 3.2,
    "leak": -19.83,
    "elongation": -4.91,
    "run_through": -4.15,
    "fat": -2.52,
    "fissure": -2.69,
    "beside_vein": -13.02,
    "beyond_liver": -16.1,
    "rind": -11.89,
    "lobe": -7.08,
    "bright": -0.53,
    "bright_run_on": -2.21,
    "bright_elongation": -10.37,
}
"""Log odds for a unit of each term, as fitted by Testing/benchmarks/lesion_weights.py."""

_MASS_MM, _LARGEST_MM = 40.0, 50.0  # plainly a mass; and so large that size tells no more
_PLAIN_BULGE, _FLAT_BULGE = 0.9, (0.1, 0.35)  # that of most of a ball; from a plane to a shallow dish
_CAVA_MM = 30.0  # what is thicker is ever less likely a vein
_USUAL_VEINS = 0.05  # of normal liver


def terms_of(features: Features) -> dict[str, float]:
    """Return what `WEIGHTS` weigh. The signs of a fissure or a sliver count for less in what is large."""
    small, bright = min(NODULE_MM / features.diameter_mm, 1), features.bright_share
    large = float(np.interp(features.diameter_mm, (NODULE_MM, _MASS_MM), (0, 1)))
    vein_like = bright * min(_CAVA_MM / features.diameter_mm, 1)
    faint = VISIBLE_HU / abs(features.contrast_hu)
    # Not every phase shows the veins, and no tumour has a border that is quite flat.
    normal = min(features.veins / _USUAL_VEINS + np.interp(features.bulge, _FLAT_BULGE, (1, 0)), 1)
    unbounded = max(_PLAIN_BULGE - features.bulge, 0) + features.leak  # by a border that is flat, or fades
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
        "lobe": normal * unbounded * min(faint, 1.5) ** 2 * large,
        "bright": bright,
        "bright_run_on": vein_like * features.run_on,
        "bright_elongation": vein_like * (1 - features.roundness),
    }


def log_odds(features: Features) -> float:
    """Return the weighted evidence: 0 is an even chance."""
    return float(sum(WEIGHTS[name] * term for name, term in terms_of(features).items()))
