from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd
from plotnine import geom_path

from ..grammar.bases import EffectGeom, parameters_like
from ..grammar.flags import WITH_BAND
from ..grammar.internals import Coord, Layer, PanelView
from ..grammar.palettes import BLUE
from ..stats import stat_pdp
from .canvas import POINTS_PER_SIZE, Canvas
from .colours import first_given, rgba, shaded
from .extents import with_dashes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class geom_pdp(EffectGeom, geom_path):
    """Partial dependence as a line, with a dash-edged confidence band if `se=True`.

    Over ICE curves, the line is darker and has a white edge, to stand out from its own colour.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_pdp
    DEFAULT_AES = {"alpha": 1, "color": BLUE, "fill": None, "linetype": "solid", "size": 1.2}
    DEFAULT_PARAMS = parameters_like(geom_path)
    FROM_FRAME = WITH_BAND
    JOINS = True
    KEY_PATTERN = "linetype"

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        return with_dashes(data)

    def draw_panel(
        self, data: pd.DataFrame, panel_params: PanelView, coord: Coord, ax: Axes
    ) -> None:
        from matplotlib.patheffects import withStroke

        canvas = Canvas(panel_params, coord, ax, self.params)
        bands = data.dropna(subset="x").groupby("group") if "lower" in data else []
        for _, band in bands:
            fill, edge = (
                rgba(first_given(band.head(1), "fill", "color"), opacity) for opacity in (0.13, 0.8)
            )
            canvas.band(band, facecolors=fill, edgecolors=edge, linewidths=0.6, linestyles="--")
        colours = rgba(data["color"], data["alpha"])
        options: dict[str, Any] = {}
        if self.params.get("over_curves"):
            colours = colours if "color" in self.aes_params else shaded(colours, -0.4)
            width = POINTS_PER_SIZE * data["size"].max() + 2.2
            options["path_effects"] = [withStroke(linewidth=width, foreground="white", alpha=0.8)]
        canvas.lines(data, colours, **options)

    @staticmethod
    def legend_key_size(data: pd.Series, min_size: tuple[int, int], lyr: Layer) -> tuple[int, int]:
        width, height = geom_path.legend_key_size(data, min_size, lyr)
        if "linetype" in lyr.mapping:  # long enough for a whole pattern of dashes
            width = max(width, int(26 * data["size"]))
        return width, height
