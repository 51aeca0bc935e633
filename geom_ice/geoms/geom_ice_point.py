from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from plotnine import geom_point

from geom_ice.effects.ice import IndividualCurves
from geom_ice.effects.own_points import OwnPoints
from geom_ice.effects.statistic import Statistic
from geom_ice.grammar.bases import EffectGeom, parameters_like
from geom_ice.grammar.plotnine_compat import Coord, Layer, PanelView
from geom_ice.grammar.render.colors import crowd_opacity
from geom_ice.grammar.render.theme import ThemeColors
from geom_ice.stats import stat_ice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.offsetbox import DrawingArea


class geom_ice_point(EffectGeom, geom_point):
    """A dot for each drawn ICE curve: the model's prediction for that row as it is.

    A row whose value is missing or beyond the grid gets none. With `stat="identity"`, map
    `xintercept` to the rows' own values.

    Examples
    --------
    {setup}
    >>> one = titanic.loc[[700]]
    >>> (
    ...     ggplot(titanic, aes(y="survived"))
    ...     + geom_ice(model=forest, feature="age", alpha=0.05)
    ...     + geom_ice(data=one, color="firebrick")
    ...     + geom_ice_point(data=one, color="firebrick", size=3)
    ... ).show()
    """

    STAT = stat_ice
    DEFAULT_AES = {
        "alpha": 1,
        "color": ThemeColors.ink,
        "fill": None,
        "shape": "o",
        "size": 0.9,
        "stroke": 0.25,
    }
    DEFAULT_PARAMS = parameters_like(geom_point)
    THEMED = {"color": "ink"}
    JOINS = True

    @classmethod
    def aesthetics(cls) -> set[str]:
        return super().aesthetics() | {"xintercept"}

    @classmethod
    def refine(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        if not isinstance(statistic, IndividualCurves):
            raise ValueError(
                "geom_ice_point marks rows on ICE curves. For a summary, use geom_pdp_point."
            )
        return OwnPoints()

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        if "on_levels" in data:
            return data
        if "xintercept" not in data:
            raise ValueError("""With stat="identity", map xintercept to the rows' own values.""")
        # A result's frame has only the curves, so the dots go on the lines between their points.
        data = data.sort_values(["PANEL", "group", "x"], ignore_index=True)
        after = data.groupby(["PANEL", "group"], observed=True)[["x", "y"]].shift(-1)
        own = data["xintercept"]
        share = ((own - data["x"]) / (after["x"] - data["x"])).fillna(0)
        dots = data.assign(x=own, y=data["y"] + share * (after["y"] - data["y"]).fillna(0))
        return dots[(own == data["x"]) | ((data["x"] < own) & (own < after["x"]))]

    def use_defaults(self, data: pd.DataFrame, aes_modifiers: dict[str, Any]) -> pd.DataFrame:
        if "alpha" not in data:
            data["alpha"] = np.sqrt(crowd_opacity(max(1, len(data))))
        return super().use_defaults(data, aes_modifiers)

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        super().draw_panel(data.dropna(subset=["x", "y"]), panel_params, coord, ax)

    @staticmethod
    def draw_legend(data: pd.Series, da: DrawingArea, lyr: Layer) -> DrawingArea:
        key = data if "alpha" in lyr.mapping else pd.Series({**data, "alpha": 1})
        return geom_point.draw_legend(key, da, lyr)
