"""Friedman and Popescu's (2008) H statistic: how much of a joint effect is not a sum."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Any, Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import first_rows, group_codes
from geom_ice._utils.messages import as_list
from geom_ice._utils.progress import track
from geom_ice.analysis.ranking import drop_constant_keys
from geom_ice.calls.call import Call, Request
from geom_ice.calls.checks import open_function_call
from geom_ice.calls.features import FeatureNames, feature_names
from geom_ice.effects.base.question import Question
from geom_ice.engine.batches import Need
from geom_ice.features.feature import Feature
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import MODEL, SAMPLE, Keywords, Names
from geom_ice.settings.rules import NAMES

ACCEPTED = MODEL | SAMPLE | {"dummies", "weights", "per"}
N_PAIRED = 5  # the strongest features, whose pairs are computed unless some are named
MAX_ROWS = 5_000

Pair = tuple[Hashable, ...]


@documented(ACCEPTED)
def h_statistic(  # type: ignore[misc]  # `sample` has a default of its own here
    model: Fitted,
    data: UserFrame,
    features: Names = None,
    *,
    sample: int | None = 500,
    **settings: Unpack[Keywords],
) -> pd.DataFrame:
    """Measure how strongly features interact, overall and in pairs.

    Returns a frame of `feature`, `feature2` (missing on the overall rows, which come first), `h2`
    and `strength`. `h2` is the share of variance that is due to interaction; it can pass 1 for
    correlated features, and be large for features that hardly matter. So rows are sorted by
    `strength`, the interaction's standard deviation in the units of the prediction. With several
    models or outputs, there are also `model` or `output` columns.

    Parameters
    ----------
    features
        Column names, all of whose pairs are computed; or a list of pairs. By default every input
        gets an overall row, and the five strongest are paired.
    sample
        Use this many rows, at most 5,000. The work grows with its square.

    Examples
    --------
    {titanic}
    >>> pairs = h_statistic(forest, titanic, ["sex", "pclass", "age"]).dropna()
    >>> pairs["pair"] = pairs.feature + " and " + pairs.feature2
    >>> (ggplot(pairs, aes("pair", "strength")) + geom_col()).show()
    """
    names, pairs = _read_features(features)
    given = {**settings, "sample": sample}
    request = Request(model=model, data=data, names=names, settings=given)
    call = open_function_call("h_statistic", ACCEPTED, request)
    if len(call.rows.frame) > MAX_ROWS:
        raise ValueError(f"h_statistic() takes at most {MAX_ROWS:,} rows. Lower sample=.")
    n_features = len(call.features)
    n_pairs = math.comb(min(N_PAIRED, n_features), 2) if pairs is None else len(pairs)
    n_steps = len(call.sources) * (n_features + n_pairs)
    steps = track(_measure_all(call, pairs), n_steps, call.settings["progress"])
    table = drop_constant_keys(pd.DataFrame(chain.from_iterable(steps)))
    order = np.lexsort((-table["strength"].to_numpy(), table["feature2"].notna()))
    return table.iloc[order].reset_index(drop=True)


def _read_features(features: Names) -> tuple[FeatureNames | None, list[Pair] | None]:
    """Return the features and their pairs, or None where they are to be chosen."""
    if features is None:
        return None, None
    given = as_list(features)
    pairs = [tuple(pair) for pair in given if isinstance(pair, tuple | list)]
    if not pairs:
        NAMES.check("features", features)
        return feature_names(given), list(combinations(dict.fromkeys(given), 2))
    are_pairs = all(NAMES.holds(pair) and len(pair) == len(set(pair)) == 2 for pair in pairs)
    if len(pairs) < len(given) or not are_pairs:
        raise ValueError("features= takes column names, or pairs of two different names.")
    return feature_names([name for pair in pairs for name in pair]), pairs


def _measure_all(call: Call, pairs: list[Pair] | None) -> Iterator[list[dict[str, object]]]:
    """Yield the table's records for one feature or pair of one model at a time."""
    everyone = np.arange(len(call.rows.frame))
    questions = [Question(call, source, (), [everyone]) for source in call.sources]
    predictions = [q.estimator.mean(lambda fit: fit.as_observed(everyone)) for q in questions]
    is_usable = ~np.isnan(np.hstack(predictions)).any(axis=1)  # the same rows for every model
    for question, predicted in zip(questions, predictions, strict=True):
        weights = question.weights * is_usable
        rows = np.flatnonzero(weights)
        if not len(rows):
            raise ValueError(
                f"{question.source.name} predicts NaN for every row. Fill missing inputs."
            )
        sample = Sample(question, rows, weights[rows] / weights.sum(), predicted[rows])
        yield from _measure_model(sample, pairs)


