"""Plans all of a plot's geom_ice layers at once, since each depends on the others."""

from collections.abc import Mapping, Sequence
from typing import Any

from plotnine import ggplot

from ..effects.cache import Cache
from ..effects.dependence import Dependence
from ..effects.study import Study
from .axes import default_scale
from .drawing import KEYS, Drawing, make_drawings
from .expressions import named_by
from .inheritance import resolved
from .internals import AXES, Layer
from .palettes import discrete_scale, diverging_scale
from .rows import is_discrete, row_aesthetics
from .spec import LayerSpec
from .studies import study_of


def plan_drawings(plot: ggplot, specs: Sequence[LayerSpec]) -> list[list[Drawing]]:
    """For each layer in order, what it draws."""
    studies = _studies(plot, specs)
    main = [spec.statistic for spec, _ in studies if not spec.statistic.is_marginal]
    if len({statistic.n_features for statistic in main}) > 1:
        raise ValueError("A feature's curve and a pair's surface need different plots. Use | or /.")
    overlaid = len(set(map(type, main))) > 1
    names: dict[int, str] = {}
    return [
        make_drawings(plot, spec, study, _model_names(spec, study, names), overlaid)
        for spec, study in studies
    ]


def _studies(plot: ggplot, specs: Sequence[LayerSpec]) -> list[tuple[LayerSpec, Study]]:
    predicting = [position for position, spec in enumerate(specs) if spec.statistic.needs_model]
    cache = Cache(reuse=len(predicting) > 1)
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
        done[position] = spec, study_of(spec, plot, parent_study, cache)
        if not spec.statistic.is_marginal:
            latest = done[position]
    return [done[position] for position in range(len(specs))]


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
    """Refuse to draw a model of log(y) over another layer's y."""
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


def add_position_scales(
    plot: ggplot, drawings: Sequence[Drawing], mappings: Sequence[Mapping[str, Any]]
) -> None:
    """Give the axes that show features a scale of their kind, unless the user has."""
    for axis in AXES:
        shown = [own.feature_on(axis, f) for own in drawings for f in own.study.feature_sets]
        features = [feature for feature in shown if feature]
        if not features or plot.scales.get_scales(axis):
            continue
        kinds = {feature.kind for feature in features}
        for column, is_factor in filter(None, (named_by(own.get(axis)) for own in mappings)):
            if column == features[0].name:  # points of the raw column decide its kind of axis
                kinds = {"level" if is_factor else features[0].holds}
        kind = kinds.pop() if len(kinds) == 1 else "number"
        plot.scales.append(default_scale(axis, features, kind, crowded=False))


def add_colour_scales(plot: ggplot, drawings: Sequence[Drawing]) -> None:
    """Choose palettes for the colours that the user has given no scale."""
    for drawing in drawings:
        looks, late = row_aesthetics(drawing), drawing.mapped("after_stat")
        for name in ("color", "fill"):
            by_key = name in drawing.automatic or str(late.get(name)) in KEYS
            discrete = by_key or (name in looks and is_discrete(looks[name]))
            if discrete and not plot.scales.get_scales(name):
                plot.scales.append(discrete_scale(name))
        if drawing.is_pair and drawing.is_signed and not plot.scales.get_scales("fill"):
            plot.scales.append(diverging_scale())
