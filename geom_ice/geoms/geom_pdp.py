from typing import Any

import pandas as pd
from plotnine import geom_path

from ..grammar.bases import EffectGeom
from ..grammar.palettes import BLUE
from ..stats import stat_pdp
from .marks import POINTS_PER_SIZE, Canvas, body_colour, rgba, shaded, with_dashes


class geom_pdp(EffectGeom):
    """Partial dependence as a line, with a dash-edged confidence band if `se=True`.

    Over ICE curves, the line is darker and has a white edge, to stand out from its own colour.

    Parameters
    ----------
    {settings}
    """

    STAT = stat_pdp
    FILLED = False
    DEFAULT_AES = {"alpha": 1, "color": BLUE, "fill": None, "linetype": "solid", "size": 1.2}
    FROM_FRAME = EffectGeom.FROM_FRAME | {"lower": "lower", "upper": "upper"}
    JOINS = True

    def setup_data(self, data: pd.DataFrame) -> pd.DataFrame:
        return with_dashes(data)

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        from matplotlib.patheffects import withStroke

        canvas = Canvas(panel_params, coord, ax, self.params)
        for _, band in data.dropna(subset="x").groupby("group") if "lower" in data else []:
            fill, edge = (rgba(body_colour(band.head(1)), opacity) for opacity in (0.13, 0.8))
            canvas.band(band, facecolors=fill, edgecolors=edge, linewidths=0.6, linestyles="--")
        colours = rgba(data["color"], data["alpha"])
        options: dict[str, Any] = {}
        if self.params.get("over_curves"):
            colours = colours if "color" in self.aes_params else shaded(colours, -0.4)
            width = POINTS_PER_SIZE * data["size"].max() + 2.2
            options["path_effects"] = [withStroke(linewidth=width, foreground="white", alpha=0.8)]
        canvas.lines(data, colours, **options)

    draw_legend = staticmethod(geom_path.draw_legend)

    @staticmethod
    def legend_key_size(data: pd.Series, min_size: tuple[int, int], lyr: Any) -> tuple[int, int]:
        width, height = geom_path.legend_key_size(data, min_size, lyr)
        # Long enough for a whole pattern of dashes.
        return max(width, int(26 * data["size"]) * ("linetype" in lyr.mapping)), height
