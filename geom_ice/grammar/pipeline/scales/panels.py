"""Gives each panel a position scale that can show its feature, turned sideways for long names."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd
from plotnine import coord_cartesian, coord_flip, ggplot

from geom_ice._utils.messages import as_list, require
from geom_ice.effects.base.alignment import LevelOrders
from geom_ice.features.feature import Feature
from geom_ice.grammar import plotnine_compat as compat
from geom_ice.grammar.pipeline import facets
from geom_ice.grammar.pipeline.drawing import Drawing, Keys
from geom_ice.grammar.pipeline.groups import COMBINATION, EvaluatedRows, RowGroup
from geom_ice.grammar.pipeline.notes import add_to_caption
from geom_ice.grammar.pipeline.scales.axes import (
    default_scale,
    kind_of_scale,
    log_labels,
    ratio_scale,
)
from geom_ice.grammar.pipeline.scales.scale_x_feature import scale_x_feature
from geom_ice.grammar.pipeline.spec import mapped_column
from geom_ice.grammar.plotnine_compat import AXES, Axis, DefaultCoordinates, PanelView, Scale
from geom_ice.grammar.render.panels import page_axis
from geom_ice.grammar.render.text import fit_side_by_side

MARGIN_EMS = 7  # beside the panels; a legend takes as much again


def lay_out_panels(
    plot: ggplot, drawings: Sequence[Drawing], keys: Keys, panel_keys: list[str]
) -> None:
    """Add the panels of some keys, and free their x scales if their features need that."""
    if panel_keys:
        facets.add_panels(plot, [keys.columns[key] for key in panel_keys])
    kinds = {pair[0].kind for drawing in drawings for pair in drawing.call.feature_sets}
    has_scale_by_feature = isinstance(plot.scales.get_scales("x"), scale_x_feature)
    needs_free_scales = "feature" in panel_keys or kinds != {"number"} or has_scale_by_feature
    if len(keys.levels["feature"]) > 1 and needs_free_scales:
        plot.facet.free = plot.facet.free | {page_axis(plot, "x"): True}
    if "output" in panel_keys and drawings[0].call.sources[0].has_own_units:
        plot.facet.free = plot.facet.free | {page_axis(plot, "y"): True}
    facets.lay_out_panels_once(plot)
    facets.label_strips(plot, keys)


def add_position_scales(
    plot: ggplot, drawings: Sequence[Drawing], other_mappings: Sequence[Mapping[str, Any]]
) -> None:
    """Give features a scale of their kind, and ratios a logarithmic one, unless the user has."""
    shown_on_y = {(d.spec.position("y"), d.no_effect_at) for d in drawings if not d.spec.is_rug}
    if shown_on_y == {("prediction", 1)} and not plot.scales.get_scales("y"):
        plot.scales.append(ratio_scale())
    may_log = all(map(_may_log, drawings))
    for axis in AXES:
        shown = [each.feature_on(axis, series) for each in drawings for series in each.series]
        features = {feature.name: feature for feature in shown if feature}
        scale = plot.scales.get_scales(axis)
        if isinstance(scale, scale_x_feature):
            for name in scale.scales:
                require(name, features, "The key of scale_x_feature()", "a feature on the x axis")
        if not features:
            continue
        is_free = facets.facet_variables(plot) and plot.facet.free[page_axis(plot, axis)]
        if axis == "x" and len(features) > 1 and is_free:
            if not isinstance(scale, scale_x_feature):
                by_panel = scale_x_feature({})
                by_panel.fallback = scale
                plot.scales[:] = [*(other for other in plot.scales if other is not scale), by_panel]
        elif scale is None:
            plot.scales.append(
                _shared_scale(axis, list(features.values()), other_mappings, may_log)
            )
        elif isinstance(scale, scale_x_feature):  # but all panels share one scale
            first = next(iter(features.values()))
            chosen = scale.scales.get(first.name) or _shared_scale(
                axis, [first], other_mappings, may_log
            )
            plot.scales[plot.scales.index(scale)] = chosen.clone()


def _may_log(drawing: Drawing) -> bool:
    """Whether a skewed feature may get a log scale. An even grid and a slope call for none."""
    settings = drawing.call.settings
    is_even = settings["step"] is not None or settings["spacing"] == "uniform"
    is_default = isinstance(drawing.plot.coordinates, DefaultCoordinates)
    return is_default and not (is_even or settings["derivative"])


def _shared_scale(
    axis: Axis, features: list[Feature], other_mappings: Sequence[Mapping[str, Any]], may_log: bool
) -> Scale:
    kinds = {feature.kind for feature in features}
    for mapping in other_mappings:
        column = mapped_column(mapping.get(axis))
        if column and column.name == features[0].name:  # the raw column decides its kind of axis
            kinds = {"level" if column.is_factor else features[0].dtype_kind}
    kind = kinds.pop() if len(kinds) == 1 else "number"
    return default_scale(axis, features, kind, crowded=False, may_log=may_log)


def fit_panel_scales(plot: ggplot, groups: Mapping[Drawing, Sequence[RowGroup]]) -> None:
    """Make the panels' scales, and refuse any that cannot show its feature."""
    for axis in AXES:
        scale_of_panel = compat.scale_positions(plot, axis)
        by_scale: dict[int, dict[Hashable, Feature]] = defaultdict(dict)
        for drawing, members in groups.items():
            for series, panel in dict.fromkeys((group.series, group.panel) for group in members):
                if feature := drawing.feature_on(axis, drawing.series[series]):
                    by_scale[scale_of_panel[panel]].setdefault(feature.name, feature)
        if not by_scale:
            continue
        template, scales = plot.scales.get_scales(axis), compat.panel_scales(plot, axis)
        if isinstance(template, scale_x_feature):
            may_log = all(map(_may_log, groups))
            shown = ([*by_scale[i].values()] for i in range(len(scales)))
            scales[:] = map(partial(_panel_scale, template, may_log), shown)
            template.by_panel = {panel: scales[i] for panel, i in scale_of_panel.items()}
        for i, features in by_scale.items():
            _check_kinds(scales[i], axis, [*features.values()])
            if scales[i].labels is log_labels:
                add_to_caption(plot, "Skewed features are on a log scale.")


