"""The base of this package's geoms, which draw on a `Canvas`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.grammar.bases import Geom
from geom_ice.grammar.plotnine_compat import Coord, Layer, PanelView
from geom_ice.grammar.render.canvas import Canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The `FRAME_MAPPING` of a geom that draws its own confidence band.
MAPPING_WITH_BAND = {"x": "value", "y": "prediction", "lower": "lower", "upper": "upper"}


class CanvasGeom(Geom):
    """A subclass implements `draw`, and `key_overrides` if its legend keys differ from its data."""

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        """Draw the marks of one panel."""
        raise NotImplementedError

    def key_overrides(self, key: pd.Series, layer: Layer) -> dict[str, Any]:
        """Return the aesthetics to change in a legend key, before plotnine's geom draws it."""
        return {}

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        self.draw(data, Canvas(panel_params, coord, ax, self.params, self.context.theme))

    def draw_legend(self, data: pd.Series, da: Any, lyr: Layer) -> Any:  # type: ignore[override]
        return super().draw_legend(pd.Series({**data, **self.key_overrides(data, lyr)}), da, lyr)

    def summary_colors(self, colors: Array) -> Array:
        """Emphasize the colors of a summary that lies over curves, unless the user fixed them."""
        if self.context.over_curves and "color" not in self.aes_params:
            return self.context.theme.emphasize(colors, 0.3)
        return colors
