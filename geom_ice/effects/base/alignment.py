"""Computes the effects of a call or a plot, and makes them agree with each other.

Effects that are shown together leave out the same rows, list levels in the same order, and are
centred on the same anchor. Each depends on predictions, so the effects are first computed
separately. Then those three are settled, and any effect that they change is computed again.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice._utils.messages import listing
from geom_ice._utils.progress import track
from geom_ice.calls.call import Call
from geom_ice.effects.base.bands import UNBOUNDED
from geom_ice.effects.base.effect import VALUES, Effect, GroupCurves
from geom_ice.effects.base.question import Question
from geom_ice.effects.base.shaping import center_rule, is_shaped, rule_anchor
from geom_ice.effects.base.statistic import Statistic
from geom_ice.engine.curves import check_curve_size
from geom_ice.features.feature import Feature

N_HALVES = 40  # of a sample of rows, whose spread shows its error

LevelOrders = Mapping[Hashable, pd.Series]  # by the name of the feature


class Task(NamedTuple):
    """One effect to compute. `compute` replaces the statistic's own, for a stored result."""

    statistic: Statistic
    question: Question
    compute: Callable[[Question], Effect] | None = None


class Aligned(NamedTuple):
    """An effect for each task, and the order of the levels that they share."""

    effects: list[Effect]
    level_orders: LevelOrders


def compute_aligned(tasks: Sequence[Task], plot_orders: LevelOrders | None = None) -> Aligned:
    """Compute every task, in agreement with the others.

    A function passes no `plot_orders`, and keeps the levels in its statistic's order. A plot passes
    the orders that its scales fix, perhaps an empty dict, and other levels get the default order.
    """
    if len(tasks) > 1:  # a single task checks its own size
        check_curve_size(sum(task.statistic.n_values(task.question) for task in tasks))
    effects = _compute_all(tasks)

    orders = _level_orders(tasks, effects, plot_orders)
    dropped_rows = _rows_to_drop(tasks, effects)
    anchors = _anchors(tasks, effects, orders)
    changed = {}
    for i, (task, effect) in enumerate(zip(tasks, effects, strict=True)):
        if len(dropped_rows[i]) or _values(anchors[i]) != _values(effect.anchor):
            question = replace(task.question, anchor=anchors[i]).without(dropped_rows[i])
            changed[i] = task._replace(question=question)
    recomputed = dict(zip(changed, _compute_all(list(changed.values())), strict=True))

    arranged = [
        _arrange_levels(recomputed.get(i, effect), tasks[i].question.call, orders)
        for i, effect in enumerate(effects)
    ]
    return Aligned(arranged, orders)


def _compute_all(tasks: Sequence[Task]) -> list[Effect]:
    if not tasks:
        return []
    _plan(tasks)
    settings = (task.question.settings["progress"] for task in tasks)
    progress = next((setting for setting in settings if setting is not None), None)
    return list(track(map(_compute, tasks), len(tasks), progress))


def _plan(tasks: Sequence[Task]) -> None:
    by_source = defaultdict(list)
    for task in tasks:
        if len(task.question.call.feature_sets) > 1:
            by_source[task.question.source].append(task)
    for source, members in by_source.items():
        source.plan(filter(None, (task.statistic.need(task.question) for task in members)))


def _compute(task: Task) -> Effect:
    statistic, question, compute = task
    effect = (compute or statistic.compute)(question)
    if type(effect) is not statistic.shape:
        raise TypeError(
            f"{type(statistic).__name__}.compute() must return {statistic.shape.__name__}. Use "
            "question.points() in a PointStatistic, and give question.effect() units if per_row."
        )
    if len(effect.left_out) and np.isnan(effect.prediction).all():
        raise no_predictions_error(effect)
    source, is_summary = question.source, statistic.shape is GroupCurves
    if source.is_pooled and is_summary and statistic.moves_feature and len(effect.unpredicted):
        raise ValueError(
            f"{len(effect.unpredicted):,} rows lack an input, so the curve would describe only the "
            "complete cases. With pool(), pass the imputed data sets stacked: pd.concat(completed)."
        )
    has_band = question.settings["se"] and not statistic.target_column(question.settings)
    is_sampled = question.call.rows.sample_sizes and compute is None
    if is_summary and has_band and is_sampled and source.n_averaged == 1:
        return _with_sampling_error(statistic, question, effect)
    return effect


