"""The layer of a geom with stat="identity", which draws the frame of a result."""

from typing import Any

from plotnine import aes, geom_path, ggplot

from geom_ice._utils.groups import group_codes
from geom_ice.grammar.plotnine_compat import Layer, PlotnineGeom, take_over
from geom_ice.grammar.render.theme import ThemeColors
from geom_ice.grammar.traits import LayerContext

# The columns that vary along a curve. All the others together identify it.
POINT_COLUMNS = {"value", "prediction", "lower", "upper", "support", "n", "weight", "observed"}
CURVE_COLUMN = "geom_ice curve"


class FrameLayer(Layer):
    """An ordinary layer that maps a result's columns to the aesthetics left unmapped."""

    mapping: aes
    geom: Any

    def __init__(self, geom: PlotnineGeom) -> None:
        take_over(self, geom)

    def setup(self, plot: ggplot) -> None:
        super().setup(plot)
        self.geom.context = LayerContext(ThemeColors.of(plot))
        is_result = "value" in self.data and "prediction" in self.data
        if not is_result:
            return

        columns = dict(self.geom.FRAME_MAPPING)
        if self.geom.DRAWS_BAND:
            columns |= {"lower": "lower", "upper": "upper"}
        defaults = {name: column for name, column in columns.items() if column in self.data}
        if self.geom.GROUP_BY_CURVE or isinstance(self.geom, geom_path):
            key_columns = [name for name in self.data if name not in POINT_COLUMNS]
            self.data[CURVE_COLUMN] = group_codes(self.data[key_columns])
            defaults["group"] = CURVE_COLUMN
        set_by_user = {*self.mapping, *self.geom.aes_params}
        self.mapping = self.mapping.inherit(
            {name: column for name, column in defaults.items() if name not in set_by_user}
        )
        for name in {"x", "y", "fill"} & defaults.keys():
            if getattr(plot.labels, name) is None:
                setattr(plot.labels, name, defaults[name])
