"""Find where a tree model's curves jump, in the units of its features.

The trees' thresholds apply to preprocessed values, so they are traced back by trying values.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from geom_ice._utils.columns import Array
from geom_ice.engine.batches import Cells, apply_together, cross
from geom_ice.engine.engine import Engine
from geom_ice.engine.shortcuts.staged import Staged
from geom_ice.engine.shortcuts.sweep import MAX_SPARSE_COLUMNS
from geom_ice.features.feature import Feature
from geom_ice.features.grids import check_size
from geom_ice.models.hooks import NoShortcut
from geom_ice.models.trees import Splits

MAX_ROUNDS = 64
N_FIRST_VALUES = 50

Ranges = Mapping[Feature, tuple[float, float]]


def find_splits(engine: Engine, ranges: Ranges, *, of_row: bool = False) -> dict[Feature, Array]:
    """Return values of each feature that fall on every flat stretch of its curves, within a range.

    They are the ends of the range, and the values just before and after each jump. With `of_row`
    they are only for the first row's curves, and anywhere on each stretch, which is far quicker.
    """
    first = {f: f.values(np.linspace(*ends, N_FIRST_VALUES)) for f, ends in ranges.items()}
    try:
        points = pd.concat([feature.points(values) for feature, values in first.items()], axis=1)
        staged = Staged.split(engine.model, points, engine.rows)
        splits = staged.final.splits()
        staged = staged.densified(MAX_SPARSE_COLUMNS).followed_by(splits.encode)
        # Each feature first moves alone, to show which prepared columns are made from it.
        zeros, positions = np.zeros(N_FIRST_VALUES, dtype=int), np.arange(N_FIRST_VALUES)
        cell_sets = [Cells(zeros, f.points(values), positions) for f, values in first.items()]
        tables = apply_together(staged.prepare, cross(engine.rows[:1], points[:1]), cell_sets)
    except NoShortcut as refusal:
        raise ValueError(
            f'spacing="splits" needs the model\'s trees, but {refusal}. Leave spacing unset.'
        ) from None
    if of_row and splits.reachable:
        features = np.full(tables[0].shape[1], -1)
        for number, table in enumerate(tables):
            features[_moving_columns(table)] = number
        splits = splits.reachable(staged.prepare(engine.rows[:1].copy())[0], features)
    searches = [
        _Search(feature, feature.numbers(values), table, splits)
        for (feature, values), table in zip(first.items(), tables, strict=True)
    ]
    for _ in range(MAX_ROUNDS):
        trials = {search: search.next_values(at_edges=not of_row) for search in searches}
        trials = {search: values for search, values in trials.items() if len(values)}
        if not trials:
            break
        # The preprocessing works column by column, so all features can move in the same rows.
        index = np.arange(max(map(len, trials.values())))
        columns = [s.feature.points(each.iloc[index % len(each)]) for s, each in trials.items()]
        table = staged.prepare_example(pd.concat(columns, axis=1))
        for search, values in trials.items():
            search.add(search.feature.numbers(values), table[: len(values)])
    return {search.feature: search.result() for search in searches}


def _moving_columns(table: Array) -> Array:
    return np.flatnonzero((table != table[0]).any(axis=0) & ~np.isnan(table).all(axis=0))


class _Search:
    """The values of one feature that have been tried, and its prepared columns at them."""

    def __init__(self, feature: Feature, numbers: Array, table: Array, splits: Splits) -> None:
        self.feature = feature
        self.columns = _moving_columns(table)
        # Falling columns are negated, so that all rise.
        self.signs = np.where(table[-1, self.columns] > table[0, self.columns], 1.0, -1.0)
        self.numbers, self.prepared = np.empty(0), np.empty((0, len(self.columns)))
        self.add(numbers, table)
        if (np.diff(self.prepared, axis=0) < 0).any():
            raise ValueError(
                f'spacing="splits" needs steps that keep the order of {feature.name!r}, but this '
                "pipeline's preprocessing is not monotone in it. Leave spacing unset."
            )
        self.thresholds = []
        for column, sign, values in zip(self.columns, self.signs, self.prepared.T, strict=True):
            thresholds = splits.thresholds(int(column)).astype(float)
            if sign < 0:  # a value on a threshold goes with the lower ones
                thresholds = np.nextafter(-thresholds[::-1], -np.inf)
            is_inside = (values[0] <= thresholds) & (thresholds < values[-1])
            self.thresholds.append(thresholds[is_inside])

    def add(self, numbers: Array, table: Array) -> None:
        """Record the prepared table at some more values."""
        self.numbers, order = np.unique(np.r_[self.numbers, numbers], return_index=True)
        self.prepared = np.r_[self.prepared, table[:, self.columns] * self.signs][order]

    def _after_jumps(self) -> list[Array]:
        """For each column, the position of the first value past each threshold."""
        pairs = zip(self.prepared.T, self.thresholds, strict=True)
        return [np.searchsorted(values, thresholds, "right") for values, thresholds in pairs]

    def next_values(self, *, at_edges: bool) -> pd.Series:
        """Halve the gaps that hold a jump, or else only those that hold several."""
        afters = self._after_jumps()
        gaps, counts = np.unique(np.concatenate([np.empty(0, int), *afters]), return_counts=True)
        if at_edges:
            check_size(2 * len(gaps), self.feature)
        else:
            gaps = gaps[counts > 1]
        trials = [(self.numbers[gaps - 1] + self.numbers[gaps]) / 2]
        for values, thresholds, after in zip(self.prepared.T, self.thresholds, afters, strict=True):
            # Most steps are linear, so interpolation at once finds a value between two jumps.
            middles = ((thresholds[1:] + thresholds[:-1]) / 2)[after[1:] == after[:-1]]
            trials.append(np.interp(middles, values, self.numbers))
        numbers, feature = np.concatenate(trials), self.feature
        is_discrete = feature.dtype_kind != "number" or feature.template.dtype.kind in "iu"
        if is_discrete or not at_edges:
            numbers = feature.rounded(numbers)
        numbers = feature.numbers(feature.values(numbers))  # the nearest that its dtype can hold
        return feature.values(np.setdiff1d(numbers, self.numbers))

    def result(self) -> Array:
        """Return the ends of the range, and the values on either side of each jump."""
        after = np.concatenate([np.empty(0, int), *self._after_jumps()])
        return self.numbers[np.unique(np.r_[0, after - 1, after, len(self.numbers) - 1])]
