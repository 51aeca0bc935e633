"""The values that `what_if` tries for each feature. They are the same for every row."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array, level_codes
from geom_ice._utils.quantiles import order_statistics
from geom_ice.calls.call import Call
from geom_ice.calls.sources import ModelSource
from geom_ice.features import grids
from geom_ice.features.feature import MAX_EXACT_INTEGER, Feature
from geom_ice.features.splits import Search, find_splits, is_made_of_trees
from geom_ice.models.structures import NoShortcut

N_POINTS = 200
N_FIRST_VALUES = 5_000  # that go through a tree model's preprocessing, to find its splits
N_COMMON_VALUES = 100  # among which a code for "missing", such as -999, would be
N_STEPS = 10_000  # roughly, across data that have no step of their own
MAX_DIGITS = 15  # that a float keeps


@dataclass(frozen=True)
class Step:
    """The numbers `origin + k * units / 10**decimals`, each the float that its decimal reads as.

    A step that is not the data's own `is_divisible`: it may be made finer.
    """

    units: float
    decimals: int = 0
    origin: float = 0
    is_divisible: bool = False

    def at(self, counts: Array) -> Array:
        """Return the numbers at so many steps from the origin."""
        return self.origin + counts * self.units / 10.0**self.decimals

    def counts(self, numbers: Array) -> Array:
        """Return the nearest whole number of steps from the origin."""
        return np.round((numbers - self.origin) * 10.0**self.decimals / self.units)

    def nearest(self, numbers: Array) -> Array:
        """Return the nearest number that is a whole number of steps from the origin.

        >>> Step(units=5, decimals=2).nearest(np.array([0.1 + 0.2, 1.13])).tolist()
        [0.3, 1.15]
        """
        return self.at(self.counts(numbers))

    def within(self, low: float, high: float) -> tuple[float, float]:
        """Return the counts of the first and the last number in a closed range."""
        first, last = self.counts(np.array([low, high]))
        return first + (self.at(first) < low), last - (self.at(last) > high)

    def between(self, low: Array, high: Array, needs_one: Array) -> Array:
        """Return the number nearest each gap's middle. A gap that `needs_one` may get a finer."""
        step, middles = self, (low + high) / 2
        numbers = self.nearest(middles)
        while self.is_divisible:
            step = step._tenth()
            can_divide = np.abs(step.counts(middles)) < 10.0**MAX_DIGITS
            is_lacking = needs_one & can_divide & ((numbers <= low) | (numbers >= high))
            if not is_lacking.any() or step.decimals > self.decimals + MAX_DIGITS:
                break
            numbers[is_lacking] = step.nearest(middles[is_lacking])
        return numbers

    def _tenth(self) -> "Step":
        if self.units > 1:
            return replace(self, units=self.units / 10)
        return replace(self, decimals=self.decimals + 1)


def step_of(feature: Feature) -> Step:
    """Return the largest unit of which all reference values are multiples, or else a fine one."""
    distinct, _ = feature.distribution
    if len(distinct) == 1:  # one value says only how many decimals there are
        distinct = np.r_[distinct, distinct + (feature.resolution or 1)]
    # Dates have no zero of their own, so weekly ones move by weeks from the first.
    origin = distinct[0] if feature.dtype_kind == "date" else 0
    sizes = np.abs(distinct - origin)
    is_single_precision = getattr(feature.reference.dtype, "itemsize", 8) <= 4
    precision = np.finfo(np.float32 if is_single_precision else float).eps
    for decimals in range(22):  # a float holds such powers of ten exactly
        scaled = sizes * 10.0**decimals
        # Whole numbers are exact. With decimals, the test tells nothing once rounding is large.
        errors = 2 * precision * scaled if decimals else 0
        if scaled.max() > MAX_EXACT_INTEGER or np.max(errors) > 0.1:
            break
        if (np.abs(scaled - scaled.round()) <= errors).all():
            return Step(float(np.gcd.reduce(scaled.round().astype(np.int64))), decimals, origin)
    exponent = round(math.log10(np.ptp(distinct) / N_STEPS))
    return Step(10.0 ** max(exponent, 0), max(-exponent, 0), origin, is_divisible=True)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Values of one feature, in the order of their `places`, by which distance is measured.

    Attributes
    ----------
    origins
        Each row's place. Levels with no order stand by falling weight, and every row before them.
    is_exact
        Whether the model can tell no other possible value from these.
    step
        Where the possible values between these are, if there are any.
    limits
        The user's, beyond which not even a row's own value is reported.
    """

    feature: Feature
    values: pd.Series
    places: Array
    origins: Array
    is_exact: bool = True
    step: Step | None = None
    limits: tuple[float, float] = (-np.inf, np.inf)

    @cached_property
    def points(self) -> pd.DataFrame:
        return self.feature.points(self.values)

    @cached_property
    def is_on_step(self) -> Array:
        """False for the finer values that close splits need, and for the ends of their range."""
        return self.places == (self.step.nearest(self.places) if self.step else self.places)

    def values_at(self, places: Array) -> pd.Series:
        """Return the feature's values at some places, which may lie between the candidates."""
        if self.step is not None:
            return self.feature.values(places)
        return self.values.iloc[self.places.searchsorted(places)].reset_index(drop=True)


