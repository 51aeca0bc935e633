"""Accumulated local effects (Apley and Zhu 2020): rows move only across their own bin."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, as_numbers, comparable, kind_of
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import split_rows
from geom_ice._utils.quantiles import order_statistics
from geom_ice._utils.rounding import looks_like_float32, rounding_limit, value_range
from geom_ice.calls.call import Call
from geom_ice.calls.sources import Fit
from geom_ice.effects.base.bands import UNBOUNDED, FitResult
from geom_ice.effects.base.effect import Effect
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.shaping import is_shaped
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.explain import Arguments, compute_result
from geom_ice.effects.result import Dependence
from geom_ice.engine.batches import Need
from geom_ice.features.bins import (
    BinRule,
    Bins,
    edge_bins,
    has_few_whole_values,
    level_bins,
    no_rows_inside_error,
)
from geom_ice.features.feature import Feature
from geom_ice.features.grids import points_of, product_indices
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import BAND, BINS, SHAPE, Keywords, Names
from geom_ice.settings.values import Settings

MAX_COMPARED_LEVELS = 200  # a column with more is an identifier, and says nothing of similarity


class LocalChanges(NamedTuple):
    """How each row's prediction changes over the steps next to it."""

    steps: Array  # (rows, steps of a row), as flat indices; -1 for none
    changes: Array  # (rows, steps of a row, outputs)
    unpredicted: Array


class AccumulatedEffect(Statistic):
    """The main effect of one feature."""

    name = "ALE"
    reading = "Differences along the curve are the feature's own effect, measured on real rows."
    settings = BINS | SHAPE | BAND | {"add_mean", "weights"}
    left_out_reason = "no bin or no prediction"

    def compute(self, question: Question) -> Effect:
        bins = question.cached(_all_bins)
        axes = tuple(feature_bins.values for feature_bins in bins)
        points = points_of(question.features, axes)
        shaping = question.shaping(axes[0], grid_only=True)
        for feature_bins in bins:
            question = question.without(np.flatnonzero(feature_bins.codes < 0))
        if not len(question.rows):
            raise no_rows_inside_error()

        def compute_fit(fit: Fit) -> FitResult:
            local = _local_changes(fit, points, bins, question.rows)
            remaining = question.without(local.unpredicted)
            means = [_step_means(local, bins, rows, question.weights) for rows in remaining.groups]
            effects = self.accumulate(means, bins, fit, remaining)
            stacked = np.reshape(effects, (len(effects), len(points), -1))
            if question.settings["add_mean"]:
                stacked += _mean_predictions(fit, remaining)[:, None]
            return FitResult(shaping(stacked), local.unpredicted)

        if question.settings["add_mean"] and shaping.is_identity:
            question.estimator.check_has_origin()
        limits = question.limits if question.settings["add_mean"] else UNBOUNDED
        columns, unpredicted = question.estimator.linear(compute_fit, limits)
        remaining = question.without_unpredicted(unpredicted)
        # A bin's count stands at its upper edge, so the first edge has none.
        padding = [(0, 0), *[(len(each.values) - len(each), 0) for each in bins]]
        for name, weights in {"n": None, "weight": question.weights}.items():
            totals = np.array([bin_totals(bins, rows, weights) for rows in remaining.groups])
            columns[name] = np.pad(totals, padding).reshape(len(totals), -1, 1)
        return remaining.effect(axes, columns)

    def need(self, question: Question) -> Need:
        axes = tuple(bins.values for bins in question.cached(_all_bins))
        return Need(points_of(question.features, axes), whole_curves=False)

    def accumulate(
        self, step_means: list[Array], bins: Sequence[Bins], fit: Fit, question: Question
    ) -> list[Array]:
        """Sum each group's mean changes into its centred effect."""
        _fill_gaps(step_means, bins[0], fit, question)
        return [
            _main_effect(means, bin_totals(bins, rows, question.weights), bins[0])
            for means, rows in zip(step_means, question.groups, strict=True)
        ]

    def as_drawn(self, effect: Effect, call: Call) -> Effect:
        for axis, feature in enumerate(effect.features):
            if feature.kind != "level":
                edges = feature.numbers(effect.axes[axis])
                effect = _cut(effect, axis, *_drawn_range(feature, call.bin_rule(feature), edges))
        return effect

    def wording(self, quantity: str, settings: Settings) -> str:
        return quantity if settings["add_mean"] or is_shaped(settings) else f"ALE on {quantity}"

    def no_effect_at(self, settings: Settings) -> float | None:
        return super().no_effect_at(settings) if settings["add_mean"] else 0


