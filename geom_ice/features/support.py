"""How plausible a feature value is, given a row's other inputs.

A forest learns the feature's distribution from the other inputs. A value's score is how common it
is among similar rows, relative to how common it is overall; its support is the share of real
rows, each judged by trees that never saw it, that score no higher.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from geom_ice._utils.columns import (
    Array,
    as_numbers,
    comparable,
    kind_of,
    sorted_levels,
    with_levels,
)
from geom_ice.engine.batches import in_pieces
from geom_ice.features.feature import MAX_LEVELS, Feature

SUPPORTED = 0.05  # support above this counts as realistic
N_TREES, ROWS_A_TREE, ROWS_IN_ALL, CALIBRATION_ROWS = 40, 2_500, 20_000, 4_000
MOST_BINS, N_WAVES = 48, 4
FEWEST_ROWS = 30
VALUES_AT_ONCE = 100_000


class Plausibility:
    """Fitted to the reference data, for one feature given the columns of `others`."""

    def __init__(self, feature: Feature, others: pd.DataFrame) -> None:
        from sklearn.tree import ExtraTreeRegressor

        if len(others) < FEWEST_ROWS:
            raise ValueError(
                f"fade=True needs at least {FEWEST_ROWS} rows to learn what is realistic. Pass "
                "the training data as reference=."
            )
        random = np.random.default_rng(0)
        kept = random.permutation(len(others))[:ROWS_IN_ALL]
        self.feature, others = feature, others.iloc[kept]
        self._make_bins(len(kept))
        bins = self.bin_of(feature.reference.iloc[kept])
        targets = self._targets(bins)
        self.scales = [_scale(column, targets[:, 0]) for _, column in others.items()]
        inputs = self._encode(others)

        size = min(ROWS_A_TREE, len(kept) * 2 // 3)
        leaf = max(4, round(np.sqrt(size) / 3))
        beyond_chance = 2.5 * targets.var(axis=0).mean() / size
        self.trees, self.histograms = [], []
        judged = slice(CALIBRATION_ROWS)
        own, votes = np.zeros((2, len(inputs[judged])))
        for seed in range(N_TREES):
            seen = random.choice(len(kept), size, replace=False)
            tree = ExtraTreeRegressor(
                min_samples_leaf=leaf, min_impurity_decrease=beyond_chance, random_state=seed
            )
            tree = tree.fit(inputs[seen], targets[seen]).tree_
            counts = np.zeros((tree.node_count, len(self.blur)))
            np.add.at(counts, (tree.apply(inputs[seen]), bins[seen]), 1)
            histogram = counts @ self.blur / tree.n_node_samples[:, None]
            unseen = ~np.isin(np.arange(len(own)), seen)
            own += unseen * histogram[tree.apply(inputs[judged]), bins[judged]]
            votes += unseen
            self.trees.append(tree)
            self.histograms.append(histogram)
        overall = np.bincount(bins, minlength=len(self.blur)) @ self.blur / len(bins)
        self.overall = overall + self.floor
        self.real_scores = np.sort(own / votes.clip(1) / self.overall[bins[judged]])

    def _make_bins(self, n_rows: int) -> None:
        """The last two bins are for missing values and for values unlike any seen."""
        if self.feature.kind == "level":
            self.levels = self.feature.commonest(MAX_LEVELS).tolist()
            self.blur, self.floor = np.eye(len(self.levels) + 2), np.array(1e-9)
            return
        distinct, counts = self.feature.distribution
        shares = (np.cumsum(counts) - counts / 2) / counts.sum()
        low, high = np.interp([0.01, 0.99], shares, distinct)
        count = min(MOST_BINS, 2 * int(np.sqrt(n_rows)))
        if len(distinct) <= count:
            middles = distinct
        else:  # as for grids, dense parts and empty stretches both get bins
            blend = shares + (distinct.clip(low, high) - low) / (high - low)
            middles = np.interp(np.linspace(blend[0], blend[-1], count), blend, distinct)
        ends = (
            middles[[0, -1]] + np.array([-0.5, 0.5]) * np.diff(middles, append=middles[-1]).mean()
        )
        self.edges = np.r_[ends[0], (middles[1:] + middles[:-1]) / 2, ends[1]]
        apart = np.subtract.outer(np.arange(len(middles)), np.arange(len(middles)))
        self.blur = np.eye(len(middles) + 2)
        self.blur[:-2, :-2] = (3 - np.abs(apart)).clip(0) / 9
        # The floor makes a stretch that is empty for every row score zero rather than 0 / 0.
        widths = np.diff(self.edges.clip(low, high)) / ((high - low) or 1)
        self.floor = np.r_[0.02 * widths, 0, 0] + 1e-9

    def bin_of(self, values: pd.Series) -> Array:
        """The bin that each value falls in."""
        if self.feature.kind == "level":
            bins = with_levels(values, self.levels).codes.astype(int)
        else:
            bins = np.searchsorted(self.edges, self.feature.numbers(values)) - 1
        missing, stray = len(self.blur) - 2, len(self.blur) - 1
        return np.where(
            values.isna(), missing, np.where((bins < 0) | (bins >= missing), stray, bins)
        )

    def _targets(self, bins: Array) -> Array:
        """What the trees predict: a few numbers that change when the distribution does."""
        counts = np.bincount(bins, minlength=len(self.blur))
        if self.feature.kind == "level":
            return (bins[:, None] == np.argsort(-counts)[: 4 * N_WAVES]).astype(float)
        ranks = ((np.cumsum(counts) - counts / 2) / len(bins))[bins]
        waves = np.arange(1, N_WAVES + 1)
        return np.cos(np.pi * ranks[:, None] * waves) / np.sqrt(waves)

    def _encode(self, others: pd.DataFrame) -> Array:
        """Ranks, which have no units and no outliers; missing values rank below all."""
        encoded = np.zeros((len(others), max(1, others.shape[1])), dtype=np.float32)
        for i, (scale, (_, column)) in enumerate(zip(self.scales, others.items(), strict=True)):
            if isinstance(scale, list):
                encoded[:, i] = with_levels(comparable(column), scale).codes
            else:
                numbers = as_numbers(column, kind_of(column))
                encoded[:, i] = np.where(np.isnan(numbers), -20, np.searchsorted(scale, numbers))
        return encoded

    def support(self, others: pd.DataFrame, values: pd.Series) -> Array:
        """From 0 to 1 for each row at each value, as (rows, values)."""
        inputs, bins = self._encode(others), self.bin_of(values)
        pieces = in_pieces(inputs, max(1, VALUES_AT_ONCE // len(self.blur)))
        return np.concatenate([self._support(piece, bins) for piece in pieces])

    def _support(self, inputs: Array, bins: Array) -> Array:
        pairs = zip(self.trees, self.histograms, strict=True)
        shares = sum((histogram[tree.apply(inputs)] for tree, histogram in pairs), np.zeros(1))
        scores = shares / N_TREES / self.overall
        typical = (shares / N_TREES * scores).sum(axis=1, keepdims=True)
        scores = scores[:, bins]
        ranks = np.searchsorted(self.real_scores, scores, "right") / len(self.real_scores)
        # Nearly half of the row's typical score is realistic whatever its rank; otherwise, where
        # nothing depends on anything, noise would fade one point in twenty.
        relative = (scores / typical).clip(0, 1) ** 3.5
        return np.where(scores > 0, np.maximum(ranks, relative), 0)


def _scale(column: pd.Series, target: Array) -> list[Hashable] | Array:
    """A column's levels in order of the target, or its percentiles."""
    if (kind := kind_of(column)) == "level":
        column = comparable(column)
        levels = sorted_levels(column).tolist()
        codes = with_levels(column, levels).codes + 1
        means = np.bincount(codes, target) / (np.bincount(codes) + 5)
        return [levels[i] for i in np.argsort(means[1:], kind="stable")]
    numbers = np.sort(as_numbers(column, kind))
    return numbers[~np.isnan(numbers)][:: max(1, len(numbers) // 200)]


def opacity(support: Array, of_one_row: bool) -> Array:
    """How strongly to draw a point, in a few steps, from its support or its share of rows."""
    if of_one_row:
        return np.array([0.3, 0.55, 1])[
            np.digitize(support, [SUPPORTED / 4, SUPPORTED], right=True)
        ]
    return np.linspace(0.15, 1, 6)[np.digitize(support, [0.1, 0.25, 0.4, 0.55, 0.7])]
