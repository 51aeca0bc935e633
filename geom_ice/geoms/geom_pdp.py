from collections.abc import Mapping
from typing import Any

import pandas as pd
from plotnine import geom_path

from geom_ice.geoms.base import CurveGeom
from geom_ice.grammar.columns import AT_MISSING, FEW_VALUES, OPACITY, flag
from geom_ice.grammar.plotnine_compat import Layer
from geom_ice.grammar.render.canvas import BAND_OPACITY, POINTS_PER_SIZE, Canvas
from geom_ice.grammar.render.theme import BLUE, coalesce, rgba
from geom_ice.grammar.traits import LayerContext, Swatch
from geom_ice.stats import stat_pdp


class geom_pdp(CurveGeom):
    """Partial dependence as a line, with a confidence band if `se=True`.

    A feature with few values shows its points. Levels that have no order are not joined; for that,
    use `stat_pdp(geom="line")`.

    Examples
    --------
    {penguin species}
    >>> (
    ...     ggplot(birds)
    ...     + geom_pdp(model=model, feature="bill_length_mm")
    ...     + geom_feature_rug()
    ... ).show()
    """

    STAT = stat_pdp
    DEFAULT_AES = {"alpha": 1, "color": BLUE, "fill": None, "linetype": "solid", "size": 1.15}
    THEME_COLOR = "accent"
    DRAWS_BAND = True
    UNORDERED_GEOM = "pdp_point"

    @classmethod
    def swatches(cls, style: Mapping[str, Any], context: LayerContext) -> dict[str, Swatch]:
        return {"mean": Swatch({})} if context.over_bands and context.is_plain_mean else {}

    def draw(self, data: pd.DataFrame, canvas: Canvas) -> None:
        if "lower" in data:
            for _, band in data.dropna(subset="x").groupby("group"):
                fill = coalesce(band["fill"], band["color"]).head(1)
                canvas.band(band, facecolors=rgba(fill, BAND_OPACITY), linewidths=0)

        colors = rgba(data["color"], data["alpha"])
        width = POINTS_PER_SIZE * data["size"].max()
        options: dict[str, Any] = {}
        if self.context.over_curves:
            options["path_effects"] = canvas.halo(width + 2.2 * canvas.theme.size_factor, alpha=0.8)
        if OPACITY in data:  # faded parts are also thinner, which shows in gray
            data = data.assign(size=data["size"] * (0.7 + 0.3 * data[OPACITY]))
        canvas.lines(data, colors, **options)

        if flag(data, FEW_VALUES).all():
            is_point = ~flag(data, AT_MISSING["x"])
            canvas.dots(data[is_point], colors[is_point], 2.6 * width)

    @staticmethod
    def legend_key_size(data: pd.Series, min_size: tuple[int, int], lyr: Layer) -> tuple[int, int]:
        width, height = geom_path.legend_key_size(data, min_size, lyr)
        if "linetype" in lyr.mapping:  # long enough for a whole pattern of dashes
            width = max(width, int(22 * data["size"]))
        return width, height
