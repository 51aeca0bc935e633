"""Plans all of a plot's geom_ice layers at once, since each depends on the others."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd
from plotnine import aes, after_stat, coord_flip, ggplot

from geom_ice._utils.messages import as_list
from geom_ice.calls.cache import Cache
from geom_ice.calls.call import Study
from geom_ice.effects.base.target import target_values
from geom_ice.effects.ice import FEW_ROWS
from geom_ice.effects.result import Dependence
from geom_ice.effects.stored import StoredStudy
from geom_ice.grammar.build.calls import study_of
from geom_ice.grammar.build.drawing import KEYS, Drawing, TargetShown, make_drawings, outputs_on_x
from geom_ice.grammar.build.expressions import at_stage, mentions
from geom_ice.grammar.build.facets import add_panels, facet_variables
from geom_ice.grammar.build.groups import is_discrete, row_aesthetics
from geom_ice.grammar.build.inheritance import resolved
from geom_ice.grammar.build.scales.axes import positions
from geom_ice.grammar.build.spec import LayerSpec
from geom_ice.grammar.plotnine_compat import Layer
from geom_ice.grammar.render.context import LayerContext
from geom_ice.grammar.render.theme import (
    MIN_TEXT_SIZE,
    ThemeColors,
    discrete_scale,
    diverging_scale,
)
from geom_ice.settings.layer_keywords import LAYER_SETTINGS


def plan_drawings(
    plot: ggplot, specs: Sequence[LayerSpec], mappings: Sequence[Mapping[str, Any]]
) -> list[list[Drawing]]:
    """For each layer in order, what it draws. `mappings` are those of other packages' layers."""
    studies = _studies(plot, specs)
    main = [(spec, study) for spec, study in studies if not spec.statistic.is_marginal]
    if len({spec.statistic.n_features for spec, _ in main}) > 1:
        raise ValueError("A feature's curve and a pair's surface need different plots. Use | or /.")
    _agree_on_levels(plot, main)
    is_alone = _shows_a_lone_share(plot, main) and not any("y" in own for own in mappings)
    names: dict[int, str] = {}
    target: TargetShown = "once"
    if any(
        not spec.statistic.needs_model and spec.statistic.target_column(study.settings)
        for spec, study in main
    ):
        target = "none"  # it has a layer of its own
    elif any(mentions(variable, "model") for variable in facet_variables(plot)):
        target = "each"
    return [
        make_drawings(plot, spec, study, _model_names(spec, study, names), is_alone, target)
        for spec, study in studies
    ]


def _shows_a_lone_share(plot: ggplot, layers: Sequence[tuple[LayerSpec, Study]]) -> bool:
    """Whether all is one statistic of one feature, as a probability on a plain axis from zero."""
    outputs = [output for _, study in layers for model in study.models for output in model.outputs]
    scale = plot.scales.get_scales("y")
    return (
        len({(type(spec.statistic), *names) for spec, _ in layers for names in spec.names}) == 1
        and all(output.limits == (0, 1) for output in outputs)
        and all(spec.statistic.no_effect_at(study.settings) is None for spec, study in layers)
        and (scale is None or bool(np.isfinite(positions(scale, pd.Series([0.0]))).all()))
    )


def _agree_on_levels(plot: ggplot, layers: Sequence[tuple[LayerSpec, Study]]) -> None:
    """The order and the number of levels are said once, for every layer."""
    given = {
        name: spec.settings[name]
        for spec, _ in layers[::-1]
        for name in ("order", "max_levels")
        if name in spec.settings
    }
    features = {names[0] for spec, _ in layers for names in spec.names}
    has_legend = any(
        spec.statistic.n_features == 2 or len(spec.statistic.series(study.settings)) > 1
        for spec, study in layers
    )
    given.setdefault("max_levels", _legible_levels(plot, len(features), has_legend))
    limits = getattr(plot.scales.get_scales("x"), "limits", None)
    for _, study in layers:
        study.settings = study.settings.replace(**given)
        if isinstance(limits, list) and len(features) == 1:
            study.cache.level_orders[study.feature_sets[0][0].name] = pd.Series(
                limits, dtype=object
            )


def _legible_levels(plot: ggplot, n_features: int, has_legend: bool) -> int:
    """As many as have room for their names, up to the default."""
    theme = ThemeColors.of(plot)
    inches = theme.figure_size[isinstance(plot.coordinates, coord_flip)]
    room = 72 * inches - (7 + 11 * has_legend) * theme.text_size
    columns = n_features if n_features <= 3 else math.ceil(math.sqrt(n_features))
    return min(
        cast(int, LAYER_SETTINGS["max_levels"].default),
        max(12, int(room / max(1, columns) / (1.1 * MIN_TEXT_SIZE))),
    )


def _studies(plot: ggplot, specs: Sequence[LayerSpec]) -> list[tuple[LayerSpec, Study]]:
    predicting = [position for position, spec in enumerate(specs) if spec.statistic.needs_model]
    cache = Cache(is_plot=True, reuse=len(predicting) > 1)
    # Layers that come before any model follow the first layer that has one.
    first = predicting[0] if predicting else 0
    done: dict[int, tuple[LayerSpec, Study]] = {}
    latest: tuple[LayerSpec, Study] | None = None
    for position in [*range(first, len(specs)), *range(first)]:
        spec = specs[position]
        before = latest if position >= first else done[first]
        inherits = before is not None and spec.settings.get("model") is None
        parent_spec, parent_study = before if before and inherits else (None, None)
        spec = resolved(spec, parent_spec, plot.mapping)
        study = study_of(spec, plot, parent_study, cache)
        spec = _with_values_shown(spec) if outputs_on_x(spec, study) else spec
        done[position] = _with_set_inputs_shown(plot, spec, study), study
        if not spec.statistic.is_marginal:
            latest = done[position]
    return [done[position] for position in range(len(specs))]


