"""Every use of what plotnine does not document. Each has a test that says what is relied on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd
from mizani.transforms import trans
from plotnine import ggplot
from plotnine._utils.registry import Registry
from plotnine.coords.coord import coord as Coord
from plotnine.facets.facet import eval_facet_vars
from plotnine.facets.facet import facet as Facet
from plotnine.facets.layout import Layout
from plotnine.geoms.geom import geom as Geom
from plotnine.iapi import panel_view as PanelView
from plotnine.layer import layer as Layer
from plotnine.mapping.evaluation import evaluate
from plotnine.scales.scale_discrete import scale_discrete as DiscreteScale
from plotnine.stats.stat import stat as PlotnineStat

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

__all__ = [
    "Coord",
    "DiscreteScale",
    "Facet",
    "Geom",
    "Layer",
    "Layout",
    "PanelView",
    "PlotnineStat",
]

Axis = Literal["x", "y"]
AXES: tuple[Axis, Axis] = ("x", "y")
Scale: TypeAlias = Any  # plotnine's base class lacks most of what its scales have


def evaluate_mapping(mapping: Mapping[str, Any], data: pd.DataFrame, plot: ggplot) -> pd.DataFrame:
    """The values of aesthetics, with names looked up as plotnine would."""
    return evaluate(dict(mapping), data, plot.environment)


def evaluate_facets(variables: list[str], data: pd.DataFrame, owner: Any) -> pd.DataFrame:
    """The values of those facet variables that the data can give, for a plot or a facet."""
    return eval_facet_vars(data, variables, owner.environment)


def registered(kind: str) -> dict[str, Any]:
    """Every "geom" or "stat" class that has been defined, by its name without the prefix."""
    prefix = f"{kind}_"
    return {n.removeprefix(prefix): cls for n, cls in Registry.items() if n.startswith(prefix)}


def parameters_of(geom: type[Geom]) -> dict[str, Any]:
    """A geom's parameters and their defaults. plotnine 0.16 inherits them, and 0.15 does not."""
    return dict(getattr(geom, "default_params", geom.DEFAULT_PARAMS))


def take_over(layer: Layer, geom: Geom) -> None:
    """Make a layer the one that plotnine builds for a geom, however this version does it."""
    scratch: Any = Geom.__radd__(geom, ggplot())
    vars(layer).update(vars(scratch.layers[0]))


def introduce_geom(layer: Layer, plot: ggplot) -> None:
    """The part of a layer's setup that gives its geom an environment, a z-order and `raster`."""
    layer._make_layer_environments(plot.environment)
    layer._share_layer_params()


def transform_of(scale: Scale) -> trans:
    """A continuous scale's transform."""
    return scale._trans


def panel_scales(plot: ggplot, axis: Axis) -> list[Scale]:
    """The scales that panels use. plotnine takes them as it finds them if they are made early."""
    layout, name = plot.layout, f"panel_scales_{axis}"
    if not hasattr(layout, name):
        template = {f"{axis}_scale": plot.scales.get_scales(axis)}
        setattr(layout, name, getattr(plot.facet.init_scales(layout.layout, **template), axis))
    return getattr(layout, name)


def scale_positions(plot: ggplot, axis: Axis) -> dict[int, int]:
    """For each panel, which of `panel_scales` it uses."""
    panels = plot.layout.layout
    return dict(zip(panels["PANEL"], panels[f"SCALE_{axis.upper()}"] - 1, strict=True))


def replace_facet(plot: ggplot, facet: Facet) -> None:
    """In place, since plotnine 0.16 takes hold of the facet before layers are set up."""
    held: Any = plot.facet
    held.__class__, held.__dict__ = type(facet), vars(facet)
    held.environment = plot.environment


def plot_on_page(layout: Layout) -> ggplot:
    """The plot whose theme and caption are drawn. plotnine 0.16 builds a copy of it."""
    return layout.facet.plot


def titles_of(plot: ggplot) -> dict[str, Text]:
    """The texts of a drawn plot's axis titles and caption, by their names in the theme."""
    names = ("axis_title_x", "axis_title_y", "plot_caption")
    # plotnine 0.16 adds the side, as in axis_title_x_bottom.
    return {
        name: text
        for name in names
        for target, text in vars(plot.theme.targets).items()
        if target.startswith(name) and text is not None and text.get_visible()
    }


def strips_of(plot: ggplot) -> list[tuple[Text, Axes]]:
    """The texts of a drawn plot's strips, with their panels."""
    targets = plot.theme.targets
    texts = [
        own for name, held in vars(targets).items() if name.startswith("strip_text") for own in held
    ]
    return [(text, getattr(text, "draw_info", text).ax) for text in texts if text.get_visible()]


def themed(plot: ggplot, element: str, name: str) -> Any:
    """A property of an element of the theme, inherited if need be; None if it is blank."""
    theme = plot.theme
    return None if theme.T.is_blank(element) else theme.getp((element, name))
