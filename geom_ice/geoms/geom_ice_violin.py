from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from plotnine import geom_violin

from geom_ice._utils.quantiles import quantiles
from geom_ice.effects.ice import IndividualCurves
from geom_ice.effects.spread import Condensed, density
from geom_ice.effects.statistic import Statistic
from geom_ice.geoms.extents import with_room
from geom_ice.grammar.bases import EffectGeom, parameters_like
from geom_ice.grammar.plotnine_compat import Coord, Layer, PanelView
from geom_ice.grammar.render.canvas import Canvas, outlines_of
from geom_ice.grammar.render.colors import first_given, mixed_with, rgba
from geom_ice.grammar.render.theme import SLATE
from geom_ice.stats import stat_ice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.offsetbox import DrawingArea

# For each `style`: whether every other violin has its left half, and its right half.
SIDES = {
    "full": [(1, 1), (1, 1)],
    "left": [(1, 0), (1, 0)],
    "right": [(0, 1), (0, 1)],
    "left-right": [(1, 0), (0, 1)],
    "right-left": [(0, 1), (1, 0)],
}


class geom_ice_violin(EffectGeom, geom_violin):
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
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived", fill="sex"))
    ...     + geom_ice_violin(model=forest, feature="pclass", categorical=True)
    ... ).show()
    """

    STAT = stat_ice
    DEFAULT_AES = {"alpha": 1, "color": None, "fill": SLATE, "linetype": "solid", "size": 0.45}
    DEFAULT_PARAMS = parameters_like(
        geom_violin, position="dodge", width=0.8, scale="width", draw_quantiles=0.5
    )
    UNLISTED = {"max_curves"}
    PAINT = "fill"
    THEMED = {"fill": "soft"}
    POOLS_ROWS = True
    STANDS_IN_FOR = ("boxplot", "violin", "sina")

    @classmethod
    def refine(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        return Condensed(_marked(style)) if isinstance(statistic, IndividualCurves) else statistic

    @classmethod
    def caption(cls, style: Mapping[str, Any]) -> str:
        if not (shares := _marked(style)):
            return "Violins show all rows."
        marked = ", ".join(f"{100 * share:g}%" for share in shares)
        lines = "a line at the median" if marked == "50%" else f"lines at {marked}"
        return f"Violins show all rows, with {lines}."

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        data = data.assign(weight=data.get("weight", 1.0))
        data = data.drop(columns=["row", "prediction", "value"], errors="ignore")
        data = data[np.isfinite(data["y"]) & (data["weight"] > 0)]
        violins = [
            self._outline(own) for _, own in data.groupby(["PANEL", "group", "x"], observed=True)
        ]
        data = pd.concat(violins, ignore_index=True)
        if self.params["scale"] != "width":
            sizes = data["density"] * (data["weight"] if self.params["scale"] == "count" else 1)
            data["violinwidth"] = sizes / sizes.groupby(data["PANEL"], observed=True).transform(
                "max"
            )
        return with_room(data, self.params["width"])

    def _outline(self, values: pd.DataFrame) -> pd.DataFrame:
        """A row for each point of the density, then one for each quantile."""
        y, weights = values["y"].to_numpy(float), values["weight"].to_numpy(float)
        beyond = 0 if self.params["trim"] else np.ptp(y) / 4
        rows = values["n"].iloc[0] if "n" in values else len(y)
        places, heights = density(y, weights, (y.min() - beyond, y.max() + beyond), rows)
        marked = quantiles(y, weights, _marked(self.params))
        heights = np.r_[heights, np.interp(marked, places, heights)]
        outline = values.iloc[[0] * len(heights)].assign(
            y=np.r_[places, marked],
            density=heights,
            violinwidth=heights / heights.max(),
            weight=weights.sum(),
            is_quantile=np.arange(len(heights)) >= len(places),
        )
        if "support" in values:  # a violin is as faint as its typical row
            outline["support"] = values["support"].median()
        return outline

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        canvas, data = Canvas(panel_params, coord, ax, self.params), data.dropna(subset=["x", "y"])
        if data.empty:
            return
        violin = data.groupby(["x", "group"]).ngroup()
        half = 0.48 * (data["xmax"] - data["xmin"]) * data["violinwidth"]
        # A mark shows even where the violin is thin.
        half = half.mask(
            data["is_quantile"], np.maximum(half, 0.35 * half.groupby(violin).transform("max"))
        )
        left, right = np.array(SIDES[self.params["style"]])[violin % 2].T
        data = data.assign(left=data["x"] - left * half, right=data["x"] + right * half)
        data["color"] = first_given(data, "color", "fill")

        bodies = [own.sort_values("y") for _, own in data[~data["is_quantile"]].groupby(violin)]
        first = pd.concat([own.head(1) for own in bodies])
        canvas.polygons(
            [
                (np.r_[own["left"], own["right"][::-1]], np.r_[own["y"], own["y"][::-1]])
                for own in bodies
            ],
            facecolors=mixed_with(rgba(first["fill"], first["alpha"]), canvas.tones.paper, 0.5),
            **outlines_of(first),
        )
        self._draw_quantiles(canvas, data[data["is_quantile"]])

    def _draw_quantiles(self, canvas: Canvas, marks: pd.DataFrame) -> None:
        colour = self.params.get("quantile_color") or self.params.get("quantile_colour")
        canvas.segments(
            marks[["left", "right"]],
            marks[["y", "y"]],
            rgba([colour]) if colour else canvas.tones.deepened(rgba(marks["color"]), 0.4),
            self.params.get("quantile_size") or 1.0,
            self.params.get("quantile_linetype") or "solid",
        )

    @staticmethod
    def draw_legend(data: pd.Series, da: DrawingArea, lyr: Layer) -> DrawingArea:
        key = {**data, "alpha": data["alpha"] / 2, "color": data["color"] or data["fill"]}
        return geom_violin.draw_legend(pd.Series(key), da, lyr)


def _marked(style: Mapping[str, Any]) -> list[float]:
    shares = style.get("draw_quantiles", 0.5)
    return [] if shares is None else np.atleast_1d(shares).tolist()
