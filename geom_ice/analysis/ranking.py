"""Which features move the predictions, and for which of them the rows disagree."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice._utils.frames import UserFrame
from geom_ice.calls.call import Call, Request
from geom_ice.calls.checks import open_function_call
from geom_ice.calls.features import names_or_all
from geom_ice.calls.sources import Fit, ModelSource
from geom_ice.effects.base.alignment import Task, compute_aligned
from geom_ice.effects.base.bands import FitResult
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.engine.batches import Need
from geom_ice.features.feature import MAX_LEVELS, Feature
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import FEATURE, GRID, MODEL, SAMPLE, Keywords, Names

ACCEPTED = MODEL | FEATURE | SAMPLE | GRID | {"weights", "per"}
N_COMMONEST = 100  # levels that stand for a feature with more than a grid may have


@documented(ACCEPTED)
def rank_features(
    model: Fitted, data: UserFrame, features: Names = None, **settings: Unpack[Keywords]
) -> pd.DataFrame:
    """Rank features by how much their partial dependence varies over the data.

    Returns a frame, most important first, of `feature`; `importance`, the standard deviation of
    the PDP; and `heterogeneity`, that of the centred ICE curves around it. Both are in the units
    of the prediction, and each grid point counts by the reference rows nearest to it. Being
    missing counts as one of a feature's values, if the model predicts it. With several models or
    outputs, there are also `model` or `output` columns. A feature with over 1,000 levels is ranked
    by its 100 commonest.

    Parameters
    ----------
    features
        The features to rank. By default all of the model's inputs.

    Examples
    --------
    {titanic}
    >>> ranks = rank_features(forest, titanic)
    >>> (
    ...     ggplot(ranks, aes("reorder(feature, importance)", "importance"))
    ...     + geom_col()
    ...     + coord_flip()
    ...     + labs(x="")
    ... ).show()
    """
    request = Request(model=model, data=data, names=names_or_all(features), settings=settings)
    return ranking(open_function_call("rank_features", ACCEPTED, request))


def ranking(call: Call, importance_only: bool = False) -> pd.DataFrame:
    """Compute the table of `rank_features`. Importance alone needs only means, which is faster."""
    everyone = [np.arange(len(call.rows.frame))]
    tasks = [
        Task(Variation(importance_only), Question(call, source, features, everyone))
        for source, features in product(call.sources, call.feature_sets)
    ]
    records = [
        {
            "model": effect.model,
            "output": output.name,
            "feature": effect.features[0].name,
            "importance": effect.prediction[0, 0, i],
            "heterogeneity": effect.columns["heterogeneity"][0, 0, i],
        }
        for effect in compute_aligned(tasks).effects
        for i, output in enumerate(effect.outputs)
    ]
    table = drop_constant_keys(pd.DataFrame(records))
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def drop_constant_keys(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns `model` and `output` from a table, unless they vary."""
    return table.drop(columns=[key for key in ("model", "output") if table[key].nunique() < 2])


def by_rank(call: Call, ranks: pd.DataFrame) -> list[Feature]:
    """List the features that vary, by their greatest importance for any model or output."""
    if call.sources[0].has_own_units:  # then each output's most important feature counts as 1
        shares = ranks["importance"] / ranks.groupby("output")["importance"].transform("max")
        ranks = ranks.iloc[np.argsort(-shares, kind="stable")]
    varying = {feature.name: feature for feature in call.features if feature.varies}
    return [varying[name] for name in ranks["feature"].unique() if name in varying]


def most_important(call: Call, top: int) -> dict[Feature, float]:
    """Rank the features that vary, and return the first few with their importance."""
    if not any(feature.varies for feature in call.features):
        raise ValueError("No input of the model varies in the data. Pass more rows or reference=.")
    ranks = ranking(call, importance_only=True)
    greatest = dict(zip(ranks["feature"][::-1], ranks["importance"][::-1], strict=True))
    # A function is sent every column, but the target that it does not read is no feature.
    unread = {call.settings["observed"]} & {name for name in greatest if not greatest[name]}
    features = [feature for feature in by_rank(call, ranks) if feature.name not in unread]
    return {feature: greatest[feature.name] for feature in features[:top]}


@dataclass(frozen=True)
class Variation(Statistic):
    """A feature's importance and heterogeneity. Its effect has one point, which holds both."""

    name = "ranking"
    importance_only: bool

    def compute(self, question: Question) -> Effect:
        (feature,), grid = question.features, question.cached(_grid)
        if grid is not None:
            compute_fit = partial(self._deviations, question, grid)
            columns, unpredicted = question.estimator.nonlinear(compute_fit)
            question, deviations = question.without_unpredicted(unpredicted), columns["prediction"]
        else:
            deviations = np.zeros((2, len(question.outputs)))
        importance, heterogeneity = deviations[:, None, None]
        columns = {"prediction": importance, "heterogeneity": heterogeneity}
        return question.effect((feature.reference.iloc[:1],), columns)

    def need(self, question: Question) -> Need | None:
        return None if question.cached(_grid) is None else Need(question.cached(_points))

    def _deviations(self, question: Question, grid: pd.Series, fit: Fit) -> FitResult:
        """The standard deviations of the PDP and of the centred curves, as (2, outputs)."""
        (feature,), weights = question.features, question.given_weights
        shares = _nearest_shares(feature, grid)

        def center(curves: Array) -> Array:
            curves = curves - curves[:, :1]  # so that a flat curve becomes exactly zero
            return curves - (shares @ curves)[:, None]

        curves = fit.curves(question.cached(_points))
        if self.importance_only:
            (mean,) = center(curves.means(question.groups, weights))
            variance = np.full_like(mean, np.nan)
        else:
            (mean,), (variance,) = curves.moments(question.groups, weights, center)
        unpredicted = question.rows[curves.has_nan(question.rows)]
        return FitResult(np.sqrt([shares @ mean**2, shares @ variance]), unpredicted)


def _grid(question: Question) -> pd.Series | None:
    """The values to move a feature over, or None if that would change nothing."""
    (feature,), source = question.features, question.source
    assert isinstance(source, ModelSource)
    if not feature.varies or set(feature.columns).isdisjoint(source.model.required_columns):
        return None
    has_all_levels = feature.kind == "level" and question.setting("grid", feature) is None
    if has_all_levels and len(feature.all_levels) > MAX_LEVELS:
        return feature.most_common(N_COMMONEST)
    rule = question.call.grid_rule(feature)
    # Importance is over all of the data, so the grid does not end before the tails.
    grid = question.source.grid(
        feature, rule if rule.has_range else replace(rule, quantiles=(0, 1))
    )
    add_missing = feature.kind != "level" and question.call.predicts_missing(feature)
    return feature.with_missing(grid) if add_missing else grid


def _points(question: Question) -> pd.DataFrame:
    return question.features[0].points(question.cached(_grid))


def _nearest_shares(feature: Feature, grid: pd.Series) -> Array:
    """The share of the reference data that lies nearest to each grid point."""
    values = feature.reference
    if feature.kind == "level":
        nearest = level_codes(values, grid)
    else:
        places, numbers = feature.numbers(grid), feature.numbers(values)
        present = places[~np.isnan(places)]
        nearest = np.searchsorted((present[1:] + present[:-1]) / 2, numbers)
        nearest[np.isnan(numbers)] = len(present) if len(present) < len(grid) else -1
    totals = np.bincount(nearest + 1, feature.weights, len(grid) + 1)[1:]
    return totals / totals.sum() if totals.any() else np.full(len(grid), 1 / len(grid))
