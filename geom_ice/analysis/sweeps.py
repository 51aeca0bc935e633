"""Moves each feature of one row over its whole range, and finds where a threshold is crossed.

Every step sends the cells of all features to the model together.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice._utils.quantiles import order_statistics
from geom_ice.analysis.ranking import N_COMMONEST
from geom_ice.calls.call import Call
from geom_ice.calls.sources import ModelSource
from geom_ice.effects.base.question import Question
from geom_ice.engine.batches import Cells, apply_together
from geom_ice.features.feature import MAX_LEVELS, Feature
from geom_ice.features.grids import grid_range
from geom_ice.features.splits import find_splits
from geom_ice.features.support import MIN_SUPPORT
from geom_ice.settings.rules import Rule, is_number

N_POINTS = 200
N_SUBDIVISIONS = 64  # of the gap that holds a crossing, in each round
# The rounds for a smooth model leave a gap of about 1e-7 of the grid's, so that rounding cannot
# put the result on the wrong side. Those for trees go on until two values are adjacent.
N_SMOOTH_ROUNDS, N_TREE_ROUNDS = 4, 12


@dataclass(frozen=True, eq=False)
class Sweep:
    """One output of the row along one feature. `crossing` is NaN if there is none."""

    question: Question
    feature: Feature
    output: int
    prediction: float  # of the row as it is
    grid: pd.Series
    curve: Array
    is_allowed: Array  # whether each point has a prediction and, with `fade=True`, is realistic
    crossing: Any = np.nan

    @cached_property
    def offsets(self) -> Array:
        """How far each point is from the row's value, with a sign if the values have an order."""
        feature = self.feature
        if feature.kind != "level":
            return np.nan_to_num(feature.numbers(self.grid) - _origin(feature), nan=0)
        codes = level_codes(self.grid, feature.all_levels)
        (row_code,) = level_codes(feature.column, feature.all_levels)
        if feature.is_ordered and row_code >= 0:
            return np.where(codes < 0, np.inf, codes - row_code)
        weights = np.r_[feature.level_weights, 0][codes]
        return np.where(codes == row_code, 0, 1 + weights.max() - weights)

    @property
    def by_distance(self) -> Array:
        """The positions of the allowed points, the nearest first."""
        order = np.argsort(np.abs(self.offsets), kind="stable")
        return order[self.is_allowed[order]]

    def has_crossed(self, predictions: Array, threshold: float) -> Array:
        """Whether predictions are on the other side of a threshold from the row's own."""
        return (predictions > threshold) != (self.prediction > threshold)


def sweep_row(call: Call, threshold: float | None, *, skip_constant: bool) -> list[Sweep]:
    """Sweep every feature of a call's one row, for each model and output."""
    if threshold is not None:
        Rule(is_number, "a number").check("threshold", threshold)
    features = [feature for feature in call.features if feature.varies or not skip_constant]
    if not features:
        raise ValueError("No input of the model varies in reference. Pass the training data.")
    by_model = (_sweep_model(call, source, features, threshold) for source in call.models)
    return list(chain.from_iterable(by_model))


def _sweep_model(
    call: Call, source: ModelSource, features: list[Feature], threshold: float | None
) -> list[Sweep]:
    question = Question(call, source, (), [np.arange(1)])
    (predictions,) = question.estimator.mean(lambda fit: fit.as_observed(question.rows))
    if np.isnan(predictions).any():
        raise ValueError(f"{source.name} predicts NaN for the row. Fill its missing inputs.")
    numbers = {f: _regular_numbers(call, source, f) for f in features if f.kind != "level"}
    splits = _splits(call, source, numbers)
    grids = [
        feature.values(np.union1d(numbers[feature], splits.get(feature, [])))
        if feature in numbers
        else _levels(call, source, feature)
        for feature in features
    ]
    grids = list(map(_with_rows_value, grids, features))
    sweeps = []
    for feature, grid, curves in zip(
        features, grids, predict_grids(question, features, grids), strict=True
    ):
        is_allowed = _is_allowed(question, feature, grid, curves)
        for i, prediction in enumerate(predictions):
            sweeps.append(Sweep(question, feature, i, prediction, grid, curves[:, i], is_allowed))
    if threshold is None:
        return sweeps
    return _with_crossings(sweeps, threshold, N_TREE_ROUNDS if splits else N_SMOOTH_ROUNDS)


def _origin(feature: Feature) -> float:
    """Return the row's value as a number, or else the median."""
    (number,) = feature.numbers(feature.column)
    return number if np.isfinite(number) else order_statistics(*feature.distribution, [0.5])[0]


