"""Draws the distribution of a continuous feature: as ticks, a histogram or a density."""

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.quantiles import order_statistics
from geom_ice.effects.spread import density
from geom_ice.geoms.rug.side import MAX_TRACKS, PanelSide
from geom_ice.grammar.render.theme import alpha_for_count, rgba

N_BINS = 30


def draw_ticks(side: PanelSide, data: pd.DataFrame, length: float) -> None:
    """Draw a tick for each value, as dark as its rows would be if drawn on top of each other."""
    n_rows = data["n"].sum()
    default_alpha = float(alpha_for_count(n_rows)) * min(1, 1500 / n_rows) ** 0.6
    row_alpha = data["alpha"].astype(float).fillna(default_alpha)
    alpha = 1 - (1 - row_alpha) ** (data["weight"] * n_rows / data["weight"].sum())

    tracks, groups = pd.factorize(data["group"], sort=True)
    if 1 < len(groups) <= MAX_TRACKS:
        length *= 0.7
    else:
        tracks = np.zeros_like(tracks)
    colors = rgba(data["color"], alpha.clip(0.12 if len(groups) == 1 else 0.4))
    xy = side.to_xy(data["position"].to_numpy()[:, None], (tracks[:, None] + [0, 1]) * length)
    side.canvas.segments(xy, colors, data["size"].to_numpy(), data["linetype"])


def draw_deciles(side: PanelSide, data: pd.DataFrame, length: float) -> None:
    deciles = []
    for _, group in data.groupby("group"):
        rows = order_statistics(
            np.arange(len(group)), group["weight"].to_numpy(), range(1, 10), parts=10
        )
        deciles.append(group.iloc[rows])
    ticks = pd.concat(deciles)
    draw_ticks(side, ticks.assign(n=1, weight=1, size=2 * ticks["size"]), length)


def draw_histograms(side: PanelSide, data: pd.DataFrame) -> None:
    """Draw a histogram for each group, on the same bins."""
    values = np.unique(data["position"])
    low, high = values[0], values[-1]
    # A bin spans a whole number of steps between values, or rounded data would look like a comb.
    step = np.median(np.diff(values)) if len(values) > 1 else side.length / N_BINS
    width = step * max(1, round((high - low) / N_BINS / step))
    edges = np.arange(low - step / 2, high + width, width)
    outlines = []
    for _, group in data.groupby("group"):
        counts, _ = np.histogram(group["position"], edges, weights=group["weight"].to_numpy(float))
        outlines.append((edges.repeat(2), np.r_[0, counts.repeat(2), 0]))
    _fill_outlines(side, data, outlines)


def draw_densities(side: PanelSide, data: pd.DataFrame) -> None:
    """Draw a density for each group, with an area in proportion to its weight."""
    span = data["position"].min(), data["position"].max()
    outlines = []
    for _, group in data.groupby("group"):
        weights = group["weight"].to_numpy(float)
        grid, heights = density(group["position"].to_numpy(float), weights, span)
        outlines.append((np.r_[grid[0], grid, grid[-1]], np.r_[0, heights * weights.sum(), 0]))
    _fill_outlines(side, data, outlines)


def _fill_outlines(
    side: PanelSide, data: pd.DataFrame, outlines: list[tuple[Array, Array]]
) -> None:
    """Fill each group's outline of positions and counts, scaled together to fit the strip."""
    styles = data.groupby("group").head(1).sort_values("group")
    max_count = max(counts.max() for _, counts in outlines)
    side.canvas.polygons(
        [side.to_xy(places, side.bar_heights(counts / max_count)) for places, counts in outlines],
        facecolors=rgba(styles["color"], styles["alpha"].astype(float).fillna(0.3)),
        linewidths=0,
    )
