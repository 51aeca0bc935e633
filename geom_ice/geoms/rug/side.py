"""The side of a panel, and the strip along it that holds counts or a histogram."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotnine import coord_cartesian, coord_flip

from geom_ice._utils.columns import Array
from geom_ice.grammar.plotnine_compat import AXES, Axis
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.panels import keep_breaks

if TYPE_CHECKING:
    from matplotlib.text import Text

STRIP_ZORDER = 90  # above every layer
MAX_STRIP_HEIGHT = 0.3  # as a fraction of the panel
PANEL_FRACTION = 0.6  # of its part of the figure, that a panel is expected to keep after layout
MAX_TRACKS = 3  # up to this many groups each get their own line of ticks or counts
MIN_BAR_SHARE = 0.06  # of the strip
# In ems of the tick labels.
WIDTH_OF_NUMBER = 2.2
TEXT_LINE_HEIGHT = 1.3
HISTOGRAM_HEIGHT = 2.8


class PanelSide:
    """One side of a panel: "b", "t", "l" or "r", before any flip of the coordinates.

    Positions run along the side, with the coordinates already applied. Heights run into the panel,
    as fractions of it.
    """

    def __init__(self, canvas: Canvas, letter: str) -> None:
        self.ax = canvas.ax
        self.theme = canvas.theme
        self.axis: Axis = "x" if letter in "bt" else "y"
        self.is_top_or_right = letter in "tr"
        self.is_horizontal = (self.axis == "x") != isinstance(canvas.coord, coord_flip)
        self.along = canvas.view.x if self.is_horizontal else canvas.view.y
        self.across = canvas.view.y if self.is_horizontal else canvas.view.x
        self.strip_height = 0.0
        self.canvas = replace(canvas, coord=coord_cartesian())
        self._layer_canvas = canvas

    @property
    def length(self) -> float:
        """The range of positions."""
        return np.ptp(self.along.range)

    def transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """Drop the rows outside the panel, and apply the coordinates to `position`."""
        canvas = self._layer_canvas
        low, high = sorted(canvas.limits(self.axis))
        if "bin" in data:  # a bin that is partly outside is cut off rather than dropped
            clipped = data["position"].clip(low, high)
            data = data.assign(position=data["position"].mask(data["bin"].notna(), clipped))
        data = data[data["position"].between(low, high)]
        points = {axis: np.full(len(data), np.mean(canvas.limits(axis))) for axis in AXES}
        points[self.axis] = data["position"].to_numpy(float)
        x, y = canvas.transform(points["x"], points["y"]).T
        return data.assign(position=x if self.is_horizontal else y)

    def to_xy(self, position: ArrayLike, height: ArrayLike) -> tuple[Array, Array]:
        """Convert positions and heights, which are broadcast together, to x and y."""
        base, opposite = self.across.range[::-1] if self.is_top_or_right else self.across.range
        along, across = np.broadcast_arrays(position, base + np.asarray(height) * (opposite - base))
        return (along, across) if self.is_horizontal else (across, along)

    def height_of(self, ems: float) -> float:
        """Estimate a height in ems as a fraction of the panel, whose size is not final yet."""
        width, height = self.canvas.size_in_inches()
        # Beside a vertical axis, the strip must hold the width of a number, not its height.
        points = 72 * (height if self.is_horizontal else width / WIDTH_OF_NUMBER)
        return min(MAX_STRIP_HEIGHT, ems * self.theme.text_size / (PANEL_FRACTION * points))

    def add_strip(self, height: float) -> None:
        """Extend the panel by a strip that no other layer can draw in."""
        from matplotlib.patches import Polygon

        low, high = self.across.range
        keep_breaks(self.across, low, high)
        extra = (high - low) * height / (1 - height)
        self.across.range = (low, high + extra) if self.is_top_or_right else (low - extra, high)
        # Marks that a zoom has cut off would show in the strip, so it is painted over them.
        start, end = self.along.range
        corners = np.column_stack(self.to_xy([start, end, end, start], [0, 0, height, height]))
        self.ax.add_artist(
            Polygon(corners, facecolor=self.theme.paper, linewidth=0, zorder=STRIP_ZORDER - 0.1)
        )
        self.strip_height = height
        self.canvas = replace(self.canvas, params={**self.canvas.params, "zorder": STRIP_ZORDER})

    def bar_heights(self, shares: ArrayLike) -> Array:
        """Scale shares to the strip. A bar of very few rows is raised until it can be seen."""
        return 0.92 * self.strip_height * np.where(shares, np.maximum(shares, MIN_BAR_SHARE), 0)

    def bars(self, positions: Array, heights: Array, **options: Any) -> None:
        """Draw bars, from the positions and heights of their corners, of shape (bars, 4)."""
        self.canvas.polygons(list(zip(*self.to_xy(positions, heights), strict=True)), **options)

    def text(self, position: float, height: float, text: str, **options: Any) -> Text:
        x, y = self.to_xy(position, height)
        options.setdefault("ha", "center")
        return self.ax.text(
            float(x), float(y), text, family=self.theme.family, zorder=STRIP_ZORDER, **options
        )
