from typing import Any

import numpy as np
import pandas as pd

from ..grammar.bases import EffectGeom
from ..grammar.palettes import BLUE
from ..stats import stat_pdp
from .marks import Canvas, body_colour, box_key, rgba, with_room


class geom_pdp_bar(EffectGeom):
    """Partial dependence as bars from zero, with error bars if `se=True`.

    Bars take their `fill` from `color` unless they have their own.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_pdp
    DEFAULT_AES = {"alpha": 1, "color": BLUE, "fill": None, "linetype": "solid", "size": 0.5}
    DEFAULT_PARAMS = EffectGeom.DEFAULT_PARAMS | {"position": "dodge", "width": 0.8}
    FROM_FRAME = EffectGeom.FROM_FRAME | {"lower": "lower", "upper": "upper"}

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        data = with_room(data, self.params["width"])
        return data.assign(ymin=np.minimum(data["y"], 0), ymax=np.maximum(data["y"], 0))

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        canvas, data = Canvas(panel_params, coord, ax, self.params), data.dropna(subset=["x", "y"])
        bottom, top = data["ymin"].fillna(canvas.ranges.y[0]), data["ymax"]
        fills = rgba(body_colour(data), data["alpha"])
        outlined = (data["color"] != BLUE) & data["fill"].notna()
        canvas.boxes(
            data["xmin"],
            data["xmax"],
            bottom,
            top,
            facecolors=fills,
            edgecolors=rgba(data["color"], outlined),
            linewidths=2 * data["size"].to_numpy(),
            linestyles=data["linetype"].tolist(),
        )
        canvas.error_bars(data, rgba(["#222222"]), (data["xmax"] - data["xmin"]) / 8)

    @staticmethod
    def draw_legend(data: pd.Series, da: Any, lyr: Any) -> Any:
        return box_key(data, da, data["alpha"])