def _with_values_shown(spec: LayerSpec) -> LayerSpec:
    """A feature that is on no axis tells its curves apart by colour, or else by line type."""
    if any(mentions(own, "value") for own in at_stage(spec.mapping, "after_stat").values()):
        return spec
    free = "linetype" if "color" in {*spec.mapping, *spec.style} else "color"
    return replace(spec, mapping=aes(**{**spec.mapping, free: after_stat("value")}))


def _with_set_inputs_shown(plot: ggplot, spec: LayerSpec, study: Study) -> LayerSpec:
    """The values of `at=` get the colour if it is free and can be read, and otherwise panels."""
    for name, values in (study.settings["at"] or {}).items():
        expressions = [*spec.mapping.values(), *facet_variables(plot)]
        if len(as_list(values)) == 1 or any(mentions(own, str(name)) for own in expressions):
            continue
        is_cloud = spec.statistic.per_row and len(study.frame) > FEW_ROWS * len(as_list(values))
        is_taken = {"color", "fill"} & {*spec.mapping, *spec.style}
        if is_cloud or is_taken or spec.statistic.n_features == 2:
            add_panels(plot, [str(name)])
        else:
            spec = replace(spec, mapping=aes(**spec.mapping, color=name))
    return spec


def _model_names(spec: LayerSpec, study: Study, given: dict[int, str]) -> list[str]:
    """Unnamed models go by their class, numbered if another layer has one of that class."""
    model, names = spec.settings.get("model"), [own.name for own in study.models]
    if isinstance(model, Mapping | Dependence) or not spec.statistic.needs_model:
        return names
    if id(model) not in given:
        taken = set(given.values())
        numbered = (f"{names[0]} {number}" for number in range(2, len(taken) + 2))
        given[id(model)] = next(name for name in (names[0], *numbered) if name not in taken)
    return [given[id(model)]]


def mapping_of(layer: Layer, plot: ggplot) -> dict[str, Any]:
    """What another package's layer maps."""
    mapping = layer.mapping.inherit(plot.mapping if layer.inherit_aes else {})
    return {name: value for name, value in mapping.items() if name not in layer.geom.aes_params}


def check_observations(drawings: Sequence[Drawing], mappings: Sequence[Mapping[str, Any]]) -> None:
    """Refuse to draw predictions over observations that are on another scale."""
    for own, other in product(drawings, drawings):
        if own.statistic.target_column(own.study.settings) and not own.statistic.needs_model:
            _check_beside_target(own.study, other)
    columns = [mapping["y"] for mapping in mappings if isinstance(mapping.get("y"), str)]
    for drawing in drawings:
        if drawing.position("y") != "prediction":
            continue
        for output in (own for model in drawing.study.models for own in model.outputs):
            if raw := next((name for name in columns if name in output.made_from), None):
                raise ValueError(
                    f"The model predicts {output.target}, but another layer draws {raw}. Map y to "
                    "the same expression, or pass a function that undoes it as the model."
                )


def _check_beside_target(study: Study, other: Drawing) -> None:
    if not other.statistic.needs_model or isinstance(study, StoredStudy):
        return
    if other.no_effect_at is not None or other.study.settings["per"] != study.settings["per"]:
        raise ValueError(
            f"{other.spec.caller}() is not on the scale of the observed mean. Give both the same "
            "per=, leave out center= and ratio=, and for ALE pass add_mean=True."
        )
    for model in [] if isinstance(other.study, StoredStudy) else other.study.models:
        target_values(model, study.frame, study.settings, study.weights is not None)


def tell_geoms(plot: ggplot, drawings: Sequence[Drawing]) -> None:
    """Give each drawing the `context` that its marks and its caption depend on."""
    theme = ThemeColors.of(plot)
    main = [own for own in drawings if not own.statistic.is_marginal]
    summaries = [own for own in main if not own.spec.statistic.per_row]
    for position, drawing in enumerate(drawings):
        below, study = drawings[:position], drawing.study
        tiles = [own for own in below if own.is_surface and own.no_effect_at is None]
        drawing.context = LayerContext(
            theme=theme,
            over_curves=any(own.spec.statistic.per_row for own in below),
            over_dark_tiles=any(not own.study.settings["fade"] for own in tiles),
            is_observed=not drawing.statistic.needs_model and len(main) > 1,
            has_summary=bool(summaries),
            is_plain_mean=drawing.statistic.is_plain_mean(study.settings),
        )


def add_colour_scales(plot: ggplot, drawings: Sequence[Drawing], foreign: set[str]) -> None:
    """Choose palettes for colours that have no scale, unless another package's layer maps them."""
    for drawing in drawings:
        looks, late = row_aesthetics(drawing), drawing.mapped("after_stat")
        for name in {"color", "fill"} - foreign:
            by_key = name in (*drawing.automatic, *drawing.by_level) or str(late.get(name)) in KEYS
            by_key |= drawing.names_values and str(late.get(name)) == "value"
            discrete = by_key or (name in looks and is_discrete(looks[name]))
            if discrete and not plot.scales.get_scales(name):
                plot.scales.append(discrete_scale(name, drawing.context.theme))
        is_signed = drawing.is_surface and drawing.no_effect_at is not None
        if is_signed and not plot.scales.get_scales("fill"):
            plot.scales.append(diverging_scale())
