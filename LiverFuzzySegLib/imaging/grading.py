"""Graded answers from 0 to 1, in place of thresholds."""

import numpy as np


def ramp(values: np.ndarray, zero_at: float, one_at: float) -> np.ndarray:
    """Return 0 up to one value and 1 from another on, and a straight line between them."""
    return np.clip((values - np.float32(zero_at)) * np.float32(1 / (one_at - zero_at)), 0, 1)


def bell(values: np.ndarray, sigma: float) -> np.ndarray:
    """Return 1 for a value of 0, falling like a Gaussian."""
    return np.exp(np.square(values) * np.float32(-0.5 / sigma**2))
