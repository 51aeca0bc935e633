from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from plotnine import geom_col

from geom_ice.geoms.extents import room
from geom_ice.grammar.bases import EffectGeom, parameters_like
from geom_ice.grammar.flags import WITH_BAND
from geom_ice.grammar.plotnine_compat import Coord, PanelView
from geom_ice.grammar.render.canvas import Canvas, outlines_of
from geom_ice.grammar.render.colors import rgba
from geom_ice.grammar.render.theme import BLUE
from geom_ice.stats import stat_pdp

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class geom_pdp_bar(EffectGeom, geom_col):
    """Partial dependence as bars from zero, or from 1 for a ratio, with error bars if `se=True`.

    Bars take their `fill` from `color` unless they have their own.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived", fill="sex"))
    ...     + geom_pdp_bar(model=forest, feature="pclass", categorical=True)
    ... ).show()
    """

    STAT = stat_pdp
    DEFAULT_AES = geom_col.DEFAULT_AES | {"fill": BLUE}
    DEFAULT_PARAMS = parameters_like(geom_col, position="dodge", width=0.8)
    FROM_FRAME = WITH_BAND
    PAINT = "fill"
    THEMED = {"fill": "strong"}
    UNLESS_ALONE = "pdp_point"

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        data = super().setup_data(data.assign(width=self.params["width"] * room(data)))
        if no_effect := self.params.get("no_effect"):  # a ratio's bars stand at 1
            foot = data["PANEL"].astype(int).map(no_effect).fillna(0)
            data["ymin"], data["ymax"] = np.minimum(data["y"], foot), np.maximum(data["y"], foot)
        return data

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        from matplotlib.patheffects import withStroke

        canvas, data = Canvas(panel_params, coord, ax, self.params), data.dropna(subset=["x", "y"])
        canvas.boxes(data, facecolors=rgba(data["fill"], data["alpha"]), **outlines_of(data))
        middles = data.assign(x=(data["xmin"] + data["xmax"]) / 2)
        ink = canvas.tones.deepened(rgba([canvas.tones.ink]), 0.7)
        # With a halo, since the lower half lies on a bar that may be as dark.
        halo = [withStroke(linewidth=2.2, foreground=canvas.tones.paper)]
        canvas.error_bars(middles, ink, (data["xmax"] - data["xmin"]) / 8, path_effects=halo)
