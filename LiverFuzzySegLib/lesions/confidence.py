"""How much an outline looks like a lesion: one score from its features."""

import numpy as np

from .features import NODULE_MM, VISIBLE_HU, Features

WEIGHTS = {
    "base": 4.23,
    "size": 3.5,
    "faintness": -7.58,
    "leak": -13.31,
    "elongation": -5.07,
    "run_through": -2.68,
    "fat": -1.89,
    "fissure": -2.94,
    "beside_vein": -9.01,
    "beyond_liver": -11.86,
    "rind": -5.55,
    "lobe": -5.74,
    "veins": -8.43,
    "bright_run_on": -26.01,
    "bright_elongation": -1.67,
    "bright_mottle": -4.52,
}
"""Log odds for a unit of each term, as fitted by Testing/benchmarks/lesion_weights.py."""

_MASS_MM, _LARGEST_MM = 40.0, 50.0  # plainly a mass; and so large that size tells no more
_CAVA_MM = 30.0  # what is thicker is ever less likely a vein
_PLAIN_BULGE = 0.9  # that of most of a ball
_FADING_MM = (3.0, 14.0)  # from the edge of a cyst to that of fat
_USUAL_VEINS = 0.02  # of normal liver
_RIND = (0.03, 0.13)  # from a tumour that just reaches the capsule, to a whole lobe
_MOTTLED = (1.0, 4.0)  # HU a millimetre: from parenchyma to the trunks of the hilum, or lipiodol


def terms_of(features: Features) -> dict[str, float]:
    """Return what `WEIGHTS` weigh. The signs of a fissure or a sliver count for less in what is large."""
    small, bright = min(NODULE_MM / features.diameter_mm, 1), features.bright_share
    large = float(np.interp(features.diameter_mm, (NODULE_MM, _MASS_MM), (0, 1)))
    vein_like = bright * min(_CAVA_MM / features.diameter_mm, 1)
    faint = VISIBLE_HU / abs(features.contrast_hu)
    mottled = float(np.interp(features.unevenness, _MOTTLED, (0, 1)))
    fat_like = large * min(faint, 1) * (1 - mottled)
    unbounded = max(_PLAIN_BULGE - features.bulge, 0) + features.leak  # by a border that is flat, or open
    return {
        "base": 1,
        "size": np.log(min(features.diameter_mm, _LARGEST_MM) / 10),
        "faintness": np.log(max(faint, 1)),
        "leak": features.leak * small,
        "elongation": (1 - features.roundness) * small,
        "run_through": features.run_through,
        "fat": (features.fat_hu / 30) ** 1.25 * small,
        "fissure": features.fissure**0.5 * small,
        "beside_vein": features.beside_vein * small * (1 - bright),
        "beyond_liver": features.beyond_liver * small,
        # Partial volume alone gives a faint rind.
        "rind": float(np.interp(features.rind, _RIND, (0, 1))) * min(faint, 2) ** 0.75 * large,
        "lobe": fat_like * unbounded * float(np.interp(features.edge_mm, _FADING_MM, (0, 1))),
        "veins": fat_like * min(features.veins / _USUAL_VEINS, 1) ** 0.75,
        # A ball that only touches a vein is not that vein.
        "bright_run_on": vein_like * features.run_on * (1 - features.roundness),
        "bright_elongation": vein_like * (1 - features.roundness),
        "bright_mottle": vein_like * mottled,
    }


def log_odds(features: Features) -> float:
    """Return the weighted evidence: 0 is an even chance."""
    return float(sum(WEIGHTS[name] * term for name, term in terms_of(features).items()))
