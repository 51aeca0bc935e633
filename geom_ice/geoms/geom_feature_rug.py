from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from plotnine import geom_rug

from geom_ice._utils.quantiles import order_statistics
from geom_ice.effects.distribution import Volume
from geom_ice.effects.statistic import Statistic
from geom_ice.geoms.edge import HILL, LINE, Edge, lines_of_counts
from geom_ice.grammar.bases import EffectGeom, parameters_like
from geom_ice.grammar.plotnine_compat import AXES, Coord, Layout
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.theme import ThemeColors
from geom_ice.stats import stat_feature_rug


class geom_feature_rug(EffectGeom, geom_rug):
    """Where the reference data lie, along each feature axis. It never widens that axis.

    A feature with levels or few values gets the number of rows at each, or their weight, by group.
    Counts and histograms have a strip of their own.

    Computed variables
    ------------------
    value, quantile
        The feature's value, and its quantile in the reference data. For the second of a pair,
        `value2` and `quantile2`.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived", color="sex"))
    ...     + stat_pdp(model=forest, feature="age")
    ...     + geom_feature_rug(kind="histogram")
    ... ).show()
    """

    STAT = stat_feature_rug
    DEFAULT_AES = {
        "alpha": None,
        "color": ThemeColors.ink,
        "fill": None,
        "linetype": "solid",
        "size": 0.4,
    }
    DEFAULT_PARAMS = parameters_like(geom_rug, length=0.028, kind="rug", show_legend=False)
    REQUIRED_AES: set[str] = set()
    FROM_FRAME = {"x": "value", "y": "value2"}

    THEMED = {"color": "ink"}

    @classmethod
    def refine(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        return Volume() if style.get("kind") == "bins" else statistic

    @classmethod
    def caption(cls, style: Mapping[str, Any]) -> str:
        whose = "the reference data" if style["is_reference"] else "the data"
        if style["per"] is not None and style["is_weighted"]:
            return f"The margin shows the exposure of {whose}."
        if style.get("kind") == "bins" and not style["is_weighted"]:
            return f"The margin counts the rows of {whose}."
        if style["is_weighted"]:
            return f"The margin shows the summed weight of {whose}."
        return f"The margin shows {whose}." if style["is_reference"] else ""

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        """Positions go by other names, so that the scales are not trained on them."""
        axes = list(data.columns.intersection(AXES))
        long = data.melt(data.columns.difference(axes), axes, var_name="along", value_name="at")
        if "on_levels" not in data:  # stat="identity": a tick for each row
            long = long.assign(n=1, rows=1, on_levels=False, few_values=False)
        return long.dropna(subset="at").sort_values("at")

    def draw_layer(self, data: pd.DataFrame, layout: Layout, coord: Coord) -> None:
        """Every panel gets the same strip, or those that share an axis would no longer agree."""
        if data.empty:
            return
        views = zip(layout.panel_params, layout.axs, strict=False)
        canvases = [Canvas(view, coord, ax, self.params) for view, ax in views]
        for side in self.params["sides"]:
            edges = [Edge(canvas, side, canvas.tones) for canvas in canvases]
            along = data[data["along"] == edges[0].axis]
            shown = [
                (edges[panel - 1], edges[panel - 1].on_page(own))
                for panel, own in along.groupby("PANEL", observed=True)
            ]
            shown = [(edge, own) for edge, own in shown if len(own)]
            if share := max((edge.share_for(self._lines(own)) for edge, own in shown), default=0):
                for edge in edges:
                    edge.make_strip(share)
            for edge, own in shown:
                self._draw(edge, own)

    def _is_counted(self, data: pd.DataFrame) -> bool:
        has_few = data["few_values"].all() and self.params["kind"] != "deciles"
        return has_few or data["on_levels"].all()

    def _lines(self, data: pd.DataFrame) -> float:
        """The height of the strip that a panel needs, in tick-label sizes."""
        if self.params["kind"] == "bins":
            return HILL + LINE
        if self._is_counted(data):
            return lines_of_counts(data)
        return HILL if self.params["kind"] in ("histogram", "density") else 0

    def _draw(self, edge: Edge, data: pd.DataFrame) -> None:
        kind = self.params["kind"]
        if kind == "bins":
            edge.volumes(data)
            return
        if self._is_counted(data):
            edge.counts(data)
            return
        if f"missing_{edge.axis}" in data:
            data = data[~data[f"missing_{edge.axis}"].eq(True)]
        if len(data) and kind in ("rug", "deciles"):
            edge.ticks(_deciles(data) if kind == "deciles" else data, self.params["length"])
        elif len(data):
            edge.hills(data, smooth=kind == "density")


def _deciles(data: pd.DataFrame) -> pd.DataFrame:
    picked = [
        own.iloc[order_statistics(np.arange(len(own)), own["n"].to_numpy(), range(1, 10), parts=10)]
        for _, own in data.groupby("group")
    ]
    return pd.concat(picked).assign(n=1, rows=1, size=lambda frame: 2 * frame["size"])
