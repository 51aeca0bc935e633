"""Lines and polygons from a layer's data, each set drawn as one matplotlib collection."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotnine import coord_cartesian

from geom_ice._utils.columns import Array
from geom_ice.grammar.plotnine_compat import Coord, PanelView
from geom_ice.grammar.render.colors import rgba
from geom_ice.grammar.render.theme import ThemeColors

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS_PER_SIZE = np.sqrt(np.pi)  # as in plotnine
PIECES_ACROSS = 100  # into which curved coordinates cut a line that spans the panel
BAND_OPACITY = 0.2
MATPLOTLIB_NAMES = {"square": "projecting", "mitre": "miter"}


class Canvas:
    """One panel. Positions are given in scale space, and coordinates are applied here.

    Without coordinates, positions are those of the page.
    """

    def __init__(
        self, view: PanelView, coord: Coord | None, ax: Axes, params: dict[str, Any]
    ) -> None:
        coord = coord or coord_cartesian()
        self.tones: ThemeColors = params.get("tones", ThemeColors())
        self.view, self.coord, self.ax, self.params = view, coord, ax, params
        self.options = {"zorder": params["zorder"], "rasterized": params["raster"]}
        self.ranges = coord.backtransform_range(view)

    def inches(self) -> Array:
        """The width and height of the panel's part of the page, margins included."""
        return np.multiply(self.ax.get_position().size, self.tones.page)

    def place(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Points on the page, as (points, 2)."""
        frame = self.coord.transform(pd.DataFrame({"x": x, "y": y}, dtype=float), self.view)
        return frame[["x", "y"]].to_numpy(dtype=float)

    def _bent(self, x: Array, y: Array, runs: Array) -> tuple[Array, Array]:
        """Runs of joined points on the page, and the input that each comes from.

        Curved coordinates need points in between. plotnine's own would join one run to the next.
        """
        source = np.arange(len(x))
        if self.coord.is_linear:
            return self.place(x, y), source
        points = np.column_stack([x, y])
        steps = np.diff(points, axis=0, append=points[-1:])
        steps[:-1][runs[1:] != runs[:-1]] = 0
        moves = self.place(*(points + steps).T) - self.place(x, y)
        spans = np.diff([self.view.x.range, self.view.y.range]).T
        lengths = np.nan_to_num(np.abs(moves / spans).max(axis=1)).clip(max=2)
        pieces = np.ceil(PIECES_ACROSS * lengths).astype(int).clip(1)
        source = source.repeat(pieces)
        shares = (np.arange(len(source)) - (np.cumsum(pieces) - pieces)[source]) / pieces[source]
        return self.place(*(points[source] + shares[:, None] * steps[source]).T), source

    def lines(
        self, data: pd.DataFrame, colours: Array, shuffle: bool = False, **options: Any
    ) -> None:
        """Join each group's consecutive points, in pieces wherever their looks change."""
        from geom_ice.grammar.render.svg import CurveCollection

        if not data["group"].is_monotonic_increasing:  # as after a position adjustment
            order = np.argsort(data["group"].to_numpy(), kind="stable")
            data, colours = data.iloc[order], colours[order]
        x, y = data["x"].to_numpy(float), data["y"].to_numpy(float)
        drawable = np.isfinite(x + y)
        runs = np.cumsum(~drawable | (data["group"].diff() != 0).to_numpy())
        if drawable.sum() < 2:
            return
        points, source = self._bent(x[drawable], y[drawable], runs[drawable])
        source = np.flatnonzero(drawable)[source]
        types, linetypes = pd.factorize(data["linetype"])
        looks = np.column_stack([data["size"], types, colours])[source]
        run = runs[source]
        # A segment looks like its first point, or like its last if that is the fainter.
        segments = np.where((looks[1:, -1] < looks[:-1, -1])[:, None], looks[1:], looks[:-1])
        starts, ends = _stretches(segments, joined=run[1:] == run[:-1])
        if not len(starts):
            return
        if shuffle:  # so that no group lies wholly on top of another, nor faint lines on strong
            order = np.lexsort([np.random.default_rng(0).random(len(starts)), segments[starts, -1]])
            starts, ends = starts[order], ends[order]
        sizes, styles, shades = segments[starts, 0], segments[starts, 1], segments[starts, 2:]
        cap, join = self.params.get("lineend", "butt"), self.params.get("linejoin", "round")
        collection = CurveCollection(
            [points[start:end] for start, end in zip(starts, ends, strict=True)],
            colors=shades,
            linewidths=POINTS_PER_SIZE * (sizes if np.ptp(sizes) else sizes[0]),
            linestyles=[
                linetypes[int(code)] for code in (styles if np.ptp(styles) else styles[:1])
            ],
            capstyle=MATPLOTLIB_NAMES.get(cap, cap),
            joinstyle=MATPLOTLIB_NAMES.get(join, join),
            **self.options | options,
        )
        self.ax.add_collection(collection, autolim=False)
        if self.params.get("arrow"):
            self._arrows(data.iloc[source].assign(x=points[:, 0], y=points[:, 1], group=run))

    def _arrows(self, on_page: pd.DataFrame) -> None:
        on_page["linewidth"] = POINTS_PER_SIZE * on_page["size"]
        for _, line in on_page.groupby("group"):
            if len(line) > 1:
                self.params["arrow"].draw(line, self.view, self.coord, self.ax, self.params)

    def segments(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colours: Array,
        size: ArrayLike,
        linetype: Any = "solid",
        **options: Any,
    ) -> None:
        """Separate strokes, given as (strokes, points) positions."""
        count, each = np.shape(x)
        stroke = np.arange(count).repeat(each)
        linetypes = linetype if isinstance(linetype, pd.Series) else pd.Series([linetype] * count)
        data = pd.DataFrame({"x": np.ravel(x), "y": np.ravel(y), "group": stroke})
        data["size"], data["linetype"] = np.resize(size, count)[stroke], linetypes.array[stroke]
        self.lines(data, np.resize(colours, (count, 4))[stroke], **options)

    def polygons(self, outlines: Sequence[tuple[Array, Array]], **options: Any) -> None:
        """Closed shapes, each given as its x and y."""
        from matplotlib.collections import PolyCollection

        if not outlines:
            return
        owners = np.arange(len(outlines)).repeat([len(x) for x, _ in outlines])
        x, y = (np.concatenate(values) for values in zip(*outlines, strict=True))
        points, source = self._bent(x, y, owners)
        shapes = np.split(points, np.flatnonzero(np.diff(owners[source])) + 1)
        self.ax.add_collection(PolyCollection(shapes, **self.options | options), autolim=False)

    def boxes(self, data: pd.DataFrame, **options: Any) -> None:
        """Rectangles from `xmin`, `xmax`, `ymin` and `ymax`."""
        x = data[["xmin", "xmax", "xmax", "xmin", "xmin"]].to_numpy(float)
        y = self.from_foot(data[["ymin", "ymin", "ymax", "ymax", "ymin"]])
        self.polygons(list(zip(x, y, strict=True)), **options)

    def band(self, data: pd.DataFrame, **options: Any) -> None:
        """The area between `lower` and `upper`, along `x`."""
        if (data := data.dropna(subset="upper")).empty:
            return
        x = data["x"].to_numpy()
        lower, upper = self.from_foot(data[["lower", "upper"]]).T
        self.polygons([(np.r_[x, x[::-1], x[0]], np.r_[lower, upper[::-1], lower[0]])], **options)

    def dots(self, data: pd.DataFrame, colours: Array, diameter: float, **options: Any) -> None:
        """Round marks at a line's points, leaving out those that another would hide."""
        from matplotlib.lines import Line2D

        drawable = (data["x"] + data["y"]).notna().to_numpy()
        points = self.place(data["x"][drawable], data["y"][drawable])
        spots = (
            points / np.abs([np.diff(self.view.x.range), np.diff(self.view.y.range)]).T * 150
        ).round()
        kept = np.unique(np.c_[spots, colours[drawable]], axis=0, return_index=True)[1]
        shades, which = np.unique(colours[drawable][kept], axis=0, return_inverse=True)
        for number, shade in enumerate(shades):
            style: dict[str, Any] = {
                "marker": "o",
                "markersize": diameter,
                "markeredgewidth": 0,
                "linestyle": "",
            }
            x, y = points[kept[which.ravel() == number]].T
            self.ax.add_artist(Line2D(x, y, color=tuple(shade), **style | self.options | options))

    def error_bars(
        self, data: pd.DataFrame, colours: Array, cap: pd.Series, **options: Any
    ) -> None:
        """From `lower` to `upper`, if the data has them."""
        if "lower" in data:
            x = data["x"].to_numpy()[:, None] + np.outer(cap, [-1, 1, 0, 0, -1, 1])
            x[data["upper"].isna()] = np.nan
            y = self.from_foot(data[["lower", "upper"]]).repeat(3, axis=1)
            self.segments(x, y, colours, 0.55 * self.tones.boldness, **options)

    def from_foot(self, heights: pd.DataFrame) -> Array:
        """Heights as an array; one that a log scale cannot place is at the foot of the panel."""
        return heights.fillna(self.ranges.y[0]).to_numpy(dtype=float)


def _stretches(looks: Array, joined: Array) -> tuple[Array, Array]:
    """The first point, and the one after the last, of each run of segments that look alike."""
    changes = np.r_[True, (looks[1:] != looks[:-1]).any(axis=1) | ~joined[:-1]]
    is_last = np.r_[changes[1:] | ~joined[1:], True]
    return np.flatnonzero(joined & changes), np.flatnonzero(joined & is_last) + 2


def outlines_of(data: pd.DataFrame) -> dict[str, Any]:
    """The options that outline shapes in their `color`, if they have one."""
    return {
        "edgecolors": rgba(data["color"]),
        "linewidths": POINTS_PER_SIZE * data["size"].to_numpy(),
        "linestyles": data["linetype"].tolist(),
    }
