"""Decides what a plot's layers draw: their series, their geoms, and what each knows of the rest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, product
from typing import Any, Literal, NamedTuple

from plotnine import ggplot, stat_identity

from geom_ice._utils.frames import UnstableOrder
from geom_ice._utils.messages import as_list
from geom_ice.calls.cache import Cache
from geom_ice.calls.call import Call
from geom_ice.effects.base.effect import RowCurves, output_keys
from geom_ice.effects.ice import FEW_ROWS
from geom_ice.effects.result import Dependence
from geom_ice.effects.spread import Spread
from geom_ice.features.feature import Feature
from geom_ice.grammar.identity import FrameLayer
from geom_ice.grammar.pipeline.agreement import check_agreement
from geom_ice.grammar.pipeline.calls import CheckedLayer, check_layers, leading_layer, narrow_layers
from geom_ice.grammar.pipeline.drawing import (
    Drawing,
    Keys,
    Series,
    feature_key,
    outputs_on_x,
    shows_observed,
)
from geom_ice.grammar.pipeline.facets import facet_variables
from geom_ice.grammar.pipeline.groups import EvaluatedRows, evaluate_rows
from geom_ice.grammar.pipeline.legend import assign_keys, show_inputs
from geom_ice.grammar.pipeline.notes import add_legend, set_caption, swatches
from geom_ice.grammar.pipeline.residuals import follow_line
from geom_ice.grammar.pipeline.rug import plan_rug
from geom_ice.grammar.pipeline.scales import panels
from geom_ice.grammar.pipeline.scales.defaults import add_color_scales
from geom_ice.grammar.pipeline.spec import (
    LayerSpec,
    any_mentions,
    at_stage,
    find_class,
    mentions,
)
from geom_ice.grammar.plotnine_compat import Layer
from geom_ice.grammar.render.theme import ThemeColors
from geom_ice.grammar.traits import LayerContext, traits_of
from geom_ice.models.configured import Configured
from geom_ice.models.outputs import class_order

MAX_VIOLINS = 12  # of one feature; more are too thin to read
# How often a layer with models draws the observed mean: never, once, or for each model.
TargetRepeats = Literal["never", "once", "each"]


class Plan(NamedTuple):
    """What a build settles before it computes any statistic. Drawings are in the layers' order."""

    drawings: list[Drawing]
    effects: list[Drawing]  # those that are not rugs
    keys: Keys
    rows: Mapping[Drawing, EvaluatedRows]
    raw_columns: list[str]  # that other packages' layers draw along y
    others_use_y: bool


def plan_plot(plot: ggplot, specs: Sequence[LayerSpec], other_layers: Sequence[Layer]) -> Plan:
    """Settle what each layer draws, and the facet, scales and labels that this needs."""
    other_mappings = [_full_mapping(layer, plot) for layer in other_layers]
    other_aesthetics = {name for mapping in other_mappings for name in mapping}
    try:
        drawings = _make_drawings(plot, narrow_layers(plot, specs, once=False))
    except UnstableOrder:  # then the sample and the grid must come from one run of the query
        drawings = _make_drawings(plot, narrow_layers(plot, specs, once=True))
    raw_columns = [mapping["y"] for mapping in other_mappings if isinstance(mapping.get("y"), str)]
    if _effects(drawings):
        check_agreement(_effects(drawings), raw_columns)
    for layer, mapping in zip(other_layers, other_mappings, strict=True):
        check_has_x(layer, mapping, drawings[0].spec)

    keys, theme = Keys.of(drawings), ThemeColors.of(plot)
    assigned, panel_keys = assign_keys(plot, _effects(drawings), keys, other_aesthetics)
    remaining = iter(assigned)
    drawings = [each if each.spec.is_rug else next(remaining) for each in drawings]
    drawings = [_with_context(each, assigned, theme) for each in drawings]
    panels.lay_out_panels(plot, drawings, keys, panel_keys)
    rows = {drawing: evaluate_rows(drawing, keys) for drawing in drawings}

    panels.add_position_scales(plot, drawings, other_mappings)
    panels.turn_for_long_names(plot, rows)
    others = {(name, str(value)) for mapping in other_mappings for name, value in mapping.items()}
    for drawing in drawings:
        add_color_scales(drawing, rows[drawing], others)
    set_caption(plot, drawings, keys)
    add_legend(plot, drawings)
    return Plan(drawings, _effects(drawings), keys, rows, raw_columns, "y" in other_aesthetics)