def find_candidates(call: Call, source: ModelSource, features: list[Feature]) -> list[Candidates]:
    """Choose the values that one model is asked about."""
    rules = {feature: _rule(call, feature) for feature in features}
    ranges = {
        feature: _Range.of(feature, rule)
        for feature, rule in rules.items()
        if feature.kind != "level" and rule.grid is None
    }
    searches = _search_trees(source, [each for each in ranges.values() if each.has_splits(source)])
    return [
        ranges[feature].candidates(searches.get(feature, []), fades=call.settings["fade"])
        if feature in ranges
        else _listed(feature, rules[feature])
        for feature in features
    ]


def _rule(call: Call, feature: Feature) -> grids.GridRule:
    n_grid = call.settings.for_feature("n_grid", feature.name) or N_POINTS
    grids.check_size(n_grid, feature)
    rule = call.grid_rule(feature)
    return replace(rule, n_grid=n_grid, quantiles=rule.quantiles or (0, 1), missing=False)


def _listed(feature: Feature, rule: grids.GridRule) -> Candidates:
    """Take the values of `grid=`, or else the levels."""
    if rule.grid is not None:
        values = grids.make_grid(feature, rule, lambda *_: np.empty(0))
    elif feature.all_levels.empty:
        raise grids.too_few_values_error(feature)
    else:
        values = feature.most_common(grids.MAX_POINTS)
    is_exact = rule.grid is not None or len(values) == len(feature.all_levels)
    if feature.kind != "level":
        return Candidates(feature, values, feature.numbers(values), _own_numbers(feature, values))

    levels, weights = feature.all_levels, feature.level_weights.to_numpy()
    codes = level_codes(values, levels)
    if feature.is_ordered:
        order = np.argsort(codes, kind="stable")
        own_codes = level_codes(feature.column, levels)
        (median,) = order_statistics(np.arange(len(levels)), weights, [0.5])
        places, origins = codes[order], np.where(own_codes < 0, median, own_codes)
    else:
        order = np.argsort(-np.r_[weights, 0][codes], kind="stable")
        places, origins = np.arange(len(values)), np.full(len(feature.column), -1)
    values = values.iloc[order].reset_index(drop=True)
    return Candidates(feature, values, places.astype(float), origins.astype(float), is_exact)


def _own_numbers(feature: Feature, values: pd.Series) -> Array:
    """Return each row's value as a number, or for a row that lacks one, the median."""
    numbers = feature.numbers(feature.column)
    has_reference = len(feature.distribution[0]) > 0
    median = _median(feature) if has_reference else np.median(feature.numbers(values))
    return np.where(np.isfinite(numbers), numbers, median)


def _median(feature: Feature) -> float:
    return order_statistics(*feature.distribution, [0.5])[0]


