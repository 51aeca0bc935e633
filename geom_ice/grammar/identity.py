"""With stat="identity", our geoms draw a result's frame without being told its columns."""

from typing import Any

from plotnine import aes, ggplot
from plotnine.layer import layer

from ..effects.effect import group_codes

ALONG_A_CURVE = {"value", "prediction", "lower", "upper", "support", "n", "observed"}


class FrameLayer(layer):
    """An ordinary layer that fills in the aesthetics the user left unmapped."""

    mapping: aes

    def __init__(self, stock: layer) -> None:
        self.__dict__.update(vars(stock))

    def setup(self, plot: ggplot) -> None:
        super().setup(plot)
        geom: Any = self.geom
        if not {"value", "prediction"} <= set(self.data.columns):
            return
        mapping = {name: column for name, column in geom.FROM_FRAME.items() if column in self.data}
        if getattr(geom, "JOINS", False):
            curves = self.data[[name for name in self.data if name not in ALONG_A_CURVE]]
            self.data["geom_ice curve"], mapping["group"] = group_codes(curves), "geom_ice curve"
        given = {*self.mapping, *geom.aes_params}
        self.mapping = self.mapping.inherit({k: v for k, v in mapping.items() if k not in given})
        for name in {"x", "y", "fill"} & mapping.keys():
            if getattr(plot.labels, name) is None:
                setattr(plot.labels, name, mapping[name])
