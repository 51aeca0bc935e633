"""Checks each layer of a plot against its data, which gives it a `Call`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import pandas as pd
from plotnine import ggplot
from plotnine.exceptions import PlotnineError

from geom_ice._utils.frames import Scan, UserFrame, lazy_columns
from geom_ice._utils.messages import as_list
from geom_ice.calls.cache import Cache
from geom_ice.calls.call import Call, Request, open_call
from geom_ice.calls.checks import check_settings_apply
from geom_ice.calls.lazy import model_columns, names_in
from geom_ice.calls.rows import Reference, as_column
from geom_ice.effects.base.effect import GroupCurves
from geom_ice.effects.result import Dependence
from geom_ice.effects.stored import cannot_give, cannot_pool, reopen
from geom_ice.grammar.pipeline.facets import facet_variables, margin_variables
from geom_ice.grammar.pipeline.inheritance import fit_to_others, resolve
from geom_ice.grammar.pipeline.spec import LayerSpec, any_mentions, at_stage, mapped_column
from geom_ice.grammar.plotnine_compat import evaluate_mapping, resolve_variable
from geom_ice.grammar.traits import traits_of
from geom_ice.settings.rules import is_vector


class CheckedLayer(NamedTuple):
    """A layer with all that it inherits, its call, and the data that it was given."""

    spec: LayerSpec
    call: Call
    data: UserFrame
    line: Call | None = None  # of the layer that its partial residuals lie around


def check_layers(plot: ggplot, specs: Sequence[LayerSpec], cache: Cache) -> list[CheckedLayer]:
    """Let each layer inherit from its parent, and open its call.

    A layer's parent is the one before it, unless it has a model of its own or comes before the
    leading layer.
    """
    first = leading_layer(specs)
    resolved: dict[int, LayerSpec] = {}
    parents: dict[int, int] = {}
    for position in [*range(first, len(specs)), *range(first)]:
        spec = specs[position]
        if spec.settings.get("model") is None and position != first:
            parents[position] = position - 1 if position > first else first
        resolved[position] = resolve(spec, resolved.get(parents.get(position, -1)), plot.mapping)
    opened: dict[int, CheckedLayer] = {}
    for position, spec in resolved.items():
        spec = fit_to_others(spec, list(resolved.values()))
        opened[position] = _open(spec, opened.get(parents.get(position, -1)), plot, cache)
    layers = [opened[position] for position in range(len(specs))]
    if len({layer.spec.is_pair for layer in layers}) > 1:
        raise ValueError(
            "A feature's curve and a pair's surface need different plots. Make two, and combine "
            "them as in first | second."
        )

    shared = _level_settings(layers)
    layers = [
        layer._replace(call=replace(layer.call, settings=layer.call.settings.replace(**shared)))
        for layer in layers
    ]
    for spec in specs:
        check_settings_apply(spec.settings, [layer.call for layer in layers])
    return layers


def leading_layer(specs: Sequence[LayerSpec]) -> int:
    """Return the position of the first layer with a model. Layers before it inherit from it."""
    return next((i for i, spec in enumerate(specs) if spec.statistic.needs_model), 0)


def _open(spec: LayerSpec, parent: CheckedLayer | None, plot: ggplot, cache: Cache) -> CheckedLayer:
    statistic, model = spec.statistic, spec.settings.get("model")
    accepted = statistic.accepted_settings()
    settings = {name: value for name, value in spec.settings.items() if name in accepted}
    if spec.geom:
        settings |= dict.fromkeys(traits_of(spec.geom).UNSUPPORTED_SETTINGS, False)
    if isinstance(model, Dependence) and model.statistic.needs_model == statistic.needs_model:
        _check_stored(model, spec, plot)
        weights = _weights(spec, model.units, plot, cache)
        call = reopen(model, statistic, spec.names, settings, weights)
        return CheckedLayer(spec, call, call.rows.full)

    data = layer_data(spec, parent, plot, cache)
    frame, _ = cache.read(data)
    if settings.get("observed") is None:
        settings["observed"] = _mapped_target(spec, frame, plot, cache)
    settings["weights"] = _weights(spec, frame, plot, cache)
    if parent and not statistic.needs_model:
        # The model's output= need not name a class, so what it stands for is read from the model.
        if as_list(settings.get("output")) == as_list(parent.spec.settings.get("output")):
            settings.pop("output", None)
        settings = _target_settings(parent.call) | settings
    request = Request(
        model=model,
        data=data,
        names=spec.names,
        settings=settings,
        defaults=statistic.defaults,
        # Inheriting the reference keeps the grids alike, even if only one layer has weights.
        reference=parent.call.reference if parent else _plot_reference(spec, frame, plot, cache),
        needs_model=statistic.needs_model,
        moves_feature=statistic.moves_feature,
    )
    call = open_call(request, cache)
    picks_rows = spec.data is not None and call.reference.frame is not frame
    return CheckedLayer(spec, replace(call, picks_rows=picks_rows), data)


def _target_settings(call: Call) -> dict[str, Any]:
    """Say which classes or times a model predicts, for a layer that observes the same."""
    outputs, first = call.sources[0].outputs, call.outputs[0]
    return {
        "output": [output.name for output in outputs] if first.is_class else None,
        "times": None if first.time is None else [output.time for output in call.outputs],
        "are_shares": first.limits == (0, 1),  # then any `per=` counts trials
    }


def _mapped_target(spec: LayerSpec, frame: pd.DataFrame, plot: ggplot, cache: Cache) -> object:
    """Return what y is mapped to, as `observed=` takes it."""
    expression = spec.target
    column = mapped_column(expression)
    if column is None:
        return None
    name = column.name if column.name in frame.columns else None
    is_expression = name is None and isinstance(expression, str)
    # A statistic that moves its feature needs only the target's name.
    if spec.statistic.moves_feature or not (is_expression or is_vector(expression)):
        return name
    try:
        return mapped_values("y", expression, frame, plot, cache)
    except PlotnineError:
        if spec.data is None:
            raise
        return None  # a layer's own rows need not have been observed


def mapped_values(
    aesthetic: str, expression: object, frame: pd.DataFrame, plot: ggplot, cache: Cache
) -> pd.Series:
    """Evaluate an aesthetic for each row, once for all layers."""

    def evaluate() -> pd.Series:
        values = (
            expression
            if isinstance(expression, str) and expression in frame
            else resolve_variable(expression, plot)
        )
        if not is_vector(values):
            values = evaluate_mapping({"x": expression}, frame, plot)["x"].array
        column = as_column(values, frame, f"The mapping of {aesthetic}")
        return column.rename(expression) if isinstance(expression, str) else column

    return cache.get(("mapped", expression, frame), evaluate)


def _check_stored(result: Dependence, spec: LayerSpec, plot: ggplot) -> None:
    if spec.data is not None:
        raise cannot_give("the curves of other data=")
    # A margin's panel joins the groups of the other panels, which takes their rows.
    pooled = any(any_mentions(margin_variables(plot), str(name)) for name in result.by)
    if pooled and result.statistic.shape is GroupCurves:
        raise cannot_pool(result)


def layer_data(
    spec: LayerSpec, parent: CheckedLayer | None, plot: ggplot, cache: Cache
) -> UserFrame:
    """Return the layer's own data, or else the plot's, or else its parent's."""
    if callable(spec.data):
        return spec.data(cache.read(plot.data)[0].copy(deep=False))
    for data in (spec.data, plot.data, parent and parent.data):
        if data is not None:
            return data
    raise ValueError(f"{spec.caller}() needs data. Pass it to ggplot() or to the layer.")


