"""Lines and polygons from a layer's data, each set drawn as one matplotlib collection."""

from typing import Any

import numpy as np
import pandas as pd

from ..models.frames import Array

POINTS_PER_SIZE = np.sqrt(np.pi)  # as in plotnine


def rgba(colours: Any, alpha: Any = 1.0) -> Array:
    """Colours as rows of red, green, blue and alpha. A missing colour is grey."""
    from matplotlib.colors import to_rgba

    codes, distinct = pd.factorize(pd.Series(colours))
    found = np.array([*map(to_rgba, distinct), to_rgba("#7F7F7F")])[codes]
    found[:, 3] *= np.asarray(alpha, dtype=float)
    return found


def body_colour(data: pd.DataFrame) -> pd.Series:
    """The fill, or else the colour, so that one mapping serves both lines and bars."""
    return data["fill"].astype(object).where(data["fill"].notna(), data["color"])


def shaded(colours: Array, amount: float) -> Array:
    """Darker for a negative amount, and paler for a positive one."""
    target = np.array([amount > 0] * 3 + [0]) + colours * [0, 0, 0, 1]
    return colours + abs(amount) * (target - colours)


def paled(colours: Array, strength: Array) -> Array:
    """Each colour mixed with white, keeping that share of itself."""
    return colours + (1 - strength[:, None]) * (shaded(colours, 1) - colours)


