"""Hides the points of curves from plotnine, which would train and map its scales on each one."""

from typing import Any

import numpy as np
import pandas as pd


def pack(points: pd.DataFrame, aesthetics: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    """One row for each curve, spanning its points; and for each point, the row of its curve."""
    by_curve = points.groupby(["PANEL", "group"], observed=True, sort=False)
    curves = by_curve.head(1)[["PANEL", "group", *aesthetics]].reset_index(drop=True)
    for axis in "xy":
        curves[f"{axis}min"] = by_curve[axis].min().to_numpy()
        curves[f"{axis}max"] = by_curve[axis].max().to_numpy()
    return curves, by_curve.ngroup()


def unpack(
    curves: pd.DataFrame, points: pd.DataFrame, owner: pd.Series, layout: Any
) -> pd.DataFrame:
    """The points again, with their curves' mapped aesthetics and cut by the scales' limits."""
    for name in curves.columns.difference(["PANEL", "group", "xmin", "xmax", "ymin", "ymax"]):
        points[name] = curves[name].array.take(owner.to_numpy())
    places = {axis: points[axis].to_numpy(dtype=float, copy=True) for axis in "xy"}
    for panel, rows in points.groupby("PANEL", observed=True).indices.items():
        scales = layout.get_scales(panel)
        for axis, values in places.items():
            values[rows] = np.asarray(getattr(scales, axis).map(values[rows]))
    return points.assign(**places)
