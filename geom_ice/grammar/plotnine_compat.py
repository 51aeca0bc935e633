"""plotnine's internals, and helpers that reach into them. A test says what each relies on."""

# ruff: noqa: F401 (other modules import plotnine's classes from here)

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd
from mizani.transforms import trans
from plotnine import aes, coord_cartesian, ggplot
from plotnine._utils.registry import Registry
from plotnine.coords.coord import coord as Coord
from plotnine.facets.facet import eval_facet_vars
from plotnine.facets.facet import facet as Facet
from plotnine.facets.layout import Layout
from plotnine.geoms.geom import geom as PlotnineGeom
from plotnine.iapi import panel_view as PanelView
from plotnine.layer import layer as Layer
from plotnine.mapping.evaluation import evaluate
from plotnine.scales.scale_discrete import scale_discrete as DiscreteScale
from plotnine.stats.stat import stat as PlotnineStat

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

Axis = Literal["x", "y"]
AXES: tuple[Axis, Axis] = ("x", "y")
Scale: TypeAlias = Any  # plotnine's base class lacks most of what its scales have


def evaluate_mapping(mapping: Mapping[str, Any], data: pd.DataFrame, plot: ggplot) -> pd.DataFrame:
    """Evaluate aesthetics on a frame, looking up names as plotnine would."""
    return evaluate(dict(mapping), data, plot.environment)


def resolve_variable(expression: Any, plot: ggplot) -> Any:
    """Return the caller's variable that an expression names, or else the expression."""
    if isinstance(expression, str):
        return plot.environment.namespace.get(expression, expression)
    return expression


def evaluate_facets(variables: list[str], data: pd.DataFrame, owner: Any) -> pd.DataFrame:
    """Evaluate the facet variables that a frame has, in a plot's or a facet's environment."""
    return eval_facet_vars(data, variables, owner.environment)


def registered(kind: str) -> dict[str, Any]:
    """Return every "geom" or "stat" class, by its name without the prefix."""
    prefix = f"{kind}_"
    return {
        name.removeprefix(prefix): cls for name, cls in Registry.items() if name.startswith(prefix)
    }


def parameters_of(geom: type[PlotnineGeom]) -> dict[str, Any]:
    """Return a geom's default parameters. plotnine 0.16 inherits them, and 0.15 does not."""
    return dict(getattr(geom, "default_params", geom.DEFAULT_PARAMS))


def take_over(layer: Layer, geom: PlotnineGeom) -> None:
    """Give a layer the attributes of the one that plotnine would build for a geom."""
    scratch: Any = PlotnineGeom.__radd__(geom, ggplot())
    vars(layer).update(vars(scratch.layers[0]))


def introduce_geom(layer: Layer, plot: ggplot) -> None:
    """Run the part of a layer's setup that gives its geom an environment, zorder and raster."""
    layer._make_layer_environments(plot.environment)
    layer._share_layer_params()


def transform_of(scale: Scale) -> trans:
    return scale._trans


def panel_scales(plot: ggplot, axis: Axis) -> list[Scale]:
    """Return the panels' scales, creating them if need be. plotnine keeps those made early."""
    layout = plot.layout
    name = f"panel_scales_{axis}"
    if not hasattr(layout, name):
        template = {f"{axis}_scale": plot.scales.get_scales(axis)}
        setattr(layout, name, getattr(plot.facet.init_scales(layout.layout, **template), axis))
    return getattr(layout, name)


def forget_earlier_build(plot: ggplot) -> None:
    """Drop the scales and the artists that plotnine 0.15 leaves in a plot that it has drawn."""
    if not hasattr(plot.layout, "axs"):
        return
    for axis in AXES:
        delattr(plot.layout, f"panel_scales_{axis}")
    if not plot._gridspec.nested:  # otherwise the figure is a composition's
        plot.figure.clear()
        del plot.axs


def make_copyable(layout: Layout) -> None:
    """Keep the panels' scales in plain lists. A copy of plotnine's own list keeps only the last."""
    for name in ("panel_scales_x", "panel_scales_y"):
        setattr(layout, name, list(getattr(layout, name)))


def scale_positions(plot: ggplot, axis: Axis) -> dict[int, int]:
    """Map each panel to the index of its scale in `panel_scales`."""
    panels = plot.layout.layout
    return dict(zip(panels["PANEL"], panels[f"SCALE_{axis.upper()}"] - 1, strict=True))


def replace_facet(plot: ggplot, facet: Facet) -> None:
    """Turn the plot's facet into another.

    This changes the object in place, since plotnine 0.16 keeps a reference to it from before layers
    are set up.
    """
    current: Any = plot.facet
    current.__class__ = type(facet)
    current.__dict__ = vars(facet)
    current.environment = plot.environment


def join_legend(layer: Layer, aesthetic: str) -> None:
    """Have a built layer draw keys for an aesthetic that its data does not have."""
    layer.mapping = aes(**layer.mapping, **{aesthetic: aesthetic})
    layer.geom.DEFAULT_AES = {**layer.geom.DEFAULT_AES, aesthetic: None}


class DefaultCoordinates(coord_cartesian):
    """Stands for coordinates that the user has not set, and remembers what it is a copy of."""

    original: DefaultCoordinates | None = None

    def __deepcopy__(self, memo: object) -> DefaultCoordinates:
        copied = DefaultCoordinates()
        copied.original = self
        return copied


def replace_coordinates(plot: ggplot, kind: type[DefaultCoordinates]) -> None:
    """Change the class of default coordinates. plotnine 0.16 builds a copy of those it draws."""
    current: Any = plot.coordinates
    current.__class__ = kind
    if hasattr(ggplot, "build"):
        current.original.__class__ = kind


def plot_on_page(layout: Layout) -> ggplot:
    """Return the plot whose theme and caption are drawn. plotnine 0.16 builds a copy of it."""
    return layout.facet.plot


def titles_of(plot: ggplot) -> dict[str, Text]:
    """Return a drawn plot's axis titles and caption, by their names in the theme."""
    names = ("axis_title_x", "axis_title_y", "plot_caption")
    # plotnine 0.16 adds the side, as in axis_title_x_bottom.
    return {
        name: text
        for name in names
        for target, text in vars(plot.theme.targets).items()
        if target.startswith(name) and text is not None and text.get_visible()
    }


def strips_of(plot: ggplot) -> list[tuple[Text, Axes]]:
    texts = []
    for name, target in vars(plot.theme.targets).items():
        if name.startswith("strip_text"):
            texts.extend(target)
    return [(text, getattr(text, "draw_info", text).ax) for text in texts if text.get_visible()]


def themed(plot: ggplot, element: str, name: str) -> Any:
    """Return a property of a theme element, inherited if need be, or None if it is blank."""
    theme = plot.theme
    return None if theme.T.is_blank(element) else theme.getp((element, name))
