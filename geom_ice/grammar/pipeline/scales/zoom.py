"""Keeps a few extreme rows, or the intervals of a few sparse bins, from setting the y axis."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from plotnine import geom_bar, geom_path, ggplot

from geom_ice._utils.quantiles import quantiles
from geom_ice.effects.ice import FEW_ROWS
from geom_ice.grammar.columns import NO_EFFECT, ZOOM
from geom_ice.grammar.pipeline.drawing import Drawing
from geom_ice.grammar.pipeline.notes import add_to_caption
from geom_ice.grammar.pipeline.scales.axes import kind_of_scale, rows_by_scale
from geom_ice.grammar.plotnine_compat import DefaultCoordinates
from geom_ice.grammar.render.text import abbreviated
from geom_ice.grammar.traits import traits_of

CROWD = (0.025, 0.975)  # the quantiles between which the rows' marks are always in view
MIN_CROWD_SHARE = 0.25  # of the axis
MARGIN = 0.05  # of the range, which plotnine adds at each end
MAX_SPARSE_ROWS = 30


def zoom(plot: ggplot, marks: Mapping[Drawing, pd.DataFrame]) -> None:
    """If the y axis should end before some marks, write its ends into the frames, and say so."""
    marks = {drawing: data for drawing, data in marks.items() if "y" in data and len(data)}
    has_bars = any(issubclass(drawing.geom, geom_bar) for drawing in marks)  # which start at zero
    if not marks or has_bars or not isinstance(plot.coordinates, DefaultCoordinates):
        return
    heights = pd.concat([_heights(*pair) for pair in marks.items()], ignore_index=True)
    ends: dict[int, tuple[float, float]] = {}
    beyond = []
    for scale, rows in rows_by_scale(plot, "y", heights):
        values = heights.iloc[rows].dropna(subset="y")
        if kind_of_scale(scale) != "number" or scale.limits is not None or values.empty:
            continue
        low, high = _ends(values)
        distances = np.maximum(low - values["y"], values["y"] - high) / ((high - low) or np.nan)
        outside = values.assign(distance=distances)[distances > MARGIN]
        if len(outside):
            ends |= dict.fromkeys(values["PANEL"].unique(), (low, high))
            beyond.append(outside.assign(y=scale.inverse(outside["y"].to_numpy())))
    if not beyond:
        return
    for data in marks.values():
        by_panel = pd.DataFrame.from_dict(ends, orient="index").reindex(data["PANEL"].astype(int))
        data[list(ZOOM)] = by_panel.to_numpy()
    for noun, outside in pd.concat(beyond).groupby("noun", observed=True):
        count = len(outside.drop_duplicates(["PANEL", "mark"]))
        subject = f"1 {noun} runs" if count == 1 else f"{count:,} {noun}s run"
        furthest = abbreviated(outside["y"].iloc[outside["distance"].argmax()], digits=3)
        add_to_caption(plot, f"{subject} off the axis, as far as {furthest}.")


def _heights(drawing: Drawing, data: pd.DataFrame) -> pd.DataFrame:
    """List a drawing's heights. Those without a `noun` must be in view."""
    heights = data[["PANEL", "y"]].assign(noun=None, weight=0.0, mark=np.arange(len(data)))
    is_sparse = pd.Series(False, data.index)
    if traits_of(drawing.geom).POOLS_ROWS:
        violins = data.groupby(["group", "x"]).ngroup()
        heights = heights.assign(noun="violin", weight=data.get("weight", 1.0), mark=violins)
    elif drawing.draws_each_row and len(drawing.call.rows.frame) > FEW_ROWS:
        noun = "curve" if issubclass(drawing.geom, geom_path) else "point"
        heights = heights.assign(noun=noun, weight=1.0, mark=data["group"])
    elif drawing.target_column and "n" in data:
        usual = data.groupby("PANEL", observed=True)["n"].transform("mean")
        is_sparse = data["n"] < np.minimum(MAX_SPARSE_ROWS, usual / 2)
        heights.loc[is_sparse, "noun"] = "point"
    others = [
        heights.assign(y=data[name], noun=is_sparse.map({True: "interval"}))
        for name in data.columns.intersection(["lower", "upper"])
    ]
    if NO_EFFECT in data:
        lines = data[["PANEL", NO_EFFECT]].drop_duplicates("PANEL")
        others.append(lines.rename(columns={NO_EFFECT: "y"}).assign(noun=None, weight=0.0))
    return pd.concat([heights, *others])


def _ends(heights: pd.DataFrame) -> tuple[float, float]:
    """Return the range of all but sparse intervals, unless that leaves the crowd too little."""
    y, weights = heights["y"].to_numpy(), heights["weight"].to_numpy()
    needed, in_crowd = y[heights["noun"].isna()], weights > 0
    if in_crowd.any():
        uneven = weights[in_crowd] if np.ptp(weights[in_crowd]) else None
        low, first, third, high = quantiles(y[in_crowd], uneven, (CROWD[0], 0.25, 0.75, CROWD[1]))
        if (heights["noun"][in_crowd] == "violin").all() and first < third:
            # A violin's tail is a mere line, so the crowd ends at Tukey's outer fences.
            low, high = max(low, 4 * first - 3 * third), min(high, 4 * third - 3 * first)
        needed = np.r_[needed, low, high]
    full = y[heights["noun"] != "interval"]
    if not len(needed) or not 0 < np.ptp(needed) < MIN_CROWD_SHARE * np.ptp(full):
        return full.min(), full.max()
    room = 2 * MARGIN * np.ptp(needed)
    return max(full.min(), needed.min() - room), min(full.max(), needed.max() + room)
