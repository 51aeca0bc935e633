from typing import Any

import numpy as np
import pandas as pd

from ..effects.spread import density
from ..engine.quantiles import order_statistics
from ..grammar.bases import EffectGeom
from ..models.names import hint
from ..stats import stat_feature_rug
from .geom_ice import crowd_opacity
from .marks import Canvas, rgba

KINDS = ("rug", "deciles", "histogram", "density")
TICK, HILL = 0.028, 0.12  # heights, as shares of the panel
INK = "#333333"


class geom_feature_rug(EffectGeom):
    """Where the reference data lie, along each feature axis. It never widens the axes.

    A categorical feature gets the number of rows at each level.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_feature_rug
    DEFAULT_AES = {"alpha": None, "color": INK, "size": 0.4}
    DEFAULT_PARAMS = EffectGeom.DEFAULT_PARAMS | {"kind": "rug", "show_legend": False}
    REQUIRED_AES: set[str] = set()
    FROM_FRAME = {"x": "value", "y": "value2"}

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        if self.params["kind"] not in KINDS:
            raise ValueError(
                f"kind={self.params['kind']!r} is not known. {hint(self.params['kind'], KINDS)}"
            )
        if "along" in data:
            return data
        axes = list(data.columns.intersection(["x", "y"]))  # stat="identity": a tick for each row
        long = data.melt(data.columns.difference(axes), axes, var_name="along", value_name="at")
        return long.assign(n=1, on_levels=False).sort_values("at")

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        canvas = Canvas(panel_params, coord, ax, self.params)
        for axis, own in data.groupby("along"):
            edge = Edge(canvas, str(axis))
            if own["on_levels"].all():
                edge.counts(own.groupby("at")["n"].sum())
            elif self.params["kind"] in ("rug", "deciles"):
                edge.ticks(_deciles(own) if self.params["kind"] == "deciles" else own)
            else:
                edge.hills(own, smooth=self.params["kind"] == "density")


def _deciles(data: pd.DataFrame) -> pd.DataFrame:
    picked = [
        own.iloc[order_statistics(np.arange(len(own)), own["n"].to_numpy(), range(1, 10), parts=10)]
        for _, own in data.groupby("group")
    ]
    return pd.concat(picked).assign(n=1, size=lambda frame: 2 * frame["size"])


class Edge:
    """The side of a panel along one axis. Heights are shares of the panel."""

    def __init__(self, canvas: Canvas, axis: str) -> None:
        self.canvas, self.axis = canvas, axis
        ranges = canvas.ranges.x, canvas.ranges.y
        self.span, self.across = ranges if axis == "x" else ranges[::-1]

    def _xy(self, at: Any, height: Any) -> tuple[Any, Any]:
        at, up = np.broadcast_arrays(at, self.across[0] + np.asarray(height) * np.ptp(self.across))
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
        lanes, height = (lanes, 0.7 * TICK) if 1 < len(groups) <= 3 else (0 * lanes, TICK)
        faintest = 0.12 if len(groups) == 1 else 0.4
        colours = rgba(data["color"], (1 - (1 - one) ** data["n"]).clip(faintest))
        x, y = self._xy(data["at"].to_numpy()[:, None], (lanes[:, None] + [0, 1]) * height)
        self.canvas.segments(x, y, colours, data["size"].to_numpy())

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
            [self._xy(places, HILL * heights / tallest) for places, heights in shapes],
            facecolors=rgba(first["color"], first["alpha"].astype(float).fillna(0.3)),
            linewidths=0,
        )

    def counts(self, counts: pd.Series) -> None:
        """The number of rows at each level, in figures if they fit and as bars if not."""
        canvas, at = self.canvas, counts.index.to_numpy(float)
        spots = canvas.place(*self._xy(at, 0))[0]
        lying = np.allclose(spots[:, 1], canvas.view.y.range[0])
        box = canvas.ax.get_window_extent()
        along, across = (box.size if lying else box.size[::-1]) * 0.75 / canvas.ax.figure.dpi * 72
        size = float(np.clip(0.045 * across, 5, 7))  # to fit the margin under the data
        room = along / len(at) / (0.62 * size)  # in letters
        texts = [f"{count:,.0f}" for count in counts]
        if max(map(len, texts)) > room:
            half = 0.3 * np.diff(at).min(initial=1)
            heights = np.outer(counts / counts.max(), [0, 1, 1, 0]) * 1.5 * TICK
            x, y = self._xy(at[:, None] + half * np.array([-1, -1, 1, 1]), heights)
            canvas.polygons(list(zip(x, y, strict=True)), facecolors=rgba([INK], 0.5), linewidths=0)
            return
        prefix = "n = " if max(map(len, texts)) + 4 < room else ""
        for spot, text in zip(spots, texts, strict=True):
            canvas.ax.annotate(
                prefix + text,
                spot,
                (0, 1) if lying else (2, 0),
                textcoords="offset points",
                rotation=0 if lying else 90,
                ha="center" if lying else "left",
                va="bottom" if lying else "center",
                size=size,
                color=INK,
                bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6},
                zorder=0.9,  # under every layer, so that it hides no data
            )