def _panel_scale(template: scale_x_feature, may_log: bool, features: list[Feature]) -> Scale:
    if features and features[0].name in template.scales:
        return template.scales[features[0].name].clone()
    kind = features[0].kind if features else "number"
    fallback = template.fallback
    if fallback is not None and kind_of_scale(fallback) == kind:
        return fallback.clone()
    scale = default_scale("x", features, kind, crowded=True, may_log=may_log)
    scale.name = fallback and fallback.name
    return scale


def _check_kinds(scale: Scale, axis: Axis, features: list[Feature]) -> None:
    kind = kind_of_scale(scale)
    is_shared = len(features) > 1
    for feature in features:
        if kind == feature.kind:
            continue
        if is_shared:
            raise ValueError(
                f"{feature.name!r} cannot share an axis with a feature of another type. Use "
                'facet_wrap("feature"), or put the features in the columns of a facet_grid.'
            )
        if kind not in ("level", feature.dtype_kind):
            raise ValueError(
                f"{feature.name!r} holds {feature.kind}s, but the {axis} scale is for {kind}s."
            )


def fixed_level_order(plot: ggplot, drawings: Sequence[Drawing]) -> LevelOrders:
    """Return the order that the limits of the x scale give the levels of a lone feature."""
    names = {pair[0] for drawing in drawings for pair in drawing.spec.names}
    limits = getattr(plot.scales.get_scales("x"), "limits", None)
    if len(names) == 1 and isinstance(limits, list):
        return {names.pop(): pd.Series(limits, dtype=object)}
    return {}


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
        compat.replace_coordinates(
            plot, Sideways if _needs_turning(plot, rows) else DefaultCoordinates
        )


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
    if has_free_scales or is_labeled or compat.themed(plot, "axis_text_x", "rotation"):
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
