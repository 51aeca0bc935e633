"""Friedman and Popescu's (2008) H statistic: how much of a joint effect is not a sum."""

from collections.abc import Hashable, Iterator
from itertools import chain, combinations
from typing import Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import group_codes
from geom_ice._utils.messages import as_list
from geom_ice._utils.progress import track
from geom_ice.analysis.ranking import tidy
from geom_ice.calls.call import Study, feature_names
from geom_ice.calls.sources import NamedModel
from geom_ice.effects.base.bands import mean_of_fits
from geom_ice.effects.base.question import Question
from geom_ice.effects.explain import open_call
from geom_ice.engine.engine import Engine
from geom_ice.features.feature import Feature
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import MODEL, Keywords, Names
from geom_ice.settings.rules import NAMES

TAKEN = MODEL | {"dummies", "sample", "random_state", "weights", "per"}
STRONGEST = 5  # features whose pairs are computed unless some are named
MAX_ROWS = 5_000


@documented(TAKEN)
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
    and `strength`. `h2` is the share of variance that is due to interaction; it can be large for
    features that hardly matter, so rows are sorted by `strength`, the interaction's standard
    deviation in the units of the prediction. With several models or outputs, there are also
    `model` or `output` columns.

    Parameters
    ----------
    features
        Column names, all of whose pairs are computed; or a list of pairs. By default every input
        gets an overall row, and the five strongest are paired.
    sample
        Use this many rows, at most 5,000. The work grows with its square.

    Examples
    --------
    {setup}
    >>> pairs = h_statistic(forest, titanic, ["sex", "pclass", "age"]).dropna()
    >>> pairs["pair"] = pairs.feature + " and " + pairs.feature2
    >>> (ggplot(pairs, aes("pair", "strength")) + geom_col()).show()

    On a frame small enough to check by hand:

    >>> import pandas as pd
    >>> data = pd.DataFrame({"x": [-1, -1, 1, 1], "z": [-1, 1, -1, 1]})
    >>> h_statistic(lambda d: d.x + d.x * d.z, data)[["h2", "strength"]].iloc[-1].tolist()
    [0.5, 1.0]
    """
    given = [] if features is None else as_list(features)
    pairs = [tuple(pair) for pair in given if isinstance(pair, tuple | list)]
    if pairs and (
        len(pairs) < len(given)
        or not all(NAMES.holds(p) and len(p) == len(set(p)) == 2 for p in pairs)
    ):
        raise ValueError("features= takes column names, or pairs of two different names.")
    if not pairs and features is not None:
        NAMES.check("features", features)
    names = list(dict.fromkeys([name for pair in pairs for name in pair] or given))
    asked = feature_names(names, 1) if names else None
    study = open_call("h_statistic", TAKEN, model, data, asked, {**settings, "sample": sample})
    if len(study.frame) > MAX_ROWS:
        raise ValueError(f"h_statistic() takes at most {MAX_ROWS:,} rows. Lower sample=.")
    pairs = pairs or list(combinations(names, 2))

    def by_model() -> Iterator[list[tuple[Hashable, ...]]]:
        predicted = {model: _as_observed(study, model) for model in study.models}
        usable = ~np.isnan(np.hstack([*predicted.values()])).any(axis=1)  # the same for every model
        for model, own in predicted.items():
            yield _records(study, model, own, usable, pairs, choose=not names)

    records = list(chain(*track(by_model(), len(study.models), study.settings["progress"])))
    frame = tidy(records, ["feature", "feature2", "h2", "strength"])
    order = np.lexsort((-frame["strength"].to_numpy(), frame["feature2"].notna()))
    return frame.iloc[order].reset_index(drop=True)


def _as_observed(study: Study, model: NamedModel) -> Array:
    return mean_of_fits(model, lambda engine: engine.as_observed(np.arange(len(study.frame))))


def _records(
    study: Study,
    model: NamedModel,
    predicted: Array,
    usable: Array,
    pairs: list[tuple[Hashable, ...]],
    choose: bool,
) -> list[tuple[Hashable, ...]]:
    features = {feature.name: feature for (feature,) in study.feature_sets}
    question = study.question(model, ())
    weights = question.weights * usable
    rows = np.flatnonzero(weights)
    if not len(rows):
        raise ValueError(f"{model.name} predicts NaN for every row. Fill missing inputs.")
    weights, predicted = weights[rows] / weights.sum(), predicted[rows]
    noise = (1e-11 * np.abs(predicted).max(axis=0)) ** 2

    def measure(whole: Array, *parts: Array) -> Array:
        """H squared and strength, as (2, outputs)."""
        spread, rest = (weights @ (x - weights @ x) ** 2 for x in (whole, whole - sum(parts)))
        rest = np.where(rest > noise, rest, 0)
        return np.array([rest / np.where(spread > noise, spread, np.inf), np.sqrt(rest)])

    results: dict[tuple[Hashable, ...], Array] = {}
    alone: dict[Hashable, Array] = {}

    def add_single(name: Hashable) -> None:
        alone[name], others = _dependence(question, [features[name]], rows, weights)
        results[name, None] = measure(predicted, alone[name], others)

    def add_pair(pair: tuple[Hashable, ...]) -> None:
        joint, _ = _dependence(question, [features[name] for name in pair], rows, weights)
        results[pair] = measure(joint, *(alone[name] for name in pair))

    list(track(map(add_single, features), 2 * len(features), None))
    if choose:
        ranked = sorted(features, key=lambda name: -results[name, None][1].sum())
        pairs = list(combinations([name for name in features if name in ranked[:STRONGEST]], 2))
    list(map(add_pair, pairs))
    return [
        (model.name, output.name, *names, *values)
        for names, result in results.items()
        for output, values in zip(model.outputs, result.T, strict=True)
    ]


def _dependence(
    question: Question, features: list[Feature], rows: Array, weights: Array
) -> tuple[Array, Array]:
    """At each row, the partial dependence on the features, and that on everything else."""
    columns = question.data[[column for feature in features for column in feature.columns]].iloc[
        rows
    ]
    codes = group_codes(columns)
    points = columns.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True)

    def curves(engine: Engine) -> Array:
        return question.curves(engine, points).take(rows)

    table = question.estimate(curves)["prediction"]
    if np.isnan(table).any():
        raise ValueError(
            f"{question.model.name} predicts NaN when {features[0].name!r} is swapped between "
            "rows, so H is not defined. Drop or fill the rows that cause it."
        )
    return np.tensordot(weights, table, 1)[codes], np.bincount(codes, weights) @ table