def _with_sampling_error(statistic: Statistic, question: Question, effect: Effect) -> Effect:
    """Widen a band by the error of `sample=`, which is how much random halves of it vary.

    Unlike a jackknife, that holds for a median too.
    """
    from scipy.stats import t

    call, mean = question.call, effect.prediction
    assert call.rows.sample_sizes is not None
    n_sampled, n_rows = call.rows.sample_sizes
    random = np.random.default_rng(0)
    shuffled = (random.permutation(rows) for rows in question.groups for _ in range(N_HALVES))
    groups = [np.sort(rows[::2]) for rows in shuffled]
    plain = replace(call, settings=call.settings.replace(se=False, fade=False))
    others = statistic.compute(replace(question, call=plain, groups=groups)).prediction
    squares = (others.reshape(len(mean), N_HALVES, *mean.shape[1:]) - mean[:, None]) ** 2
    n_known = (~np.isnan(squares)).sum(axis=1).clip(1)  # a half may lack the rows of an ALE's bin
    variance = np.nansum(squares, axis=1) / n_known * (1 - n_sampled / n_rows)
    freedom = np.clip([len(rows) for rows in question.groups], 2, N_HALVES)[:, None, None] - 1
    half_width = t.ppf((1 + call.settings["level"]) / 2, freedom) * np.sqrt(variance)
    has_limits = is_shaped(call.settings) or statistic.no_effect_at(call.settings) is None
    low, high = question.limits if has_limits else UNBOUNDED
    lower = mean - np.hypot(mean - effect.columns["lower"], half_width)
    upper = mean + np.hypot(mean - effect.columns["upper"], half_width)
    band = {"lower": lower.clip(np.fmin(low, mean)), "upper": upper.clip(max=np.fmax(high, mean))}
    return replace(effect, columns=effect.columns | band)


def no_predictions_error(effect: Effect) -> ValueError:
    """Return the error for an effect that has no row left."""
    return ValueError(
        f"{effect.model} predicts NaN for every row somewhere on the grid of "
        f"{listing(feature.name for feature in effect.features)}. Fill missing inputs, or narrow "
        "the grid with limits=, grid= or missing=False."
    )


def _rows_to_drop(tasks: Sequence[Task], effects: Sequence[Effect]) -> list[Array]:
    """For each task, the rows that any fit it is compared with could not predict."""
    comparisons = defaultdict(list)
    for i, (statistic, question, _) in enumerate(tasks):
        names = tuple(feature.name for feature in question.features)
        comparisons[statistic.comparison, id(question.data), names].append(i)
    dropped = [np.empty(0, dtype=int)] * len(tasks)
    for members in comparisons.values():
        # stat_observed has no model. None stands in, so that it drops the same rows.
        fits: dict[int, list[object]] = {}
        for i in members:
            source = tasks[i].question.source
            fits[i] = [*source.fits, *source.refits] or [None]
        if len(set(chain(*fits.values()))) == 1:
            continue
        rows = np.unique(np.concatenate([effects[i].unpredicted for i in members]))
        for i in members:
            # A single fit that has left them all out already need not be computed again.
            if len(fits[i]) > 1 or not np.isin(rows, effects[i].left_out).all():
                dropped[i] = rows
    return dropped


def _anchors(
    tasks: Sequence[Task], effects: Sequence[Effect], orders: LevelOrders
) -> list[pd.Series | None]:
    """For each task, the anchor of the finest grid on which its feature is centred by its rule."""
    by_rule = defaultdict(list)
    for i, ((_, question, _), effect) in enumerate(zip(tasks, effects, strict=True)):
        feature, settings, anchor = question.features[0], question.settings, effect.anchor
        if anchor is not None and feature.name in orders:
            shown = _arrange_levels(effect, question.call, orders).axes[0]
            anchor = rule_anchor(settings, feature, shown[shown.isin(orders[feature.name])])
        if anchor is not None:
            place = 0 if feature.kind == "level" else feature.numbers(anchor).sum()
            rank = len(effect.axes[0]), place
            by_rule[feature.name, center_rule(settings, feature)].append((rank, i, anchor))
    anchors: list[pd.Series | None] = [None] * len(tasks)
    for members in by_rule.values():
        *_, chosen = max(members, key=itemgetter(0))
        for _, i, _ in members:
            anchors[i] = chosen
    return anchors


