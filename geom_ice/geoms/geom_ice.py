from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from plotnine import geom_path

from geom_ice.features.support import opacity
from geom_ice.geoms.extents import shows_points, with_dashes
from geom_ice.grammar.bases import EffectGeom, parameters_like
from geom_ice.grammar.plotnine_compat import Coord, Layer, PanelView
from geom_ice.grammar.render.canvas import Canvas
from geom_ice.grammar.render.colors import crowd_opacity, mixed_with, rgba
from geom_ice.grammar.render.theme import SLATE, ThemeColors
from geom_ice.stats import stat_ice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.offsetbox import DrawingArea

HANDFUL = 10


class geom_ice(EffectGeom, geom_path):
    """ICE curves, one for each row, also across categories.

    The more curves a panel has, the fainter they are, unless `alpha` is set.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived", color="sex"))
    ...     + geom_ice(model=forest, feature="age", fade=True)
    ... ).show()
    """

    STAT = stat_ice
    DEFAULT_AES = {"alpha": 1, "color": SLATE, "fill": None, "linetype": "solid", "size": 0.35}
    DEFAULT_PARAMS = parameters_like(geom_path)
    THEMED = {"color": "soft"}
    JOINS = True
    KEY_PATTERN = "linetype"

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        return with_dashes(data)

    def use_defaults(self, data: pd.DataFrame, aes_modifiers: dict[str, Any]) -> pd.DataFrame:
        if "PANEL" in data:  # not a legend's keys
            count = data.groupby("PANEL", observed=True)["group"].transform("nunique")
            # A handful of curves, such as one highlighted row, are drawn at full strength.
            size = (
                np.where(count <= HANDFUL, 0.8, 0.35)
                * self.params.get("tones", ThemeColors()).boldness
            )
            chosen = {"alpha": crowd_opacity(count), "size": size}
            for name in chosen.keys() - set(data):  # in place, as plotnine expects
                data[name] = chosen[name]
        return super().use_defaults(data, aes_modifiers)

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        canvas = Canvas(panel_params, coord, ax, self.params)
        colours = rgba(data["color"], data["alpha"])
        if "support" in data:
            # Paler too, or faint curves that coincide would add up to solid ones; and thinner, or
            # in grey they would pass for a paler group.
            strength = opacity(data["support"].to_numpy(), of_one_row=True)
            colours = mixed_with(colours, canvas.tones.paper, 1 - strength)
            data = data.assign(size=data["size"] * (1 + strength) / 2)
        canvas.lines(data, colours, shuffle=True)
        is_few_on_levels = (
            "on_levels" in data and data["on_levels"].all() and data["group"].nunique() <= HANDFUL
        )
        if shows_points(data) or is_few_on_levels:
            colours[:, 3] = colours[:, 3].clip(0.5)
            canvas.dots(data, colours, 1.8 * canvas.tones.boldness + 3.5 * data["size"].max())

    @staticmethod
    def draw_legend(data: pd.Series, da: DrawingArea, lyr: Layer) -> DrawingArea:
        solid = {"alpha": 1, "size": max(0.8, 2 * data["size"])}
        key = {**data, **{name: value for name, value in solid.items() if name not in lyr.mapping}}
        return geom_path.draw_legend(pd.Series(key), da, lyr)