def _weights(spec: LayerSpec, frame: pd.DataFrame, plot: ggplot, cache: Cache) -> pd.Series | None:
    if "weight" not in spec.mapping:
        return None
    if "weights" not in spec.statistic.accepted_settings():
        raise TypeError(f"{spec.caller}() takes no weights. Map weight in the layers that do.")
    return mapped_values("weight", spec.mapping["weight"], frame, plot, cache)


def _plot_reference(
    spec: LayerSpec, frame: pd.DataFrame, plot: ggplot, cache: Cache
) -> Reference | None:
    """A layer with its own data takes its grid from the plot's, if that has the features."""
    if spec.data is None or plot.data is None:
        return None
    plot_frame, _ = cache.read(plot.data)
    # The name of a set of dummies is in neither frame.
    columns = [name for pair in spec.names for name in pair if name in frame]
    has_features = all(name in plot_frame for name in columns)
    return Reference(plot_frame) if has_features and plot_frame is not frame else None


def _level_settings(layers: Sequence[CheckedLayer]) -> dict[str, Any]:
    """`order` and `max_levels` hold for every layer, as the first to give them has them."""
    shared: dict[str, Any] = {}
    for layer in reversed(layers):
        settings = layer.spec.settings
        shared |= {name: settings[name] for name in ("order", "max_levels") if name in settings}
    features = [feature for layer in layers for feature in layer.call.features]
    limits = {feature.name: feature.default_max_levels for feature in features}
    given = shared.get("max_levels", {})
    if not isinstance(given, Mapping):
        given = {feature.name: given for feature in features}
    return shared | {"max_levels": limits | dict(given)}


def narrow_layers(plot: ggplot, specs: Sequence[LayerSpec], *, once: bool) -> list[LayerSpec]:
    """Replace each lazy frame by a `Scan`, which is the same for all layers that have the frame.

    Unless its query must run only `once`, the models' inputs are read just for the sample.
    """
    frames = {id(spec.data): spec.data for spec in specs}
    is_sampled = not once and all(map(_needs_only_a_sample, specs))
    scans = {key: _scan(data, plot, specs, is_sampled=is_sampled) for key, data in frames.items()}
    return [
        replace(spec, data=scans[id(spec.data)]) if lazy_columns(spec.data) else spec
        for spec in specs
    ]


def _needs_only_a_sample(spec: LayerSpec) -> bool:
    inherits_sample = spec.settings.get("model") is None and "sample" not in spec.settings
    has_sample = inherits_sample or spec.settings.get("sample") is not None
    return has_sample and not spec.settings.get("fade")


def _scan(
    data: UserFrame, plot: ggplot, specs: Sequence[LayerSpec], *, is_sampled: bool
) -> UserFrame:
    columns = lazy_columns(data)
    # A statistic of the user's own may read any column.
    is_built_in = all(type(spec.statistic).__module__.startswith("geom_ice.") for spec in specs)
    if not columns or not is_built_in:
        return data
    all_inputs, needed = set(), set()
    for spec, heir in product(specs, specs):  # a layer may inherit a model, and change its settings
        settings = {**spec.settings, **heir.settings}
        inputs = model_columns(spec.settings.get("model"), columns, settings)
        if inputs is None:
            return data
        all_inputs |= inputs
    for spec in specs:
        needed |= names_in(v for k, v in spec.settings.items() if k not in ("model", "reference"))

    code = facet_variables(plot)
    for mapping in (plot.mapping, *(spec.mapping for spec in specs)):
        code += [str(getattr(v, "name", v)) for v in at_stage(mapping, "start").values()]
    text = " ".join(code)
    needed.update(name for name in columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
    in_sample = [name for name in columns if name in needed | all_inputs]
    in_all_rows = [name for name in in_sample if name in needed or not is_sampled]
    return Scan(data, columns=in_all_rows, sample_columns=in_sample) if in_all_rows else data
