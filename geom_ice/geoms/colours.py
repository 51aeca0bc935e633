"""Colours as arrays of red, green, blue and alpha."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..base.columns import Array

SLATE = "#5B86A6"


def rgba(colours: ArrayLike, alpha: ArrayLike = 1.0) -> Array:
    """A row for each colour. None is transparent, and NaN, the colour of a missing value, grey."""
    from matplotlib.colors import to_rgba

    given = pd.Series(colours)
    codes, distinct = pd.factorize(given)
    found = np.array([*map(to_rgba, distinct), to_rgba("#7F7F7F")])[codes]
    if (codes < 0).any():
        found[[colour is None for colour in given]] = 0
    found[:, 3] *= np.asarray(alpha, dtype=float)
    return found


def first_given(data: pd.DataFrame, name: str, otherwise: str) -> pd.Series:
    """One colour aesthetic where it has a value, and another elsewhere."""
    return data[name].astype(object).where(data[name].notna(), data[otherwise])


def shaded(colours: Array, amount: float) -> Array:
    """Darker for a negative amount, and paler for a positive one."""
    target = colours.copy()
    target[:, :3] = 1 if amount > 0 else 0
    return colours + abs(amount) * (target - colours)


def paled(colours: Array, strength: Array) -> Array:
    """Each colour mixed with white, keeping that share of itself."""
    return colours + (1 - strength[:, None]) * (shaded(colours, 1) - colours)


def crowd_opacity(count: ArrayLike) -> Array:
    """Opaque for a few marks, and fainter the more of them overlap."""
    return np.clip(2.4 / np.asarray(count) ** 0.45, 0.02, 1)
