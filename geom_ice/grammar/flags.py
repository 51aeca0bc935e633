"""What a geom declares about itself, so that nothing needs to ask which geom it is."""

from collections.abc import Mapping
from typing import Any, ClassVar

from geom_ice.effects.statistic import Statistic
from geom_ice.grammar.plotnine_compat import Geom

WITH_BAND = {"x": "value", "y": "prediction", "lower": "lower", "upper": "upper"}


class GeomFlags:
    """Our geoms derive from this. For plotnine's, the defaults hold."""

    # Settings that the geom implies.
    PRESETS: ClassVar[Mapping[str, object]] = {}
    # With stat="identity": the mapping that draws a result's frame, and whether it has curves.
    FROM_FRAME: ClassVar[Mapping[str, str]] = {"x": "value", "y": "prediction"}
    JOINS: ClassVar[bool] = False
    # Whether it shows the distribution of all rows' curves, rather than some of the curves.
    POOLS_ROWS: ClassVar[bool] = False
    # The aesthetics that can tell series apart: a colour, and a pattern if one would be seen.
    KEY_COLOUR: ClassVar[str] = "color"
    KEY_PATTERN: ClassVar[str | None] = None
    # The name of the geom to choose instead, unless a lone share is drawn: bars would hide the
    # rest.
    UNLESS_ALONE: ClassVar[str | None] = None
    # Default colours that depend on the theme: for each aesthetic, its name in `ThemeColors`.
    THEMED: ClassVar[Mapping[str, str]] = {}
    # The names of plotnine's geoms that need their own stat, and whose job this one does.
    STANDS_IN_FOR: ClassVar[tuple[str, ...]] = ()
    # Settings of its stat that it cannot show, each with the error for asking.
    REFUSES: ClassVar[Mapping[str, str]] = {}
    # Ours draw a band from `lower` and `upper`, and clip the shapes that limits would blank.
    IS_OURS: ClassVar[bool] = False

    @classmethod
    def refine(cls, statistic: Statistic, style: Mapping[str, Any]) -> Statistic:
        """The statistic to compute, if the geom needs less or more than its stat's."""
        return statistic

    @classmethod
    def caption(cls, style: Mapping[str, Any]) -> str:
        """What its marks mean, if no legend says. `style` also holds the layer's context."""
        return ""


def flags_of(geom: type[Geom]) -> type[GeomFlags]:
    """A geom's own flags, or those that its aesthetics imply."""
    if issubclass(geom, GeomFlags):
        return geom
    looks = geom.DEFAULT_AES

    class Implied(GeomFlags):
        KEY_COLOUR = "fill" if looks.get("color") in (None, "none") else "color"
        KEY_PATTERN = "shape" if "shape" in looks else None if "fill" in looks else "linetype"

    return Implied
