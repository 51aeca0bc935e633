from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from plotnine import geom_point

from geom_ice.geoms.base import CanvasGeom, add_x_extents, is_on_levels
from geom_ice.geoms.geom_pdp import geom_pdp
from geom_ice.grammar.columns import LACKS_INTERVAL, flag
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.theme import BLUE, coalesce, rgba
from geom_ice.grammar.traits import LayerContext
from geom_ice.stats import stat_pdp


class geom_pdp_point(CanvasGeom, geom_point):
    """A point for the summary at each level, with error bars if `se=True`.

    Examples
    --------
    {texas}
    >>> (
    ...     ggplot(houses, aes(y="sales"))
    ...     + geom_pdp_point(model=model, feature="city", order="effect", max_levels=15)
    ...     + scale_y_log10()
    ... ).show()
    """

    STAT = stat_pdp
    DEFAULT_AES = geom_point.DEFAULT_AES | {"color": BLUE, "size": 2.5}
    DEFAULT_PARAMS = {"position": "dodge", "width": 0.8}
    THEME_COLOR = "accent"
    DRAWS_BAND = True

    @classmethod
    def caption(cls, style: Mapping[str, Any], context: LayerContext) -> str:
        is_unexplained = context.over_curves and not context.over_bands
        return "Large points are means." if is_unexplained and context.is_plain_mean else ""

    swatches = geom_pdp.swatches

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        return add_x_extents(data, self.params["width"])

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        data = data.dropna(subset=["x", "y"])
        if data.empty:
            return
        fill = coalesce(data["fill"], data["color"])
        data = data.assign(fill=np.where(flag(data, LACKS_INTERVAL), canvas.theme.paper, fill))
        has_default_size = "size" not in self.aes_params and data["size"].nunique() == 1
        if has_default_size and is_on_levels(data):  # shrink points that have no room side by side
            room = (data["xmax"] - data["xmin"]).min() / np.ptp(canvas.limits("x"))
            max_size = max(1, 36 * canvas.size_in_inches().max() * room)
            data["size"] = data["size"].clip(upper=max_size)
        cap = (data["xmax"] - data["xmin"]) / 10
        canvas.error_bars(data, rgba(data["color"], data["alpha"]), cap)

        n_before = len(canvas.ax.collections)
        geom_point.draw_panel(self, data, canvas.view, canvas.coord, canvas.ax)
        if self.context.over_curves:
            for points in canvas.ax.collections[n_before:]:
                points.set_path_effects(canvas.halo(2.5))
