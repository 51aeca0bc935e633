from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from plotnine import geom_point

from geom_ice.effects.base.statistic import PointStatistic, Statistic
from geom_ice.effects.ice import IcePoints, IndividualCurves
from geom_ice.geoms.base import FEW_CURVES, CanvasGeom, curves_alike
from geom_ice.grammar.columns import ON_LEVELS
from geom_ice.grammar.plotnine_compat import Layer
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.theme import ThemeColors, alpha_for_count
from geom_ice.stats import stat_ice

BOLD_SIZE = 3.2


class geom_ice_point(CanvasGeom, geom_point):
    """A dot for each drawn ICE curve: the model's prediction for that row as it is.

    A row whose value is beyond the grid gets none, except that up to 20 rows of the layer's own
    `data` extend the grid, to "missing" too. With `stat="identity"`, map
    `xintercept` to the rows' own values.

    Examples
    --------
    {diabetes}
    >>> one = patients.loc[[9]]
    >>> (
    ...     ggplot(patients, aes(y="progression"))
    ...     + geom_ice(model=model, feature="bp")
    ...     + geom_ice(data=one, color="firebrick")
    ...     + geom_ice_point(data=one, color="firebrick")
    ... ).show()
    """

    STAT = stat_ice
    DEFAULT_AES = geom_point.DEFAULT_AES | {"color": ThemeColors.ink, "size": 0.9, "stroke": 0.25}
    THEME_COLOR = "ink"
    GROUP_BY_CURVE = True

    @classmethod
    def aesthetics(cls) -> set[str]:
        return super().aesthetics() | {"xintercept"}

    @classmethod
    def choose_statistic(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        if isinstance(statistic, PointStatistic):
            return statistic
        if not isinstance(statistic, IndividualCurves):
            raise ValueError(
                "geom_ice_point marks rows on ICE curves. For a summary, use geom_pdp_point."
            )
        return IcePoints()

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        is_computed = ON_LEVELS in data  # rather than drawn from a result's frame
        if is_computed:
            return data
        if "xintercept" not in data:
            raise ValueError("""With stat="identity", map xintercept to the rows' own values.""")
        return _interpolate_at_xintercept(data)

    def use_defaults(self, data: pd.DataFrame, aes_modifiers: dict[str, Any]) -> pd.DataFrame:
        n_dots = curves_alike(data) if "PANEL" in data and len(data) else 1
        if "alpha" not in data:
            data["alpha"] = np.sqrt(alpha_for_count(n_dots))
        if "size" not in data:
            size = np.where(n_dots <= FEW_CURVES, BOLD_SIZE, self.DEFAULT_AES["size"])
            data["size"] = size * self.context.theme.size_factor
        return super().use_defaults(data, aes_modifiers)

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        data = data.dropna(subset=["x", "y"])
        geom_point.draw_panel(self, data, canvas.view, canvas.coord, canvas.ax)

    def key_overrides(self, key: pd.Series, layer: Layer) -> dict[str, Any]:
        return {} if "alpha" in layer.mapping else {"alpha": 1}


def _interpolate_at_xintercept(curves: pd.DataFrame) -> pd.DataFrame:
    """Return the point of each curve at its `xintercept`, if the curve reaches it."""
    start = curves.sort_values(["PANEL", "group", "x"], ignore_index=True)
    end = start.groupby(["PANEL", "group"], observed=True)[["x", "y"]].shift(-1)
    x = start["xintercept"]
    fraction = ((x - start["x"]) / (end["x"] - start["x"])).fillna(0)
    y = start["y"] + fraction * (end["y"] - start["y"]).fillna(0)
    is_on_segment = (x == start["x"]) | ((start["x"] < x) & (x < end["x"]))
    return start.assign(x=x, y=y)[is_on_segment]
