from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotnine import geom_rug

from ..base.columns import Array
from ..effects.spread import density
from ..engine.quantiles import order_statistics
from ..grammar.bases import EffectGeom, parameters_like
from ..grammar.internals import AXES, Coord, PanelView
from ..stats import stat_feature_rug
from .canvas import Canvas
from .colours import crowd_opacity, rgba

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HILL = 4.3  # the height of a histogram, in ticks
INK = "#333333"


class geom_feature_rug(EffectGeom, geom_rug):
    """Where the reference data lie, along each feature axis. It never widens the axes.

    A categorical feature gets the number of rows at each level.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_feature_rug
    DEFAULT_AES = {"alpha": None, "color": INK, "linetype": "solid", "size": 0.4}
    DEFAULT_PARAMS = parameters_like(geom_rug, length=0.028, kind="rug", show_legend=False)
    REQUIRED_AES: set[str] = set()
    FROM_FRAME = {"x": "value", "y": "value2"}

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        """Positions go by other names, so that the scales are not trained on them."""
        axes = list(data.columns.intersection(AXES))
        long = data.melt(data.columns.difference(axes), axes, var_name="along", value_name="at")
        if "on_levels" not in data:  # stat="identity": a tick for each row
            long = long.assign(n=1, on_levels=False)
        return long.dropna(subset="at").sort_values("at")

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        canvas, kind = Canvas(panel_params, coord, ax, self.params), self.params["kind"]
        for side in self.params["sides"]:
            edge = Edge(canvas, side, self.params["length"])
            own = data[data["along"] == edge.axis]
            if own.empty:
                continue
            if own["on_levels"].all():
                edge.counts(own.groupby("at")["n"].sum())
            elif kind in ("rug", "deciles"):
                edge.ticks(_deciles(own) if kind == "deciles" else own)
            else:
                edge.hills(own, smooth=kind == "density")


def _deciles(data: pd.DataFrame) -> pd.DataFrame:
    picked = [
        own.iloc[order_statistics(np.arange(len(own)), own["n"].to_numpy(), range(1, 10), parts=10)]
        for _, own in data.groupby("group")
    ]
    return pd.concat(picked).assign(n=1, size=lambda frame: 2 * frame["size"])


class Edge:
    """The side of a panel along one axis. Heights are shares of the panel."""

    def __init__(self, canvas: Canvas, side: str, tick: float) -> None:
        self.canvas, self.tick, self.is_far = canvas, tick, side in "tr"
        self.axis = "x" if side in "bt" else "y"
        ranges = canvas.ranges.x, canvas.ranges.y
        self.span, self.across = ranges if self.axis == "x" else ranges[::-1]

    def _xy(self, at: ArrayLike, height: ArrayLike) -> tuple[Array, Array]:
        foot, top = self.across[::-1] if self.is_far else self.across
        at, up = np.broadcast_arrays(at, foot + np.asarray(height) * (top - foot))
        return (at, up) if self.axis == "x" else (up, at)

    def ticks(self, data: pd.DataFrame) -> None:
        """A tick for each value, as dark as its rows would be if drawn on top of each other."""
        total = data["n"].sum()
        data = data[data["at"].between(*sorted(self.span))]
        if data.empty:
            return
        one = (
            data["alpha"]
            .astype(float)
            .fillna(float(crowd_opacity(total)) * min(1, 3000 / total) ** 0.6)
        )
        # A few groups have a lane each, so that none hides another; more would be specks.
        lanes, groups = pd.factorize(data["group"], sort=True)
        lanes, height = (lanes, 0.7 * self.tick) if 1 < len(groups) <= 3 else (0 * lanes, self.tick)
        faintest = 0.12 if len(groups) == 1 else 0.4
        colours = rgba(data["color"], (1 - (1 - one) ** data["n"]).clip(faintest))
        x, y = self._xy(data["at"].to_numpy()[:, None], (lanes[:, None] + [0, 1]) * height)
        self.canvas.segments(x, y, colours, data["size"].to_numpy(), data["linetype"])

    def hills(self, data: pd.DataFrame, smooth: bool) -> None:
        """A histogram or a density for each group, on one scale of counts."""
        data = data[data["at"].between(*sorted(self.span))]
        if data.empty:
            return
        span, distinct = (data["at"].min(), data["at"].max()), np.unique(data["at"])
        # Bins are a whole number of steps wide, or rounded values would make a comb of them.
        step = np.median(np.diff(distinct)) if len(distinct) > 1 else np.ptp(self.span) / 30
        width = step * max(1, round((span[1] - span[0]) / 30 / step))
        edges = np.arange(span[0] - step / 2, span[1] + width, width)
        shapes, first = [], data.groupby("group").head(1).sort_values("group")
        for _, own in data.groupby("group"):
            at, n = own["at"].to_numpy(float), own["n"].to_numpy(float)
            if smooth:
                places, heights = density(at, n, span)
                shapes.append(
                    (np.r_[places[0], places, places[-1]], np.r_[0, heights * n.sum(), 0])
                )
            else:
                counts = np.histogram(at, edges, weights=n)[0]
                shapes.append((edges.repeat(2), np.r_[0, counts.repeat(2), 0]))
        tallest = max(heights.max() for _, heights in shapes)
        self.canvas.polygons(
            [self._xy(places, HILL * self.tick * heights / tallest) for places, heights in shapes],
            facecolors=rgba(first["color"], first["alpha"].astype(float).fillna(0.3)),
            linewidths=0,
        )

    def counts(self, counts: pd.Series) -> None:
        """The number of rows at each level, in figures if they fit and as bars if not."""
        canvas, at = self.canvas, counts.index.to_numpy(float)
        spots = canvas.place(*self._xy(at, 0))
        lying = np.isclose(spots[0, 1], canvas.view.y.range).any()
        inward = -1 if self.is_far else 1
        box = canvas.ax.get_window_extent()
        along, across = (
            np.array(box.size if lying else box.size[::-1]) * 0.75 / canvas.ax.figure.dpi * 72
        )
        size = float(np.clip(0.045 * across, 5, 7))  # to fit the margin under the data
        room = along / len(at) / (0.62 * size)  # in letters
        texts = [f"{count:,.0f}" for count in counts]
        if max(map(len, texts)) > room:
            half = 0.3 * np.diff(at).min(initial=1)
            heights = np.outer(counts / counts.max(), [0, 1, 1, 0]) * 1.5 * self.tick
            x, y = self._xy(at[:, None] + half * np.array([-1, -1, 1, 1]), heights)
            canvas.polygons(list(zip(x, y, strict=True)), facecolors=rgba([INK], 0.5), linewidths=0)
            return
        prefix = "n = " if max(map(len, texts)) + 4 < room else ""
        for spot, text in zip(spots, texts, strict=True):
            canvas.ax.annotate(
                prefix + text,
                spot,
                (0, inward) if lying else (2 * inward, 0),
                textcoords="offset points",
                rotation=0 if lying else 90,
                ha="center" if lying else "right" if self.is_far else "left",
                va="center" if not lying else "top" if self.is_far else "bottom",
                size=size,
                color=INK,
                bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6},
                zorder=0.9,  # under every layer, so that it hides no data
            )
