"""With stat="identity", our geoms draw a result's frame without being told its columns."""

from plotnine import aes, ggplot

from geom_ice._utils.groups import group_codes
from geom_ice.grammar.flags import flags_of
from geom_ice.grammar.plotnine_compat import Geom, Layer, take_over
from geom_ice.grammar.render.theme import ThemeColors

ALONG_A_CURVE = {"value", "prediction", "lower", "upper", "support", "n", "weight", "observed"}


class FrameLayer(Layer):
    """An ordinary layer that fills in the aesthetics the user left unmapped."""

    mapping: aes

    def __init__(self, geom: Geom) -> None:
        take_over(self, geom)

    def setup(self, plot: ggplot) -> None:
        super().setup(plot)
        self.geom.params["tones"] = ThemeColors.of(plot)
        flags = flags_of(type(self.geom))
        if not {"value", "prediction"} <= set(self.data.columns):
            return
        mapping = {name: column for name, column in flags.FROM_FRAME.items() if column in self.data}
        if flags.JOINS:
            curves = self.data[[name for name in self.data if name not in ALONG_A_CURVE]]
            self.data["geom_ice curve"], mapping["group"] = group_codes(curves), "geom_ice curve"
        given = {*self.mapping, *self.geom.aes_params}
        self.mapping = self.mapping.inherit({k: v for k, v in mapping.items() if k not in given})
        for name in {"x", "y", "fill"} & mapping.keys():
            if getattr(plot.labels, name) is None:
                setattr(plot.labels, name, mapping[name])
