"""The one way from a function's arguments to its result."""

from collections.abc import Collection, Mapping
from itertools import product
from time import perf_counter

import numpy as np

from geom_ice._utils.examples import with_setup
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import group_codes, split_rows
from geom_ice._utils.messages import as_list, either, require
from geom_ice.calls.cache import Cache
from geom_ice.calls.call import (
    FeatureNames,
    Study,
    check_labels,
    feature_names,
    open_study,
    read_weights,
)
from geom_ice.calls.sources import NO_MODEL
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.result import Dependence, Diagnostics
from geom_ice.models.model import Fitted
from geom_ice.settings.keywords import MODEL, SETTINGS, Names
from geom_ice.settings.values import Settings, check_names, check_values

NOT_KEPT = MODEL - {"observed"} | {"reference"}  # they may hold functions and frames


@with_setup
def explain(
    statistic: Statistic, model: Fitted, data: UserFrame, feature: Names, **settings: object
) -> Dependence:
    """Compute a statistic of your own, as `pdp` computes partial dependence.

    Parameters
    ----------
    statistic : Statistic
        An instance of a subclass of `Statistic`.
    model : model
        As for `pdp`; or None, if the statistic needs no model.
    data : DataFrame
        The rows to explain.
    feature : Hashable | list[Hashable]
        A column name, or a list of them; for a statistic of a pair, its two names.
    settings
        Those that the statistic takes.

    Examples
    --------
    {setup}
    >>> class Least(Statistic):
    ...     name = "least"
    ...     def compute(self, question):
    ...         return question.summarise(lambda curves, weights: curves.min(axis=0))
    ...     def wording(self, quantity, settings):
    ...         return f"least {quantity}"
    >>> autoplot(explain(Least(), forest, titanic, "age", by="sex")).show()
    """
    if not isinstance(statistic, Statistic):
        raise TypeError(
            "explain() takes an instance first, as in explain(Mine(), model, data, 'age')."
        )
    return compute_result("explain", statistic, model, data, feature, settings)


def compute_result(
    caller: str,
    statistic: Statistic,
    model: Fitted,
    data: UserFrame,
    feature: Names,
    given: Mapping[str, object],
) -> Dependence:
    """Compute a statistic for every model and feature."""
    began = perf_counter()
    if not statistic.needs_model:
        if model is not None:
            raise TypeError(f"{statistic.name} needs no model. Pass None for it.")
        model = NO_MODEL
    names = feature_names(feature, statistic.n_features)
    study = open_call(
        caller,
        statistic.takes(),
        model,
        data,
        names,
        given,
        statistic.defaults,
        statistic.moves_feature,
    )
    by = [] if given.get("by") is None else list(dict.fromkeys(as_list(given["by"])))
    for name in by:
        require(name, study.frame.columns, "by")
    at = list(study.settings["at"] or {})
    by = list(dict.fromkeys(by + at))
    check_labels(study.settings["labels"], [study])
    groups = split_rows(group_codes(study.frame[by]))
    asked = list(product(study.models, study.feature_sets, [groups]))
    effects = study.cache.until_agreed(lambda: list(study.compute_all(statistic, asked)))
    log = study.cache.log
    diagnostics = Diagnostics(
        rows=len(study.frame),
        grid=sum(effect.prediction.shape[1] for effect in effects[: len(names)]),
        predictions=log.predictions,
        seconds=perf_counter() - began,
        path=either(path for path, _ in log.paths),
        reason=either(reason for _, reason in log.paths),
        left_out=len(np.unique(np.concatenate([effect.left_out for effect in effects]))),
    )
    others = []
    if not statistic.per_row:
        units = study.frame[by].iloc[[group[0] for group in groups]].reset_index(drop=True)
    else:
        if statistic.needs_model:
            features = study.feature_sets[0]
            others = study.question(study.models[0], features).other_inputs(features)
        moved = [column for own in study.feature_sets for f in own for column in f.columns]
        units = study.frame[list(dict.fromkeys(by + others + moved))]
    kept = study.settings.replace(**dict.fromkeys(NOT_KEPT))
    reference = study.reference.frame.filter([name for name in by if name not in at])
    rows = study.whole.index, study.rows, study.weights
    return Dependence(diagnostics, statistic, effects, kept, by, units, reference, *rows, others)


def open_call(
    caller: str,
    taken: Collection[str],
    model: Fitted,
    data: UserFrame,
    names: FeatureNames | None,
    given: Mapping[str, object],
    defaults: Mapping[str, object] | None = None,
    moves_feature: bool = True,
) -> Study:
    """Check a function's arguments."""
    if hasattr(model, "columns") and hasattr(model, "shape") and not hasattr(data, "columns"):
        raise TypeError(f"The model comes first: {caller}(model, data, ...).")
    check_names(given, taken, SETTINGS, f"{caller}()")
    check_values(given)
    cache, weights = Cache(), None
    if (name := given.get("weights")) is not None:
        frame = cache.read(data)[0]
        require(name, frame.columns, "weights")
        weights = read_weights(frame[name])
    return open_study(
        model, data, names, Settings(given, defaults), weights, cache, None, moves_feature
    )