def _drawn_range(feature: Feature, rule: BinRule, edges: Array) -> Array:
    """End a figure before a default bin whose outer 1% of rows would take a sixth of the axis.

    All of its rows are moved to the most extreme value, which would be drawn as a long trend.
    """
    ends = np.array(rule.drawn_range(feature))
    if rule.n_bins or rule.grid.has_range or has_few_whole_values(feature) or len(edges) < 10:
        return ends
    inner = order_statistics(*feature.distribution, (0.01, 0.99))
    return np.where(np.abs(ends - inner) > np.ptp(ends) / 6, edges[[1, -2]], ends)


def _all_bins(question: Question) -> list[Bins]:
    return [_make_bins(question, feature) for feature in question.features]


def _make_bins(question: Question, feature: Feature) -> Bins:
    rule = question.call.bin_rule(feature)
    if feature.kind != "level":
        return edge_bins(feature, rule)
    rule = replace(rule, grid=question.source.suited_rule(feature, rule.grid))
    bins = level_bins(feature, rule, question.given_weights)
    if feature.is_ordered or len(bins) == 2 or rule.grid.grid is not None:
        return bins
    data = question.data
    weights = question.weights * (bins.codes >= 0)
    # Features that leave out the same rows share the profiles of the other columns.
    left_out = np.flatnonzero(bins.codes < 0).tobytes().hex()
    profile_of = question.call.cache.get(
        ("profiles", left_out), lambda: cache(lambda name: profile(data[name], weights))
    )
    profiles = map(profile_of, question.source.other_inputs((feature,)))
    return bins.reordered(order_by_similarity(bins.codes, profiles, weights))


def _local_changes(
    fit: Fit, points: pd.DataFrame, bins: Sequence[Bins], rows: Array
) -> LocalChanges:
    """Predict each row at the values around it, and take the differences."""
    n_rows = len(bins[0].codes)
    is_used = np.zeros(n_rows, dtype=bool)
    is_used[rows] = True
    if len(bins) == 1:
        point_indices = bins[0].neighbors
        is_valid = (point_indices >= 0) & is_used[:, None]
        steps = np.where(is_valid[:, 1:] & is_valid[:, :-1], point_indices[:, :-1], -1)
    else:
        first, second = bins[0].neighbors[:, :, None], bins[1].neighbors[:, None, :]
        width = len(bins[1].values)
        point_indices = first * width + second
        is_valid = (first >= 0) & (second >= 0) & is_used[:, None, None]
        has_corners = is_valid[:, 1:, 1:] & is_valid[:, :-1, :-1]
        steps = np.where(has_corners, first[:, :-1] * (width - 1) + second[:, :, :-1], -1)

    cell_rows = np.nonzero(is_valid)[0]
    predicted = fit.cells(points, cell_rows, point_indices[is_valid])
    if is_valid.all():
        changes = predicted.reshape(*is_valid.shape, -1)
    else:
        changes = np.zeros((*is_valid.shape, predicted.shape[1]))
        changes[is_valid] = predicted
    for axis in range(1, 1 + len(bins)):
        changes = np.diff(changes, axis=axis)
    if len(bins) == 2 and _is_rounding(changes[steps >= 0], predicted):
        changes = changes * 0
    steps = steps.reshape(n_rows, -1)
    unpredicted = cell_rows[np.isnan(predicted).any(axis=1)]
    return LocalChanges(steps, changes.reshape(*steps.shape, -1), unpredicted)


def _is_rounding(changes: Array, predicted: Array) -> bool:
    """Whether some differences of predictions are all so small that the true ones may be 0."""
    precision = 2e-6 if looks_like_float32(predicted) else 1e-12
    magnitude, movement = np.fmax.reduce(np.abs(predicted)), value_range(predicted, axis=0)
    return not (np.abs(changes) > rounding_limit(magnitude, movement, precision)).any()


