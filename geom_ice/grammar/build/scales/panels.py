"""Gives each panel a position scale that can show its feature."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from plotnine import ggplot

from geom_ice._utils.messages import require
from geom_ice.features.feature import Feature
from geom_ice.grammar.build.drawing import Drawing
from geom_ice.grammar.build.expressions import named_by
from geom_ice.grammar.build.facets import has_free_feature_axis
from geom_ice.grammar.build.scales.axes import default_scale, kind_of_scale
from geom_ice.grammar.build.scales.scale_x_feature import scale_x_feature
from geom_ice.grammar.plotnine_compat import AXES, Axis, Scale, panel_scales, scale_positions


def add_position_scales(
    plot: ggplot, drawings: Sequence[Drawing], mappings: Sequence[Mapping[str, Any]]
) -> None:
    """Give the axes that show features a scale of their kind, unless the user has."""
    for axis in AXES:
        shown = [own.feature_on(axis, f) for own in drawings for f in own.study.feature_sets]
        features = {feature.name: feature for feature in shown if feature}
        given = plot.scales.get_scales(axis)
        if isinstance(given, scale_x_feature):
            for name in given.scales:
                require(name, features, "The key of scale_x_feature()", "a feature on the x axis")
        if not features:
            continue
        if axis == "x" and len(features) > 1 and has_free_feature_axis(plot):
            if not isinstance(given, scale_x_feature):
                by_panel = scale_x_feature({})
                by_panel.of_numbers = given
                plot.scales[:] = [*(own for own in plot.scales if own is not given), by_panel]
        elif given is None:
            plot.scales.append(_default_for(axis, list(features.values()), mappings))
        elif isinstance(given, scale_x_feature):
            first = next(iter(features.values()))
            own = given.scales.get(first.name) or _default_for(axis, [first], mappings)
            plot.scales[plot.scales.index(given)] = own.clone()


def _default_for(
    axis: Axis, features: list[Feature], mappings: Sequence[Mapping[str, Any]]
) -> Scale:
    kinds = {feature.kind for feature in features}
    for column, is_factor in filter(None, (named_by(own.get(axis)) for own in mappings)):
        if column == features[0].name:  # points of the raw column decide its kind of axis
            kinds = {"level" if is_factor else features[0].holds}
    return default_scale(
        axis, features, kinds.pop() if len(kinds) == 1 else "number", crowded=False
    )


def fit_scales(plot: ggplot, axis: Axis, shown: Iterable[tuple[int, Feature]]) -> None:
    """Make the panels' scales, for the features that come as (panel, feature)."""
    by_scale: dict[int, list[Feature]] = {}
    of_panel = scale_positions(plot, axis)
    for panel, feature in shown:
        by_scale.setdefault(of_panel[panel], []).append(feature)
    if not by_scale:
        return
    template, scales = plot.scales.get_scales(axis), panel_scales(plot, axis)
    if isinstance(template, scale_x_feature):
        scales[:] = [_scale_for(template, by_scale.get(i, [])) for i in range(len(scales))]
        template.of_panels = {panel: scales[position] for panel, position in of_panel.items()}
    for position, features in by_scale.items():
        for feature in features:
            _check_fit(scales[position], axis, feature, len({own.name for own in features}) > 1)


def _scale_for(template: scale_x_feature, features: list[Feature]) -> Scale:
    kind = features[0].kind if features else "number"
    if features and features[0].name in template.scales:
        return template.scales[features[0].name].clone()
    shared = template.of_numbers
    if shared is not None and kind_of_scale(shared) == kind:
        return shared.clone()
    scale = default_scale("x", features, kind, crowded=True)
    scale.name = shared and shared.name
    return scale


def _check_fit(scale: Scale, axis: Axis, feature: Feature, is_shared: bool) -> None:
    kind = kind_of_scale(scale)
    if kind == feature.kind or (kind in ("level", feature.holds) and not is_shared):
        return
    if is_shared:
        raise ValueError(
            f"{feature.name!r} cannot share an axis with a feature of another type. Use "
            'facet_wrap("feature"), or put the features in the columns of a facet_grid.'
        )
    raise ValueError(
        f"{feature.name!r} holds {feature.kind}s, but the {axis} scale is for {kind}s."
    )
