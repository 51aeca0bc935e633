"""A layer's study: of a model and the layer's rows, of a stored result, or of reference data."""

from collections.abc import Hashable
from contextlib import suppress

import numpy as np
import pandas as pd
from plotnine import ggplot
from plotnine.exceptions import PlotnineError

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.messages import require
from geom_ice.calls.cache import Cache
from geom_ice.calls.call import Study, open_study, read_weights
from geom_ice.calls.features import Reference
from geom_ice.calls.sources import NO_MODEL
from geom_ice.effects.result import Dependence
from geom_ice.effects.stored import cannot_give, reopen
from geom_ice.features.feature import Feature
from geom_ice.grammar.build.expressions import named_by
from geom_ice.grammar.build.spec import LayerSpec
from geom_ice.grammar.plotnine_compat import evaluate_mapping
from geom_ice.settings.keywords import BINS
from geom_ice.settings.values import Settings


def study_of(spec: LayerSpec, plot: ggplot, parent: Study | None, cache: Cache) -> Study:
    """The study of a layer whose inheritance is resolved."""
    statistic = spec.statistic
    given = {name: own for name, own in spec.settings.items() if name in statistic.takes()}
    if statistic.is_marginal:
        of_bins = {name: own for name, own in spec.settings.items() if name in BINS}
        return _of_reference(spec, Settings(of_bins | given), plot, parent, cache)
    model = spec.settings.get("model")
    if isinstance(model, Dependence) and model.statistic.needs_model == statistic.needs_model:
        if spec.data is not None:
            raise cannot_give("the curves of other data=")
        weights = _weights(spec, model.units, plot)
        return reopen(model, statistic, spec.names, given, weights, cache)
    model = model if statistic.needs_model else NO_MODEL
    data = _data_of(spec, plot, parent, cache)
    frame = cache.read(data)[0]
    target = named_by(spec.mapping.get("y")) if statistic.n_features == 1 else None
    if target and target[0] in frame.columns and given.get("observed") is None:
        given["observed"] = target[0]
    if not statistic.needs_model and parent and parent.models[0].outputs[0].is_class:
        given.setdefault("output", [output.name for output in parent.models[0].outputs])
    # Inheriting the reference keeps the grids alike, even if only one layer has weights.
    reference = parent.reference if parent else _plot_as_reference(spec, frame, plot, cache)
    settings = Settings(given, statistic.defaults)
    weights = _weights(spec, frame, plot)
    study = open_study(
        model, data, spec.names, settings, weights, cache, reference, statistic.moves_feature
    )
    study.picks_rows = spec.data is not None and study.reference.frame is not frame
    return study


def _data_of(spec: LayerSpec, plot: ggplot, parent: Study | None, cache: Cache) -> UserFrame:
    if callable(spec.data):
        return spec.data(cache.read(plot.data)[0].copy(deep=False))
    for data in (spec.data, plot.data, parent and parent.data):
        if data is not None:
            return data
    raise ValueError(f"{spec.caller}() needs data. Pass it to ggplot() or to the layer.")


def _weights(spec: LayerSpec, frame: pd.DataFrame, plot: ggplot) -> Array | None:
    if "weight" not in spec.mapping:
        return None
    if "weights" not in spec.statistic.takes():
        raise TypeError(f"{spec.caller}() takes no weights. Map weight in the layers that do.")
    return _mapped_weights(spec, frame, plot)


def _mapped_weights(spec: LayerSpec, frame: pd.DataFrame, plot: ggplot) -> Array:
    return read_weights(evaluate_mapping({"weight": spec.mapping["weight"]}, frame, plot)["weight"])


def _plot_as_reference(
    spec: LayerSpec, own: pd.DataFrame, plot: ggplot, cache: Cache
) -> Reference | None:
    """A layer with data of its own keeps to the grid of the plot's, if that has the features."""
    if spec.data is None or plot.data is None:
        return None
    whole = cache.read(plot.data)[0]
    has_features = all(name in whole or name not in own for names in spec.names for name in names)
    return Reference(whole) if has_features and whole is not own else None


def _of_reference(
    spec: LayerSpec, settings: Settings, plot: ggplot, parent: Study | None, cache: Cache
) -> Study:
    """A rug shows the reference data, or its own, with features of the kinds already drawn."""
    if spec.data is None and settings["reference"] is not None:
        frame = cache.read(settings["reference"], "reference=")[0]
    elif spec.data is None and parent is not None:
        frame = parent.reference.frame
    else:
        frame = cache.read(_data_of(spec, plot, parent, cache))[0]
    drawn = {f.name: f for features in (parent.feature_sets if parent else []) for f in features}

    def feature(name: Hashable) -> Feature:
        if name in drawn and parent and frame is parent.reference.frame:
            return drawn[name]
        require(name, frame.columns, "feature")
        is_level = (
            drawn[name].kind == "level"
            if name in drawn
            else settings.for_feature("categorical", name)
        )
        return Feature(name, frame[name], frame[name], categorical=bool(is_level))

    features = [tuple(map(feature, names)) for names in spec.names]
    rows = np.arange(len(frame))
    weights = parent.reference.weights if parent and frame is parent.reference.frame else None
    if weights is None and "weight" in spec.mapping:
        with suppress(PlotnineError):  # the reference data may lack them
            weights = _mapped_weights(spec, frame, plot)
    # Its own values of a column that at= sets would add colours and panels.
    whole = frame.drop(columns=list(spec.settings.get("at") or ()), errors="ignore")
    return Study(
        settings, frame, whole, rows, frame, weights, Reference(frame), [NO_MODEL], features, cache
    )
