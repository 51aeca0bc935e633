"""Draws lines and polygons from a layer's data, each set as one matplotlib collection.

Like plotnine, this package imports matplotlib only when something is drawn.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotnine import coord_cartesian

from geom_ice._utils.columns import Array
from geom_ice.grammar.plotnine_compat import Coord, PanelView
from geom_ice.grammar.render.theme import ThemeColors, rgba

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

POINTS_PER_SIZE = np.sqrt(np.pi)  # converts the size aesthetic to a line width, as in plotnine
SEGMENTS_PER_PANEL = 100  # under nonlinear coordinates, for a line that spans the panel
DOT_GRID_SIZE = 150  # dots in the same cell of such a grid over the panel hide each other
BAND_OPACITY = 0.2
MATPLOTLIB_NAMES = {"square": "projecting", "mitre": "miter"}


@dataclass(frozen=True, eq=False)
class Canvas:
    """One panel of one layer. Methods take positions on the scales, and apply the coordinates.

    `params` are the geom's, and `**options` go to the matplotlib artist.
    """

    view: PanelView
    coord: Coord
    ax: Axes
    params: dict[str, Any]
    theme: ThemeColors

    def limits(self, axis: str) -> tuple[float, float]:
        """Return the panel's range on the "x" or "y" scale."""
        return getattr(self.coord.backtransform_range(self.view), axis)

    def size_in_inches(self) -> Array:
        """Return the width and height of the panel's part of the figure, margins included."""
        return np.multiply(self.ax.get_position().size, self.theme.figure_size)

    def transform(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Apply the coordinate system to points, and return them as an (n, 2) array."""
        points = np.column_stack([x, y]).astype(float)
        is_plain = type(self.coord).transform is coord_cartesian.transform
        if is_plain and not np.isinf(points).any():  # infinity stands for the panel's edge
            return points
        moved = self.coord.transform(pd.DataFrame(points, columns=["x", "y"]), self.view)
        return moved[["x", "y"]].to_numpy(dtype=float)

    def lines(
        self, data: pd.DataFrame, colors: Array, *, shuffle: bool = False, **options: Any
    ) -> None:
        """Join each group's consecutive points, starting a new line where the style changes."""
        from geom_ice.grammar.render.svg import CurveCollection

        if not data["group"].is_monotonic_increasing:  # as after a position adjustment
            order = np.argsort(data["group"].to_numpy(), kind="stable")
            data = data.iloc[order]
            colors = colors[order]
        x, y = data["x"].to_numpy(float), data["y"].to_numpy(float)
        is_finite = np.isfinite(x + y)
        if is_finite.sum() < 2:
            return
        # A path ends with its group, or at a missing point.
        path_ids = np.cumsum(~is_finite | (data["group"].diff() != 0).to_numpy())
        points, rows = self._transform_paths(x[is_finite], y[is_finite], path_ids[is_finite])
        rows = np.flatnonzero(is_finite)[rows]
        path_ids = path_ids[rows]

        # A style is a row of size, line type code, red, green, blue and alpha.
        linetype_codes, linetypes = pd.factorize(data["linetype"])
        point_styles = np.column_stack([data["size"], linetype_codes, colors])[rows]
        # A segment has the style of its first point, or of its last if that is more transparent.
        is_fading = point_styles[1:, -1] < point_styles[:-1, -1]
        styles = np.where(is_fading[:, None], point_styles[1:], point_styles[:-1])
        starts, stops = _uniform_runs(styles, is_joined=path_ids[1:] == path_ids[:-1])
        if not len(starts):
            return
        if shuffle:  # so that no group hides another, and faint lines lie under strong ones
            noise = np.random.default_rng(0).random(len(starts))
            order = np.lexsort([noise, styles[starts, -1]])
            starts, stops = starts[order], stops[order]

        styles = styles[starts]
        cap = self.params.get("lineend", "butt")
        join = self.params.get("linejoin", "round")
        collection = CurveCollection(
            [points[start:stop] for start, stop in zip(starts, stops, strict=True)],
            colors=styles[:, 2:],
            linewidths=POINTS_PER_SIZE * _collapse_if_constant(styles[:, 0]),
            linestyles=[linetypes[int(code)] for code in _collapse_if_constant(styles[:, 1])],
            capstyle=MATPLOTLIB_NAMES.get(cap, cap),
            joinstyle=MATPLOTLIB_NAMES.get(join, join),
            **self._with_layer_options(options),
        )
        self.ax.add_collection(collection, autolim=False)
        if self.params.get("arrow"):
            self._arrows(data.iloc[rows].assign(x=points[:, 0], y=points[:, 1], group=path_ids))

    def segments(
        self,
        xy: tuple[ArrayLike, ArrayLike],
        colors: Array,
        size: ArrayLike,
        linetype: Any = "solid",
        **options: Any,
    ) -> None:
        """Draw separate short lines, from x and y arrays of shape (lines, points)."""
        x, y = xy
        n_lines, n_points = np.shape(x)
        line_ids = np.arange(n_lines).repeat(n_points)
        if not isinstance(linetype, pd.Series):
            linetype = pd.Series([linetype] * n_lines)
        data = pd.DataFrame({"x": np.ravel(x), "y": np.ravel(y), "group": line_ids})
        data["size"] = np.resize(size, n_lines)[line_ids]
        data["linetype"] = linetype.array[line_ids]
        self.lines(data, np.resize(colors, (n_lines, 4))[line_ids], **options)

    def polygons(self, outlines: Sequence[tuple[Array, Array]], **options: Any) -> None:
        """Draw closed shapes, each given as its x and y."""
        from matplotlib.collections import PolyCollection

        if not outlines:
            return
        shape_ids = np.arange(len(outlines)).repeat([len(x) for x, _ in outlines])
        x, y = (np.concatenate(values) for values in zip(*outlines, strict=True))
        points, rows = self._transform_paths(x, y, shape_ids)
        shapes = np.split(points, np.flatnonzero(np.diff(shape_ids[rows])) + 1)
        collection = PolyCollection(shapes, **self._with_layer_options(options))
        self.ax.add_collection(collection, autolim=False)

    def rectangles(self, data: pd.DataFrame, **options: Any) -> None:
        x = data[["xmin", "xmax", "xmax", "xmin", "xmin"]].to_numpy(float)
        y = self._heights(data[["ymin", "ymin", "ymax", "ymax", "ymin"]])
        self.polygons(list(zip(x, y, strict=True)), **options)

    def band(self, data: pd.DataFrame, **options: Any) -> None:
        """Fill the area between `lower` and `upper`, along `x`."""
        data = data.dropna(subset="upper")
        if data.empty:
            return
        x = data["x"].to_numpy()
        lower, upper = self._heights(data[["lower", "upper"]]).T
        self.polygons([(np.r_[x, x[::-1], x[0]], np.r_[lower, upper[::-1], lower[0]])], **options)

    def error_bars(self, data: pd.DataFrame, colors: Array, cap: ArrayLike, **options: Any) -> None:
        """Draw bars from `lower` to `upper`, if the data has them. `cap` is half a cap's width."""
        if "lower" not in data:
            return
        x = data["x"].to_numpy()[:, None] + np.outer(np.asarray(cap), [-1, 1, 0, 0, -1, 1])
        x[data["upper"].isna()] = np.nan
        y = self._heights(data[["lower", "upper"]]).repeat(3, axis=1)
        self.segments((x, y), colors, 0.55 * self.theme.size_factor, **options)

    def dots(self, data: pd.DataFrame, colors: Array, diameter: float) -> None:
        """Draw a dot at each point, leaving out those that one of the same look would hide."""
        from matplotlib.lines import Line2D

        is_present = (data["x"] + data["y"]).notna().to_numpy()
        data, colors = data[is_present], colors[is_present]
        points = self.transform(data["x"], data["y"])
        shape_codes, shapes = pd.factorize(data.get("shape", pd.Series("o", data.index)))
        looks = np.c_[shape_codes, colors]
        cells = (points / np.abs(self._spans()) * DOT_GRID_SIZE).round()
        _, visible = np.unique(np.c_[cells, looks], axis=0, return_index=True)
        distinct_looks, look_ids = np.unique(looks[visible], axis=0, return_inverse=True)
        style = self._with_layer_options({"markersize": diameter, "linestyle": ""})
        for look_id, (shape_code, *color) in enumerate(distinct_looks):
            x, y = points[visible[look_ids.ravel() == look_id]].T
            shape = shapes[int(shape_code)]
            edge = 0 if shape in Line2D.filled_markers else 1  # a cross is all edge
            dots = Line2D(x, y, color=tuple(color), marker=shape, markeredgewidth=edge, **style)
            self.ax.add_artist(dots)

    def halo(self, width: float, **options: Any) -> list[Any]:
        """Return path effects that outline an artist in the background color."""
        from matplotlib.patheffects import withStroke

        return [withStroke(linewidth=width, foreground=self.theme.paper, **options)]

    def after_layout(self, callback: Callable[[], None]) -> None:
        """Call a function when the panel has its final size, just before it is rendered."""
        from geom_ice.grammar.render.fitting import BeforeRendering

        self.ax.figure.add_artist(BeforeRendering(callback))

    def hide_collisions(self, texts: Sequence[Text]) -> None:
        """After the layout, hide each text that leaves the panel or touches an earlier one."""

        def hide() -> None:
            panel = self.ax.bbox
            visible_boxes: list[Any] = []
            for text in texts:
                box = text.get_window_extent()
                is_inside = panel.contains(box.x0, box.y0) and panel.contains(box.x1, box.y1)
                text.set_visible(is_inside and not box.count_overlaps(visible_boxes))
                if text.get_visible():
                    visible_boxes.append(box.expanded(1.25, 1))

        self.after_layout(hide)

    def _with_layer_options(self, options: dict[str, Any]) -> dict[str, Any]:
        return {"zorder": self.params["zorder"], "rasterized": self.params["raster"], **options}

    def _spans(self) -> Array:
        """Return the width and height of the panel, in transformed units."""
        return np.diff([self.view.x.range, self.view.y.range]).ravel()

    def _heights(self, columns: pd.DataFrame) -> Array:
        """Return y values, with any that a log scale cannot place at the bottom of the panel."""
        return columns.fillna(self.limits("y")[0]).to_numpy(dtype=float)

    def _transform_paths(self, x: Array, y: Array, path_ids: Array) -> tuple[Array, Array]:
        """Return the transformed points of some paths, and the input row that each comes from.

        Nonlinear coordinates need extra points. plotnine's own would join each path to the next.
        """
        rows = np.arange(len(x))
        if self.coord.is_linear:
            return self.transform(x, y), rows
        points = np.column_stack([x, y])
        steps = np.diff(points, axis=0, append=points[-1:])
        steps[:-1][path_ids[1:] != path_ids[:-1]] = 0
        transformed_steps = self.transform(*(points + steps).T) - self.transform(x, y)
        lengths = np.nan_to_num(np.abs(transformed_steps / self._spans()).max(axis=1)).clip(max=2)
        n_pieces = np.ceil(SEGMENTS_PER_PANEL * lengths).astype(int).clip(1)
        rows = rows.repeat(n_pieces)
        first_piece = np.cumsum(n_pieces) - n_pieces
        fractions = (np.arange(len(rows)) - first_piece[rows]) / n_pieces[rows]
        return self.transform(*(points[rows] + fractions[:, None] * steps[rows]).T), rows

    def _arrows(self, transformed: pd.DataFrame) -> None:
        transformed["linewidth"] = POINTS_PER_SIZE * transformed["size"]
        for _, line in transformed.groupby("group"):
            if len(line) > 1:
                self.params["arrow"].draw(line, self.view, self.coord, self.ax, self.params)


def outline_options(data: pd.DataFrame) -> dict[str, Any]:
    """Return the options that outline shapes in their `color`, if they have one."""
    return {
        "edgecolors": rgba(data["color"]),
        "linewidths": POINTS_PER_SIZE * data["size"].to_numpy(),
        "linestyles": data["linetype"].tolist(),
    }


def _uniform_runs(styles: Array, is_joined: Array) -> tuple[Array, Array]:
    """Return the start and stop, in points, of each run of joined segments of one style."""
    is_first = np.r_[True, (styles[1:] != styles[:-1]).any(axis=1) | ~is_joined[:-1]]
    is_last = np.r_[is_first[1:] | ~is_joined[1:], True]
    return np.flatnonzero(is_joined & is_first), np.flatnonzero(is_joined & is_last) + 2


def _collapse_if_constant(values: Array) -> Array:
    """Return one value if all are equal, since matplotlib processes each one in Python."""
    return values if np.ptp(values) else values[:1]