def _values(anchor: pd.Series | None) -> list[object]:
    return [] if anchor is None else anchor.tolist()


def _level_orders(
    tasks: Sequence[Task], effects: Sequence[Effect], plot_orders: LevelOrders | None
) -> LevelOrders:
    """A feature's levels are ordered by its binned predictions, or else by a summary of curves."""

    def priority(pair: tuple[Task, Effect]) -> tuple[bool, ...]:
        statistic = pair[0].statistic
        return not statistic.needs_model, statistic.shape.UNIT == "row", statistic.moves_feature

    orders = dict(plot_orders or {})
    for (_, question, _), effect in sorted(zip(tasks, effects, strict=True), key=priority):
        for axis, feature in enumerate(effect.features):
            order = question.setting("order", feature)
            if plot_orders is not None and _sorts_by_effect(question, feature):
                order = "effect"
            is_ordered = plot_orders is not None or order
            if feature.kind == "level" and is_ordered and feature.name not in orders:
                orders[feature.name] = _level_order(effect, axis, question, order)
    return orders


def _sorts_by_effect(question: Question, feature: Feature) -> bool:
    """Whether a figure may choose the order. It may not if the first level is the anchor."""
    is_listed = question.setting("grid", feature) is not None
    is_chosen = is_listed or question.settings["order"] is not None
    is_anchored = center_rule(question.settings, feature) in ("first", "last")
    return feature.is_in_arbitrary_order and not (is_chosen or is_anchored)


def _level_order(effect: Effect, axis: int, question: Question, order: str | None) -> pd.Series:
    feature, levels = effect.features[axis], effect.axes[axis]
    codes = level_codes(levels, feature.all_levels)
    is_listed = question.setting("grid", feature) is not None
    sort_keys = [np.arange(len(levels)) if is_listed else codes]
    if order == "count":
        sort_keys.append(-feature.level_weights.to_numpy()[codes])
    elif order == "effect":
        sort_keys.append(_mean_by_level(effect, axis))
    return levels.iloc[np.lexsort(sort_keys)].dropna().reset_index(drop=True)


def _mean_by_level(effect: Effect, axis: int) -> Array:
    """Average the first output over all units and any other feature."""
    _, columns = effect.to_long(0)
    levels = effect.axes[axis]
    codes = level_codes(columns[VALUES[axis]], levels)
    weights = columns.get("weight", 1.0) * ~np.isnan(columns["prediction"])
    sums = np.bincount(codes, np.nan_to_num(columns["prediction"]) * weights, len(levels))
    totals = np.bincount(codes, weights, len(levels))
    return sums / np.where(totals > 0, totals, np.nan)


def _arrange_levels(effect: Effect, call: Call, orders: LevelOrders) -> Effect:
    """Put the levels in order, and keep only the commonest if a layer has too many."""
    for axis, feature in enumerate(effect.features):
        if feature.kind != "level" or feature.name not in orders:
            continue
        levels = effect.axes[axis]
        shown = argsort_levels(levels, orders[feature.name])
        if limit := call.max_levels(feature):
            is_kept = levels.isin(feature.most_common(limit)) | levels.isna()
            shown = shown[is_kept.to_numpy()[shown]]
        effect = effect.take_values(axis, shown)
    return effect


def argsort_levels(levels: pd.Series, order: pd.Series) -> Array:
    """Sort levels by an order. Those that it lacks come after the others, and missing last."""
    ranks = level_codes(levels, order)
    ranks = np.where(ranks >= 0, ranks, len(order) + levels.isna().to_numpy())
    return np.argsort(ranks, kind="stable")
