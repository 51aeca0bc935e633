from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd
from plotnine import geom_point

from geom_ice.geoms.extents import with_room
from geom_ice.geoms.geom_pdp import standing_out
from geom_ice.grammar.bases import EffectGeom, parameters_like
from geom_ice.grammar.flags import WITH_BAND
from geom_ice.grammar.plotnine_compat import Coord, Layer, PanelView
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.colors import rgba
from geom_ice.grammar.render.theme import BLUE
from geom_ice.stats import stat_pdp

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.offsetbox import DrawingArea


class geom_pdp_point(EffectGeom, geom_point):
    """A point for the summary at each level, with error bars if `se=True`.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived", color="sex"))
    ...     + geom_pdp_point(model=forest, feature="embarked", order="effect")
    ...     + geom_feature_rug()
    ... ).show()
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
    THEMED = {"color": "strong"}

    @classmethod
    def caption(cls, style: Mapping[str, Any]) -> str:
        return "Points are means." if style["over_curves"] and style["is_plain_mean"] else ""

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        return with_room(data, self.params["width"])

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        from matplotlib.colors import to_hex
        from matplotlib.patheffects import withStroke

        canvas, data = Canvas(panel_params, coord, ax, self.params), data.dropna(subset=["x", "y"])
        colours = standing_out(self, rgba(data["color"]))
        data = data.assign(color=[to_hex(colour) for colour in colours])
        if "size" not in self.aes_params and data["size"].nunique() == 1:  # many points are smaller
            inches = canvas.inches().max()
            data["size"] = data["size"].clip(upper=max(0.8, 22 * inches / len(data)))
        canvas.error_bars(
            data, rgba(data["color"], data["alpha"]), (data["xmax"] - data["xmin"]) / 10
        )
        before = len(ax.collections)
        super().draw_panel(data, panel_params, coord, ax)
        for dots in ax.collections[before:] if self.params.get("over_curves") else []:
            dots.set_path_effects([withStroke(linewidth=2.5, foreground=canvas.tones.paper)])

    @staticmethod
    def draw_legend(data: pd.Series, da: DrawingArea, lyr: Layer) -> DrawingArea:
        from matplotlib.colors import to_hex

        (colour,) = standing_out(lyr.geom, rgba([data["color"]]))
        return geom_point.draw_legend(pd.Series({**data, "color": to_hex(colour)}), da, lyr)
