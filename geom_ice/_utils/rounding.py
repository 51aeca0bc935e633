"""How large a difference between predictions can be put down to rounding."""

import numpy as np

from geom_ice._utils.columns import Array

FLOAT64_NOISE = 64 * np.finfo(float).eps
MAX_SHARE_OF_MOVEMENT = 0.005  # about the width of a line on a plot


def rounding_limit(magnitude: Array | float, movement: Array | float, precision: float) -> Array:
    """Return the largest difference that counts as rounding, in numbers of some magnitude.

    That is `precision` of the magnitude, but never a visible share of how far the curves move.

    >>> rounding_limit(np.array([1, 1e7]), movement=4, precision=1e-6).tolist()
    [1e-06, 0.02]
    """
    limit = np.minimum(precision * magnitude, MAX_SHARE_OF_MOVEMENT * movement)
    return np.maximum(limit, FLOAT64_NOISE * magnitude)


def value_range(values: Array, axis: int) -> Array:
    """Return the largest value less the smallest along an axis, leaving out NaN."""
    return np.fmax.reduce(values, axis) - np.fmin.reduce(values, axis)


def typical_magnitude(values: Array) -> float:
    """Return the median magnitude of the finite values other than 0, or 0 without any."""
    magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(magnitudes)) if len(magnitudes) else 0


def looks_like_float32(values: Array) -> bool:
    """Whether float32 holds the values exactly. Whole numbers say nothing of their precision."""
    with np.errstate(over="ignore", invalid="ignore"):
        is_exact = np.array_equal(values.astype(np.float32), values, equal_nan=True)
        return is_exact and bool((values % 1).any())
