from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd
from plotnine import geom_path

from geom_ice._utils.columns import Array
from geom_ice.features.support import opacity
from geom_ice.geoms.extents import shows_points, with_dashes
from geom_ice.grammar.bases import EffectGeom, parameters_like
from geom_ice.grammar.flags import WITH_BAND
from geom_ice.grammar.plotnine_compat import Coord, Geom, Layer, PanelView
from geom_ice.grammar.render.canvas import BAND_OPACITY, POINTS_PER_SIZE, Canvas
from geom_ice.grammar.render.colors import first_given, rgba
from geom_ice.grammar.render.theme import BLUE
from geom_ice.stats import stat_pdp

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.offsetbox import DrawingArea


class geom_pdp(EffectGeom, geom_path):
    """Partial dependence as a line, with a confidence band if `se=True`.

    A feature with few values shows its points. Over ICE curves, the line is deeper and has a halo,
    to stand out from its own colour.

    Examples
    --------
    {setup}
    >>> (
    ...     ggplot(titanic, aes(y="survived", color="sex"))
    ...     + geom_pdp(model=forest, feature="age")
    ...     + geom_feature_rug()
    ... ).show()
    """

    STAT = stat_pdp
    DEFAULT_AES = {"alpha": 1, "color": BLUE, "fill": None, "linetype": "solid", "size": 1.2}
    DEFAULT_PARAMS = parameters_like(geom_path)
    FROM_FRAME = WITH_BAND
    THEMED = {"color": "strong"}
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
            fill = rgba(first_given(band.head(1), "fill", "color"), BAND_OPACITY)
            canvas.band(band, facecolors=fill, linewidths=0)
        colours = standing_out(self, rgba(data["color"], data["alpha"]))
        width = POINTS_PER_SIZE * data["size"].max()
        options: dict[str, Any] = {}
        if self.params.get("over_curves"):
            halo = withStroke(
                linewidth=width + 2.2 * canvas.tones.boldness,
                foreground=canvas.tones.paper,
                alpha=0.8,
            )
            options["path_effects"] = [halo]
        if "support" in data:  # thinner as well as fainter, which shows in grey
            strength = opacity(data["support"].to_numpy(), of_one_row=False)
            data = data.assign(size=data["size"] * (0.4 + 0.6 * strength))
        canvas.lines(data, colours, **options)
        if shows_points(data):
            is_point = ~data["missing_x"].eq(True) if "missing_x" in data else data["x"].notna()
            canvas.dots(data[is_point], colours[is_point], 2.8 * width)

    @staticmethod
    def draw_legend(data: pd.Series, da: DrawingArea, lyr: Layer) -> DrawingArea:
        from matplotlib.colors import to_hex

        (colour,) = standing_out(lyr.geom, rgba([data["color"]]))
        return geom_path.draw_legend(pd.Series({**data, "color": to_hex(colour)}), da, lyr)

    @staticmethod
    def legend_key_size(data: pd.Series, min_size: tuple[int, int], lyr: Layer) -> tuple[int, int]:
        width, height = geom_path.legend_key_size(data, min_size, lyr)
        if "linetype" in lyr.mapping:  # long enough for a whole pattern of dashes
            width = max(width, int(22 * data["size"]))
        return width, height


def standing_out(geom: Geom, colours: Array) -> Array:
    """Over curves, a summary is deeper than its own colour, unless the user has fixed that."""
    if geom.params.get("over_curves") and "color" not in geom.aes_params:
        return geom.params["tones"].deepened(colours, 0.3)
    return colours
