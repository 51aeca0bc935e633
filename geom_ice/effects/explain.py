"""From a function's arguments to its result."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import product
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.examples import with_setup
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import group_codes, split_rows
from geom_ice._utils.messages import as_list, join_distinct, require
from geom_ice.calls.call import Call, Request
from geom_ice.calls.checks import open_function_call
from geom_ice.calls.features import feature_names
from geom_ice.effects.base.alignment import Task, compute_aligned
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.result import Dependence, Diagnostics
from geom_ice.models.model import Fitted
from geom_ice.settings.keywords import MODEL, Names

# A result does not keep these, since they may hold functions and frames.
NOT_KEPT = MODEL - {"observed"} | {"reference"}


class Arguments(NamedTuple):
    """What a function such as `pdp` was given."""

    model: Fitted
    data: UserFrame
    feature: Names
    settings: Mapping[str, Any]


@with_setup
def explain(
    statistic: Statistic,
    model: Fitted,
    data: UserFrame = None,
    feature: Names = None,
    **settings: object,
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
    {titanic}
    >>> class LikelyShare(Statistic):
    ...     name = "share above a half"
    ...     def compute(self, question):
    ...         return question.summarise(lambda curves, weights: (curves > 0.5).mean(axis=0))
    ...     def wording(self, quantity, settings):
    ...         return f"share with {quantity} > 0.5"
    >>> autoplot(explain(LikelyShare(), forest, titanic, "age", by="sex")).show()
    """
    if not isinstance(statistic, Statistic):
        raise TypeError(
            "explain() takes an instance of a Statistic first, as in explain(Mine(), model, data, "
            "'age'). To explain a model, use pdp(model, data, 'age') or plot_overview(model, data)."
        )
    if model is not None and not statistic.needs_model:
        raise TypeError(f"{statistic.name} needs no model. Pass None for it.")
    return compute_result("explain", statistic, Arguments(model, data, feature, settings))


def compute_result(caller: str, statistic: Statistic, arguments: Arguments) -> Dependence:
    """Compute a statistic for every model and feature."""
    start = perf_counter()
    request = Request(
        model=arguments.model,
        data=arguments.data,
        names=feature_names(arguments.feature, statistic.n_features),
        settings=arguments.settings,
        defaults=statistic.defaults,
        needs_model=statistic.needs_model,
        moves_feature=statistic.moves_feature,
    )
    call = open_function_call(caller, statistic.accepted_settings(), request)
    rows, frame = call.rows, call.rows.frame
    by = [] if call.settings["by"] is None else as_list(call.settings["by"])
    for name in by:
        require(name, frame.columns, "by")
    by = list(dict.fromkeys([*by, *call.rows.set_inputs]))
    groups = split_rows(group_codes(frame[by]))

    tasks = [
        Task(statistic, Question(call, source, features, groups))
        for source, features in product(call.sources, call.feature_sets)
    ]
    effects = compute_aligned(tasks).effects
    return Dependence(
        diagnostics=_diagnostics(call, effects, seconds=perf_counter() - start),
        statistic=statistic,
        effects=effects,
        settings=call.settings.replace(**dict.fromkeys(NOT_KEPT)),
        by=by,
        rows=replace(
            rows, full=rows.full[[]], frame=frame[[]], kind=None, vectors={}, without_vectors=None
        ),
        units=statistic.shape.describe_units(call, by, groups),
        reference=_reference_groups(call, [name for name in by if name not in rows.set_inputs]),
        other_inputs=call.sources[0].other_inputs(call.feature_sets[0]),
    )


def _reference_groups(call: Call, by: list[Hashable]) -> pd.DataFrame:
    """The `by` columns that the reference data has."""
    groups = call.reference.frame.filter(by).copy(deep=False)
    if call.settings["reference"] is None:
        for name in call.rows.vectors.keys() & by:
            groups[name] = call.rows.vectors[name].array
    return groups


def _diagnostics(call: Call, effects: list[Effect], seconds: float) -> Diagnostics:
    fits = dict.fromkeys(fit for source in call.models for fit in (*source.fits, *source.refits))
    logs = [fit.engine.log for fit in fits]
    return Diagnostics(
        rows=len(call.rows.frame),
        grid=sum(effect.prediction.shape[1] for effect in effects[: len(call.feature_sets)]),
        predictions=sum(log.predictions for log in logs),
        seconds=seconds,
        path=join_distinct(path for log in logs for path, _ in log.paths),
        reason=join_distinct(reason for log in logs for _, reason in log.paths),
        left_out=len(np.unique(np.concatenate([effect.left_out for effect in effects]))),
    )
