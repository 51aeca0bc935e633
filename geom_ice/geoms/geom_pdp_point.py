from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
from plotnine import geom_point

from ..grammar.bases import EffectGeom, parameters_like
from ..grammar.flags import WITH_BAND
from ..grammar.internals import Coord, PanelView
from ..grammar.palettes import BLUE
from ..stats import stat_pdp
from .canvas import Canvas
from .colours import rgba, shaded
from .extents import with_room

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class geom_pdp_point(EffectGeom, geom_point):
    """A point for the summary at each level, with error bars if `se=True`.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_pdp
    DEFAULT_AES = {
        "alpha": 1,
        "color": BLUE,
        "fill": None,
        "shape": "o",
        "size": 2.8,
        "stroke": 0.5,
    }
    DEFAULT_PARAMS = parameters_like(geom_point, position="dodge", width=0.8)
    FROM_FRAME = WITH_BAND
    KEY_PATTERN = "shape"

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        return with_room(data, self.params["width"])

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        from matplotlib.colors import to_hex
        from matplotlib.patheffects import withStroke

        canvas, data = Canvas(panel_params, coord, ax, self.params), data.dropna(subset=["x", "y"])
        colours = rgba(data["color"])
        if self.params.get("over_curves") and "color" not in self.aes_params:
            colours = shaded(colours, -0.3)
        data = data.assign(color=[to_hex(colour) for colour in colours])
        canvas.error_bars(
            data, rgba(data["color"], data["alpha"]), (data["xmax"] - data["xmin"]) / 10
        )
        before = len(ax.collections)
        super().draw_panel(data, panel_params, coord, ax)
        for dots in ax.collections[before:] if self.params.get("over_curves") else []:
            dots.set_path_effects([withStroke(linewidth=2.5, foreground="white")])
