from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from plotnine import geom_path, geom_ribbon

from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.ice import IndividualCurves
from geom_ice.effects.spread import Spread, central_bands
from geom_ice.geoms.base import CanvasGeom, add_x_extents, is_on_levels, prepare_curves
from geom_ice.grammar.columns import ON_LEVELS, flag
from geom_ice.grammar.plotnine_compat import Layer
from geom_ice.grammar.render.canvas import Canvas, outline_options
from geom_ice.grammar.render.theme import SLATE, rgba
from geom_ice.grammar.traits import LayerContext, Swatch
from geom_ice.stats import stat_ice

DEFAULT_WIDTHS = (0.5, 0.9)


class geom_ice_ribbon(CanvasGeom, geom_ribbon):
    """Nested bands that hold the middle shares of all rows' ICE curves.

    Alone, they have a line at the median. They show how the rows differ, not how uncertain the
    model is; for that, use `se=True`.

    Computed variables
    ------------------
    prediction
        The median of the rows' curves.
    lower, upper, coverage
        A band's edges, and the share of the curves between them.
    value, quantile
        The feature's value, which `x` shows, and its quantile in the reference data.

    Examples
    --------
    {diamonds}
    >>> (
    ...     ggplot(gems, aes(y="price"))
    ...     + geom_ice_ribbon(model=model, feature="carat")
    ...     + geom_feature_rug()
    ... ).show()
    """

    STAT = stat_ice
    REQUIRED_AES = {"x", "y"}
    DEFAULT_AES = {"alpha": 0.22, "color": None, "fill": SLATE, "linetype": "solid", "size": 0.5}
    DEFAULT_PARAMS = {"widths": DEFAULT_WIDTHS}
    THEME_COLOR = "muted"
    HIDDEN_SETTINGS = {"max_curves", "fade"}
    UNSUPPORTED_SETTINGS = {
        "fade": "A ribbon cannot fade. Give fade=True to stat_pdp() or geom_ice()."
    }
    DRAWS_BAND = True

    @classmethod
    def choose_statistic(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        if not isinstance(statistic, IndividualCurves):
            raise ValueError(
                "geom_ice_ribbon shows ICE curves. For a confidence band, use se=True."
            )
        return Spread(_widths(style))

    @classmethod
    def swatches(cls, style: Mapping[str, Any], context: LayerContext) -> dict[str, Swatch]:
        clear, widths = 1 - style.get("alpha", cls.DEFAULT_AES["alpha"]), _widths(style)
        keys = (
            {} if context.has_summary else {"median": Swatch({"alpha": 1, "size": 0.9}, geom_path)}
        )
        for i, width in enumerate(widths):  # a band is as dark as all that overlap in it
            alpha = 1 - clear ** (len(widths) - i)
            keys[f"{100 * width:g}% of rows"] = Swatch({"alpha": alpha})
        return keys

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        if "coverage" not in data:  # with stat="identity", the data are still curves
            points = data.groupby(["PANEL", "group", "x"], observed=True)
            data = pd.concat([self._compute_bands(rows) for _, rows in points], ignore_index=True)
        on_levels = flag(data, ON_LEVELS)
        boxes = add_x_extents(data[on_levels], 0.8)
        return pd.concat([prepare_curves(data[~on_levels]), boxes], ignore_index=True)

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        data = data.dropna(subset="x")
        if is_on_levels(data):
            self._draw_boxes(data, canvas)
        else:
            self._draw_ribbons(data, canvas)

    def key_overrides(self, key: pd.Series, layer: Layer) -> dict[str, Any]:
        return {"alpha": 1 - (1 - key["alpha"]) ** 2}  # as dark as where two bands overlap

    def _compute_bands(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Summarize the curves' values at one point, as a row for each band."""
        widths = _widths(self.params)
        weights = rows["weight"].to_numpy(float) if "weight" in rows else None
        bands = central_bands(rows["y"].to_numpy(float), weights, widths)
        median = bands.pop("prediction")
        return rows.iloc[[0] * len(widths)].assign(y=median, **bands)

    def _draw_ribbons(self, data: pd.DataFrame, canvas: Canvas) -> None:
        outline_type = self.params["outline_type"]
        for _, band in data.groupby(["group", "coverage"]):
            style = band.head(1)
            outline = outline_options(style) if outline_type == "full" else {"linewidths": 0}
            canvas.band(band, facecolors=rgba(style["fill"], style["alpha"]), **outline)
            for edge in ("lower", "upper"):
                if outline_type in (edge, "both") and style["color"].notna().all():
                    canvas.lines(band.assign(y=band[edge]), rgba(band["color"]))
        self._draw_median(data.drop_duplicates(["group", "x"]), canvas)

    def _draw_boxes(self, data: pd.DataFrame, canvas: Canvas) -> None:
        """Draw nested boxes at each level, with groups side by side."""
        group_index, groups = pd.factorize(data["group"], sort=True)
        width = 0.8 / max(1, len(groups))
        left = data["x"] - 0.4 + width * group_index
        boxes = data.assign(xmin=left, xmax=left + width, ymin=data["lower"], ymax=data["upper"])
        fills = rgba(data["fill"], data["alpha"])
        canvas.rectangles(boxes, facecolors=fills, **outline_options(data))
        medians = boxes.drop_duplicates(["group", "x"])
        ends = pd.concat([medians.assign(x=medians[end]) for end in ("xmin", "xmax")]).sort_index()
        self._draw_median(ends.assign(group=ends.index), canvas)

    def _draw_median(self, line: pd.DataFrame, canvas: Canvas) -> None:
        if self.context.has_summary:  # two lines would be confused
            return
        colors = rgba(line["fill"])
        canvas.lines(line.assign(size=0.9 * canvas.theme.size_factor, linetype="solid"), colors)


def _widths(style: Mapping[str, Any]) -> list[float]:
    return sorted(np.atleast_1d(style.get("widths", DEFAULT_WIDTHS)).tolist())
