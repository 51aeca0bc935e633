from collections.abc import Mapping
from typing import Any

import pandas as pd
from plotnine import geom_rug

from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.distribution import BinCounts
from geom_ice.geoms.base import is_on_levels
from geom_ice.geoms.rug import counts, distributions
from geom_ice.geoms.rug.side import HISTOGRAM_HEIGHT, PanelSide
from geom_ice.grammar.bases import Geom
from geom_ice.grammar.columns import AT_MISSING, FEW_VALUES, ON_LEVELS, flag
from geom_ice.grammar.plotnine_compat import AXES, Coord, Layout
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.theme import ThemeColors
from geom_ice.stats import stat_feature_rug


class geom_feature_rug(Geom, geom_rug):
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
    {penguin mass}
    >>> (
    ...     ggplot(birds, aes(y="body_mass_g", color="species"))
    ...     + stat_pdp(model=model, feature="flipper_length_mm")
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
    DEFAULT_PARAMS = {"length": 0.028, "kind": "rug", "show_legend": False}
    THEME_COLOR = "ink"
    SHOWS_TOOLTIPS = False
    FRAME_MAPPING = {"x": "value", "y": "value2"}

    @classmethod
    def choose_statistic(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        return BinCounts() if style.get("kind") == "bins" else statistic

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        """Melt x and y into `axis` and `position`, so that the scales are not trained on them."""
        axes = list(data.columns.intersection(AXES))
        data = data.melt(
            data.columns.difference(axes), axes, var_name="axis", value_name="position"
        )
        if ON_LEVELS not in data:  # with stat="identity", each row gets a tick
            data = data.assign(n=1, weight=1)
        return data.dropna(subset="position").sort_values("position")

    def draw_layer(self, data: pd.DataFrame, layout: Layout, coord: Coord) -> None:
        if data.empty:
            return
        canvases = [
            Canvas(view, coord, ax, self.params, self.context.theme)
            for view, ax in zip(layout.panel_params, layout.axs, strict=False)
        ]
        for letter in self.params["sides"]:
            self._draw_sides([PanelSide(canvas, letter) for canvas in canvases], data)

    def _draw_sides(self, sides: list[PanelSide], data: pd.DataFrame) -> None:
        """Draw on the same side of every panel."""
        rows_by_side = {}
        for panel, rows in data[data["axis"] == sides[0].axis].groupby("PANEL", observed=True):
            side = sides[panel - 1]
            visible = side.transform(rows)
            if len(visible):
                rows_by_side[side] = visible
        # Every panel gets the same strip, or those that share an axis would not line up.
        heights = [side.height_of(self._strip_ems(rows)) for side, rows in rows_by_side.items()]
        if any(heights):
            for side in sides:
                side.add_strip(max(heights))
        counted = {side: rows for side, rows in rows_by_side.items() if self._shows_counts(rows)}
        counts.draw_counts(counted, as_text=self.params["kind"] != "histogram")
        for side, rows in rows_by_side.items():
            if not self._shows_counts(rows):
                self._draw_side(side, rows)

    def _shows_counts(self, data: pd.DataFrame) -> bool:
        is_countable = flag(data, FEW_VALUES).all() and self.params["kind"] != "deciles"
        return self.params["kind"] != "bins" and (is_countable or is_on_levels(data))

    def _strip_ems(self, data: pd.DataFrame) -> float:
        """Return the height of the strip that a panel needs, in ems. Ticks need none."""
        if self.params["kind"] == "bins":
            return counts.LABELED_BINS_HEIGHT
        if self._shows_counts(data):
            return counts.counts_height(data)
        return HISTOGRAM_HEIGHT if self.params["kind"] in ("histogram", "density") else 0

    def _draw_side(self, side: PanelSide, data: pd.DataFrame) -> None:
        kind = self.params["kind"]
        if kind == "bins":
            counts.draw_labeled_bins(side, data)
            return
        data = data[~flag(data, AT_MISSING[side.axis])]
        if data.empty:
            return
        if kind == "rug":
            distributions.draw_ticks(side, data, self.params["length"])
        elif kind == "deciles":
            distributions.draw_deciles(side, data, self.params["length"])
        elif kind == "histogram":
            distributions.draw_histograms(side, data)
        else:
            distributions.draw_densities(side, data)
