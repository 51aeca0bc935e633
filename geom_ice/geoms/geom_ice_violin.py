from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from plotnine import geom_violin

from geom_ice._utils.quantiles import quantiles
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.ice import IndividualCurves
from geom_ice.effects.spread import Condensed, density
from geom_ice.geoms.base import CanvasGeom, add_x_extents
from geom_ice.grammar.columns import ZOOM
from geom_ice.grammar.plotnine_compat import Layer
from geom_ice.grammar.render.canvas import Canvas, outline_options
from geom_ice.grammar.render.theme import SLATE, blend, coalesce, rgba
from geom_ice.grammar.traits import LayerContext
from geom_ice.stats import stat_ice

# For each `style`, whether even and odd violins have their (left, right) halves.
HALVES = {
    "full": [(True, True), (True, True)],
    "left": [(True, False), (True, False)],
    "right": [(False, True), (False, True)],
    "left-right": [(True, False), (False, True)],
    "right-left": [(False, True), (True, False)],
}


class geom_ice_violin(CanvasGeom, geom_violin):
    """The distribution of all rows' ICE values at each level, with a line at the median.

    Computed variables
    ------------------
    prediction
        The rows' predictions, whose density `y` shows.
    value
        The level, which `x` shows.
    support
        With `fade=True`, how plausible the level is for the typical row.

    Examples
    --------
    {penguin mass}
    >>> (
    ...     ggplot(birds, aes(y="body_mass_g", fill="sex"))
    ...     + geom_ice_violin(model=model, feature="species")
    ... ).show()
    """

    STAT = stat_ice
    DEFAULT_AES = {"alpha": 1, "color": None, "fill": SLATE, "linetype": "solid", "size": 0.45}
    DEFAULT_PARAMS = {"position": "dodge", "width": 0.8, "scale": "width", "draw_quantiles": 0.5}
    THEME_COLOR = "muted"
    HIDDEN_SETTINGS = {"max_curves"}
    POOLS_ROWS = True

    @classmethod
    def choose_statistic(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        if isinstance(statistic, IndividualCurves):
            return Condensed(_probabilities(style))
        return statistic

    @classmethod
    def caption(cls, style: Mapping[str, Any], context: LayerContext) -> str:
        percentages = ", ".join(f"{100 * probability:g}%" for probability in _probabilities(style))
        if not percentages:
            return "Each violin is all rows, set to that level."
        lines = "a line at the median" if percentages == "50%" else f"lines at {percentages}"
        return f"Each violin is all rows, set to that level, with {lines}."

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        data = data.assign(weight=data.get("weight", 1.0))
        data = data.drop(columns=["row", "prediction"], errors="ignore")
        data = data[np.isfinite(data["y"]) & (data["weight"] > 0)]
        violins = data.groupby(["PANEL", "group", "x"], observed=True)
        data = pd.concat([self._compute_violin(rows) for _, rows in violins], ignore_index=True)
        if self.params["scale"] != "width":
            widths = data["density"]
            if self.params["scale"] == "count":
                widths = widths * data["weight"]
            max_widths = widths.groupby(data["PANEL"], observed=True).transform("max")
            data["violinwidth"] = widths / max_widths
        return add_x_extents(data, self.params["width"])

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        data = data.dropna(subset=["x", "y"])
        if data.empty:
            return
        violin_ids = data.groupby(["x", "group"]).ngroup()
        half_width = 0.48 * (data["xmax"] - data["xmin"]) * data["violinwidth"]
        # A quantile's line must show even where the violin is thin.
        min_half_width = 0.7 * half_width.groupby(violin_ids).transform("max")
        half_width = half_width.mask(data["is_quantile"], np.maximum(half_width, min_half_width))
        has_left, has_right = np.array(HALVES[self.params["style"]])[violin_ids % 2].T
        data = data.assign(
            left=data["x"] - half_width.where(has_left, 0),
            right=data["x"] + half_width.where(has_right, 0),
            color=coalesce(data["color"], data["fill"]),
        )

        bodies = [
            body.sort_values("y") for _, body in data[~data["is_quantile"]].groupby(violin_ids)
        ]
        outlines = [
            (np.r_[body["left"], body["right"][::-1]], np.r_[body["y"], body["y"][::-1]])
            for body in bodies
        ]
        styles = pd.concat([body.head(1) for body in bodies])
        fills = blend(rgba(styles["fill"], styles["alpha"]), canvas.theme.paper, 0.5)
        canvas.polygons(outlines, facecolors=fills, **outline_options(styles))
        self._draw_quantiles(data[data["is_quantile"]], canvas)

    def key_overrides(self, key: pd.Series, layer: Layer) -> dict[str, Any]:
        return {"alpha": key["alpha"] / 2, "color": key["color"] or key["fill"]}

    def _compute_violin(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return a row for each point of one violin's density, then one for each quantile."""
        y = rows["y"].to_numpy(float)
        weights = rows["weight"].to_numpy(float)
        tail = 0 if self.params["trim"] else np.ptp(y) / 4
        n_rows = rows["n"].iloc[0] if "n" in rows else len(y)
        span = np.array([y.min() - tail, y.max() + tail])
        if ZOOM[0] in rows and rows[ZOOM[0]].notna().all():  # it needs detail where it is in view
            low, high = rows[list(ZOOM)].iloc[0]
            span = span.clip(min(2 * low - high, y.max()), max(2 * high - low, y.min()))
        grid, densities = density(y, weights, tuple(span), n_rows)
        quantile_values = quantiles(y, weights, _probabilities(self.params))
        densities = np.r_[densities, np.interp(quantile_values, grid, densities)]
        violin = rows.iloc[[0] * len(densities)].assign(
            y=np.r_[grid, quantile_values],
            density=densities,
            violinwidth=densities / densities.max(),
            weight=weights.sum(),
            median=quantiles(y, weights, [0.5])[0],
            is_quantile=np.arange(len(densities)) >= len(grid),
        )
        if "support" in rows:  # a violin is as faint as its median row
            violin["support"] = rows["support"].median()
        return violin

    def _draw_quantiles(self, lines: pd.DataFrame, canvas: Canvas) -> None:
        # Only plotnine 0.16 has the quantile_* parameters.
        color = self.params.get("quantile_color") or self.params.get("quantile_colour")
        canvas.segments(
            (lines[["left", "right"]], lines[["y", "y"]]),
            rgba([color]) if color else blend(rgba(lines["color"]), canvas.theme.ink, 0.6),
            self.params.get("quantile_size") or 1.0,
            self.params.get("quantile_linetype") or "solid",
        )


def _probabilities(style: Mapping[str, Any]) -> list[float]:
    """Return the probabilities of the quantiles that get a line."""
    probabilities = style.get("draw_quantiles", 0.5)
    return [] if probabilities is None else np.atleast_1d(probabilities).tolist()
