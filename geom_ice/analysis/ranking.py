"""Which features move the predictions, and for which of them the rows disagree."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, product
from typing import Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, with_levels
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.progress import track
from geom_ice.calls.call import Study, feature_names
from geom_ice.calls.sources import NamedModel
from geom_ice.effects.base.effect import Features
from geom_ice.effects.base.question import Question
from geom_ice.effects.explain import open_call
from geom_ice.engine.engine import Engine
from geom_ice.features.feature import MAX_LEVELS, Feature
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import FEATURE, GRID, MODEL, SAMPLE, Keywords, Names

TAKEN = MODEL | FEATURE | SAMPLE | GRID | {"weights", "per"}
LEVELS_OF_MANY = 100  # that stand for a feature with more than a grid may have


@documented(TAKEN)
def rank_features(
    model: Fitted, data: UserFrame, features: Names = None, **settings: Unpack[Keywords]
) -> pd.DataFrame:
    """Rank features by how much their partial dependence varies over the data.

    Returns a frame, most important first, of `feature`; `importance`, the standard deviation of
    the PDP; and `heterogeneity`, that of the centred ICE curves around it. Both are in the units
    of the prediction, and each grid point counts by the rows nearest to it. Being missing counts
    as one of a feature's values, if the model predicts it. With several models or outputs,
    there are also `model` or `output` columns. A feature with over 1,000 levels is ranked by its
    100 commonest.

    Parameters
    ----------
    features
        The features to rank. By default all of the model's inputs.

    Examples
    --------
    {setup}
    >>> ranks = rank_features(forest, titanic)
    >>> (
    ...     ggplot(ranks, aes("reorder(feature, importance)", "importance"))
    ...     + geom_col()
    ...     + coord_flip()
    ...     + labs(x="")
    ... ).show()

    On a frame small enough to check by hand:

    >>> import pandas as pd
    >>> data = pd.DataFrame({"x": [0, 0, 2, 2], "z": [-1, 1, -1, 1]})
    >>> rank_features(lambda d: 3 * d.x + d.x * d.z, data)
      feature  importance  heterogeneity
    0       x         3.0            1.0
    1       z         1.0            1.0
    """
    names = None if features is None else feature_names(features, 1)
    return ranking(open_call("rank_features", TAKEN, model, data, names, settings))


def ranking(study: Study, importance_only: bool = False) -> pd.DataFrame:
    """The table of `rank_features`. Importance alone takes only means, which can be far faster."""

    def measure(pair: tuple[NamedModel, Features]) -> list[tuple[object, ...]]:
        model, (feature,) = pair
        compute = partial(_spreads, counts_missing(study, feature), importance_only)
        spreads = study.answer("ranking", study.question(model, (feature,)), compute)
        by_output = zip(model.outputs, spreads.T, strict=True)
        return [(model.name, output.name, feature.name, *own) for output, own in by_output]

    pairs, progress = list(product(study.models, study.feature_sets)), study.settings["progress"]
    records = study.cache.until_agreed(
        lambda: list(chain(*track(map(measure, pairs), len(pairs), progress)))
    )
    return tidy(records, ["feature", "importance", "heterogeneity"]).sort_values(
        "importance", ascending=False, kind="stable", ignore_index=True
    )


def tidy(
    records: list[tuple[object, ...]], columns: list[str], as_given: Sequence[str] = ()
) -> pd.DataFrame:
    """A frame of records that start with model and output, which are kept only if they vary.

    The columns `as_given` hold labels, which a gap beside them must not turn into floats.
    """
    frame = pd.DataFrame(records, columns=["model", "output", *columns])
    for name in as_given:
        if frame[name].hasnans:
            frame[name] = pd.Series([own[2 + columns.index(name)] for own in records], dtype=object)
    return frame.drop(columns=[key for key in ("model", "output") if frame[key].nunique() < 2])


def counts_missing(study: Study, feature: Feature) -> bool:
    """Whether being missing is part of a number's effect: it occurs, and the models predict it."""
    gaps = np.flatnonzero(feature.own.isna())[:20]
    is_chosen = study.settings.for_feature("missing", feature.name) is not None
    if feature.kind == "level" or not len(gaps) or is_chosen:
        return False
    try:
        return not any(np.isnan(m.engines[0].as_observed(gaps)).all() for m in study.models)
    except ValueError:  # the model refuses missing values
        return False


def _spreads(with_missing: bool, importance_only: bool, question: Question) -> Array:
    """Importance and heterogeneity, as (2, outputs)."""
    (feature,), weights = question.features, question.given_weights
    if not feature.varies or not set(feature.columns) & set(question.model.adapter.needs):
        return np.zeros((2, len(question.outputs)))
    is_default = feature.kind == "level" and question.setting("grid", feature) is None
    if is_default and len(feature.all_levels) > MAX_LEVELS:
        grid = feature.commonest(LEVELS_OF_MANY)
    else:
        (grid,) = question.grids()
    if with_missing:
        grid = feature.with_missing(grid)
    mass = _mass(feature, grid, weights)

    def spreads(engine: Engine) -> Array:
        curves = question.curves(engine, feature.points(grid))
        if importance_only:
            (mean,) = _centred(mass, curves.means(question.groups, weights))
            variance = np.full_like(mean, np.nan)
        else:
            (mean,), (variance,) = curves.moments(question.groups, weights, partial(_centred, mass))
        question.leave_out(question.groups[0][curves.lacks(question.groups[0])])
        if np.isnan(mean).all():
            raise ValueError(
                f"{question.model.name} predicts NaN for every row somewhere on the grid of "
                f"{feature.name!r}. Fill missing inputs, or choose others with features=."
            )
        return np.sqrt([mass @ mean**2, mass @ variance])

    return question.estimate(spreads)["prediction"]


def _centred(mass: Array, curves: Array) -> Array:
    curves = curves - curves[:, :1]  # a flat curve becomes exactly zero
    return curves - (mass @ curves)[:, None]


def _mass(feature: Feature, grid: pd.Series, weights: Array | None) -> Array:
    """The share of the rows that lie nearest to each grid point."""
    present = grid.dropna()
    if feature.kind == "level":
        nearest = with_levels(feature.own, present.tolist()).codes.astype(int)
    else:
        places = feature.numbers(present)
        nearest = np.searchsorted((places[1:] + places[:-1]) / 2, feature.numbers(feature.own))
    nearest[feature.own.isna()] = len(present) if len(present) < len(grid) else -1
    totals = np.bincount(nearest + 1, weights, len(grid) + 1)[1:]
    return totals / totals.sum() if totals.any() else np.full(len(grid), 1 / len(grid))


def most_important(study: Study, top: int) -> list[Feature]:
    """The first few of `varying_by_rank`."""
    if not any(feature.varies for (feature,) in study.feature_sets):
        raise ValueError("No input of the model varies in the data. Pass more rows or reference=.")
    return varying_by_rank(study, ranking(study, importance_only=True))[:top]


def varying_by_rank(study: Study, ranks: pd.DataFrame) -> list[Feature]:
    """The features that vary, by their greatest importance for any model or output."""
    varying = {feature.name: feature for (feature,) in study.feature_sets if feature.varies}
    return [varying[name] for name in ranks["feature"].unique() if name in varying]
