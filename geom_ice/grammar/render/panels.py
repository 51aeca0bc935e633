"""What a layer adds to its geom's marks: a slot for "missing", a reference line and a band."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotnine import coord_flip, geom_area, geom_path, geom_step, ggplot

from geom_ice._utils.columns import Array
from geom_ice.grammar.columns import NO_EFFECT
from geom_ice.grammar.plotnine_compat import (
    AXES,
    Axis,
    Coord,
    Layout,
    PanelView,
    PlotnineGeom,
    scale_positions,
)
from geom_ice.grammar.render.canvas import BAND_OPACITY, Canvas
from geom_ice.grammar.render.text import MISSING
from geom_ice.grammar.render.theme import ThemeColors, rgba

SLOT_GAP = 0.14  # between a numeric axis and its "missing" point, as a fraction of the range
NO_EFFECT_GID = "no effect"


def page_axis(plot: ggplot, axis: Axis) -> Axis:
    """Return the direction on the page in which an axis runs."""
    if isinstance(plot.coordinates, coord_flip):
        return "y" if axis == "x" else "x"
    return axis


def slot_after(low: float, high: float) -> float:
    """Return the position of "missing" on a scale whose values span this range."""
    return high + SLOT_GAP * ((high - low) or 1)


def keep_breaks(axis_view: Any, low: float, high: float) -> None:
    is_inside = [low <= value <= high for value in axis_view.breaks]
    axis_view.labels = list(compress(axis_view.labels, is_inside))
    axis_view.breaks = list(compress(axis_view.breaks, is_inside))
    axis_view.minor_breaks = [value for value in axis_view.minor_breaks if low <= value <= high]


def label_slots(plot: ggplot, axis: Axis, slots: Mapping[int, tuple[float, float]]) -> None:
    """Extend an axis with a tick for "missing".

    `slots` maps the index of a panel scale to its largest value and the position of "missing".
    """
    for panel, scale_index in scale_positions(plot, axis).items():
        if scale_index not in slots:
            continue
        view = plot.layout.panel_params[panel - 1]
        axis_view = getattr(view, page_axis(plot, axis))
        end, slot = _to_page(plot, view, axis, slots[scale_index])
        low, high = axis_view.range
        keep_breaks(axis_view, low, end + (slot - end) / 10)
        axis_view.breaks.append(slot)
        axis_view.labels.append(MISSING)
        axis_view.range = low, max(high, slot + (slot - end) / 2)


def _to_page(plot: ggplot, view: PanelView, axis: Axis, positions: ArrayLike) -> Array:
    """Apply the coordinate system to positions along one axis."""
    ranges = plot.coordinates.backtransform_range(view)
    center = {name: np.mean(getattr(ranges, name)) for name in AXES}
    points = pd.DataFrame({**center, axis: np.atleast_1d(positions)}, dtype=float)
    return plot.coordinates.transform(points, view)[page_axis(plot, axis)].to_numpy(float)


def draw_line_of_no_effect(
    data: pd.DataFrame, layout: Layout, coord: Coord, theme: ThemeColors
) -> None:
    """Draw a line under all layers at the height `no_effect`, if the data has that column."""
    from matplotlib.lines import Line2D

    if NO_EFFECT not in data:
        return
    heights = data.groupby("PANEL", observed=True)[NO_EFFECT].first().dropna()
    for panel, height in heights.items():
        ax = layout.axs[panel - 1]
        if any(line.get_gid() == NO_EFFECT_GID for line in ax.lines):  # another layer drew it
            continue
        view = layout.panel_params[panel - 1]
        x = np.linspace(*coord.backtransform_range(view).x, 2 if coord.is_linear else 100)
        points = coord.transform(pd.DataFrame({"x": x, "y": height}), view)
        line = Line2D(points["x"], points["y"], color=theme.ink, linewidth=0.7)
        line.set(alpha=0.6, zorder=0.9, gid=NO_EFFECT_GID)
        ax.add_artist(line)


def draw_band(
    geom: PlotnineGeom, data: pd.DataFrame, layout: Layout, coord: Coord, theme: ThemeColors
) -> None:
    """Draw `lower` to `upper` as a band along a line or an area, and otherwise as error bars."""
    if geom.DEFAULT_AES.get("color") in (None, "none"):  # a filled shape would hide its own color
        data = data.assign(color=theme.ink)
    params = {**geom.params, "arrow": None}
    for panel, rows in data.dropna(subset="x").groupby("PANEL", observed=True):
        canvas = Canvas(layout.panel_params[panel - 1], coord, layout.axs[panel - 1], params, theme)
        if not isinstance(geom, geom_path | geom_area):
            cap = (rows["xmax"] - rows["xmin"]) / 8 if "xmin" in rows else np.zeros(len(rows))
            canvas.error_bars(rows, rgba(rows["color"]), cap)
            continue
        for _, line in rows.sort_values("x").groupby("group"):
            if isinstance(geom, geom_step):
                line = _to_steps(line, geom.params["direction"])
            canvas.band(line, facecolors=rgba(line["color"][:1], BAND_OPACITY), linewidths=0)


def _to_steps(line: pd.DataFrame, direction: str) -> pd.DataFrame:
    """Repeat each point at the two ends of its step."""
    x = line["x"].to_numpy()
    corners = {"hv": x[1:], "vh": x[:-1], "mid": (x[1:] + x[:-1]) / 2}[direction]
    doubled = line.iloc[np.arange(len(x)).repeat(2)]
    return doubled.assign(x=np.r_[x[0], corners.repeat(2), x[-1]])
