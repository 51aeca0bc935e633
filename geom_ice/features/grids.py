"""Which values of a feature, or of a pair, the model is asked about."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice._utils.messages import as_list
from geom_ice._utils.quantiles import order_statistics
from geom_ice.features.feature import Feature

MAX_POINTS = 10_000
MAX_PAIR_POINTS = 100_000
MIN_DISTINCT = 10  # a default range with fewer observed values than this is widened
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # whose multiples fall in step with no period

SplitFinder = Callable[[Feature, float, float], Array]  # a tree model's jumps within a range
Features = tuple[Feature, ...]  # one feature, or a pair
Grids = tuple[pd.Series, ...]  # the values of each feature


@dataclass(frozen=True)
class GridRule:
    """The grid settings for one feature."""

    n_grid: int
    grid: Iterable[object] | None = None
    step: float | pd.Timedelta | None = None
    spacing: str | None = None
    limits: Sequence[object] | None = None
    quantiles: tuple[float, float] | None = None
    missing: bool | None = None
    max_levels: int | None = None

    @property
    def has_range(self) -> bool:
        """Whether the user chose where the grid ends."""
        return not (self.grid is None and self.limits is None and self.quantiles is None)


def make_grid(feature: Feature, rule: GridRule, splits: SplitFinder) -> pd.Series:
    """Return the grid of ICE and PDP, in the feature's dtype."""
    if rule.grid is not None:
        values = _explicit_grid(feature, rule.grid)
    elif feature.kind == "level":
        is_cut = rule.max_levels is not None and len(feature.all_levels) > rule.max_levels
        values = feature.most_common(rule.max_levels) if is_cut else feature.levels
    else:
        numbers = _spaced(feature, rule, splits)
        check_size(len(numbers), feature)
        values = feature.values(np.unique(numbers))
        if len(values.unique()) < len(values):  # the dtype is too coarse to tell some apart
            values = values.drop_duplicates(ignore_index=True)
    add_missing = rule.missing
    if add_missing is None and feature.kind == "level" and rule.grid is None:
        add_missing = feature.reference.isna().any()
    if add_missing:
        values = feature.with_missing(values)
    if len(values) < 2 and rule.grid is None:
        raise too_few_values_error(feature)
    return values


def make_edges(feature: Feature, rule: GridRule, n_bins: int) -> Array:
    """Return ALE bin edges as floats: the minimum, then order statistics, which may repeat."""
    if rule.grid is not None:
        edges = feature.numbers(_explicit_grid(feature, rule.grid))
    else:
        distinct, counts = feature.distribution
        if len(distinct) and (rule.limits is not None or rule.quantiles is not None):
            low, high = grid_range(feature, rule)
            inside = (distinct >= low) & (distinct <= high)
            distinct, counts = distinct[inside], counts[inside]
        check_size(n_bins, feature)
        if len(distinct) < 2:
            raise too_few_values_error(feature)
        edges = order_statistics(distinct, counts, np.arange(n_bins + 1), parts=n_bins)
        if not np.diff(edges[1:]).all():
            capped = _cap_counts(counts, n_bins)
            edges = order_statistics(distinct, capped, np.arange(n_bins + 1), parts=n_bins)
    if len(edges) < 2:
        raise too_few_values_error(feature)
    return edges


def _cap_counts(counts: Array, n_bins: int) -> Array:
    """Cap the counts, so that a value that would fill several bins leaves them to the others.

    >>> _cap_counts(np.array([90, 1, 1, 1, 1]), 3)
    array([2., 1., 1., 1., 1.])
    """
    if len(counts) <= n_bins:
        return np.ones(len(counts))
    largest = np.sort(counts)[::-1][:n_bins]
    # What each bin holds if the first k values have one each, and the rest share the others.
    caps = (counts.sum() - np.cumsum(largest) + largest) / (n_bins - np.arange(n_bins))
    return np.minimum(counts, caps[np.argmax(largest <= caps)])


def too_few_values_error(feature: Feature) -> ValueError:
    """Return the error for a feature that has nowhere to move."""
    return ValueError(
        f"{feature.name!r} has fewer than two values to move between. Name them with grid=[...], "
        "or take them from more data with reference=."
    )


def check_size(size: float, feature: Feature) -> None:
    """Refuse a grid past the limit before anything of that size is made."""
    if size > MAX_POINTS:
        raise ValueError(
            f"The grid of {feature.name!r} would have {size:,.0f} points; the limit is "
            f"{MAX_POINTS:,}. Use a smaller n_grid or grid, a larger step or narrower limits."
        )


def _explicit_grid(feature: Feature, grid: Iterable[object]) -> pd.Series:
    """Validate `grid=`. Numbers are sorted; levels keep the user's order."""
    requested = as_list(grid)
    check_size(len(requested), feature)
    values = feature.validate_values(requested, "grid=").drop_duplicates(ignore_index=True)
    return values if feature.kind == "level" else values.sort_values().reset_index(drop=True)