def _regular_numbers(call: Call, source: ModelSource, feature: Feature) -> Array:
    """Return a grid over the whole range, and the value that the search starts from."""
    n_grid = call.settings.for_feature("n_grid", feature.name) or N_POINTS
    rule = replace(call.grid_rule(feature), n_grid=n_grid)
    if rule.grid is not None:
        return np.r_[feature.numbers(source.grid(feature, rule)), _origin(feature)]
    rule = rule if rule.quantiles else replace(rule, quantiles=(0, 1))
    even = feature.rounded(np.linspace(*grid_range(feature, rule), n_grid))
    observed, _ = feature.distribution  # which are closer together where the data are dense
    observed = observed[(even[0] <= observed) & (observed <= even[-1])]
    return np.r_[even, observed[:: 1 + len(observed) // n_grid], _origin(feature)]


def _splits(
    call: Call, source: ModelSource, numbers: Mapping[Feature, Array]
) -> dict[Feature, Array]:
    """Return a value on each flat stretch of the curves, if the model's trees can be read."""
    ranges = {
        feature: (values.min(), values.max())
        for feature, values in numbers.items()
        if call.grid_rule(feature).grid is None
    }
    if not ranges or not source.model.has_trees:
        return {}
    try:
        by_fit = [find_splits(fit.engine, ranges, of_row=True) for fit in source.fits]
    except ValueError:  # one feature's preprocessing may be at fault, so each is tried alone
        alone = [_splits(call, source, {f: numbers[f]}) for f in ranges if len(ranges) > 1]
        return {feature: values for splits in alone for feature, values in splits.items()}
    return {
        feature: _on_resolution(feature, np.concatenate([each[feature] for each in by_fit]))
        for feature in ranges
    }


def _on_resolution(feature: Feature, numbers: Array) -> Array:
    """Replace each number by its whole neighbours, if the data hold only whole numbers."""
    unit = feature.resolution
    return np.r_[np.floor(numbers / unit), np.ceil(numbers / unit)] * unit if unit else numbers


def _levels(call: Call, source: ModelSource, feature: Feature) -> pd.Series:
    rule = call.grid_rule(feature)
    if len(feature.all_levels) > MAX_LEVELS and rule.grid is None:
        return feature.most_common(N_COMMONEST)
    return source.grid(feature, rule)


def _with_rows_value(grid: pd.Series, feature: Feature) -> pd.Series:
    if feature.column.hasnans:
        return grid if grid.hasnans else feature.with_missing(grid)
    if feature.kind != "level" or feature.column.isin(grid).all():
        return grid
    return pd.concat([grid, feature.column], ignore_index=True)


def predict_grids(
    question: Question, features: list[Feature], grids: list[pd.Series]
) -> list[Array]:
    """Predict the row over each feature's grid, as (points, outputs)."""
    row = question.data.copy()
    point_sets = [feature.points(grid) for feature, grid in zip(features, grids, strict=True)]
    for points in point_sets:
        for name, values in points.items():
            if values.dtype != row[name].dtype:
                both = pd.concat([row[name], values], ignore_index=True)
                row[name], points[name] = both.array[:1], both.array[1:]
    cell_sets = [Cells(np.zeros(len(each), int), each, np.arange(len(each))) for each in point_sets]
    return apply_together(question.predict, row, cell_sets)


def _is_allowed(question: Question, feature: Feature, grid: pd.Series, curves: Array) -> Array:
    is_allowed: Array = np.all(~np.isnan(curves), axis=1)
    if question.settings["fade"]:
        (support,) = question.source.support(feature, grid, question.rows)
        is_allowed &= (support > MIN_SUPPORT) | grid.isin(feature.column).to_numpy()
    return is_allowed


class _Gap(NamedTuple):
    """Two values of a feature. The decision has changed at the far one, but not at the near."""

    sweep: Sweep
    near: float
    far: float


def _with_crossings(sweeps: list[Sweep], threshold: float, n_rounds: int) -> list[Sweep]:
    crossings, gaps = {}, []
    for sweep in sweeps:
        is_candidate = sweep.has_crossed(sweep.curve, threshold) & sweep.grid.notna().to_numpy()
        candidates = sweep.by_distance[is_candidate[sweep.by_distance]]
        if not len(candidates):
            continue
        crossings[sweep] = sweep.grid.iloc[candidates[0]]
        is_listed = sweep.question.setting("grid", sweep.feature) is not None
        if sweep.feature.kind == "level" or is_listed or sweep.offsets[candidates[0]] == 0:
            continue
        numbers = sweep.feature.numbers(sweep.grid)
        for direction in (-1, 1):  # either side may turn out to be the nearer
            ahead = candidates[np.sign(sweep.offsets[candidates]) == direction]
            gaps += [_Gap(sweep, numbers[i - direction], numbers[i]) for i in ahead[:1]]

    for _ in range(n_rounds):
        gaps = _narrowed(gaps, threshold)
    # The nearest of a feature's gaps comes last, and so wins.
    for sweep, _, far in sorted(gaps, key=lambda gap: -abs(gap.far - _origin(gap.sweep.feature))):
        crossings[sweep] = sweep.feature.values(np.array([far])).iloc[0]
    return [replace(sweep, crossing=crossings.get(sweep, np.nan)) for sweep in sweeps]


def _narrowed(gaps: list[_Gap], threshold: float) -> list[_Gap]:
    """Cut each gap down to its first part that holds a crossing."""
    inside = {i: values for i, values in enumerate(map(_values_inside, gaps)) if len(values)}
    if not inside:
        return gaps
    question, gaps = gaps[0].sweep.question, list(gaps)
    predicted = predict_grids(question, [gaps[i].sweep.feature for i in inside], [*inside.values()])
    for (i, values), curves in zip(inside.items(), predicted, strict=True):
        sweep, near, far = gaps[i]
        is_far = sweep.has_crossed(curves[:, sweep.output], threshold)
        is_far &= _is_allowed(question, sweep.feature, values, curves)
        numbers = np.r_[near, sweep.feature.numbers(values), far]
        first = np.r_[is_far, True].argmax()
        gaps[i] = _Gap(sweep, numbers[first], numbers[first + 1])
    return gaps


def _values_inside(gap: _Gap) -> pd.Series:
    """Return values that the feature can take between the ends of a gap, the nearest first."""
    feature = gap.sweep.feature
    numbers = feature.rounded(np.linspace(gap.near, gap.far, N_SUBDIVISIONS + 1))
    numbers = pd.unique(feature.numbers(feature.values(numbers)))
    low, high = sorted([gap.near, gap.far])
    return feature.values(numbers[(low < numbers) & (numbers < high)])
