"""`at=`: the rows once for each combination of the values that other inputs are set to."""

import math
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import as_list, require
from geom_ice.effects.base.effect import points_of
from geom_ice.features.feature import Feature

MOST_COMBINATIONS = 100


def combinations_of(
    at: Mapping[Hashable, object], data: pd.DataFrame, known: pd.DataFrame
) -> pd.DataFrame:
    """Every combination of the values, in their columns' dtypes. Levels may be the reference's."""
    features, axes = [], []
    for name, given in at.items():
        require(name, data.columns, "The key of at=")
        features.append(Feature(name, data[name], known.get(name, data[name])))
        axes.append(features[-1].exactly(list(dict.fromkeys(as_list(given))), "at="))
    if (count := math.prod(map(len, axes))) > MOST_COMBINATIONS:
        raise ValueError(
            f"at= has {count:,} combinations; the limit is {MOST_COMBINATIONS}. For a fine grid of "
            "a second feature, use pdp2d or stat_pdp2d."
        )
    return points_of(tuple(features), axes)


def stacked(
    whole: pd.DataFrame, rows: Array, combinations: pd.DataFrame
) -> tuple[pd.DataFrame, Array, pd.DataFrame]:
    """The stacked data, the positions in it of the rows in use, and those rows."""
    count, copies = len(whole), np.arange(len(combinations))
    whole = whole.iloc[np.tile(np.arange(count), len(copies))].copy(deep=False)
    for name, values in combinations.items():
        whole[name] = values.array.take(copies.repeat(count))
    rows = (count * copies[:, None] + rows).ravel()
    return whole, rows, whole.iloc[rows].reset_index(drop=True)
