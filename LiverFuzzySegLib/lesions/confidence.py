"""How much a candidate looks like a lesion."""

import numpy as np

from ..imaging import morphology
from .outline import Outline


def describe(outline: Outline, strength: float) -> dict[str, float]:
    """Return the features of a candidate."""
    patch, region = outline.patch, outline.region
    shell = morphology.dilate(region, patch.spacing, 3) & ~region
    points = np.argwhere(region) * patch.spacing
    axes = np.linalg.eigvalsh(np.cov(points.T, bias=True) + np.diag(patch.spacing**2 / 12))
    return {
        "contrast": strength,
        "roundness": float(np.sqrt(axes[0] / axes[2])),
        "depth": float(patch.tissue[shell].mean()),
    }


def confidence(features: dict[str, float]) -> float:
    """Weigh the features."""
    odds = (
        3 * np.log(features["contrast"] / 10)
        + 8 * (features["roundness"] - 0.6)
        + 5 * (features["depth"] - 0.7)
    )
    return float(1 / (1 + np.exp(-odds)))
