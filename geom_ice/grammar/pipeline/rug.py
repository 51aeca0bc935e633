"""Plans a rug, which counts the reference data along each axis that shows a feature."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from plotnine import aes, ggplot
from plotnine.exceptions import PlotnineError

from geom_ice._utils.messages import require
from geom_ice.calls.cache import Cache
from geom_ice.calls.call import Call
from geom_ice.calls.models import source_without_model
from geom_ice.calls.rows import Reference, Rows, read_weights
from geom_ice.effects.base.effect import VALUES
from geom_ice.features.feature import Feature
from geom_ice.grammar.pipeline.calls import CheckedLayer, layer_data, mapped_values
from geom_ice.grammar.pipeline.drawing import Drawing, Series, feature_key, key_column
from geom_ice.grammar.pipeline.inheritance import inherit
from geom_ice.grammar.pipeline.spec import RUG_SETTINGS, LayerSpec, at_stage, mentions
from geom_ice.grammar.plotnine_compat import AXES, evaluate_mapping
from geom_ice.settings.keywords import BINS
from geom_ice.settings.values import Settings


def plan_rug(plot: ggplot, spec: LayerSpec, parent: CheckedLayer | None, cache: Cache) -> Drawing:
    """Return the drawing of a rug that follows a layer, or that stands alone."""
    spec = inherit(spec, parent and parent.spec, plot.mapping, n_features=[1, 2])
    call = _open(spec, parent, plot, cache)
    # Values beyond the scales are expected, so they are not reported.
    style = {**spec.style, "na_rm": True}
    spec = replace(spec, mapping=_usable_mapping(spec, call, plot), style=style)
    assert spec.geom is not None
    return Drawing(plot, spec, call, spec.geom, list(_series(spec, call)))


def _open(spec: LayerSpec, parent: CheckedLayer | None, plot: ggplot, cache: Cache) -> Call:
    settings = Settings({k: v for k, v in spec.settings.items() if k in RUG_SETTINGS | BINS})
    if spec.data is None and settings["reference"] is not None:
        frame, _ = cache.read(settings["reference"], "reference=")
    elif spec.data is None and parent:
        frame = parent.call.reference.frame
    else:
        frame, _ = cache.read(layer_data(spec, parent, plot, cache))
    drawn = {feature.name: feature for feature in parent.call.features} if parent else {}
    has_parents_data = parent is not None and frame is parent.call.reference.frame

    def make_feature(name: Hashable) -> Feature:
        if name in drawn and has_parents_data:
            return drawn[name]
        require(name, frame.columns, "feature")
        if name in drawn:
            categorical = drawn[name].kind == "level"
        else:
            categorical = bool(settings.for_feature("categorical", name))
        return Feature(name, frame[name], frame[name], categorical=categorical)

    weights = parent.call.reference.weights if parent and has_parents_data else None
    if weights is None and "weight" in spec.mapping:
        with suppress(PlotnineError, ValueError):  # the reference data may lack them
            values = mapped_values("weight", spec.mapping["weight"], frame, plot, cache)
            weights = read_weights(values)
    # The data's own values of a column that at= sets would add colours and panels.
    full = frame.drop(columns=list(spec.settings.get("at") or ()), errors="ignore")
    rows = Rows(full=full, positions=np.arange(len(frame)), frame=frame, weights=weights)
    return Call(
        settings=settings,
        rows=rows,
        reference=Reference(frame),
        sources=[source_without_model(rows, settings)],
        feature_sets=[tuple(map(make_feature, pair)) for pair in spec.names],
    )


def _usable_mapping(spec: LayerSpec, call: Call, plot: ggplot) -> aes:
    """A rug follows the positions, and the colour or the fill if its data have what that needs."""
    mapping: dict[str, Any] = {axis: spec.mapping[axis] for axis in AXES if axis in spec.mapping}
    if not spec.is_pair and not any(
        mentions(spec.position("y"), name) for name in ("value", "quantile")
    ):
        mapping.pop("y", None)  # which is about the predictions
    early = at_stage(spec.mapping, "start")
    colors = [name for name in ("color", "fill") if name in early and name not in spec.style]
    if colors:
        color: dict[str, Any] = {colors[0]: early[colors[0]]}
        data = call.rows.full.copy(deep=False)
        data[key_column("feature", data)] = ""
        with suppress(PlotnineError):
            evaluate_mapping(color, data, plot)
            mapping |= color
    return aes(**mapping)


def _series(spec: LayerSpec, call: Call) -> Iterator[Series]:
    """A series for each feature and each axis that shows its values or their quantiles."""
    (source,) = call.sources
    for features, axis in product(call.feature_sets, AXES):
        keys = {"feature": feature_key(features)}
        for variable, feature in zip(VALUES, features, strict=False):
            names = variable, variable.replace("value", "quantile")
            if any(mentions(spec.position(axis), name) for name in names):
                yield Series(source, (feature,), 0, "prediction", keys, (variable,), (axis,))
