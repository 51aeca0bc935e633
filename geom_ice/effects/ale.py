"""Accumulated local effects (Apley and Zhu 2020): rows move only across their own bin."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Unpack

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.frames import UserFrame
from geom_ice._utils.groups import Groups, rows_of, split_rows
from geom_ice.effects.base.effect import Effect, check_pair_size, points_of, product_of
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.shaping import is_shaped
from geom_ice.effects.base.statistic import Statistic
from geom_ice.effects.explain import compute_result
from geom_ice.effects.result import Dependence
from geom_ice.engine.engine import Engine
from geom_ice.features.bins import Bins, make_bins, no_rows_inside, shown_range
from geom_ice.models.model import Fitted
from geom_ice.settings.docs import documented
from geom_ice.settings.keywords import BAND, BINS, SHAPE, Keywords, Names
from geom_ice.settings.values import Settings


class AccumulatedEffect(Statistic):
    """The main effect of one feature."""

    name = "ALE"
    reading = "Differences along the curve are the feature's own effect, measured on real rows."
    settings = BINS | SHAPE | BAND | {"add_mean", "weights"}
    leaves_out = "no bin or no prediction"

    def compute(self, question: Question) -> Effect:
        features, weights = question.features, question.weights
        bins = [make_bins(question, feature) for feature in features]
        axes = tuple(own.values for own in bins)
        check_pair_size(axes)
        points = points_of(features, axes)
        shaping = question.shaping(axes, exact=False)[0]
        for own in bins:
            question.skip(np.flatnonzero(own.of_row < 0))
        if not question.in_use.any():
            raise no_rows_inside()

        def accumulated(engine: Engine) -> Array:
            steps, changes, lacking = _local_changes(engine, points, bins, question.in_use)
            question.leave_out(lacking)
            groups = question.kept_groups()
            means = [_step_means(steps, changes, bins, rows, weights) for rows in groups]
            if len(bins) == 1:
                _bridge_gaps(means, engine, points, bins[0], groups, weights)
            accumulate = _main_effect if len(bins) == 1 else _interaction
            effects = [
                accumulate(own, _bin_totals(bins, rows, weights), *bins)
                for own, rows in zip(means, groups, strict=True)
            ]
            stacked = np.reshape(effects, (len(effects), len(points), -1))
            if question.settings["add_mean"]:
                stacked += _mean_predictions(engine, groups, weights)[:, None]
            return shaping(stacked)

        columns = question.estimate(accumulated)
        # A bin's count stands at its upper edge.
        padding = [(0, 0), *[(int(own.places is not None), 0) for own in bins]]
        for name, amounts in {"n": None, "weight": weights}.items():
            totals = np.array([_bin_totals(bins, rows, amounts) for rows in question.kept_groups()])
            columns[name] = np.pad(totals, padding).reshape(len(totals), -1, 1)
        return question.effect(axes, columns)

    def as_drawn(self, effect: Effect, settings: Settings) -> Effect:
        for position, feature in enumerate(effect.features):
            if feature.kind != "level":
                effect = _cut_to(effect, position, *shown_range(feature, settings))
        return effect

    def wording(self, quantity: str, settings: Settings) -> str:
        return quantity if settings["add_mean"] or is_shaped(settings) else f"ALE on {quantity}"

    def no_effect_at(self, settings: Settings) -> float | None:
        return super().no_effect_at(settings) if settings["add_mean"] else 0


class AccumulatedInteraction(AccumulatedEffect):
    """The interaction of two features, without their main effects."""

    reading = "Values are the interaction alone: 0 means that the two effects simply add up."
    settings = BINS | {"weights"}
    n_features = 2
    geoms = ("pdp_tile", "pdp_tile")
    at_upper_edges = True

    def wording(self, quantity: str, settings: Settings) -> str:
        return f"interaction effect on {quantity}"

    def as_drawn(self, effect: Effect, settings: Settings) -> Effect:
        """The surface's mean in each bin, at the bin's upper edges; NaN where it has no rows."""
        effect = super().as_drawn(effect, settings)
        surface = effect.prediction.reshape(len(effect.units), *map(len, effect.axes), -1)
        for axis, feature in enumerate(effect.features, start=1):
            if feature.kind != "level":
                surface = (surface + np.roll(surface, 1, axis)) / 2
        is_bin = effect.columns["n"] > 0
        for along, feature in zip(product_of(effect.axes), effect.features, strict=True):
            if feature.kind != "level":  # no bin ends at the first edge
                is_bin = is_bin & (along > 0)[:, None]
        means = np.where(is_bin, surface.reshape(effect.prediction.shape), np.nan)
        return replace(effect, columns=effect.columns | {"prediction": means})


def _cut_to(effect: Effect, position: int, low: float, high: float) -> Effect:
    """The part of an effect that lies in a range of one feature. It is straight between edges."""
    feature, shape = effect.features[position], [len(axis) for axis in effect.axes]
    edges = feature.numbers(effect.axes[position])
    kept = np.unique(edges.clip(low, high))
    if np.array_equal(kept, edges) or len(kept) < 2:
        return effect
    place = np.interp(kept, edges, np.arange(len(edges)))
    before, after = np.floor(place).astype(int), np.ceil(place).astype(int)
    share = np.expand_dims(
        place - before, [axis for axis in range(len(shape) + 2) if axis != position + 1]
    )
    columns = {}
    for name, values in effect.columns.items():
        table = values.reshape(len(values), *shape, -1)
        start, end = table.take(before, position + 1), table.take(after, position + 1)
        cut = end if name in ("n", "weight") else start + share * (end - start)
        columns[name] = cut.reshape(len(values), -1, table.shape[-1])
    axes = (*effect.axes[:position], feature.values(kept), *effect.axes[position + 1 :])
    return replace(effect, axes=axes, columns=columns)


def _local_changes(
    engine: Engine, points: pd.DataFrame, bins: Sequence[Bins], usable: Array
) -> tuple[Array, Array, Array]:
    """For every row, the steps it takes (-1 for none) and its change in prediction over each.

    Also returns the rows that had a NaN prediction.
    """
    corners, sizes = [own.corners for own in bins], [len(own.values) for own in bins]
    if len(bins) == 1:
        which, valid = corners[0], (corners[0] >= 0) & usable[:, None]
        steps = np.where(valid[:, 1:] & valid[:, :-1], which[:, :-1], -1)
    else:
        first, second = corners[0][:, :, None], corners[1][:, None, :]
        which = first * sizes[1] + second
        valid = (first >= 0) & (second >= 0) & usable[:, None, None]
        whole = valid[:, 1:, 1:] & valid[:, :-1, :-1]
        steps = np.where(whole, first[:, :-1] * (sizes[1] - 1) + second[:, :, :-1], -1)
    rows = np.nonzero(valid)[0]
    predicted = engine.cells(points, rows, which[valid])
    if valid.all():
        changes = predicted.reshape(*valid.shape, -1)
    else:
        changes = np.zeros((*valid.shape, predicted.shape[1]))
        changes[valid] = predicted
    for axis in range(1, changes.ndim - 1):
        changes = np.diff(changes, axis=axis)
    steps = steps.reshape(len(usable), -1)
    return steps, changes.reshape(*steps.shape, -1), rows[np.isnan(predicted).any(axis=1)]


def _step_means(
    steps: Array, changes: Array, bins: Sequence[Bins], rows: Array, weights: Array
) -> Array:
    """The mean change of some rows over each step; NaN where none of them takes it."""
    shape = [len(own.values) - 1 for own in bins]
    slots, amounts = steps[rows].ravel() + 1, weights[rows].repeat(steps.shape[1])
    totals, *sums = (
        np.bincount(slots, amounts * values, np.prod(shape) + 1)[1:]
        for values in (1, *changes[rows].reshape(len(slots), changes.shape[2]).T)
    )
    return (np.array(sums) / np.where(totals > 0, totals, np.nan)).T.reshape(*shape, -1)


def _bridge_gaps(
    means: list[Array],
    engine: Engine,
    points: pd.DataFrame,
    bins: Bins,
    groups: Groups,
    weights: Array,
) -> None:
    """Fill in the steps among a group's rows that none takes, by moving the nearest rows across."""
    gaps = [
        (own, step, movers)
        for own, rows in zip(means, groups, strict=True)
        for step, movers in _gaps(own, bins, rows[weights[rows] > 0])
    ]
    if not gaps:
        return
    _, steps, movers = zip(*gaps, strict=True)
    rows, sizes = np.concatenate(movers), [len(own) for own in movers]
    ends = engine.cells(points, rows.repeat(2), (np.repeat(steps, sizes)[:, None] + [0, 1]).ravel())
    starts, amounts = np.cumsum(sizes) - sizes, weights[rows, None]
    sums = np.add.reduceat((ends[1::2] - ends[::2]) * amounts, starts)
    for (own, step, _), mean in zip(gaps, sums / np.add.reduceat(amounts, starts), strict=True):
        own[step] = mean