def _effects(drawings: Sequence[Drawing]) -> list[Drawing]:
    return [drawing for drawing in drawings if not drawing.spec.is_rug]


def _full_mapping(layer: Layer, plot: ggplot) -> dict[str, Any]:
    mapping = layer.mapping.inherit(plot.mapping if layer.inherit_aes else {})
    return {name: value for name, value in mapping.items() if name not in layer.geom.aes_params}


def _make_drawings(plot: ggplot, specs: Sequence[LayerSpec]) -> list[Drawing]:
    effects = [spec for spec in specs if not spec.is_rug]
    # Curves are read again by a second layer, or after those to draw have been chosen.
    has_curves = any(spec.statistic.shape is RowCurves for spec in effects)
    n_predicting = sum(spec.statistic.needs_model for spec in effects)
    cache = Cache(shares_curves=has_curves or n_predicting > 1)
    checked = check_layers(plot, effects, cache)
    checked = [follow_line(layer, checked) for layer in checked]
    layers = [show_inputs(plot, layer, checked) for layer in checked]
    target_repeats = _target_repeats(plot, layers)
    model_names = list(_model_names(layers))
    drawings = []
    position = -1  # in `layers`, of the latest that is not a rug
    for spec in specs:
        if spec.is_rug:
            parent = layers[max(position, leading_layer(effects))] if layers else None
            drawings.append(plan_rug(plot, spec, parent, cache))
        else:
            position += 1
            series = _series(layers[position], model_names[position], target_repeats)
            drawings += _split_by_geom(plot, layers[position], series)
    return drawings


def _split_by_geom(
    plot: ggplot, layer: CheckedLayer, all_series: Iterator[Series]
) -> list[Drawing]:
    spec, call = layer.spec, layer.call
    # A few picked rows have no distribution to show, so each keeps its line across levels.
    has_few_rows = call.picks_rows and len(call.rows.frame) <= FEW_ROWS
    shows_class = any_mentions(at_stage(spec.mapping, "after_stat").values(), "predicted_class")
    keeps_lines = spec.statistic.shape is RowCurves and (has_few_rows or shows_class)
    by_geom = defaultdict(list)
    for series in all_series:
        feature, along_x = series.features[0], outputs_on_x(spec, call)
        has_levels = along_x == "level" if along_x else call.has_levels(feature)
        on_levels = has_levels and not keeps_lines
        is_observed = series.column == spec.statistic.target_column(call.settings)
        as_points = on_levels or (is_observed and not along_x)
        geom = spec.geom or find_class("geom", spec.statistic.geoms[as_points])
        if traits_of(geom).POOLS_ROWS and _has_too_many_violins(spec, call, feature):
            geom = find_class("geom", "ice_ribbon")
        stand_in = traits_of(geom).UNORDERED_GEOM
        if stand_in and on_levels and (feature.kind == "number" or not feature.is_ordered):
            geom = find_class("geom", stand_in)
        by_geom[geom, has_levels].append(series)
    return [Drawing(plot, spec, call, key[0], by_geom[key], layer.line) for key in by_geom]


def _has_too_many_violins(spec: LayerSpec, call: Call, feature: Feature) -> bool:
    """Whether they would be mere lines, so that bands serve better. Bands cannot fade."""
    grid = call.settings.for_feature("grid", feature.name)
    levels = feature.most_common(call.max_levels(feature)) if grid is None else as_list(grid)
    is_default = not (spec.geom or spec.style or call.settings["fade"])
    return is_default and len(levels) * min(len(call.outputs), 2) > MAX_VIOLINS


