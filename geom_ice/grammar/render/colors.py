"""Colors as arrays of red, green, blue and alpha."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array

MISSING_VALUE_COLOR = "#7F7F7F"


def rgba(colors: ArrayLike, alpha: ArrayLike = 1.0) -> Array:
    """Convert colors to an (n, 4) array. None is transparent; NaN, a missing value, is gray."""
    from matplotlib.colors import to_rgba

    series = pd.Series(colors)
    codes, distinct = pd.factorize(series)
    # Both None and NaN have the code -1, which picks the last entry.
    result = np.array([*map(to_rgba, distinct), to_rgba(MISSING_VALUE_COLOR)])[codes]
    if (codes < 0).any():
        result[[color is None for color in series]] = 0
    result[:, 3] *= np.asarray(alpha, dtype=float)
    return result


def to_hex(colors: Array) -> list[str]:
    """Convert an (n, 4) array to hex strings, without alpha."""
    import matplotlib.colors

    return [matplotlib.colors.to_hex(color) for color in colors]


def coalesce(colors: pd.Series, fallback: pd.Series) -> pd.Series:
    return colors.astype(object).where(colors.notna(), fallback)


def blend(colors: Array, other: str, amount: ArrayLike) -> Array:
    """Move colors a fraction of the way to another color, keeping their alpha."""
    blended = colors.copy()
    blended[:, :3] += np.reshape(amount, (-1, 1)) * (rgba([other])[0, :3] - colors[:, :3])
    return blended


def lightness(color: str) -> float:
    """Return the gray level that a color prints as, from 0 to 1."""
    return float(rgba([color])[0, :3] @ [0.299, 0.587, 0.114])


def alpha_for_count(count: ArrayLike) -> Array:
    """Return an alpha that is 1 for a few marks, and smaller the more of them overlap."""
    return np.clip(2.4 / np.asarray(count) ** 0.45, 0.02, 1)
