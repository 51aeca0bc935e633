"""The base of this package's geoms, which draw on a `Canvas`, and what they share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from plotnine import geom_path, geom_point

from geom_ice.grammar.bases import Geom
from geom_ice.grammar.columns import FEW_VALUES, ON_LEVELS, ROW_GROUP, flag
from geom_ice.grammar.pipeline.thinning import SMALL_SHARE
from geom_ice.grammar.pipeline.tooltips import has_tooltips
from geom_ice.grammar.plotnine_compat import Coord, Layer, PanelView
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.traits import SWATCH

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEW_CURVES = 10  # such as one chosen row, are drawn boldly
DASH_HALF_WIDTH = 0.015  # as a fraction of the range of x


class CanvasGeom(Geom):
    """A subclass implements `draw`, and `key_overrides` if its legend keys differ from its data."""

    DRAWS_ON_CANVAS = True

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        """Draw the marks of one panel."""
        raise NotImplementedError

    def key_overrides(self, key: pd.Series, layer: Layer) -> dict[str, Any]:
        """Return the aesthetics to change in a legend key, before plotnine's geom draws it."""
        return {}

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        from geom_ice.grammar.render.hover import add_hover_targets  # it imports matplotlib

        canvas = Canvas(panel_params, coord, ax, self.params, self.context.theme)
        self.draw(data, canvas)
        if has_tooltips(data):
            add_hover_targets(self, data, canvas)

    def draw_legend(self, data: pd.Series, da: Any, lyr: Layer) -> Any:  # type: ignore[override]
        key = {**data}
        if key.get(SWATCH) is None:
            return super().draw_legend(pd.Series(key | self.key_overrides(data, lyr)), da, lyr)
        swatch = self.context.swatches.get(key[SWATCH])
        if swatch is None:  # another layer's
            return da
        color = key["color"] or key["fill"]
        key |= {"linetype": "solid", "color": color, "fill": color} if swatch.glyph else {}
        glyph: Any = swatch.glyph or super()
        return glyph.draw_legend(pd.Series(key | dict(swatch.looks)), da, lyr)


class CurveGeom(CanvasGeom, geom_path):
    """Lines, with a dot of the layer's `shape` at each point if the feature has few values."""

    @classmethod
    def aesthetics(cls) -> set[str]:
        return super().aesthetics() | {"shape"}

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        if flag(data, FEW_VALUES).any():  # only then do legends show the shape
            self.DEFAULT_AES = {**self.DEFAULT_AES, "shape": "o"}
        return prepare_curves(data)

    def draw_legend(self, data: pd.Series, da: Any, lyr: Layer) -> Any:  # type: ignore[override]
        da = super().draw_legend(data, da, lyr)
        if "shape" not in self.DEFAULT_AES or data.get(SWATCH) is not None:
            return da
        dot = {**data, **self.key_overrides(data, lyr), "fill": data["color"], "stroke": 0.4}
        return geom_point.draw_legend(pd.Series(dot | {"size": 2 * dot["size"]}), da, lyr)


def is_on_levels(data: pd.DataFrame) -> bool:
    """Whether x is a discrete scale. With stat="identity" this is not known."""
    return ON_LEVELS in data and data[ON_LEVELS].all()


def curves_alike(data: pd.DataFrame) -> pd.Series:
    """Count the curves that each point's own competes with: its panel's, or its small group's."""
    groups = [data["PANEL"], data.get(ROW_GROUP, data["PANEL"])]
    in_panel = data["group"].groupby(groups[0], observed=True).transform("nunique")
    counts = data["group"].groupby(groups, observed=True).nunique()
    # Many small groups make a crowd too, so each counts with all that are no larger.
    by_panel = counts.groupby(level=0, observed=True)
    crowds = by_panel.transform(lambda n: np.sort(n).cumsum()[n.rank(method="max").astype(int) - 1])
    in_crowd = crowds.reindex(pd.MultiIndex.from_arrays(groups)).set_axis(data.index)
    return in_crowd.where(in_crowd <= SMALL_SHARE * in_panel, in_panel)


def x_resolution(data: pd.DataFrame) -> float:
    """Return the distance between adjacent levels, or the smallest between two values."""
    gaps = np.diff(np.unique(data["x"].dropna()))
    return 1 if is_on_levels(data) or not len(gaps) else gaps.min()


def add_x_extents(data: pd.DataFrame, width: float) -> pd.DataFrame:
    """Add `xmin` and `xmax`, which dodging needs. `width` is a fraction of the resolution."""
    half_width = width * x_resolution(data) / 2
    return data.assign(xmin=data["x"] - half_width, xmax=data["x"] + half_width)


def prepare_curves(data: pd.DataFrame) -> pd.DataFrame:
    """Sort each curve along x, and widen a curve of one point, such as "missing", to a dash."""
    curve_columns = ["PANEL", "group", *data.columns.intersection(["coverage"])]
    is_single = ~data.duplicated(curve_columns, keep=False)
    if is_single.any():
        spans = data.groupby("PANEL", observed=True)["x"].transform(lambda x: x.max() - x.min())
        half_width = DASH_HALF_WIDTH * spans.where(spans > 0, 1)[is_single]
        points = data[is_single]
        ends = [points.assign(x=points["x"] + sign * half_width) for sign in (-1, 1)]
        data = pd.concat([data[~is_single], *ends])
    order = np.lexsort([data["x"], data["group"], data["PANEL"].astype(int)])
    return data.iloc[order].reset_index(drop=True)