def _gaps(means: Array, bins: Bins, rows: Array) -> list[tuple[int, Array]]:
    """Each step among the rows that has no mean, and the rows of the nearest bin."""
    steps = np.flatnonzero(np.isnan(means[:, 0]))
    if not len(rows) or not len(steps):
        return []
    occupied, codes = np.unique(bins.of_row[rows], return_inverse=True)
    steps = steps[(occupied[0] < steps) & (steps < occupied[-1])]
    places = steps + 0.5 * (bins.places is None)
    nearest = np.searchsorted((occupied[1:] + occupied[:-1]) / 2, places)
    members = split_rows(codes)
    return [(step, rows[members[own]]) for step, own in zip(steps, nearest, strict=True)]


def _bin_totals(bins: Sequence[Bins], rows: Array, weights: Array | None) -> Array:
    shape = [len(own.values) - (own.places is not None) for own in bins]
    places = np.ravel_multi_index([own.of_row[rows] for own in bins], shape)
    amounts = None if weights is None else weights[rows]
    return np.bincount(places, amounts, np.prod(shape)).reshape(shape)


def _running(steps: Array, axis: int = 0) -> Array:
    """Sums of the steps so far, starting from zero."""
    return np.insert(steps.cumsum(axis), 0, 0, axis)


def _main_effect(steps: Array, totals: Array, bins: Bins) -> Array:
    filled = np.flatnonzero(totals)
    effect = np.full((len(bins.values), steps.shape[1]), np.nan)
    if not len(filled):
        return effect
    # A group's curve spans only its own rows.
    shown = filled if bins.places is None else np.arange(filled[0], filled[-1] + 2)
    first, last = shown[0], shown[-1]
    running = np.zeros_like(effect)
    running[first : last + 1] = _running(steps[first:last])
    effect[shown] = (running - totals @ (bins.averaging @ running) / totals.sum())[shown]
    return effect


