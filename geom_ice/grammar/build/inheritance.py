"""What a layer takes from the plot's mapping, and from the layer before it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from plotnine import aes

from geom_ice._utils.messages import listing
from geom_ice.calls.call import FeatureNames, feature_names
from geom_ice.effects.base.shaping import CENTRES, is_centred
from geom_ice.effects.result import Dependence
from geom_ice.effects.stored import stored_features
from geom_ice.grammar.build.expressions import at_stage, named_by
from geom_ice.grammar.build.spec import LayerSpec
from geom_ice.grammar.plotnine_compat import AXES
from geom_ice.settings.keywords import BINS, GRID

NOT_INHERITED = {"summary", "se", "fade"}
OF_ONE_FEATURE = GRID | BINS | {"categorical", "dummies"}


def resolved(spec: LayerSpec, parent: LayerSpec | None, plot_mapping: aes) -> LayerSpec:
    """The layer with all that it inherits. `parent` is None if the layer names its own model."""
    mapping = spec.mapping.inherit(plot_mapping if spec.style.get("inherit_aes", True) else {})
    names = _names(spec, parent, mapping)
    settings = {
        name: own for name, own in spec.settings.items() if name != "model" or own is not None
    }
    if parent is not None:
        settings = _inherited(spec, parent, names) | settings
        # A percentile axis is the axis of the layers that follow too.
        # A rug goes wherever the features went.
        for axis in AXES if spec.statistic.is_marginal else ["x"]:
            if axis not in spec.mapping and axis in at_stage(parent.mapping, "after_stat"):
                mapping[axis] = parent.mapping[axis]
    if spec.statistic.needs_model and "model" not in settings:
        raise ValueError(f"{spec.caller}() needs model=, or a layer before it that has one.")
    for position, axis in enumerate(AXES[: len(names[0])]):
        if (named := named_by(mapping.get(axis))) is None:
            continue
        column, is_factor = named
        if any(own[position] != column for own in names):
            raise ValueError(
                f"{axis} is mapped to {column!r}, but {spec.caller}() draws "
                f"{listing(own[position] for own in names)} there. Move that mapping to the layer "
                "that needs it, or pass inherit_aes=False."
            )
        if is_factor and not isinstance(settings.get("categorical"), bool):
            settings["categorical"] = {column: True} | (settings.get("categorical") or {})
    if "group" in spec.style:
        mapping["group"] = 1  # one value, whatever it is, makes one group
    return replace(spec, mapping=mapping, settings=settings, names=names)


def _names(spec: LayerSpec, parent: LayerSpec | None, mapping: aes) -> FeatureNames:
    counts = [1, 2] if spec.statistic.is_marginal else [spec.statistic.n_features]
    for count in counts:
        if (given := spec.settings.get("feature" if count == 1 else "features")) is not None:
            return feature_names(given, count)
    if not named_by(spec.mapping.get("x")):
        if parent and len(parent.names[0]) in counts:
            return parent.names
        result = spec.settings.get("model")
        if isinstance(result, Dependence) and result.statistic.n_features in counts:
            return list(stored_features(result))
    mapped = [named_by(mapping.get(axis)) for axis in AXES[: counts[0]]]
    if not all(mapped):
        example = 'feature="age"' if counts[0] == 1 else 'features=("age", "fare")'
        raise ValueError(f"{spec.caller}() needs to be told what to move, as in {example}.")
    return [tuple(named[0] for named in mapped if named)]


def _inherited(spec: LayerSpec, parent: LayerSpec, names: FeatureNames) -> dict[str, Any]:
    """The parent's settings, even those that this layer only hands on to the next."""
    settings = {k: v for k, v in parent.settings.items() if k not in NOT_INHERITED}
    if names != parent.names:
        by_feature = {name for name, value in settings.items() if isinstance(value, Mapping)}
        settings = {k: v for k, v in settings.items() if k not in OF_ONE_FEATURE - by_feature}
        center = settings.get("center")
        if is_centred(center) and "center" not in by_feature and center not in CENTRES:
            settings["center"] = True  # a value of the other feature means nothing here
    if spec.settings.keys() & (GRID | BINS) - {"missing"}:
        settings.pop("grid", None)
    for name in ("center", "derivative", "ratio", "at"):
        is_lost = is_centred(settings.get(name)) and name not in spec.statistic.takes()
        if is_lost and not spec.statistic.is_marginal:
            raise ValueError(
                f"{spec.caller}() cannot follow a layer with {name}=: their values would not be "
                "on one scale. Draw it in a plot of its own."
            )
    return settings
