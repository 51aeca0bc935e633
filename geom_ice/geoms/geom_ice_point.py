from typing import Any

import numpy as np
import pandas as pd
from plotnine import geom_point

from ..grammar.bases import EffectGeom
from ..stats import stat_ice
from .geom_ice import crowd_opacity
from .marks import Canvas, rgba


class geom_ice_point(EffectGeom):
    """A dot on each drawn ICE curve, at that row's own value of the feature.

    A row whose value is missing or beyond the grid gets none. With `stat="identity"`, map
    `xintercept` to the rows' own values.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_ice
    FILLED = False
    DEFAULT_AES = {"alpha": None, "color": "#1F3A4D", "fill": None, "shape": "o", "size": 0.9}
    REQUIRED_AES = {"x", "y", "xintercept"}
    JOINS = True

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        if "xintercept" not in data:
            return data  # plotnine names what is missing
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

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        canvas = Canvas(panel_params, coord, ax, self.params)
        canvas.dots(data, rgba(data["color"], data["alpha"]), linewidths=0)

    @staticmethod
    def draw_legend(data: pd.Series, da: Any, lyr: Any) -> Any:
        key = pd.Series({**data, "alpha": 1, "fill": None, "stroke": 0.5})
        return geom_point.draw_legend(key, da, lyr)
