"""Gives ninejs something to point at: an invisible shape over each curve, point or tile.

ninejs finds a panel's shapes by the ids of their SVG groups, and pairs them by position with the
rows or groups of the layers' data. What we draw is shuffled, and split where it fades, so it
cannot serve. The shapes are written only for ninejs, and a plain SVG file stays as it is.
"""

from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.artist import Artist
from plotnine import geom_path, geom_point, geom_rect

from geom_ice._utils.columns import Array
from geom_ice.grammar.plotnine_compat import PlotnineGeom
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.svg import STEPS_PER_POINT, path_data, start_group

NINEJS_SVG_ID = "svg-id"  # which it sets while it saves a figure
# By the kind of geom, how the id of a group must start for ninejs to find its shapes.
GROUP_IDS = {geom_path: "line2d", geom_point: "PathCollection", geom_rect: "PolyCollection"}
LINE_WIDTH = 2  # in points
ANGLES = np.linspace(0, 2 * np.pi, 13)
CIRCLE = 4 * np.c_[np.cos(ANGLES), np.sin(ANGLES)]
STYLE = (
    "path:not(.plot-element), use:not(.plot-element) {pointer-events: none} "
    "g[id*=_hover_] .hovered {stroke-opacity: 1}"
)
CORNERS = ["xmin", "xmax", "xmax", "xmin", "xmin"], ["ymin", "ymin", "ymax", "ymax", "ymin"]

Shape = tuple[Array, Array]  # x and y: one point, a line, or a closed outline


def add_hover_targets(geom: PlotnineGeom, data: pd.DataFrame, canvas: Canvas) -> None:
    """Cover the marks of one panel, in the order in which ninejs lists their tooltips."""
    kind = next((kind for kind in GROUP_IDS if isinstance(geom, kind)), None)
    if kind is not None:
        canvas.ax.add_artist(HoverTargets(kind, canvas, partial(marks, kind, data)))


def hide_other_marks(axes: Sequence[Any], kept_zorders: Container[float]) -> None:
    """Rename the marks that have no tooltips, which ninejs would pair with those of others."""
    for ax in axes:
        for number, artist in enumerate([*ax.lines, *ax.collections]):
            if artist.get_zorder() not in kept_zorders and artist.get_gid() is None:
                artist.set_gid(f"marks_{_panel_number(ax)}_{number}")


def _panel_number(ax: Any) -> int:
    return ax.figure.axes.index(ax)


class HoverTargets(Artist):
    """The shapes of one layer in one panel. The one under the pointer shows as an outline."""

    def __init__(self, kind: type[Any], canvas: Canvas, shapes: Callable[[], list[Shape]]) -> None:
        super().__init__()
        self.group_id, self.canvas, self.shapes = GROUP_IDS[kind], canvas, shapes
        self.set(zorder=canvas.params["zorder"] + 0.01, in_layout=False)

    def draw(self, renderer: Any) -> None:
        if not hasattr(renderer, "writer") or rcParams.get("svg.id") != NINEJS_SVG_ID:
            return
        writer, height = renderer.writer, renderer.height
        writer.element("style", STYLE)
        attributes = {
            "id": f"{self.group_id}_hover_{_panel_number(self.axes)}_{int(self.zorder)}",
            "stroke": self.canvas.theme.ink,
            "stroke-opacity": "0",
            "stroke-width": str(STEPS_PER_POINT * LINE_WIDTH),
        }
        start_group(writer, self, height, attributes)
        for shape in self.shapes():
            points = self.canvas.ax.transData.transform(self.canvas.transform(*shape))
            points = points[np.isfinite(points).all(axis=1)]
            # A mark beyond the scale's limits keeps its place in the order, off the page.
            points = points if len(points) else np.full((1, 2), -99)
            points = points[0] + CIRCLE if len(points) == 1 else points
            is_closed = np.allclose(points[0], points[-1])
            events = {"pointer-events": "fill" if is_closed else "stroke"}
            writer.element("path", attrib=events, d=path_data(points, height))
        writer.end("g")


def marks(kind: type[Any], data: pd.DataFrame) -> list[Shape]:
    """Return a shape for each line, point or rectangle."""
    if kind is geom_path:
        lines = data.groupby("group").indices.values()
        x, y = data["x"].to_numpy(), data["y"].to_numpy()
        return [(x[rows], y[rows]) for rows in lines if len(rows) > 1]
    columns = (["x"], ["y"]) if kind is geom_point else CORNERS
    return list(zip(*(data[names].to_numpy(float) for names in columns), strict=True))