def _target_repeats(plot: ggplot, layers: Sequence[CheckedLayer]) -> TargetRepeats:
    for spec, call, *_ in layers:
        if spec.statistic.target_column(call.settings) and not spec.statistic.needs_model:
            return "never"  # since this layer draws it
    return "each" if any_mentions(facet_variables(plot), "model") else "once"


def _model_names(layers: Sequence[CheckedLayer]) -> Iterator[list[str]]:
    """Unnamed models go by their class, and are numbered if another layer has one of that class."""
    by_model: dict[int, str] = {}
    for spec, call, *_ in layers:
        model, names = spec.settings.get("model"), [source.name for source in call.sources]
        if isinstance(model, Mapping | Dependence) or not call.models:
            yield names
            continue
        draws_curves = spec.statistic.shape is RowCurves
        if draws_curves and isinstance(model, Configured) and set(model.settings) == {"groups"}:
            model = model.fitted  # so that its curves lie under the line of the fixed effects
        if id(model) not in by_model:
            candidates = chain(names, (f"{names[0]} {number}" for number in count(2)))
            by_model[id(model)] = next(name for name in candidates if name not in by_model.values())
        yield [by_model[id(model)]]


def _series(
    layer: CheckedLayer, model_names: list[str], target_repeats: TargetRepeats
) -> Iterator[Series]:
    spec, call = layer.spec, layer.call
    labels = {"prediction": None} if shows_observed(spec) else spec.statistic.series(call.settings)
    columns = labels.items()
    target_column = spec.statistic.target_column(call.settings)
    for source, model_name in zip(call.sources, model_names, strict=True):
        # With the class on y, one curve stands for all outputs.
        count = 1 if mentions(spec.position("y"), "predicted_class") else None
        outputs = class_order(source.outputs, call.rows.full, spec.settings.get("output"))[:count]
        for output, features, (column, label) in product(outputs, call.feature_sets, columns):
            keys = {"feature": feature_key(features)}
            keys |= output_keys(model_name, source.outputs, output)
            if label is not None:
                keys["statistic"] = label
            if "model" in keys and column == target_column and target_repeats != "each":
                if target_repeats == "never" or source is not call.sources[0]:
                    continue
                if len(call.sources) > 1:  # it belongs to none of the models
                    keys["model"] = label
            yield Series(source, features, output, column, keys)


def _with_context(drawing: Drawing, drawings: Sequence[Drawing], theme: ThemeColors) -> Drawing:
    if drawing.spec.is_rug:
        return replace(drawing, context=LayerContext(theme))
    below = drawings[: drawings.index(drawing)]
    tiles = [other for other in below if other.is_surface and other.no_effect_at is None]
    context = LayerContext(
        theme=theme,
        over_bands=any(isinstance(other.statistic, Spread) for other in below),
        over_curves=any(other.is_about_rows for other in below),
        over_dark_tiles=any(not other.call.settings["fade"] for other in tiles),
        is_observed=not drawing.statistic.needs_model and len(drawings) > 1,
        has_summary=not all(other.is_about_rows for other in drawings),
        is_plain_mean=drawing.statistic.is_plain_mean(drawing.call.settings),
    )
    keys = swatches(replace(drawing, context=context), below)
    return replace(drawing, context=replace(context, swatches=keys))


def check_has_x(layer: Layer, mapping: Mapping[str, Any], ours: LayerSpec) -> None:
    """Our layers need no mapped x, so it is easily forgotten for those that do."""
    reader = layer.geom if isinstance(layer.stat, stat_identity) else layer.stat
    has_x = "x" in {*mapping, *layer.geom.aes_params} or isinstance(layer, FrameLayer)
    if "x" in reader.REQUIRED_AES and not has_x:
        name = type(layer.geom).__name__
        raise ValueError(
            f"{name}() has no x, and does not take it from {ours.caller}(). Map it, as in "
            f"{name}(aes(x={ours.names[0][0]!r}))."
        )
