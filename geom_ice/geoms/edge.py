"""The side of a panel, where the distribution of a feature is drawn. All is in page coordinates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotnine import coord_flip

from geom_ice._utils.columns import Array
from geom_ice.effects.spread import density
from geom_ice.grammar.plotnine_compat import AXES, Axis
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.colors import crowd_opacity, rgba
from geom_ice.grammar.render.panels import keep_breaks
from geom_ice.grammar.render.text import abbreviated
from geom_ice.grammar.render.theme import SMALLEST_TEXT, ThemeColors

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.text import Text
    from matplotlib.transforms import Bbox

ON_TOP = 90  # the z-order of a strip, above every layer
MOST_LANES, MOST_FIGURES = 3, 20
PANEL_SHARE = 0.6  # of its part of the figure that a panel is expected to keep
LINE, HILL = 1.3, 2.8  # the heights of a line of counts and of a histogram, in tick-label sizes


class Edge:
    """One of a panel's sides, "b", "t", "l" or "r", before any flip. Heights are shares of it."""

    def __init__(self, canvas: Canvas, side: str, tones: ThemeColors) -> None:
        self.canvas, self.tones, self.is_far = canvas, tones, side in "tr"
        self.axis: Axis = "x" if side in "bt" else "y"
        self.lies = (self.axis == "x") != isinstance(canvas.coord, coord_flip)
        views = canvas.view.x, canvas.view.y
        self.along, self.across = views if self.lies else views[::-1]
        self.share = 0.0  # the height of its strip
        self.page = Canvas(canvas.view, None, canvas.ax, canvas.params)

    def on_page(self, data: pd.DataFrame) -> pd.DataFrame:
        """The rows that lie within the panel, with `at` where the page has it."""
        low, high = sorted(getattr(self.canvas.ranges, self.axis))
        if "bin" in data:  # its bar is cut at the panel's side
            data = data.assign(at=data["at"].mask(data["bin"].notna(), data["at"].clip(low, high)))
        data = data[data["at"].between(low, high)]
        middle = {
            name: np.full(len(data), np.mean(getattr(self.canvas.ranges, name))) for name in AXES
        }
        points = self.canvas.place(**middle | {self.axis: data["at"].to_numpy(float)})
        return data.assign(at=points[:, 0 if self.lies else 1])

    def _xy(self, at: ArrayLike, height: ArrayLike) -> tuple[Array, Array]:
        foot, top = self.across.range[::-1] if self.is_far else self.across.range
        at, up = np.broadcast_arrays(at, foot + np.asarray(height) * (top - foot))
        return (at, up) if self.lies else (up, at)

    def share_for(self, lines: float) -> float:
        """The height of that many lines of tick labels."""
        length = 72 * self.canvas.inches()[1 if self.lies else 0]
        return min(0.3, lines * self.tones.text_size / (PANEL_SHARE * length))

    def make_strip(self, share: float) -> None:
        """Widen the panel by a strip that no mark can enter."""
        from matplotlib.patches import Polygon

        low, high = self.across.range
        keep_breaks(self.across, low, high)
        more = (high - low) * share / (1 - share)
        self.across.range = (low, high + more) if self.is_far else (low - more, high)
        # Marks that a zoom has cut off would show in the strip, so it is painted over them.
        corners = np.column_stack(
            self._xy(np.array(self.along.range)[[0, 1, 1, 0]], [0, 0, share, share])
        )
        self.canvas.ax.add_artist(
            Polygon(corners, facecolor=self.tones.paper, linewidth=0, zorder=ON_TOP - 0.1)
        )
        self.share, self.page.options["zorder"] = share, ON_TOP

    def ticks(self, data: pd.DataFrame, length: float) -> None:
        """A tick for each value, as dark as its rows would be if drawn on top of each other."""
        rows = data["rows"].sum()
        usual = float(crowd_opacity(rows)) * min(1, 3000 / rows) ** 0.6
        each = data["alpha"].astype(float).fillna(usual)
        # A few groups have a lane each, so that none hides another; more would be specks.
        lanes, groups = pd.factorize(data["group"], sort=True)
        if not 1 < len(groups) <= MOST_LANES:
            lanes = np.zeros_like(lanes)
        height = 0.7 * length if lanes.any() else length
        darkness = 1 - (1 - each) ** (data["n"] * rows / data["n"].sum())
        colours = rgba(data["color"], darkness.clip(0.12 if len(groups) == 1 else 0.4))
        x, y = self._xy(data["at"].to_numpy()[:, None], (lanes[:, None] + [0, 1]) * height)
        self.page.segments(x, y, colours, data["size"].to_numpy(), data["linetype"])

    def hills(self, data: pd.DataFrame, smooth: bool) -> None:
        """A histogram or a density for each group, on one scale of counts."""
        span, distinct = (data["at"].min(), data["at"].max()), np.unique(data["at"])
        # Bins are a whole number of steps wide, or rounded values would make a comb of them.
        step = np.median(np.diff(distinct)) if len(distinct) > 1 else np.ptp(self.along.range) / 30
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
        self.page.polygons(
            [self._xy(places, 0.92 * self.share * heights / tallest) for places, heights in shapes],
            facecolors=rgba(first["color"], first["alpha"].astype(float).fillna(0.4)),
            linewidths=0,
        )

    def counts(self, data: pd.DataFrame) -> None:
        """The rows at each value and in each group: in figures if they fit, and as bars if not."""
        data = data.sort_values(["at", "group"])
        lanes, n_lanes = _lanes(data)
        share, bars = self.share, self._bars(data, lanes, n_lanes, self.share)
        if not _in_figures(data):
            return
        heights = share * (n_lanes - lanes - 0.5) / n_lanes
        style: dict[str, Any] = {
            "ha": "center",
            "va": "center_baseline",
            "rotation": 0 if self.lies else 90,
            "rotation_mode": "anchor",
        }
        style |= {
            "size": 0.85 * self.tones.text_size,
            "family": self.tones.family,
            "zorder": ON_TOP,
        }
        colours = rgba(data["color"])
        colours = self.tones.deepened(colours, 0.2) if data["color"].nunique() > 1 else colours
        texts = [
            self.canvas.ax.text(x, y, f"n = {_in_full(n)}", color=colour, **style)
            for x, y, n, colour in zip(
                *self._xy(data["at"], heights), data["n"], colours, strict=True
            )
        ]
        bars.set_visible(False)
        self.canvas.params.get("after_layout", []).append(
            partial(self._fit, texts, data["n"].tolist(), bars, share / n_lanes)
        )

    def volumes(self, data: pd.DataFrame) -> None:
        """A bar over each bin or value, with groups stacked, and as many totals as have room."""
        from geom_ice.grammar.render.fitting import hide_collisions  # it imports matplotlib

        is_stretch = "bin" in data and data["bin"].notna().all()
        bars = data.groupby([data["bin" if is_stretch else "at"].to_numpy(), "group"]).agg(
            left=("at", "min"),
            right=("at", "max"),
            n=("n", "first"),
            color=("color", "first"),
            count=("at", "size"),
        )
        bars = bars[(bars["right"] > bars["left"]) | (bars["count"] == 1)]
        if bars.empty:
            return
        places, length = np.unique(bars["left"]), np.ptp(self.along.range)
        half = 0.4 * min(
            np.diff(places).min(initial=length), length / (2 if data["on_levels"].all() else 12)
        )
        half = np.where(bars["count"] == 1, half, 0)
        left, right = bars["left"] - half, bars["right"] + half
        tops = bars.groupby(level=0)["n"].cumsum()
        unit = self.share * HILL / (HILL + LINE) / tops.max()
        x, y = self._xy(
            np.c_[left, left, right, right],
            unit * np.c_[tops - bars["n"], tops, tops, tops - bars["n"]],
        )
        self.page.polygons(
            list(zip(x, y, strict=True)),
            facecolors=rgba(bars["color"], 0.3),
            edgecolors=self.tones.paper,
            linewidths=0.5,
        )
        totals = pd.DataFrame({"at": (left + right) / 2, "n": tops}).groupby(level=0).max()
        totals = totals.sort_values("n", ascending=False)  # the largest are labelled first
        side = ("top", "bottom") if self.is_far else ("bottom", "top")
        style: dict[str, Any] = {
            "ha": "center",
            "va": side[not self.lies],
            "rotation": 0 if self.lies else 90,
            "rotation_mode": "anchor",
        }
        style |= {
            "size": 0.75 * self.tones.text_size,
            "color": self.tones.ink,
            "family": self.tones.family,
            "zorder": ON_TOP,
        }
        texts = [
            self.canvas.ax.text(x, y, abbreviated(n, digits=2), **style)
            for x, y, n in zip(
                *self._xy(totals["at"], unit * totals["n"]), totals["n"], strict=True
            )
        ]
        self.canvas.params.get("after_layout", []).append(
            partial(hide_collisions, self.canvas.ax, texts)
        )

    def _bars(self, data: pd.DataFrame, lanes: Array, n_lanes: int, share: float) -> Artist:
        places = np.unique(data["at"])
        room = 0.8 * min(np.diff(places).min(initial=np.inf), np.ptp(self.along.range) / 2)
        room = room if data["on_levels"].all() else min(room, np.ptp(self.along.range) / 16)
        left = data["at"].to_numpy() + room * (lanes / n_lanes - 0.5)
        heights = np.outer(data["n"] / data["n"].max(), [0, 1, 1, 0]) * 0.9 * share
        x, y = self._xy(left[:, None] + np.array([0, 0, 1, 1]) * room / n_lanes, heights)
        colours = rgba(data["color"], data["alpha"].astype(float).fillna(0.55))
        self.page.polygons(list(zip(x, y, strict=True)), facecolors=colours, linewidths=0)
        return self.canvas.ax.collections[-1]

    def _fit(
        self, texts: Sequence[Text], counts: Sequence[float], bars: Artist, line: float
    ) -> None:
        """Take the fullest way of writing the counts that has room, or else the bars."""
        from matplotlib.transforms import Bbox

        ax = self.canvas.ax
        height = line * (ax.bbox.height if self.lies else ax.bbox.width) * 72 / ax.figure.dpi
        size = min(0.85 * self.tones.text_size, height / 1.1)
        forms: list[Callable[[float], str]] = [
            lambda n: f"n = {_in_full(n)}",
            _in_full,
            partial(abbreviated, digits=2),
        ]
        for form in forms if size >= min(SMALLEST_TEXT, 0.85 * self.tones.text_size) else []:
            for text, count in zip(texts, counts, strict=True):
                text.set(text=form(count), size=size)
            margin = np.array([[-2, 1], [2, -1]]) if self.lies else np.array([[1, -2], [-1, 2]])
            boxes = [Bbox(text.get_window_extent().get_points() + margin) for text in texts]
            if all(box.count_overlaps(boxes) == 1 and self._spans(box) for box in boxes):
                return
        for text in texts:
            text.remove()
        bars.set_visible(True)

    def _spans(self, box: Bbox) -> bool:
        """Whether the panel reaches to both ends of a box."""
        panel, own = (b.intervalx if self.lies else b.intervaly for b in (self.canvas.ax.bbox, box))
        return panel[0] - 2 <= own[0] and own[1] <= panel[1] + 2


def lines_of_counts(data: pd.DataFrame) -> float:
    """The height that `counts` needs, in tick-label sizes."""
    return LINE * (_lanes(data)[1] if _in_figures(data) else 1.5)


def _lanes(data: pd.DataFrame) -> tuple[Array, int]:
    """Each row's line among the counts, and their number. Groups that never meet share one."""
    if not data["at"].duplicated().any():
        return np.zeros(len(data), dtype=int), 1
    lanes, groups = pd.factorize(data["group"], sort=True)
    return lanes, len(groups)


def _in_figures(data: pd.DataFrame) -> bool:
    return _lanes(data)[1] <= MOST_LANES and data["at"].nunique() <= MOST_FIGURES


def _in_full(count: float) -> str:
    return f"{count:,.0f}" if count >= 100 or count % 1 == 0 else f"{count:.3g}"