@dataclass(frozen=True, eq=False)
class _Range:
    """The possible values of a number: those from the `first` count of its step to the `last`."""

    feature: Feature
    rule: grids.GridRule
    step: Step
    first: float
    last: float
    ends: Array

    @classmethod
    def of(cls, feature: Feature, rule: grids.GridRule) -> "_Range":
        if not len(feature.distribution[0]):
            raise grids.too_few_values_error(feature)
        step, ends = step_of(feature), np.array(grids.grid_range(feature, rule))
        if not step.is_divisible:  # the data's own ends are on the step, but for rounding
            are_given = [limit is not None for limit in rule.limits or (None, None)]
            ends = np.where(are_given, ends, step.nearest(ends))
        first, last = step.within(*ends)
        if not step.is_divisible and first > last:
            raise ValueError(
                f"No value in the data's step lies within the limits= of {feature.name!r}. Widen "
                "them, or name the values with grid=[...]."
            )
        ends = ends if step.is_divisible else step.at(np.array([first, last]))
        return cls(feature, rule, step, first, last, ends)

    @property
    def fits_grid(self) -> bool:
        """Whether `n_grid` has room for every possible value."""
        return not self.step.is_divisible and self.last - self.first < self.rule.n_grid

    def spread(self, count: int, *observed: Array) -> Array:
        """Return up to `count` evenly spaced values, and those nearest to some observed ones."""
        count = int(np.clip(self.last - self.first + 1, 0, count))
        even = self.step.at(np.linspace(self.first, self.last, count).round())
        near = self.step.nearest(np.concatenate([[_median(self.feature)], *observed]))
        return np.unique(np.r_[self.ends, even, near.clip(*self.ends)])

    def has_splits(self, source: ModelSource) -> bool:
        """Whether the grid leaves out values, and every fit is made of trees on its numbers."""
        if self.fits_grid or self.feature.name in source.model.categorical:
            return False
        columns = self.feature.columns
        return all(is_made_of_trees(fit.engine_for(columns).model, columns) for fit in source.fits)

    def search(self) -> Search:
        distinct, weights = self.feature.distribution
        commonest = distinct[np.argsort(-weights, kind="stable")[:N_COMMON_VALUES]]
        return Search(self.feature, self.spread(N_FIRST_VALUES, commonest), self.step.between)

    def candidates(self, searches: Sequence[Search], *, fades: bool) -> Candidates:
        """Take every value if they are few, the splits of trees, or else a grid."""
        feature = self.feature
        tried_all = not self.step.is_divisible and self.last - self.first < N_FIRST_VALUES
        found_all = bool(searches) and (tried_all or all(each.keeps_order for each in searches))
        is_enough = found_all and not fades  # or a stretch may be realistic only in part
        distinct, _ = feature.distribution  # which are closer together where the data are dense
        observed = distinct[:: 1 + len(distinct) // self.rule.n_grid]
        grid = self.spread(0) if is_enough else self.spread(self.rule.n_grid, observed)
        places = np.unique(np.concatenate([grid, *(each.values for each in searches)]))
        if searches and self.step.is_divisible:  # so that a finer value can give way to the next
            counts = self.step.counts(places[places != self.step.nearest(places)])
            around = self.step.at(np.add.outer(counts, [-1, 0, 1]).clip(self.first, self.last))
            places = np.union1d(places, around.clip(*self.ends))
        values = feature.values(places)
        low, high = self.rule.limits or (None, None)
        return Candidates(
            feature=feature,
            values=values,
            places=places,
            origins=_own_numbers(feature, values),
            is_exact=is_enough or self.fits_grid,
            step=self.step,
            limits=(
                -np.inf if low is None else feature.numbers([low])[0],
                np.inf if high is None else feature.numbers([high])[0],
            ),
        )


def _search_trees(source: ModelSource, ranges: Sequence[_Range]) -> dict[Feature, list[Search]]:
    """Search every fit's splits, for the features that they can be traced back to."""
    columns = [each.feature.name for each in ranges]
    found: dict[Feature, list[Search]] = {each.feature: [] for each in ranges}
    with suppress(NoShortcut):
        for fit in source.fits if ranges else ():
            searches = [each.search() for each in ranges]
            find_splits(fit.engine_for(columns), searches)
            for search in searches:
                found[search.feature].append(search)
        return found
    if len(ranges) == 1:
        return {}
    # One feature's preprocessing may be at fault, so each half is tried apart.
    middle = len(ranges) // 2
    return _search_trees(source, ranges[:middle]) | _search_trees(source, ranges[middle:])