def _step_means(local: LocalChanges, bins: Sequence[Bins], rows: Array, weights: Array) -> Array:
    """The mean change of some rows over each step; NaN where none of them takes it."""
    shape = [len(feature_bins.values) - 1 for feature_bins in bins]
    slots = local.steps[rows].ravel() + 1
    step_weights = weights[rows].repeat(local.steps.shape[1])

    def total(values: Array | int) -> Array:
        return np.bincount(slots, step_weights * values, math.prod(shape) + 1)[1:]

    changes = local.changes[rows].reshape(len(slots), local.changes.shape[2])
    sums, totals = np.array([total(output) for output in changes.T]), total(1)
    return (sums / np.where(totals > 0, totals, np.nan)).T.reshape(*shape, -1)


def _fill_gaps(step_means: list[Array], bins: Bins, fit: Fit, question: Question) -> None:
    """Fill the steps that lie among a group's rows but have none, by moving the nearest rows."""
    weights = question.weights
    gaps = [
        (means, step, movers)
        for means, rows in zip(step_means, question.groups, strict=True)
        for step, movers in _gaps(means, bins, rows[weights[rows] > 0])
    ]
    if not gaps:
        return
    _, steps, movers = zip(*gaps, strict=True)
    rows, sizes = np.concatenate(movers), list(map(len, movers))
    ends = np.repeat(steps, sizes)[:, None] + [0, 1]
    predicted = fit.cells(
        points_of(question.features, (bins.values,)), rows.repeat(2), ends.ravel()
    )
    starts = np.cumsum(sizes) - sizes
    sums = np.add.reduceat((predicted[1::2] - predicted[::2]) * weights[rows, None], starts)
    filled = sums / np.add.reduceat(weights[rows, None], starts)
    for (means, step, _), mean in zip(gaps, filled, strict=True):
        means[step] = mean


def _gaps(means: Array, bins: Bins, rows: Array) -> list[tuple[int, Array]]:
    """Each step among the rows that has no mean, with the rows of the nearest bin."""
    steps = np.flatnonzero(np.isnan(means[:, 0]))
    if not len(rows) or not len(steps):
        return []
    occupied, codes = np.unique(bins.codes[rows], return_inverse=True)
    steps = steps[(occupied[0] < steps) & (steps < occupied[-1])]
    # A step between levels lies halfway between two bins. One between edges is a bin.
    places = steps + 0.5 if bins.edges is None else steps
    nearest = np.searchsorted((occupied[1:] + occupied[:-1]) / 2, places)
    members = split_rows(codes)
    return [(step, rows[members[i]]) for step, i in zip(steps, nearest, strict=True)]


def bin_totals(bins: Sequence[Bins], rows: Array, weights: Array | None) -> Array:
    """Count some rows, or sum their weights, in each bin or pair of bins."""
    shape = list(map(len, bins))
    flat = np.ravel_multi_index([feature_bins.codes[rows] for feature_bins in bins], shape)
    totals = np.bincount(flat, None if weights is None else weights[rows], math.prod(shape))
    return totals.reshape(shape)


def running_sum(steps: Array, axis: int = 0) -> Array:
    """Return the sums of the steps so far, starting from zero."""
    return np.insert(steps.cumsum(axis), 0, 0, axis)


def _main_effect(steps: Array, totals: Array, bins: Bins) -> Array:
    occupied = np.flatnonzero(totals)
    effect = np.full((len(bins.values), steps.shape[1]), np.nan)
    if not len(occupied):
        return effect
    # A group's curve spans only its own rows.
    shown = occupied if bins.edges is None else np.arange(occupied[0], occupied[-1] + 2)
    first, last = shown[0], shown[-1]
    running = np.zeros_like(effect)
    running[first : last + 1] = running_sum(steps[first:last])
    mean = totals @ (bins.values_to_bins @ running) / totals.sum()
    effect[shown] = running[shown] - mean
    return effect


