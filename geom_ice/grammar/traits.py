"""What a layer needs to know about its geom, and the geom about the plot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from plotnine import geom_path

from geom_ice.effects.base.statistic import Statistic
from geom_ice.grammar.plotnine_compat import PlotnineGeom
from geom_ice.grammar.render.theme import ThemeColors

SWATCH = "swatch"  # the aesthetic of the legend that explains bands and fading


class Swatch(NamedTuple):
    """A key of that legend: the looks of a mark, and any other geom whose glyph stands for it."""

    looks: Mapping[str, object]
    glyph: type[PlotnineGeom] | None = None


@dataclass(frozen=True)
class LayerContext:
    """Facts about the theme and the other layers. A geom reads them from `self.context`."""

    theme: ThemeColors = ThemeColors()  # noqa: RUF009 (it is frozen)
    over_curves: bool = False  # ICE curves, or their distribution, lie under this layer
    over_bands: bool = False  # bands of ICE curves do
    over_dark_tiles: bool = False  # a heat map in a dark palette does
    is_observed: bool = False  # it shows observed means, beside another layer's predictions
    has_summary: bool = False  # some layer of the plot draws a summary, such as a PDP
    is_plain_mean: bool = False  # its statistic is the mean of the ICE curves
    swatches: Mapping[str, Swatch] = field(default_factory=dict)  # its own, by their text


class GeomTraits:
    """The part of `Geom` that a layer reads. The defaults also describe plotnine's geoms."""

    # Default values for settings of its stat, such as center=True.
    PRESETS: ClassVar[Mapping[str, object]] = {}
    # Settings of its stat that it cannot show, each with its error message.
    UNSUPPORTED_SETTINGS: ClassVar[Mapping[str, str]] = {}
    # Whether it draws the columns `lower` and `upper` itself. If not, the layer draws them.
    DRAWS_BAND: ClassVar[bool] = False
    # Whether it shows the distribution of all rows' curves, rather than individual curves.
    POOLS_ROWS: ClassVar[bool] = False
    # Whether it is a `CanvasGeom`, which can draw swatches and shapes to point at.
    DRAWS_ON_CANVAS: ClassVar[bool] = False
    # Whether the pointer can find its marks.
    SHOWS_TOOLTIPS: ClassVar[bool] = True
    # The name of the geom that stands in for it on levels that have no order.
    UNORDERED_GEOM: ClassVar[str | None] = None
    # With stat="identity": the default mapping for a result's frame, and whether each curve is a
    # group. For a kind of geom_path it always is.
    FRAME_MAPPING: ClassVar[Mapping[str, str]] = {"x": "value", "y": "prediction"}
    GROUP_BY_CURVE: ClassVar[bool] = False

    @classmethod
    def choose_statistic(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        """Return the statistic to compute, given that of the stat and the geom's arguments."""
        return statistic

    @classmethod
    def caption(cls, style: Mapping[str, Any], context: LayerContext) -> str:
        """Return a sentence for the plot's caption, if the marks need explaining."""
        return ""

    @classmethod
    def swatches(cls, style: Mapping[str, Any], context: LayerContext) -> dict[str, Swatch]:
        """Return legend keys by their text, if they explain the marks better than a sentence."""
        return {}


def is_native(geom: type[PlotnineGeom]) -> bool:
    """Whether a geom derives from our `Geom`, rather than from plotnine's classes alone."""
    return issubclass(geom, GeomTraits)


def traits_of(geom: type[PlotnineGeom]) -> type[GeomTraits]:
    """Return the traits that a geom declares, or the defaults for one of plotnine's."""
    return geom if issubclass(geom, GeomTraits) else GeomTraits


def color_aesthetic(geom: type[PlotnineGeom]) -> str:
    """Return "fill" for a geom of filled shapes without outlines, and otherwise "color"."""
    has_outline = geom.DEFAULT_AES.get("color") not in (None, "none")
    return "fill" if "fill" in geom.DEFAULT_AES and not has_outline else "color"


def pattern_aesthetic(geom: type[PlotnineGeom]) -> str | None:
    """Return the aesthetic that can tell a geom's series apart without color, if any."""
    if "shape" in geom.DEFAULT_AES:
        return "shape"
    if issubclass(geom, geom_path) or "fill" not in geom.DEFAULT_AES:
        return "linetype"
    return None


def takes_interval(geom: type[PlotnineGeom]) -> bool:
    """Whether a geom draws `ymin` and `ymax` as an interval, as `geom_pointrange` does."""
    return "ymin" in geom.aesthetics()
