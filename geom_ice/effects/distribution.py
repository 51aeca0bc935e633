"""Where the rows lie along a feature: what a rug shows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes, ordered_levels
from geom_ice._utils.groups import totals_by_code
from geom_ice._utils.quantiles import spread_positions
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.statistic import Statistic
from geom_ice.features.bins import mean_bins
from geom_ice.features.feature import Feature

MAX_TICKS = 2_000


class Distribution(Statistic):
    """Each group's rows, or weight, at each value. Many values share the nearest tick."""

    name = "distribution"
    settings = frozenset({"weights"})
    needs_model = False
    geoms = ("feature_rug", "feature_rug")

    def compute(self, question: Question) -> Effect:
        (feature,) = question.features
        values, codes = _levels(feature) if feature.kind == "level" else _ticks(feature)
        return _count(question, values, codes)


class BinCounts(Distribution):
    """The same in the bins of an M-plot. A bin that is an interval has a point at each end."""

    def compute(self, question: Question) -> Effect:
        (feature,) = question.features
        if feature.kind == "level":
            return super().compute(question)
        in_reference = Feature(feature.name, feature.reference, feature.reference, feature.weights)
        bins = mean_bins(in_reference, question.call.bin_rule(feature), question.given_weights)
        effect = _count(question, bins.values, bins.codes)
        if bins.intervals is None:
            return effect
        ends = feature.values(bins.intervals.ravel())
        bin_of_point = np.arange(len(bins.intervals)).repeat(2)
        if bins.values.hasnans:  # the last bin is "missing", which has one point
            ends = feature.with_missing(ends)
            bin_of_point = np.r_[bin_of_point, len(bins.intervals)]
        effect = effect.take_values(0, bin_of_point)
        numbers = np.broadcast_to(bin_of_point[:, None], effect.prediction.shape)
        return replace(effect, axes=(ends,), columns=effect.columns | {"bin": numbers})


def _count(question: Question, values: pd.Series, codes: Array) -> Effect:
    """`codes` has each row's position among the values, or -1."""
    slots = codes + 1

    def totals(weights: Array | None) -> Array:
        sums = [totals_by_code(slots, rows, weights, len(values) + 1) for rows in question.groups]
        return np.array(sums)[:, 1:, None]

    n_rows = totals(None)
    weight = n_rows if question.given_weights is None else totals(question.given_weights)
    columns = {"prediction": np.where(weight > 0, weight, np.nan), "n": n_rows, "weight": weight}
    return question.effect((values,), columns)


def _levels(feature: Feature) -> tuple[pd.Series, Array]:
    levels = ordered_levels(feature.reference)
    if feature.reference.isna().any():
        levels = feature.with_missing(levels)
    return levels, level_codes(feature.reference, levels)


def _ticks(feature: Feature) -> tuple[pd.Series, Array]:
    numbers = feature.numbers(feature.reference)
    ticks = feature.distribution[0]
    if len(ticks) > MAX_TICKS:
        ticks = ticks[spread_positions(ticks, MAX_TICKS)]
    nearest = np.searchsorted((ticks[1:] + ticks[:-1]) / 2, numbers)
    codes, values = np.where(np.isfinite(numbers), nearest, -1), feature.values(ticks)
    if np.isnan(numbers).any():
        codes[np.isnan(numbers)], values = len(values), feature.with_missing(values)
    return values, codes


DISTRIBUTION = Distribution()