def _mean_predictions(fit: Fit, question: Question) -> Array:
    weights = question.weights
    observed = fit.as_observed(question.rows)
    predicted = np.zeros((len(weights), observed.shape[1]))
    predicted[question.rows] = observed
    return np.array(
        [
            weights[rows] @ predicted[rows] / (weights[rows].sum() or np.nan)
            for rows in question.groups
        ]
    )


def _cut(effect: Effect, axis: int, low: float, high: float) -> Effect:
    """Keep the part of an effect within a range of one feature. It is linear between edges."""
    feature = effect.features[axis]
    edges = feature.numbers(effect.axes[axis])
    kept = np.unique(edges.clip(low, high))
    if np.array_equal(kept, edges) or len(kept) < 2:
        return effect
    places = np.interp(kept, edges, np.arange(len(edges)))
    before = effect.take_values(axis, np.floor(places).astype(int))
    after = effect.take_values(axis, np.ceil(places).astype(int))
    fractions = (places % 1)[product_indices(after.axes)[axis], None]
    columns = {
        name: before.columns[name] + fractions * (values - before.columns[name])
        for name, values in after.columns.items()
    }
    columns |= {name: after.columns[name] for name in ("n", "weight")}
    axes = list(effect.axes)
    axes[axis] = feature.values(kept)
    return replace(effect, axes=tuple(axes), columns=columns)


ALE = AccumulatedEffect()


@documented(ALE.accepted_settings())
def ale(model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[Keywords]) -> Dependence:
    """Compute accumulated local effects, which hold up when features are correlated.

    Rows whose numeric feature is missing are left out, and counted in the diagnostics.

    Examples
    --------
    {titanic}
    >>> result = ale(forest, titanic, "age", by="sex", observed="survived")
    >>> autoplot(result).show()
    """
    return compute_result("ale", ALE, Arguments(model, data, feature, settings))


class Profile(NamedTuple):
    """A column's levels or percentiles, as a code for each row that has weight."""

    codes: Array
    is_ordered: bool


def profile(column: pd.Series, weights: Array) -> Profile:
    """Code a column, so that its distributions in groups of rows can be compared."""
    column = comparable(column[weights > 0])
    kind = kind_of(column)
    if kind == "level":
        return Profile(pd.factorize(column, use_na_sentinel=False)[0], is_ordered=False)
    distinct, ranks = np.unique(as_numbers(column, kind), return_inverse=True)
    totals = np.bincount(ranks, weights[weights > 0])
    percentiles = order_statistics(np.arange(len(distinct)), totals, np.arange(100), parts=99)
    return Profile(np.searchsorted(percentiles, ranks), is_ordered=True)


def order_by_similarity(codes: Array, others: Iterable[Profile], weights: Array) -> Array:
    """Place levels on a line by classical scaling, so that neighbours have similar rows.

    `codes` has each row's level. The distance between two levels is a sum over the `others`
    columns: Kolmogorov-Smirnov for numbers, and total variation for categories.
    """
    n_levels = codes.max() + 1
    codes, weights = codes[weights > 0], weights[weights > 0]
    distances = np.zeros((n_levels, n_levels))
    for column in others:
        distances += _distances(column, codes, weights, n_levels)
    if not distances.any():
        return np.arange(n_levels)
    centering = np.eye(n_levels) - 1 / n_levels
    line = np.linalg.eigh(-centering @ distances**2 @ centering)[1][:, -1].round(9)
    # An eigenvector's sign is arbitrary, so the first level that is off centre goes to the left.
    sign = np.sign(line[np.flatnonzero(line)[0]])
    return np.argsort(-sign * line, kind="stable")


def _distances(column: Profile, codes: Array, weights: Array, n_levels: int) -> Array | float:
    """How far apart the levels' distributions of one column are."""
    from scipy.spatial.distance import cdist

    width = column.codes.max() + 1
    if width > MAX_COMPARED_LEVELS:
        return 0
    counts = np.bincount(codes * width + column.codes, weights, n_levels * width).reshape(-1, width)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-300)
    if column.is_ordered:
        return cdist(shares.cumsum(axis=1), shares.cumsum(axis=1), "chebyshev")
    return cdist(shares, shares, "cityblock") / 2