def grid_range(feature: Feature, rule: GridRule) -> tuple[float, float]:
    """Return where a numeric grid starts and ends."""
    if rule.quantiles is None:
        low, high = _default_range(feature, rule.n_grid)
    else:
        low, high = order_statistics(*feature.distribution, rule.quantiles)
    if rule.limits is not None:
        start, end = rule.limits
        low = low if start is None else feature.numbers([start])[0]
        high = high if end is None else feature.numbers([end])[0]
        if not -np.inf < low < high < np.inf:
            raise ValueError(f"limits= must be finite and rise, but is {rule.limits}.")
    return low, high


def _default_range(feature: Feature, n_grid: int) -> tuple[float, float]:
    """Return the middle 98% of the data, or more if that has few distinct values."""
    distinct, counts = feature.distribution
    if len(distinct) <= n_grid:
        return feature.trimmed_range
    low, high = order_statistics(distinct, counts, (0.01, 0.99))
    n_inside = ((distinct >= low) & (distinct <= high)).sum()
    if n_inside >= min(MIN_DISTINCT, len(distinct) - 2):
        return low, high
    # A few values fill most rows, so widen to the middle 98% of the distinct values.
    wide_low, wide_high = order_statistics(distinct, np.ones(len(distinct)), (0.01, 0.99))
    bulk_low, bulk_high = feature.trimmed_range
    return max(min(low, wide_low), bulk_low), min(max(high, wide_high), bulk_high)


def _spaced(feature: Feature, rule: GridRule, splits: SplitFinder) -> Array:
    """Place the points of a numeric grid, as floats that may repeat."""
    distinct, counts = feature.distribution
    if not len(distinct):
        raise too_few_values_error(feature)
    low, high = grid_range(feature, rule)
    if rule.step is not None:
        return _stepped(feature, rule.step, low, high)
    if rule.spacing == "splits":
        return splits(feature, low, high)
    check_size(rule.n_grid, feature)
    inside = (distinct >= low) & (distinct <= high)
    every_value_fits = len(distinct) <= rule.n_grid and distinct[0] <= low and high <= distinct[-1]
    distinct, counts = distinct[inside], counts[inside]
    if rule.spacing == "unique":
        return distinct
    if rule.spacing is None and every_value_fits and len(distinct) > 1:
        if feature.has_few_values or not _has_long_gap(distinct, rule.n_grid):
            return distinct
        if feature.resolution and high - low < rule.n_grid * feature.resolution:
            return np.arange(distinct[0], distinct[-1] + feature.resolution / 2, feature.resolution)
    if rule.spacing == "quantile" and len(distinct):
        return order_statistics(distinct, counts, np.arange(rule.n_grid), parts=rule.n_grid - 1)
    if rule.spacing == "uniform" or len(distinct) < 2:
        numbers = np.linspace(low, high, rule.n_grid)
    else:
        # Invert the mean of the empirical and the uniform distribution functions, so that both
        # dense and empty stretches get points.
        knots = np.r_[low, distinct.repeat(2), high]
        observed = np.r_[0, np.cumsum(counts)].repeat(2) / counts.sum()
        blend = (observed + (knots - low) / (high - low)) / 2
        shares = np.linspace(0, 1, rule.n_grid)
        if feature.kind != "number":  # even steps could all meet the same weekday or hour
            shares[1:-1] += (np.arange(1, rule.n_grid - 1) * GOLDEN_RATIO % 1 - 0.5) * shares[1]
        numbers = np.interp(shares, blend, knots)
    # A float column of whole numbers is usually an integer one with missing values.
    keeps_fractions = rule.spacing == "uniform" and feature.template.dtype.kind == "f"
    ends_are_round = (feature.rounded(np.array([low, high])) == (low, high)).all()
    return feature.rounded(numbers) if ends_are_round and not keeps_fractions else numbers


def _has_long_gap(values: Array, n_grid: int) -> bool:
    """Whether a gap is over twice both the usual one and that of an even grid."""
    gaps = np.diff(values)
    return bool(gaps.max() > 2 * max(np.median(gaps), gaps.sum() / (n_grid - 1)))


def _stepped(feature: Feature, step: float | pd.Timedelta, low: float, high: float) -> Array:
    """Place a point at every `step` from `low`."""
    is_number = feature.kind == "number"
    if isinstance(step, pd.Timedelta) == is_number:
        needed = "a number" if is_number else 'a duration, such as "7D"'
        raise ValueError(f"step= for {feature.name!r} must be {needed}.")
    size = step if is_number else step / pd.Timedelta(1, "us")
    count = np.floor((high - low) / size + 1e-9) + 1
    check_size(count, feature)
    return low + size * np.arange(count)


def product_indices(grids: Grids) -> Array:
    """Return the position on each grid of every combination, as (grids, points)."""
    return np.indices([len(grid) for grid in grids]).reshape(len(grids), -1)


def points_of(features: Features, grids: Grids) -> pd.DataFrame:
    """Return the model's columns at every combination of the grids, the last changing fastest."""
    size = math.prod(map(len, grids))
    if size > MAX_PAIR_POINTS:
        raise ValueError(
            f"The pair's grid would have {size:,} points; the limit is {MAX_PAIR_POINTS:,}. "
            "Use a smaller n_grid, n_bins or grid."
        )
    if len(features) == 1:
        return features[0].points(grids[0])
    parts = zip(features, grids, product_indices(grids), strict=True)
    return pd.concat([feature.points(grid.iloc[i]) for feature, grid, i in parts], axis=1)
