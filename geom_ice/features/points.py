"""The points of a call: the values of one feature, or every combination of two."""

import math

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.features.feature import Feature
from geom_ice.features.grids import MAX_PAIR_POINTS

Features = tuple[Feature, ...]  # one feature, or a pair
Grids = tuple[pd.Series, ...]  # the values of each feature


def product_indices(grids: Grids) -> Array:
    """Return the position on each grid of every combination, as (grids, points)."""
    return np.indices([len(grid) for grid in grids]).reshape(len(grids), -1)


def points_of(features: Features, grids: Grids) -> pd.DataFrame:
    """Return the model's columns at every combination of the grids, the last changing fastest."""
    size = math.prod(map(len, grids))
    if size > MAX_PAIR_POINTS:
        raise ValueError(
            f"The pair's grid would have {size:,} points; the limit is {MAX_PAIR_POINTS:,}. "
            "Use a smaller n_grid, n_bins or grid."
        )
    if len(features) == 1:
        return features[0].points(grids[0])
    parts = zip(features, grids, product_indices(grids), strict=True)
    return pd.concat([feature.points(grid.iloc[i]) for feature, grid, i in parts], axis=1)
