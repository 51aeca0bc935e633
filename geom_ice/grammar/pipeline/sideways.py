"""Draws a lone feature sideways, if the names of its levels do not fit side by side."""

from collections.abc import Mapping
from functools import partial

from plotnine import coord_cartesian, coord_flip, ggplot

from geom_ice._utils.messages import as_list
from geom_ice.grammar.pipeline.drawing import Drawing
from geom_ice.grammar.pipeline.groups import COMBINATION, EvaluatedRows
from geom_ice.grammar.plotnine_compat import (
    AXES,
    DefaultCoordinates,
    PanelView,
    Scale,
    replace_coordinates,
    themed,
)
from geom_ice.grammar.render.text import fit_side_by_side

MARGIN_EMS = 7  # beside the panels; a legend takes as much again


class Sideways(DefaultCoordinates, coord_flip):
    """Flipped coordinates, with the first level at the top."""

    def setup_panel_params(self, scale_x: Scale, scale_y: Scale) -> PanelView:
        view = super().setup_panel_params(scale_x, scale_y)
        view.y.range = view.y.range[::-1]
        return view


def reserve_coordinates(plot: ggplot) -> None:
    """Mark the plot's coordinates as the default. Any that are added later replace the mark."""
    current = plot.coordinates
    if type(current) is coord_cartesian and vars(current) == vars(coord_cartesian()):
        plot.coordinates = DefaultCoordinates()


def turn_for_long_names(plot: ggplot, rows: Mapping[Drawing, EvaluatedRows]) -> None:
    if isinstance(plot.coordinates, DefaultCoordinates):
        replace_coordinates(plot, Sideways if _needs_turning(plot, rows) else DefaultCoordinates)


def _needs_turning(plot: ggplot, rows: Mapping[Drawing, EvaluatedRows]) -> bool:
    first, *_ = rows
    feature, scale = first.feature_on("x", first.series[0]), plot.scales.get_scales("x")
    is_alone = len({pair for drawing in rows for pair in drawing.spec.names}) == 1
    has_other_levels = any(other.kind == "level" for other in first.call.features[1:])
    if not (feature and feature.kind == "level" and is_alone) or has_other_levels:
        return False
    n_panels = len(rows[first].combinations.drop(columns=COMBINATION).drop_duplicates())
    has_free_scales = n_panels > 1 and any(plot.facet.free.values())
    labels = getattr(scale, "labels", True)  # ours, from an earlier build, are a partial
    is_labeled = labels is not True and not isinstance(labels, partial)
    if has_free_scales or is_labeled or themed(plot, "axis_text_x", "rotation"):
        return False
    grid = first.call.settings.for_feature("grid", feature.name)
    names = feature.most_common(first.call.max_levels(feature)) if grid is None else as_list(grid)
    theme = first.context.theme
    has_legend = any(
        drawing.spec.is_pair or drawing.automatic or drawing.mapped("start").keys() - AXES
        for drawing in rows
    )
    ems = 72 * theme.figure_size[0] / theme.text_size - MARGIN_EMS * (2 if has_legend else 1)
    return not fit_side_by_side(list(names), ems / min(n_panels, 3))
