"""What a layer takes from the plot's mapping, and from the layer before it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from plotnine import aes, after_stat

from geom_ice._utils.messages import listing
from geom_ice.calls.features import FeatureNames, feature_names
from geom_ice.effects.ale import ALE
from geom_ice.effects.base.shaping import CENTER_RULES, is_centered, is_shaped
from geom_ice.effects.ice import ICE
from geom_ice.effects.mplot import MPLOT, OBSERVED
from geom_ice.effects.partial_residuals import PARTIAL_RESIDUALS
from geom_ice.effects.pdp import PDP
from geom_ice.effects.result import Dependence
from geom_ice.effects.stored import stored_features
from geom_ice.grammar.pipeline.spec import LayerSpec, at_stage, mapped_column, mentions
from geom_ice.grammar.plotnine_compat import AXES
from geom_ice.settings.keywords import BINS, GRID
from geom_ice.settings.rules import is_vector
from geom_ice.settings.values import Settings

NOT_INHERITED = {"summary", "se"}
# These are not handed on to a layer about another feature, unless they are dicts by feature.
ABOUT_ONE_FEATURE = GRID | BINS | {"categorical", "dummies"}


def resolve(spec: LayerSpec, parent: LayerSpec | None, plot_mapping: aes) -> LayerSpec:
    """Return a statistic's layer with all that it inherits. With a model, it has no `parent`."""
    statistic = spec.statistic
    resolved = inherit(spec, parent, plot_mapping, [statistic.n_features])
    if statistic.needs_model and "model" not in resolved.settings:
        raise ValueError(f"{spec.caller}() needs model=, or a layer before it that has one.")
    return resolved


def fit_to_others(spec: LayerSpec, specs: Sequence[LayerSpec]) -> LayerSpec:
    """Put a layer on the scale of the predictions, whether these come before it or after."""
    curves = [other for other in specs if other.statistic in (ICE, PDP, MPLOT)]
    is_computed = not isinstance(spec.settings.get("model"), Dependence)
    if spec.statistic is ALE and is_computed and curves and not any(map(_shows_changes, curves)):
        return replace(spec, settings={"add_mean": True, **spec.settings})
    shows_data = spec.statistic in (OBSERVED, PARTIAL_RESIDUALS)
    computed = {other.position("y") for other in curves if not other.is_text}
    if shows_data and len(computed) == 1 and "y" not in at_stage(spec.mapping, "after_stat"):
        (expression,) = computed
        if expression != "prediction" and mentions(expression, "prediction"):
            return replace(spec, mapping=aes(**{**spec.mapping, "y": after_stat(expression)}))
    return spec


def _shows_changes(spec: LayerSpec) -> bool:
    return is_shaped(Settings(spec.settings))


def inherit(
    spec: LayerSpec, parent: LayerSpec | None, plot_mapping: aes, n_features: Sequence[int]
) -> LayerSpec:
    """Fill in a layer's features, mapping and settings. It may be about any of `n_features`."""
    inherited = plot_mapping if spec.style.get("inherit_aes", True) else aes()
    mapping = spec.mapping.inherit(inherited)
    target = next(filter(mapped_column, [mapping.get("y"), inherited.get("y")]), None)
    names = _feature_names(spec, parent, mapping, n_features)
    settings = dict(spec.settings)
    if settings.get("model") is None:
        settings.pop("model", None)
    if parent is not None:
        settings = _inherited_settings(spec, parent, names) | settings
        for axis in at_stage(parent.mapping, "after_stat").keys() & {*AXES} - {*spec.mapping}:
            mapping[axis] = parent.mapping[axis]  # a computed axis serves the later layers too
    is_pair, on_y = len(names[0]) == 2, mapped_column(mapping.get("y"))
    if is_pair and on_y and on_y.name not in names[0]:
        del mapping["y"]  # which is the target
    elif is_pair:
        target = None

    for position, axis in enumerate(AXES[: len(names[0])]):
        column = mapped_column(mapping.get(axis))
        if column is None:
            continue
        drawn = [pair[position] for pair in names]
        if any(name != column.name for name in drawn):
            raise ValueError(
                f"{axis} is mapped to {column.name!r}, but {spec.caller}() draws {listing(drawn)} "
                "there. Move that mapping to the layer that needs it, or pass inherit_aes=False."
            )
        if column.is_factor and not isinstance(settings.get("categorical"), bool):
            settings["categorical"] = {column.name: True} | (settings.get("categorical") or {})
    if "group" in spec.style:
        mapping["group"] = 1  # one value, whatever it is, makes one group
    return replace(spec, mapping=mapping, settings=settings, names=names, target=target)


def _feature_names(
    spec: LayerSpec, parent: LayerSpec | None, mapping: aes, n_features: Sequence[int]
) -> FeatureNames:
    """Look in `feature=`, then the layer's own x, its parent, a stored result and the plot's x."""
    for count in n_features:
        names = spec.settings.get("feature" if count == 1 else "features")
        if names is not None:
            return feature_names(names, count)
    if not mapped_column(spec.mapping.get("x")):
        if parent and len(parent.names[0]) in n_features:
            return parent.names
        result = spec.settings.get("model")
        if isinstance(result, Dependence) and result.statistic.n_features in n_features:
            return list(stored_features(result))
    columns = [mapped_column(mapping.get(axis)) for axis in AXES[: n_features[0]]]
    if not all(columns):
        example = 'feature="age"' if n_features[0] == 1 else 'features=("age", "fare")'
        raise ValueError(f"{spec.caller}() needs to know which feature to draw, as in {example}.")
    return [tuple(column.name for column in columns if column)]


def _inherited_settings(spec: LayerSpec, parent: LayerSpec, names: FeatureNames) -> dict[str, Any]:
    """The parent's settings, including those that this layer only hands on to the next."""
    dropped = set(NOT_INHERITED)
    changed = {}
    if names != parent.names:
        by_feature = {name for name, value in parent.settings.items() if isinstance(value, Mapping)}
        dropped |= ABOUT_ONE_FEATURE - by_feature
        center = parent.settings.get("center")
        if is_centered(center) and "center" not in by_feature and center not in CENTER_RULES:
            changed["center"] = True  # a value of the other feature means nothing here
    if spec.data is not None and spec.data is not parent.data:  # the values are of other rows
        dropped |= {name for name in ("observed", "per") if _has_vector(parent.settings.get(name))}
    if spec.settings.keys() & (GRID | BINS) - {"missing"}:
        dropped.add("grid")  # which would override the layer's own grid settings
    return {name: value for name, value in parent.settings.items() if name not in dropped} | changed


def _has_vector(value: object) -> bool:
    return any(map(is_vector, value if isinstance(value, tuple) else [value]))
