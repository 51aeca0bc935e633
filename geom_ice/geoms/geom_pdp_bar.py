import numpy as np
import pandas as pd
from plotnine import geom_col

from geom_ice.geoms.base import CanvasGeom, x_resolution
from geom_ice.grammar.columns import NO_EFFECT
from geom_ice.grammar.render.canvas import Canvas, outline_options
from geom_ice.grammar.render.theme import BLUE, rgba
from geom_ice.stats import stat_pdp


class geom_pdp_bar(CanvasGeom, geom_col):
    """Partial dependence as bars from zero, or from 1 for a ratio, with error bars if `se=True`.

    Bars take their `fill` from `color` unless they have their own.

    Examples
    --------
    {titanic}
    >>> (
    ...     ggplot(titanic, aes(y="survived", fill="sex"))
    ...     + geom_pdp_bar(model=forest, feature="pclass", categorical=True)
    ... ).show()
    """

    STAT = stat_pdp
    DEFAULT_AES = geom_col.DEFAULT_AES | {"fill": BLUE}
    DEFAULT_PARAMS = {"position": "dodge", "width": 0.8}
    THEME_COLOR = "accent"
    DRAWS_BAND = True

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        data = super().setup_data(data.assign(width=self.params["width"] * x_resolution(data)))
        if NO_EFFECT in data:  # the bars of a ratio start at 1
            base = data[NO_EFFECT].fillna(0)
            data["ymin"] = np.minimum(data["y"], base)
            data["ymax"] = np.maximum(data["y"], base)
        return data

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        data = data.dropna(subset=["x", "y"])
        fills = rgba(data["fill"], data["alpha"])
        canvas.rectangles(data, facecolors=fills, **outline_options(data))
        canvas.error_bars(
            data.assign(x=(data["xmin"] + data["xmax"]) / 2),
            rgba([canvas.theme.ink]),
            cap=(data["xmax"] - data["xmin"]) / 8,
            path_effects=canvas.halo(2.2),  # the bar behind it may be just as dark
        )
