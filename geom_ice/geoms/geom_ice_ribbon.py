from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from plotnine import geom_ribbon

from geom_ice.effects.ice import IndividualCurves
from geom_ice.effects.spread import Spread, central_bands
from geom_ice.effects.statistic import Statistic
from geom_ice.geoms.extents import with_dashes
from geom_ice.grammar.bases import EffectGeom, parameters_like
from geom_ice.grammar.plotnine_compat import Coord, Layer, PanelView
from geom_ice.grammar.render.canvas import Canvas, outlines_of
from geom_ice.grammar.render.colors import rgba
from geom_ice.grammar.render.theme import SLATE
from geom_ice.stats import stat_ice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.offsetbox import DrawingArea

WIDTHS = (0.5, 0.9)


class geom_ice_ribbon(EffectGeom, geom_ribbon):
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
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + geom_ice_ribbon(model=forest, feature="age")
    ...     + geom_feature_rug()
    ... ).show()
    """

    STAT = stat_ice
    DEFAULT_AES = {"alpha": 0.22, "color": None, "fill": SLATE, "linetype": "solid", "size": 0.5}
    DEFAULT_PARAMS = parameters_like(geom_ribbon, widths=WIDTHS)
    UNLISTED = {"max_curves", "fade"}
    REFUSES = {"fade": "A ribbon cannot fade. Give fade=True to stat_pdp() or geom_ice()."}
    PAINT = "fill"
    THEMED = {"fill": "soft"}

    @classmethod
    def refine(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        if not isinstance(statistic, IndividualCurves):
            raise ValueError(
                "geom_ice_ribbon shows ICE curves. For a confidence band, use se=True."
            )
        return Spread(_widths(style))

    @classmethod
    def caption(cls, style: Mapping[str, Any]) -> str:
        shares = " and ".join(f"{100 * width:g}%" for width in _widths(style))
        line = "" if style["has_summary"] else ", around their median"
        return f"Bands hold the middle {shares} of the rows{line}."

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        if "coverage" not in data:  # the curves of a result's frame
            points = data.groupby(["PANEL", "group", "x"], observed=True)
            data = pd.concat([self._bands(own) for _, own in points], ignore_index=True)
        on_levels = data.get("on_levels", pd.Series(False, data.index))
        return pd.concat([with_dashes(data[~on_levels]), data[on_levels]], ignore_index=True)

    def _bands(self, values: pd.DataFrame) -> pd.DataFrame:
        widths = _widths(self.params)
        weights = values["weight"].to_numpy(float) if "weight" in values else None
        bands = central_bands(values["y"].to_numpy(float), weights, widths)
        return values.iloc[[0] * len(widths)].assign(y=bands.pop("prediction"), **bands)

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        canvas, data = Canvas(panel_params, coord, ax, self.params), data.dropna(subset="x")
        if "on_levels" in data and data["on_levels"].all():  # a box for each group, side by side
            slots, groups = pd.factorize(data["group"], sort=True)
            width = 0.8 / max(1, len(groups))
            left = data["x"] - 0.4 + width * slots
            boxes = data.assign(
                xmin=left, xmax=left + width, ymin=data["lower"], ymax=data["upper"]
            )
            canvas.boxes(boxes, facecolors=rgba(data["fill"], data["alpha"]), **outlines_of(data))
            middles = boxes.drop_duplicates(["group", "x"])
            ends = pd.concat([middles.assign(x=middles[side]) for side in ("xmin", "xmax")])
            self._draw_median(canvas, ends.sort_index().assign(group=lambda own: own.index))
            return
        outline = self.params["outline_type"]
        for _, band in data.groupby(["group", "coverage"]):
            first = band.head(1)
            edges = outlines_of(first) if outline == "full" else {"linewidths": 0}
            canvas.band(band, facecolors=rgba(first["fill"], first["alpha"]), **edges)
            for side in ("lower", "upper"):
                if outline in (side, "both") and first["color"].notna().all():
                    canvas.lines(band.assign(y=band[side]), rgba(band["color"]))
        self._draw_median(canvas, data.drop_duplicates(["group", "x"]))

    def _draw_median(self, canvas: Canvas, line: pd.DataFrame) -> None:
        """Unless another layer draws a summary."""
        if not self.params.get("has_summary"):
            colours = canvas.tones.deepened(rgba(line["fill"]), 0.3)
            canvas.lines(line.assign(size=0.9 * canvas.tones.boldness, linetype="solid"), colours)

    @staticmethod
    def draw_legend(data: pd.Series, da: DrawingArea, lyr: Layer) -> DrawingArea:
        # As dark as where two bands overlap.
        key = pd.Series({**data, "alpha": 1 - (1 - data["alpha"]) ** 2})
        return geom_ribbon.draw_legend(key, da, lyr)


def _widths(style: Mapping[str, Any]) -> list[float]:
    return sorted(np.atleast_1d(style.get("widths", WIDTHS)).tolist())
