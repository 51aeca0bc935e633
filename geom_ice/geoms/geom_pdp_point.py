from typing import Any

import pandas as pd
from plotnine import geom_point

from ..grammar.bases import EffectGeom
from ..grammar.palettes import BLUE
from ..stats import stat_pdp
from .marks import Canvas, rgba, shaded, with_room


class geom_pdp_point(EffectGeom):
    """A point for the summary at each level, with error bars if `se=True`.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_pdp
    FILLED = False
    DEFAULT_AES = {"alpha": 1, "color": BLUE, "fill": None, "shape": "o", "size": 3.5}
    DEFAULT_PARAMS = EffectGeom.DEFAULT_PARAMS | {"position": "dodge", "width": 0.8}
    FROM_FRAME = EffectGeom.FROM_FRAME | {"lower": "lower", "upper": "upper"}

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        return with_room(data, self.params["width"])

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        canvas, data = Canvas(panel_params, coord, ax, self.params), data.dropna(subset=["x", "y"])
        colours = rgba(data["color"], data["alpha"])
        if self.params.get("over_curves") and "color" not in self.aes_params:
            colours = shaded(colours, -0.3)
        canvas.error_bars(data, colours, (data["xmax"] - data["xmin"]) / 10)
        canvas.dots(data, colours, edgecolors="white", linewidths=0.8)

    @staticmethod
    def draw_legend(data: pd.Series, da: Any, lyr: Any) -> Any:
        key = pd.Series({**data, "fill": None, "stroke": 0.5, "size": min(data["size"], 2.5)})
        return geom_point.draw_legend(key, da, lyr)
