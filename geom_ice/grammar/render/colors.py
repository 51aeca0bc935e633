"""Colours as arrays of red, green, blue and alpha."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geom_ice._utils.columns import Array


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


def mixed_with(colours: Array, other: str, amount: ArrayLike) -> Array:
    """Each colour with a share of another in it, and its own opacity."""
    mixed, shares = colours.copy(), np.reshape(amount, (-1, 1))
    mixed[:, :3] += shares * (rgba([other])[0, :3] - colours[:, :3])
    return mixed


def lightness(colour: str) -> float:
    """From 0 to 1, as it would print in grey."""
    return float(rgba([colour])[0, :3] @ [0.299, 0.587, 0.114])


def crowd_opacity(count: ArrayLike) -> Array:
    """Opaque for a few marks, and fainter the more of them overlap."""
    return np.clip(2.4 / np.asarray(count) ** 0.45, 0.02, 1)
