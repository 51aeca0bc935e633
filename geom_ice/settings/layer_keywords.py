"""The settings that only layers take."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from geom_ice.features.feature import N_DRAWN_LEVELS
from geom_ice.models.model import Fitted
from geom_ice.settings import rules
from geom_ice.settings.declaration import Default, PerFeature, read_declarations
from geom_ice.settings.keywords import SETTINGS, Names, SharedKeywords
from geom_ice.settings.rules import number_from, whole_number


class LayerKeywords(SharedKeywords, total=False):
    """The defaults of a geom's parameters are in its `DEFAULT_PARAMS`."""

    model: Fitted
    """A fitted model; a function from a frame to predictions; a dict of named models; or a list of
    refits of one model. Without one, the layer takes the model and the settings of the geom_ice
    layer before it: all but `summary` and `se`, and not the grid's if it names another
    feature."""
    feature: Names
    """A column name, or a list of them. By default inherited, or a mapped `x`."""
    features: Names
    """Two column names, `(x, y)`. By default a mapped `x` and `y`."""
    geom: str | type | None
    """One of ours or plotnine's. By default chosen by the feature's type."""
    stat: str | type | None
    """Another of our stats, or "identity" to draw a result's frame."""
    position: Annotated[object, "str | position"]
    """A position adjustment. Bars, violins and points dodge."""
    max_curves: Annotated[int | None, whole_number(1), Default(1000)]
    """The most curves drawn in a panel; `None` for all. Small groups and the highest, lowest and
    most unusual curves are kept, and the rest are chosen at random."""
    max_levels: Annotated[PerFeature[int], whole_number(2), Default(N_DRAWN_LEVELS)]
    """The most levels drawn; `None` for all. The commonest are kept, and the title says so. The
    default cuts no ordered levels, and never fewer than five."""
    widths: Annotated[float | Sequence[float], rules.SHARES]
    """The share of the curves that each band holds."""
    kind: Literal["rug", "deciles", "histogram", "density", "bins"]
    """How to show the distribution. Levels get counts, which "histogram" draws as bars. "bins"
    draws labelled bars on the bins of an M-plot."""
    bins: Annotated[int, whole_number(1)]
    """About how many contour lines to draw."""
    width: Annotated[float, rules.POSITIVE]
    """The share of each level's room that its marks take."""
    na_rm: bool
    """Leave out rows with NaN predictions without a warning."""
    inherit_aes: Annotated[bool, Default(True)]
    """Whether to use the plot's mapping."""
    show_legend: bool | dict[str, bool] | None
    """Whether the layer appears in legends."""
    raster: bool
    """Draw as pixels, even in a vector format."""
    lineend: Literal["butt", "round", "square", "projecting"]
    """The ends of lines."""
    linejoin: Literal["round", "miter", "mitre", "bevel"]
    """The corners of lines."""
    arrow: Annotated[object, "arrow | None"]
    """Heads for the lines, from `arrow()`."""
    just: Annotated[float, number_from(0, 1)]
    """Where its level lies across a bar, from 0 to 1."""
    outline_type: Literal["both", "lower", "upper", "full"]
    """The edges that `color` outlines."""
    draw_quantiles: Annotated[float | Sequence[float] | None, rules.SHARES]
    """The quantiles that get a line."""
    style: Literal["full", "left", "right", "left-right", "right-left"]
    """The halves drawn. "left-right" and "right-left" take turns."""
    scale: Literal["width", "area", "count"]
    """Violins have one "width" or one "area", or areas that follow their "count"."""
    trim: bool
    """End each violin at its least and greatest value."""
    sides: Annotated[str, rules.SIDES]
    """Letters of "bltr", for the bottom, left, top and right edges."""
    length: Annotated[float, rules.POSITIVE]
    """The length of a tick, as a share of the panel."""


class LayerArguments(LayerKeywords, total=False):
    """Adds the fixed aesthetics, for type checkers."""

    alpha: float
    color: Any
    colour: Any
    fill: Any
    linetype: Any
    shape: Any
    size: float
    stroke: float


LAYER_SETTINGS = {
    name: setting
    for name, setting in (SETTINGS | read_declarations("Looks", LayerKeywords)).items()
    if name in LayerKeywords.__annotations__
}
EVERY_LAYER = frozenset({"inherit_aes", "show_legend", "raster", "position", "na_rm"})