class Canvas:
    """One panel. Positions are given in scale space, and coordinates are applied here."""

    def __init__(self, view: Any, coord: Any, ax: Any, params: dict[str, Any]) -> None:
        self.view, self.coord, self.ax = view, coord, ax
        self.options = {"zorder": params["zorder"], "rasterized": params["raster"]}
        self.ranges = coord.backtransform_range(view)

    def place(self, x: Any, y: Any, group: Any = 0, bend: bool = False) -> tuple[Array, Array]:
        """Points on the page, and the input that each comes from. Curved coordinates add some."""
        frame = pd.DataFrame({"x": x, "y": y, "group": group}, dtype=float)
        frame["source"] = np.arange(len(frame))
        frame = self.coord.transform(frame, self.view, munch=bend)
        return frame[["x", "y"]].to_numpy(dtype=float), frame["source"].to_numpy()

    def lines(
        self, data: pd.DataFrame, colours: Array, shuffle: bool = False, **options: Any
    ) -> None:
        """Join each group's consecutive points, in pieces wherever their looks change."""
        from .curve_collection import CurveCollection

        drawable = np.isfinite(data["x"].to_numpy(float) + data["y"].to_numpy(float))
        runs = np.cumsum(~drawable | (data["group"].diff() != 0).to_numpy())[drawable]
        data, colours = data[drawable], colours[drawable]
        if len(data) < 2:
            return
        points, source = self.place(data["x"].to_numpy(), data["y"].to_numpy(), runs, bend=True)
        types, names = pd.factorize(data["linetype"])
        looks = np.column_stack([runs, data["size"], types, colours])[source]
        joined = looks[1:, 0] == looks[:-1, 0]
        segments = looks[:-1].copy()
        segments[:, -1] = (looks[1:, -1] + looks[:-1, -1]) / 2
        changes = np.r_[True, (segments[1:] != segments[:-1]).any(axis=1) | ~joined[:-1]]
        starts = np.flatnonzero(joined & changes)
        ends = np.flatnonzero(joined & np.r_[changes[1:] | ~joined[1:], True]) + 2
        if shuffle:  # so that no group lies wholly on top of another, nor faint lines on strong
            order = np.lexsort([np.random.default_rng(0).random(len(starts)), segments[starts, -1]])
            starts, ends = starts[order], ends[order]
        if not len(starts):
            return
        chosen = segments[starts]
        styles = [names[int(code)] for code in (chosen[:, 2] if len(names) > 1 else [0])]
        collection = CurveCollection(
            [points[start:end] for start, end in zip(starts, ends, strict=True)],
            colors=chosen[:, 3:],
            linewidths=POINTS_PER_SIZE * (chosen[:, 1] if np.ptp(chosen[:, 1]) else chosen[0, 1]),
            linestyles=styles,
            capstyle="butt",
            joinstyle="round",
            **self.options | options,
        )
        self.ax.add_collection(collection, autolim=False)

    def segments(self, x: Any, y: Any, colours: Array, size: Any) -> None:
        """Separate strokes, given as (strokes, points) positions."""
        count, each = np.shape(x)
        data = pd.DataFrame({"x": np.ravel(x), "y": np.ravel(y), "linetype": "solid"})
        data["group"], data["size"] = (
            np.arange(count).repeat(each),
            np.resize(size, count).repeat(each),
        )
        self.lines(data, np.resize(colours, (count, 4)).repeat(each, axis=0))

    def polygons(self, outlines: list[tuple[Any, Any]], **options: Any) -> None:
        """Closed shapes, each given as its x and y."""
        from matplotlib.collections import PolyCollection

        if not outlines:
            return
        owners = np.arange(len(outlines)).repeat([len(x) for x, _ in outlines])
        x, y = (np.concatenate(values) for values in zip(*outlines, strict=True))
        points, source = self.place(x, y, owners, bend=True)
        shapes = np.split(points, np.flatnonzero(np.diff(owners[source])) + 1)
        self.ax.add_collection(PolyCollection(shapes, **self.options | options), autolim=False)

    def boxes(self, left: Any, right: Any, bottom: Any, top: Any, **options: Any) -> None:
        """Rectangles."""
        left, right, bottom, top = np.broadcast_arrays(left, right, bottom, top)
        x = np.column_stack([left, right, right, left, left])
        y = np.column_stack([bottom, bottom, top, top, bottom])
        self.polygons(list(zip(x, y, strict=True)), **options)

    def band(self, data: pd.DataFrame, **options: Any) -> None:
        """The area between `lower` and `upper`, along `x`."""
        x = data["x"].to_numpy()
        lower, upper = self.bounds(data).T
        self.polygons([(np.r_[x, x[::-1]], np.r_[lower, upper[::-1]])], **options)

    def dots(self, data: pd.DataFrame, colours: Array, **options: Any) -> None:
        """Markers at `x` and `y`, sized as plotnine's points are."""
        points = self.place(data["x"].to_numpy(), data["y"].to_numpy())[0]
        for shape, rows in data.groupby("shape", observed=True).indices.items():
            area = np.pi * (data["size"].to_numpy()[rows] + 0.5) ** 2
            style = {"marker": shape, "facecolors": colours[rows]} | self.options | options
            self.ax.scatter(*points[rows].T, s=area, **style)

    def error_bars(self, data: pd.DataFrame, colours: Array, cap: Any) -> None:
        """From `lower` to `upper`, if the data has them."""
        if "lower" in data:
            x = data["x"].to_numpy()[:, None] + np.outer(cap, [-1, 1, 0, 0, -1, 1])
            self.segments(x, self.bounds(data).repeat(3, axis=1), colours, 0.6)

    def bounds(self, data: pd.DataFrame) -> Array:
        """`lower` and `upper` side by side; one that a log scale cannot place is at the foot."""
        return data[["lower", "upper"]].fillna(self.ranges.y[0]).to_numpy(dtype=float)


def with_room(data: pd.DataFrame, width: float) -> pd.DataFrame:
    """Add `xmin` and `xmax`, for dodging: `width` of the distance between neighbouring levels."""
    on_levels = data["on_levels"].all() if "on_levels" in data else False
    gaps = np.diff(np.unique(data["x"].dropna()))
    half = width * (1 if on_levels or not len(gaps) else gaps.min()) / 2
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


def box_key(data: pd.Series, area: Any, opacity: float) -> Any:
    """A legend key for a filled shape."""
    from matplotlib.patches import Rectangle

    colour = rgba(body_colour(data.to_frame().T), opacity)[0]
    area.add_artist(
        Rectangle((1, 1), area.width - 2, area.height - 2, facecolor=colour, linewidth=0)
    )
    return area