@dataclass(frozen=True)
class Sample:
    """The rows that H is measured on, with weights that sum to 1 and one model's predictions."""

    question: Question
    rows: Array
    weights: Array
    predicted: Array

    def dependences(self, feature_sets: list[list[Feature]]) -> Iterator[tuple[Array, Array]]:
        """Yield the partial dependence at each row on each set, and on everything else."""
        distinct = [self._distinct_values(features) for features in feature_sets]
        self.question.source.plan(Need(points) for points, _ in distinct)
        for features, (points, codes) in zip(feature_sets, distinct, strict=True):
            yield self._dependence(features, points, codes)

    def _distinct_values(self, features: list[Feature]) -> tuple[pd.DataFrame, Array]:
        """The features' distinct values in the rows, and which of them each row has."""
        names = [column for feature in features for column in feature.columns]
        values = self.question.data[names].iloc[self.rows]
        codes = group_codes(values)
        return values.iloc[first_rows(codes)].reset_index(drop=True), codes

    def _dependence(
        self, features: list[Feature], points: pd.DataFrame, codes: Array
    ) -> tuple[Array, Array]:
        curves = self.question.estimator.mean(lambda fit: fit.curves(points).take(self.rows))
        if np.isnan(curves).any():
            raise ValueError(
                f"{self.question.source.name} predicts NaN when {features[0].name!r} is swapped "
                "between rows, so H is not defined. Drop or fill the rows that cause it."
            )
        on_features = np.tensordot(self.weights, curves, 1)[codes]
        return on_features, np.bincount(codes, self.weights) @ curves

    def records(self, pair: Pair, joint: Array, additive: Array) -> list[dict[str, Any]]:
        """Measure how far a joint effect is from the sum of its parts, for each output."""
        noise = (1e-13 * np.abs(self.predicted).max(axis=0)) ** 2  # rounding, over a few sums
        total, interaction = self._variance(joint), self._variance(joint - additive)
        interaction = np.where(interaction > noise, interaction, 0)
        h2 = interaction / np.where(total > noise, total, np.inf)
        return [
            {
                "model": self.question.source.name,
                "output": output.name,
                "feature": pair[0],
                "feature2": pair[1],
                "h2": h2[i],
                "strength": np.sqrt(interaction[i]),
            }
            for i, output in enumerate(self.question.outputs)
        ]

    def _variance(self, values: Array) -> Array:
        return self.weights @ (values - self.weights @ values) ** 2


def _measure_model(sample: Sample, pairs: list[Pair] | None) -> Iterator[list[dict[str, Any]]]:
    features = {feature.name: feature for feature in sample.question.call.features}
    main_effects, strengths = {}, {}
    singles = sample.dependences([[feature] for feature in features.values()])
    for name, (main_effect, rest) in zip(features, singles, strict=True):
        main_effects[name] = main_effect
        records = sample.records((name, None), sample.predicted, main_effect + rest)
        strengths[name] = sum(record["strength"] for record in records)
        yield records
    if pairs is None:
        strongest = sorted(features, key=strengths.__getitem__, reverse=True)[:N_PAIRED]
        pairs = list(combinations([name for name in features if name in strongest], 2))
    joints = sample.dependences([[features[first], features[second]] for first, second in pairs])
    for (first, second), (joint, _) in zip(pairs, joints, strict=True):
        yield sample.records((first, second), joint, main_effects[first] + main_effects[second])