def _interaction(steps: Array, totals: Array, first: Bins, second: Bins) -> Array:
    from scipy.spatial import KDTree

    empty = np.isnan(steps[:, :, 0])
    if empty.all():
        return np.full((len(first.values), len(second.values), steps.shape[2]), np.nan)
    if empty.any():
        middles = np.array(list(product(_middles(first), _middles(second)))).reshape(
            *empty.shape, 2
        )
        steps[empty] = steps[~empty][KDTree(middles[~empty]).query(middles[empty])[1]]
    effect = _running(_running(steps), axis=1)
    main_first = _main_part(effect, totals, first, second)
    main_second = _main_part(effect.swapaxes(0, 1), totals.T, second, first)
    effect = effect - main_first[:, None] - main_second[None]
    at_values = first.averaging.T @ totals @ second.averaging
    return effect - np.einsum("ij,ijk->k", at_values, effect) / totals.sum()


def _middles(bins: Bins) -> Array:
    """Where each step lies, on a scale from 0 to 1."""
    places = np.arange(len(bins.values)) if bins.places is None else bins.places
    return ((places[1:] + places[:-1]) / 2 - places[0]) / np.ptp(places)


def _main_part(effect: Array, totals: Array, along: Bins, across: Bins) -> Array:
    """The ALE main effect that a surface has along its first axis."""
    weights = along.pooling @ totals @ across.averaging
    sums = np.einsum("ij,ijk->ik", weights, np.diff(effect, axis=0))
    return _running(sums / weights.sum(axis=1, keepdims=True).clip(1e-300))


def _mean_predictions(engine: Engine, groups: Groups, weights: Array) -> Array:
    rows = rows_of(groups)
    predicted = np.zeros((len(weights), len(engine.outputs)))
    predicted[rows] = engine.as_observed(rows)
    return np.array([weights[g] @ predicted[g] / (weights[g].sum() or np.nan) for g in groups])


ALE, ALE2D = AccumulatedEffect(), AccumulatedInteraction()


@documented(ALE.takes())
def ale(model: Fitted, data: UserFrame, feature: Names, **settings: Unpack[Keywords]) -> Dependence:
    """Compute accumulated local effects, which hold up when features are correlated.

    Rows whose numeric feature is missing are left out, and counted in the diagnostics.

    Examples
    --------
    {setup}
    >>> result = ale(forest, titanic, "age", by="sex", observed="survived")
    >>> autoplot(result).show()

    On a frame small enough to check by hand:

    >>> import pandas as pd
    >>> data = pd.DataFrame({"x": [0, 1, 2], "z": [0, 1, 2]})
    >>> ale(lambda d: 6 * d.x + d.z, data, "x").to_frame()["prediction"].tolist()
    [-5.0, 1.0, 7.0]
    """
    return compute_result("ale", ALE, model, data, feature, settings)


@documented(ALE2D.takes())
def ale2d(
    model: Fitted, data: UserFrame, features: Names, **settings: Unpack[Keywords]
) -> Dependence:
    """Compute the accumulated local interaction of two features, without their main effects.

    Examples
    --------
    {setup}
    >>> result = ale2d(forest, titanic, ("age", "embarked"), observed="survived")
    >>> autoplot(result).show()
    """
    return compute_result("ale2d", ALE2D, model, data, features, settings)
