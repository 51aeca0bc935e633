"""Where the rows lie along a feature: what a rug shows."""

from collections.abc import Set
from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes, sorted_levels
from geom_ice._utils.groups import totals_by_code
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.features.bins import row_bins
from geom_ice.features.feature import Feature
from geom_ice.settings.values import Settings

MOST_TICKS = 2_000


class Distribution(Statistic):
    """Each group's rows, or weight, at each value. Many values share the nearest tick."""

    name = "distribution"
    needs_model = False
    is_marginal = True
    geoms = ("feature_rug", "feature_rug")

    def takes(self) -> Set[str]:
        return {"reference", "categorical", "labels"}

    def compute(self, question: Question) -> Effect:
        (feature,) = question.features
        values, codes = _levels(feature) if feature.kind == "level" else _ticks(feature)
        return _counted(question, values, codes)

    def series(self, settings: Settings) -> dict[str, str | None]:
        return {"prediction": None}


class Volume(Distribution):
    """The same in the bins of an M-plot. A bin that is a stretch has a point at each end."""

    def compute(self, question: Question) -> Effect:
        (feature,) = question.features
        if feature.kind == "level":
            return super().compute(question)
        of_reference = Feature(feature.name, feature.reference, feature.reference, feature.weights)
        bins = row_bins(question, of_reference)
        effect = _counted(question, bins.values, bins.of_row)
        if bins.spans is None:
            return effect
        count = len(bins.spans)
        numbers = np.r_[np.arange(count).repeat(2), np.arange(count, len(bins.values))]
        ends = feature.values(bins.spans.ravel())
        effect = effect.along(0, numbers)
        of_point = np.broadcast_to(numbers[:, None], effect.prediction.shape)
        axis = feature.with_missing(ends) if len(bins.values) > count else ends
        return replace(effect, axes=(axis,), columns=effect.columns | {"bin": of_point})


def _counted(question: Question, values: pd.Series, codes: Array) -> Effect:
    """`codes` has each row's position among the values, or -1."""
    slots = codes + 1

    def totals(weights: Array | None) -> Array:
        sums = [totals_by_code(slots, rows, weights, len(values) + 1) for rows in question.groups]
        return np.array(sums)[:, 1:, None]

    rows = totals(None)
    n = totals(question.weights) if question.is_weighted else rows
    columns = {"prediction": np.where(n > 0, n, np.nan), "n": n, "rows": rows}
    return question.effect((values,), columns)


def _levels(feature: Feature) -> tuple[pd.Series, Array]:
    levels = sorted_levels(feature.reference)
    if feature.reference.isna().any():
        levels = feature.with_missing(levels)
    return levels, level_codes(feature.reference, levels)


def _ticks(feature: Feature) -> tuple[pd.Series, Array]:
    numbers = feature.numbers(feature.reference)
    ticks = feature.distribution[0]
    if len(ticks) > MOST_TICKS:
        # Even steps in rank serve the bulk, and even steps in value the tails.
        by_rank = np.linspace(0, len(ticks) - 1, MOST_TICKS // 2).astype(int)
        by_value = np.searchsorted(ticks, np.linspace(ticks[0], ticks[-1], MOST_TICKS // 2))
        ticks = ticks[np.union1d(by_rank, by_value)]
    nearest = np.searchsorted((ticks[1:] + ticks[:-1]) / 2, numbers)
    codes, values = np.where(np.isfinite(numbers), nearest, -1), feature.values(ticks)
    if np.isnan(numbers).any():
        codes[np.isnan(numbers)], values = len(values), feature.with_missing(values)
    return values, codes


DISTRIBUTION = Distribution()
