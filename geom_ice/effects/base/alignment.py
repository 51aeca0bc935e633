"""Which levels of a feature are shown, and in what order. All effects of a call agree on it."""

from collections.abc import Hashable, Iterable
from typing import cast

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice.calls.cache import Cache
from geom_ice.effects.base.effect import Effect
from geom_ice.features.feature import Feature
from geom_ice.settings.values import Settings


def arranged(effect: Effect, settings: Settings, cache: Cache) -> Effect:
    """The effect on the levels shown, in their order. The first effect of a feature sets that."""
    for position, feature in enumerate(effect.features):
        order = settings.for_feature("order", feature.name)
        if feature.kind != "level" or effect.at_own_values or not (order or cache.is_plot):
            continue
        if feature.name not in cache.level_orders:
            cache.level_orders[feature.name] = _order_of(effect, position, order, settings)
        levels, known = effect.axes[position], cache.level_orders[feature.name]
        shown = _sorting(levels, known)
        if is_cut(feature, settings):
            kept = levels.isin(feature.commonest(max_levels(settings, feature))) | levels.isna()
            shown = shown[kept.to_numpy()[shown]]
        effect = effect.along(position, shown)
        present = effect.axes[position].dropna()
        cache.move_anchors(feature.name, known[known.isin(present)])
    return effect


def max_levels(settings: Settings, feature: Feature) -> int | None:
    """The most levels that a layer draws; None if the user has listed them, or in a function."""
    is_listed = settings.for_feature("grid", feature.name) is not None
    return None if is_listed else cast(int | None, settings.get("max_levels"))


def is_cut(feature: Feature, settings: Settings) -> bool:
    """Whether only the commonest levels are drawn."""
    most = max_levels(settings, feature)
    return feature.kind == "level" and most is not None and len(feature.all_levels) > most


def _order_of(effect: Effect, position: int, order: str | None, settings: Settings) -> pd.Series:
    feature, levels = effect.features[position], effect.axes[position]
    declared = level_codes(levels, feature.all_levels)
    if settings.for_feature("grid", feature.name) is not None:
        declared = np.arange(len(levels))
    first_key = np.zeros(len(levels))
    if order == "count":
        first_key = -feature.level_weights.to_numpy()[level_codes(levels, feature.all_levels)]
    elif order == "effect":
        first_key = _mean_by_level(effect, position)
    return levels.iloc[np.lexsort([declared, first_key])].dropna().reset_index(drop=True)


def _mean_by_level(effect: Effect, position: int) -> Array:
    """Of the first output, over all groups and any other feature."""
    values = effect.prediction[:, :, 0]
    weights = effect.columns.get("weight", np.ones((1, 1, 1)))[:, :, 0] * ~np.isnan(values)
    shape = (-1, *map(len, effect.axes))
    others = tuple(axis for axis in range(len(shape)) if axis != position + 1)
    sums, totals = (
        own.reshape(shape).sum(others) for own in (np.nan_to_num(values) * weights, weights)
    )
    return sums / np.where(totals > 0, totals, np.nan)


def in_order_of(levels: pd.Series, order: pd.Series | None) -> pd.Series:
    """Some levels in a feature's order, if it has one."""
    return levels if order is None else levels.iloc[_sorting(levels, order)]


def _sorting(levels: pd.Series, order: pd.Series) -> Array:
    """Levels that the order lacks come after the others, and missing last."""
    ranks = level_codes(levels, order)
    ranks = np.where(ranks >= 0, ranks, len(order) + levels.isna().to_numpy())
    return np.argsort(ranks, kind="stable")


def text_by_effect(features: Iterable[Feature]) -> dict[Hashable, str]:
    """The `order` of ready-made figures. Unlike categories, text has none of its own."""
    return {
        feature.name: "effect"
        for feature in features
        if pd.api.types.infer_dtype(feature.like) == "string"
    }
