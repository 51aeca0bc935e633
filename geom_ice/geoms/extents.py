"""Gives marks their width along x, before positions are adjusted."""

import numpy as np
import pandas as pd

from geom_ice.features.feature import FEW_VALUES


def room(data: pd.DataFrame) -> float:
    """The distance between neighbouring levels, or the least between two values."""
    on_levels = "on_levels" in data and data["on_levels"].all()
    gaps = np.diff(np.unique(data["x"].dropna()))
    return 1 if on_levels or not len(gaps) else gaps.min()


def with_room(data: pd.DataFrame, width: float) -> pd.DataFrame:
    """Add `xmin` and `xmax`, for dodging: that share of each level's room."""
    half = width * room(data) / 2
    return data.assign(xmin=data["x"] - half, xmax=data["x"] + half)


def with_dashes(data: pd.DataFrame) -> pd.DataFrame:
    """Order each curve along x, and stretch a curve of one point, such as "missing", to a dash."""
    alone = ~data.duplicated(
        ["PANEL", "group", *data.columns.intersection(["coverage"])], keep=False
    )
    if alone.any():
        spans = data.groupby("PANEL", observed=True)["x"].transform(lambda x: x.max() - x.min())
        half = 0.015 * spans[alone].where(spans[alone] > 0, 1)
        ends = [data[alone].assign(x=data["x"][alone] + side * half) for side in (-1, 1)]
        data = pd.concat([data[~alone], *ends])
    order = np.lexsort([data["x"], data["group"], data["PANEL"].astype(int)])
    return data.iloc[order].reset_index(drop=True)


def shows_points(data: pd.DataFrame) -> bool:
    """Whether a panel's lines join the few values that a feature has, and so should show them."""
    return (
        "few_values" in data and data["few_values"].all() and data["x"].nunique() <= 3 * FEW_VALUES
    )
